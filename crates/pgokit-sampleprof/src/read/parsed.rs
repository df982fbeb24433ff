//! What every format's reader is given, and what it fills.

use super::forest::Forest;
use crate::format::{Format, Section};
use crate::gcc::Origin;
use crate::model::{Summary, Traits};
use crate::names::{NameId, Names};

/// How to read.
#[derive(Clone, Copy, Debug)]
pub struct ReadOptions {
    /// The bits of each flow-sensitive discriminator that count. Places that then agree are added up.
    pub discriminator_mask: u32,
    /// Discriminators are flow-sensitive, where the format cannot say so itself.
    pub flow_sensitive: bool,
}

impl Default for ReadOptions {
    fn default() -> Self {
        Self { discriminator_mask: u32::MAX, flow_sensitive: false }
    }
}

impl ReadOptions {
    pub(super) fn mask(self, traits: Traits) -> u32 {
        if traits.flow_sensitive { self.discriminator_mask } else { u32::MAX }
    }
}

/// One file, with its own ids for names.
pub(crate) struct Parsed {
    pub(crate) format: Format,
    pub(crate) traits: Traits,
    pub(crate) names: Names,
    pub(crate) forest: Forest,
    /// Each ends with a zero byte.
    pub(crate) symbols: Vec<u8>,
    /// A name may have several.
    pub(crate) origins: Vec<(NameId, Origin)>,
    pub(crate) sections: Vec<Section>,
    pub(crate) summary: Option<Summary>,
}

impl Parsed {
    pub(super) fn new(format: Format) -> Self {
        Self {
            format,
            traits: Traits::default(),
            names: Names::default(),
            forest: Forest::default(),
            symbols: Vec::new(),
            origins: Vec::new(),
            sections: Vec::new(),
            summary: None,
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.forest.functions().len() == 0
    }
}
