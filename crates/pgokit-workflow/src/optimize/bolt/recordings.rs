//! Sorts recordings and profiles by the file that they are of, and adds up those of each.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::kind::Kind;
use pgokit_base::{inputs, output};
use pgokit_binary::Binary;
use pgokit_bolt::convert::{self, Format};
use pgokit_bolt::{Mode, merge, model};

use super::inputs::Input;
use super::linked::open;
use crate::optimize::{Error, Event, Optimizer, work};

/// BOLT takes what a profile has missed for cold, and moves it out of the way. These limits come
/// from the measurement in `docs/optimize-bolt.md`.
const FEWEST_COUNTS: u128 = 100;
const MOST_MISSED_PERCENT: u128 = 5;

/// What the recordings say about one input.
pub(super) enum Finding {
    Profile(PathBuf),
    /// Why there is none.
    Absent(Error),
    Thin(Error),
}

#[derive(Default)]
struct Sorted {
    perf_data: Vec<PathBuf>,
    /// Pre-aggregated text.
    texts: Vec<PathBuf>,
    /// fdata and YAML.
    profiles: Vec<PathBuf>,
    has_yaml: bool,
}

impl Sorted {
    fn add(&mut self, path: PathBuf, depth: usize) -> Result<(), Error> {
        /// Only a loop of links goes deeper.
        const DEEPEST: usize = 32;
        match convert::kind_of(&path) {
            Some(Kind::PerfData) => self.perf_data.push(path),
            Some(Kind::Preaggregated) => self.texts.push(path),
            _ if path.is_dir() && depth < DEEPEST => {
                let is_hidden = |it: &PathBuf| {
                    it.file_name().is_some_and(|it| it.as_encoded_bytes().starts_with(b"."))
                };
                let entries = work::entries(&path)?.into_iter().filter(|it| !is_hidden(it));
                entries.into_iter().try_for_each(|entry| self.add(entry, depth + 1))?;
            }
            kind => {
                self.has_yaml |= kind == Some(Kind::BoltYaml);
                self.profiles.push(path);
            }
        }
        Ok(())
    }
}

impl Optimizer {
    /// One finding for each input. `paths` are whatever `perf2bolt` reads or writes.
    pub(super) fn read_recordings(
        &mut self,
        paths: &[PathBuf],
        inputs: &[Input],
    ) -> Result<Vec<Finding>, Error> {
        let mut sorted = Sorted::default();
        paths.iter().try_for_each(|path| sorted.add(path.clone(), 0))?;
        let format = if sorted.has_yaml { Format::Yaml } else { Format::Fdata };
        let shares = share_out(sorted.profiles, inputs)?;
        let mut findings = Vec::new();
        for (input, mut profiles) in inputs.iter().zip(shares) {
            let message = format!("no recording or profile is of {}", input.place().display());
            let mut absence =
                Error::new(message, "record the program that `--phase use --bolt` made");
            let texts = sorted.texts.iter().filter(|path| is_text_of(path, input, inputs));
            let texts: Vec<_> = texts.cloned().collect();
            for (name, recordings) in [("samples", &sorted.perf_data), ("text", &texts)] {
                if recordings.is_empty() {
                    continue;
                }
                let converted = input.folder.join(format!("{name}.{}", extension(format)));
                match self.convert(input, recordings, (&converted, format))? {
                    Ok(()) => profiles.push(converted),
                    Err(cause) => absence = cause,
                }
            }
            findings.push(match profiles.is_empty() {
                true => Finding::Absent(absence),
                false => self.add_up(input, profiles)?,
            });
            self.runner.check_interrupt()?;
        }
        Ok(findings)
    }

    /// Uses branch stacks, or else sampled addresses. The inner error says why there is neither.
    fn convert(
        &self,
        input: &Input,
        recordings: &[PathBuf],
        output: (&Path, Format),
    ) -> Result<Result<(), Error>, Error> {
        let binary = Binary::open(&input.path).map_err(|it| Error::of(it.in_file(&input.path)))?;
        let attempt = |mode| {
            let (options, mut warnings) =
                (convert::Options { mode, ..Default::default() }, Vec::new());
            let result = convert::convert(&binary, recordings, &[output], &options, &mut |it| {
                warnings.push(it)
            });
            (result, warnings)
        };
        let (result, warnings) = match attempt(Mode::Branches) {
            (Err(cause), _) if cause.needs_addresses() => attempt(Mode::Addresses),
            outcome => outcome,
        };
        if let Err(cause @ convert::Error::Empty(_)) = result {
            return Ok(Err(Error::of(cause)));
        }
        warnings.iter().for_each(|warning| (self.runner.report)(Event::Diagnostic(warning)));
        self.runner.note(result.map_err(Error::of)?);
        Ok(Ok(()))
    }

