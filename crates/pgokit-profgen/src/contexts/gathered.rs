//! The ranges and branches of each context.

use foldhash::HashMap;
use pgokit_binary::Address;
use pgokit_perf::OUTSIDE;
use pgokit_sampleprof::{Frame, Location};

use super::shorten;
use crate::ContextOptions;
use crate::counts::Counts;
use crate::program::{Program, Result};

/// How some code was reached, outermost first. One binary has contexts of one kind.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Context {
    /// With probes: the calls that were made. The probes themselves say what was inlined.
    Calls(Box<[Address]>),
    /// With lines: the calls, inlined or not, and then the function itself. It is empty for
    /// branches from outside, and where a frame is not described.
    Frames(Box<[Frame]>),
}

impl Context {
    pub(crate) fn calls(&self) -> &[Address] {
        match self {
            Self::Calls(calls) => calls,
            Self::Frames(_) => &[],
        }
    }
}

#[derive(Default)]
pub(crate) struct Counted {
    pub(crate) counts: Counts,
    /// Whether the last of its frames was inlined in the one before.
    pub(crate) was_inlined: bool,
}

#[derive(Default)]
pub(crate) struct Contexts(pub(crate) HashMap<Context, Counted>);

impl Contexts {
    pub(crate) fn add(&mut self, other: Self) {
        for (context, Counted { counts, was_inlined }) in other.0 {
            let own = self.0.entry(context).or_default();
            own.counts.add(counts);
            own.was_inlined |= was_inlined;
        }
    }

    /// Adds what ran under a stack of calls, which is given outermost first.
    pub(crate) fn add_stack(
        &mut self,
        program: &mut Program,
        calls: &[Address],
        counts: Counts,
        options: &ContextOptions,
    ) -> Result<()> {
        if program.has_probes {
            let depth = options.max_depth.into_iter().chain(options.max_calls).min();
            let mut calls = calls.to_vec();
            shorten::callers(&mut calls, options.max_cycle, depth);
            self.0.entry(Context::Calls(calls.into())).or_default().counts.add(counts);
            return Ok(());
        }

        let (mut callers, mut frames) = (Vec::new(), Vec::new());
        for &call in calls {
            program.frames(call, &mut frames)?;
            // A caller that is not described cuts the context, as one outside the binary does.
            if frames.is_empty() {
                callers.clear();
            }
            callers.extend(&frames);
        }
        let discriminators = program.discriminators;
        let mut contexts: HashMap<Vec<Frame>, Counts> = HashMap::default();
        for ((first, last), count) in counts.ranges {
            let mut piece: Option<(Vec<Frame>, Address, Address)> = None;
            for instruction in program.instructions(first..Address(last.0.saturating_add(1)))? {
                let address = instruction.address;
                scope_at(program, address, &mut frames)?;
                if let Some((_, _, end)) =
                    piece.as_mut().filter(|it| it.0 == frames && !frames.is_empty())
                {
                    *end = address;
                } else if let Some((scope, start, end)) =
                    piece.replace((frames.clone(), address, address))
                {
                    contexts.entry(scope).or_default().add_range(start, end, count);
                }
            }
            if let Some((scope, start, end)) = piece {
                contexts.entry(scope).or_default().add_range(start, end, count);
            }
        }
        for ((from, to), count) in counts.branches {
            frames.clear();
            if from != OUTSIDE {
                scope_at(program, from, &mut frames)?;
            }
            contexts.entry(frames.clone()).or_default().add_branch(from, to, count);
        }
        for (scope, counts) in contexts {
            let mut context =
                if scope.is_empty() { Vec::new() } else { [&callers[..], &scope].concat() };
            context.iter_mut().for_each(|frame| frame.at = discriminators.base(frame.at));
            shorten::context(&mut context, options);
            let own = self.0.entry(Context::Frames(context.into())).or_default();
            own.counts.add(counts);
            own.was_inlined |= scope.len() > 1;
        }
        Ok(())
    }
}

/// The frames of an address, without the place in the last.
fn scope_at(program: &mut Program, address: Address, frames: &mut Vec<Frame>) -> Result<()> {
    program.frames(address, frames)?;
    frames.last_mut().into_iter().for_each(|leaf| leaf.at = Location::default());
    Ok(())
}
