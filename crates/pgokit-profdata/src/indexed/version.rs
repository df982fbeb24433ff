//! Choosing an indexed version that the inputs' compiler can use.

use std::collections::BTreeSet;

use foldhash::HashSet;
use pgokit_base::text::printable;

use super::format::IndexedVersion;
use crate::model::{CfgHash, Format, Function, Profile, ValueKind};
use crate::raw::Build;
use crate::warning::Warning;

/// With this many digests, an older compiler clears all their top bits by
/// chance less than once in 65,000 programs.
const CONCLUSIVE_DIGESTS: usize = 4;

/// Text does not say who wrote it, so it is treated as today's compilers' raw version.
const RAW_VERSION_FOR_TEXT: u32 = 10;

/// The version to write when the user names none.
#[derive(Clone, Debug)]
pub(crate) struct DefaultVersion {
    pub(crate) version: IndexedVersion,
    doubt: Option<Doubt>,
}

#[derive(Clone, Copy, Debug)]
enum Doubt {
    OldHashes(u32),
    FewDigests,
}

impl DefaultVersion {
    /// Chooses for `profile`, which was merged from files of the given formats.
    pub(crate) fn choose(profile: &Profile, formats: &BTreeSet<Format>) -> Self {
        let only_text = formats.iter().all(|&format| format == Format::Text);
        let raw_versions = formats.iter().filter_map(|&format| match format {
            Format::Raw(version) => Some(version),
            _ => None,
        });
        let raw = raw_versions.max().or(only_text.then_some(RAW_VERSION_FOR_TEXT));
        let indexed = formats.iter().filter_map(|&format| match format {
            Format::Indexed(version) => Some(version),
            _ => None,
        });
        let indexed = indexed.max().map(IndexedVersion);

        // Binary ids do not raise the version: clang 14 and 15 write them, but
        // cannot read the version that holds them.
        let needed = contents(profile).map(|(_, since)| since);
        let needed = needed.filter(|&since| since != IndexedVersion::BINARY_IDS);
        let needed =
            needed.chain(profile.metadata.memprof.iter().map(|m| m.indexed_version_needed()));
        let oldest = IndexedVersion(*IndexedVersion::WRITABLE.start());
        let producers = raw.map(IndexedVersion::oldest_for_raw).into_iter().chain(indexed);
        let version = needed.chain(producers).fold(oldest, IndexedVersion::max);

        let front_end = !profile.metadata.kind.ir && !profile.layout.records.is_empty();
        if let Some(old) = indexed.filter(|&old| front_end && old < oldest) {
            return Self { version, doubt: Some(Doubt::OldHashes(old.0)) };
        }
        // Compilers on both sides of the change of hashes write raw version 10.
        if front_end && raw == Some(10) && version < IndexedVersion::MASKED_HASHES {
            let digests = digests(profile);
            if digests.last().is_some_and(|&largest| masked(largest) == largest) {
                let doubt = (digests.len() < CONCLUSIVE_DIGESTS).then_some(Doubt::FewDigests);
                return Self { version: IndexedVersion::MASKED_HASHES, doubt };
            }
        }
        Self { version, doubt: None }
    }

    /// Lowers the version to one that the compiler of `build` is sure to read. It is never raised,
    /// since that would change the front-end hashes that the compiler looks for.
    pub(crate) fn readable_by(&self, build: &Build) -> Self {
        let Some(raw) = &build.raw_versions else { return self.clone() };
        let hashes = build.functions.iter().map(|(_, shape)| shape.cfg_hash);
        let largest_digest = hashes.filter(|&hash| !build.kind.ir && is_digest(hash)).max();
        let masks = raw.contains(&10) && largest_digest.is_some_and(|hash| masked(hash) == hash);
        let shown = [
            (build.kind.temporal, IndexedVersion::TRACES),
            (!build.vtable_names.is_empty(), IndexedVersion::VTABLES),
            (masks, IndexedVersion::MASKED_HASHES),
        ];
        let shown = shown.into_iter().filter_map(|(present, since)| present.then_some(since));
        let version = shown.fold(IndexedVersion::oldest_for_raw(*raw.start()), IndexedVersion::max);
        if version < self.version { Self { version, doubt: None } } else { self.clone() }
    }

    /// Why the version may not suit the compiler.
    pub(crate) fn doubt(&self) -> Option<Warning> {
        self.doubt.map(|doubt| match doubt {
            Doubt::OldHashes(version) => Warning::OldHashes { version },
            Doubt::FewDigests => Warning::VersionGuessed,
        })
    }
}

/// The oldest indexed version among the compilers that may have led to a file of this format.
fn generation(format: Format) -> Option<u32> {
    match format {
        Format::Raw(version) => Some(IndexedVersion::oldest_for_raw(version).0),
        Format::Indexed(..=10) => Some(7),
        Format::Indexed(13) => Some(12),
        Format::Indexed(version) => Some(version),
        Format::Text => None,
    }
}