    fn add_up(&self, input: &Input, profiles: Vec<PathBuf>) -> Result<Finding, Error> {
        let report = self.runner.report;
        let files: Vec<_> = profiles.into_iter().map(inputs::Input::new).collect();
        let merged = merge::merge_weighted(&files, 0, &mut |it| report(Event::Diagnostic(&it)));
        let merged = merged.map_err(Error::of)?;
        let (total, singles) = model::Profile::new(&merged).total_and_singles();
        if total < FEWEST_COUNTS || 100 * singles as u128 > MOST_MISSED_PERCENT * total {
            let reason = match total < FEWEST_COUNTS {
                true => format!("it has {total} samples"),
                false => format!(
                    "its {total} samples miss the code that runs about {:.1}% of the time",
                    100.0 * singles as f64 / total as f64
                ),
            };
            return Ok(Finding::Thin(Error::new(
                format!(
                    "the profile of {} is too thin to help, and could make it slower: {reason}",
                    input.place().display()
                ),
                "record for longer or at a higher rate; a program that is linked with \
                 --emit-relocs can be counted exactly, with --train and --bolt-instrument",
            )));
        }
        let format = if merged.is_yaml() { Format::Yaml } else { Format::Fdata };
        let path = input.folder.join("merged").with_extension(extension(format));
        output::write(&path, |out| merged.write(out)).map_err(Error::file(&path))?;
        Ok(Finding::Profile(path))
    }
}

fn extension(format: Format) -> &'static str {
    if format == Format::Yaml { "yaml" } else { "fdata" }
}

/// Pre-aggregated text is of the files whose build ids it names, or else of the program. Its
/// addresses would fit any other file by chance.
fn is_text_of(path: &Path, input: &Input, inputs: &[Input]) -> bool {
    if inputs.len() == 1 {
        return true;
    }
    let Ok(text) = pgokit_base::input::read(path) else { return true };
    let is_named = |input: &Input| {
        let id = open(&input.path).ok().and_then(|it| it.build_id().map(pgokit_base::bytes::hex));
        id.is_some_and(|id| memchr::memmem::find(&text, id.as_bytes()).is_some())
    };
    is_named(input) || input.path == inputs[0].path && !inputs.iter().any(is_named)
}

/// Gives each profile to the input whose functions have most of its counts.
fn share_out(profiles: Vec<PathBuf>, inputs: &[Input]) -> Result<Vec<Vec<PathBuf>>, Error> {
    if inputs.len() == 1 {
        return Ok(vec![profiles]);
    }
    let mut shares = vec![Vec::new(); inputs.len()];
    let mut files = Vec::new();
    for input in inputs.iter().filter(|_| !profiles.is_empty()) {
        let file = open(&input.path)?;
        let names: HashSet<_> = file.symbol_names().map(<[u8]>::to_vec).collect();
        files.push((file.build_id().map(pgokit_base::bytes::hex), names));
    }
    for path in profiles {
        // A pipe can be read only once, and a bad file is reported with the program's others.
        let is_file = fs::metadata(&path).is_ok_and(|it| it.is_file());
        let merged =
            is_file.then(|| merge::merge(std::slice::from_ref(&path), 1, &mut |_| {}).ok());
        let best = merged.flatten().and_then(|merged| {
            let profile = model::Profile::new(&merged);
            let fit = |(id, names): &(Option<String>, HashSet<Vec<u8>>)| {
                // A local function is `name/1`.
                let is_known = |it: &&model::Counts| {
                    names.contains(it.symbol.split(|&byte| byte == b'/').next().unwrap_or_default())
                };
                let counts: u128 =
                    profile.functions.iter().filter(is_known).map(|it| it.total()).sum();
                (merged.yaml().is_some_and(|it| Some(&it.header.build_id) == id.as_ref()), counts)
            };
            (0..files.len()).rev().max_by_key(|&index| fit(&files[index]))
        });
        shares[best.unwrap_or(0)].push(path);
    }
    Ok(shares)
}
