//! Instrumentation profiles, whose shapes say what each counter counts.

mod function;
mod interrupted;
mod runs;

use foldhash::{HashMap, HashSet};
use pgokit_base::diagnostic::Boxed;
use pgokit_profdata::{self as profdata, NameHash, Profile, Symbols, ValueKind};
use pgokit_shapes::{Shape, Shapes, Stored};
use pgokit_stale::Executions;

use crate::builder::Builder;
use crate::{Accuracy, Annotation, Doubt, Error, Options, Unit};

/// Besides the functions that are asked for, so many of the hottest are searched for calls that did
/// not return.
const SEARCHED: usize = 20_000;

/// A record with its shape.
struct Solved<'a> {
    record: profdata::Function<'a>,
    shape: &'a Shape,
    executions: Executions,
}

impl Annotation {
    /// Places counters by the shapes in the profile.
    pub fn of_counters(profile: &Profile, options: Options) -> Result<Self, Boxed> {
        Self::of_counters_in(profile, &Stored::default(), options)
    }

    /// The same, but the shapes of `build` come first. After an edit that only moves lines, they
    /// fit today's source.
    pub fn of_counters_in(
        profile: &Profile,
        build: &Stored,
        options: Options,
    ) -> Result<Self, Boxed> {
        let kind = profile.metadata().kind;
        if !kind.ir && profile.functions().len() > 0 {
            return Err(Error::FrontEnd.into());
        } else if kind.single_byte || kind.entry_only {
            return Err(Error::NoCounts.into());
        }
        // The second pass of a context-sensitive profile has no shapes.
        let is_second_only = profile.functions_of_pass(false).next().is_none();
        let records = || {
            let counted = profile.functions_of_pass(is_second_only);
            let counted = counted.filter(|record| record.pseudo_count().is_none());
            counted.map(|record| (record, record.name(), record.total_count().into()))
        };
        let mut chosen = options.choose(records());
        let shown = chosen.len();
        let key = |record: &profdata::Function| (record.name_hash(), record.cfg_hash());
        let keys = HashSet::from_iter(chosen.iter().map(key));
        let hottest = Options { limit: SEARCHED, ..Options::default() }.choose(records());
        chosen.extend(hottest.into_iter().filter(|record| !keys.contains(&key(record))));

        let names = HashSet::from_iter(chosen.iter().map(|record| record.name()));
        let decode = |stored: &Stored| stored.decode_named(&|name| names.contains(name));
        let ((built, failure), (own, own_failure)) =
            (decode(build), decode(&profile.metadata().shapes));
        let solve = |&record| {
            let shape = shape_of(&built, record).or(shape_of(&own, record))?;
            Some(Solved { record, shape, executions: Executions::of(shape, record.counters()) })
        };
        let solved = Vec::from_iter(chosen.iter().map(solve));
        if shown > 0 && solved.iter().all(Option::is_none) {
            return Err(own_failure.or(failure).map_or(Error::NoShapes.into(), Boxed::from));
        }

        let targets = targets(profile, &chosen);
        let is_interrupted = interrupted::find(&solved, &targets);
        let mut builder = Builder::new(Accuracy::Exact, Unit::Instructions, options);
        let has_lines = solved.iter().flatten().any(|it| !it.shape.locations.is_empty());
        let mut is_any_exact = false;
        for (index, record) in chosen.iter().enumerate().take(shown) {
            let draft = solved[index].as_ref().map(|solved| {
                let is_exact = solved.shape.is_exact
                    && shape_of(&own, *record).is_none_or(|shape| shape.is_exact);
                is_any_exact |= is_exact;
                let mut draft = function::draft(solved, &targets, &mut builder);
                draft.function.doubt = doubt(solved, is_exact, is_interrupted[index]);
                if draft.function.doubt.is_some() {
                    draft.function.accuracy = Accuracy::Estimated;
                }
                draft
            });
            // A function that the compiler made up, such as Rust's `main` for C, is not missed.
            builder.add(draft, record.total_count() > 0 && (solved[index].is_none() || !has_lines));
        }
        if builder.has_failed() && solved[..shown].iter().any(Option::is_some) {
            return Err(if has_lines { Error::NoShapes } else { Error::ShapesWithoutLines }.into());
        }
        let accuracy = if is_any_exact { Accuracy::Exact } else { Accuracy::Estimated };
        Ok(Self { accuracy, ..builder.finish() })
    }
}

fn shape_of<'a>(shapes: &'a Shapes, record: profdata::Function) -> Option<&'a Shape> {
    shapes.get(record.name(), record.cfg_hash(), record.counters().len())
}

fn doubt(solved: &Solved, is_exact: bool, is_interrupted: bool) -> Option<Doubt> {
    if !is_exact {
        Some(Doubt::Sampled)
    } else if is_interrupted || !solved.executions.is_determined() {
        Some(Doubt::Interrupted)
    } else {
        (!solved.executions.is_conserved()).then_some(Doubt::Unbalanced)
    }
}

/// The names of the functions that `records` call through pointers.
fn targets<'a>(profile: &'a Profile, records: &[profdata::Function]) -> Symbols<'a> {
    let values = records.iter().flat_map(|it| it.sites(ValueKind::CallTarget)).flatten();
    let mut names = HashMap::from_iter(values.map(|entry| (NameHash(entry.value), None)));
    for record in profile.functions() {
        names.entry(record.name_hash()).and_modify(|name| *name = Some(record.name()));
    }
    // A sparse profile may keep only the name of a function.
    for name in profile.names().skip(profile.functions().len()) {
        names.entry(NameHash::of(name)).and_modify(|known| *known = Some(name));
    }
    names.into_iter().filter_map(|(hash, name)| Some((hash, name?))).collect()
}
