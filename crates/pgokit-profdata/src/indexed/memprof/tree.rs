//! Call stacks as one array of 32-bit words, in which they share their outer frames.
//!
//! A stack is its depth, and then the numbers of its frames, innermost first. A negative word
//! says how far ahead the rest is:
//!
//! ```text
//! main>f>h      main>f>g
//! 3   h  -3     3  g  f  main
//!         └───────────┘
//! ```

use std::cmp::Reverse;
use std::io;

use foldhash::HashMap;

use crate::model::memprof::{FrameId, MemProf, StackId};

pub(super) struct Tree {
    /// The frames, in the order of their numbers.
    pub(super) frames: Vec<FrameId>,
    pub(super) words: Vec<u32>,
    pub(super) positions: HashMap<StackId, u32>,
}

#[derive(Clone, Copy, Default)]
struct Uses {
    count: u64,
    depths: u64,
}

impl Tree {
    /// Any order of frames and stacks can be read. This one gives LLVM's bytes.
    pub(super) fn new(profile: &MemProf) -> io::Result<Self> {
        let mut uses: HashMap<_, _> =
            profile.frames.keys().map(|&id| (id, Uses::default())).collect();
        for (depth, &frame) in profile.stacks.values().flat_map(|stack| (0..).zip(stack)) {
            let uses = uses.entry(frame).or_default();
            *uses = Uses { count: uses.count + 1, depths: uses.depths + depth };
        }
        let mut frames = Vec::from_iter(profile.frames.keys().copied());
        frames.sort_by_cached_key(|id| (Reverse(uses[id].count), uses[id].depths, *id));
        let numbers: HashMap<_, _> = frames.iter().copied().zip(0u32..).collect();

        let mut stacks = Vec::from_iter(&profile.stacks);
        let rank = |frame: &FrameId| (uses[frame].count, *frame);
        stacks.sort_unstable_by(|(_, a), (_, b)| {
            let shared = shared_depth(a, b);
            let parting = |stack: &[FrameId]| stack.iter().rev().nth(shared).map(rank);
            parting(b).cmp(&parting(a))
        });

        // The array is built from its end, so that a stack can point at the one before.
        let (mut words, mut ends) = (Vec::<u32>::new(), Vec::new());
        let (mut previous, mut places): (&[FrameId], Vec<usize>) = (&[], Vec::new());
        for (&id, stack) in stacks {
            places.truncate(shared_depth(previous, stack));
            if let Some(&place) = places.last() {
                words.push(((words.len() - place) as u32).wrapping_neg());
            }
            for frame in stack.iter().rev().skip(places.len()) {
                places.push(words.len());
                words.push(numbers[frame]);
            }
            words.push(stack.len() as u32);
            ends.push((id, words.len()));
            previous = stack;
        }
        if i32::try_from(words.len()).is_err() {
            return Err(io::Error::other("the MemProf call stacks exceed the format's 8 GiB"));
        }
        words.reverse();
        let positions =
            ends.into_iter().map(|(id, end)| (id, (words.len() - end) as u32)).collect();
        Ok(Self { frames, words, positions })
    }
}

fn shared_depth(a: &[FrameId], b: &[FrameId]) -> usize {
    a.iter().rev().zip(b.iter().rev()).take_while(|(a, b)| a == b).count()
}

/// The stack at a position, unless it leaves the array or names no frame. Jumps only go forward,
/// so it is never longer than the array.
pub(super) fn stack_at(
    words: &[[u8; 4]],
    position: u32,
    frames: &[FrameId],
) -> Option<Vec<FrameId>> {
    let word = |at: usize| words.get(at).map(|&bytes| i32::from_le_bytes(bytes));
    let (mut at, mut stack) = (position as usize, Vec::new());
    for _ in 0..word(at)? as u32 {
        at += 1;
        at += word(at)?.min(0).unsigned_abs() as usize;
        stack.push(*frames.get(usize::try_from(word(at)?).ok()?)?);
    }
    Some(stack)
}
