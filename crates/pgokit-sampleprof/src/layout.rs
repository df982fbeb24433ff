//! Converting between a profile's layouts: contexts, nested inlined calls, and flat functions.

use std::mem;

use crate::add::{Adder, Problems, Tree};
use crate::error::WriteError;
use crate::model::{
    Attributes, Frame, Function, FunctionMap, Inlined, Line, MAX_DEPTH, Profile, Samples, Target,
    describe,
};
use crate::names::NameId;
use crate::warning::Warning;

/// The entry of a function by itself, which `new` makes if it is missing.
fn base(map: &mut FunctionMap, name: NameId, new: impl FnOnce() -> Samples) -> &mut Samples {
    map.entry(Box::new([Frame::last(name)])).or_insert_with(new)
}

/// Adds up the contexts of each function.
pub(crate) fn without_contexts(
    functions: &[Function],
    report: &mut dyn FnMut(Problems, &[Frame]),
) -> FunctionMap {
    let mut map = FunctionMap::default();
    for function in functions {
        let mut adder = Adder::plain();
        adder.add(base(&mut map, function.name(), Samples::default), &function.samples);
        report(adder.problems, &function.context);
    }
    map
}

impl Profile {
    /// Gives each function one entry: contexts are added up, or else inlined calls become calls.
    pub fn flatten(&mut self, warn: &mut dyn FnMut(Warning)) {
        let mut report = |problems: Problems, context: &[Frame]| {
            problems.report("", &self.names, context, warn);
        };
        let mut map = FunctionMap::default();
        if self.traits.contexts {
            map = without_contexts(&self.functions, &mut report);
        } else {
            for function in self.in_table_order(&self.functions) {
                let mut adder = Adder::plain();
                outline(&mut map, function.name(), &function.samples, &mut adder);
                report(adder.problems, &function.context);
            }
            map.values_mut().for_each(|samples| samples.head = samples.entry_estimate());
        }
        self.traits.contexts = false;
        self.set_functions(map);
    }

    /// Makes each context an inlined call of the one that calls it, or else adds it to its function's
    /// own entry. With `also_in_base` it does both. A profile without contexts stays as it is.
    pub fn nest(
        &mut self,
        also_in_base: bool,
        warn: &mut dyn FnMut(Warning),
    ) -> Result<(), WriteError> {
        if !self.traits.contexts {
            return Ok(());
        }
        let mut functions = mem::take(&mut self.functions);
        // Last are the contexts that must be done first.
        functions.sort_by_cached_key(|function| self.path(&function.context));
        let mut pending: FunctionMap =
            functions.into_iter().map(|function| (function.context, function.samples)).collect();
        let mut map = FunctionMap::default();
        while let Some((mut context, mut samples)) = pending.pop() {
            let mut adder = Adder::plain();
            samples.normalise(&mut adder.problems);
            if depth(&samples) > MAX_DEPTH {
                return Err(WriteError::TooDeep(describe(&self.names, &context)));
            }
            let (name, callers) = (context[context.len() - 1].name, context.len() - 1);
            let caller = callers.checked_sub(1).and_then(|last| {
                let at = mem::take(&mut context[last].at);
                let found = pending.get_mut(&context[..callers]);
                context[last].at = at;
                found.map(|caller| (caller, at))
            });
            if caller.is_none() || also_in_base {
                adder.add(base(&mut map, name, || samples.emptied()), &samples);
            }
            if let Some((caller, at)) = caller {
                if also_in_base {
                    samples.attributes.0 |= Attributes::DUPLICATED_INTO_BASE.0;
                }
                inline(caller, Inlined { at, name, samples }, &mut adder.problems);
            }
            adder.problems.report("", &self.names, &context, warn);
        }
        self.traits.contexts = false;
        self.set_functions(map);
        Ok(())
    }

    /// Keeps only these bits of each discriminator, and adds up the places that then agree.
    pub fn mask_discriminators(&mut self, mask: u32) {
        fn cut(samples: &mut Samples, mask: u32) {
            let targets = samples.calls.iter_mut().chain(&mut samples.vtables).map(|it| &mut it.at);
            let places = samples.lines.iter_mut().map(|line| &mut line.at).chain(targets);
            places.for_each(|at| at.discriminator &= mask);
            for call in &mut samples.inlined {
                call.at.discriminator &= mask;
                cut(&mut call.samples, mask);
            }
        }
        for Function { samples, .. } in &mut self.functions {
            cut(samples, mask);
            samples.normalise(&mut Problems::default());
        }
        self.stored_summary = None;
    }

    /// A key that sorts callers before callees, and the calls of one caller in the reverse of the
    /// order that LLVM takes them in. The first of a function's contexts gives it its attributes.
    fn path(&self, context: &[Frame]) -> Vec<u64> {
        let mut call = 0u64;
        let step = |frame: &Frame| {
            let key = self.names.get(frame.name).hash().0.wrapping_add(call.wrapping_mul(33));
            call = u64::from(frame.at.discriminator) << 32 | u64::from(frame.at.offset);
            !key
        };
        context.iter().map(step).collect()
    }
}

fn depth(samples: &Samples) -> usize {
    samples.inlined.iter().map(|call| 1 + depth(&call.samples)).max().unwrap_or(0)
}

/// Replaces a call by the callee's samples. The caller must be normalised afterwards.
fn inline(caller: &mut Samples, call: Inlined, problems: &mut Problems) {
    problems.add(&mut caller.total, call.samples.total);
    if let Ok(line) = caller.lines.binary_search_by_key(&call.at, |line| line.at) {
        let target =
            caller.calls.binary_search_by_key(&(call.at, call.name), |it| (it.at, it.name));
        let calls = target.map_or(0, |target| caller.calls.remove(target).count);
        let removed = calls.min(caller.lines[line].count);
        caller.lines[line].count -= removed;
        caller.total = caller.total.saturating_sub(removed);
        if caller.lines[line].count == 0 {
            caller.lines.remove(line);
            caller.calls.retain(|target| target.at != call.at);
        }
    }
    caller.inlined.push(call);
}

/// Adds a copy of a function to its own entry, and likewise each copy that is inlined in it.
fn outline(map: &mut FunctionMap, name: NameId, samples: &Samples, adder: &mut Adder) {
    let sum = base(map, name, || Samples { checksum: samples.checksum, ..samples.emptied() });
    adder.lines(&mut sum.lines, &samples.lines);
    adder.targets(&mut sum.calls, &samples.calls);
    adder.targets(&mut sum.vtables, &samples.vtables);

    let (mut total, mut lines, mut calls) = (samples.total, Vec::new(), Vec::new());
    for &Inlined { at, name, ref samples } in &samples.inlined {
        let count = samples.entry_estimate();
        lines.push(Line { at, count });
        calls.push(Target { at, name, count });
        total = total.saturating_sub(samples.total);
        adder.problems.add(&mut total, count);
    }
    adder.lines(&mut sum.lines, &lines);
    adder.targets(&mut sum.calls, &calls);
    adder.problems.add(&mut sum.total, total);
    samples.inlined.iter().for_each(|call| outline(map, call.name, &call.samples, adder));
}
