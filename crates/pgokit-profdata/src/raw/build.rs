//! The records that an instrumented binary would write, read without running it.

use std::ops::RangeInclusive;

use foldhash::{HashMap, HashSet};
use pgokit_base::bytes::{ByteOrder, Cursor, put_padding};
use pgokit_base::diagnostic::Diagnostic;
use pgokit_binary::Binary;
use pgokit_binary::correlation::{self, Functions, Probe};

use super::format::{RawFormat, VERSIONS};
use super::records::{Origins, TIMESTAMP_SIZE, descriptors};
use crate::error::ReadError;
use crate::hash::{NameHash, hash_all};
use crate::model::{CfgHash, Function, Kind, KindConflict, Profile, SiteCounts};
use crate::names::{Names, parse_names};

/// The low bits of an IR hash are a checksum of the edges. These are those of no edges.
const NO_EDGES: u64 = 0x0fff_ffff;

/// Each object file stores the names of its own records, so only a corrupt binary has far more
/// bytes of names in use than stored. This bounds the memory for them.
const MAX_NAME_REPEATS: usize = 16;

/// What must agree for a record's counts to fit a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shape {
    /// The hash of its control flow.
    pub cfg_hash: CfgHash,
    /// The number of its counters.
    pub counters: usize,
    /// The number of its value sites of each kind.
    pub sites: SiteCounts,
}

impl Shape {
    /// That of a record.
    pub fn of(function: Function) -> Self {
        let (cfg_hash, counters) = (function.cfg_hash(), function.counters().len());
        Self { cfg_hash, counters, sites: function.record.site_counts }
    }
}

/// Why a binary cannot be compared with a profile. The caller adds its path.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum BuildError {
    #[error(transparent)]
    Binary(#[from] pgokit_binary::Error),

    #[error("not instrumented")]
    NotInstrumented,

    #[error("its function names cannot be read ({0})")]
    Names(#[from] ReadError),

    #[error(
        "it writes raw version {0}, and pgokit reads {oldest} to {newest}",
        oldest = VERSIONS.start(), newest = VERSIONS.end()
    )]
    Version(u32),

    #[error("its profile records are corrupt, or of an unknown raw version or several")]
    UnknownLayout,

    #[error("it has {}, but the profile has {}", .0.first, .0.second)]
    Kinds(KindConflict),
}

impl Diagnostic for BuildError {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Binary(error) => return error.hint(),
            Self::NotInstrumented => {
                "name a build made with -fprofile-generate, -Cprofile-generate, `pgokit cc` or \
                 `pgokit cargo`, not the plain or the optimised one"
            }
            Self::Names(_) => "copy or build it again",
            Self::Version(_) => "build it with clang 13 or later, or update pgokit",
            Self::UnknownLayout => "build it again with one compiler, or update pgokit",
            Self::Kinds(_) => "build it with the flags of the build that was trained",
        };
        Some(hint.into())
    }
}

/// The counted functions of today's program and its libraries.
#[derive(Debug, Default)]
pub struct Build {
    /// Each with its name. One may repeat.
    pub functions: Vec<(Vec<u8>, Shape)>,
    /// The names of its vtables.
    pub vtable_names: Vec<Vec<u8>>,
    pub(crate) kind: Kind,
    /// The raw versions that the oldest of its compilers may write, if any binary was read.
    pub(crate) raw_versions: Option<RangeInclusive<u32>>,
}

impl Build {
    /// The build that wrote a profile, as far as that tells.
    pub fn of_profile(profile: &Profile) -> Self {
        let functions = profile.functions().map(|f| (f.name().to_vec(), Shape::of(f))).collect();
        let vtable_names = profile.layout.vtable_names.clone();
        Self { functions, vtable_names, kind: profile.metadata.kind, raw_versions: None }
    }

    /// The build of one binary, however it is instrumented. With no profile to compare, the counters
    /// of a stripped temporal build include its timestamps.
    pub fn of_binary(binary: &Binary) -> Result<Self, BuildError> {
        Self::read(binary, Kind::default())
    }

    /// Adds a binary, which must be instrumented as a profile of kind `wanted` was.
    pub fn add(&mut self, binary: &Binary, wanted: Kind) -> Result<(), BuildError> {
        let Self { functions, vtable_names, kind, raw_versions } = Self::read(binary, wanted)?;
        // Entry-first placement changes no shape, and text has no flag for entry coverage.
        let compared =
            Kind { entry_first: wanted.entry_first, entry_only: wanted.entry_only, ..kind };
        compared.check_agrees(wanted).map_err(BuildError::Kinds)?;
        self.vtable_names.extend(vtable_names);
        self.functions.extend(functions);
        self.kind = self.kind.union(kind);
        let all = self.raw_versions.take().into_iter().chain(raw_versions);
        self.raw_versions = all.min_by_key(|versions| *versions.end());
        Ok(())
    }

