//! The JVM options that a recording needs, and the user's options that bear on them.

use std::ffi::OsString;
use std::path::Path;

use super::Error;

const WIDTH: &str = "-XX:TypeProfileWidth=";
const LOG_FILE: &str = "-XX:LogFile=";
pub(super) const HIDE_OUTPUT: &str = "-XX:-DisplayVMOutput";

pub(super) fn for_recording(folder: &Path, width: Option<u32>) -> Vec<OsString> {
    let switches =
        ["-XX:+UnlockDiagnosticVMOptions", "-XX:+PrintMethodData", "-XX:+LogVMOutput", HIDE_OUTPUT];
    // HotSpot expands `%` only in a path's last part, so the folder needs no escaping. The time
    // keeps two JVMs apart when a long build reuses a process id.
    let mut log = OsString::from(LOG_FILE);
    log.push(folder.join("%p.%t.log"));
    let width = width.map(|width| format!("{WIDTH}{width}").into());
    switches.into_iter().map(OsString::from).chain([log]).chain(width).collect()
}

/// The process that a log is named after.
pub(super) fn process_of(log: &Path) -> Option<u32> {
    let (process, _) = log.file_name()?.to_str()?.strip_prefix("pid")?.split_once('.')?;
    process.parse().ok()
}

/// The width that these options set. As in the JVM, the last one counts.
pub(super) fn width<'a>(options: impl Iterator<Item = &'a str>) -> Option<u32> {
    let text = options.filter_map(|option| option.strip_prefix(WIDTH)).last()?;
    match text.strip_prefix("0x").or_else(|| text.strip_prefix("0X")) {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        None => text.parse().ok(),
    }
}

/// Refuses, before a long run is wasted, what would lose either the dump or the user's own log.
pub(super) fn check(options: &[String], asked: Option<u32>) -> Result<(), Error> {
    let clashes = ["-XX:-PrintMethodData", "-XX:-LogVMOutput", "-XX:+LogCompilation"];
    let clash = |option: &&String| option.starts_with(LOG_FILE) || clashes.contains(&&***option);
    if let Some(option) = options.iter().find(clash) {
        return Err(Error::Conflict(option.clone()));
    }
    match (asked, width(options.iter().map(String::as_str))) {
        (Some(asked @ (0 | 9..)), _) => Err(Error::Width(asked)),
        (Some(asked), Some(given)) if asked != given => Err(Error::WidthConflict { asked, given }),
        _ => Ok(()),
    }
}
