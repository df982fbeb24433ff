//! The readers of paths and of Rust's legacy and v0 names, and the pairing of what they read.
//!
//! Each line is a name, of the profile and of the build in turn.
#![no_main]

use std::collections::BTreeSet;

use pgokit_profdata::merge::Merged;
use pgokit_profdata::{Build, Profile};
use pgokit_stale::{Plan, Status};

/// Gives all the names one shape, so that each is a rival of the others.
fn profile<'a>(names: impl Iterator<Item = &'a [u8]>) -> Option<Merged> {
    let mut text = b":ir\n".to_vec();
    for (count, name) in names.enumerate() {
        text.extend([name, format!("\n1\n1\n{}\n", count % 3).as_bytes()].concat());
    }
    Some(Merged::from_profile(Profile::parse(&text).ok()?, "fuzz".as_ref(), &mut |_| {}))
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let side = |first| profile(bytes.split(|&byte| byte == b'\n').skip(first).step_by(2));
    let (Some(stored), Some(today)) = (side(0), side(1)) else { return };
    let build = Build::of_profile(today.profile());
    let plan = Plan::new(&stored, &build);
    let rebased = plan.apply("fuzz".as_ref(), &mut |_| {});

    // Whatever matched or was called renamed must match afterwards.
    let after = Plan::new(&rebased, &build);
    let matched = after.statuses().filter(|&(_, status)| status == Status::Matched);
    let matched = BTreeSet::from_iter(matched.map(|(function, _)| function.name()));
    for (function, status) in plan.statuses() {
        match status {
            Status::Matched => assert!(matched.contains(function.name())),
            Status::Renamed { name, .. } => assert!(matched.contains(name)),
            _ => {}
        }
    }
});
