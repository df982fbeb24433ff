//! What is known of a program before any of its functions is decoded.

use super::elf::Elf;
use super::functions::Functions;
use super::symbols::Symbols;
use crate::Error;

pub(super) struct Image {
    pub(super) elf: Elf,
    pub(super) symbols: Symbols,
    pub(super) functions: Functions,
}

impl Image {
    pub(super) fn new(elf: Elf) -> Result<Self, Error> {
        let symbols = Symbols::read(&elf)?;
        let functions = Functions::discover(&elf, &symbols)?;
        Ok(Self { elf, symbols, functions })
    }
}
