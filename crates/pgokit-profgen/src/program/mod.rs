//! A profiled binary. Each part of it is read when it is first asked for.

mod code;
mod discriminator;
mod frames;
mod functions;

use foldhash::HashMap;
use pgokit_base::diagnostic::Boxed;
use pgokit_binary::code::sweep::{Sweep, Symbols};
use pgokit_binary::debug::functions::{FunctionRef, Functions};
use pgokit_binary::{Address, Binary};
use pgokit_perf::Kernel;

pub(crate) use self::discriminator::{Discriminators, probe_index};
pub(crate) use self::functions::Part;
use crate::gcc::Producers;
use crate::names::Names;
use crate::{Base, Error, Options, probes};

/// LLVM takes every segment to be mapped in pages of this size.
const PAGE_SIZE: u64 = 4096;

/// Either the binary cannot be read, or it is corrupt.
pub(crate) type Result<T> = std::result::Result<T, Boxed>;

pub(crate) struct Program {
    pub(crate) names: Names,
    pub(crate) discriminators: Discriminators,
    /// Whether counts go to pseudo-probes, and not to lines.
    pub(crate) has_probes: bool,
    sweep: Sweep,
    dwarf: Option<Functions>,
    stretches: code::Stretches,
    functions: functions::Known,
    bodies: HashMap<FunctionRef, frames::NamedBody>,
}

impl Program {
    pub(crate) fn read(binary: &Binary, options: &Options) -> Result<Self> {
        let sweep = Sweep::read(binary)?;
        let Some(lowest) = sweep.symbols().all().first().map(|symbol| symbol.address) else {
            return Err(Error::Stripped.into());
        };
        let discriminators = match options.gcc_version() {
            Some(written) => {
                Discriminators::of_gcc(Producers::of(&sweep)?.version().unwrap_or(written))
            }
            None => Discriminators::of(sweep.symbols()),
        };
        let has_probes = !options.ignore_probes
            && options.gcc_version().is_none()
            && sweep.has_section(probes::PROBES)
            && sweep.has_section(probes::DESCRIPTIONS);
        let uses_symbols = has_probes && options.functions_from_symbols;
        let dwarf = Functions::open(binary, options.package.as_deref(), lowest)?;
        if dwarf.is_none() && !uses_symbols {
            return Err(Error::NoDebugInfo.into());
        }
        Ok(Self {
            names: Names::default(),
            discriminators,
            has_probes,
            sweep,
            dwarf,
            stretches: code::Stretches::default(),
            functions: functions::Known::new(uses_symbols, options.suffixes.get(binary.path())),
            bodies: HashMap::default(),
        })
    }

    pub(crate) fn sweep(&self) -> &Sweep {
        &self.sweep
    }

    pub(crate) fn symbols(&self) -> &Symbols {
        self.sweep.symbols()
    }

    /// Whether names and frames are to be as GCC looks them up.
    pub(crate) fn is_for_gcc(&self) -> bool {
        self.discriminators.gcc_mask().is_some()
    }

    /// What places it in a recording, if it is the Linux kernel.
    pub(crate) fn kernel(&self) -> Option<Kernel> {
        Kernel::detect(self.sweep.code_segments(), |name| self.symbols().address_of(name))
    }

    pub(crate) fn base(&self, base: Base) -> Address {
        let Address(start) = match (base, self.sweep.code_segments()) {
            (Base::Code, [first, ..]) => first.address,
            (Base::FirstLoaded, _) => self.sweep.first_loaded(),
            _ => Address(0),
        };
        Address(start & !(PAGE_SIZE - 1))
    }

    /// Why split debug information that was needed so far could not be read.
    pub(crate) fn take_missing(&mut self) -> Vec<pgokit_binary::Error> {
        self.dwarf.as_mut().map(Functions::take_missing).unwrap_or_default()
    }
}
