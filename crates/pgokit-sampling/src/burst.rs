//! Burst sampling: each update runs only in the first part of each period.

use crate::llvm::{Builder, Module, Value};
use crate::{Burst, Error, Job, helpers, updates};

/// A 16-bit position wraps to zero after this many steps, with no test.
const FAST_PERIOD: u32 = 1 << 16;

/// Puts each update in `functions` behind the test. The helpers are left to be inlined.
pub(crate) fn apply<'c>(
    module: &Module<'c>,
    functions: &[Value<'c>],
    burst: Burst,
    job: &Job,
) -> Result<(), Error> {
    let increments = updates::increments(functions);
    let calls = [("target", updates::TARGET), ("size", updates::SIZE)]
        .map(|(helper, entry)| (helper, updates::calls(module, functions, entry)));
    if increments.is_empty() && calls.iter().all(|(_, calls)| calls.is_empty()) {
        return Ok(());
    }
    helpers::define(module, &text(burst, job))?;
    if let Some(position) = module.variable(&position_name(burst)) {
        position.set_thread_local(helpers::thread_local(module, job));
    }

    let count = helpers::get(module, "count")?;
    for increment in increments {
        Builder::before(increment.instruction).call(count, &[increment.address, increment.step]);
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

/// The width is in the name, so that objects built with other periods cannot overrun it.
fn position_name(burst: Burst) -> String {
    format!("__pgokit_burst_{}", bits(burst))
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
    let (int, position, step) = (format!("i{}", bits(burst)), position_name(burst), step(burst));
    let (counted, skipped) = (burst.length(), burst.period() - burst.length());
    let guarded = |name: &str, parameters: &str, update: &str| {
        format!(
            "define void @pgokit.{name}({parameters}) alwaysinline nounwind {{
               %now = load {int}, ptr @{position}
               %next = add {int} %now, 1
               {step}
               store {int} %kept, ptr @{position}
               br i1 %due, label %update, label %done, !prof !0
             update:
               {update}
               br label %done
             done:
               ret void
             }}\n"
        )
    };
    let value = |name: &str, entry: &str| {
        let parameters = "i64 %value, ptr %data, i32 %site";
        format!("declare void @{entry}(i64, ptr, i32)\n")
            + &guarded(name, parameters, &format!("call void @{entry}({parameters}) nounwind"))
    };
    format!(
        "${position} = comdat any
         @{position} = weak thread_local global {int} 0, comdat
         !0 = !{{!\"branch_weights\", i32 {counted}, i32 {skipped}}}\n"
    ) + &guarded("count", "ptr %counter, i64 %step", helpers::addition(job))
        + &value("target", updates::TARGET)
        + &value("size", updates::SIZE)
}
