//! Compiles a crate of the build that perf records, or of the one that applies its samples.

use std::ffi::OsString;
use std::process::Command;

use super::rustc_args::RustcArgs;
use super::{Error, apply};
use crate::autofdo::{self, BUILD_ID, Purpose, Sampled, reports};
use crate::process::{self, exit_code};
use crate::remarks::rustc::Recorder;

/// Runs `command`, which has no arguments of rustc's yet, with those and the build's.
pub(super) fn compile(
    sampled: &Sampled,
    arguments: &[OsString],
    args: &RustcArgs,
    mut command: Command,
) -> Result<u8, Error> {
    let mut own = ["-Zprofile-sample-use", "-Cprofile-sample-use"].into_iter();
    if let Some(flag) = own.find(|flag| args.is_on(flag)) {
        let cause = "is among the rustflags, and `pgokit optimize` adds the profile flags itself";
        return Err(Error::refused(flag, cause, "remove it, and give the profile to --use"));
    }
    let arguments = apply::linking(sampled.for_bolt(), arguments, args)?;
    let mut flags = sampled.flags.clone();
    // Samples are found by function and line, and the lower levels lack the functions' symbols.
    let level = args.last("-Cdebuginfo");
    if !matches!(level, Some("1" | "limited" | "2" | "full")) {
        flags.push("-Cdebuginfo=1".into());
    }
    let status = match &sampled.purpose {
        Purpose::Record { .. } => {
            command.args(unstripped(arguments)).args(flags).arg("-Cstrip=none");
            if args.is_final() {
                let prefix = if args.links_through_compiler() { "-Wl," } else { "" };
                command.arg(format!("-Clink-arg={prefix}{BUILD_ID}"));
            }
            process::status(&mut command)
        }
        Purpose::Apply { remarks: Some(folder), .. } => {
            command.args(arguments).args(flags);
            Recorder::start(folder, true, args.has_lto(), &mut command).and_then(|recorder| {
                recorder.run(&mut std::io::stderr(), |messages| {
                    let output = process::output(&mut command)?;
                    messages.write_all(&output.stderr).map(|()| output.status)
                })
            })
        }
        Purpose::Apply { reports, unlocks_report, .. } => {
            command.args(arguments).args(flags);
            if *unlocks_report {
                command.env("RUSTC_BOOTSTRAP", "1").arg("-Zallow-features=");
            }
            reports::through_folder(reports, |folder| {
                let mut flag = OsString::from("-Zremark-dir=");
                flag.push(folder);
                process::status(command.arg("-Cremark=sample-profile-impl").arg(flag))
            })
        }
    };
    let program = command.get_program().into();
    status.map(exit_code).map_err(|cause| Error::Run { program, cause })
}

/// The arguments without the linker's options that strip.
fn unstripped(arguments: Vec<OsString>) -> Vec<OsString> {
    let rewrite = |word: &str| {
        let (key, value) = word.split_once('=')?;
        matches!(key.trim_start_matches("-C"), "link-arg" | "link-args").then_some(())?;
        let words = Vec::from_iter(value.split(' '));
        let kept = Vec::from_iter(words.iter().filter_map(|word| autofdo::unstripped(word)));
        // A `-C` before this word still needs a value.
        let key =
            if kept.is_empty() { format!("{}s", key.trim_end_matches('s')) } else { key.into() };
        (kept != words).then(|| format!("{key}={}", kept.join(" ")))
    };
    let words = arguments.into_iter();
    words.map(|word| word.to_str().and_then(rewrite).map_or(word, OsString::from)).collect()
}
