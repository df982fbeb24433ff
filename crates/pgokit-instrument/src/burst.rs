//! Burst sampling: each update runs only in the first part of each period.

use std::collections::HashMap;

use crate::lanes::{self, Lanes};
use crate::llvm::{Builder, Module};
use crate::{Burst, Error, Job, helpers, updates};

/// A 16-bit position wraps to zero after this many steps, with no test.
const FAST_PERIOD: u32 = 1 << 16;

/// A thread watches its position for this many loads in each period, to see whether another
/// thread changes it. A short period gets fewer.
const WATCHED_LOADS: u32 = 256;

/// Puts each update behind the test. The helpers are left to be inlined.
pub(crate) fn apply(module: &Module, burst: Burst, job: &Job) -> Result<(), Error> {
    let increments = updates::increments(module);
    let calls = [("target", updates::TARGET), ("size", updates::SIZE)]
        .map(|(helper, entry)| (helper, updates::calls(module, entry)));
    if increments.is_empty() && calls.iter().all(|(_, calls)| calls.is_empty()) {
        return Ok(());
    }
    let lanes = Lanes { count: lanes::MOST, bytes: 4 };
    helpers::define(
        module,
        &lanes.text(module, &(state(module, burst, &lanes) + &text(burst, job))),
    )?;

    let (count, find) = (helpers::get(module, "count")?, helpers::get(module, "find")?);
    // Each function finds its lane once, and keeps it in a stack slot.
    let mut slots = HashMap::new();
    for increment in increments {
        let Some(block) = increment.instruction.block() else { continue };
        let slot = *slots.entry(block.function()).or_insert_with(|| {
            let start = block.function().blocks()[0].instructions();
            let slot = Builder::before(start[0]).alloca(find.ty());
            let builder = Builder::before(start[0]);
            builder.store(builder.call(find, &[]), slot);
            slot
        });
        let arguments = [slot, increment.address, increment.step];
        Builder::before(increment.instruction).call(count, &arguments);
        increment.instruction.erase();
    }
    for (helper, calls) in calls {
        let helper = helpers::get(module, helper)?;
        for call in calls {
            let callee = call.callee();
            call.map_operands(|operand| (Some(operand) == callee).then_some(helper));
        }
    }
    Ok(())
}

fn bits(burst: Burst) -> u32 {
    if burst.period() <= FAST_PERIOD { 16 } else { 32 }
}

/// The lanes, which hold one position each. A program and its libraries share them, as they share
/// LLVM's variable. The width is in the name, so that other periods do not disturb a position.
///
/// A library's `ifunc` resolver may run before the shared symbol is bound, and uses a private one.
fn state(module: &Module, burst: Burst, lanes: &Lanes) -> String {
    let name = format!("__pgokit_positions_{}", bits(burst));
    let variable = lanes.variable(", comdat");
    // Where it can, the optimiser should see that a position is none of the program's variables.
    let early = match module.flag("PIC Level") {
        Some(1..) => format!("getelementptr i8, ptr @{name}_early, i32 0"),
        _ => lanes::address(module, &format!("@{name}_early")),
    };
    format!(
        r#"${name} = comdat any
           ${name}_early = comdat any
           @{name} = weak {variable}
           @{name}_early = weak hidden {variable}
           define ptr @pgokit.state() alwaysinline nounwind {{
             %bound = call ptr asm "", "=r,0"(ptr @{name}) nounwind willreturn memory(none)
             %is.early = icmp eq ptr %bound, null
             %early = {early}
             %state = select i1 %is.early, ptr %early, ptr @{name}
             ret ptr %state
           }}
        "#
    ) + &lanes.listing(&format!("@{name}"), "null", burst.period())
}

