//! Reading any kind of type profile, recognised by its content.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fmt::Display;
use std::num::NonZeroU64;
use std::path::{Path, PathBuf};

use pgokit_base::text;
use pgokit_receivers::classpath::Classpath;
use pgokit_receivers::filter::Filter;
use pgokit_receivers::{Profile, hotspot, iprof, native, store};

use crate::diagnostics::{self, Failure};
use crate::files;
use crate::merge::{files_under, weighted};

/// The stale functions that a warning names.
const STALE_SHOWN: usize = 10;

type Warn<'a> = &'a mut dyn FnMut(&dyn Display);

fn print(warning: &dyn Display) {
    diagnostics::warning(warning);
}

#[derive(clap::Args)]
pub(super) struct Options {
    /// Keep only these methods: Graal's MethodFilter for Java, and globs for native names
    #[arg(long, value_name = "PATTERNS")]
    filter: Option<Filter>,
    /// Folders and jars in which to find Java source lines
    #[arg(long, value_name = "PATH")]
    classpath: Option<OsString>,
    /// The instrumented program, in which to find native source lines
    #[arg(long, value_name = "FILE")]
    binary: Option<PathBuf>,
    /// The JVM's -XX:TypeProfileWidth, for a HotSpot dump that does not show it
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=8))]
    pub(super) width: Option<u32>,
}

#[derive(clap::Args)]
pub(super) struct Inputs {
    /// HotSpot dumps, LLVM profiles, .iprof files, saved type profiles, or folders of them
    #[arg(value_name = "INPUT", required_unless_present = "weighted_input")]
    inputs: Vec<PathBuf>,
    /// An input whose counts are multiplied
    #[arg(long, value_name = "WEIGHT,INPUT")]
    weighted_input: Vec<OsString>,
}

impl Inputs {
    /// Each file with its weight, in order. A folder's files leave out `output`.
    pub(super) fn files(&self, output: &Path) -> Result<Vec<(PathBuf, NonZeroU64)>, Failure> {
        let plain = self.inputs.iter().map(|path| Ok((path.clone(), 1)));
        let words = self.weighted_input.iter().map(|word| word.as_encoded_bytes());
        let mut files = Vec::new();
        for input in plain.chain(words.map(|word| weighted(word, "--weighted-input"))) {
            let (path, weight) = input?;
            let weight = NonZeroU64::new(weight).unwrap_or(NonZeroU64::MIN);
            files.extend(files_under([path], output)?.into_iter().map(|file| (file, weight)));
        }
        Ok(files)
    }
}

/// An error whose message has its own next step.
pub(super) fn failure(path: &Path, error: impl Display) -> Failure {
    Failure::complete(format_args!("{}: {error}", path.display()))
}

/// Passes on what a reader returned, and its warnings.
fn reported(
    path: &Path,
    result: Result<(Profile, Vec<impl Display>), impl Display>,
    warn: Warn,
) -> Result<Profile, Failure> {
    let (profile, warnings) = result.map_err(|error| failure(path, error))?;
    for warning in warnings {
        warn(&format_args!("{}: {warning}", path.display()));
    }
    Ok(profile)
}

/// Adds `later`, which came from `path`, and warns of the functions whose code has changed.
pub(super) fn merge(total: &mut Profile, later: Profile, weight: NonZeroU64, path: &Path) {
    merge_warning(total, later, weight, path, &mut print);
}

fn merge_warning(total: &mut Profile, later: Profile, weight: NonZeroU64, path: &Path, warn: Warn) {
    let stale = total.merge(later, weight);
    for function in stale.iter().take(STALE_SHOWN) {
        warn(&format_args!("{}: {function}", path.display()));
    }
    if stale.len() > STALE_SHOWN {
        let more = stale.len() - STALE_SHOWN;
        warn(&format_args!("{}: {more} more functions were stale", path.display()));
    }
}

/// The merge of `paths`, the formats that they are in, and the program at `binary`.
pub(crate) fn load(
    paths: &[PathBuf],
    binary: Option<&Path>,
    classpath: Option<OsString>,
    warn: Warn,
) -> Result<(Profile, String, Option<native::Binary>), Failure> {
    let options =
        Options { filter: None, classpath, binary: binary.map(Path::to_owned), width: None };
    let files = Vec::from_iter(paths.iter().map(|path| (path.clone(), NonZeroU64::MIN)));
    let mut loader = Loader::new(&options)?;
    let profile = loader.load_warning(&files, warn)?;
    Ok((profile, Vec::from_iter(loader.formats).join(", "), loader.binary))
}

