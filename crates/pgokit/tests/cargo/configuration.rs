//! The user's own settings survive, from wherever Cargo takes them.

use std::fs;
use std::os::unix::fs::symlink;

use crate::project::{HOST, Project};
use testkit::harness::Expect;

/// A project that builds in a moment, and prints whether it got `--cfg marked`.
pub(crate) fn tiny() -> Project {
    let project = Project::empty();
    project.write("Cargo.toml", "[package]\nname = 'tiny'\nedition = '2021'\n[workspace]");
    let main = "#![allow(unexpected_cfgs)] fn main() { print!(\"{}\", cfg!(marked)) }";
    project.write("src/main.rs", main);
    project
}

#[track_caller]
pub(crate) fn assert_instrumented(project: &Project) {
    assert_eq!(project.collect("tiny.profdata").of("4tiny4main"), 1);
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn rustflags_come_from_every_source() {
    const FLAGS: &str = "rustflags = ['--cfg', 'marked']";
    let target_variable =
        format!("CARGO_TARGET_{}_RUSTFLAGS", HOST.replace('-', "_").to_uppercase());
    let variables = [
        ("RUSTFLAGS", "--cfg marked"),
        ("CARGO_ENCODED_RUSTFLAGS", "--cfg\x1fmarked"),
        ("CARGO_BUILD_RUSTFLAGS", "--cfg marked"),
        (&target_variable, "--cfg marked"),
    ];
    let project = tiny();
    let run = |command: &mut std::process::Command| {
        let stdout = command.succeeds().text();
        assert_instrumented(&project);
        stdout
    };
    assert_eq!(run(&mut project.pgokit_cargo("-- run")), "false");
    for (name, value) in variables {
        assert_eq!(run(project.pgokit_cargo("-- run").env(name, value)), "true", "{name}");
    }
    let option = format!("build.{FLAGS}");
    assert_eq!(run(project.pgokit_cargo("-- --config").args([&option, "run"])), "true");
    assert_eq!(run(project.pgokit_cargo("-- run --config").arg(&option)), "true");
    for table in ["build", &format!("target.{}", *HOST), "target.'cfg(unix)'"] {
        project.write(".cargo/config.toml", &format!("[{table}]\n{FLAGS}"));
        assert_eq!(run(&mut project.pgokit_cargo("-- run")), "true", "{table}");
    }
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn the_users_wrapper_still_runs() {
    let project = tiny();
    let wrapper = project.write_script("tools/wrapper", "echo \"$*\" >> \"$0.log\"; exec \"$@\"");
    let check = |command: &mut std::process::Command| {
        let _ = fs::remove_dir_all(project.path("target"));
        command.succeeds();
        assert_instrumented(&project);
        let log = fs::read_to_string(wrapper.with_extension("log")).unwrap();
        assert!(log.contains("-Cprofile-generate"), "{log}");
        fs::remove_file(wrapper.with_extension("log")).unwrap();
    };
    for name in ["RUSTC_WRAPPER", "CARGO_BUILD_RUSTC_WRAPPER", "RUSTC_WORKSPACE_WRAPPER"] {
        check(project.pgokit_cargo("-- run").env(name, &wrapper));
    }
    check(&mut project.pgokit_cargo("-- run --config build.rustc-wrapper='tools/wrapper'"));
    project.write(".cargo/config.toml", "include = ['more.toml']");
    project.write(".cargo/more.toml", "build.rustc-wrapper = 'tools/wrapper'");
    check(project.pgokit_cargo("-- run").current_dir(project.path("src")));
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn the_build_goes_inside_the_users_folders() {
    let project = tiny();
    let check = |command: &mut std::process::Command, folder: &str| {
        command.succeeds();
        assert_instrumented(&project);
        assert!(project.path(folder).join("pgokit").join(&*HOST).join("debug/tiny").exists());
    };
    check(&mut project.pgokit_cargo("-- run --target-dir option"), "option");
    check(project.pgokit_cargo("-- run").env("CARGO_TARGET_DIR", "src/../variable"), "variable");
    project.write(".cargo/config.toml", "build = { target-dir = 'final', build-dir = 'parts' }");
    let mut elsewhere = project.pgokit_cargo("-- run --manifest-path ../Cargo.toml");
    check(elsewhere.current_dir(project.path("src")), "final");
    assert!(project.path("parts/pgokit").join(&*HOST).exists());
    assert!(!project.path("parts").join(&*HOST).exists() && !project.path("target").exists());
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn the_users_profile_folder_is_kept() {
    let project = tiny();
    let folder = project.path("profiles");
    for words in ["-- run", "--continuous -- run", "--sampling off -- run"] {
        let flags = format!("-Cprofile-generate={}", folder.display());
        project.pgokit_cargo(words).env("CARGO_ENCODED_RUSTFLAGS", flags).succeeds();
        assert_eq!(project.raw_profiles()[0].parent(), Some(&*folder), "{words}");
        assert_instrumented(&project);
    }
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn the_users_target_and_toolchain_are_used() {
    let project = tiny();
    project.write(".cargo/config.toml", "build.target = 'x86_64-pc-windows-gnu'");
    let stderr = project.pgokit_cargo("-- build").exits_with(1).stderr;
    assert!(stderr.contains("the target x86_64-pc-windows-gnu is not"), "{stderr}");

    let active = project.command("rustup").args(["show", "active-toolchain"]).succeeds().text();
    let toolchain = active.split(' ').next().unwrap();
    project.pgokit_cargo(&format!("-- +{toolchain} run --target host-tuple")).succeeds();
    assert_instrumented(&project);
}

/// A distribution's rustc has no libLLVM in its sysroot.
#[test]
#[ignore = "needs ldd, and rustc's profiler runtime and libLLVM"]
fn libllvm_is_found_through_the_loader() {
    let project = tiny();
    let sysroot = project.command("rustc").arg("--print=sysroot").succeeds().text();
    fs::create_dir(project.path("usr")).unwrap();
    symlink(format!("{}/bin", sysroot.trim_end()), project.path("usr/bin")).unwrap();
    let body = r#"[ "$*" = --print=sysroot ] && echo "$PWD/usr" || exec rustc "$@""#;
    project.pgokit_cargo("-- run").env("RUSTC", project.write_script("rustc", body)).succeeds();
    assert_instrumented(&project);
}
