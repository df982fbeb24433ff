//! Line counts against llvm-cov's, from a coverage build of the same run.
//!
//! These differences are allowed:
//! - A line with no code, or only a jump, has no count of ours.
//! - A closing brace has the count of the return or the clean-up that is there.
//! - llvm-cov does not see an exception leave a `try`, nor the last test of a `for` in Rust. Such
//!   lines state their count in a comment.
//! - A function that a call did not return to is marked as estimated, and is off by those calls.

use std::collections::BTreeMap;

use crate::{Project, counts_in, line_of};

struct Expected<'a> {
    /// Parts of the lines that must have a count.
    counted: &'a [&'a str],
    /// The functions that are estimated, and how many calls did not return.
    estimated: (&'a [&'a str], u64),
}

/// Runs a coverage build of `file`.
fn coverage(project: &Project, compiler: &str, file: &str) -> BTreeMap<usize, u64> {
    let tracefile = project.run(&format!(
        "{compiler} {file} -o covered; LLVM_PROFILE_FILE=covered.profraw ./covered
         llvm-profdata-22 merge covered.profraw -o covered.profdata
         llvm-cov-22 export -format=lcov covered -instr-profile=covered.profdata"
    ));
    counts_in(&tracefile, file)
}

#[track_caller]
fn compare(project: &Project, file: &str, theirs: &BTreeMap<usize, u64>, expected: &Expected) {
    let (source, ours) = (project.text(file), project.counts("raw", file));
    let listing = project.run("pgokit annotate raw --topn 0");
    assert!(listing.starts_with("Counts are exact."), "{listing}");
    let (estimated, unreturned) = expected.estimated;
    let headings = listing.split("\n\n").filter_map(|function| function.lines().next());
    let marked = headings.filter(|it| it.contains("(estimated: some of its calls did not return)"));
    let mut marked = Vec::from_iter(marked.map(|it| it.split([' ', ',', '(']).nth(2).unwrap()));
    marked.sort_unstable();
    if file.ends_with(".rs") {
        // The panic passes through a closure and the standard library, unless those are inlined.
        marked.retain(|name| name.starts_with("lines::") && !name.ends_with("{{closure}}"));
    }
    assert_eq!(marked, estimated);

    let (mut slack, mut compared) = (0, 0);
    for (number, text) in (1..).zip(source.lines()) {
        if text.ends_with('{') && !text.starts_with(' ') {
            let is_estimated = estimated.iter().any(|name| text.contains(&format!(" {name}(")));
            slack = if is_estimated { unreturned } else { 0 };
        }
        let stated = text.split_once("// runs ").map(|it| it.1.trim_end_matches(" times"));
        let right = stated.map(|it| it.parse().unwrap()).or(theirs.get(&number).copied());
        if let Some((count, right)) = ours.get(&number).zip(right).filter(|_| text.trim() != "}") {
            assert!(
                count.abs_diff(right) <= slack,
                "{file}:{number}: {count}, not {right}\n{listing}"
            );
            compared += 1;
        }
    }
    assert!(compared > 15, "only {compared} lines have counts");
    for text in expected.counted {
        assert!(ours.contains_key(&line_of(&source, text)), "`{text}` has no count\n{listing}");
    }
}

fn compare_clang(file: &str, driver: &str, expected: &Expected) {
    let project = Project::with(&[&format!("annotate/{file}")]);
    let flags = "-fprofile-instr-generate -fcoverage-mapping";
    let theirs = coverage(&project, &format!("{driver}-22 {flags}"), file);
    for build in ["22 -O0", "22 -O2 -g", "19 -O2", "16 -O2"] {
        project.run(&format!(
            "rm -rf raw; pgokit cc --sampling off -- {driver}-{build} {file}; ./a.out"
        ));
        compare(&project, file, &theirs, expected);
    }
}

#[test]
#[ignore = "needs clang 16, 19 and 22, and llvm-cov 22"]
fn c_has_the_counts_of_llvm_cov() {
    let counted = [
        "sink = value;",
        "i < limit",
        "return value / 2",
        "sink = sink / 2",
        "TWICE(note",
        "CLAMP(value);",
        "abort()",
        "drain();",
        "sum_to(3)",
        "longjmp(",
        "exit(0)",
        "int early",
        "&& sink < 400",
    ];
    compare_clang(
        "lines.c",
        "clang",
        &Expected { counted: &counted, estimated: (&["check_all", "main"], 2) },
    );
}

#[test]
#[ignore = "needs clang 16, 19 and 22, and llvm-cov 22"]
fn cpp_has_the_counts_of_llvm_cov() {
    let counted = [
        "sink = best",
        "action(i)",
        "sink = 1;",
        "throw value",
        "runs 30",
        "sink = thrown",
        "measure(Circle",
    ];
    compare_clang(
        "lines.cpp",
        "clang++",
        &Expected { counted: &counted, estimated: (&["unguarded"], 5) },
    );
}

#[test]
#[ignore = "needs llvm-cov 22"]
fn rust_has_the_counts_of_llvm_cov() {
    let project = Project::with(&["annotate/lines.rs"]);
    let manifest =
        "[package]\nname = 'lines'\nedition = '2021'\n[[bin]]\nname = 'lines'\npath = 'lines.rs'\n";
    project.0.write("Cargo.toml", manifest);
    let theirs = coverage(&project, "rustc --edition 2021 -Cinstrument-coverage", "lines.rs");
    let counted = [
        "count + 1",
        "0 => note",
        "note(value + 1)",
        "checked_sub",
        "resume_unwind",
        "classify(value))",
    ];
    for profile in ["dev", "release"] {
        project.run(&format!("rm -rf raw; pgokit cargo --sampling off -- run --profile {profile}"));
        compare(
            &project,
            "lines.rs",
            &theirs,
            &Expected { counted: &counted, estimated: (&[], 0) },
        );
    }
}
