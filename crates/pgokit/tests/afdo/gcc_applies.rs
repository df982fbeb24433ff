//! GCC's own dumps show the counts of a profile that pgokit wrote.

use testkit::harness::Scratch;

use crate::GCCS;

const SOURCE: &str = "void often(void), seldom(void);
static inline void step(int n) {
  if (n & 1)
    seldom();
  else
    often();
}
void choose(int n) {
  if (n > 5)
    often();
  else
    step(n);
}
";

/// The line of the first call has a cold block too, which comes last in the profile.
const PROFILE: &str =
    "choose:0:1000\n 1: 1000\n 2: 600\n 2.9: 7\n 4: step:0\n  1: 400\n  2: 100\n  4: 300\n";

/// The counts of the blocks that call, in thousandths of the first block's. GCC 16 scales them.
fn call_counts(dump: &str) -> Vec<(&str, u64)> {
    let blocks = Vec::from_iter(dump.split("[count: ").skip(1));
    let count = |block: &str| block.split(']').next().unwrap().parse::<f64>().unwrap();
    let mut calls = Vec::new();
    for block in &blocks {
        let callee = ["often", "seldom"].into_iter().find(|it| block.contains(&format!("{it} ()")));
        let share = (count(block) / count(blocks[0]) * 1000.0).round() as u64;
        calls.extend(callee.map(|callee| (callee, share)));
    }
    calls.sort_unstable();
    calls
}

#[test]
#[ignore = "needs GCC 12 and 16"]
fn each_gcc_takes_the_counts_of_its_version() {
    let scratch = Scratch::new();
    scratch.write("a.c", SOURCE).write("text", PROFILE);
    for (release, version) in GCCS {
        scratch
            .run(&format!("merge --sample text --gcc --gcov-version={version} -o a.afdo"))
            .quiet();
        let words =
            "-O2 -g -fno-tree-tail-merge -fauto-profile=a.afdo -fdump-tree-optimized=dump -S a.c";
        scratch.run_program(format!("gcc-{release}"), words, b"").quiet();
        let dump = String::from_utf8(scratch.read("dump")).unwrap();
        assert_eq!(call_counts(&dump), [("often", 300), ("often", 600), ("seldom", 100)], "{dump}");
    }
}
