//! Records the shapes of each compilation, and sees them through the link.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};

use pgokit_instrument::Sampling;
use pgokit_shapes::{Shapes, Stored, container};

use super::error::Error;
use super::job::Job;
use super::plan::Plan;
use crate::instrumentation::Instrumentation;
use crate::logged;
use crate::shapes::{self, dump};

/// A format for remarks, with no file to write them to. It makes clang track source lines through
/// the optimiser, and emit no more debug information than it would have.
const TRACK_LINES: [&str; 2] = ["-opt-record-format", "yaml"];

const NO_ROOM: &str = "warning: the temporary folder is full, so this source is compiled again with \
    no shapes; set TMPDIR to a larger one\n";

pub(super) struct Recorder {
    prints_to_folder: bool,
    sampling: Option<Sampling>,
}

impl Recorder {
    /// `None` if the plan is to have no shapes, or cannot.
    pub(super) fn new(plan: &Plan, instrumentation: &Instrumentation) -> Option<Self> {
        let is_possible = |job: &Job| {
            !job.has("-aux-triple")
                && !job.has("-fopenmp-is-target-device")
                && !job.values("-mllvm").any(|option| dump::clashes(&option.to_string_lossy()))
        };
        let (release, ..) = plan.version()?;
        let records = instrumentation.shapes
            && instrumentation.first_pass.is_none()
            && shapes::suits_target(&plan.target())
            && plan.compilations().all(is_possible);
        let sampling = instrumentation.sampling;
        records.then_some(Self { prints_to_folder: release >= dump::FOLDER_RELEASE, sampling })
    }

    /// Runs the job that places the counters. Returns its status, and its shapes.
    pub(super) fn run(&self, job: &Job, scratch: &Path) -> Result<(u8, Shapes), Error> {
        let mut printing = job.clone();
        if !job.has(TRACK_LINES[0]) {
            printing.arguments.extend(TRACK_LINES.map(OsString::from));
        }
        let path = scratch.join("ir");
        let options = match self.prints_to_folder {
            true => dump::to_folder(&path),
            false => dump::TO_STANDARD_ERROR.map(OsString::from),
        };
        printing.arguments.extend(options.into_iter().flat_map(|it| ["-mllvm".into(), it]));

        let status = match self.prints_to_folder {
            true => printing.run(scratch),
            false => printing.run_with_errors_in(&path, scratch),
        };
        // LLVM gives up when it cannot print. A source on standard input cannot be read again.
        if !matches!(status, Ok(0)) && is_full(scratch) && job.label().is_file() {
            let _ = fs::remove_dir_all(&path).or_else(|_| fs::remove_file(&path));
            super::pass_on(NO_ROOM.as_bytes());
            return Ok((job.run(scratch)?, Shapes::default()));
        }
        let shapes = if self.prints_to_folder {
            dump::take_folder(&path)
        } else {
            let mut printed = fs::read(&path).map_err(Error::Scratch)?;
            fs::remove_file(&path).map_err(Error::Scratch)?;
            let module = dump::find_module(&printed).unwrap_or_default();
            let shapes = dump::parse(&printed[module.clone()]);
            printed.drain(module);
            super::pass_on(&printed);
            shapes
        };
        let status = status?;
        let mut shapes = logged(&job.label(), shapes).unwrap_or_default();
        shapes::mark(&mut shapes, self.sampling);
        Ok((status, shapes))
    }
}

fn is_full(folder: &Path) -> bool {
    tempfile::tempfile_in(folder).and_then(|mut file| file.write_all(&[0; 1 << 16])).is_err()
}

/// Puts shapes in the output of a compilation that has succeeded.
pub(super) fn attach(job: &Job, shapes: &Shapes) {
    let Some(path) = job.output_file().filter(|_| !shapes.is_empty()) else { return };
    let attached = if job.has("-S") && !job.has("-emit-llvm") {
        let text = container::assembly(&shapes.encode());
        File::options().append(true).open(&path).and_then(|mut it| it.write_all(text.as_bytes()))
    } else {
        shapes::attach(&path, &shapes.encode())
    };
    logged(&path, attached);
}

/// Asks for a build id, unless the user decides on that or on the layout.
pub(super) fn prepare_link(link: &mut Job) {
    if link.joined("--build-id").is_none() && link.joined("-T").is_none() {
        link.arguments.push("--build-id".into());
    }
    // A linker script that names every section does not name the one with the shapes.
    if link.joined("--orphan-handling").is_some() {
        link.arguments.push("--orphan-handling=place".into());
    }
}

/// Gives the output of a link that has succeeded the shapes that LTO has dropped.
pub(super) fn finish_link(link: &Job) {
    let Some(output) = link.output_file() else { return };
    // Such objects hold both bitcode and machine code, and the linker takes the bitcode.
    let find = match link.has("--fat-lto-objects") {
        true => container::stored_in,
        false => container::stored_in_bitcode,
    };
    let mut dropped = Stored::default();
    for input in inputs(link).filter(|input| link.output() != Some(input.as_os_str())) {
        dropped.merge(find(&input).unwrap_or_default());
    }
    logged(&output, shapes::attach(&output, &dropped.to_bytes()));
    if !link.is_partial_link() {
        shapes::remember(&output);
    }
}

/// Every word that may name an input, and the archive that each `-l` may find.
fn inputs(link: &Job) -> impl Iterator<Item = PathBuf> {
    let mut words = Vec::new();
    for word in link.flags() {
        let file = word.to_str().and_then(|word| fs::read(word.strip_prefix('@')?).ok());
        match file.as_deref().and_then(pgokit_base::text::words) {
            Some(more) => words.extend(more.iter().map(|word| pgokit_base::text::os_string(word))),
            None => words.push(word.clone()),
        }
    }
    let after = |prefix| words.iter().filter_map(move |word| word.to_str()?.strip_prefix(prefix));
    let archives = after("-l").filter_map(|name| {
        let file = name.strip_prefix(':').map_or_else(|| format!("lib{name}.a"), str::to_owned);
        after("-L").map(|folder| Path::new(folder).join(&file)).find(|path| path.is_file())
    });
    let archives = Vec::from_iter(archives);
    let files = words.into_iter().filter(|word| !word.as_encoded_bytes().starts_with(b"-"));
    files.map(PathBuf::from).chain(archives)
}
