//! Samples from perf.data.

use std::path::Path;

use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::input::Stream;
use pgokit_binary::Address;
use pgokit_perf::{Mode, OUTSIDE, Samples, Sink, Tally};

use super::Subject;
use crate::contexts::Unwinder;
use crate::counts::add;
use crate::program::Result;
use crate::{Options, plain};

/// One thread's counts.
struct Counter<'a> {
    /// For chunks without call chains. It is several times as fast.
    tally: Tally,
    /// For chunks without branch stacks.
    plain: Tally,
    unwinder: Unwinder<'a>,
    chain: Vec<Address>,
    branches: Vec<(Address, Address)>,
}

impl Sink for Counter<'_> {
    fn add(&mut self, samples: &Samples) {
        if !samples.has_branches() {
            return self.plain.add(samples);
        } else if samples.iter().all(|sample| sample.call_chain().next().is_none()) {
            return self.tally.add(samples);
        }
        for sample in samples.iter() {
            let locate = |address| sample.locate(address).unwrap_or(OUTSIDE);
            self.chain.clear();
            self.chain.extend(sample.call_chain().map(locate));
            self.branches.clear();
            self.branches.extend(sample.branches().map(|it| (locate(it.from), locate(it.to))));
            self.unwinder.add(&self.chain, &self.branches, 1);
        }
    }
}

pub(super) fn read(
    path: &Path,
    stream: Stream,
    subjects: &mut [Subject],
    options: &Options,
    warn: &mut dyn FnMut(Boxed),
) -> Result<()> {
    let reading = pgokit_perf::Options {
        call_chains: true,
        or_addresses: true,
        kernel: subjects.first().and_then(|subject| subject.kernel),
        pid: options.pid,
        ignore_build_id: options.ignore_build_id,
        threads: options.threads,
        ..pgokit_perf::Options::new(Mode::Branches)
    };
    let mut stream = Some(stream);
    for subject in subjects {
        let mut stream = stream.take().map_or_else(|| pgokit_perf::open(path), Ok)?;
        let new_counter = || Counter {
            tally: Tally::new(reading.mode),
            plain: Tally::new(Mode::Addresses),
            unwinder: Unwinder::new(&subject.program, options),
            chain: Vec::new(),
            branches: Vec::new(),
        };
        let target = subject.target();
        let (counters, summary) =
            match pgokit_perf::read(&mut stream, &target, &reading, new_counter) {
                Err(error) if error.is_absence() => {
                    subject.absences.push(error.in_file(path).into());
                    continue;
                }
                other => other?,
            };
        summary.warnings.into_iter().for_each(|warning| warn(warning.into()));
        let mut all = Vec::new();
        for Counter { tally, plain, unwinder, .. } in counters {
            let mut gathered = unwinder.finish()?;
            gathered.recording.add_tally(tally, &target)?;
            gathered.recording.add_tally(plain, &target)?;
            all.push(gathered);
        }
        if all.iter().any(|gathered| !gathered.recording.addresses.is_empty()) {
            plain::check_events(summary.events).into_iter().for_each(|it| warn(it.into()));
        }
        all.into_iter().for_each(|gathered| subject.gathered.add(gathered));
        add(&mut subject.gathered.recording.samples, summary.samples);
    }
    Ok(())
}
