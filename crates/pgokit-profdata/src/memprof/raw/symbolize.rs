//! From stacks of addresses to records of functions.

use foldhash::HashMap;
use pgokit_base::bytes::hex;
use pgokit_binary::Address;

use super::{ProfiledBinary, RawProfile, Segment, StackNumber};
use crate::error::ReadError;
use crate::hash::NameHash;
use crate::indexed::dense_map;
use crate::model::memprof::{Allocation, Call, FrameId, Map, MemProf, Set};

/// Each stack, as indexes of distinct addresses.
type Stacks = Map<StackNumber, Vec<usize>>;

/// A raw profile as records of functions, with what only a listing of it shows.
pub struct Symbolized {
    pub(in crate::memprof) profile: MemProf,
    pub(super) raw: RawProfile,
    pub(super) names: HashMap<NameHash, Vec<u8>>,
    /// The context of each allocation of each record.
    pub(super) origins: HashMap<NameHash, Vec<StackNumber>>,
    /// How many stacks have a frame in the binary.
    pub(super) stacks_kept: usize,
}

impl RawProfile {
    /// Resolves the addresses. Frames outside the binary's own source are left out, and so are the
    /// contexts that have no others.
    pub fn symbolize(self, binary: Option<&ProfiledBinary>) -> Result<Symbolized, ReadError> {
        let binary = binary.ok_or_else(|| ReadError::NeedsProfiledBinary(self.program_id()))?;
        let (addresses, mut stacks) = self.link_time_stacks(binary)?;
        let places = binary.places(&addresses)?;
        stacks.retain(|_, stack| {
            stack.retain(|&place| !places[place].is_empty());
            !stack.is_empty()
        });
        if !self.contexts.keys().any(|number| stacks.contains_key(number)) {
            return Err(ReadError::NoFrames { binary: binary.path.display().to_string() });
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

    /// The distinct addresses that lie in the binary, in the order in which LLVM meets them, and
    /// each stack as indexes of those.
    fn link_time_stacks(
        &self,
        binary: &ProfiledBinary,
    ) -> Result<(Set<Address>, Stacks), ReadError> {
        let is_ours = |segment: &&Segment| segment.build_id == binary.build_id();
        let mut segments: Vec<_> = self.segments.iter().filter(is_ours).collect();
        if segments.is_empty() {
            return Err(ReadError::WrongBinary {
                binary: binary.path.display().to_string(),
                in_profile: self.program_id(),
                in_binary: format!("build id {}", hex(binary.build_id())),
            });
        }
        segments.sort_by_key(|segment| segment.start);
        let link_time = |&address: &u64| {
            let before = &segments[..segments.partition_point(|segment| segment.start < address)];
            let segment = before.last().filter(|segment| address <= segment.end)?;
            Some(Address(address.wrapping_sub(segment.bias)))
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