impl Build {
    /// Whether its compiler is sure to refuse an indexed profile of this version. A binary does not
    /// tell apart the compilers that write one raw version, so `false` promises nothing.
    pub fn predates(&self, indexed_version: u32) -> bool {
        self.raw_versions.as_ref().is_some_and(|raw| {
            generation(Format::Raw(*raw.end())) < generation(Format::Indexed(indexed_version))
        })
    }
}

/// Whether one compiler can have led to files of both formats.
pub(crate) fn may_share_compiler(a: Format, b: Format) -> bool {
    match (a, b) {
        (Format::Raw(a), Format::Raw(b)) => a == b,
        _ => generation(a).zip(generation(b)).is_none_or(|(a, b)| a == b),
    }
}

fn masked(hash: CfgHash) -> CfgHash {
    CfgHash(hash.0 & (u64::MAX >> 4))
}

fn digests(profile: &Profile) -> BTreeSet<CfgHash> {
    profile.functions().map(Function::cfg_hash).filter(|&hash| is_digest(hash)).collect()
}

/// A warning if a front-end profile has some function under both of its hashes.
pub(crate) fn mixed_hashes(profile: &Profile) -> Option<Warning> {
    let functions = profile.functions().filter(|_| !profile.metadata.kind.ir);
    let key = |function: Function| (function.name_hash(), masked(function.cfg_hash()));
    let is_masked = |function: &Function| masked(function.cfg_hash()) == function.cfg_hash();
    let new: HashSet<_> = functions.clone().filter(is_masked).map(key).collect();
    let twice = functions.filter(|f| !is_masked(f)).find(|&f| new.contains(&key(f)))?;
    Some(Warning::MixedHashes { function: printable(twice.name()) })
}

/// A warning if `version` makes clang compute other front-end hashes than the profile has.
pub(crate) fn foreign_hashes(profile: &Profile, version: IndexedVersion) -> Option<Warning> {
    // rustc's coverage has hashes of its own, which no compiler compares.
    let is_rust = |function: Function| function.name().starts_with(b"_R");
    if profile.metadata.kind.ir || profile.functions().any(is_rust) {
        return None;
    }
    let digests = digests(profile);
    let all_masked = digests.last().map(|&largest| masked(largest) == largest)?;
    let compiler = match (all_masked, version >= IndexedVersion::MASKED_HASHES) {
        (false, true) => "clang 21 or earlier",
        (true, false) if digests.len() >= CONCLUSIVE_DIGESTS => "clang 22 or later",
        _ => return None,
    };
    Some(Warning::ForeignHashes { compiler, version: version.0 })
}

/// Clang hashes a function with up to ten branching constructs by packing their
/// kinds, numbered from 1 to 32, into six bits each. Longer ones get a digest.
fn is_digest(hash: CfgHash) -> bool {
    let mut groups = (0..64).step_by(6).map(|shift| hash.0 >> shift).take_while(|&rest| rest != 0);
    // A number below 32 bits that is not packed was made up, as in a test's text profile.
    hash.0 >> 60 != 0 || (hash.0 >> 32 != 0 && !groups.all(|g| (1..=32).contains(&(g & 63))))
}

/// The optional data in `profile`, each with the first version that holds it.
fn contents(profile: &Profile) -> impl Iterator<Item = (&'static str, IndexedVersion)> {
    let Profile { metadata, layout, .. } = profile;
    let has_vtables = layout.records.iter().any(|r| r.site_counts[ValueKind::VTable as usize] != 0);
    [
        (!metadata.binary_ids.is_empty(), "binary ids", IndexedVersion::BINARY_IDS),
        (!metadata.traces.kept.is_empty(), "temporal traces", IndexedVersion::TRACES),
        (
            layout.records.iter().any(|r| !r.bitmap.is_empty()),
            "MC/DC bitmaps",
            IndexedVersion::BITMAPS,
        ),
        (
            has_vtables || !layout.vtable_names.is_empty(),
            "vtable profiles",
            IndexedVersion::VTABLES,
        ),
    ]
    .into_iter()
    .filter_map(|(present, what, since)| present.then_some((what, since)))
}

/// What `profile` would lose by being written at `version`.
pub(crate) fn losses(profile: &Profile, version: IndexedVersion) -> impl Iterator<Item = Warning> {
    contents(profile)
        .filter(move |&(_, since)| version < since)
        .map(move |(what, since)| Warning::NotHeld { what, version: version.0, since: since.0 })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn packed_hashes_are_not_digests_even_at_full_length() {
        for packed in [0, 0x18, 0x1835c, 0x028f_39c7_d261_b458] {
            assert!(!is_digest(CfgHash(packed)), "{packed:#x}");
        }
        for digest in [0xa524_a76b_18b5_99dc, 0x0524_a76b_18b5_99dc] {
            assert!(is_digest(CfgHash(digest)), "{digest:#x}");
        }
    }
}
