//! The binary that a recording is of, rewritten or not.

use pgokit_base::diagnostic::Diagnostic;
use pgokit_binary::code::{FunctionId, GraphOptions, Program};
use pgokit_binary::{Address, Binary};
use pgokit_perf::Kernel;

use crate::translation::{self, Fragment, Original, Translation};

/// The note that llvm-bolt leaves in what it writes.
pub const BOLT_NOTE: &str = ".note.bolt_info";

/// Why a binary cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// It cannot be read.
    #[error(transparent)]
    Program(#[from] pgokit_binary::Error),
    /// Its translation tables cannot be read.
    #[error(transparent)]
    Translation(#[from] translation::Error),
    /// BOLT rewrote it and left no way back.
    #[error("llvm-bolt has rewritten it without address translation tables")]
    Untranslatable,
    /// It has no symbol table, and no debug file was found.
    #[error("it is stripped")]
    Stripped,
}

impl Diagnostic for Error {
    fn inner(&self) -> Option<&dyn Diagnostic> {
        match self {
            Self::Program(error) => Some(error),
            _ => None,
        }
    }

    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Program(error) => return error.hint(),
            Self::Translation(_) => "rewrite the original binary with llvm-bolt 22",
            Self::Untranslatable => "record the original binary, or pass -enable-bat to llvm-bolt",
            Self::Stripped => "give the unstripped binary",
        };
        Some(hint.into())
    }
}

/// A place in a function, as profiles give it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Location {
    pub(crate) function: FunctionId,
    pub(crate) offset: u64,
}

/// An executable or a shared library.
pub(crate) struct RecordedProgram {
    program: Program,
    translation: Option<Translation>,
}

impl RecordedProgram {
    /// Reads the symbols, and the translation tables if BOLT has rewritten the binary.
    pub(crate) fn read(binary: &Binary, allow_stripped: bool) -> Result<Self, Error> {
        let program =
            if allow_stripped { Program::read_alone(binary) } else { Program::read(binary) }?;
        if program.is_stripped() && !allow_stripped {
            return Err(Error::Stripped);
        }
        let translation = program
            .section(translation::SECTION)?
            .map(|note| Translation::parse(&note))
            .transpose()?;
        if translation.is_none() && program.section(BOLT_NOTE)?.is_some() {
            return Err(Error::Untranslatable);
        }
        Ok(Self { program, translation })
    }

    /// Its functions and code.
    pub(crate) fn program(&self) -> &Program {
        &self.program
    }

    /// Builds one graph and drops it, since the first needs a scan of all code on one thread.
    /// An error comes again with the next graph.
    pub(crate) fn prepare_graphs(&self) {
        let program = &self.program;
        let real = program.functions().filter(|&it| program.size(it) > 0 && !program.is_pseudo(it));
        if let Some(smallest) = real.min_by_key(|&it| program.size(it)) {
            let options = GraphOptions { strict: false, profiled: None, hashed: false };
            let _ = program.cfg_with(smallest, options);
        }
    }

    /// What places it in a recording, if it is the Linux kernel.
    pub(crate) fn kernel(&self) -> Option<Kernel> {
        Kernel::detect(self.program.code_segments(), |name| self.program.symbol_address(name))
    }

    /// Whether BOLT has rewritten it. Its profiles are then of the original.
    pub(crate) fn is_rewritten(&self) -> bool {
        self.translation.is_some()
    }

    /// A function's name in profiles.
    pub(crate) fn name(&self, function: FunctionId) -> Vec<u8> {
        // Rewriting reorders the symbols, so a local function's number alone may have changed.
        if self.is_rewritten() {
            self.program.name_with_file(function)
        } else {
            self.program.name(function)
        }
    }

    /// The function that holds an address, and the offset there, both as they are now.
    pub(crate) fn find(&self, address: Address) -> Option<Location> {
        let function = self.program.function_at(address)?;
        Some(Location { function, offset: address.0 - self.program.address(function).0 })
    }

    /// As [`Self::find`], and faster if the address is in the `likely` function.
    pub(crate) fn find_near(&self, address: Address, likely: FunctionId) -> Option<Location> {
        let offset = address.0.wrapping_sub(self.program.address(likely).0);
        if self.program.is_at(likely, address) {
            return Some(Location { function: likely, offset });
        }
        self.find(address)
    }

    /// The translation table of a function or a cold part that BOLT wrote.
    pub(crate) fn fragment(&self, function: FunctionId) -> Option<&Fragment> {
        self.translation.as_ref()?.fragments.get(&self.program.address(function))
    }

    /// What a function was before BOLT wrote it anew.
    pub(crate) fn original(&self, function: FunctionId) -> Option<&Original> {
        self.translation.as_ref()?.originals.get(&self.program.address(function))
    }

    /// The function that BOLT split a cold part from; for any other, itself.
    pub(crate) fn owner(&self, function: FunctionId) -> FunctionId {
        self.fragment(function)
            .and_then(|part| self.program.function_at(part.function))
            .unwrap_or(function)
    }

    /// Where a branch is in the original binary.
    pub(crate) fn source(&self, address: Address) -> Option<Location> {
        self.translate(address, Fragment::source)
    }

    /// Where a branch's target or a sampled address is in the original binary.
    pub(crate) fn target(&self, address: Address) -> Option<Location> {
        self.translate(address, Fragment::target)
    }

    fn translate(&self, address: Address, map: fn(&Fragment, u64) -> u64) -> Option<Location> {
        let Location { function, offset } = self.find(address)?;
        let offset = self.fragment(function).map_or(offset, |fragment| map(fragment, offset));
        Some(Location { function: self.owner(function), offset })
    }
}
