//! Adaptive sampling: counted and uncounted copies of each function, and checks that choose.
//!
//! The optimiser runs twice. The first run sees updates as markers that cost nothing, so they
//! do not hold back inlining, and the checks then go only where calls remain. The second
//! sees the uncounted copy with no updates at all, and vectorises and unrolls it.

mod body;
mod copies;
mod demote;
mod eligible;
mod frequencies;
mod graph;
mod induction;
mod markers;
mod plan;
mod promote;
mod sites;
mod spill;
mod weave;
mod weights;

use std::collections::{HashMap, HashSet};

use crate::llvm::{Builder, Module, Value};
use crate::pipeline::Passes;
use crate::{Error, Job, OptLevel, Tuning, updates};
use body::Body;
use copies::Copies;
use markers::Markers;
use sites::Sites;
use weave::Pieces;

/// Above LLVM's 225 and 250, since a call that remains also pays for finding the lane and for a
/// check.
const INLINE_THRESHOLD: u16 = 700;

/// Samples the functions of a module, and optimises it.
///
/// Functions named in `rejected` stay fully counted. Returns the names of any more that LLVM
/// rejects. If there are some, the module is not valid, and the work must start again.
pub(crate) fn apply(
    module: &Module,
    passes: &Passes,
    rejected: &HashSet<Vec<u8>>,
) -> Result<Vec<Vec<u8>>, Error> {
    let job = passes.job;
    let biased = module.variable(updates::BIAS).is_some();
    markers::raise(module)?;
    forget_memory_effects(module);
    passes.run(module, "always-inline")?;
    let scalar =
        Tuning { vectorize_loops: false, vectorize_slp: false, unroll_loops: false, ..job.tuning };
    let for_speed = matches!(job.tuning.level, OptLevel::O2 | OptLevel::O3);
    passes.optimise(module, scalar, for_speed.then_some(INLINE_THRESHOLD))?;

    let markers = Markers::declare(module)?;
    let (mut sites, mut invalid) = (Sites::default(), Vec::new());
    for function in module.definitions() {
        let name = function.name();
        if !rejected.contains(&name) && eligible::can_be_copied(function) {
            sample_function(module, function, &markers, &mut sites, job);
            if !function.is_valid_function() {
                invalid.push(name);
            }
        }
    }
    if !invalid.is_empty() {
        return Ok(invalid);
    }

    if job.tuning.level != OptLevel::O0 {
        passes.run(module, &second_run(job.tuning))?;
        let markers = Markers::declare(module)?;
        module.definitions().into_iter().for_each(|f| frequencies::annotate(f, &markers));
    }
    markers::lower(module, &sites.lanes(), biased, job)?;
    forget_memory_effects(module);
    passes.run(module, "always-inline")?;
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

fn sample_function<'c>(
    module: &Module<'c>,
    function: Value<'c>,
    markers: &Markers<'c>,
    sites: &mut Sites,
    job: &Job,
) {
    let body = Body::read(function, markers);
    let Body { graph, facts, blocks, .. } = &body;
    let dead_ends = plan::dead_ends(graph, facts);
    if graph.order.iter().all(|&node| !facts[node].updates || dead_ends[node]) {
        return;
    }
    let (loops, inductions): (Vec<_>, Vec<_>) = (graph.loops().into_iter())
        .map(|natural| {
            let (shape, induction) = induction::shape(module, &body, &natural, &dead_ends);
            ((natural, shape), induction)
        })
        .unzip();
    let unroll = job.tuning.unroll_loops && job.tuning.level != OptLevel::O0;
    let plan = &plan::plan(graph, facts, dead_ends, &loops, unroll);

    let (mut bounded, mut rounds) = (Vec::new(), HashMap::new());
    for ((natural, _), induction) in loops.iter().zip(inductions) {
        let Some(induction) = induction.filter(|_| plan.bounded.contains(&natural.header)) else {
            continue;
        };
        let slot = Builder::before(blocks[0].instructions()[0]).alloca(module.int(64));
        for (from, _) in natural.entries(graph) {
            let builder = Builder::before(blocks[from].terminator());
            builder.store(induction.rounds(&builder), slot);
        }
        rounds.insert(natural.header, slot);
        bounded.push(natural);
    }

    let crowded = loops.iter().any(|(natural, _)| spill::is_huge(&body, natural));
    loops.iter().rev().for_each(|(natural, _)| spill::idle_variables(&body, natural));

    let demoted = &demote::demote(&body, &plan.heads);
    let copies = &Copies::make(demoted, plan, markers);
    let weight = demoted.slot(module.int(64));
    let pieces = Pieces { markers, plan, demoted, copies, rounds: &rounds, weight, crowded };
    weave::weave(module, &pieces, sites);
    let sums: Vec<_> = bounded.iter().map(|natural| pieces.promote(natural)).collect();
    pieces.weigh_updates();
    for (natural, sums) in bounded.iter().zip(&sums).filter(|(_, sums)| !sums.is_empty()) {
        pieces.flush(natural, sums);
    }
}
