//! Profiles a program and its libraries by counting their branches, in one training run.

use std::ffi::OsString;
use std::fs;
use std::io::Cursor;
use std::path::{Component, Path, PathBuf};

use object::{Object, ObjectSection};
use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::output;
use pgokit_bolt::elf::{self, Elf};

use super::counts::{Counts, Layout};
use super::inputs::Input;
use super::linked::open;
use super::tables::{self, Damaged, Tables};
use super::{Bolt, entries, fdata, runtime};
use crate::bolt_link;
use crate::optimize::destination::Destination;
use crate::optimize::stage::Stage;
use crate::optimize::{Error, Optimizer, train, work};

const COUNTERS: &str = ".bolt.instr.counters";

/// An input with counters.
struct Instrumented {
    /// Each place, with its new file.
    files: Vec<(PathBuf, PathBuf)>,
    /// What its counters count.
    note: Vec<u8>,
    layout: Layout,
}

impl Optimizer {
    /// Returns an fdata file for each input that ran.
    pub(super) fn count_branches(
        &mut self,
        bolt: &Bolt,
        text: &str,
        base: &Stage,
        inputs: &[Input],
    ) -> Result<Vec<Option<PathBuf>>, Error> {
        self.runner.step("training for BOLT, with its instrumentation");
        let destination = Destination::of(&self.work)?;
        let mut all: Vec<Option<Instrumented>> = Vec::new();
        for input in inputs {
            let region = all.iter().flatten().last().map_or(0, |it| it.layout.end());
            all.push(match self.instrument_for_bolt(bolt, input, &destination, region) {
                // The build may have made files that are no part of the product.
                Err(Error::Failed(cause)) if !all.is_empty() => {
                    self.runner.warn(format_args!("BOLT leaves a file as it is: {cause}"));
                    None
                }
                instrumented => Some(instrumented?),
            });
        }
        let new: Vec<_> = all.iter().flatten().flat_map(|it| it.files.clone()).collect();
        let stage = self.stage_with(base, new.clone())?;
        new.iter().try_for_each(|(_, file)| work::remove_file(file))?;

        let _opened = destination.open()?;
        let files: Vec<_> = destination.paths().into_iter().filter(|it| it.exists()).collect();
        for instrumented in all.iter().flatten() {
            files.iter().try_for_each(|file| instrumented.layout.prepare(file))?;
        }
        self.train_on(text, stage, &[])?;
        let mut profiles = Vec::new();
        for (input, instrumented) in inputs.iter().zip(all) {
            profiles.push(instrumented.map(|it| it.profile(input, &files)).transpose()?.flatten());
        }
        if profiles.iter().all(Option::is_none) {
            return Err(train::never_ran(text, "the training run wrote no profile for BOLT"));
        }
        Ok(profiles)
    }

    /// Its counters are at `region` of the destination's files.
    fn instrument_for_bolt(
        &mut self,
        bolt: &Bolt,
        input: &Input,
        destination: &Destination,
        region: u64,
    ) -> Result<Instrumented, Error> {
        let folder = &input.folder;
        let stamp = getrandom::u64().map_err(|cause| Error::file(folder)(cause.into()))?;
        let architecture = runtime::architecture_of(&input.path)?;
        let runtime = runtime::compile(folder, architecture, &destination.paths(), stamp, region)?;
        let library = ["-runtime-instrumentation-lib".into(), from_any_folder(&runtime).into()];
        let flags = bolt.instrumenting_flags().into_iter().map(OsString::from).chain(library);
        let path = folder.join("instrumented");
        self.run_bolt(bolt, input, &path, flags, "instrument.log")?;
        work::remove_file(&runtime)?;

        let mut bytes = fs::read(&path).map_err(Error::file(&path))?;
        work::remove_file(&path)?;
        let unreadable = |cause: &str| unreadable(input, cause);
        let file = object::File::parse(&*bytes).map_err(|cause| unreadable(&cause.to_string()))?;
        let section = |name| {
            file.section_by_name(name).ok_or_else(|| unreadable(&format!("it has no {name}")))
        };
        let note = section(tables::SECTION)?.data().unwrap_or_default().to_vec();
        let tables = parse(&note, input)?;
        let layout = Layout::new(&tables, section(COUNTERS)?.address(), stamp, region);
        let found = runtime::entry_counter(&file).zip(runtime::start_patches(&file));
        let (routine, start) = found.ok_or_else(|| unreadable("it lacks pgokit's runtime"))?;
        for (offset, patch) in entries::patches(&file, &tables, routine).into_iter().chain(start) {
            bytes[offset as usize..][..patch.len()].copy_from_slice(&patch);
        }

        let failure = |cause: elf::Error| Error::of(cause.in_file(input.place()));
        let mut file = Elf::read(Cursor::new(bytes)).map_err(failure)?;
        file.announce_frames();
        let mut files = Vec::new();
        for built in &input.copies {
            let path = folder.join(format!("instrumented-{}", files.len()));
            file.appended = open(&built.file)?.appended;
            bolt_link::write_like(&file, &path, &built.file).map_err(Error::file(&path))?;
            files.push((built.place.clone(), path));
        }
        Ok(Instrumented { files, note, layout })
    }
}

impl Instrumented {
    /// Writes what was counted in `files`, if any process loaded the input.
    fn profile(self, input: &Input, files: &[PathBuf]) -> Result<Option<PathBuf>, Error> {
        let mut counts = Counts::default();
        files.iter().try_for_each(|file| self.layout.read(file, &mut counts))?;
        if counts.starts == 0 {
            return Ok(None);
        }
        let (tables, path) = (parse(&self.note, input)?, input.folder.join("merged.fdata"));
        output::write(&path, |out| fdata::write(&tables, &counts, out))
            .map_err(Error::file(&path))?;
        Ok(Some(path))
    }
}

fn parse<'a>(note: &'a [u8], input: &Input) -> Result<Tables<'a>, Error> {
    Tables::parse(note).map_err(|Damaged(offset)| {
        unreadable(input, &format!("{} cannot be read at offset {offset}", tables::SECTION))
    })
}

fn unreadable(input: &Input, cause: &str) -> Error {
    Error::new(
        format!("{}, as llvm-bolt instrumented it: {cause}", input.place().display()),
        "use a release of llvm-bolt that pgokit supports, or pass --no-bolt",
    )
}

/// A relative path that leads to `absolute` wherever it starts, since the root is its own parent.
/// Older releases of llvm-bolt append even an absolute path to their library folder.
fn from_any_folder(absolute: &Path) -> PathBuf {
    const DEEPEST_FOLDER: usize = 32;
    let up = [Component::ParentDir; DEEPEST_FOLDER];
    up.into_iter().chain(absolute.components().skip(1)).collect()
}
