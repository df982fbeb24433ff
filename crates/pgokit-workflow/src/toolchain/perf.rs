//! Whether perf can record branches, or at least addresses.

use std::process::Command;

use super::Bolt;
use crate::process;

/// Whether perf is installed and allowed to sample branches, and the processor can.
pub fn can_sample_branches() -> bool {
    branch_sampling().is_some()
}

/// The flags with which `perf record` samples the branches of a user's program here, if any do.
pub(crate) fn branch_sampling() -> Option<[&'static str; 4]> {
    // `save_type` tells returns from other branches, but needs Linux 4.14 and a perf as new.
    let choices = ["any,u,save_type", "any,u"].map(|filter| ["-e", "cycles:u", "-j", filter]);
    first_that_works(choices)
}

impl Bolt {
    /// The flags with which perf samples addresses, which BOLT can use where it has no branches.
    pub(crate) fn address_sampling() -> Option<[&'static str; 4]> {
        first_that_works([["-e", "cpu-clock:u", "-F", "20000"]])
    }
}

fn first_that_works<const N: usize>(choices: [[&'static str; 4]; N]) -> Option<[&'static str; 4]> {
    let folder = tempfile::tempdir().ok()?;
    choices.into_iter().find(|flags| {
        let mut perf = Command::new("perf");
        perf.arg("record").args(flags).arg("-o").arg(folder.path().join("probe"));
        process::output(perf.args(["--", "true"])).is_ok_and(|ran| ran.status.success())
    })
}
