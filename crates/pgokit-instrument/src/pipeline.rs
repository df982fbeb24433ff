//! The order of the work, from bitcode to bitcode or an object.

use std::collections::HashSet;

use crate::labels::Labels;
use crate::llvm::{Context, Kind, Linkage, Machine, Module};
use crate::{
    Earlier, Error, Job, Llvm, Message, Output, Sampling, Tuning, adaptive, burst, groups, messages,
};

/// The result of [`transform`].
pub struct Transformed {
    /// What [`Job::output`] asked for.
    pub bytes: Vec<u8>,
    /// What the optimiser and the code generator said.
    pub messages: Vec<Message>,
}

/// Links `modules`, samples their instrumentation, and optimises them.
///
/// The bitcode must come from the ThinLTO pre-link pipeline with atomic counter updates, which
/// leaves each update as one instruction that the optimiser has not moved or merged.
pub fn transform(
    llvm: &Llvm,
    modules: &[&[u8]],
    job: &Job,
    earlier: &Earlier,
) -> Result<Transformed, Error> {
    // A function whose two copies LLVM rejects stays fully counted. There is no way back from a
    // half-changed function, so the work starts again without it.
    let mut rejected = HashSet::new();
    loop {
        let context = Context::new(llvm);
        let module = link(&context, modules)?;
        if job.strip_debug_info {
            module.strip_debug_info();
        }
        groups::hold_in_place(&module);
        let passes = Passes { machine: Machine::of(&module, job.tuning.level)?, job };
        match job.sampling {
            Sampling::Burst(settings) => {
                burst::apply(&module, settings, job)?;
                passes.optimise(&module, job.tuning, None)?;
            }
            Sampling::Adaptive { .. } => {
                let invalid = adaptive::apply(&module, &passes, earlier, &rejected)?;
                if !invalid.is_empty() {
                    rejected.extend(invalid);
                    continue;
                }
            }
        }
        passes.run(&module, "always-inline,globaldce,name-anon-globals")?;
        let bytes = match job.output {
            Output::Bitcode => module.bitcode(),
            Output::Object => {
                separate_sections(&module);
                passes.machine.object(&module)?
            }
        };
        let messages = messages::about_the_program(context.take_messages());
        return Ok(Transformed { bytes, messages });
    }
}

fn link<'c>(context: &'c Context, modules: &[&[u8]]) -> Result<Module<'c>, Error> {
    let mut labels = Labels::default();
    let mut modules = modules
        .iter()
        .map(|bitcode| Module::parse(context, bitcode).inspect(|module| labels.admit(module)));
    let first = modules.next().unwrap_or_else(|| Err("there is none".into()));
    let whole = first.map_err(Error::Bitcode)?;
    for module in modules {
        module.and_then(|module| whole.link(module)).map_err(Error::Bitcode)?;
    }
    Ok(whole)
}

/// Lets the linker discard each global by itself. The C API cannot ask for function and data
/// sections, but a global in a section group always gets a section of its own.
fn separate_sections(module: &Module) {
    for global in module.definitions().into_iter().chain(module.variables()) {
        let special = [Linkage::AvailableExternally, Linkage::Appending, Linkage::Common];
        // Strings are better off in the sections that the linker merges.
        let is_string = || {
            global.has_linkage(Linkage::Private)
                && global.kind() == Kind::Variable
                && global.initializer().is_some_and(|value| value.kind() == Kind::DataArray)
        };
        if global.is_definition()
            && !global.has_group()
            && global.section().is_empty()
            && !special.iter().any(|&linkage| global.has_linkage(linkage))
            && !is_string()
        {
            module.give_own_group(global);
        }
    }
}

/// LLVM's optimiser, set up for a job.
pub(crate) struct Passes<'c> {
    machine: Machine<'c>,
    pub(crate) job: &'c Job,
}

impl Passes<'_> {
    /// Runs a pipeline in the syntax of `opt -passes`.
    pub(crate) fn run(&self, module: &Module, passes: &str) -> Result<(), Error> {
        self.run_tuned(module, passes, self.job.tuning, None)
    }

    /// Inlines the helpers, and runs the whole of the compiler's usual pipeline, with the level's
    /// own threshold for inlining unless one is given.
    pub(crate) fn optimise(
        &self,
        module: &Module,
        tuning: Tuning,
        inline_threshold: Option<u16>,
    ) -> Result<(), Error> {
        let passes = format!("always-inline,default<{:?}>", tuning.level);
        self.run_tuned(module, &passes, tuning, inline_threshold)
    }

    fn run_tuned(
        &self,
        module: &Module,
        passes: &str,
        tuning: Tuning,
        inline_threshold: Option<u16>,
    ) -> Result<(), Error> {
        // Passes may crash or hang on a module that is not valid.
        module.verify().map_err(Error::Internal)?;
        self.machine.run(module, passes, tuning, inline_threshold)
    }
}
