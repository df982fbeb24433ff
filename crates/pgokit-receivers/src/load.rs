//! Adds up type profiles of any format, and finds their source lines.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::num::NonZeroU64;
use std::path::Path;

use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::input;
use pgokit_base::inputs::{Input, Skipped};
use pgokit_base::kind::{Family, Kind};
use pgokit_binary::Binary;

use crate::classpath::Classpath;
use crate::filter::Filter;
use crate::model::Profile;
use crate::{hotspot, iprof, native, store};

const LLVM_FORMAT: &str = "LLVM profile";

/// The stale functions that a merge names.
const STALE_SHOWN: usize = 10;

type Warn<'a> = &'a mut dyn FnMut(&dyn Diagnostic);

/// A file of no kind that could be named.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("it is empty")]
    Empty,

    #[error("it is not a type profile")]
    Unknown,
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = "give a dump from -XX:+PrintMethodData, an LLVM .profraw or .profdata, a Native \
                    Image .iprof, or a saved type profile";
        Some(hint.into())
    }
}

/// What the sum of the inputs leaves out.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Warning {
    #[error("{0} more functions were stale")]
    MoreStale(usize),

    #[error("the filter selects no function")]
    NothingSelected,
}

impl Diagnostic for Warning {
    fn hint(&self) -> Option<String> {
        let hint = "write a whole Java class as Class.*, and part of a native name as *part*";
        matches!(self, Self::NothingSelected).then(|| hint.into())
    }
}

/// What a [`Loader`] keeps, and where it finds source lines.
#[derive(Clone, Copy, Default)]
pub struct Options<'a> {
    /// Only the functions that this selects are kept.
    pub filter: Option<&'a Filter>,
    /// Folders and jars, as `java -cp` takes them.
    pub classpath: Option<&'a OsStr>,
    /// The JVM's `-XX:TypeProfileWidth`, for a dump that does not show it.
    pub width: Option<u32>,
}

/// Reads profiles, with the class path and the binary opened once.
pub struct Loader<'a> {
    options: Options<'a>,
    classpath: Option<Classpath>,
    binary: Option<native::InstrumentedProgram>,
    formats: BTreeSet<&'static str>,
}

impl<'a> Loader<'a> {
    /// Opens the class path, and reads the instrumented program.
    pub fn new(options: Options<'a>, binary: Option<&Binary>) -> Result<Self, Boxed> {
        let read = |binary: &Binary| {
            native::InstrumentedProgram::read(binary).map_err(|error| error.in_file(binary.path()))
        };
        Ok(Self {
            options,
            classpath: options.classpath.map(Classpath::open).transpose()?,
            binary: binary.map(read).transpose()?,
            formats: BTreeSet::new(),
        })
    }

    /// The instrumented program, if one was given.
    pub fn binary(&self) -> Option<&native::InstrumentedProgram> {
        self.binary.as_ref()
    }

    /// The names of the formats that have been read.
    pub fn formats(&self) -> String {
        Vec::from_iter(self.formats.iter().copied()).join(", ")
    }

    /// The sum of some files, filtered and with its source lines.
    pub fn load(&mut self, inputs: &[Input], warn: Warn) -> Result<Profile, Boxed> {
        let (mut sum, mut skipped) = (Sum::default(), Skipped::default());
        for Input { path, weight } in inputs {
            let weight = NonZeroU64::new(*weight).unwrap_or(NonZeroU64::MIN);
            match self.read(path, warn) {
                Ok(Some(profile)) => sum.add(profile, weight, self.options.filter, path, warn),
                Ok(None) => skipped.add(Error::Empty.in_file(path), true),
                Err(error) => skipped.add(error, false),
            }
        }
        skipped.settle(inputs.len(), warn)?;
        Ok(self.finish(sum, warn))
    }

