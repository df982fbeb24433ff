//! What holds for any profiles.

use crate::{Scratch, merged};
use testkit::harness::Random;
use testkit::harness::random_samples::{self, KINDS};

#[test]
fn each_format_reads_back_what_was_written() {
    let (scratch, random) = (Scratch::new(), &mut Random(1));
    for kind in KINDS.repeat(3) {
        let expected = merged(scratch.write("a", random_samples::profile(random, kind, 9)), "a");
        let formats = [
            ("--text", true),
            ("--extbinary", true),
            ("--compress-all-sections", true),
            ("--split-layout", !kind.contexts),
            ("--binary", !kind.contexts && !kind.probes),
        ];
        for (flags, _) in formats.into_iter().filter(|&(_, fits)| fits) {
            scratch.run(&format!("merge --sample a {flags} -o out")).quiet();
            assert_eq!(merged(&scratch, "out"), expected, "{flags}");
        }
    }
}

#[test]
fn threads_do_not_change_the_result() {
    let (scratch, random) = (Scratch::new(), &mut Random(2));
    for kind in KINDS {
        for number in 0..20 {
            scratch.write(&format!("in/{number}"), random_samples::profile(random, kind, 9));
        }
        let [one, many] = [1, 7].map(|n| scratch.run(&format!("merge --sample in -j{n}")).quiet());
        assert!(one.stdout == many.stdout);
    }
}
