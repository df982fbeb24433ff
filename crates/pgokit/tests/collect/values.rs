//! A sum that will be added to keeps a site's values beyond the 255 that a record holds.

use crate::command::collect;
use crate::{Scratch, assert_is_merge, scratch};

/// Three runs of 255 targets apiece. All have `steady`, which leads only in the sum of the three.
fn runs() -> Scratch {
    let scratch = scratch();
    for run in ["1", "2", "3"] {
        let targets = String::from_iter((0..254).map(|it| format!("t{run}_{it}:10\n")));
        scratch.write(run, format!(":ir\nf\n1\n1\n5\n1\n0\n1\n255\n{targets}steady:4\n"));
        scratch.run(&format!("merge {run} -o {run}.profdata")).ok();
    }
    scratch
}

#[test]
fn a_watch_forgets_no_value_between_checkpoints() {
    let scratch = runs();
    for run in ["1", "2", "3"] {
        scratch.write("drop/x", scratch.read(&format!("{run}.profdata")));
        scratch.run("collect --watch drop -o out --once --renamed").ok();
    }
    assert_is_merge(&scratch, "out", "--keep-all-values 1.profdata 2.profdata 3.profdata");
}

#[test]
fn a_recovered_sum_is_cut_as_a_direct_merge_is() {
    let scratch = runs();
    let script = r#"cp 1.profdata "$to/1"; cp 2.profdata "$to/2"
        while kill -0 $PPID && [ ! -e "$to"/.pgokit-collect/backup-1/2.profdata ]; do sleep 0.01; done
        kill -KILL $PPID; cp 3.profdata "$to/3""#;
    assert_ne!(collect(&scratch, "-o out", script).code, Some(0));
    scratch
        .shell(r#""$0" collect --recover tmp/pgokit-collect-out-* -o out"#)
        .warns(&["keeps the 255 most frequent", "merged 3 profiles"]);
    assert_is_merge(&scratch, "out", "1.profdata 2.profdata 3.profdata");
}

#[test]
fn other_commands_see_what_a_compiler_does() {
    let scratch = runs();
    scratch.run("merge --shardable --keep-all-values 1 2 3 -o all").ok();
    scratch.run("merge --shardable 1 2 3 -o cut").ok();
    let shown =
        |file| scratch.run(&format!("show --all-functions --ic-targets {file}")).ok().stdout;
    assert!(shown("all") == shown("cut"));
    let overlap = scratch.run("overlap all all").ok().text();
    assert!(overlap.contains("IndirectCall profile overlap: 100.000%"), "{overlap}");
}

#[test]
fn all_values_of_an_earlier_sum_are_subtracted() {
    let scratch = runs();
    scratch.run("merge --shardable --keep-all-values 1 2 -o earlier").ok();
    scratch.run("merge --shardable --keep-all-values 1 2 3 --subtract earlier -o window").ok();
    let listed = |file| {
        let text = scratch.run(&format!("merge --text {file}")).ok().text();
        let mut lines = Vec::from_iter(text.lines().map(str::to_owned));
        lines.sort();
        lines
    };
    assert_eq!(listed("window"), listed("3"));
}
