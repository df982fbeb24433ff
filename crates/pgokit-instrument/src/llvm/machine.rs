//! Running passes and generating code for a module's target.

use std::ffi::c_uint;
use std::ptr;

use super::api::Ref;
use super::{Context, Module, c_string, call, text};
use crate::{Error, OptLevel, Tuning};

pub(crate) struct Machine<'c> {
    context: &'c Context<'c>,
    raw: Ref,
}

impl<'c> Machine<'c> {
    /// The target, processor, relocation model and code model that `module` was compiled for.
    pub(crate) fn of(module: &Module<'c>, level: OptLevel) -> Result<Self, Error> {
        let context = module.context;
        let triple = c_string(module.triple());
        let (mut target, mut message) = (ptr::null_mut(), ptr::null_mut());
        if call!(context, GetTargetFromTriple(triple.as_ptr(), &mut target, &mut message)) != 0 {
            return Err(Error::Target(context.llvm.take_message(message)));
        }

        // Each function names its own processor. These serve module-level assembly and the
        // transform's helpers, so they come from a function that enables no extra features.
        let (features, cpu) = (module.definitions().into_iter())
            .map(|f| (f.string_attribute("target-features"), f.string_attribute("target-cpu")))
            .min_by_key(|(features, _)| features.len())
            .unwrap_or_default();
        let (features, cpu) = (c_string(features), c_string(cpu));

        let level = match level {
            OptLevel::O0 => 0,
            OptLevel::O1 => 1,
            OptLevel::O2 | OptLevel::Os | OptLevel::Oz => 2,
            OptLevel::O3 => 3,
        };
        const STATIC: c_uint = 1;
        const PIC: c_uint = 2;
        let relocation = if module.flag("PIC Level").unwrap_or(0) == 0 { STATIC } else { PIC };
        // The C enumeration has two members before those of the flag's.
        let code_model = match module.flag("Code Model") {
            Some(model @ 0..=4) => model as c_uint + 2,
            _ => 0,
        };
        let (triple, cpu, features) = (triple.as_ptr(), cpu.as_ptr(), features.as_ptr());
        let raw = call!(
            context,
            CreateTargetMachine(target, triple, cpu, features, level, relocation, code_model)
        );
        if raw.is_null() {
            return Err(Error::Target(module.triple()));
        }
        Ok(Self { context, raw })
    }

    /// Runs a pipeline in the syntax of `opt -passes`. The module must be valid.
    pub(crate) fn run(
        &self,
        module: &Module,
        passes: &str,
        tuning: Tuning,
        inline_threshold: Option<u16>,
    ) -> Result<(), Error> {
        let (context, passes) = (self.context, c_string(passes));
        let options = call!(context, CreatePassBuilderOptions());
        let Tuning { vectorize_loops, vectorize_slp, unroll_loops, .. } = tuning;
        call!(context, PassBuilderOptionsSetLoopVectorization(options, vectorize_loops.into()));
        call!(context, PassBuilderOptionsSetSLPVectorization(options, vectorize_slp.into()));
        call!(context, PassBuilderOptionsSetLoopUnrolling(options, unroll_loops.into()));
        call!(context, PassBuilderOptionsSetLoopInterleaving(options, unroll_loops.into()));
        if let Some(threshold) = inline_threshold {
            call!(context, PassBuilderOptionsSetInlinerThreshold(options, threshold.into()));
        }
        let error = call!(context, RunPasses(module.raw, passes.as_ptr(), self.raw, options));
        call!(context, DisposePassBuilderOptions(options));
        if !error.is_null() {
            let message = call!(context, GetErrorMessage(error));
            let error = Error::Internal(text(message));
            call!(context, DisposeErrorMessage(message));
            return Err(error);
        }
        context.take_errors().map_or(Ok(()), |errors| Err(Error::CodeGeneration(errors)))
    }

    pub(crate) fn object(&self, module: &Module) -> Result<Vec<u8>, Error> {
        const OBJECT_FILE: c_uint = 1;
        let context = self.context;
        let (mut message, mut buffer) = (ptr::null_mut(), ptr::null_mut());
        let failed = call!(
            context,
            TargetMachineEmitToMemoryBuffer(
                self.raw,
                module.raw,
                OBJECT_FILE,
                &mut message,
                &mut buffer
            )
        );
        let object = if buffer.is_null() { Vec::new() } else { module.take_buffer(buffer) };
        if failed != 0 {
            return Err(Error::Target(context.llvm.take_message(message)));
        }
        context.take_errors().map_or(Ok(object), |errors| Err(Error::CodeGeneration(errors)))
    }
}

impl Drop for Machine<'_> {
    fn drop(&mut self) {
        call!(self.context, DisposeTargetMachine(self.raw));
    }
}
