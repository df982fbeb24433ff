//! Adaptive sampling: counted and uncounted copies of each function, and checks that choose.
//!
//! The optimiser runs twice. The first run sees updates as markers that cost nothing, so it
//! inlines as it would in a plain build, and the checks then go only where calls remain. The second
//! sees the uncounted copy with no updates at all, and vectorises and unrolls it.

mod body;
mod copies;
mod demote;
mod eligible;
mod graph;
mod induction;
mod markers;
mod plan;
mod stacks;
mod weave;
mod weights;

use std::collections::{HashMap, HashSet};

use crate::llvm::{Builder, Module, Value};
use crate::pipeline::Passes;
use crate::{Error, Job, OptLevel, Output, Tuning, helpers};
use body::Body;
use copies::Copies;
use graph::Loop;
use induction::Counter;
use markers::Markers;
use plan::{Planner, SHORT_ROUNDS, Shape};
pub use stacks::WRAPPED;
use weave::Weaver;
use weights::Weights;

fn knob(name: &str, default: usize) -> usize {
    std::env::var(format!("K_{name}")).ok().and_then(|v| v.parse().ok()).unwrap_or(default)
}

/// What is left of LLVM's pipeline once inlining is done, after a round of simplification.
const SECOND_RUN: &str = "function(mem2reg,early-cse<memssa>,simplifycfg,\
    instcombine<no-verify-fixpoint>,jump-threading,correlated-propagation,simplifycfg,\
    loop-mssa(licm),loop(loop-idiom,indvars,loop-deletion,loop-unroll-full),sroa,gvn,\
    instcombine<no-verify-fixpoint>,adce,simplifycfg,loop(loop-rotate),inject-tli-mappings,\
    loop-vectorize<VECTORIZE>,instcombine<no-verify-fixpoint>,\
    simplifycfg<forward-switch-cond;switch-range-to-icmp;switch-to-lookup;no-keep-loops;\
    hoist-common-insts;sink-common-insts>,SLP,vector-combine,UNROLL,\
    instcombine<no-verify-fixpoint>,loop-mssa(licm),instsimplify,div-rem-pairs,simplifycfg)";

/// Samples `functions`, and optimises the module.
///
/// Functions named in `rejected` stay fully counted. If this adds to that set, the module is not
/// valid, and the work must start again.
pub(crate) fn apply<'c>(
    module: &Module<'c>,
    functions: &[Value<'c>],
    passes: &Passes,
    rejected: &mut HashSet<Vec<u8>>,
) -> Result<(), Error> {
    let job = passes.job;
    if job.output != Output::ExecutableObject {
        stacks::pad(module, job)?;
    }
    let biased = module.variable(crate::updates::BIAS).is_some();
    markers::raise(module, functions)?;
    forget_memory_effects(module);
    passes.run(module, "always-inline")?;
    let scalar =
        Tuning { vectorize_loops: false, vectorize_slp: false, unroll_loops: false, ..job.tuning };
    if knob("SKIP", 0) == 0 {
        passes.optimise(module, scalar)?;
    }
    if let Ok(path) = std::env::var("K_DUMP") {
        let _ = std::fs::write(path, module.bitcode());
        std::process::exit(0);
    }

    let markers = Markers::declare(module)?;
    let known = rejected.len();
    for function in module.definitions() {
        let name = function.name();
        if !rejected.contains(&name) && eligible::can_be_copied(function) {
            sample_function(module, function, &markers, job);
            if !function.is_valid_function() {
                if knob("LOUD", 0) == 1 {
                    panic!("{} {:?}", String::from_utf8_lossy(&name), module.verify());
                }
                rejected.insert(name);
            }
        }
    }
    if rejected.len() > known {
        return Ok(());
    }

    if passes.optimises() {
        let second = std::env::var("K_SECOND").unwrap_or_else(|_| second_run(job.tuning));
        passes.run(module, &second)?;
    }
    markers::lower(module, biased, job)?;
    forget_memory_effects(module);
    passes.run(module, "always-inline")
}

