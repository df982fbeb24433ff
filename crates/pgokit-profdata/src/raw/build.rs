//! The records that an instrumented binary would write, read without running it.

use foldhash::HashMap;
use pgokit_base::bytes::{ByteOrder, Cursor, put_padding};
use pgokit_binary::correlation::{self, Functions, Target};

use super::format::{RawFormat, VERSIONS};
use super::records::{Origins, TIMESTAMP_SIZE, descriptors};
use crate::error::ReadError;
use crate::hash::{NameHash, hash_all};
use crate::model::{CfgHash, Kind, KindConflict, SiteCounts};
use crate::names::{Names, parse_names};

/// The low bits of an IR hash are a checksum of the edges. These are those of no edges.
const NO_EDGES: u64 = 0x0fff_ffff;

/// What must agree for a record's counts to fit a function.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Shape {
    pub(crate) cfg_hash: CfgHash,
    pub(crate) counters: usize,
    pub(crate) sites: SiteCounts,
}

/// Why a binary cannot be compared with a profile. The caller adds its path.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum BuildError {
    #[error(transparent)]
    Binary(#[from] pgokit_binary::Error),

    #[error(
        "not instrumented; name a build made with -fprofile-generate, -Cprofile-generate, \
         `pgokit cc` or `pgokit cargo`, not the plain or the optimised one"
    )]
    NotInstrumented,

    #[error("its function names cannot be read ({0}); copy or build it again")]
    Names(#[from] ReadError),

    #[error(
        "its profile records fit no raw version from {} to {}; build it again with one compiler, \
         or update pgokit",
        VERSIONS.start(), VERSIONS.end()
    )]
    UnknownLayout,

    #[error(
        "it has {}, but the profile has {}; build it with the flags of the build that was trained",
        .0.first, .0.second
    )]
    Kinds(KindConflict),
}

/// The counted functions of today's program and its libraries.
#[derive(Debug, Default)]
pub struct Build {
    pub(crate) functions: Vec<(Vec<u8>, Shape)>,
    pub(crate) vtable_names: Vec<Vec<u8>>,
}

impl Build {
    /// Adds a binary, which must be instrumented as a profile of kind `wanted` was.
    pub fn add(&mut self, file: &[u8], wanted: Kind) -> Result<(), BuildError> {
        let found = correlation::instrumentation(file)?.ok_or(BuildError::NotInstrumented)?;
        let mut functions = match found.functions {
            Functions::Records { data, names } => records(data, &names, &found.target)?,
            Functions::Probes(probes) => Vec::from_iter(probes.into_iter().map(|probe| {
                let (cfg_hash, counters) = (CfgHash(probe.cfg_hash), probe.num_counters as usize);
                (probe.name, Shape { cfg_hash, counters, sites: [0; 3] })
            })),
        };
        let kind =
            found.version_word.map_or_else(|| infer(&functions, wanted), Kind::from_version_word);
        // The optimising build takes the placement of counters from the profile.
        let essential = Kind { ir: kind.ir, single_byte: kind.single_byte, ..wanted };
        essential.check_agrees(wanted).map_err(BuildError::Kinds)?;

        if kind.temporal {
            let timestamp = if kind.single_byte { TIMESTAMP_SIZE } else { 1 };
            for (_, shape) in &mut functions {
                shape.counters = shape.counters.saturating_sub(timestamp);
            }
        }
        self.vtable_names.extend(parse_names(&found.vtable_names)?);
        self.functions.extend(functions);
        Ok(())
    }
}

/// Decodes the records in the newest layout under which each has a name and counters. Versions
/// whose records are of one size agree on the fields that are read here.
fn records(
    mut data: Vec<u8>,
    names: &[u8],
    target: &Target,
) -> Result<Vec<(Vec<u8>, Shape)>, BuildError> {
    let names = Names::decode(Cursor::new(names, ByteOrder::Little))?;
    let by_hash: HashMap<NameHash, &[u8]> =
        hash_all(names.iter()).into_iter().zip(names.iter()).collect();
    let size = data.len();
    put_padding(&mut data, size);

    let order = if target.big_endian { ByteOrder::Big } else { ByteOrder::Little };
    let pointer_size = if target.is_64_bit { 8 } else { 4 };
    let decode = |format: RawFormat| {
        let origins = Origins { counters: 0, bitmaps: 0, relative: false };
        let records = descriptors(&Cursor::new(&data, order), format, origins);
        // On Windows an empty record marks each end of the section.
        let functions = records.filter(|record| record.name_hash.0 != 0).map(|record| {
            let name = by_hash.get(&record.name_hash).filter(|_| record.counter_count > 0)?;
            let (cfg_hash, counters) = (record.cfg_hash, record.counter_count as usize);
            Some((name.to_vec(), Shape { cfg_hash, counters, sites: record.site_counts }))
        });
        functions.collect::<Option<Vec<_>>>().filter(|functions| !functions.is_empty())
    };
    let formats = VERSIONS.rev().map(|version| RawFormat { version, order, pointer_size });
    let mut fitting =
        formats.filter(|format| data.len().is_multiple_of(format.record_fields().size));
    fitting.find_map(decode).ok_or(BuildError::UnknownLayout)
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
