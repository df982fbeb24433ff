//! Adding up BOLT's profiles, in fdata or in YAML.
//!
//! Each thread takes one input at a time. fdata streams straight into a table that all threads
//! share, since sums do not depend on order. Whatever can fail or warn because of another input
//! happens in input order, so messages do not depend on the threads either.

mod error;
mod fdata;
mod input;
mod source;
mod totals;
mod yaml;

use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use pgokit_base::input::Stream;
use pgokit_base::inputs::{Input, Skipped};
use pgokit_base::ordered;
use pgokit_base::phase::Phase;
use pgokit_perf::Hits;

pub use error::{Disagreement, Error, InputError, Warning};
pub use input::Kind;
pub use totals::FunctionTotal;

use crate::count::MAX_COUNT;
use crate::fdata::{Header, Record};
use crate::yaml::Profile;
use input::Content;

/// The sum of some profiles.
pub struct Merged(Sum);

enum Sum {
    Fdata(fdata::Merged),
    Yaml(Profile),
}

/// What functions can be ranked by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    /// How often each was entered at its start.
    Executions,
    /// The counts of the edges inside each.
    Branches,
}

/// Merges the files at `paths`, where `-` is standard input. With 0 `threads`, each core gets one.
pub fn merge(
    paths: &[PathBuf],
    threads: usize,
    warn: &mut (dyn FnMut(Warning) + Send),
) -> Result<Merged, Error> {
    let inputs = Vec::from_iter(paths.iter().map(Input::new));
    merge_weighted(&inputs, threads, warn)
}

/// Like [`merge`], with each file's counts multiplied by its weight.
pub fn merge_weighted(
    inputs: &[Input],
    threads: usize,
    warn: &mut (dyn FnMut(Warning) + Send),
) -> Result<Merged, Error> {
    add_up(inputs, threads, &Stream::open, warn)
}

/// Reads one profile that is open already, as a pipe must stay. Messages give `label` as its path.
pub fn read(
    stream: Stream,
    label: &Path,
    warn: &mut (dyn FnMut(Warning) + Send),
) -> Result<Merged, Error> {
    let stream = Mutex::new(Some(stream));
    let open = |path: &Path| ordered::lock(&stream).take().map_or_else(|| Stream::open(path), Ok);
    add_up(&[Input::new(label)], 1, &open, warn)
}

fn add_up(
    inputs: &[Input],
    threads: usize,
    open: &(dyn Fn(&Path) -> io::Result<Stream> + Sync),
    warn: &mut (dyn FnMut(Warning) + Send),
) -> Result<Merged, Error> {
    let _phase = Phase::start("reading and merging");
    let threads = ordered::thread_count(threads);
    let fdata = fdata::Sum::new(threads);
    let mut yaml = yaml::Sum::default();
    let mut events = std::collections::BTreeSet::new();
    let mut first: Option<(&PathBuf, Kind)> = None;
    let mut skipped = Skipped::<Error>::default();
    ordered::for_each(
        inputs.len(),
        threads,
        |scratch, index| {
            let Input { path, weight } = &inputs[index];
            input::read(open(path)?, Weight(*weight), &fdata, scratch)
                // Nothing of a bad input may stay for the next.
                .inspect_err(|_| *scratch = input::Scratch::default())
        },
        |index, content| {
            let Input { path, weight } = &inputs[index];
            let content = match content {
                Ok(Some(_)) if skipped.has_invalid() => return Ok(()),
                Ok(Some(content)) => content,
                Ok(None) => {
                    warn(Warning::Empty(path.clone()));
                    return Ok(());
                }
                Err(cause) => {
                    skipped.add(Error::Input { path: path.clone(), cause }, false);
                    return Ok(());
                }
            };
            let kind = content.kind();
            let &mut (first_path, first_kind) = first.get_or_insert((path, kind));
            if kind != first_kind {
                return Err(Error::Mixed([(first_path.clone(), first_kind), (path.clone(), kind)]));
            }
            match content {
                Content::Fdata(header) => events.extend(header.events),
                Content::Yaml { profile, is_finished } => {
                    if !is_finished {
                        warn(Warning::Unfinished(path.clone()));
                    }
                    yaml.add(path, profile, Weight(*weight), warn)?;
                }
            }
            Ok(())
        },
    )?;

    skipped.judge(inputs.len(), |error| warn(Warning::Invalid(error)))?;
    yaml.check_names()?;

    let mut limit = Limit::default();
    let sum = match first.ok_or(Error::Nothing)?.1 {
        Kind::Fdata { mode, bolted } => {
            Sum::Fdata(fdata.finish(Header { mode, bolted, events }, &mut limit))
        }
        Kind::Yaml { .. } => Sum::Yaml(yaml.finish(&mut limit).ok_or(Error::Nothing)?),
    };
    if let Some(function) = limit.first_function {
        warn(Warning::Saturated { counts: limit.counts, function });
    }
    Ok(Merged(sum))
}