fn second_run(tuning: Tuning) -> String {
    let forced = |wanted, name| format!("{}{name}-forced-only", if wanted { "no-" } else { "" });
    let vectorize = forced(tuning.vectorize_loops, "vectorize");
    let interleave = forced(tuning.unroll_loops, "interleave");
    let unroll = if tuning.level == OptLevel::O3 { "loop-unroll<O3>" } else { "loop-unroll<O2>" };
    SECOND_RUN
        .replace("VECTORIZE", &format!("{vectorize};{interleave}"))
        .replace("SLP,", if tuning.vectorize_slp { "slp-vectorizer," } else { "" })
        .replace("UNROLL", if tuning.unroll_loops { unroll } else { "no-op-function" })
}

/// What LLVM inferred about the memory that a function touches is wrong once updates have become
/// markers, and again once markers have become code.
fn forget_memory_effects(module: &Module) {
    module.definitions().into_iter().for_each(|function| function.remove_attribute("memory"));
}

fn shape<'c>(
    module: &Module<'c>,
    body: &Body<'c>,
    natural: &Loop,
    dead_ends: &[bool],
) -> (Shape, Option<Counter<'c>>) {
    if let Some(jumps) = induction::jumps(module, body, natural) {
        return (Shape::Interpreter(jumps), None);
    }
    let exits: Vec<_> = natural.exits(&body.graph).filter(|&(_, to)| !dead_ends[to]).collect();
    let counter = |from| Counter::tested_in(module, body, natural, from);
    let is_short = |c: Counter<'c>| c.known_rounds(module).is_some_and(|n| n <= SHORT_ROUNDS);
    // Only a test that every round passes is a bound.
    let bounds = |from| from == natural.header || natural.latches == [from];
    if exits.iter().any(|&(from, _)| bounds(from) && counter(from).is_some_and(is_short)) {
        return (Shape::Short, None);
    }
    match exits[..] {
        [(from, _)]
            if bounds(from)
                && natural
                    .entries(&body.graph)
                    .all(|(from, _)| body.blocks[from].terminator().callee().is_none()) =>
        {
            counter(from).map_or((Shape::Other, None), |counter| (Shape::Counted, Some(counter)))
        }
        _ => (Shape::Other, None),
    }
}

fn sample_function<'c>(module: &Module<'c>, function: Value<'c>, markers: &Markers<'c>, job: &Job) {
    let body = Body::read(function, markers);
    let dead_ends = plan::dead_ends(&body.graph, &body.facts);
    if body.graph.order.iter().all(|&node| !body.facts[node].updates || dead_ends[node]) {
        return;
    }
    let loops = body.graph.loops();
    let (shapes, counters): (Vec<_>, Vec<_>) =
        loops.iter().map(|natural| shape(module, &body, natural, &dead_ends)).unzip();
    let unroll = job.tuning.unroll_loops && job.tuning.level != OptLevel::O0;
    let plan = Planner::plan(&body.graph, &body.facts, &loops, &shapes, unroll);

    let mut rounds = HashMap::new();
    for &index in &plan.counted {
        let Some(counter) = counters[index] else { continue };
        let slot = Builder::before(body.blocks[0].instructions()[0]).alloca(module.int(64));
        for (from, _) in loops[index].entries(&body.graph) {
            let builder = Builder::before(body.blocks[from].terminator());
            builder.store(counter.rounds(&builder), slot);
        }
        rounds.insert(index, slot);
    }

    let demoted = demote::demote(&body, &plan.heads);
    let copies = Copies::make(&demoted, &plan, markers);
    let (site_of, site_count) = weave::number_sites(&plan);
    let sites = module.add_variable("pgokit.sites", module.int(32).array(site_count).zero());
    sites.set_thread_local(helpers::thread_local(module, job));
    // The linker's optimiser may inline the function, and then discard its group.
    if job.output != Output::LtoBitcode {
        sites.join_group_of(function);
    }
    let (weight, phase) = (demoted.slot(module.int(64)), demoted.slot(module.int(8)));
    let (plan, loops, demoted, copies, rounds) = (&plan, &loops[..], &demoted, &copies, &rounds);
    let (checks, samples) = (HashMap::new(), HashMap::new());
    Weaver {
        module,
        markers,
        plan,
        loops,
        demoted,
        copies,
        rounds,
        weight,
        phase,
        sites,
        site_of,
        checks,
        samples,
    }
    .weave();

    let weights = Weights { markers, demoted, copies, weight };
    plan.counted.iter().for_each(|&index| weights.promote(&loops[index], &body.graph));
    weights.apply();
}
