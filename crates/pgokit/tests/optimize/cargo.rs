//! A Cargo workspace.

mod native;

use crate::project::{Project, TRAIN, assert_all_applied, json};

#[test]
#[ignore = "needs rustc's profile runtime and BOLT"]
fn a_workspace_with_and_without_bolt() {
    let project = Project::new("workspace");
    let expected = project.output_of("cargo run -q --release -p app 1000");
    let plain = project.read("target/release/app");
    project.optimize(TRAIN).fails(&["makes app, tool", "--bin NAME"]);

    let summary = project.summary(&format!("{TRAIN} -p app"));
    assert_all_applied(&summary);
    let program = summary["program"].as_str().unwrap();
    assert!(program.ends_with("target/pgokit/optimize/bin/app"));
    assert_eq!(project.output_of(&format!("'{program}' 1000")), expected);
    assert_ne!(project.read(program), plain);

    let summary = project.summary(&format!("{TRAIN} --bin app --bolt -o out/fast"));
    assert_all_applied(&summary);
    assert!(project.has_section("out/fast", ".note.bolt_info"));
    assert_eq!(project.output_of("out/fast 1000"), expected);
    assert_eq!(project.read("target/release/app"), plain);
}

#[test]
#[ignore = "needs rustc's profile runtime and BOLT"]
fn features_profiles_strip_lto_and_rustflags_are_kept() {
    let project = Project::new("workspace");
    project.write(".cargo/config.toml", "[target.'cfg(unix)']\nrustflags = ['--cfg=flagged']\n");
    for bolt in ["", "--bolt"] {
        let flags = format!("{TRAIN} -p app --features loud --profile shipped -o fast {bolt}");
        assert_all_applied(&project.summary(&flags));
        assert_eq!(project.output_of("./fast 3"), "8 loud=true flagged=true\n");
        assert!(!project.has_section("fast", ".symtab"));
    }
    let script = format!(
        "RUSTFLAGS=-Copt-level=2 \"$0\" optimize {TRAIN} -p app -o fast --sampling adaptive --format json"
    );
    assert_all_applied(&json(&project.shell(&script).ok()));
    assert_eq!(project.output_of("./fast 3"), "8 loud=false flagged=false\n");
}

#[test]
#[ignore = "needs rustc's profile runtime"]
fn every_profile_causes_a_rebuild_and_a_stale_one_is_repaired() {
    let project = Project::new("workspace");
    project.summary(&format!("{TRAIN} -p app --phase instrument,train,merge -o kept.profdata"));
    let again = "-p app --use kept.profdata -o fast";
    for _ in 0..2 {
        project.optimize(again).warns(&["Compiling engine", "Compiling app"]);
    }

    project.shell("sed -i s/0.1.0/0.1.1/ engine/Cargo.toml && sed -i 's/let rounds/\\n&/' app/src/main.rs").ok();
    let repaired = project.summary(&format!("{again} --min-match 95"));
    assert_eq!(repaired["applied"]["repaired"], true);
    assert_all_applied(&repaired);

    project.summary("-p app --phase instrument -o counted");
    project.shell("\"$0\" rebase kept.profdata --binary counted -o kept.profdata").ok();
    assert_all_applied(&project.summary(again));
}

#[test]
#[ignore = "needs rustc's profile runtime"]
fn a_profile_fits_another_folder_whether_or_not_a_target_was_named() {
    let (trained, other) = (Project::new("workspace"), Project::new("workspace"));
    for target in ["", "-- --target host-tuple"] {
        let keep = "-p app --phase instrument,train,merge -o kept.profdata";
        trained.summary(&format!("{TRAIN} {keep} {target}"));
        other.write("kept.profdata", trained.read("kept.profdata"));
        let ran = other.optimize("-p app --use kept.profdata --format json").ok();
        assert!(!ran.stderr.contains("instrumented"), "{}", ran.stderr);
        assert_all_applied(&json(&ran));
    }
}

#[test]
#[ignore = "needs rustc's profile runtime"]
fn a_profile_fits_an_ordinary_cargo_build() {
    let project = Project::new("workspace");
    project.summary(&format!("{TRAIN} -p app --phase instrument,train,merge -o kept.profdata"));
    let flags = "-Cprofile-use=$PWD/kept.profdata\x1f-Cllvm-args=-pgo-warn-missing-function";
    let build = |more| {
        let script = format!("CARGO_ENCODED_RUSTFLAGS=\"{flags}\" cargo build -qr -p app {more}");
        project.shell(&script).ok().stderr
    };
    assert_eq!(build(""), "");
    assert!(build("--target host-tuple").contains("no profile data"));
}

#[test]
#[ignore = "needs rustc's profile runtime"]
fn a_library_is_chosen_over_its_dependency() {
    let project = Project::new("branches");
    let library = |name, more| {
        format!(
            "[package]\nname = '{name}'\nedition = '2021'\n[lib]\ncrate-type = ['rlib', 'cdylib']\n{more}"
        )
    };
    project
        .write("top/Cargo.toml", library("top", "[dependencies]\ndep.path = 'dep'\n[workspace]"));
    project.write("top/src/lib.rs", "#[no_mangle] extern fn go() { dep::work() }");
    project.write("top/dep/Cargo.toml", library("dep", ""));
    project.write("top/dep/src/lib.rs", "pub fn work() {}");
    for choice in ["", "--bin top"] {
        let ran = project.shell(&format!("cd top; \"$0\" optimize --phase instrument {choice}"));
        assert!(ran.ok().text().contains("libtop.so"));
    }
}

#[test]
#[ignore = "needs rustc's profile runtime"]
fn a_training_that_runs_another_build_is_an_error() {
    let project = Project::new("workspace");
    let ran = project.optimize("-p app --train 'cargo run -q -p app'");
    ran.fails(&["wrote no profile", "write {bin}"]);
}

#[test]
#[ignore = "needs rustc's profile runtime"]
fn the_bundled_example_runs_as_the_readme_says() {
    let project = Project::new("../../examples/wordfreq");
    let table = project
        .optimize("--train '{bin} 2' --bench '{bin} 1' --bench-runs 2 -o target/wordfreq")
        .ok()
        .text();
    for part in ["Program   target/wordfreq (PGO)", "Applied   100.00% of the counts", "\nplain "] {
        assert!(table.contains(part), "{table}");
    }
    assert_eq!(project.output_of("target/wordfreq 2"), project.output_of("cargo run -q 2"));
}
