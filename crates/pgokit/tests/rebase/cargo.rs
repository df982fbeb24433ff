//! A Cargo workspace whose version changes, and with it the hash in every symbol.

use std::process::Command;

use serde_json::Value;

use crate::project::{Project, Records, number, reasons, text};
use testkit::harness::Expect;

const LEGACY: &str = "";
const V0: &str = "-Csymbol-mangling-version=v0";

const LIBRARY: &str = r#"
pub trait Step { fn next(&self, x: u64) -> u64; }
pub struct Collatz;
pub struct Scramble(pub u64);
impl Step for Collatz {
    fn next(&self, x: u64) -> u64 {
        if x % 2 == 0 { std::hint::black_box(x / 2) } else { x.wrapping_mul(3) + 1 }
    }
}
impl Step for Scramble {
    fn next(&self, x: u64) -> u64 { (x ^ self.0).wrapping_mul(0x9e37_79b9) >> 7 }
}
#[inline(never)]
pub fn hide<T>(x: T) -> T { std::hint::black_box(x) }
"#;

/// The two instances of `hide` have one shape, and different counts.
const PROGRAM: &str = r#"
use steps::{Collatz, Scramble, Step, hide};
mod tally {
    #[inline(never)]
    pub fn distinct(values: &[u64]) -> usize {
        let mut seen = std::collections::BTreeSet::new();
        values.iter().filter(|&x| seen.insert(x % 7)).count()
    }
}
#[inline(never)]
fn walk(steps: &[&dyn Step; 2], mut x: u64) -> Vec<u64> {
    (0..3000).map(|i| { x = steps[usize::from(i % 10 == 0)].next(x); x }).collect()
}
fn main() {
    let mut values = walk(std::hint::black_box(&[&Collatz, &Scramble(5)]), 27);
    values.sort_by_key(|x| x.count_ones());
    let small = hide(1u8) + hide(2u8) + hide(3u8);
    println!("{} {small} {}", tally::distinct(&values), hide(4u32));
}
"#;

fn write_manifests(project: &Project, version: &str) {
    let package =
        |name| format!("[package]\nname = '{name}'\nversion = '{version}'\nedition = '2021'\n");
    project.write("steps/Cargo.toml", &package("steps"));
    let rest = "[dependencies]\nsteps.path = 'steps'\n[workspace]\n";
    project.write("Cargo.toml", &(package("app") + rest));
}

fn release_build(mut command: Command, flags: &[&str], units: u32) -> Command {
    let flags = Vec::from_iter(flags.iter().copied().filter(|flag| !flag.is_empty()));
    for (name, _) in std::env::vars_os() {
        let prefixes = ["CARGO_BUILD_", "CARGO_PROFILE_", "CARGO_TERM_", "CARGO_INC", "RUSTC"];
        if prefixes.iter().any(|prefix| name.to_string_lossy().starts_with(prefix)) {
            command.env_remove(name);
        }
    }
    command.args(["build", "--release", "--offline", "--target-dir=target"]);
    command.env("CARGO_ENCODED_RUSTFLAGS", flags.join("\x1f"));
    command.env("CARGO_PROFILE_RELEASE_CODEGEN_UNITS", units.to_string());
    command
}

struct Workspace {
    project: Project,
    units: u32,
}

impl Workspace {
    /// Trains version 0.1.0 as `old`, and 0.1.1 as `new`, for comparison.
    fn bumped(units: u32, [old, new]: [&str; 2]) -> Self {
        let workspace = Self { project: Project::new(), units };
        let project = &workspace.project;
        project.write("steps/src/lib.rs", LIBRARY);
        project.write("src/main.rs", PROGRAM);
        for (program, version, mangling) in [("old", "0.1.0", old), ("new", "0.1.1", new)] {
            write_manifests(project, version);
            workspace.build(&[mangling, "-Cprofile-generate"]).succeeds();
            testkit::copy_program(&project.0.path("target/release/app"), &project.0.path(program))
                .expect("a program");
            project.train(program);
        }
        workspace
    }

    fn build(&self, flags: &[&str]) -> Command {
        release_build(self.project.0.command("cargo"), flags, self.units)
    }

    /// The share of a fresh training's counts that is in functions for which rustc finds a record.
    fn share_used_by_rustc(&self, mangling: &str, profile: &str) -> f64 {
        let profile = format!("-Cprofile-use={}", self.project.0.path(profile).display());
        let flags = [mangling, &profile, "-Cllvm-args=-pgo-warn-missing-function"];
        let stderr = self.build(&flags).succeeds().stderr;
        let mut records = self.project.records("new.profdata");
        let all = total(&records);
        let warnings = stderr.lines().filter_map(|line| line.strip_prefix("warning: "));
        for warning in warnings.filter(|warning| !warning.contains(") generated ")) {
            let (unit, rest) =
                warning.split_once(": no profile data available for function ").expect(warning);
            let (symbol, rest) = rest.split_once(" Hash = ").expect(warning);
            let hash = rest.split(' ').next().and_then(|hash| hash.parse().ok()).expect(warning);
            if records.remove(&(format!("{unit};{symbol}"), hash)).is_none() {
                records.remove(&(symbol.to_owned(), hash));
            }
        }
        total(&records) / all
    }
}

