//! The functions of an ELF file and their control-flow graphs, as BOLT sees them
//! when it reads a profile.
//!
//! Opening a file finds the functions, from symbols, PLT stubs and frame descriptions.
//! A graph is made on demand, in two steps: `body` decodes one function, and `graph`
//! cuts it into blocks. The cuts depend on the rest of the program, which may jump into
//! the function or own the jump table that ends one of its own. The first request
//! gathers `references` for the whole program; with them, `surroundings` decodes just the
//! other functions that matter.

mod aarch64;
mod block_hashes;
mod body;
mod calls;
mod elf;
mod frames;
mod functions;
mod graph;
mod hints;
mod image;
mod indirect;
mod instruction;
mod lsda;
mod model;
mod plt;
mod references;
mod rela;
mod relocations;
mod runs;
mod surroundings;
pub mod sweep;
mod symbols;
mod tables;
mod x86;

use std::fmt;
use std::sync::OnceLock;

pub use model::{Architecture, Block, Cfg, CodeSection, Flow, FunctionId, GraphOptions, Transfer};

use crate::{Address, Binary, CodeSegment, Error};
use elf::Elf;
use functions::Name;
use image::Image;
use instruction::Kind;
use references::References;

/// A linked ELF file for x86-64 or AArch64. It stays open, and is read as needed.
pub struct Program {
    image: Image,
    references: OnceLock<References>,
}

impl Program {
    /// Finds a binary's functions. A stripped one gets its symbols from its debug file, if any.
    pub fn read(binary: &Binary) -> Result<Program, Error> {
        let mut elf = Elf::read(binary.source.clone())?;
        if elf.section_named(".symtab").is_none()
            && let Some(debug_file) = binary.symbol_file()?
        {
            elf.add_debug_file(debug_file.source.clone())?;
        }
        Self::discover(elf)
    }

    /// Like [`Program::read`], but a stripped binary stays so, as it does for BOLT.
    pub fn read_alone(binary: &Binary) -> Result<Program, Error> {
        Self::discover(Elf::read(binary.source.clone())?)
    }

    fn discover(elf: Elf) -> Result<Program, Error> {
        Ok(Program { image: Image::new(elf)?, references: OnceLock::new() })
    }

    /// The processor that the code is for.
    pub fn architecture(&self) -> Architecture {
        self.image.elf.architecture
    }

    /// Whether the symbol table is gone, so that BOLT wants `--allow-stripped`.
    pub fn is_stripped(&self) -> bool {
        self.image.elf.section_named(".symtab").is_none()
    }

    /// Whether its code's relocations were kept. Without them, strictness has no effect.
    pub fn has_relocations(&self) -> bool {
        self.image.elf.has_relocations
    }

    /// The GNU build id.
    pub fn build_id(&self) -> Option<&[u8]> {
        self.image.elf.build_id.as_deref()
    }

    /// The executable segments.
    pub fn code_segments(&self) -> &[CodeSegment] {
        &self.image.elf.code_segments
    }

