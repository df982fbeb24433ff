//! Reading and checking one input, on any thread.
//!
//! Nothing of an input is added anywhere until all of it has been checked.

use std::sync::Arc;

use pgokit_base::bytes::{ByteOrder, Cursor};
use pgokit_base::input::Buffer;
use pgokit_base::kind::Kind;
use pgokit_base::text::printable;

use super::shared::{LayoutCache, Pattern, Request, Shared};
use super::{Input, MergeOptions};
use crate::error::ReadError;
use crate::hash::NameHasher;
use crate::indexed::{self, IndexedFile};
use crate::memprof::MemProfFile;
use crate::model::{Counts, Format, Layout, MAX_COUNT, Metadata, Profile, Record, Sites};
use crate::raw::{self, RawLayout, Run, Segment, Template};
use crate::{read, vector};

/// No program counts this high: at a billion a second it would take two years.
const LARGEST_PLAUSIBLE: u64 = 1 << 56;

pub(super) enum Body {
    /// Everything is still to be added.
    Whole(Layout, Counts),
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
            Body::Whole(layout, _) => layout,
            Body::Run(shared, _) => shared.layout(),
        }
    }
}

impl From<Profile> for Part {
    fn from(Profile { metadata, layout, counts }: Profile) -> Self {
        Self { metadata, body: Body::Whole(layout, counts) }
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
}

pub(super) struct Loader<'a> {
    options: &'a MergeOptions,
    cache: LayoutCache,
}

impl<'a> Loader<'a> {
    pub(super) fn new(options: &'a MergeOptions) -> Self {
        Self { options, cache: LayoutCache::default() }
    }

    pub(super) fn load(&self, input: &Input, scratch: &mut Scratch) -> Result<Loaded, ReadError> {
        let Scratch { buffer, hasher } = scratch;
        read::load(&input.path, buffer)?;
        let part = match Kind::of(buffer) {
            Kind::RawProfile => return self.load_raw(buffer, input.weight, hasher),
            Kind::IndexedProfile => {
                self.load_indexed(&indexed::open(buffer)?, input.weight, hasher)?
            }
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

    fn load_indexed(
        &self,
        file: &IndexedFile,
        weight: u64,
        hasher: &mut NameHasher,
    ) -> Result<Part, ReadError> {
        // Recognising a layout compares names, which renaming would have changed.
        let request = Request { fingerprint: file.fingerprint(), size: file.size(), costly: false };
        if !self.options.plain
            && self.options.remapping.is_empty()
            && let Some(shared) = self.cache.find(request, || Ok(Pattern::Indexed(file.read(hasher)?.layout)))
            && let Pattern::Indexed(layout) = &shared.pattern
            && let Some((metadata, counts)) = file.read_as(layout)
            // Pseudo counts are not numbers to add.
            && counts.counters.iter().fold(0, |all, count| all | count) <= MAX_COUNT
        {
            shared.add_counts(&counts, weight);
            return Ok(Part { metadata, body: Body::Run(shared, counts.sites) });
        }
        Ok(self.whole(file.read(hasher)?))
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
                && let Pattern::Raw(raw, template) = &shared.pattern
                && template.matches(&segment)
                && absurd_counters(&segment, raw).next().is_none()
            {
                let mut run = Run::decode(&segment, raw, &mut file)?;
                let sites = std::mem::take(&mut run.sites);
                to_add.push((Arc::clone(&shared), raw.counters(&segment), segment));
                (run, Body::Run(shared, sites))
            } else {
                let mut raw = self.layout(&segment, hasher)?;
                let mut run = Run::decode(&segment, &raw, &mut file)?;
                self.drop_absurd(&segment, &mut raw, &mut loaded.dropped)?;
                let counts = raw::counts(&segment, &raw, std::mem::take(&mut run.sites));
                (run, Body::Whole(raw.layout, counts))
            };
            timestamps.extend(run.timestamps);
            loaded.parts.push(Part { metadata: run.metadata, body });
        }
        if self.options.skip_other_kinds {
            // Later would be too late, since the counters below are added at once.
            let with_records = loaded.parts.iter().filter(|part| !part.layout().records.is_empty());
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
        for (shared, counters, segment) in to_add {
            shared.add_raw(&segment, counters, weight);
        }
        Ok(loaded)
    }

    fn find_raw(&self, segment: &Segment, hasher: &mut NameHasher) -> Option<Arc<Shared>> {
        if self.options.plain {
            return None;
        }
        let request = Request {
            fingerprint: raw::fingerprint(segment),
            size: segment.records.rest().len()
                + segment.names.rest().len()
                + segment.counters.len(),
            costly: segment.needs_correlation(),
        };
        self.cache.find(request, || {
            Ok(Pattern::Raw(self.layout(segment, hasher)?, Template::new(segment).into()))
        })
    }

    fn layout(&self, segment: &Segment, hasher: &mut NameHasher) -> Result<RawLayout, ReadError> {
        let mut raw = self.options.correlator.layout(segment, hasher)?;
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

/// The index of each record that has an implausible counter, with that counter.
fn absurd_counters<'a>(
    segment: &Segment<'a>,
    raw: &'a RawLayout,
) -> impl Iterator<Item = (usize, u64)> + use<'a> {
    let (order, (words, _)) = (segment.format.order, raw.counters(segment).as_chunks());
    let suspect =
        !segment.kind.single_byte && order.u64(vector::or_words(words)) > LARGEST_PLAUSIBLE;
    let records: &[Record] = if suspect { &raw.layout.records } else { &[] };
    records.iter().enumerate().filter_map(move |(index, record)| {
        let mut counters = words[record.counters.clone()].iter().map(|&word| order.u64(word));
        Some((index, counters.find(|&count| count > LARGEST_PLAUSIBLE)?))
    })
}