impl Merged {
    /// Whether the inputs were YAML, and so the output is.
    pub fn is_yaml(&self) -> bool {
        matches!(self.0, Sum::Yaml(_))
    }

    /// What the inputs were.
    pub fn kind(&self) -> Kind {
        match &self.0 {
            Sum::Fdata(merged) => {
                Kind::Fdata { mode: merged.header.mode, bolted: merged.header.bolted }
            }
            Sum::Yaml(profile) => Kind::Yaml { mode: profile.header.mode },
        }
    }

    /// The sampled events that the inputs name, joined by commas.
    pub fn events(&self) -> Vec<u8> {
        match &self.0 {
            Sum::Fdata(merged) => Vec::from_iter(merged.header.events.iter().cloned()).join(&b','),
            Sum::Yaml(profile) => profile.header.events.clone().into_bytes(),
        }
    }

    /// The profile, if the inputs were YAML.
    pub fn yaml(&self) -> Option<&Profile> {
        match &self.0 {
            Sum::Fdata(_) => None,
            Sum::Yaml(profile) => Some(profile),
        }
    }

    /// The records, in no fixed order, if the inputs were fdata.
    pub fn records(&self) -> Option<impl Iterator<Item = Record<'_>>> {
        match &self.0 {
            Sum::Fdata(merged) => Some(merged.records()),
            Sum::Yaml(_) => None,
        }
    }

    /// Writes the profile, in the format of its inputs.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        match &self.0 {
            Sum::Fdata(merged) => merged.write(out),
            Sum::Yaml(profile) => profile.write(out),
        }
    }

    /// Each function's count and name, from the largest count down.
    pub fn ranking(&self, measure: Measure) -> Vec<(u64, &[u8])> {
        let mut ranking = match &self.0 {
            Sum::Fdata(merged) => merged.measure(measure),
            Sum::Yaml(profile) => yaml::measure(profile, measure),
        };
        ranking.sort_unstable_by_key(|&entry| Reverse(entry));
        ranking
    }
}

/// What an input's counts are multiplied by. Products saturate, as sums do.
#[derive(Clone, Copy)]
struct Weight(u64);

impl Weight {
    #[inline]
    fn count(self, count: u64) -> u64 {
        count.saturating_mul(self.0)
    }

    #[inline]
    fn hits(self, hits: Hits) -> Hits {
        Hits { count: self.count(hits.count), mispredicted: self.count(hits.mispredicted) }
    }
}

/// Holds sums to [`MAX_COUNT`], and remembers where that was needed.
#[derive(Default)]
struct Limit {
    counts: usize,
    /// The first by name.
    first_function: Option<Vec<u8>>,
}

impl Limit {
    fn apply(&mut self, count: u64, function: &[u8]) -> u64 {
        if count > MAX_COUNT {
            self.counts += 1;
            if self.first_function.as_deref().is_none_or(|first| function < first) {
                self.first_function = Some(function.to_vec());
            }
        }
        count.min(MAX_COUNT)
    }
}
