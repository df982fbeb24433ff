//! Gives each check of a module its place in a lane.

use crate::lanes::{self, Lanes};
use crate::llvm::Value;

/// The bytes in a site, and in the word before the first site that names the lane's owner.
pub(super) const SITE: usize = 4;

/// The fewest lanes, which a module has if all of its functions are in section groups.
const FEWEST_LANES: usize = 16;

#[derive(Default)]
pub(super) struct Sites {
    count: usize,
    /// Those of functions in section groups, such as C++ templates.
    grouped: usize,
}

impl Sites {
    /// Takes `count` sites for a function. Returns the offset of the first from `pgokit.lane`.
    pub(super) fn take(&mut self, function: Value, count: usize) -> usize {
        let first = lanes::FIRST + SITE * (1 + self.count);
        self.count += count;
        self.grouped += if function.has_group() { count } else { 0 };
        first
    }

    /// The linker keeps one copy of a group, but every module's sites for it. Fewer lanes for
    /// those keep the state of a large C++ program in proportion to its code.
    pub(super) fn lanes(&self) -> Lanes {
        let spared = (lanes::MOST - FEWEST_LANES) * self.grouped / self.count.max(1);
        Lanes { count: lanes::MOST - spared, bytes: SITE * (1 + self.count) }
    }
}