/// Instructions that take `%now` and `%next`, one more. They set `%due`, and `%kept` to store.
fn step(burst: Burst) -> String {
    let (int, last, period) = (format!("i{}", bits(burst)), burst.length() - 1, burst.period());
    let in_burst = format!("%due = icmp ule {int} %now, {last}");
    let wrap = format!("%kept = add {int} %next, 0");
    let reset = |flag: &str| {
        format!(
            "{flag} = icmp uge {int} %next, {period}
             %kept = select i1 {flag}, {int} 0, {int} %next"
        )
    };
    match (burst.length() == 1, period == FAST_PERIOD) {
        (false, false) => format!("{in_burst}\n{}", reset("%over")),
        (false, true) => format!("{in_burst}\n{wrap}"),
        (true, false) => reset("%due"),
        (true, true) => format!("%due = icmp eq {int} %next, 0\n{wrap}"),
    }
}

fn text(burst: Burst, job: &Job) -> String {
    let (int, step) = (format!("i{}", bits(burst)), step(burst));
    let (counted, skipped) = (burst.length(), burst.period() - burst.length());
    // The last update of a burst is the one that a thread watches.
    let last = if counted == 1 { burst.period() - 1 } else { counted - 1 };
    let loads = (burst.period() / WATCHED_LOADS).clamp(1, WATCHED_LOADS);
    let guarded = |name: &str, parameters: &str, update: &str| {
        format!(
            "define void @pgokit.{name}(ptr %lane.at, {parameters}) alwaysinline nounwind {{
               %lane = load ptr, ptr %lane.at
               %position = getelementptr i8, ptr %lane, i32 FIRST
               %now = load {int}, ptr %position
               %next = add {int} %now, 1
               {step}
               store {int} %kept, ptr %position
               br i1 %due, label %update, label %done, !prof !0
             update:
               {update}
               %is.last = icmp eq {int} %now, {last}
               br i1 %is.last, label %watch, label %done
             watch:
               %moved = call RARE ptr @pgokit.watch()
               store ptr %moved, ptr %lane.at
               br label %done
             done:
               ret void
             }}\n"
        )
    };
    let value = |name: &str, entry: &str| {
        let parameters = "i64 %value, ptr %data, i32 %site";
        let call = format!("call void @{entry}({parameters}) nounwind");
        format!(
            "declare void @{entry}(i64, ptr, i32)
             define void @pgokit.{name}({parameters}) alwaysinline nounwind {{
               %lane.at = alloca ptr
               %lane = call ptr @pgokit.find()
               store ptr %lane, ptr %lane.at
               call void @pgokit.{name}.in(ptr %lane.at, {parameters})
               ret void
             }}\n"
        ) + &guarded(&format!("{name}.in"), parameters, &call)
    };
    // A thread leaves its lane only on proof that another is running in it. One thread therefore
    // has one position, however deep its stack, and whichever stacks it switches between.
    format!(
        r#"!0 = !{{!"branch_weights", i32 {counted}, i32 {skipped}}}
           define RARE ptr @pgokit.watch() noinline nounwind uwtable {{
           start:
             %lane = call ptr @pgokit.find()
             %position = getelementptr i8, ptr %lane, i32 FIRST
             %before = load volatile {int}, ptr %position
             br label %look
           look:
             %left = phi i32 [ {loads}, %start ], [ %fewer, %same ]
             %now = load volatile {int}, ptr %position
             %is.same = icmp eq {int} %now, %before
             br i1 %is.same, label %same, label %move
           same:
             %fewer = sub i32 %left, 1
             %is.done = icmp eq i32 %fewer, 0
             br i1 %is.done, label %stay, label %look
           stay:
             ret ptr %lane
           move:
             %state = call ptr @pgokit.state()
             %slot = call i32 @pgokit.slot()
             %offset = call WORD @pgokit.move(ptr %state, i32 %slot)
             %moved = getelementptr i8, ptr %state, WORD %offset
             ret ptr %moved
           }}
        "#
    ) + &guarded("count", "ptr %counter, i64 %step", helpers::addition(job))
        + &value("target", updates::TARGET)
        + &value("size", updates::SIZE)
}
