//! Calls that stand for counting while the optimiser runs, and their replacement by real code.

use crate::llvm::{Builder, Kind, Module, Opcode, Value};
use crate::updates::{self, BIAS};
use crate::{Error, Job, Sampling, helpers};

/// The markers, as `runtime.ll` describes them.
pub(super) struct Markers<'c> {
    pub(super) count: Value<'c>,
    target: Value<'c>,
    size: Value<'c>,
    pub(super) due: Value<'c>,
    pub(super) weight: Value<'c>,
    pub(super) magnitude: Value<'c>,
    pub(super) ordinal: Value<'c>,
}

impl<'c> Markers<'c> {
    /// Declares those that the module lacks. Passes remove the ones that are not in use.
    pub(super) fn declare(module: &Module<'c>) -> Result<Self, Error> {
        helpers::define(module, include_str!("markers.ll"))?;
        let get = |name| helpers::get(module, name);
        get("anchor")?.erase_function();
        Ok(Self {
            count: get("count")?,
            target: get("target")?,
            size: get("size")?,
            due: get("due")?,
            weight: get("weight")?,
            magnitude: get("magnitude")?,
            ordinal: get("ordinal")?,
        })
    }

    /// Whether an instruction adds to the profile. Its last argument is then the amount.
    pub(super) fn is_update(&self, instruction: Value<'c>) -> bool {
        instruction.callee().is_some_and(|f| [self.count, self.target, self.size].contains(&f))
    }
}

/// Replaces each update in `functions` by a marker with a weight of 1.
pub(super) fn raise<'c>(module: &Module<'c>, functions: &[Value<'c>]) -> Result<(), Error> {
    let markers = Markers::declare(module)?;
    let (bias, int) = (module.variable(BIAS), module.int(64));
    for increment in updates::increments(functions) {
        let builder = Builder::before(increment.instruction);
        // A marker names the counter in its section, so that its address is a constant.
        let address = match bias {
            None => increment.address,
            Some(bias) => unbiased(increment.address).unwrap_or_else(|| {
                let back = builder.binary(Opcode::Sub, int.zero(), builder.load(int, bias));
                builder.element(module.int(8), increment.address, back)
            }),
        };
        builder.call(markers.count, &[address, increment.step]);
        increment.instruction.erase();
    }

    let nothing = helpers::get(module, "nothing")?;
    for (marker, entry) in [(markers.target, updates::TARGET), (markers.size, updates::SIZE)] {
        for call in updates::calls(module, functions, entry) {
            let [value, data, site, .., callee] = call.operands()[..] else { continue };
            Builder::before(call).call(marker, &[value, data, site, int.constant(1)]);
            call.map_operands(|operand| (operand == callee).then_some(nothing));
        }
    }
    Ok(())
}

/// The constant in `inttoptr(bias + ptrtoint(constant))`.
fn unbiased(address: Value) -> Option<Value> {
    let sum = *address.operands().first().filter(|_| address.opcode() == Opcode::IntToPtr)?;
    let term = (sum.operands().into_iter().filter(|_| sum.opcode() == Opcode::Add))
        .find(|term| term.kind() == Kind::Expression && term.opcode() == Opcode::PtrToInt)?;
    term.operands().first().copied()
}

/// Gives the markers their bodies, which are left to be inlined. `biased` is whether the module
/// had a [`BIAS`] before markers made it unused.
pub(super) fn lower(module: &Module, biased: bool, job: &Job) -> Result<(), Error> {
    let triple = module.triple();
    let has_convention = triple.starts_with("x86_64") || triple.starts_with("aarch64");
    let convention = if has_convention { "preserve_mostcc" } else { "" };
    let entropy = match job.sampling {
        Sampling::Adaptive { seed: Some(seed) } => seed.to_string(),
        _ => "%page.32".into(),
    };
    let runtime =
        include_str!("runtime.ll").replace("RARE", convention).replace("ENTROPY", &entropy);

    let (declaration, bias) = if biased {
        let variable = format!("@{BIAS} = linkonce_odr hidden global i64 0, comdat");
        (format!("${BIAS} = comdat any\n{variable}"), format!("load i64, ptr @{BIAS}"))
    } else {
        (String::new(), "add i64 0, 0".into())
    };
    let count = format!(
        "{declaration}
         define void @pgokit.count(ptr %unbiased, i64 %step) alwaysinline nounwind {{
           %bias = {bias}
           %counter = getelementptr i8, ptr %unbiased, i64 %bias
           {}
           ret void
         }}",
        helpers::addition(job)
    );
    helpers::define(module, &(runtime + &count))
}
