//! Deciding, once everything is read, whether the counts can be trusted.

use std::cmp::Reverse;

use foldhash::HashMap;
use pgokit_base::text::quote;

use crate::Mode;
use crate::layout::Stacks;
use crate::scan::Findings;
use crate::timeline::{Action, Moment, Timeline};
use crate::{Error, Options, Warning, kernel};

/// How many files or processes a message lists.
const LISTED: usize = 5;

pub(crate) fn judge(
    found: &Findings,
    timeline: &mut Timeline,
    options: &Options,
) -> Result<Vec<Warning>, Error> {
    let branches = options.mode == Mode::Branches && (found.has_stacks || !options.or_addresses);
    let usable = if branches { found.has_stacks } else { found.samples > 0 };
    if let Some(name) = found.hardware_trace.filter(|_| !usable) {
        return Err(Error::HardwareTrace(name));
    }
    let is_kernel = options.kernel.is_some();
    if found.lacks_pids && !(is_kernel && options.pid.is_none()) {
        return Err(Error::Unsupported("a recording whose samples have no process ids"));
    }

    let mut warnings = timeline.objects.check()?;
    timeline.advance(Moment::END)?;
    // Newer versions of perf report one loss in both kinds of record.
    let lost = found.lost_records.max(found.lost_samples);
    if is_kernel && found.samples > 0 && !found.has_kernel_samples {
        return Err(Error::NoKernelSamples);
    }
    if !timeline.mapped {
        let name = timeline.objects.describe_binary();
        let (busiest, unplaced) = busiest_files(found, timeline);
        return Err(match (found.truncated_at, namesake(timeline)) {
            (Some(offset), _) if found.samples == 0 => {
                Error::Truncated { offset, part: "first records" }
            }
            _ if is_kernel => why_unplaced(timeline),
            (Some(offset), None) => Error::MappingCutOff { name, offset, busiest },
            _ if lost > 0 && unplaced > 0 => Error::MappingLost { name, count: lost, unplaced },
            (_, Some(file)) => Error::OtherLayout { file },
            _ => Error::NotMapped { name, busiest },
        });
    }
    if let Some(pid) = options.pid.filter(|_| !is_kernel)
        && let mut others = timeline.pids()
        && !others.contains(&pid)
    {
        others.truncate(LISTED);
        return Err(Error::NoSuchProcess { pid, others });
    }

    let any_with = |stacks| found.events.any_with(stacks);
    let declared = any_with(Stacks::AllBranches) || any_with(Stacks::SomeBranches);
    if branches && !found.has_stacks && (found.samples > 0 || !declared) {
        let calls = any_with(Stacks::Calls);
        return Err(if calls { Error::CallStacks } else { Error::NoBranchStacks });
    }

    let late = timeline.misordered();
    let others = [
        found.truncated_at.map(|offset| Warning::Truncated { offset }),
        (lost > 0).then_some(Warning::LostSamples { count: lost }),
        (found.undeclared > 0).then_some(Warning::UnknownEvents { count: found.undeclared }),
        found.hardware_trace.map(Warning::HardwareTrace),
        (branches && any_with(Stacks::SomeBranches)).then_some(Warning::FilteredBranches),
        (late > 0).then_some(Warning::LateMappings { count: late }),
        timeline.huge_pages.then_some(Warning::HugePages),
    ];
    warnings.splice(0..0, others.into_iter().flatten());
    Ok(warnings)
}

/// Why the kernel's place is not known.
fn why_unplaced(timeline: &Timeline) -> Error {
    let missing = timeline.changes.iter().find_map(|change| match &change.action {
        Action::Kernel { symbol, address: kernel::LOWEST_ADDRESS.., .. } => Some(quote(symbol)),
        _ => None,
    });
    missing.map_or(Error::KernelHidden, |symbol| Error::NoKernelSymbol { symbol })
}

/// A mapped file that only its name makes the binary.
fn namesake(timeline: &Timeline) -> Option<String> {
    timeline.changes.iter().find_map(|change| match change.action {
        Action::Map { object, .. } if timeline.objects.is_namesake(object) => {
            Some(timeline.objects.describe(object))
        }
        _ => None,
    })
}

/// The files with most samples, and the number of user-space samples that are in no file.
/// This is only a hint, so it goes by each process's last mappings.
fn busiest_files(found: &Findings, timeline: &Timeline) -> (Vec<String>, u64) {
    /// How many changes are searched for one page.
    const REACH: usize = 4096;

    let mut by_pid: HashMap<u32, Vec<&Action>> = HashMap::default();
    for change in &timeline.changes {
        by_pid.entry(change.pid).or_default().push(&change.action);
    }
    let object_at = |pid, address| {
        let mut actions = by_pid.get(&pid)?.iter();
        for _ in 0..REACH {
            match actions.next_back()? {
                Action::Map { range, object, .. } if range.contains(&address) => {
                    return Some(*object);
                }
                Action::Fork { parent } => actions = by_pid.get(parent)?.iter(),
                _ => {}
            }
        }
        None
    };
    let mut samples: HashMap<String, u64> = HashMap::default();
    let mut unplaced = 0;
    for (&(pid, address), count) in &found.pages {
        if let Some(object) = object_at(pid, address) {
            *samples.entry(timeline.objects.describe(object)).or_default() += count;
        } else if address.cast_signed() > 0 {
            unplaced += count;
        }
    }
    let mut files: Vec<_> = samples.into_iter().map(|(path, n)| (Reverse(n), path)).collect();
    files.sort_unstable();
    (files.into_iter().take(LISTED).map(|(_, path)| path).collect(), unplaced)
}
