//! What was recorded of one binary, by address, before its code is looked at.

use std::collections::BTreeSet;

use foldhash::HashMap;
use pgokit_binary::Address;

/// Any address that is not in the binary.
pub const OUTSIDE: Address = Address(0);

/// The largest count that is written. llvm-bolt reads those in fdata as signed, and takes
/// the largest unsigned one in YAML to mean that there is no count.
pub const MAX_COUNT: u64 = i64::MAX as u64;

/// A count as a file holds it.
pub(crate) fn stored(count: u64) -> u64 {
    count.min(MAX_COUNT)
}

/// What is known of the taken branch that starts a [`Trace`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Origin {
    /// A branch at this address, of a type that was not recorded or is not a return.
    Branch(Address),
    /// A return at this address.
    Return(Address),
    /// Some branch from another function, which is counted elsewhere.
    OtherFunction,
    /// Nothing.
    Unknown,
}

impl Origin {
    /// Where the branch is, if that was recorded.
    pub fn address(self) -> Option<Address> {
        match self {
            Self::Branch(address) | Self::Return(address) => Some(address),
            Self::OtherFunction | Self::Unknown => None,
        }
    }
}

/// A taken branch, and the straight-line code that ran after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Trace {
    /// The branch.
    pub origin: Origin,
    /// The branch's target.
    pub start: Address,
    /// The next taken branch. The newest entry of a branch stack has none.
    pub end: Option<Address>,
}

/// How often something happened.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hits {
    /// In all.
    pub count: u64,
    /// With the branch mispredicted.
    pub mispredicted: u64,
}

impl Hits {
    /// Adds, saturating.
    pub fn add(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.mispredicted = self.mispredicted.saturating_add(other.mispredicted);
    }
}

/// Which part of a sample is used.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Its branch stack.
    Branches,
    /// Its instruction pointer.
    Addresses,
}

/// The sum of any number of inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recording {
    /// Filled in [`Mode::Branches`].
    pub traces: HashMap<Trace, Hits>,
    /// Filled in [`Mode::Addresses`], with addresses inside the binary only.
    pub addresses: HashMap<Address, u64>,
    /// The names of the sampled events, as BOLT's profiles spell them: `cycles:u:`.
    pub events: BTreeSet<String>,
    /// How many samples were read.
    pub samples: u64,
    /// How many of them had an address inside the binary.
    pub samples_inside: u64,
}
