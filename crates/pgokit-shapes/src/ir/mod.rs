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
use crate::{Error, Outline, Shapes};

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
    for definition in module.definitions.iter().filter(|it| it.name.is_some()) {
        shapes.insert(function::read(&module, definition, &mut files)?);
    }
    Ok(shapes)
}

/// The outlines of the functions in one module's text, which needs no counters.
pub fn outlines_from_ir(text: &[u8]) -> Result<Vec<Outline>, Error> {
    let module = Module::index(text)?;
    let mut no_path = |_: &[u8], _: &[u8]| Vec::new();
    let mut files = Files::new(&mut no_path);
    let shapes = module.definitions.iter().map(|it| function::read(&module, it, &mut files));
    shapes.map(|shape| Ok(Outline::of(&shape?))).collect()
}
