//! Where a function is entered after its calls, for callers that have no graph of it.

use super::instruction::{MAX_LENGTH, Opcodes};
use super::{Flow, FunctionId, Program, Transfer, body, lsda};
use crate::{Address, Error};

impl Program {
    /// A function's calls, by ascending offset. Unlike a graph, this needs no search of all code.
    pub fn calls(&self, id: FunctionId) -> Result<Vec<Transfer>, Error> {
        let function = &self.image.functions[id];
        if !function.is_decodable() {
            return Ok(Vec::new());
        }
        let code = self.image.elf.read_up_to(function.address, function.size + MAX_LENGTH)?;
        let instructions = body::list(&self.image, function, &code, Opcodes::Unused).instructions;
        let mut calls = body::transfers(&instructions, function);
        calls.retain(|transfer| transfer.flow == Flow::Call);
        Ok(calls)
    }

    /// Where exceptions from a function's calls land. That may be in another part of it.
    pub fn landing_pads(&self, id: FunctionId) -> Result<Vec<Address>, Error> {
        let function = &self.image.functions[id];
        if function.lsda == 0 {
            return Ok(Vec::new());
        }
        let sites = lsda::call_sites(&self.image.elf, function.lsda, function.address)?;
        Ok(sites.into_iter().map(|site| Address(site.landing_pad)).collect())
    }
}
