//! Adaptive sampling: counted and uncounted copies of each function, and checks that choose.
//!
//! The optimiser runs twice. The first run sees updates as markers that cost nothing, so they
//! do not hold back inlining, and the checks then go only where calls remain. The second
//! sees the uncounted copy with no updates at all, and vectorises and unrolls it.
//!
//! Between the two, functions are sampled one at a time, callees first:
//!
//! ```text
//! body ─► plan ─► floors ─┬─► split                     one segment: two functions
//!                         └─► demote ─► copies ─► weave  loops: two copies in one function
//! ```

mod body;
mod calls;
mod cold;
mod copies;
mod demote;
mod eligible;
mod entry;
mod floors;
mod frequencies;
mod function;
mod gotos;
mod graph;
mod heirs;
mod induction;
mod markers;
mod plan;
mod promote;
mod records;
mod sites;
mod spill;
mod split;
mod weave;
mod weights;

use std::collections::HashSet;

use crate::llvm::Module;
use crate::pipeline::Passes;
use crate::{Earlier, Error, OptLevel, Tuning, groups, updates};
use calls::Freedom;
use cold::Cold;
use entry::Entry;
use function::Sampler;
use heirs::Heirs;
use markers::Markers;
use sites::Sites;

/// Above LLVM's 250, since a call of a function with loops costs more than in a plain build.
const INLINE_THRESHOLD: u16 = 700;

/// Samples the functions of a module, and optimises it. The helpers are left to be inlined.
///
/// Functions named in `rejected` stay fully counted. Returns the names of any more that LLVM
/// rejects. If there are some, the module is not valid, and the work must start again.
pub(crate) fn apply(
    module: &Module,
    passes: &Passes,
    earlier: &Earlier,
    rejected: &HashSet<Vec<u8>>,
) -> Result<Vec<Vec<u8>>, Error> {
    let job = passes.job;
    let biased = module.variable(updates::BIAS).is_some();
    markers::raise(module)?;
    forget_memory_effects(module);
    cold::shrink_idle(module, earlier);
    let scalar =
        Tuning { vectorize_loops: false, vectorize_slp: false, unroll_loops: false, ..job.tuning };
    let trades_size = job.tuning.level == OptLevel::O3;
    passes.optimise(module, scalar, trades_size.then_some(INLINE_THRESHOLD))?;
    module.drop_remarks(&["vectoriz", "interleav"]);

    let (markers, mut sites) = (&Markers::declare(module)?, Sites::default());
    let mut functions = module.definitions();
    functions.retain(|&it| !rejected.contains(&it.name()) && eligible::can_be_copied(it));
    let mut later = HashSet::from_iter(functions.iter().copied());
    let bound = groups::bound_functions(module);
    let entry = Entry { markers, sites: &mut sites };
    let cold = Cold::find(module, earlier);
    let mut sampler = Sampler { module, markers, job, cold, entry, heirs: Heirs::default() };
    let mut invalid = Vec::new();
    for function in calls::callees_first(&functions) {
        later.remove(&function);
        let mut freedom = Freedom::of(module, function, &later, job);
        // An heir's copies have a group of their own.
        freedom.can_inherit &= !bound.contains(&function);
        let holders = sampler.sample(function, freedom);
        if !holders.iter().all(|holder| holder.is_valid_function()) {
            invalid.push(function.name());
        }
    }
    if !invalid.is_empty() {
        return Ok(invalid);
    }
    sampler.heirs.finish(&mut sampler.entry);

    if job.tuning.level != OptLevel::O0 {
        // Counted code is not worth unrolling.
        markers.count.add_attribute("noduplicate");
        passes.run(module, &second_run(job.tuning))?;
        let markers = Markers::declare(module)?;
        module.definitions().into_iter().for_each(|f| frequencies::annotate(f, &markers));
    }
    markers::lower(module, &sites.lanes(), biased, job)?;
    forget_memory_effects(module);
    Ok(Vec::new())
}

/// The loop optimisations that the markers prevented, with a little tidying around them.
///
/// It leaves out jump threading, GVN and the merging of common code. Those tangle the two copies,
/// and the uncounted one comes out slower.
fn second_run(tuning: Tuning) -> String {
    const COMBINE: &str = "instcombine<no-verify-fixpoint>";
    let forced = |wanted, name| format!("{}{name}-forced-only", if wanted { "no-" } else { "" });
    let vectorize = forced(tuning.vectorize_loops, "vectorize");
    let interleave = forced(tuning.unroll_loops, "interleave");
    let slp = if tuning.vectorize_slp { "slp-vectorizer," } else { "" };
    let unroll = match tuning.level {
        _ if !tuning.unroll_loops => "",
        OptLevel::O3 => "loop-unroll<O3>,",
        _ => "loop-unroll<O2>,",
    };
    // It ends by adding the loop preheaders that the code generator would, so that they get weights.
    format!(
        "function(mem2reg,early-cse<memssa>,{COMBINE},simplifycfg,loop-mssa(licm),\
         loop(loop-idiom,indvars,loop-deletion),inject-tli-mappings,\
         loop-vectorize<{vectorize};{interleave}>,{COMBINE},{slp}{unroll}{COMBINE},simplifycfg,\
         loop-simplify)"
    )
}

/// What LLVM inferred about the memory that a function touches is wrong once updates have become
/// markers, and again once markers have become code.
fn forget_memory_effects(module: &Module) {
    module.definitions().into_iter().for_each(|function| function.remove_attribute("memory"));
}
