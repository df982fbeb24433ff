//! Samples from perf.data.

use std::path::Path;

use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::input::Stream;
use pgokit_binary::Address;
use pgokit_perf::{Mode, OUTSIDE, Samples, Sink, Tally};

use super::{Gathered, Subject};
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
    mut stream: Stream,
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
    let targets: Vec<_> = subjects.iter().map(Subject::target).collect();
    let new_counter = |index: usize| Counter {
        tally: Tally::new(reading.mode),
        plain: Tally::new(Mode::Addresses),
        unwinder: Unwinder::new(&subjects[index].program, options),
        chain: Vec::new(),
        branches: Vec::new(),
    };
    let outcomes = pgokit_perf::read_many(&mut stream, &targets, &reading, new_counter)?;

    let (mut found, mut warned) = (Vec::new(), Vec::new());
    for (outcome, target) in outcomes.into_iter().zip(&targets) {
        let (counters, summary) = match outcome {
            Err(error) if error.is_absence() => {
                found.push(Err(error));
                continue;
            }
            other => other?,
        };
        let mut gathered = Gathered::default();
        for Counter { tally, plain, unwinder, .. } in counters {
            gathered.add(unwinder.finish()?);
            gathered.recording.add_tally(tally, target)?;
            gathered.recording.add_tally(plain, target)?;
        }
        let is_plain = !gathered.recording.addresses.is_empty();
        let of_events = is_plain.then(|| plain::check_events(summary.events)).into_iter().flatten();
        found.push(Ok((gathered, summary.samples)));
        // What is wrong with the recording itself comes up for each binary.
        for warning in
            summary.warnings.into_iter().map(Boxed::from).chain(of_events.map(Boxed::from))
        {
            if !warned.contains(&warning.to_string()) {
                warned.push(warning.to_string());
                warn(warning);
            }
        }
    }
    for (subject, found) in subjects.iter_mut().zip(found) {
        match found {
            Ok((gathered, samples)) => {
                subject.gathered.add(gathered);
                add(&mut subject.gathered.recording.samples, samples);
            }
            Err(absence) => subject.absences.push(absence.in_file(path).into()),
        }
    }
    Ok(())
}
