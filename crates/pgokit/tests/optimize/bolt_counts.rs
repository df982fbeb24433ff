//! BOLT's instrumentation counts every process exactly. The programs are in `branches`.

use std::collections::BTreeMap;

use crate::project::Project;

const FORKED: [&str; 8] = ["exit", "_exit", "abort", "term", "kill", "daemon", "nobody", "threads"];
const EXECUTED: [&str; 3] = ["exec", "daemon-exec", "nobody-exec"];
const UNKNOWN: &str = "[unknown]";

/// The counts of an fdata file, by source and destination: each a function and an offset.
#[derive(Debug, PartialEq)]
struct Profile(BTreeMap<[String; 4], u64>);

impl Profile {
    fn read(project: &Project, file: &str) -> Self {
        let mut counts = BTreeMap::new();
        for line in String::from_utf8(project.read(file)).unwrap().lines() {
            let words: Vec<_> = line.split(' ').collect();
            // A local function's name ends in `/1`.
            let key = [1, 2, 4, 5].map(|at| words[at].split('/').next().unwrap().to_owned());
            *counts.entry(key).or_default() += words[7].parse::<u64>().unwrap();
        }
        Self(counts)
    }

    fn between(&self, from: &str, to: &str) -> Vec<u64> {
        self.0.iter().filter(|(key, _)| key[0] == from && key[2] == to).map(|it| *it.1).collect()
    }

    fn entries(&self, function: &str) -> u64 {
        self.0.iter().filter(|(key, _)| key[2] == function && key[3] == "0").map(|it| it.1).sum()
    }
}

/// Makes the PGO program from a run that does no work, so that its indirect calls stay.
fn prepared(settings: &str) -> Project {
    let project = Project::new("branches");
    project.summary(&format!("{settings} --train {{bin}} --bolt --phase instrument,train,use"));
    project
}

fn c_settings(flags: &str) -> String {
    format!("--build '$CC -O2 {flags} -pthread app.c -o app' --bin app")
}

fn trained(project: &Project, settings: &str, command: &str) -> Profile {
    let flags = format!("--phase bolt --bolt-instrument --train 'ulimit -c 0; {command}'");
    let ran = project.optimize(&format!("{settings} {flags}")).ok();
    assert!(!ran.stderr.contains("not counted"), "{}", ran.stderr);
    assert_eq!(ran.stderr.matches("training for BOLT").count(), 1, "{}", ran.stderr);
    let work = if settings.contains("--build") { ".pgokit" } else { "target/pgokit/optimize" };
    Profile::read(project, &format!("{work}/bolt/merged.fdata"))
}

/// Runs one process in each of `ways`, all at once. Each has one bit of the total, so a wrong
/// total shows which were lost.
#[track_caller]
fn assert_exact(project: &Project, settings: &str, program: &str, ways: &[&str]) -> Profile {
    let rounds = |index: usize| 256u64 << index;
    let pairs = ways.iter().enumerate().map(|(index, way)| format!(" {way} {}", rounds(index)));
    let total: u64 = (0..ways.len()).map(rounds).sum();
    let starts = 1 + ways.iter().filter(|way| way.contains("exec")).count() as u64;

    // The pipe stays open until the daemons have ended.
    let command = format!("{program}{} | cat", pairs.collect::<String>());
    let profile = trained(project, settings, &command);
    assert_eq!(profile.between("step", "even").iter().sum::<u64>(), total);
    assert_eq!(profile.between("step", "odd").iter().sum::<u64>(), total);
    assert_eq!(profile.entries("step"), 2 * total);
    let edges = profile.between("step", "step");
    assert!(edges.len() >= 2 && edges.iter().all(|&count| count == total), "{edges:?}");
    assert_eq!(profile.entries("before_fork"), starts);
    assert_eq!(profile.entries("main"), starts);
    profile
}

#[track_caller]
fn assert_handlers_are_counted(profile: &Profile) {
    assert_eq!(profile.between(UNKNOWN, "empty_handler"), [50]);
    assert_eq!(profile.between(UNKNOWN, "straight_handler"), [50]);
    assert_eq!(profile.between(UNKNOWN, "choosy_handler"), [51]);
    assert_eq!([profile.entries("rarely"), profile.entries("odd")], [1, 1]);
}