    /// The same for the dumps of a recording, whose JVM had this `width`.
    pub fn load_dumps(
        &mut self,
        dumps: &[Vec<u8>],
        width: Option<u32>,
        warn: Warn,
    ) -> Result<Profile, Boxed> {
        let (mut sum, name) = (Sum::default(), Path::new("the JVM's dump"));
        for dump in dumps {
            let profile = reported(name, hotspot::read(dump, width), warn)?;
            sum.add(profile, NonZeroU64::MIN, self.options.filter, name, warn);
        }
        Ok(self.finish(sum, warn))
    }

    /// `None` for an empty file.
    fn read(&mut self, path: &Path, warn: Warn) -> Result<Option<Profile>, Boxed> {
        if input::companion::exists(path) {
            self.formats.insert(LLVM_FORMAT);
            return reported(path, native::read_file(path, self.binary.as_ref()), warn).map(Some);
        }
        let bytes = input::read(path).map_err(|error| error.in_file(path))?;
        let (format, profile) = match Kind::of(&bytes) {
            kind if kind.family() == Some(Family::Instrumentation) => {
                (LLVM_FORMAT, reported(path, native::read(&bytes, self.binary.as_ref()), warn)?)
            }
            Kind::SavedTypes => {
                let profile = store::read(&bytes).map_err(|error| error.in_file(path))?;
                ("pgokit-types version 1", profile)
            }
            Kind::HotSpotDump => {
                ("HotSpot dump", reported(path, hotspot::read(&bytes, self.options.width), warn)?)
            }
            Kind::Iprof => ("Native Image .iprof", reported(path, iprof::read(&bytes), warn)?),
            Kind::Empty => return Ok(None),
            Kind::Text | Kind::Json | Kind::Unknown => {
                return Err(Error::Unknown.in_file(path).into());
            }
            kind => return Err(kind.instead_of("a type profile").in_file(path).into()),
        };
        self.formats.insert(format);
        Ok(Some(profile))
    }

    fn finish(&mut self, Sum { mut total, has_read_any }: Sum, warn: Warn) -> Profile {
        if has_read_any && total.functions().next().is_none() {
            warn(&Warning::NothingSelected);
        }
        if let Some(classpath) = &mut self.classpath {
            classpath.locate(&mut total).iter().for_each(|warning| warn(warning));
        }
        if let Some(binary) = &self.binary {
            let path = &binary.path;
            binary.locate(&mut total).into_iter().for_each(|warning| warn(&warning.in_file(path)));
        }
        total
    }
}

#[derive(Default)]
struct Sum {
    total: Profile,
    /// Whether any input had a function before it was filtered.
    has_read_any: bool,
}

impl Sum {
    fn add(
        &mut self,
        mut profile: Profile,
        weight: NonZeroU64,
        filter: Option<&Filter>,
        path: &Path,
        warn: Warn,
    ) {
        self.has_read_any |= profile.functions().next().is_some();
        if let Some(filter) = filter {
            profile.retain(|function| filter.selects(function));
        }
        merge(&mut self.total, profile, weight, path, warn);
    }
}

/// Adds `later`, which came from `path`, and warns of the functions whose code has changed.
pub fn merge(total: &mut Profile, later: Profile, weight: NonZeroU64, path: &Path, warn: Warn) {
    let mut stale = total.merge(later, weight).into_iter();
    stale.by_ref().take(STALE_SHOWN).for_each(|function| warn(&function.in_file(path)));
    if stale.len() > 0 {
        warn(&Warning::MoreStale(stale.len()).in_file(path));
    }
}

/// Passes on what a reader returned, and its warnings, with the path of its input.
fn reported(
    path: &Path,
    result: Result<(Profile, Vec<impl Diagnostic>), impl Diagnostic>,
    warn: Warn,
) -> Result<Profile, Boxed> {
    let (profile, warnings) = result.map_err(|error| error.in_file(path))?;
    warnings.into_iter().for_each(|warning| warn(&warning.in_file(path)));
    Ok(profile)
}
