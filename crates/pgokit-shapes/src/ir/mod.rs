//! Reads shapes from the textual IR that LLVM prints right after it has placed the counters.
//!
//! At that moment each counter is one call of an intrinsic, which names the function's record.
//! Any compiler can print it, so the graph is the compiler's own, and no libLLVM is needed.

mod edges;
mod function;
mod instruction;
mod lines;
mod module;
mod tokens;

use self::lines::Files;
use self::module::Module;
use crate::{Error, Shapes};

/// The shapes of the instrumented functions in one module's text.
///
/// `path` gives the name to keep for a source file, from the directory and the file name that the
/// compiler has for it.
pub fn from_ir(
    text: &[u8],
    path: &mut impl FnMut(&[u8], &[u8]) -> Vec<u8>,
) -> Result<Shapes, Error> {
    let module = Module::index(text)?;
    let mut files = Files::new(path);
    let mut shapes = Shapes::default();
    for definition in &module.definitions {
        if let Some(shape) = function::read(&module, definition, &mut files)? {
            shapes.insert(shape);
        }
    }
    Ok(shapes)
}
