//! perf.data. Branch stacks say how often code ran, and plain samples where the time went.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::PathBuf;

use pgokit_base::diagnostic::{Boxed, Diagnostic, Message};
use pgokit_binary::code::sweep::Kind;
use pgokit_binary::{Address, Binary};
use pgokit_perf::{Kernel, Mode, Recording, Samples, Sink, Tally};

use super::Activity;
use super::chains::Chains;
use crate::builder::Builder;
use crate::code::Code;
use crate::draft::{add, total};
use crate::{Accuracy, Annotation, Call, Error, Frame, Options, Target, Unit, When};

/// One thread's counts.
struct Counter {
    traces: Tally,
    chains: Chains,
}

impl Sink for Counter {
    fn add(&mut self, samples: &Samples) {
        if samples.has_branches() {
            self.traces.add(samples);
        }
        self.chains.add(samples);
    }
}

/// What was recorded in one function.
#[derive(Default)]
struct Recorded {
    /// The first and the last instruction of each straight run, or a sampled address twice.
    runs: Vec<(Address, Address, u64)>,
    /// By source, the targets of its taken branches, or the callees of its call chains.
    taken: BTreeMap<Address, BTreeMap<Address, u64>>,
    entries: u64,
}

/// By start and end.
type Functions = BTreeMap<(Address, Address), Recorded>;

impl Annotation {
    /// Places the samples that perf.data files have of `binary`.
    pub fn of_recordings(
        paths: &[PathBuf],
        binary: &Binary,
        options: Options,
        warn: &mut (dyn FnMut(&dyn Diagnostic) + Send),
    ) -> Result<Self, Boxed> {
        let mut code = Code::read(binary)?;
        let (recording, chains) = read(paths, binary, &code, warn)?;
        let has_branches = !recording.traces.is_empty();
        let unit = if has_branches { Unit::Instructions } else { Unit::Samples };
        let mut builder = Builder::new(Accuracy::Samples, unit, options);
        let stacks = chains.resolve(&code)?;
        builder.annotation.outside = stacks.outside();
        if options.with_stacks && (stacks.has_callers() || !has_branches) {
            builder.adds_stacks = false;
            stacks.add_to(&mut builder, &mut code)?;
        }

        let mut functions = Functions::new();
        if has_branches {
            add_traces(&mut functions, &recording, &code);
        } else {
            for (address, count) in stacks.samples() {
                let function = function_at(&mut functions, &code, address);
                function.into_iter().for_each(|(_, it)| it.runs.push((address, address, count)));
            }
            for ((from, to), count) in stacks.calls(&code) {
                let function = function_at(&mut functions, &code, from);
                function.into_iter().for_each(|(_, it)| it.take(from, to, count));
            }
        }
        let ranked = functions.iter().map(|(&(start, end), recorded)| {
            let runs = recorded.runs.iter();
            let bytes =
                runs.map(|&(first, last, n)| u128::from(last.0 - first.0 + 1) * u128::from(n));
            let symbol = code.function_at(start).map_or(&[][..], |it| it.0);
            // A function that only calls has no samples of its own, and its calls are still of use.
            let count = bytes.fold(u128::from(!recorded.taken.is_empty()), u128::saturating_add);
            ((start..end, recorded), symbol, count)
        });
        let mut misfits = 0;
        for (range, recorded) in options.choose(ranked) {
            let activity = recorded.activity(&range, &code, has_branches)?;
            let fits = recorded.fits(&activity);
            misfits += usize::from(!fits);
            let described = code.describe(&range, &mut builder)?.filter(|_| fits);
            let whole = Frame {
                symbol: activity.symbol.clone(),
                weight: total(activity.counts.iter().copied()),
                ..Frame::default()
            };
            let draft = described.map(|it| activity.draft(&it)).filter(|it| it.start().is_some());
            if draft.is_none() && builder.adds_stacks && whole.weight > 0 {
                builder.frame(whole);
            }
            builder.add(draft, !recorded.runs.is_empty());
        }
        let cause = if misfits > 0 { Error::OtherProgram } else { Error::NoLines };
        if options.with_stacks && builder.has_failed() {
            return Ok(Self { failure: Some(code.cause(cause)), ..builder.finish() });
        }
        code.finish(builder, cause)
    }
}

