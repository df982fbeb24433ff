//! Functions in textual IR that the transform adds to a module. Their names start with `pgokit.`.

use crate::llvm::{Linkage, Module, Value};
use crate::{Error, Job};

const PREFIX: &str = "pgokit.";

/// Links `text` into the module, and hides the helpers that it defines from other modules.
pub(crate) fn define(module: &Module, text: &str) -> Result<(), Error> {
    module.link_text(text).map_err(Error::Internal)?;
    for function in module.definitions() {
        if function.name().starts_with(PREFIX.as_bytes()) {
            function.set_linkage(Linkage::Internal);
        }
    }
    Ok(())
}

pub(crate) fn get<'c>(module: &Module<'c>, name: &str) -> Result<Value<'c>, Error> {
    let missing = || Error::Internal(format!("the helper {name} is missing"));
    module.function(&format!("{PREFIX}{name}")).ok_or_else(missing)
}

/// Instructions that add `%step` to the counter at `%counter`.
pub(crate) fn addition(job: &Job) -> &'static str {
    if job.atomic {
        "atomicrmw add ptr %counter, i64 %step monotonic"
    } else {
        "%old = load i64, ptr %counter
         %new = add i64 %old, %step
         store i64 %new, ptr %counter"
    }
}
