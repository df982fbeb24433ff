//! What was recorded of one binary, by address, before its code is looked at.

mod table;
mod tally;

use std::collections::BTreeSet;

use foldhash::HashMap;
use pgokit_base::input::Stream;
use pgokit_binary::Address;

pub use self::tally::Tally;
use crate::space::Code;
use crate::{Error, Options, Summary, Target};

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
    #[inline]
    pub fn add(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.mispredicted = self.mispredicted.saturating_add(other.mispredicted);
    }
}

/// The sum of any number of inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Recording {
    /// Filled in [`Mode::Branches`](crate::Mode).
    pub traces: HashMap<Trace, Hits>,
    /// Filled in [`Mode::Addresses`](crate::Mode), with addresses inside the binary only.
    pub addresses: HashMap<Address, u64>,
    /// The names of the sampled events. Text adds its own, and the caller those of perf.data.
    pub events: BTreeSet<String>,
    /// How many samples were read.
    pub samples: u64,
    /// How many of them had an address inside the binary.
    pub samples_inside: u64,
}

impl Recording {
    /// Adds the samples of an input, from which nothing has been read yet. An error adds nothing.
    pub fn add_perf_data(
        &mut self,
        input: &mut Stream,
        binary: &Target,
        options: &Options,
    ) -> Result<Summary, Error> {
        let (traces, summary) = self.list_perf_data(input, binary, options)?;
        self.add_traces(traces);
        Ok(summary)
    }

    /// As [`Self::add_perf_data`], but returns the traces, which is faster than adding them. They
    /// come in the order of the code, and the counts of one that comes twice add up.
    pub fn list_perf_data(
        &mut self,
        input: &mut Stream,
        binary: &Target,
        options: &Options,
    ) -> Result<(Vec<(Trace, Hits)>, Summary), Error> {
        let (tallies, summary) = crate::read(input, binary, options, || Tally::new(options.mode))?;
        self.samples = self.samples.saturating_add(summary.samples);
        // Threads see mostly the same traces, and tallies are the cheapest form to add them in.
        let (tally, code) = (tallies.into_iter().reduce(Tally::join), Code::new(binary.segments)?);
        Ok((tally.map(|tally| tally.add_to(self, &code)).unwrap_or_default(), summary))
    }

    /// Adds what a sink has counted of `binary`.
    pub fn add_tally(&mut self, tally: Tally, binary: &Target) -> Result<(), Error> {
        let traces = tally.add_to(self, &Code::new(binary.segments)?);
        self.add_traces(traces);
        Ok(())
    }

    /// Adds a list of traces.
    pub fn add_traces(&mut self, traces: Vec<(Trace, Hits)>) {
        self.traces.reserve(traces.len().saturating_sub(self.traces.len()));
        traces
            .into_iter()
            .for_each(|(trace, hits)| self.traces.entry(trace).or_default().add(hits));
    }
}
