//! What is known, for the whole program, about references between functions.

use std::collections::HashMap;
use std::io;

use super::hints::Hints;
use super::image::Image;
use super::relocations::Relocations;
use super::{FunctionId, GraphOptions};
use crate::Error;

#[derive(Default)]
pub(super) struct References {
    pub(super) relocations: Relocations,
    pub(super) hints: Hints,
    /// The secondary entry points that symbols and relocations give, sorted.
    pub(super) entries: Vec<u64>,
    /// For each part of a function that was split, the main part.
    main_parts: HashMap<FunctionId, FunctionId>,
    /// For each main part, all the parts by address.
    parts: HashMap<FunctionId, Vec<FunctionId>>,
    /// Why the search stopped early.
    failure: Option<Error>,
}

impl References {
    pub(super) fn gather(image: &Image) -> Self {
        Self::try_gather(image)
            .unwrap_or_else(|error| Self { failure: Some(error), ..Self::default() })
    }

    /// Fails, each time that it is asked, if the search did.
    pub(super) fn complete(&self) -> Result<&Self, Error> {
        match &self.failure {
            None => Ok(self),
            Some(Error::Corrupt(cause)) => Err(Error::Corrupt(cause.clone())),
            Some(Error::Unreadable(cause)) => {
                Err(Error::Unreadable(io::Error::new(cause.kind(), cause.to_string())))
            }
            Some(other) => Err(Error::Corrupt(other.to_string())),
        }
    }

    fn try_gather(image: &Image) -> Result<Self, Error> {
        let mut relocations = Relocations::read(image)?;
        let mut entries = std::mem::take(&mut relocations.entries);
        entries.extend(&image.functions.inner_symbols);
        entries.sort_unstable();
        entries.dedup();

        let fragments = image.functions.fragments(&image.symbols).into_iter();
        let main_parts: HashMap<_, _> =
            fragments.flat_map(|(part, main)| [(part, main), (main, main)]).collect();
        let mut parts = HashMap::<_, Vec<_>>::new();
        for (&part, &main) in &main_parts {
            parts.entry(main).or_default().push(part);
        }
        parts.values_mut().for_each(|parts| parts.sort_unstable());
        let hints = Hints::gather(image)?;
        Ok(Self { relocations, hints, entries, main_parts, parts, failure: None })
    }

    /// Whether BOLT decodes a function. Without relocations it leaves split ones alone.
    pub(super) fn is_decoded(&self, image: &Image, id: FunctionId) -> bool {
        image.functions[id].is_decodable()
            && (image.elf.has_relocations || !self.main_parts.contains_key(&id))
    }

    /// Whether a function, or another part of it, has a profile.
    pub(super) fn is_profiled(&self, id: FunctionId, options: GraphOptions) -> bool {
        let mut parts = self.parts(id).iter().chain([&id]);
        options.profiled.is_none_or(|all| parts.any(|part| all.binary_search(part).is_ok()))
    }

    /// All the parts of a split function, given any one. Empty for other functions.
    pub(super) fn parts(&self, id: FunctionId) -> &[FunctionId] {
        self.main_parts.get(&id).and_then(|main| self.parts.get(main)).map_or(&[], Vec::as_slice)
    }

    /// Whether two functions are the same, or parts of one that was split.
    pub(super) fn are_related(&self, one: FunctionId, other: FunctionId) -> bool {
        let main = |id| self.main_parts.get(&id).copied().unwrap_or(id);
        one == other || main(one) == main(other)
    }
}
