//! Converts recordings, and adds them and other sample profiles up for the project's compiler.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::inputs::{self, Policy};
use pgokit_base::output;
use pgokit_binary::Binary;
use pgokit_lines::tag;
use pgokit_profgen::{Input, Job, Options, Output};
use pgokit_sampleprof::merge::{MergeOptions, Outcome, merge};
use pgokit_sampleprof::{OutputFormat, Warning, WriteOptions};

use super::consumer::Consumer;
use super::edits::{Edits, common_notes};
use super::inputs::Inputs;
use super::sources::Notes;
use super::{CONVERTED, LINKS, MERGED, NOTES, RECORDED, RECORDING, per_source, read, write};
use crate::optimize::stage::{Kind, Stage};
use crate::optimize::{Error, Event, Optimizer, place, train, work};

/// A file that may have been recorded, with where the build put it, if it is this project's.
type Candidate = (Binary, Option<PathBuf>);

impl Optimizer {
    /// Makes the merged profile from `paths`, or else from the last training. Returns how many of
    /// the recordings' samples were in the program and its libraries, if there are recordings.
    pub fn merge_samples(&mut self, paths: &[PathBuf]) -> Result<Option<u64>, Error> {
        let trained = [self.work.path(RECORDING)];
        let Inputs { recordings, binaries, mut profiles, .. } =
            Inputs::sort(if paths.is_empty() { &trained } else { paths });
        let format = Consumer::of(&self.project)?.format();
        let converted = self.work.empty_folder(CONVERTED)?.join("recordings.afdo");
        let (mut samples, mut ran, mut notes) = (None, Vec::new(), Vec::new());
        for path in &profiles {
            // A pipe cannot be read again.
            notes.push(if path.is_file() { Notes::read(path)? } else { Notes::default() });
        }
        if !recordings.is_empty() {
            self.runner.step("converting the samples");
            let candidates =
                if binaries.is_empty() { self.own_files()? } else { given(&binaries)? };
            let (binaries, places): (Vec<_>, Vec<_>) = candidates.into_iter().unzip();
            let (count, places) =
                self.convert_recordings(&recordings, &binaries, &places, format, &converted)?;
            notes.push(self.notes_on(&binaries, &converted)?);
            (samples, ran) = (Some(count), places);
            profiles.push(converted);
        } else if let Some(binary) = binaries.first() {
            let message =
                format!("{}: a program, and no recording of it is given", binary.display());
            return Err(Error::new(message, "a sample profile needs no program, so leave it out"));
        }
        self.runner.check_interrupt()?;
        let notes = self.agree_on_lines(&mut profiles, &notes, format)?;
        self.add_up_samples(profiles, notes, format)?;
        self.work.remove_merged()?;
        let ran = Vec::from_iter(ran.into_iter().map(OsString::from));
        work::save(&self.work.path(train::RAN), &Some(ran).filter(|ran| !ran.is_empty()))?;
        self.runner.check_interrupt().map(|()| samples)
    }

    /// The files of the sampled build, as they were before the build stripped any.
    pub(super) fn own_files(&self) -> Result<Vec<Candidate>, Error> {
        let stage = Stage::find(&self.work, Kind::Sampled)?.ok_or_else(|| {
            Error::new(
                "a recording needs the program that was recorded",
                "name that too, with its debug information, as in `--use perf.data ./app`",
            )
        })?;
        let mut copies = Vec::new();
        for folder in work::entries(&self.work.path(LINKS))? {
            copies.append(&mut work::entries(&folder)?);
        }
        let copies: Vec<_> =
            copies.into_iter().filter_map(|it| Some((build_id(&it)?, it))).collect();
        let (mut files, mut seen) = (Vec::new(), HashSet::new());
        for (index, (place, file)) in stage.files().enumerate() {
            let id = build_id(&file);
            let copy = copies.iter().find(|(other, _)| Some(other) == id.as_ref());
            let binary = open(copy.map_or(&file, |(_, copy)| copy))?;
            // The program's own lack of debug information is for the conversion to report.
            let is_described = index == 0 || binary.has_section(".debug_info").unwrap_or(false);
            if is_described && id.is_none_or(|id| seen.insert(id)) {
                files.push((binary, Some(place.to_owned())));
            }
        }
        Ok(files)
    }