pub(super) struct Loader<'a> {
    /// Those that have been read.
    formats: BTreeSet<&'static str>,
    options: &'a Options,
    classpath: Option<Classpath>,
    binary: Option<native::Binary>,
}

impl<'a> Loader<'a> {
    pub(super) fn new(options: &'a Options) -> Result<Self, Failure> {
        let classpath = options.classpath.as_deref().map(Classpath::open).transpose();
        let open = |path| native::Binary::open(path).map_err(|error| failure(path, error));
        Ok(Self {
            formats: BTreeSet::new(),
            options,
            classpath: classpath.map_err(Failure::complete)?,
            binary: options.binary.as_deref().map(open).transpose()?,
        })
    }

    /// The merge of `files`, filtered and with its source lines.
    pub(super) fn load(&mut self, files: &[(PathBuf, NonZeroU64)]) -> Result<Profile, Failure> {
        self.load_warning(files, &mut print)
    }

    fn load_warning(
        &mut self,
        files: &[(PathBuf, NonZeroU64)],
        warn: Warn,
    ) -> Result<Profile, Failure> {
        self.combine(files, warn, |loader, (path, weight), warn| {
            Ok((loader.parse(path, &files::read(path)?, warn)?, path, *weight))
        })
    }

    /// The same for the dumps of a recording.
    pub(super) fn load_dumps(
        &mut self,
        dumps: &[Vec<u8>],
        width: Option<u32>,
    ) -> Result<Profile, Failure> {
        let name = Path::new("the JVM's dump");
        self.combine(dumps, &mut print, |_, dump, warn| {
            Ok((reported(name, hotspot::read(dump, width), warn)?, name, NonZeroU64::MIN))
        })
    }

    /// `read` gives an input's profile, its name in messages, and its weight.
    fn combine<'i, T>(
        &mut self,
        inputs: &'i [T],
        warn: Warn,
        read: impl Fn(&mut Self, &'i T, Warn) -> Result<(Profile, &'i Path, NonZeroU64), Failure>,
    ) -> Result<Profile, Failure> {
        let (mut total, mut read_any) = (Profile::default(), false);
        for input in inputs {
            let (mut profile, path, weight) = read(self, input, warn)?;
            read_any |= profile.functions().next().is_some();
            if let Some(filter) = &self.options.filter {
                profile.retain(|function| filter.selects(function));
            }
            merge_warning(&mut total, profile, weight, path, warn);
        }
        if read_any && total.functions().next().is_none() {
            diagnostics::warning(
                "--filter selects no function; write a whole Java class as Class.*, and part of a \
                 native name as *part*",
            );
        }
        self.locate(&mut total, warn);
        Ok(total)
    }

    fn parse(&mut self, path: &Path, bytes: &[u8], warn: Warn) -> Result<Profile, Failure> {
        let text = text::decode(bytes);
        if native::recognise(&text) {
            self.formats.insert("LLVM profile");
            reported(path, native::read(&text, self.binary.as_ref()), warn)
        } else if store::recognise(&text) {
            self.formats.insert("pgokit-types version 1");
            store::read(&text).map_err(|error| failure(path, error))
        } else if hotspot::recognise(&text) {
            self.formats.insert("HotSpot dump");
            reported(path, hotspot::read(&text, self.options.width), warn)
        } else if iprof::recognise(&text) {
            self.formats.insert("Native Image .iprof");
            reported(path, iprof::read(&text), warn)
        } else {
            let cause = if text.is_empty() { "it is empty" } else { "it is not a type profile" };
            Err(Failure::new(
                format_args!("{}: {cause}", path.display()),
                "give a dump from -XX:+PrintMethodData, an LLVM .profraw or .profdata, a Native \
                 Image .iprof, or a file from `pgokit types save`",
            ))
        }
    }

    fn locate(&mut self, profile: &mut Profile, warn: Warn) {
        if let Some(classpath) = &mut self.classpath {
            classpath.locate(profile).iter().for_each(|warning| warn(warning));
        }
        if let Some((binary, path)) = self.binary.as_ref().zip(self.options.binary.as_ref()) {
            for warning in binary.locate(profile) {
                warn(&format_args!("{}: {warning}", path.display()));
            }
        }
    }
}
