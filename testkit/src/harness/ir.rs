//! Reading profile counts back out of the textual IR that a compiler emitted.

use super::sandbox::{C, CPP};

/// The entry count of each defined function whose symbol contains `name`, in ascending order.
/// A function that took nothing from the profile gives `None`.
pub fn entry_counts(ir: &str, name: &str) -> Vec<Option<u64>> {
    let definitions = ir.lines().filter(|line| line.starts_with("define "));
    let mut counts: Vec<_> = definitions
        .filter(|line| symbol(line).is_some_and(|symbol| symbol.contains(name)))
        .map(|line| entry_count(ir, line))
        .collect();
    counts.sort();
    counts
}

fn symbol(definition: &str) -> Option<&str> {
    Some(definition.split_once('@')?.1.split_once('(')?.0)
}

/// Follows `define ... !prof !7 {` to `!7 = !{!"function_entry_count", i64 137}`.
fn entry_count(ir: &str, definition: &str) -> Option<u64> {
    let node = definition.split_once(" !prof ")?.1.split(' ').next()?;
    let prefix = format!("{node} = !{{!\"function_entry_count\", i64 ");
    let count = ir.lines().find_map(|line| line.strip_prefix(&prefix))?;
    count.split([',', '}']).next()?.parse().ok()
}

/// Checks the IR of the C or C++ example against the counts that follow from its source, after
/// one run with each of `runs` as the argument.
#[track_caller]
pub fn assert_entry_counts(ir: &str, source: &str, runs: &[u64]) {
    let rounds = runs.iter().sum();
    let expected = match source {
        C => [("decide", rounds), ("classify", rounds), ("never_called", 0)],
        CPP => [("_Z4makei", rounds), ("_Z7measure", rounds), ("_ZL6wanted", rounds)],
        _ => panic!("no counts are known for {source}"),
    };
    for (name, count) in expected.into_iter().chain([("main", runs.len() as u64)]) {
        assert_eq!(entry_counts(ir, name), [Some(count)], "entry count of {name} in {source}");
    }
}