    /// Returns the number of samples in the candidates, and the places of those that have any.
    fn convert_recordings(
        &self,
        recordings: &[PathBuf],
        binaries: &[Binary],
        places: &[Option<PathBuf>],
        format: OutputFormat,
        output: &Path,
    ) -> Result<(u64, Vec<PathBuf>), Error> {
        let is_own = places.iter().any(Option::is_some);
        let how = WriteOptions { format, ..WriteOptions::default() };
        let is_for_gcc = matches!(format, OutputFormat::Gcc(_));
        let suffixes = if is_for_gcc { per_source::suffixes(binaries) } else { BTreeMap::new() };
        let job = Job {
            binaries,
            inputs: &Vec::from_iter(recordings.iter().cloned().map(Input::Recording)),
            outputs: &[output.to_owned()],
            options: &Options { output: Output::Profile(how), suffixes, ..Options::default() },
        };
        // A build also links tests and helpers, which the training need not run.
        let mut warn = |warning: Boxed| {
            if !(is_own && is_absence(&*warning)) {
                (self.runner.report)(Event::Diagnostic(&*warning));
            }
        };
        let summary =
            pgokit_profgen::generate(&job, &mut warn).map_err(|error| match &places[0] {
                Some(program) if is_absence(&*error) => Error::new(
                    format!("no sample is in the sampled build of {}: {error}", program.display()),
                    "check that the training runs {bin}, for a second or more; for a recording of \
                 another build, name that program in --use too",
                ),
                _ => Error::Failed(error),
            })?;

        // The build that follows may replace it, and the report needs it after that.
        let hottest = summary.binaries.iter().max_by_key(|it| it.samples_inside);
        let hottest = binaries.iter().find(|it| hottest.is_some_and(|most| most.path == it.path()));
        if let Some(binary) = hottest.filter(|_| !is_own) {
            self.keep_recorded(binary)?;
        }
        let (mut samples, mut ran) = (0, Vec::new());
        for mut found in summary.binaries {
            let index = binaries.iter().position(|binary| binary.path() == found.path);
            if let Some(place) = index.and_then(|index| places[index].clone()) {
                found.path.clone_from(&place);
                ran.push(place);
            }
            samples = found.samples_inside.saturating_add(samples);
            self.runner.note(found);
        }
        Ok((samples, ran))
    }

    fn keep_recorded(&self, binary: &Binary) -> Result<(), Error> {
        let keep = |path: &Path, folder: &Path| {
            // Its time shows which sources are newer.
            let time = place::modified(path).unwrap_or_else(SystemTime::now);
            place::copy(path, &folder.join(path.file_name().unwrap_or_default()), time)
        };
        let folder = self.work.path(CONVERTED).join(RECORDED);
        let debug = binary.dwarf_file().ok().flatten().filter(|it| it.path() != binary.path());
        debug.map_or(Ok(()), |debug| keep(debug.path(), &folder.join(".debug")))?;
        keep(binary.path(), &folder)
    }

