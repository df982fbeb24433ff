//! The other formats, in the tools that they are for.

use crate::{Project, assert_has};

#[test]
#[ignore = "needs lcov"]
fn lcov_and_genhtml_read_the_tracefile() {
    let project = Project::stored();
    let summary = project.shell(
        "pgokit annotate version-2.profdata --format lcov -o app.info
         genhtml --quiet --branch-coverage app.info -o pages
         lcov --rc lcov_branch_coverage=1 --summary app.info",
    );
    assert_has(&summary.quiet().text(), &["(5 of 5 functions)", "(7 of 8 branches)"]);
    assert_has(&project.text("app.info"), &["FN:7,note", "FNDA:120,note", "BRDA:16,0,0,70"]);
}

#[test]
#[ignore = "needs Go's pprof"]
fn pprof_shows_the_functions_their_inlined_code_and_their_source() {
    let project = Project::stored();
    let listing = project.run("pgokit annotate version-2.profdata");
    let total = listing.split_once("Shares are of ").unwrap().1.split(' ').next().unwrap();
    let printed = project.run(
        "pgokit annotate version-2.profdata --format pprof -o app.pb.gz
         export HOME=$PWD; go tool pprof -top app.pb.gz; go tool pprof -list note app.pb.gz",
    );
    let total = format!("of {} total", total.replace(',', ""));
    assert_has(
        &printed,
        &["Type: instructions", &total, "note (inline)", "130 130 8: sink = value;"],
    );
}