    /// `wanted` fills in what a stripped binary does not say of its kind.
    fn read(binary: &Binary, wanted: Kind) -> Result<Self, BuildError> {
        let found = correlation::instrumentation(binary)?.ok_or(BuildError::NotInstrumented)?;
        let versions = match found.version_word.map(|word| word as u32) {
            Some(stated) if VERSIONS.contains(&stated) => stated..=stated,
            Some(stated) => return Err(BuildError::Version(stated)),
            None => VERSIONS,
        };
        let order = if found.big_endian { ByteOrder::Big } else { ByteOrder::Little };
        let pointer_size = if found.is_64_bit { 8 } else { 4 };
        let format = |version| RawFormat { version, order, pointer_size };
        let (mut functions, versions) = match found.functions {
            Functions::Records { data, names } => records(data, false, &names, format, versions)?,
            Functions::Merged { data, names } => records(data, true, &names, format, versions)?,
            Functions::Probes(probes) => (probes.into_iter().map(probed).collect(), versions),
        };
        let kind =
            found.version_word.map_or_else(|| infer(&functions, wanted), Kind::from_version_word);
        if kind.temporal {
            let timestamp = if kind.single_byte { TIMESTAMP_SIZE } else { 1 };
            for (_, shape) in &mut functions {
                shape.counters = shape.counters.saturating_sub(timestamp);
            }
        }
        let vtable_names = parse_names(&found.vtable_names)?;
        Ok(Self { functions, vtable_names, kind, raw_versions: Some(versions) })
    }
}

type Named = Vec<(Vec<u8>, Shape)>;

/// Debug info says nothing of value sites.
fn probed(probe: Probe) -> (Vec<u8>, Shape) {
    let (cfg_hash, counters) = (CfgHash(probe.cfg_hash), probe.num_counters as usize);
    (probe.name, Shape { cfg_hash, counters, sites: [0; 3] })
}

/// Decodes the records in the newest of `versions` under which each has a name and counters. Also
/// returns those of `versions` whose records are of that size, since nothing tells them apart.
fn records(
    mut data: Vec<u8>,
    is_merged: bool,
    names: &[u8],
    format: impl Fn(u32) -> RawFormat,
    versions: RangeInclusive<u32>,
) -> Result<(Named, RangeInclusive<u32>), BuildError> {
    let names = Names::decode(Cursor::new(names, ByteOrder::Little))?;
    let by_hash: HashMap<NameHash, &[u8]> =
        hash_all(names.iter()).into_iter().zip(names.iter()).collect();
    let length = data.len();
    put_padding(&mut data, length);

    let size = |version| format(version).record_fields().size;
    let decode = |version| {
        let data = match is_merged {
            true => &pick_out(&data, size(version), |hash| by_hash.contains_key(&hash))?,
            false => Some(&data).filter(|data| data.len().is_multiple_of(size(version)))?,
        };
        let origins = Origins { counters: 0, bitmaps: 0, relative: false };
        let records =
            descriptors(&Cursor::new(data, format(version).order), format(version), origins);
        let (mut functions, mut seen) = (Vec::new(), HashSet::default());
        for (record, bytes) in records.zip(data.chunks_exact(size(version))) {
            // On Windows an empty record marks each end of the section.
            if bytes.iter().all(|&byte| byte == 0) {
                continue;
            }
            let name = by_hash.get(&record.name_hash).filter(|_| record.counter_count > 0)?;
            let (cfg_hash, counters) = (record.cfg_hash, record.counter_count as usize);
            let shape = Shape { cfg_hash, counters, sites: record.site_counts };
            if seen.insert((record.name_hash, shape)) {
                functions.push((*name, shape));
            }
        }
        Some((functions, version)).filter(|(functions, _)| !functions.is_empty())
    };
    let (functions, newest) =
        versions.clone().rev().find_map(decode).ok_or(BuildError::UnknownLayout)?;
    if functions.iter().map(|(name, _)| name.len()).sum::<usize>()
        > MAX_NAME_REPEATS * names.text.len() + data.len()
    {
        return Err(BuildError::UnknownLayout);
    }
    let oldest = versions.into_iter().find(|&v| size(v) == size(newest)).unwrap_or(newest);
    let functions = functions.into_iter().map(|(name, shape)| (name.to_vec(), shape));
    Ok((functions.collect(), oldest..=newest))
}

/// The records of `size` bytes among other data. Each starts with the hash of a known name.
/// `None` if two would overlap, so that the size is wrong.
fn pick_out(data: &[u8], size: usize, is_name: impl Fn(NameHash) -> bool) -> Option<Vec<u8>> {
    let (mut records, mut end) = (Vec::new(), 0);
    for (start, &word) in (0..).step_by(8).zip(data.as_chunks().0) {
        if is_name(NameHash(u64::from_le_bytes(word))) {
            if start < end {
                return None;
            }
            end = start + size;
            // A PE file leaves out the zeros at the end of a section.
            records.extend(data[start..].iter().chain(std::iter::repeat(&0)).take(size));
        }
    }
    Some(records)
}

/// The kind of a stripped binary: that of the profile, unless its records say otherwise.
fn infer(functions: &[(Vec<u8>, Shape)], wanted: Kind) -> Kind {
    let hashes = || functions.iter().map(|(_, shape)| shape.cfg_hash.0);
    // Clang packs a short function's constructs into a small number; IR hashes fill 60 bits.
    let front_end = hashes().filter(|hash| hash >> 32 == 0).count();
    let ir = hashes().filter(|hash| hash & NO_EDGES == NO_EDGES).count()
        + functions.iter().filter(|(name, _)| name.contains(&b';')).count();
    // A timestamp takes the room of a counter, so with those no function has just one.
    let temporal = wanted.temporal && functions.iter().all(|(_, shape)| shape.counters > 1);
    Kind { ir: if ir == front_end { wanted.ir } else { ir > front_end }, temporal, ..wanted }
}
