//! Reading and checking one input, on any thread.
//!
//! Nothing of an input is added anywhere until all of it has been checked.

use std::sync::Arc;

use pgokit_base::bytes::{ByteOrder, Cursor};
use pgokit_base::huge_pages::HugePages;
use pgokit_base::input::Buffer;
use pgokit_base::kind::Kind;
use pgokit_base::text::printable;

use super::additions::Additions;
use super::known::Known;
use super::patterns::Patterns;
use super::shared::{LayoutCache, Shared};
use super::{Input, MergeOptions};
use crate::error::ReadError;
use crate::hash::NameHasher;
use crate::indexed::{self, IndexedFile};
use crate::memprof::MemProfFile;
use crate::model::{Counts, Format, Layout, Metadata, Profile, Record, Sites};
use crate::name_cache::{NameCache, Section};
use crate::raw::{self, RawLayout, Run, Segment};
use crate::{read, vector};

/// No program counts this high: at a billion a second it would take two years.
const LARGEST_PLAUSIBLE: u64 = 1 << 56;

/// An input of this size takes some megabytes to merge, which is enough for huge pages to pay.
const LARGE_INPUT: u64 = 256 << 10;

#[allow(clippy::large_enum_variant, reason = "an input has one of these for each of its binaries")]
pub(super) enum Body {
    /// Everything is still to be added. The layout lacks the records that became additions.
    Whole(Layout, Counts, Additions),
    /// The counters are already in the shared sums.
    Run(Arc<Shared>, Sites),
}

/// The profile of one binary. A raw file may hold several.
pub(super) struct Part {
    pub(super) metadata: Metadata,
    pub(super) body: Body,
}

impl Part {
    pub(super) fn layout(&self) -> &Layout {
        match &self.body {
            Body::Whole(layout, ..) => layout,
            Body::Run(shared, _) => shared.layout(),
        }
    }

    pub(super) fn has_records(&self) -> bool {
        !self.layout().records.is_empty()
            || matches!(&self.body, Body::Whole(.., known) if known.records > 0)
    }
}

impl From<Profile> for Part {
    fn from(Profile { metadata, layout, counts }: Profile) -> Self {
        Self { metadata, body: Body::Whole(layout, counts, Additions::default()) }
    }
}

/// A valid input.
#[derive(Default)]
pub(super) struct Loaded {
    pub(super) parts: Vec<Part>,
    /// The functions left out, each with its absurd counter.
    pub(super) dropped: Vec<(String, u64)>,
}

/// What a thread keeps from one input to the next.
#[derive(Default)]
pub(super) struct Scratch {
    buffer: Buffer,
    hasher: NameHasher,
    huge_pages: Option<HugePages>,
}

pub(super) struct Loader<'a> {
    options: &'a MergeOptions,
    cache: LayoutCache,
    names: NameCache,
    patterns: Patterns,
    pub(super) known: Known,
}

impl<'a> Loader<'a> {
    pub(super) fn new(options: &'a MergeOptions) -> Self {
        Self {
            options,
            cache: LayoutCache::default(),
            names: NameCache::default(),
            patterns: Patterns::default(),
            known: Known::default(),
        }
    }

    pub(super) fn load(&self, input: &Input, scratch: &mut Scratch) -> Result<Loaded, ReadError> {
        let Scratch { buffer, hasher, huge_pages } = scratch;
        if huge_pages.is_none() && input.path.metadata().is_ok_and(|it| it.len() >= LARGE_INPUT) {
            *huge_pages = Some(HugePages::ask());
        }
        read::load(&input.path, buffer)?;
        let part = match Kind::of(buffer) {
            Kind::RawProfile => return self.load_raw(buffer, input.weight, hasher),
            Kind::IndexedProfile => self.load_indexed(&indexed::open(buffer)?)?,
            Kind::RawMemProf | Kind::MemProfYaml => {
                let file = MemProfFile::parse(buffer, self.options.profiled_binary.as_ref())?;
                // Like text, it has no say in the version of the counters.
                let metadata = Metadata::new(Format::Text, 0);
                Profile::new(Metadata { memprof: Some(file.into_profile()), ..metadata }).into()
            }
            kind => self.whole(Profile::parse_as(buffer, kind)?),
        };
        Ok(Loaded { parts: vec![part], dropped: Vec::new() })
    }

    fn whole(&self, mut profile: Profile) -> Part {
        self.options.remapping.apply(&mut profile.layout);
        profile.into()
    }

    /// Whether records may be looked up among the known ones. Renaming would change their keys.
    fn may_sift(&self) -> bool {
        !self.options.plain && self.options.remapping.is_empty()
    }

    fn load_indexed(&self, file: &IndexedFile) -> Result<Part, ReadError> {
        if self.may_sift() {
            self.known.expect_use(true);
            let mut sieve = self.known.sieve(file.size() / size_of::<u64>());
            let sifted = file.read_sifting(&mut sieve, self.patterns.current().as_deref());
            if let Some((profile, coverage)) = sifted {
                self.patterns.review(coverage, || file.pattern(&sieve));
                let Profile { metadata, layout, counts } = profile;
                return Ok(Part { metadata, body: Body::Whole(layout, counts, sieve.finish()) });
            }
        }
        Ok(self.whole(file.read()?))
    }