/// The recording has traces only if every file has.
fn read(
    paths: &[PathBuf],
    binary: &Binary,
    code: &Code,
    warn: &mut dyn FnMut(&dyn Diagnostic),
) -> Result<(Recording, Chains), Boxed> {
    let (build_id, segments) = (code.sweep.build_id(), code.sweep.code_segments());
    let target = pgokit_perf::Target { path: binary.path(), build_id, segments };
    let options = pgokit_perf::Options {
        call_chains: true,
        or_addresses: true,
        kernel: Kernel::detect(segments, |name| code.sweep.symbols().address_of(name)),
        ..pgokit_perf::Options::new(Mode::Branches)
    };
    let (mut recording, mut chains, mut all_have_branches) =
        (Recording::default(), Chains::default(), true);
    for path in paths {
        let unusable = |error: pgokit_perf::Error| -> Boxed {
            match error {
                pgokit_perf::Error::WrongBuildId { .. } => {
                    of_other_build(error).in_file(path).into()
                }
                error => error.in_file(path).into(),
            }
        };
        let mut stream = pgokit_perf::open(path).map_err(|error| error.in_file(path))?;
        let new = || Counter { traces: Tally::new(Mode::Branches), chains: Chains::default() };
        let (counters, summary) =
            pgokit_perf::read(&mut stream, &target, &options, new).map_err(unusable)?;
        all_have_branches &= counters.iter().any(|counter| counter.chains.has_branches);
        for counter in counters {
            recording.add_tally(counter.traces, &target).map_err(unusable)?;
            chains.merge(counter.chains);
        }
        for warning in summary.warnings {
            match warning {
                pgokit_perf::Warning::OtherBuild { .. } => {
                    warn(&of_other_build(warning).in_file(path))
                }
                warning => warn(&warning.in_file(path)),
            }
        }
        recording.events.extend(summary.events);
    }
    if !all_have_branches {
        recording.traces.clear();
        if let Some(events) =
            pgokit_profgen::several_events(Vec::from_iter(recording.events.clone()))
        {
            let message =
                format!("the samples of several events are added up: {}", events.join(", "));
            warn(&Message::new(message, "record one event, such as cycles"));
        }
    }
    Ok((recording, chains))
}

/// Another build may have the same code, but need not have the same lines, so no flag accepts it.
fn of_other_build(cause: impl Diagnostic) -> Message {
    Message::new(cause, "give the binary that was recorded, or record this one")
}

fn function_at<'a>(
    functions: &'a mut Functions,
    code: &Code,
    address: Address,
) -> Option<(Range<Address>, &'a mut Recorded)> {
    let (_, range) = code.function_at(address)?;
    Some((range.clone(), functions.entry((range.start, range.end)).or_default()))
}

fn add_traces(functions: &mut Functions, recording: &Recording, code: &Code) {
    for (trace, hits) in &recording.traces {
        if let Some(from) = trace.origin.address()
            && let Some((_, source)) = function_at(functions, code, from)
        {
            source.take(from, trace.start, hits.count);
        }
        if let Some((range, target)) = function_at(functions, code, trace.start) {
            let end = trace.end.filter(|end| (trace.start..range.end).contains(end));
            target.runs.extend(end.map(|end| (trace.start, end, hits.count)));
            add(&mut target.entries, if trace.start == range.start { hits.count } else { 0 });
        }
    }
}

impl Recorded {
    fn take(&mut self, from: Address, to: Address, count: u64) {
        add(self.taken.entry(from).or_default().entry(to).or_default(), count);
    }

    /// Whether most of its addresses start instructions. A recording need not have a build id, and
    /// then nothing else shows that it is of other code.
    fn fits(&self, activity: &Activity) -> bool {
        let starts =
            |address| activity.instructions.binary_search_by_key(&address, |it| it.address).is_ok();
        let fitting = self.runs.iter().filter(|run| starts(run.0) && starts(run.1)).count();
        fitting * 4 >= self.runs.len() * 3
    }

    fn activity(
        &self,
        range: &Range<Address>,
        code: &Code,
        has_branches: bool,
    ) -> Result<Activity, Boxed> {
        let symbol = code.function_at(range.start).map_or(&[][..], |it| it.0);
        let mut activity = Activity::new(symbol.into(), code.instructions(range)?, has_branches);
        // How many runs start and end at each instruction.
        let mut ends = vec![[0, 0]; activity.counts.len()];
        for &(first, last, count) in &self.runs {
            if let Some((first, last)) = activity.index_at(first).zip(activity.index_at(last)) {
                add(&mut ends[first][0], count);
                add(&mut ends[last][1], count);
            }
        }
        let mut count = 0u64;
        for (index, [starting, ending]) in ends.into_iter().enumerate() {
            add(&mut count, starting);
            activity.counts[index] = count;
            count = count.saturating_sub(ending);

            let instruction = activity.instructions[index];
            let taken = self.taken.get(&instruction.address).into_iter().flatten();
            let is_jump = has_branches && instruction.kind != Kind::Call;
            let (jumps, calls): (Vec<_>, Vec<_>) =
                taken.map(|(&to, &n)| (to, n)).partition(|(to, _)| is_jump && range.contains(to));
            let arms = match (instruction.kind, instruction.target()) {
                (Kind::Return, _) => continue,
                (Kind::ConditionalJump, Some(target)) if has_branches => {
                    vec![(When::True, target, ending), (When::False, instruction.end(), count)]
                }
                (Kind::IndirectJump, _) => {
                    jumps.iter().map(|it| (When::Jump, it.0, it.1)).collect()
                }
                _ => Vec::new(),
            };
            activity.branches.extend((!arms.is_empty()).then_some((instruction.address, arms)));
            if !calls.is_empty() && instruction.kind != Kind::Plain {
                let targets = calls.iter().filter_map(|&(to, count)| {
                    Some(Target { symbol: code.function_at(to)?.0.into(), count })
                });
                let call = Call {
                    count: total(calls.iter().map(|it| it.1)),
                    is_indirect: instruction.target().is_none(),
                    targets: targets.collect(),
                    ..Call::default()
                };
                activity.calls.push((instruction.address, call));
            }
        }
        activity.entries = has_branches.then_some(self.entries);
        Ok(activity)
    }
}
