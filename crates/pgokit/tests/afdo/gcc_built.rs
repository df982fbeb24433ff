//! From a program that GCC built to a profile that it applies, by way of a trace of each branch.

use testkit::harness::Scratch;
use testkit::{PerfOptions, Trace};

use crate::GCCS;

/// `choose` has two local overloads. GCC clones one, and vectorises the loop of `sum`.
const SOURCE: &str = "volatile int sink;
__attribute__((noipa)) void often() { sink = 1; }
__attribute__((noipa)) void seldom() { sink = 2; }
__attribute__((noinline)) static void choose(int n, int unused) {
  if (n % 10)
    often();
  else
    seldom();
}
__attribute__((noinline)) static void choose(long n) {
  if (n % 4)
    seldom();
  else
    often();
}
__attribute__((noipa)) void sum(int n) {
  static int data[4000] __attribute__((used));
  for (int i = 0; i < 4000; i++)
    data[i] += n;
}
int main() {
  for (int i = 0; i < 1000; i++) {
    choose(i, 0);
    choose(long(i));
  }
  sum(4000);
  for (int i = 0; i < 100; i++) sink = i;
}
";

/// The lines of a function in a text profile, after its name.
fn function<'a>(profile: &'a str, name: &str) -> Vec<&'a str> {
    let mut lines = profile.lines().skip_while(|line| !line.starts_with(&format!("{name}:")));
    lines.next().into_iter().chain(lines.take_while(|line| line.starts_with(' '))).collect()
}

#[test]
#[ignore = "needs GCC 12 and 16, and qemu"]
fn gcc_finds_clones_and_local_functions_with_their_counts() {
    for (release, version) in GCCS {
        let (scratch, gcc) = (Scratch::new(), format!("g++-{release}"));
        scratch.write("a.cc", SOURCE).run_program(&gcc, "-O2 -g1 -no-pie a.cc -o a", b"").ok();
        assert!(scratch.run_program("nm", "a", b"").text().contains(" _ZL6chooseii."));
        let trace = Trace::record(&scratch.path("a"), &[""; 0]).unwrap();
        trace.write_perf_data(scratch.path("perf.data"), &PerfOptions::default()).unwrap();
        scratch.run("profgen --binary a --perfdata perf.data --format=gcc -o a.afdo").ok();
        assert_eq!(u32::from(scratch.read("a.afdo")[4]), version);

        let text = scratch.run("merge --sample --text a.afdo").quiet().text();
        for name in ["_ZL6chooseii", "_ZL6choosel"] {
            // One branch in 31 is in two stacks.
            let calls = function(&text, name)[0].rsplit(':').next().unwrap().parse().unwrap();
            assert!((1000..1040).contains(&calls), "{name}: {text}");
        }
        // Only GCC 16 says that one pass of the loop is four of the source's.
        let body = if release < 16 { " 3: 1000" } else { " 3: 4000" };
        let lines = function(&text, "_Z3sumi").into_iter().map(|line| match line.split_once('.') {
            Some((offset, rest)) => {
                format!("{offset}{}", rest.trim_start_matches(char::is_numeric))
            }
            None => line.to_owned(),
        });
        assert!(Vec::from_iter(lines).contains(&body.into()), "{text}");

        let words = "-O2 -fauto-profile=a.afdo -fdump-tree-optimized=dump -S a.cc";
        scratch.run_program(&gcc, words, b"").quiet();
        let dump = String::from_utf8(scratch.read("dump")).unwrap();
        for (name, share) in [("_ZL6chooseii", 90.0), ("_ZL6choosel", 75.0)] {
            let code = dump
                .split(";; Function ")
                .find(|it| it.lines().next().unwrap_or("").contains(name));
            // As in `goto <bb 3>; [90.02%]`.
            let taken = code.unwrap().split(">; [").nth(1).unwrap().split('%').next().unwrap();
            let taken: f64 = taken.parse().unwrap();
            assert!((taken - share).abs() < 1.0, "GCC {release}, {name}: {dump}");
        }
    }
}

#[test]
#[ignore = "needs clang 22 and qemu"]
fn a_program_of_clang_s_is_warned_of() {
    let scratch = Scratch::new();
    scratch.write("a.cc", SOURCE).run_program("clang-22", "-O2 -g -no-pie a.cc -o a", b"").ok();
    let trace = Trace::record(&scratch.path("a"), &[""; 0]).unwrap();
    trace.write_perf_data(scratch.path("perf.data"), &PerfOptions::default()).unwrap();
    let ran = scratch.run("profgen --binary a perf.data --format=gcc --gcov-version=3 -o a.afdo");
    ran.warns(&["clang or rustc built some of it"]);
    assert_eq!(scratch.read("a.afdo")[4], 3);
}
