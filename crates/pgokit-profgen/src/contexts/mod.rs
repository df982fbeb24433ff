//! Counts by calling context (CSSPGO).
//!
//! ```text
//! samples ─► unwind ─► Contexts ─┬─► lines ───────────────┬─► Tree ─► preinline ─► Profile
//!                                └─► probes, tail_calls ──┘       (order, promote, sizes)
//! ```

mod gathered;
mod lines;
mod order;
mod preinline;
mod probes;
mod promote;
mod shorten;
mod sizes;
mod tail_calls;
mod unwind;

use std::mem;

use foldhash::HashMap;
use pgokit_base::diagnostic::Boxed;
use pgokit_profdata::summary::{DEFAULT_CUTOFFS, percentiles};
use pgokit_sampleprof::{ColdContexts, Profile, Summary, Traits};

pub(crate) use self::gathered::{Context, Contexts};
use self::sizes::Sizes;
pub(crate) use self::unwind::Unwinder;
use crate::Options;
use crate::counts::add;
use crate::probes::Probes;
use crate::program::{Part, Program, Result};
use crate::tree::Tree;

/// `parts` are those of the functions that the contexts go through. The program loses its names.
pub(crate) fn profile(
    program: &mut Program,
    probes: Option<&Probes>,
    parts: &[Part],
    contexts: &Contexts,
    traits: Traits,
    options: &Options,
    warn: &mut dyn FnMut(Boxed),
) -> Result<Profile> {
    let how = &options.contexts;
    let mut tree = match probes {
        Some(probes) => probes::attribute(program, probes, contexts, how)?,
        None => lines::attribute(program, contexts, options.update_totals)?,
    };
    let summary = summary(&tree);
    let preinlined = how.preinliner.is_some();
    if let Some(limits) = &how.preinliner {
        let sizes =
            limits.by_code_size.then(|| Sizes::measure(program, probes, parts)).transpose()?;
        let heat = preinline::Heat::new(&summary, &options.thresholds);
        preinline::run(&mut tree, &program.names, sizes.as_ref(), heat, limits);
    }
    let mut profile =
        tree.into_contexts(mem::take(&mut program.names), Traits { preinlined, ..traits });

    let warn = &mut |warning: pgokit_sampleprof::Warning| warn(warning.into());
    let (below, trim) = (options.thresholds.hot(&summary), options.trim_cold);
    let keep_frames = how.merge_cold.unwrap_or(!preinlined).then_some(how.cold_depth);
    if preinlined && keep_frames.is_none() {
        // What is to be inlined stays, however cold it is.
        profile.functions.retain(|it| !trim || it.context.len() > 1 || it.samples.total >= below);
    } else {
        profile.shrink(ColdContexts { below, keep_frames, trim }, warn);
    }
    if how.nest {
        profile.nest(false, warn)?;
    }
    Ok(profile)
}

/// The percentiles of the counts, with each function's contexts added up.
fn summary(tree: &Tree) -> Summary {
    let mut sums: HashMap<_, u64> = HashMap::default();
    for node in tree.breadth_first() {
        for (&at, &count) in tree[node].value.iter().flat_map(|body| &body.lines) {
            add(sums.entry((tree[node].name, at)).or_default(), count);
        }
    }
    let mut counts = Vec::from_iter(sums.into_values());
    counts.sort_unstable_by(|a, b| b.cmp(a));
    Summary { percentiles: percentiles(&counts, &DEFAULT_CUTOFFS), ..Summary::default() }
}