#[test]
#[ignore = "needs clang and BOLT"]
fn every_process_of_a_c_program() {
    let settings = c_settings("");
    let project = prepared(&settings);
    let files = project.output_of("ls -A");
    let profile = assert_exact(&project, &settings, "{bin}", &[&FORKED[..], &EXECUTED].concat());
    assert_eq!(profile.entries("early"), 4);
    assert_eq!(project.output_of("ls -A"), files);

    let profile = trained(&project, &settings, "{bin} handlers 50");
    assert_handlers_are_counted(&profile);
    // On AArch64, BOLT does not instrument an indirect tail call.
    let caller = if cfg!(target_arch = "x86_64") { "tail_call" } else { UNKNOWN };
    assert_eq!(profile.between(caller, "odd"), [1]);

    // These end in the middle of their work, and work in a signal handler too.
    let profile = trained(&project, &settings, "{bin} spin 0 spin 0 spin 0 spin 0");
    let calls = profile.entries("even") + profile.entries("odd");
    assert!(profile.entries("step").abs_diff(calls) <= 8, "{profile:?}");
    assert_eq!(profile.entries("spin"), 4);
}

#[test]
#[ignore = "needs clang and BOLT"]
fn every_process_of_a_static_or_fixed_address_program() {
    for flags in ["-static", "-static-pie", "-no-pie"] {
        let settings = c_settings(flags);
        assert_exact(&prepared(&settings), &settings, "{bin}", &["kill", "nobody-exec"]);
    }
}

#[test]
#[ignore = "needs rustc's profile runtime and BOLT"]
fn every_process_of_a_cargo_program() {
    assert_exact(&prepared(""), "", "{bin}", &[&FORKED[..], &EXECUTED].concat());
}

#[test]
#[ignore = "needs clang, the AArch64 cross gcc, qemu and BOLT"]
fn every_process_of_an_aarch64_program() {
    let project = Project::new("branches");
    project.summary(&format!(
        "{} --train {{bin}} --phase instrument,train,merge -o x86",
        c_settings("")
    ));
    let settings = c_settings("--target=aarch64-linux-gnu");
    project.summary(&format!("{settings} --use x86 --bolt --phase merge,use"));
    let program = "qemu-aarch64 -L /usr/aarch64-linux-gnu {bin}";
    assert_exact(&project, &settings, program, &FORKED);
    assert_handlers_are_counted(&trained(&project, &settings, &format!("{program} handlers 50")));
}

#[test]
#[ignore = "needs clang, make, BOLT and its runtime"]
fn a_simple_run_has_the_profile_that_bolts_own_runtime_writes() {
    let project = Project::new("c");
    let settings = crate::project::MAKE;
    project.summary(&format!("{settings} --train '{{bin}} 9' --bolt --phase instrument,train,use"));
    let flags = "-instrument -conservative-instrumentation -instrumentation-file=stock.fdata";
    project.shell(&format!("llvm-bolt-22 app -o stock {flags} && ./stock 1000")).ok();
    let mut profiles =
        [Profile::read(&project, "stock.fdata"), trained(&project, settings, "{bin} 1000")];
    // BOLT's runtime misses some of the entries from outside.
    profiles.iter_mut().for_each(|profile| profile.0.retain(|key, _| key[0] != UNKNOWN));
    assert!(profiles[0].0.len() > 20);
    assert_eq!(profiles[0], profiles[1]);
}

#[test]
#[ignore = "needs clang and BOLT"]
fn counts_that_are_not_this_trainings_are_refused() {
    let settings = c_settings("");
    let project = prepared(&settings);
    let bolt = |command: &str| {
        project.optimize(&format!("{settings} --phase bolt --bolt-instrument --train '{command}'"))
    };
    bolt("cp {bin} copy").fails(&["wrote no profile for BOLT"]);
    bolt("./copy exit 1").fails(&["is not counted", "wrote no profile for BOLT"]);
    bolt("{bin} exit 1; truncate -s 70000 .pgokit/counts").fails(&["does not hold this program's"]);
}
