//! Checking pgokit's fdata against that of LLVM's tool.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

/// Both have the same lines, in any order.
pub(super) fn same_lines(ours: &[u8], theirs: &[u8]) -> Result<String> {
    let (ours, theirs) = (sorted_lines(ours)?, sorted_lines(theirs)?);
    if let Some((ours, theirs)) = ours.iter().zip(&theirs).find(|(ours, theirs)| ours != theirs) {
        bail!("pgokit has `{ours}` where LLVM has `{theirs}`");
    }
    ensure!(ours.len() == theirs.len(), "pgokit has {} lines, LLVM {}", ours.len(), theirs.len());
    Ok(format!("all {} lines equal LLVM's", ours.len()))
}

/// Both have the same branches, except that pgokit may count more on forward edges within a
/// function. perf2bolt loses the edge after a call when the return is a recursive one. It also
/// takes a return from a library for an entry into the middle of a function.
pub(super) fn apart_from_continuations(ours: &[u8], theirs: &[u8]) -> Result<String> {
    let (ours, theirs) = (branches(ours)?, branches(theirs)?);
    let missing = Vec::from_iter(theirs.keys().filter(|branch| !ours.contains_key(*branch)));
    if let Some(branch) = missing.iter().find(|branch| !is_inner_entry(branch)) {
        bail!("pgokit lacks `{branch}`");
    }
    let mut different = 0;
    for (branch, &our_counts) in &ours {
        let their_counts = theirs.get(branch).copied();
        if their_counts != Some(our_counts) {
            let [mispredicted, count] = their_counts.unwrap_or_default();
            ensure!(
                our_counts[0] == mispredicted && our_counts[1] > count && is_forward_edge(branch),
                "`{branch}` has the counts {our_counts:?} from pgokit, {:?} from LLVM",
                [mispredicted, count]
            );
            different += 1;
        }
    }
    Ok(format!(
        "{different} of {} lines differ from LLVM's, each a forward edge within a function on \
         which pgokit counts more, and LLVM has {} false entries",
        ours.len(),
        missing.len()
    ))
}

fn sorted_lines(fdata: &[u8]) -> Result<Vec<&str>> {
    let mut lines: Vec<_> = str::from_utf8(fdata)?.lines().collect();
    ensure!(!lines.is_empty(), "a profile is empty");
    lines.sort_unstable();
    Ok(lines)
}

/// Each branch's mispredictions and count.
fn branches(fdata: &[u8]) -> Result<BTreeMap<&str, [u64; 2]>> {
    let mut branches = BTreeMap::<_, [u64; 2]>::new();
    for line in sorted_lines(fdata)? {
        let mut fields = line.rsplitn(3, ' ');
        let mut field = || fields.next().with_context(|| format!("`{line}` is not a branch"));
        let (count, mispredicted): (u64, u64) = (field()?.parse()?, field()?.parse()?);
        let sum = branches.entry(field()?).or_default();
        *sum = [sum[0] + mispredicted, sum[1] + count];
    }
    Ok(branches)
}

fn is_inner_entry(branch: &str) -> bool {
    branch.starts_with("0 [unknown] 0 1 ") && !branch.ends_with(" 0")
}

fn is_forward_edge(branch: &str) -> bool {
    let ["1", source, from, "1", target, to] = branch.split(' ').collect::<Vec<_>>()[..] else {
        return false;
    };
    let offsets = [from, to].map(|offset| u64::from_str_radix(offset, 16));
    source == target && matches!(offsets, [Ok(from), Ok(to)] if from < to)
}

#[cfg(test)]
mod tests {
    use super::*;

    const THEIRS: &str = "1 f 4 1 f 9 1 5\n1 f 10 1 f 9 0 5\n1 f 4 1 g 9 0 5\n";

    #[test]
    fn only_entries_into_the_middle_of_a_function_may_be_missing() {
        for (offset, excused) in [("9", true), ("0", false)] {
            let theirs = format!("{THEIRS}0 [unknown] 0 1 f {offset} 0 5\n");
            assert_eq!(
                apart_from_continuations(THEIRS.as_bytes(), theirs.as_bytes()).is_ok(),
                excused
            );
        }
    }

    #[test]
    fn only_larger_counts_on_forward_edges_are_excused() {
        for (old, new, excused) in [
            ("f 9 1 5", "f 9 1 6", true),
            ("f 9 1 5", "f 9 1 5\n1 f 9 1 f 10 0 1", true),
            ("f 9 1 5", "f 9 1 4", false),
            ("f 9 1 5", "f 9 2 6", false),
            ("f 9 0 5", "f 9 0 6", false),
            ("g 9 0 5", "g 9 0 6", false),
            ("1 f 4 1 g 9 0 5\n", "", false),
        ] {
            let ours = THEIRS.replace(old, new);
            let result = apart_from_continuations(ours.as_bytes(), THEIRS.as_bytes());
            assert_eq!(result.is_ok_and(|text| text.starts_with("1 of")), excused, "{ours}");
            assert!(same_lines(ours.as_bytes(), THEIRS.as_bytes()).is_err());
        }
    }
}