    /// The sections that hold code, in the order of their headers.
    pub fn code_sections(&self) -> impl Iterator<Item = CodeSection<'_>> {
        let sections = self.image.elf.sections.iter();
        let code = sections.filter(|it| it.is_code() && it.is_loaded() && it.has_contents());
        code.filter(|section| section.size > 0).map(|section| CodeSection {
            name: self.image.elf.name(section),
            address: Address(section.address),
            size: section.size,
        })
    }

    /// Whether it has a section of this name.
    pub fn has_section(&self, name: &str) -> bool {
        self.image.elf.section_named(name).is_some()
    }

    /// The contents of the first section of this name, as they are in the file.
    pub fn section(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        self.image
            .elf
            .section_named(name)
            .map(|section| self.image.elf.contents(section))
            .transpose()
    }

    /// The address of a symbol of any type. This searches the whole table.
    pub fn symbol_address(&self, name: &str) -> Option<Address> {
        let symbols = &self.image.symbols;
        let mut indexes = symbols.order.iter().copied();
        let found = indexes.find(|&index| symbols.name(index) == name.as_bytes());
        found.map(|index| Address(symbols.get(index).address))
    }

    /// Every function, by ascending address.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = FunctionId> + use<> {
        self.image.functions.ids()
    }

    /// The function that holds `address`, counting the padding that follows its code.
    pub fn function_at(&self, address: Address) -> Option<FunctionId> {
        self.image.functions.around(address.0)
    }

    /// Whether [`Program::function_at`] would give this function. It needs no search.
    pub fn is_at(&self, id: FunctionId, address: Address) -> bool {
        self.image.functions.is_around(id, address.0)
    }

    /// Where the function starts.
    pub fn address(&self, id: FunctionId) -> Address {
        Address(self.image.functions[id].address)
    }

    /// The size of its code, without padding.
    pub fn size(&self, id: FunctionId) -> u64 {
        self.image.functions[id].size
    }

    /// Its name in profiles, unescaped: `main`, `helper/1`, `puts@PLT`.
    pub fn name(&self, id: FunctionId) -> Vec<u8> {
        let function = &self.image.functions[id];
        match &function.name {
            Name::Symbol(index) => self.image.symbols.unique_name(*index),
            Name::Stub(index) => self.image.functions.stub_name(*index).to_vec(),
            Name::Frame => format!("__BOLT_FDE_FUNCat{:x}", function.address).into_bytes(),
        }
    }

    /// Its name in profiles of a binary that BOLT rewrote: `helper/other.c/1`.
    pub fn name_with_file(&self, id: FunctionId) -> Vec<u8> {
        let with_file = self.image.symbols.name_with_file(self.image.functions[id].address);
        with_file.unwrap_or_else(|| self.name(id))
    }

    /// Whether it is a PLT stub or header. BOLT builds no graph for those.
    pub fn is_pseudo(&self, id: FunctionId) -> bool {
        self.image.functions[id].is_pseudo
    }

    /// The function's graph as perf2bolt builds it when every function has a profile.
    pub fn cfg(&self, id: FunctionId) -> Result<Option<Cfg>, Error> {
        self.cfg_with(id, GraphOptions { strict: true, profiled: None, hashed: true })
    }

    /// The function's graph, or `None` where BOLT builds none.
    ///
    /// The first call also searches all the code for references between functions.
    pub fn cfg_with(&self, id: FunctionId, options: GraphOptions) -> Result<Option<Cfg>, Error> {
        if !self.image.functions[id].is_decodable() {
            return Ok(None);
        }
        let references = self.references.get_or_init(|| References::gather(&self.image));
        let strict = options.strict && self.has_relocations();
        graph::build(&self.image, references.complete()?, id, GraphOptions { strict, ..options })
    }

    /// Whether `.text` holds nothing but functions that BOLT can decode, and none that takes an
    /// address inside itself. Such a one may add distances to it that no relocation shows.
    pub fn is_all_movable(&self) -> Result<bool, Error> {
        let Image { elf, symbols, .. } = &self.image;
        let Some(text) = elf.section_named(".text") else { return Ok(false) };
        let mut data = symbols.order.iter().map(|&index| symbols.get(index));
        if data.any(|it| it.kind == symbols::SymbolKind::Other && text.contains(it.address)) {
            return Ok(false);
        }
        let references = self.references.get_or_init(|| References::gather(&self.image));
        if !references.complete()?.relocations.labels.is_empty() {
            return Ok(false);
        }
        for id in self.functions().filter(|&id| text.contains(self.address(id).0)) {
            if !self.cfg(id)?.is_some_and(|cfg| cfg.is_simple) {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// YAML's hash of each block of a function's graph; `None` where [`Cfg::hash`] is.
    pub fn block_hashes(&self, id: FunctionId, cfg: &Cfg) -> Result<Option<Vec<u64>>, Error> {
        let references = self.references.get_or_init(|| References::gather(&self.image));
        block_hashes::of(&self.image, references.complete()?, id, cfg)
    }

    /// How the instruction at `address` transfers control, if it does.
    ///
    /// One instruction cannot show a jump table or an indirect tail call: both are a
    /// [`Flow::Jump`]. A direct jump is a tail call if it leaves the function.
    pub fn flow_at(&self, address: Address) -> Result<Option<Flow>, Error> {
        let bytes = self.image.elf.read_up_to(address.0, instruction::MAX_LENGTH)?;
        let decoded = match self.architecture() {
            Architecture::X86_64 => x86::decode_one(&bytes, address.0),
            Architecture::AArch64 => aarch64::decode_one(&bytes, address.0),
        };
        let Some(instruction) = decoded else { return Ok(None) };
        let Kind::Transfer(flow) = instruction.kind else { return Ok(None) };
        let leaves = instruction
            .target
            .is_some_and(|target| self.image.functions.around(target) != self.function_at(address));
        Ok(Some(if leaves { flow.leaving() } else { flow }))
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Program")
            .field("architecture", &self.architecture())
            .field("functions", &self.functions().len())
            .finish_non_exhaustive()
    }
}
