//! C programs with shapes, and one edit each. Training again gives the right answer.

use serde_json::Value;

use crate::project::{Project, counters, number, text};
use testkit::harness::Expect;
use testkit::harness::ir::entry_counts;

const HEAD: &str = "
#define KEEP __attribute__((noinline))
volatile int sink, never;
KEEP void left(int x) { sink = x; }
KEEP void right(int x) { sink = -x; }
KEEP void third(int x) { sink = x * x; }
";
const MAIN: &str = "int main(void) { for (int i = 0; i < 10000; i++) work(i); }";

/// Trains both versions of `work`, and rebases the old profile.
fn rebased(old: &str, new: &str) -> (Project, Value) {
    let project = Project::new();
    project.train_c("old", "app.c", &[HEAD, old, MAIN].concat());
    project.train_c("new", "app.c", &[HEAD, new, MAIN].concat());
    let report = project.rebase();
    (project, report)
}

#[track_caller]
fn record(project: &Project, profile: &str, name: &str) -> Value {
    let mut records = project.records(profile).into_iter();
    records.find(|((it, _), _)| it == name).expect(name).1
}

#[track_caller]
fn assert_as_trained(project: &Project, name: &str) {
    assert_eq!(record(project, "rebased.profdata", name), record(project, "new.profdata", name));
}

/// The reason and the outcome that a report gives for a function.
#[track_caller]
fn fate<'a>(report: &'a Value, name: &str) -> (&'a str, &'a str) {
    let mut functions = report["functions"].as_array().unwrap().iter();
    let function = functions.find(|it| it["name"] == name).expect(name);
    (text(&function["reason"]), text(&function["outcome"]))
}

#[test]
#[ignore = "needs clang-22"]
fn a_new_check_keeps_the_counts_and_the_result_can_be_rebased_again() {
    let old =
        "KEEP void work(int x) { if (x % 10) left(x); else right(x); if (x % 4 == 0) third(x); }";
    let new = old.replace("if (x % 4", "if (never) __builtin_trap(); if (x % 4");
    let (project, report) = rebased(old, &new);
    assert_eq!(fate(&report, "work"), ("changed", "inferred"));
    assert_eq!(report["share_after_rebase"], 1.0);
    assert_as_trained(&project, "work");

    let flags = ["-O2", "-fprofile-use=rebased.profdata", "-Werror", "-S", "-emit-llvm", "-o-"];
    let ir = project.0.command("clang-22").args(flags).arg("app.c").succeeds().text();
    assert_eq!(entry_counts(&ir, "work"), [Some(10_000)]);

    project.json("rebase rebased.profdata --binary old -o back.profdata");
    assert_eq!(project.records("back.profdata"), project.records("old.profdata"));
}

#[test]
#[ignore = "needs clang-22"]
fn blocks_that_change_places_under_one_hash_take_their_counts_along() {
    let (first, second) = ("if (x % 100 == 0) left(x);", "if (x > 500) right(x);");
    let work = |a, b| format!("KEEP void work(int x) {{ {a} third(x); {b} }}");
    let (project, report) = rebased(&work(first, second), &work(second, first));
    let hash = |profile| record(&project, profile, "work")["cfg_hash"].clone();
    assert_eq!(hash("old.profdata"), hash("new.profdata"));
    assert_eq!(fate(&report, "work"), ("changed", "inferred"));
    assert_as_trained(&project, "work");
}

#[test]
#[ignore = "needs clang-22"]
fn renumbered_cases_follow_their_code() {
    let work = |[a, b, c]: [u32; 3]| {
        format!(
            "volatile char codes[8] = {{{a}, {a}, {a}, {a}, {a}, {b}, {b}, {c}}};
             KEEP void work(int x) {{ switch (codes[x & 7]) {{
               case {a}: left(x); break; case {b}: right(x); break; case {c}: third(x); break; }} }}"
        )
    };
    let new = work([3, 1, 2]).replace("break; }", "break; case 4: __builtin_trap(); }");
    assert_as_trained(&rebased(&work([1, 2, 3]), &new).0, "work");
}

#[test]
#[ignore = "needs clang-22"]
fn a_new_fast_path_is_not_cold_and_nor_is_what_it_calls() {
    let old =
        "KEEP void work(int x) { if (x % 10) left(x); else right(x); sink = 7 * x; sink = 9; }";
    let new = old.replace("{ if", "{ if (x & 1) { third(x); return; } if");
    let (project, _) = rebased(old, &new);
    assert!(counters(&record(&project, "rebased.profdata", "work")).iter().all(|&it| it > 0.0));
    assert_eq!(counters(&record(&project, "old.profdata", "third")), [0.0]);
    assert!(project.records("rebased.profdata").keys().all(|(name, _)| name != "third"));
}

#[test]
#[ignore = "needs clang-22"]
fn selects_and_call_targets_follow_an_edit_and_a_renaming() {
    let old = "
        KEEP void often(int x) { for (int i = 0; i < x % 5; i++) sink = i * 77 + x; if (x % 9) sink = x / 3; }
        void (*volatile handlers[2])(int) = {often, right};
        KEEP void work(int x) { handlers[x % 10 == 0](x); left(x % 8 ? 19 * x : never); sink = x > 99 ? 5 : 70; }";
    let new = old
        .replace("often", "mostly")
        .replace("{ handlers", "{ if (never) __builtin_trap(); handlers");
    let (project, report) = rebased(old, &new);
    assert_eq!(fate(&report, "often"), ("renamed", "exact"));
    assert_eq!(project.records("rebased.profdata"), project.records("new.profdata"));
}

#[test]
#[ignore = "needs clang-22"]
fn counts_follow_a_callee_into_its_caller_and_out_again() {
    let work = |attribute| {
        format!(
            "{attribute} static void step(int x) {{ if (x % 7 == 0) left(x); if (x > 900) right(x); sink = x ^ 5; }}
             KEEP void work(int x) {{ if (x % 4 == 0) third(x); step(x); if (x < 30) sink = 3 * x; }}"
        )
    };
    let (project, report) = rebased(&work("KEEP"), &work("__attribute__((always_inline))"));
    assert_eq!(fate(&report, "app.c;step"), ("gone", "inferred"));
    assert_eq!(project.records("rebased.profdata"), project.records("new.profdata"));

    project.json("rebase new.profdata --binary old -o back.profdata");
    assert_eq!(project.records("back.profdata"), project.records("old.profdata"));
}

#[test]
#[ignore = "needs clang-22"]
fn a_rewritten_function_is_left_out_even_if_its_hash_is_the_same() {
    let old =
        "KEEP void work(int x) { if (x % 10 == 0) { left(x * 3); right(x + 9); third(x >> 2); } }";
    let new = "volatile double a, b; KEEP void work(int x) { if (a * b < 2.5 / x) { a = b / 3.5; b = a * a - 1; } }";
    let (project, report) = rebased(old, new);
    let hash = |profile| record(&project, profile, "work")["cfg_hash"].clone();
    assert_eq!(hash("old.profdata"), hash("new.profdata"));
    assert_eq!(fate(&report, "work"), ("changed", "lost"));
    assert_ne!(hash("rebased.profdata"), hash("new.profdata"));

    let again = project.json("check rebased.profdata --binary new");
    assert_eq!(again["lost"]["count"], report["lost"]["count"]);
    assert!(number(&again["lost"]["count"]) >= 10_000.0);
}
