//! A profile in memory.

use std::io::{self, Write};
use std::path::Path;

use pgokit_base::{input, output};
use pgokit_profdata as internal;
use pgokit_profdata::IndexedVersion;
use pgokit_profdata::merge::{Merged, OutputFormat};

use crate::{Error, ErrorKind, Warning};

/// How to write a profile.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Indexed, at a version that the compiler which wrote the inputs can use.
    Indexed,
    /// Indexed, at this version, from 7 to 14.
    IndexedVersion(u32),
    /// LLVM's text form.
    Text,
}

/// An instrumentation profile. It holds each pair of name and CFG hash once.
#[derive(Debug)]
pub struct Profile {
    pub(super) merged: Merged,
    pub(super) warnings: Vec<Warning>,
}

impl Profile {
    /// Reads a raw, indexed or text profile. Its content decides which, and it may be
    /// compressed with gzip or zstd.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let read = internal::Profile::read(path);
        Ok(Self::new(read.map_err(|error| Error::reading(&error).in_file(path))?, path))
    }

    /// Reads a profile from memory.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let content = input::from_memory(bytes).map_err(|error| Error::reading(&error.into()))?;
        let parsed = internal::Profile::parse(&content).map_err(|error| Error::reading(&error))?;
        Ok(Self::new(parsed, Path::new("<memory>")))
    }

    fn new(profile: internal::Profile, label: &Path) -> Self {
        let mut warnings = Vec::new();
        let merged = Merged::from_profile(profile, label, &mut |w| warnings.push(Warning::new(w)));
        Self { merged, warnings }
    }

    /// What was skipped or lost while the profile was read or merged.
    pub fn warnings(&self) -> &[Warning] {
        &self.warnings
    }

    /// Whether the counters were placed in LLVM IR (`-fprofile-generate`), and not
    /// by the front end (`-fprofile-instr-generate`, and coverage).
    pub fn is_ir(&self) -> bool {
        self.merged.profile().metadata().kind.ir
    }

    /// The build ids of the binaries that wrote the profile.
    pub fn binary_ids(&self) -> impl Iterator<Item = &[u8]> {
        self.merged.profile().metadata().binary_ids.iter().map(Vec::as_slice)
    }

    /// The functions, in no promised order.
    pub fn functions(&self) -> impl ExactSizeIterator<Item = Function<'_>> {
        self.merged.profile().functions().map(Function)
    }

    /// Writes the profile to a file, which is replaced atomically. Returns a
    /// warning for each thing that the format cannot hold.
    pub fn write(&self, path: impl AsRef<Path>, format: Format) -> Result<Vec<Warning>, Error> {
        let (path, format) = (path.as_ref(), output_format(format)?);
        let mut warnings = Vec::new();
        output::write(path, |out| {
            self.merged.write(format, out, &mut |w| warnings.push(Warning::new(w)))
        })
        .map_err(|error| writing(&error).in_file(path))?;
        Ok(warnings)
    }

    /// Like [`write`](Self::write), to any writer. It makes many small writes.
    pub fn write_to(&self, mut out: impl Write, format: Format) -> Result<Vec<Warning>, Error> {
        let mut warnings = Vec::new();
        (self
            .merged
            .write(output_format(format)?, &mut out, &mut |w| warnings.push(Warning::new(w))))
        .and_then(|()| out.flush())
        .map_err(|error| writing(&error))?;
        Ok(warnings)
    }
}

fn output_format(format: Format) -> Result<OutputFormat, Error> {
    Ok(match format {
        Format::Text => OutputFormat::Text,
        Format::Indexed => OutputFormat::Indexed(None),
        Format::IndexedVersion(number) => {
            OutputFormat::Indexed(Some(IndexedVersion::new(number).ok_or_else(|| {
                let message = format!("indexed version {number} cannot be written");
                Error::new(ErrorKind::InvalidArgument, message, "choose a version from 7 to 14")
            })?))
        }
    })
}

fn writing(error: &io::Error) -> Error {
    Error::new(ErrorKind::Io, error, "check that the output can be written, and has room")
}

/// What a value site observes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ValueKind {
    /// The [`Function::name_hash`] of an indirect call's target; 0 if it was not instrumented.
    CallTarget,
    /// The size of a memory operation.
    MemOpSize,
    /// The name hash of a virtual call's vtable; 0 if it is not known.
    VTable,
}

/// A value, and how often a site saw it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ValueCount {
    /// The value, whose meaning depends on the [`ValueKind`].
    pub value: u64,
    /// How often it was seen.
    pub count: u64,
}

/// One function of a [`Profile`].
#[derive(Clone, Copy)]
pub struct Function<'a>(internal::Function<'a>);

impl<'a> Function<'a> {
    /// The mangled name. That of a local function starts with its source file.
    pub fn name(&self) -> &'a [u8] {
        self.0.name()
    }

    /// The hash by which call sites refer to the function.
    pub fn name_hash(&self) -> u64 {
        self.0.name_hash().0
    }

    /// The hash of the control flow, which ties the counters to one version of the code.
    pub fn cfg_hash(&self) -> u64 {
        self.0.cfg_hash().0
    }

    /// The counters. There is at least one.
    pub fn counters(&self) -> &'a [u64] {
        self.0.counters()
    }

    /// The MC/DC bitmap.
    pub fn bitmap(&self) -> &'a [u8] {
        self.0.bitmap()
    }

    /// For each site of one kind, its values, most frequent first.
    pub fn value_sites(
        &self,
        kind: ValueKind,
    ) -> impl ExactSizeIterator<Item = Vec<ValueCount>> + use<'a> {
        let kind = match kind {
            ValueKind::CallTarget => internal::ValueKind::CallTarget,
            ValueKind::MemOpSize => internal::ValueKind::MemOpSize,
            ValueKind::VTable => internal::ValueKind::VTable,
        };
        let public =
            |entry: &internal::ValueCount| ValueCount { value: entry.value, count: entry.count };
        self.0.sites(kind).map(move |site| site.iter().map(public).collect())
    }
}

impl std::fmt::Debug for Function<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (formatter.debug_struct("Function"))
            .field("name", &String::from_utf8_lossy(self.name()))
            .field("cfg_hash", &self.cfg_hash())
            .field("counters", &self.counters())
            .finish_non_exhaustive()
    }
}
