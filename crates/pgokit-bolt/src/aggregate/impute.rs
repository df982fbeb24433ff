//! Guessing the run that followed the newest branch of a stack.

use foldhash::HashMap;
use pgokit_binary::Address;
use pgokit_perf::{Hits, OUTSIDE, Trace};

use super::Code;
use crate::recorded::Error;

/// Gives each trace that has no end the mean length of the runs after the same
/// branch. With none to go by, the run is one instruction.
pub(super) fn fall_throughs(traces: &mut [(Trace, Hits)], code: &Code) -> Result<(), Error> {
    let key = |trace: &Trace| (trace.origin.address(), trace.start);
    let mut known = HashMap::<_, (i128, i128)>::default();
    for (trace, hits) in &*traces {
        let Some(end) = trace.end else { continue };
        let (bytes, runs) = known.entry(key(trace)).or_default();
        let length = if end == OUTSIDE { 0 } else { i128::from(end.0) - i128::from(trace.start.0) };
        *bytes = bytes.saturating_add(length.saturating_mul(hits.count.into()));
        *runs += i128::from(hits.count);
    }
    for (trace, _) in
        traces.iter_mut().filter(|(trace, _)| trace.end.is_none() && trace.start != OUTSIDE)
    {
        let length = match known.get(&key(trace)) {
            Some(&(bytes, runs)) if bytes > 0 => (bytes / runs) as u64,
            _ => u64::from(code.flow_at(trace.start)?.is_none()),
        };
        trace.end = Some(Address(trace.start.0.saturating_add(length)));
    }
    Ok(())
}
