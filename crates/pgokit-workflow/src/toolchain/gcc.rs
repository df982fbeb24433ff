//! Asks a GCC what it is.

use std::path::Path;
use std::process::Command;

use serde::{Deserialize, Serialize};

use super::error::Error;
use crate::process;

/// Earlier releases have other counters for values.
pub(crate) const OLDEST_GCC: u32 = 11;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Gcc {
    /// Such as `12.2.0`.
    pub(crate) release: String,
    pub(crate) target: String,
}

impl Gcc {
    pub(crate) fn ask(program: &Path) -> Result<Self, Error> {
        let ask = |flags: &[&str]| {
            process::answer(Command::new(program).args(flags), flags[0]).map(|it| it.trim().into())
        };
        // A release that does not know the first flag answers the second.
        let release = ask(&["-dumpfullversion", "-dumpversion"])?;
        Ok(Self { release, target: ask(&["-dumpmachine"])? })
    }

    pub(crate) fn major(&self) -> u32 {
        self.number(0).into()
    }

    pub(crate) fn minor(&self) -> u8 {
        self.number(1)
    }

    fn number(&self, index: usize) -> u8 {
        self.release.split(['.', '-']).nth(index).and_then(|it| it.parse().ok()).unwrap_or(0)
    }

    pub(crate) fn is_for_elf(&self) -> bool {
        ["-linux", "bsd"].iter().any(|system| self.target.contains(system))
    }

    /// Whether pgokit's runtime works in the programs that it makes.
    pub(crate) fn takes_runtime(&self) -> bool {
        pgokit_instrument::runtime::supports(&self.target)
    }
}
