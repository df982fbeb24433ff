//! Gives threads back the stack that the sites take.
//!
//! glibc carves a thread's static thread-local storage out of the stack size that the program
//! asked for. A large program's sites would starve a small stack, or not fit in it at all.

use crate::llvm::Module;
use crate::{Error, Job, Output, helpers};

/// The function that an [`Output::ExecutableObject`] wraps under adaptive sampling. Link such
/// objects with `--wrap` of this name, which reaches the calls in precompiled code too.
pub const WRAPPED: &str = "pthread_attr_setstacksize";

/// Makes each request for a stack size add the program's thread-local storage, if that would take
/// more than an eighth of it.
pub(super) fn pad(module: &Module, job: &Job) -> Result<(), Error> {
    if job.output == Output::ExecutableObject {
        let definition = format!("weak hidden i32 @__wrap_{WRAPPED}");
        return helpers::define(module, &text(module, &definition, &format!("__real_{WRAPPED}")));
    }
    let Some(setter) = module.function(WRAPPED).filter(|setter| !setter.is_definition()) else {
        return Ok(());
    };
    let calls: Vec<_> = setter.users().into_iter().filter(|u| u.callee() == Some(setter)).collect();
    helpers::define(module, &text(module, "i32 @pgokit.stack", WRAPPED))?;
    let padded = helpers::get(module, "stack")?;
    for call in calls {
        call.map_operands(|operand| (operand == setter).then_some(padded));
    }
    Ok(())
}

fn text(module: &Module, definition: &str, real: &str) -> String {
    // The size of a program header, and the place of `p_memsz` in it.
    let (word, header_size, size_offset) =
        if module.pointer_bits() == 64 { ("i64", "56", "40") } else { ("i32", "32", "20") };
    include_str!("stacks.ll")
        .replace("DEFINITION", definition)
        .replace("REAL", real)
        .replace("WORD", word)
        .replace("HEADER_SIZE", header_size)
        .replace("SIZE_OFFSET", size_offset)
}