fn total(records: &Records) -> f64 {
    records.values().flat_map(|f| f["counters"].as_array().expect("counters")).map(number).sum()
}

/// Returns the report of `rebase`.
fn survives_a_version_bump(mangling: &str, units: u32) -> Value {
    let workspace = Workspace::bumped(units, [mangling; 2]);
    let project = &workspace.project;
    let agrees_with_rustc = |share: &Value, profile| {
        let used = workspace.share_used_by_rustc(mangling, profile);
        assert!((used - number(share)).abs() < 1e-6, "rustc used {used} of {profile}, not {share}");
    };

    let before = project.json("check old.profdata --binary new");
    assert!(number(&before["matched"]["share"]) < 0.5, "{before:#}");
    agrees_with_rustc(&before["matched"]["share"], "old.profdata");

    let report = project.rebase();
    let after = project.json("check rebased.profdata --binary new --min-match 99");
    assert_eq!(after["matched"]["share"], before["share_after_rebase"]);
    agrees_with_rustc(&after["matched"]["share"], "rebased.profdata");

    // The program is deterministic, so a record must be what training again gives, unless the
    // report says that several copies share their counts.
    let listed = report["functions"].as_array().expect("functions").iter();
    let shared = listed.filter(|function| function["copies"].as_u64() > Some(1));
    let symbol = |name: &str| name.rsplit(';').next().map(str::to_owned);
    let shared = Vec::from_iter(shared.map(|function| symbol(text(&function["new_name"]))));
    let (fresh, rebased) = (project.records("new.profdata"), project.records("rebased.profdata"));
    let is_exact =
        |key: &(String, u64)| fresh.contains_key(key) && !shared.contains(&symbol(&key.0));
    let moved = Vec::from_iter(rebased.iter().filter(|(key, _)| is_exact(key)));
    moved.iter().for_each(|&(key, record)| assert_eq!(record, &fresh[key]));
    let calls = |record: &Value| record["call_targets"].to_string().contains("Collatz");
    assert!(moved.iter().any(|(_, record)| calls(record)), "no call target was compared");
    report
}

#[test]
#[ignore = "needs rustc's profiler runtime"]
fn legacy_names_are_followed_but_alike_instances_are_not_guessed() {
    for units in [1, 16] {
        let report = survives_a_version_bump(LEGACY, units);
        let hide = reasons(&report).into_iter().filter(|&(name, _)| name.ends_with("steps::hide"));
        assert_eq!(Vec::from_iter(hide.map(|(_, reason)| reason)), ["ambiguous"; 2]);
    }
}

#[test]
#[ignore = "needs rustc's profiler runtime"]
fn v0_names_are_all_followed() {
    for units in [1, 16] {
        assert_eq!(survives_a_version_bump(V0, units)["share_after_rebase"], 1.0);
    }
}

#[test]
#[ignore = "needs rustc's profiler runtime"]
fn a_change_of_mangling_is_named_as_the_cause() {
    let workspace = Workspace::bumped(1, [LEGACY, V0]);
    let mut check = workspace.project.0.pgokit();
    let stderr = check.args(["check", "old.profdata", "--binary=new", "--min-match=1"]).fails();
    assert!(stderr.contains("have legacy mangling and the build's have v0"), "{stderr}");
}

#[test]
#[ignore = "needs rustc's profiler runtime"]
fn shapes_tell_legacy_instances_apart() {
    let project = Project::new();
    project.write("steps/src/lib.rs", LIBRARY);
    project.write("src/main.rs", PROGRAM);
    let host = project.0.command("rustc").args(["--print", "host-tuple"]).succeeds().text();
    for (program, version) in [("old", "0.1.0"), ("new", "0.1.1")] {
        write_manifests(&project, version);
        let mut build = project.0.pgokit();
        build.args(["cargo", "--sampling=off", "--"]);
        release_build(build, &[], 16).succeeds();
        let built = project.0.path(&format!("target/pgokit/{}/release/app", host.trim()));
        testkit::copy_program(&built, &project.0.path(program)).expect("a program");
        project.train_with_shapes(program);
    }
    let report = project.rebase();
    assert!(number(&report["matched"]["share"]) < 0.5, "{report}");
    assert_eq!(report["exact"]["share"], 1.0, "{report}");
    assert_eq!(project.records("rebased.profdata"), project.records("new.profdata"));
}
