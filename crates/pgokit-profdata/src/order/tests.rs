use std::collections::HashMap;
use std::fmt::Write;
use std::process::Command;

use md5::{Digest, Md5};
use rand_mt::Mt;

use super::{order, page_fault_area};

/// Traces of functions named `f0`, `f1` and so on, by their numbers.
type Traces = Vec<Vec<usize>>;

fn name_hash(function: usize) -> u64 {
    u64::from_le_bytes(Md5::digest(format!("f{function}"))[..8].try_into().unwrap())
}

/// Traces that resemble each other as runs of one program do: each follows the
/// functions' numbers to within `jitter`, and leaves some out or repeats them.
fn random_traces(seed: u32, functions: usize, traces: usize, jitter: usize) -> Traces {
    let mut random = Mt::new(seed);
    let mut below = move |limit: usize| random.next_u32() as usize % limit;
    (0..traces)
        .map(|_| {
            let percent = 5 + below(96);
            let mut calls = vec![(below(functions), below(functions))];
            for function in 0..functions {
                if below(100) < percent {
                    calls.push((function + below(jitter), function));
                }
            }
            calls.sort_unstable();
            calls.into_iter().map(|(_, function)| function).collect()
        })
        .collect()
}

/// The order from all but the last `held_out` traces, and its area on those.
fn ours(traces: &Traces, held_out: usize) -> (Vec<usize>, u64) {
    let numbers: HashMap<_, _> = traces.iter().flatten().map(|&f| (name_hash(f), f)).collect();
    let hashed: Vec<Vec<u64>> =
        traces.iter().map(|trace| trace.iter().map(|&f| name_hash(f)).collect()).collect();
    let slices: Vec<&[u64]> = hashed.iter().map(Vec::as_slice).collect();
    let (training, test) = slices.split_at(slices.len() - held_out);
    let order = order(training);
    (order.iter().map(|hash| numbers[hash]).collect(), page_fault_area(&order, test))
}

fn reference(traces: &Traces, held_out: usize) -> (Vec<usize>, f64) {
    let mut text = format!(":ir\n:temporal_prof_traces\n{0}\n{0}\n", traces.len());
    for (at, trace) in traces.iter().enumerate() {
        let names: Vec<_> = trace.iter().map(|f| format!("f{f}")).collect();
        // The weights differ, to show that they have no effect.
        writeln!(text, "{}\n{}", 1 + at * at, names.join(",")).unwrap();
    }
    for function in 0..=*traces.iter().flatten().max().unwrap() {
        writeln!(text, "f{function}\n1\n1\n1\n").unwrap();
    }
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let output = Command::new("llvm-profdata-22")
        .args(["order", &format!("--num-test-traces={held_out}")])
        .arg(file.path())
        .output()
        .expect("llvm-profdata-22 is not installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let stdout = String::from_utf8(output.stdout).unwrap();
    let order = stdout.lines().filter_map(|line| line.strip_prefix('f')?.parse().ok()).collect();
    let area = stdout.lines().find_map(|line| line.split_once("fault curve: ")?.1.parse().ok());
    (order, area.unwrap_or(0.0))
}

#[test]
fn no_calls_give_an_empty_order() {
    assert_eq!(order(&[]), []);
    assert_eq!(order(&[&[], &[]]), []);
    assert_eq!(page_fault_area(&[], &[&[1, 2]]), 0);
}

#[test]
fn a_single_trace_keeps_its_order_without_repeats() {
    assert_eq!(order(&[&[9, 3, 9, u64::MAX, 0, 3]]), [9, 3, u64::MAX, 0]);
}

#[test]
fn area_counts_touched_pages_at_each_known_call() {
    let order: Vec<u64> = (0..100).collect();
    assert_eq!(page_fault_area(&order, &[&[0, 31, 32, 500, 1], &[99]]), (1 + 1 + 2 + 2) + 1);
}

/// `random_traces` arguments, the area for one held-out trace, and the order,
/// as llvm-profdata 22 printed them.
fn golden_cases() -> impl Iterator<Item = (Traces, u64, Vec<usize>)> {
    include_str!("golden.txt").lines().filter(|line| !line.starts_with('#')).map(|line| {
        let numbers: Vec<usize> = line.split_whitespace().map(|n| n.parse().unwrap()).collect();
        let (&[seed, functions, traces, jitter, area], order) =
            numbers.split_first_chunk().unwrap();
        (random_traces(seed as u32, functions, traces, jitter), area as u64, order.to_vec())
    })
}

#[test]
fn matches_recorded_llvm_orders() {
    assert_ne!(golden_cases().count(), 0);
    for (traces, area, order) in golden_cases() {
        assert_eq!(ours(&traces, 1), (order, area));
    }
}

#[test]
#[ignore = "needs llvm-profdata-22"]
fn matches_llvm_on_random_traces() {
    for (traces, area, order) in golden_cases() {
        assert_eq!(reference(&traces, 1), (order, area as f64));
    }
    let small = (0..150).map(|n| (1 + n, 1 + n % 11));
    let large = [(700, 60), (1500, 25), (3000, 12), (6000, 5), (40_000, 4)];
    for (seed, (functions, count)) in small.chain(large).enumerate() {
        let jitter = [1, 8, functions, 20 * functions][seed % 4];
        let traces = random_traces(seed as u32, functions, count, jitter);
        let held_out = seed % count.min(3);
        let (order, area) = ours(&traces, held_out);
        let (expected_order, expected_area) = reference(&traces, held_out);
        assert!(order == expected_order, "seed {seed}: {functions} functions in {count} traces");
        // LLVM prints seven digits.
        assert!((area as f64 - expected_area).abs() <= expected_area * 1e-6, "seed {seed}");
    }
}
