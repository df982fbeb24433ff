//! Whether perf can record branches.

use std::process::Command;

use crate::process;

/// Whether perf is installed and allowed to sample branches, and the processor can.
pub fn can_sample_branches() -> bool {
    branch_sampling().is_some()
}

/// The flags with which `perf record` samples the branches of a user's program here, if any do.
pub(crate) fn branch_sampling() -> Option<[&'static str; 4]> {
    let folder = tempfile::tempdir().ok()?;
    // `save_type` tells returns from other branches, but needs Linux 4.14 and a perf as new.
    let choices = ["any,u,save_type", "any,u"].map(|filter| ["-e", "cycles:u", "-j", filter]);
    choices.into_iter().find(|flags| {
        let mut perf = Command::new("perf");
        perf.arg("record").args(flags).arg("-o").arg(folder.path().join("probe"));
        process::output(perf.args(["--", "true"])).is_ok_and(|ran| ran.status.success())
    })
}
