//! Which functions can take their weight from their callers, and an order to sample them in.

use std::collections::HashSet;

use super::body::{Body, calls_intrinsic};
use super::graph::Loop;
use crate::groups::is_local;
use crate::llvm::{Linkage, Module, Value};
use crate::{Job, OptLevel, Output, lanes};

/// The most loops, each in a function of its own, that a call may add to its caller's segment. A
/// function with more has a check of its own, or one rare call of it would weigh too much.
const MOST_NESTED: usize = 2;

/// The alignment that a call gives the stack on x86-64, in bytes.
const STACK_ALIGNMENT: u32 = 16;

/// The parameters that are passed in ways which a second function could not repeat.
const SPECIAL_PARAMETERS: [&str; 7] =
    ["byval", "inalloca", "preallocated", "nest", "swiftself", "swiftasync", "swifterror"];

/// How a function's code may be spread over others.
#[derive(Clone, Copy, Default)]
pub(super) struct Freedom {
    /// It can jump to a copy of itself, which leaves no frame on the stack.
    pub(super) can_forward: bool,
    /// Its callers in this module can call copies of it.
    pub(super) can_inherit: bool,
}

/// The functions, each after those that it calls. A call that closes a cycle comes too early to
/// pass a weight, so every cycle has a check.
pub(super) fn callees_first<'c>(functions: &[Value<'c>]) -> Vec<Value<'c>> {
    let callees =
        |function: Value<'c>| function.instructions().into_iter().filter_map(Value::direct_callee);
    let (mut order, mut waiting) = (Vec::new(), HashSet::<_>::from_iter(functions));
    for &root in functions {
        let mut stack = Vec::from_iter(waiting.remove(&root).then(|| (root, callees(root))));
        while let Some((function, rest)) = stack.last_mut() {
            if let Some(callee) = rest.find(|callee| waiting.remove(callee)) {
                stack.push((callee, callees(callee)));
            } else {
                order.push(*function);
                stack.pop();
            }
        }
    }
    order
}

impl Freedom {
    /// `later` has the functions that will be sampled after this one.
    pub(super) fn of<'c>(
        module: &Module<'c>,
        function: Value<'c>,
        later: &HashSet<Value<'c>>,
        job: &Job,
    ) -> Self {
        if job.tuning.level == OptLevel::O0 || !is_movable(function) {
            return Self::default();
        }
        // The x86-64 code generator makes no tail call from a function that returns in memory, or
        // that aligns its own stack. Elsewhere the weight needs one of the usual registers.
        let can_forward = !function.has_parameter_attribute("sret")
            && function.string_attribute("disable-tail-calls") != b"true"
            && (lanes::is_x86_64(module) && !aligns_stack(function)
                || module.triple().starts_with("aarch64") && function.parameters().len() < 4);
        let is_inner_call = |user: &Value<'c>| {
            user.direct_callee() == Some(function)
                && !user.arguments().contains(&function)
                && user.block().is_some_and(|block| later.contains(&block.function()))
        };
        let users = function.users();
        let can_inherit = is_final(module, function, job)
            && users.iter().any(is_inner_call)
            && (can_forward || is_local(function) && users.iter().all(is_inner_call));
        Self { can_forward, can_inherit }
    }
}

fn aligns_stack(function: Value) -> bool {
    let is_overaligned =
        |it: Value| it.slot_alignment().is_some_and(|bytes| bytes > STACK_ALIGNMENT);
    function.has_string_attribute("stackrealign")
        || function.has_attribute("alignstack")
        || function.instructions().into_iter().any(is_overaligned)
}

/// Whether every module that uses the function has an equivalent one, as for a C++ template.
pub(super) fn is_repeated(function: Value) -> bool {
    function.has_linkage(Linkage::LinkOnceOdr) || function.has_linkage(Linkage::WeakOdr)
}

/// Whether a call of the function is sure to run this body, whatever is linked or loaded with it.
fn is_final(module: &Module, function: Value, job: &Job) -> bool {
    let is_program =
        module.flag("PIC Level").unwrap_or(0) == 0 || module.flag("PIE Level").is_some();
    // Only Rust's bitcode becomes an object here, and nothing replaces a function by its mangled name.
    let name = function.name();
    let is_rust =
        job.output == Output::Object && (name.starts_with(b"_ZN") || name.starts_with(b"_R"));
    let is_bound = function.is_hidden() || is_program || is_rust;
    // lld's `--wrap` replaces even the calls in a function's own file, if they are never inlined.
    let may_be_wrapped = !is_rust && function.has_attribute("noinline");
    match function.has_group() {
        true => is_repeated(function) && is_bound,
        false => {
            is_local(function)
                || function.has_linkage(Linkage::External) && is_bound && !may_be_wrapped
        }
    }
}

/// Whether the body means the same in another function, with one more parameter.
fn is_movable(function: Value) -> bool {
    let special = ["naked", "optnone", "optdebug", "presplitcoroutine", "returns_twice"];
    function.has_usual_convention()
        && function.section().is_empty()
        && !special.iter().any(|name| function.has_attribute(name))
        && !SPECIAL_PARAMETERS.iter().any(|name| function.has_parameter_attribute(name))
        && !function.blocks().into_iter().any(|block| block.is_address_taken())
        && function.instructions().into_iter().all(|instruction| {
            let frames = ["returnaddress", "addressofreturnaddress", "frameaddress", "eh.dwarf."];
            !instruction.is_must_tail() && !calls_intrinsic(instruction, &frames)
        })
}

/// How deeply the loops of a call nest through heirs, unless that is too deep for an heir. Those
/// of one function share their ticks, and count as one.
pub(super) fn nesting<'a>(body: &Body, loops: impl Iterator<Item = &'a Loop>) -> Option<usize> {
    let in_loops =
        loops.flat_map(|natural| &natural.body).map(|&node| body.facts[node].nesting + 1);
    let deepest = body.facts.iter().map(|facts| facts.nesting).chain(in_loops).max();
    deepest.filter(|&deepest| deepest <= MOST_NESTED)
}
