//! From stacks of addresses to records of functions.

use foldhash::HashMap;
use pgokit_base::bytes::hex;
use pgokit_binary::Address;

use super::binary::{Module, NamedFrames};
use super::{ProfiledBinary, RawProfile, Segment, StackNumber};
use crate::error::ReadError;
use crate::hash::NameHash;
use crate::indexed::dense_map;
use crate::model::memprof::{Allocation, Call, FrameId, Map, MemProf, Set};

/// Each stack, as indexes of distinct addresses.
type Stacks = Map<StackNumber, Vec<usize>>;

/// The index of a module, and a link-time address in it.
type Site = (usize, Address);

/// A raw profile as records of functions, with what only a listing of it shows.
pub struct Symbolized {
    pub(in crate::memprof) profile: MemProf,
    pub(super) raw: RawProfile,
    pub(super) names: HashMap<NameHash, Vec<u8>>,
    /// The context of each allocation of each record.
    pub(super) origins: HashMap<NameHash, Vec<StackNumber>>,
    /// How many stacks have a frame in the binary or its libraries.
    pub(super) stacks_kept: usize,
}

impl RawProfile {
    /// Resolves the addresses. Frames outside the source of the binary and its libraries are left
    /// out, and so are the contexts that have no others.
    pub fn symbolize(self, binary: Option<&ProfiledBinary>) -> Result<Symbolized, ReadError> {
        let binary = binary.ok_or_else(|| ReadError::NeedsProfiledBinary(self.program_id()))?;
        let modules = Vec::from_iter([&binary.main].into_iter().chain(&binary.libraries));
        let (sites, mut stacks) = self.link_time_stacks(&modules)?;
        let places = places(&modules, &sites)?;
        stacks.retain(|_, stack| {
            stack.retain(|&place| !places[place].is_empty());
            !stack.is_empty()
        });
        if !self.contexts.keys().any(|number| stacks.contains_key(number)) {
            return Err(ReadError::NoFrames { binary: binary.main.path.display().to_string() });
        }

        let (mut profile, mut names) = (MemProf::default(), HashMap::default());
        let mut frames = Vec::<Vec<FrameId>>::new();
        for place in &places {
            frames.push(place.iter().map(|(frame, _)| profile.add_frame(*frame)).collect());
            for (frame, name) in place.iter() {
                names.entry(frame.function).or_insert_with(|| name.clone());
            }
        }

        let mut origins = HashMap::<_, Vec<_>>::default();
        let mut calls = Map::<NameHash, Set<usize>>::default();
        for (number, context) in &self.contexts {
            let Some(stack) = stacks.get(number) else { continue };
            let id = profile.add_stack(stack.iter().flat_map(|&at| &frames[at]).copied().collect());
            // The compiler may inline otherwise next time, so each function here gets a copy.
            for (frame, _) in places[stack[0]].iter() {
                let allocation = Allocation { stack: id, block: context.block.clone() };
                profile.records.entry(frame.function).or_default().allocations.push(allocation);
                origins.entry(frame.function).or_default().push(*number);
            }
            let all = stack.iter().flat_map(|&at| places[at].iter().map(move |(f, _)| (f, at)));
            // The first frame is the allocation itself.
            for (frame, place) in all.skip(1) {
                calls.entry(frame.function).or_default().insert(place);
            }
        }
        for (function, places) in calls {
            let stacks = places.into_iter().map(|at| profile.add_stack(frames[at].clone()));
            let calls = stacks.map(|stack| Call { stack, callees: Vec::new() }).collect();
            profile.records.entry(function).or_default().calls = calls;
        }
        Ok(Symbolized { profile, raw: self, names, origins, stacks_kept: stacks.len() })
    }

    /// The distinct addresses that lie in the modules, in the order in which LLVM meets them, and
    /// each stack as indexes of those. The first module must be among the profile's.
    fn link_time_stacks(&self, modules: &[&Module]) -> Result<(Set<Site>, Stacks), ReadError> {
        let module =
            |it: &Segment| modules.iter().position(|module| it.build_id == module.build_id());
        let mut segments =
            Vec::from_iter(self.segments.iter().filter_map(|it| Some((it, module(it)?))));
        if !segments.iter().any(|&(_, module)| module == 0) {
            let binary = modules[0];
            return Err(ReadError::WrongBinary {
                binary: binary.path.display().to_string(),
                in_profile: self.program_id(),
                in_binary: format!("build id {}", hex(binary.build_id())),
            });
        }
        segments.iter().for_each(|&(_, module)| modules[module].note_listed());
        segments.sort_by_key(|(segment, _)| segment.start);
        let link_time = |&address: &u64| {
            let before =
                &segments[..segments.partition_point(|(segment, _)| segment.start < address)];
            let &(segment, module) = before.last().filter(|(segment, _)| address <= segment.end)?;
            Some((module, Address(address.wrapping_sub(segment.bias))))
        };

        let (mut addresses, mut stacks) = (Set::default(), Map::default());
        for number in dense_map(self.stacks.keys().copied()) {
            let stack = self.stacks[&number].iter().filter_map(link_time);
            stacks.insert(number, stack.map(|address| addresses.insert_full(address).0).collect());
        }
        Ok((addresses, stacks))
    }

    /// The runtime lists the program before its libraries.
    fn program_id(&self) -> String {
        match self.segments.first().filter(|segment| !segment.build_id.is_empty()) {
            Some(segment) => format!("build id {}", hex(&segment.build_id)),
            None => "no build id".to_owned(),
        }
    }
}

/// The frames of each site, in the same order.
fn places(modules: &[&Module], sites: &Set<Site>) -> Result<Vec<NamedFrames>, ReadError> {
    let mut by_module = Vec::new();
    for (index, module) in modules.iter().enumerate() {
        let addresses = sites.iter().filter(|site| site.0 == index).map(|site| site.1);
        by_module.push(module.places(&addresses.collect())?.into_iter());
    }
    Ok(sites.iter().filter_map(|site| by_module[site.0].next()).collect())
}
