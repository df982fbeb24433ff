//! The result of a merge: trimming it, and writing it.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use foldhash::HashSet;
use pgokit_base::input::Buffer;
use pgokit_base::kind::Kind;

use super::MergeOptions;
use super::total::Total;
use crate::error::ReadError;
use crate::indexed::{self, DefaultVersion, IndexedVersion};
use crate::memprof::MemProfOptions;
use crate::model::{Function, Profile};
use crate::warning::Warning;
use crate::{read, text};

/// What to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OutputFormat {
    /// An indexed profile, of this version or of the one that suits the inputs.
    Indexed(Option<IndexedVersion>),
    /// A text profile.
    Text,
}

/// A profile in the form that can be written: each name and CFG hash occurs
/// once, and each site has its values in descending order. It has 255 at most, unless
/// it was made to keep them all, as by [`MergeOptions::keep_all_values`].
#[derive(Debug)]
pub struct Merged {
    pub(super) profile: Profile,
    pub(super) default_version: DefaultVersion,
    /// As in [`MergeOptions`].
    pub(super) threads: usize,
    /// How its MemProf data is written.
    pub memprof_options: MemProfOptions,
}

impl Merged {
    /// Brings one profile into that form, keeping all its traces and vtable names.
    /// Warnings give `label` as its path.
    pub fn from_profile(profile: Profile, label: &Path, warn: &mut dyn FnMut(Warning)) -> Self {
        Self::alone(profile, label, false, warn)
    }

    /// The same for a file, but each site keeps all its values.
    pub fn read_with_all_values(
        path: &Path,
        warn: &mut dyn FnMut(Warning),
    ) -> Result<Self, ReadError> {
        let mut content = Buffer::default();
        read::load(path, &mut content)?;
        Ok(Self::alone(Profile::parse_as(&content, Kind::of(&content))?, path, true, warn))
    }

    fn alone(
        profile: Profile,
        label: &Path,
        keep_all_values: bool,
        warn: &mut dyn FnMut(Warning),
    ) -> Self {
        let options = MergeOptions {
            keep_all_values,
            keep_vtable_names: true,
            max_traces: usize::MAX,
            max_trace_length: usize::MAX,
            ..MergeOptions::default()
        };
        let mut total = Total::new(&options);
        // One profile cannot conflict with another.
        let _ = total.add(label, 1, profile.into(), warn);
        total.finish(warn)
    }

    /// The profile.
    pub fn profile(&self) -> &Profile {
        &self.profile
    }

    /// Whether its default version is one whose front-end hashes keep their top four bits.
    pub fn predates_masked_hashes(&self) -> bool {
        self.default_version.version < IndexedVersion::MASKED_HASHES
    }

    /// The number of distinct names.
    pub fn name_count(&self) -> usize {
        self.profile.functions().map(Function::name_hash).collect::<HashSet<_>>().len()
    }

    /// Keeps the names of which at least one record is `wanted`.
    pub fn retain_names(&mut self, wanted: impl Fn(Function) -> bool) {
        let functions = self.profile.functions().filter(|&function| wanted(function));
        let kept: HashSet<_> = functions.map(Function::name_hash).collect();
        self.profile.layout.records.retain(|record| kept.contains(&record.name_hash));
    }

    /// Drops the functions that never ran.
    pub fn make_sparse(&mut self) {
        self.retain_names(|f| f.max_count() > 0 || f.bitmap().iter().any(|&byte| byte != 0));
    }

    /// Makes each context of its MemProf data cold or not, at random.
    pub fn randomize_hotness(&mut self, seed: u32) {
        if let Some(memprof) = &mut self.profile.metadata.memprof {
            Arc::make_mut(memprof).randomize_hotness(seed);
        }
    }

    /// Writes the profile, and warns of what the format cannot hold.
    pub fn write(
        &self,
        format: OutputFormat,
        out: &mut dyn Write,
        warn: &mut dyn FnMut(Warning),
    ) -> io::Result<()> {
        let (memprof, options) = (self.profile.metadata.memprof.as_ref(), self.memprof_options);
        let OutputFormat::Indexed(chosen) = format else {
            if memprof.is_some() {
                warn(Warning::MemProfInText);
            }
            if !self.profile.metadata.shapes.is_empty() {
                warn(Warning::ShapesInText);
            }
            text::losses(&self.profile).into_iter().for_each(warn);
            return text::write(&self.profile, out);
        };
        if chosen.is_none() {
            self.default_version.doubt().into_iter().for_each(&mut *warn);
        }
        let version = chosen.unwrap_or(self.default_version.version);
        indexed::foreign_hashes(&self.profile, version).into_iter().for_each(&mut *warn);
        indexed::losses(&self.profile, version).for_each(&mut *warn);
        let section =
            memprof.and_then(|data| data.choose_version(options, version, chosen.is_some(), warn));
        let section = section.map(|version| (version, options.full_schema));
        indexed::write(&self.profile, version, section, self.threads, out, warn)?;
        out.write_all(&self.fitting_lifts().encode())?;
        out.write_all(&self.fitting_shapes(warn).encode())
    }
}
