//! Shrinking a profile by its cold contexts.

use std::mem;
use std::num::NonZeroUsize;

use crate::add::Adder;
use crate::model::{Function, FunctionMap, Profile};
use crate::warning::Warning;

/// What to do with the contexts whose total is below a threshold.
#[derive(Clone, Copy, Debug)]
pub struct ColdContexts {
    /// The threshold.
    pub below: u64,
    /// Cut them to so many of their last frames, and add up those that then agree.
    pub keep_frames: Option<NonZeroUsize>,
    /// Drop those that are cold still.
    pub trim: bool,
}

impl Profile {
    /// Without contexts, trimming drops the cold functions, and there is nothing to add up.
    pub fn shrink(&mut self, cold: ColdContexts, warn: &mut dyn FnMut(Warning)) {
        let keep_frames = cold.keep_frames.filter(|_| self.traits.contexts);
        if keep_frames.is_none() && !cold.trim {
            return;
        }
        let (mut kept, mut shortened) = (FunctionMap::default(), FunctionMap::default());
        for Function { context, samples } in mem::take(&mut self.functions) {
            if samples.total >= cold.below {
                kept.insert(context, samples);
            } else if let Some(frames) = keep_frames {
                let short = &context[context.len().saturating_sub(frames.get())..];
                let mut adder = Adder::plain();
                adder.add(shortened.entry(short.into()).or_default(), &samples);
                adder.problems.report("", &self.names, &context, warn);
            }
        }
        for (context, samples) in shortened {
            if !cold.trim || samples.total >= cold.below || kept.contains_key(&context) {
                let mut adder = Adder::plain();
                adder.add(kept.entry(context.clone()).or_default(), &samples);
                adder.problems.report("", &self.names, &context, warn);
            }
        }
        self.set_functions(kept);
    }
}
