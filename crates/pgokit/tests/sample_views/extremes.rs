//! Profiles at the limits: empty, all zero, saturated, and inlined as deep as is allowed.

use std::fmt::Write;

use pgokit_sampleprof::MAX_DEPTH;

use crate::{json, with_files};
use testkit::harness::{Scratch, lines};

/// Runs every view of the file `a`, and gives the text of `show` and of `overlap`.
fn every_view(scratch: &Scratch) -> (String, String) {
    scratch.write("counts", lines(":ir f 1 2 1 2 busy 1 1 18446744073709551613"));
    let flags = "--suppl-min-size-threshold=0 --instr-prof-cold-threshold=18446744073709551615";
    scratch.run(&format!("merge counts --supplement-instr-with-sample a {flags} -o p")).ok();
    scratch.run("report a --baseline a").ok();
    scratch.run("show --sample a --json --demangle").quiet();
    json(scratch, "overlap --sample a a --value-cutoff=0 --format json");
    let shown = scratch.run("show --sample a --detailed-summary --hot-func-list").quiet();
    (shown.text(), scratch.run("overlap --sample a a --value-cutoff=0").quiet().text())
}

#[test]
fn a_profile_without_functions_or_samples_has_a_sum_of_zero() {
    let scratch = with_files(&["f:0:0\n 1: 0 g:0\n 2: g:0\n"]);
    let nothing = "Sum of sample counts for profile a is 0.\n".repeat(2);
    let (shown, compared) = every_view(&scratch);
    assert!(shown.contains("0 out of 0 profile counts (0.00%)"));
    assert_eq!(compared, nothing);

    scratch.run("merge --sample a --function=none -o a").ok();
    let (shown, compared) = every_view(&scratch);
    assert!(shown.starts_with("Total functions: 0\n"));
    assert_eq!(compared, nothing);

    scratch.write("a", "");
    scratch.run("show --sample a").fails(&["empty"]);
    scratch.run("overlap --sample a a").fails(&["empty"]);
}

#[test]
fn sums_of_saturated_counts_do_not_wrap() {
    let text = "f:M:M\n 1: g:M\n  1: M\n 1: h:M\n  1: M g:M h:M\ng:M:M\n 1: M\n";
    let (shown, compared) = every_view(&with_files(&[&text.replace('M', &u64::MAX.to_string())]));
    assert!(shown.contains("36893488147419103230 out of 36893488147419103230 profile counts"));
    assert!(compared.contains("total samples in base profile: 55340232221128654845\n"));
    assert!(compared.contains("similarity: 100.000%\n"));
}

#[test]
fn the_deepest_inlining_fits_the_stack() {
    let mut text = "f:1:1\n".to_owned();
    for depth in 1..=MAX_DEPTH {
        writeln!(text, "{0}1: f:1\n{0} 2: 1", " ".repeat(depth)).unwrap();
    }
    let (shown, compared) = every_view(&with_files(&[&text]));
    assert_eq!(shown.matches("inlined callee").count(), MAX_DEPTH);
    assert!(compared.contains(&format!("overlap hot blocks: {MAX_DEPTH}\n")));
}
