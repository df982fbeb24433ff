//! The warnings and remarks of a sampled compilation's optimiser and code generator.
//!
//! Those two run on bitcode, so they cannot quote the source or obey its pragmas, and they see each
//! statement twice. When one of them has a warning, or remarks are asked for, the source is compiled
//! once more without counters, only for what clang then says.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

use pgokit_instrument::Message;

use super::error::Error;
use super::job::Job;
use super::pass_on;
use super::split::SIDE_OUTPUTS;

const REMARKS: &[(&str, usize)] = &[
    ("-Rpass", 0),
    ("-Rpass=", 0),
    ("-Rpass-missed", 0),
    ("-Rpass-missed=", 0),
    ("-Rpass-analysis", 0),
    ("-Rpass-analysis=", 0),
    ("-opt-record-file", 1),
];

/// What the back end writes beside the object.
const BACK_END_OUTPUTS: &[(&str, usize)] =
    &[("-o", 1), ("-split-dwarf-output", 1), ("-stack-usage-file", 1), ("-fthin-link-bitcode=", 0)];

/// The flags that place counters.
const COUNTERS: &[(&str, usize)] = &[("-fprofile-instrument=", 0), ("-fprofile-continuous", 0)];

/// The groups of the warnings that come after the front end.
const LATE_GROUPS: [&str; 6] = [
    "attribute-warning",
    "backend-plugin",
    "frame-larger-than",
    "inline-asm",
    "pass-failed",
    "source-mgr",
];

/// A source on standard input cannot be read again.
fn can_repeat(job: &Job) -> bool {
    let folder = job.values("-working-directory").last().unwrap_or_default();
    Path::new(folder).join(job.label()).is_file()
}

/// The job, less the requests for remarks that [`finish`] will answer.
pub(super) fn without_remarks(job: &Job) -> Job {
    if can_repeat(job) { job.without(&[REMARKS]) } else { job.clone() }
}

/// Runs `back_end`, and reports what the plain form of `job` would have. Returns the status.
///
/// `messages` are those of the passes that ran between the two ends.
pub(super) fn finish(
    job: &Job,
    back_end: &Job,
    messages: &[Message],
    scratch: &Path,
) -> Result<u8, Error> {
    let mut has_warning = false;
    for message in messages {
        match message {
            Message::Warning(_) => has_warning = true,
            // Only LLVM's own options ask for these.
            Message::Remark(_) => pass_on(format!("{message}\n").as_bytes()),
        }
    }
    if !can_repeat(job) {
        return back_end.run(scratch);
    }

    let strict = [("-Werror", 0), ("-Werror=", 0), ("-fno-diagnostics-show-option", 0)];
    let lenient = back_end.without(&[&strict]);
    let file = scratch.join("messages");
    let status = lenient.run_with_errors_in(&file, scratch);
    let said = fs::read(&file).map_err(Error::Scratch)?;
    let text = String::from_utf8_lossy(&said);
    let is_named = |group: &&str| text.contains(&format!("[-W{group}]"));
    let mut groups = BTreeSet::from_iter(LATE_GROUPS.into_iter().filter(is_named));
    if !matches!(status, Ok(0)) || groups.is_empty() {
        pass_on(&said);
    }
    if has_warning && !job.has("-Wno-pass-failed") {
        groups.insert("pass-failed");
    }
    let wants_remarks = without_remarks(job).arguments.len() < job.arguments.len();
    match status? {
        0 if wants_remarks || !groups.is_empty() => plain(job, &groups).run(scratch),
        status => Ok(status),
    }
}

/// The job without counters or outputs, and with no warnings but `groups`.
fn plain(job: &Job, groups: &BTreeSet<&str>) -> Job {
    let mut plain = job.without(&[SIDE_OUTPUTS, BACK_END_OUTPUTS, COUNTERS]);
    let mut flags = vec!["-Wno-everything".to_owned()];
    for group in groups {
        let severities = ["-Werror=", "-Wno-error="].map(|prefix| format!("{prefix}{group}"));
        let last =
            job.flags().filter_map(|flag| severities.iter().find(|&it| flag == &**it)).last();
        flags.extend([format!("-W{group}")].into_iter().chain(last.cloned()));
    }
    let nowhere = if cfg!(windows) { "NUL" } else { "/dev/null" };
    plain
        .arguments
        .extend(flags.into_iter().chain(["-o".into(), nowhere.into()]).map(OsString::from));
    plain
}
