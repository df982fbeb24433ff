//! Raw profiles that hold counters only, and the binaries that explain them.

use std::path::{Path, PathBuf};

use foldhash::HashSet;
use pgokit_base::bytes::{ByteOrder, Cursor, hex, put_padding};
use pgokit_base::diagnostic::{Diagnostic, Message};
use pgokit_binary::Binary;
use pgokit_binary::correlation::{self, Probe, Target};
use pgokit_binary::locate::Search;

use super::format::DEBUG_INFO_CORRELATED;
use super::records::{Descriptor, Origins, RawLayout, descriptors};
use super::segment::Segment;
use crate::error::ReadError;
use crate::hash::hash_all;
use crate::model::{CfgHash, CorrelationSource, extend};
use crate::names::Names;

enum Functions {
    Probes(Vec<Probe>),
    /// Raw records, whose version only a profile can tell.
    Records(Vec<u8>, Names),
}

/// What one binary says about its counters.
pub struct Correlation {
    path: PathBuf,
    target: Target,
    functions: Functions,
    warnings: Vec<String>,
}

impl Correlation {
    /// Reads what a binary says.
    pub fn read(binary: &Binary, source: CorrelationSource) -> Result<Self, ReadError> {
        let path = binary.path();
        let failed =
            |error: pgokit_binary::Error| ReadError::Correlation(error.in_file(path).into());
        let (target, functions, warnings) = match source {
            CorrelationSource::DebugInfo => {
                let found = correlation::debug_probes(binary).map_err(failed)?;
                (found.target, Functions::Probes(found.probes), found.warnings)
            }
            CorrelationSource::Binary => {
                let mut found = correlation::profile_sections(binary).map_err(failed)?;
                let names = Names::decode(Cursor::new(&found.names, ByteOrder::Little));
                let names = names.map_err(|error| unusable(path, format!("its names: {error}")))?;
                let size = found.data.len();
                put_padding(&mut found.data, size);
                (found.target, Functions::Records(found.data, names), Vec::new())
            }
        };
        Ok(Self { path: path.to_owned(), target, functions, warnings })
    }

    /// Descriptions in the binary that had to be passed over.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// The functions found in debug information, repeats included.
    pub fn probes(&self) -> &[Probe] {
        match &self.functions {
            Functions::Probes(probes) => probes,
            Functions::Records(..) => &[],
        }
    }

    /// The size of the binary's counters section.
    pub fn counters_size(&self) -> u64 {
        self.target.counters_size
    }

    fn layout(&self, segment: &Segment) -> Result<RawLayout, ReadError> {
        self.check_wrote(segment)?;
        let (mut found, names): (Vec<_>, _) = match &self.functions {
            Functions::Probes(probes) => describe(probes),
            Functions::Records(records, names) => {
                let records = Cursor::new(records, segment.format.order);
                let origins =
                    Origins { counters: self.target.counters_address, bitmaps: 0, relative: false };
                // The runtime records no values for such functions, and no bitmap is located.
                let bare = |full| Descriptor { bitmap_size: 0, site_counts: [0; 3], ..full };
                (descriptors(&records, segment.format, origins).map(bare).collect(), names.clone())
            }
        };
        // The linker folds an inline function's counters, but keeps each description.
        let mut offsets = HashSet::default();
        found.retain(|descriptor| offsets.insert(descriptor.counter_offset));
        RawLayout::build(segment, names, found.iter().cloned()).map_err(|error| match error {
            ReadError::Corrupt { problem, .. } => unusable(&self.path, problem),
            other => other,
        })
    }

    fn check_wrote(&self, segment: &Segment) -> Result<(), ReadError> {
        let wrong = |in_profile, in_binary| {
            let binary = self.path.display().to_string();
            Err(ReadError::WrongBinary { binary, in_profile, in_binary })
        };
        if let (Some(ours), Some(theirs)) = (&self.target.build_id, segment.binary_ids.first())
            && !segment.binary_ids.contains(ours)
        {
            return wrong(format!("build id {}", hex(theirs)), format!("build id {}", hex(ours)));
        }
        let counters =
            |size: u64| format!("{} counters", size.div_ceil(segment.counter_size() as u64));
        let (theirs, ours) =
            (counters(segment.counters.len() as u64), counters(self.counters_size()));
        if theirs != ours {
            return wrong(theirs, ours);
        }
        Ok(())
    }
}

fn unusable(binary: &Path, problem: String) -> ReadError {
    let hint = "give the unstripped binary of the very build that wrote the profile";
    ReadError::Correlation(Message::new(problem, hint).in_file(binary).into())
}

fn describe(probes: &[Probe]) -> (Vec<Descriptor>, Names) {
    let mut names = Names::default();
    for probe in probes {
        names.ranges.push(extend(&mut names.text, probe.name.iter().copied()));
    }
    let descriptors =
        probes.iter().zip(hash_all(names.iter())).map(|(probe, name_hash)| Descriptor {
            offset: 0,
            name_hash,
            cfg_hash: CfgHash(probe.cfg_hash),
            counter_offset: probe.counter_offset,
            counter_count: probe.num_counters,
            bitmap_offset: 0,
            bitmap_size: 0,
            site_counts: [0; 3],
        });
    (descriptors.collect(), names)
}

/// How a merge finds the functions of profiles that hold counters only.
#[derive(Default)]
pub enum Correlator {
    /// It does not; such profiles are refused.
    #[default]
    None,
    /// They all come from one binary.
    Fixed(Box<Correlation>),
    /// Each names its binary by build id.
    ByBuildId(CorrelationSource, Search),
}

impl Correlator {
    /// The layout of a segment, from its own records if it has them.
    pub(crate) fn layout(&self, segment: &Segment) -> Result<RawLayout, ReadError> {
        if !segment.needs_correlation() {
            return RawLayout::decode(segment);
        }
        match self {
            Self::None if segment.version_word & DEBUG_INFO_CORRELATED != 0 => {
                Err(ReadError::NeedsCorrelation(CorrelationSource::DebugInfo))
            }
            Self::None => Err(ReadError::NeedsCorrelation(CorrelationSource::Binary)),
            Self::Fixed(correlation) => correlation.layout(segment),
            Self::ByBuildId(source, search) => {
                let Some(id) = segment.binary_ids.first() else {
                    let error =
                        Message::new("the profile has no build id", "link with -Wl,--build-id");
                    return Err(ReadError::Correlation(error.into()));
                };
                let path =
                    search.by_build_id(id).map_err(|it| ReadError::Correlation(it.into()))?;
                let binary = Binary::open_with(&path, search)
                    .map_err(|it| ReadError::Correlation(it.in_file(&path).into()))?;
                Correlation::read(&binary, *source)?.layout(segment)
            }
        }
    }
}