    fn load_raw(
        &self,
        bytes: &[u8],
        weight: u64,
        hasher: &mut NameHasher,
    ) -> Result<Loaded, ReadError> {
        let bytes = raw::live::settled(bytes)?;
        let mut file = Cursor::new(&bytes, ByteOrder::Little);
        let mut loaded = Loaded::default();
        let (mut to_add, mut timestamps) = (Vec::new(), Vec::new());
        while let Some(segment) = Segment::next(&mut file)? {
            let (run, body) = if let Some(shared) = self.find_raw(&segment, hasher)
                && let Some(found) = shared.template.matches(&segment)
                && absurd_counters(&segment, &shared.raw).next().is_none()
            {
                let mut run = Run::decode(&segment, &shared.raw, found.functions, &mut file)?;
                let sites = std::mem::take(&mut run.sites);
                to_add.push((Arc::clone(&shared), segment));
                (run, Body::Run(shared, sites))
            } else if let Some((raw, mut counts, known)) = self.sift_raw(&segment, hasher) {
                let mut run = Run::decode(&segment, &raw, None, &mut file)?;
                counts.sites = std::mem::take(&mut run.sites);
                (run, Body::Whole(raw.layout, counts, known))
            } else {
                let mut raw = self.layout(&segment)?;
                let mut run = Run::decode(&segment, &raw, None, &mut file)?;
                self.drop_absurd(&segment, &mut raw, &mut loaded.dropped)?;
                let counts = raw::counts(&segment, &raw, std::mem::take(&mut run.sites));
                (run, Body::Whole(raw.layout, counts, Additions::default()))
            };
            timestamps.extend(run.timestamps);
            loaded.parts.push(Part { metadata: run.metadata, body });
        }
        if self.options.skip_other_kinds {
            // Later would be too late, since the counters below are added at once.
            let with_records = loaded.parts.iter().filter(|part| part.has_records());
            let mut kinds = with_records.map(|part| part.metadata.kind);
            if let Some(first) = kinds.next() {
                kinds
                    .try_for_each(|kind| first.check_agrees(kind))
                    .map_err(ReadError::MixedKinds)?;
            }
        }
        if let Some(last) = loaded.parts.last_mut() {
            last.metadata.traces = raw::trace(timestamps, weight);
        }
        for (shared, segment) in to_add {
            shared.add(&segment, weight);
        }
        Ok(loaded)
    }

    fn find_raw(&self, segment: &Segment, hasher: &mut NameHasher) -> Option<Arc<Shared>> {
        if self.options.plain {
            return None;
        }
        let decode = |names: Option<Section>| {
            let Some(names) = names else { return self.layout(segment).ok() };
            let mut raw = RawLayout::decode_with(segment, &names, |_, _| {}).ok()?;
            names.copy_into(&mut raw.layout)?;
            self.options.remapping.apply(&mut raw.layout);
            Some(raw)
        };
        self.cache.find(segment, || self.cached_names(segment, hasher), decode)
    }

    /// Reads a segment's records, but not its sites, and takes the known ones out.
    /// A segment that has anything wrong with it is left to the plain path.
    fn sift_raw(
        &self,
        segment: &Segment,
        hasher: &mut NameHasher,
    ) -> Option<(RawLayout, Counts, Additions)> {
        let stored = raw::own_counters(segment);
        if !self.may_sift() || may_be_absurd(segment, stored) {
            return None;
        }
        self.known.expect_use(false);
        let names = self.cached_names(segment, hasher)?;
        let (counters, bitmaps) = (raw::counters(segment, stored), segment.bitmaps.to_vec());
        let counts = Counts { counters, bitmaps, ..Counts::default() };
        let mut sieve = self.known.sieve(counts.counters.len());
        let sift = |records: &mut _, from| sieve.sift(records, from, &counts, None);
        let mut raw = RawLayout::decode_with(segment, &names, sift).ok()?;
        let known = sieve.finish();
        names.copy_into(&mut raw.layout)?;
        Some((raw, counts, known))
    }

    fn cached_names<'s>(
        &self,
        segment: &Segment<'s>,
        hasher: &mut NameHasher,
    ) -> Option<Section<'s>> {
        if segment.needs_correlation() { None } else { self.names.decode(&segment.names, hasher) }
    }

    fn layout(&self, segment: &Segment) -> Result<RawLayout, ReadError> {
        let mut raw = self.options.correlator.layout(segment)?;
        self.options.remapping.apply(&mut raw.layout);
        Ok(raw)
    }

    fn drop_absurd(
        &self,
        segment: &Segment,
        raw: &mut RawLayout,
        dropped: &mut Vec<(String, u64)>,
    ) -> Result<(), ReadError> {
        let mut keep = vec![true; raw.layout.records.len()];
        for (index, value) in absurd_counters(segment, raw) {
            let function = printable(raw.layout.name(&raw.layout.records[index]));
            if !self.options.drop_corrupt_records {
                return Err(ReadError::AbsurdCounter { function, value });
            }
            dropped.push((function, value));
            keep[index] = false;
        }
        let mut keep = keep.into_iter();
        raw.layout.records.retain(|_| keep.next() == Some(true));
        Ok(())
    }
}

fn may_be_absurd(segment: &Segment, stored: &[u8]) -> bool {
    !segment.kind.single_byte
        && segment.format.order.u64(vector::or_words(stored.as_chunks().0)) > LARGEST_PLAUSIBLE
}

/// The index of each record that has an implausible counter, with that counter.
fn absurd_counters<'a>(
    segment: &Segment<'a>,
    raw: &'a RawLayout,
) -> impl Iterator<Item = (usize, u64)> + use<'a> {
    let (order, (words, _)) = (segment.format.order, raw.counters(segment).as_chunks());
    let suspect = may_be_absurd(segment, raw.counters(segment));
    let records: &[Record] = if suspect { &raw.layout.records } else { &[] };
    records.iter().enumerate().filter_map(move |(index, record)| {
        let mut counters = words[record.counters.clone()].iter().map(|&word| order.u64(word));
        Some((index, counters.find(|&count| count > LARGEST_PLAUSIBLE)?))
    })
}
