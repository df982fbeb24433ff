//! What a site's types mean for speculative inlining.

use crate::{Certainty, Site, Source};

/// The most rows that HotSpot gives a site.
const MOST_ROWS: u32 = 8;
/// The most values that LLVM's runtime keeps at a site.
const MOST_VALUES: u32 = 255;

/// The shape of a site.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// One type.
    Monomorphic,
    /// Two types.
    Bimorphic,
    /// More, whether or not they were recorded.
    Megamorphic,
    /// HotSpot's rows went to the first types, and missed more executions than the best row has.
    CrowdedOut,
    /// LLVM ran out of room, and dropped counts.
    Evicted,
}

impl Verdict {
    /// The verdict on a site. Cutting it to fewer types does not change that.
    pub fn of(site: &Site) -> Self {
        // With no row free, even executions that JVMCI does not call lost had no room.
        let unplaced = if site.full { site.tally.unattributed() } else { 0 };
        let (types, lost) = (site.tally.types(), site.tally.lost().saturating_add(unplaced));
        let number = types.len().max(site.tally.cut().from);
        let nothing_lost = lost == 0 && site.tally.certainty() == Certainty::Exact;
        match site.source {
            Source::Llvm if site.full && !nothing_lost => Self::Evicted,
            Source::HotSpot if site.full && lost > types.first().map_or(0, |top| top.count) => {
                Self::CrowdedOut
            }
            _ if lost > 0 || number > 2 => Self::Megamorphic,
            _ if number == 2 => Self::Bimorphic,
            _ => Self::Monomorphic,
        }
    }

    /// Whether the site has more types than a compiler speculates on.
    pub fn is_megamorphic(self) -> bool {
        !matches!(self, Self::Monomorphic | Self::Bimorphic)
    }

    /// The words that reports use.
    pub fn label(self) -> &'static str {
        match self {
            Self::Monomorphic => "monomorphic",
            Self::Bimorphic => "bimorphic",
            Self::Megamorphic => "megamorphic",
            Self::CrowdedOut => "dominant type possibly crowded out",
            Self::Evicted => "values evicted",
        }
    }

    /// The setting that would give `site` more room, if that would help and there is more to give.
    pub fn remedy(self, site: &Site) -> Option<&'static str> {
        let can_grow = |most| site.width.is_none_or(|width| width < most);
        match self {
            Self::CrowdedOut if can_grow(MOST_ROWS) => Some("-XX:TypeProfileWidth=8"),
            Self::Evicted if can_grow(MOST_VALUES) => Some("LLVM_VP_MAX_NUM_VALS_PER_SITE=255"),
            _ => None,
        }
    }
}
