//! The sources of BOLT's profile.

use testkit::{PerfOptions, Trace};

use crate::project::{MAKE, Project, TRAIN, json, plain_output};

/// A project with a PGO program, and a recording of it in `recorded`.
fn recorded() -> Project {
    let project = Project::new("c");
    project.summary(&format!("{MAKE} {TRAIN} --bolt --phase instrument,train,use"));
    let trace = Trace::record(&project.path("app"), &["300"]).unwrap();
    trace.write_perf_data(project.path("recorded"), &PerfOptions::default()).unwrap();
    project
}

#[test]
#[ignore = "needs clang, make, qemu and BOLT"]
fn branches_are_sampled_where_perf_can() {
    let project = recorded();
    // Stands in for hardware that the test machine may lack.
    let perf = "echo \"$*\" >>perf.log\n\
                case \"$*\" in *save_type*) [ -e old-perf ] && exit 129; esac\n\
                while [ \"$1\" != -- ]; do [ \"$1\" = -o ] && cp recorded \"$2\"; shift; done\n\
                shift\nexec \"$@\"\n";
    testkit::write_script(&project.path("tools/perf"), perf).unwrap();
    let run = |flags: &str| {
        let optimize = format!("\"$0\" optimize {MAKE} {TRAIN} --phase bolt --format json {flags}");
        json(&project.shell(&format!("PATH=\"$PWD/tools:$PATH\" {optimize}")).ok())
    };
    let summary = run("");
    assert_eq!(summary["bolt"]["source"], "sampling");
    assert!(summary["bolt"]["profiled_functions"].as_u64().unwrap() >= 3);
    assert!(project.output_of("tail -1 perf.log").contains("-j any,u,save_type "));
    project.write("old-perf", "");
    assert_eq!(run("")["bolt"]["source"], "sampling");
    assert!(project.output_of("tail -1 perf.log").contains("-j any,u "));
    assert_eq!(project.output_of("./app 1000"), plain_output());
    assert_eq!(run("--bolt-instrument")["bolt"]["source"], "instrumentation");
}

#[test]
#[ignore = "needs clang, make, qemu and BOLT"]
fn a_recording_from_elsewhere_is_used_only_if_it_fits() {
    let project = recorded();
    let phase = format!("{MAKE} --phase bolt --bolt-profile");
    assert_eq!(project.summary(&format!("{phase} recorded"))["bolt"]["source"], "files");
    let program = project.read("app");
    project.write("other.fdata", "1 elsewhere 0 1 elsewhere 8 0 100\n");
    project.optimize(&format!("{phase} other.fdata")).fails(&["fits no function"]);
    project
        .optimize(&format!("{phase} recorded --bolt-arg -no-such-flag"))
        .fails(&["llvm-bolt failed", "no-such-flag"]);
    assert_eq!(project.read("app"), program);
}

#[test]
#[ignore = "needs clang, make and BOLT"]
fn a_link_that_strips_is_stripped_after_bolt() {
    let project = Project::new("c");
    project.summary(&format!("--build 'make LDFLAGS=-s' --bin app {TRAIN} --bolt"));
    assert!(
        project.has_section("app", ".note.bolt_info") && !project.has_section("app", ".symtab")
    );
    assert_eq!(project.output_of("./app 1000"), plain_output());

    project.summary(&format!("{MAKE} --phase use"));
    project.optimize(&format!("{MAKE} {TRAIN} --phase bolt")).fails(&["not linked for BOLT"]);
}
