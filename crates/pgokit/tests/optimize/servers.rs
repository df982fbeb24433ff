//! Programs that a signal stops, and runs that one does.

use crate::project::{MAKE, Project, TRAIN, assert_all_applied, json, plain_output};

/// Starts the server, and waits until it has done its work.
fn start(mode: &str) -> String {
    format!("rm -f ready; {{bin}} 1000 {mode} & while [ ! -e ready ]; do sleep 0.05; done")
}

#[test]
#[ignore = "needs clang, make and BOLT"]
fn a_killed_server_yields_profiles_for_pgo_and_bolt() {
    let project = Project::new("c");
    let train = format!("--train '{}; kill -9 $!; wait $!'", start("serve"));
    let ran = project.optimize(&format!("{MAKE} {train} --bolt --bolt-instrument --format json"));
    let summary = json(&ran.warns(&["deliberate stop"]));
    assert_all_applied(&summary);
    assert!(summary["bolt"]["profiled_functions"].as_u64().unwrap() >= 3);
    assert_eq!(project.output_of("./app 1000"), plain_output());

    project.summary(&format!("{MAKE} --phase instrument"));
    project.summary(&format!("{MAKE} {train} --phase train"));
    assert_all_applied(&project.summary(&format!("{MAKE} --phase use")));
}

#[test]
#[ignore = "needs clang and make"]
fn a_server_that_is_left_running_is_stopped() {
    let project = Project::new("c");
    let flags = format!("{MAKE} --train '{}' --format json", start("serve-politely"));
    let ran = project.optimize(&flags).warns(&["sent SIGTERM"]);
    assert!(!ran.stderr.contains("--continuous"), "{}", ran.stderr);
    assert_all_applied(&json(&ran));
}

#[test]
#[ignore = "needs clang and make"]
fn an_interrupt_leaves_earlier_outputs_whole() {
    let project = Project::new("c");
    project.summary(&format!("{MAKE} {TRAIN} -o fast"));
    let state = || project.output_of("cksum app fast libmix.so *.c *.cpp Makefile");
    let before = state();
    let in_training = format!("{MAKE} --train '{{bin}} 5 serve-politely; true'");
    let in_build = format!("--build 'make; touch ready; sleep 600; true' --bin app {TRAIN}");
    for flags in [in_training, in_build] {
        let ran = project.shell(&format!(
            "rm -f ready; \"$0\" optimize {flags} -o fast & \
             while [ ! -e ready ]; do sleep 0.05; done; kill $!; wait $!"
        ));
        assert_eq!(ran.code, Some(130), "{}", ran.stderr);
        assert_eq!(state(), before);
        assert_eq!(project.output_of("grep -l __llvm_prf_cnts * || true"), "");
    }
}

#[test]
#[ignore = "needs clang and make"]
fn the_next_run_undoes_what_a_killed_one_left() {
    let project = Project::new("c");
    project.shell("CXX=clang++-22 make").ok();
    let program = project.read("app");
    assert_eq!(project.optimize(&format!("{MAKE} --train 'kill -9 $PPID'")).code, Some(137));
    assert!(project.has_section("app", "__llvm_prf_cnts"));
    project.optimize(&format!("{MAKE} --phase merge")).fails(&["holds no profiles"]);
    assert_eq!(project.read("app"), program);
    assert_eq!(project.output_of("grep -l __llvm_prf_cnts * || true"), "");
}