    /// What the sources of the `converted` profile were. Those of the sampled build have been noted.
    fn notes_on(&self, binaries: &[Binary], converted: &Path) -> Result<Notes, Error> {
        let profile = read(converted)?;
        let names = profile.functions.iter().map(|it| profile.names.get(it.name()).bytes());
        let names = names.map(|name| tag::split(&name).0.to_vec());
        let (names, mut notes) = (HashSet::<_>::from_iter(names), Notes::default());
        let mut own: BTreeMap<String, Notes> =
            work::load(&self.work.path(NOTES))?.unwrap_or_default();
        for binary in binaries {
            let noted = id_of(binary).and_then(|id| own.remove(&id));
            let taken =
                || crate::logged(binary.path(), Notes::take(binary, &|it| names.contains(it)));
            let (more, changed) =
                noted.map(|it| (it, Vec::new())).or_else(taken).unwrap_or_default();
            notes.add(more);
            if let Some(file) = changed.first().filter(|_| !profile.traits.probes) {
                self.runner.warn(format_args!(
                    "{} has changed since {} was built, so its counts may be on the wrong lines; \
                     run `--phase merge` in a checkout of that build, and use its profile",
                    file.display(),
                    binary.path().display()
                ));
            }
        }
        Ok(notes.of(&profile))
    }

    /// Replaces the profiles that count other lines than the rest, and returns the notes on all.
    fn agree_on_lines(
        &self,
        profiles: &mut [PathBuf],
        notes: &[Notes],
        format: OutputFormat,
    ) -> Result<Notes, Error> {
        let common = common_notes(notes);
        let all = profiles.iter_mut().zip(notes).enumerate();
        for (index, (path, own)) in all.filter(|(_, (_, own))| own.contradict(&common)) {
            let profile = read(path)?;
            if let Some(moved) = Edits::between(&profile, own, &common).apply(&profile) {
                *path = self.work.path(CONVERTED).join(format!("moved-{index}.afdo"));
                write(&moved, format, path)?;
            }
        }
        Ok(common)
    }

    fn add_up_samples(
        &self,
        profiles: Vec<PathBuf>,
        notes: Notes,
        format: OutputFormat,
    ) -> Result<(), Error> {
        let report = self.runner.report;
        let files = Vec::from_iter(profiles.into_iter().map(inputs::Input::new));
        let outcome = merge(&files, &MergeOptions::default(), |event| {
            if let inputs::Event::Warning(warning) = event {
                report(Event::Diagnostic(&warning));
            }
        });
        let Outcome { merged, tally, gcc_version } = outcome.map_err(Error::of)?;
        Policy::default().judge(tally).map_err(Error::of)?;
        if merged.functions.iter().all(|function| function.samples.total == 0) {
            return Err(Error::new("the profiles have no samples", "record a longer run"));
        }
        if gcc_version.is_some() != matches!(format, OutputFormat::Gcc(_)) {
            self.runner.warn(
                "the profile is in the format of another compiler than this build's; if that one \
                 built the recorded program, only the first block of each line has the right count",
            );
        }
        let how = WriteOptions { format, partial: merged.traits.partial, ..Default::default() };
        let mut warn = |warning: Warning| report(Event::Diagnostic(&warning));
        let mut bytes = merged.encode(how, &mut warn).map_err(Error::of)?;
        notes.attach(&mut bytes)?;
        let path = self.work.path(MERGED);
        output::write(&path, |out| out.write_all(&bytes)).map_err(Error::file(&path))
    }
}

fn given(paths: &[PathBuf]) -> Result<Vec<Candidate>, Error> {
    paths.iter().map(|path| Ok((open(path)?, None))).collect()
}

fn open(path: &Path) -> Result<Binary, Error> {
    Binary::open(path).map_err(|error| Error::of(error.in_file(path)))
}

fn build_id(path: &Path) -> Option<String> {
    id_of(&Binary::open(path).ok()?)
}

/// Its build id, in hexadecimal.
pub(super) fn id_of(binary: &Binary) -> Option<String> {
    Some(binary.build_id().ok()??.iter().map(|byte| format!("{byte:02x}")).collect())
}

/// Whether a message only says that a file has no samples.
fn is_absence(message: &dyn Diagnostic) -> bool {
    matches!(message.find(), Some(pgokit_profgen::Error::NoSamples))
        || matches!(message.find(), Some(pgokit_perf::Error::NotMapped { .. }))
}
