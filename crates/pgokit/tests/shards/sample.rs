//! Sample profiles of each kind.

use crate::tree;
use testkit::harness::random_samples::{self, KINDS};
use testkit::harness::{Random, corpus_bytes};

#[test]
fn shards_add_up_to_a_direct_merge() {
    let random = &mut Random(6);
    for kind in KINDS.repeat(3) {
        let profiles = [(); 8].map(|()| random_samples::profile(random, kind, 9));
        tree::check("merge --sample", &profiles, random);
    }
}

#[test]
fn so_do_real_profiles() {
    let random = &mut Random(7);
    for name in ["lines", "probes", "contexts", "preinlined"] {
        let profiles =
            [1, 2, 2, 1].map(|run| corpus_bytes(&format!("../sample/{name}-{run}.prof")));
        tree::check("merge --sample", &profiles, random);
    }
}
