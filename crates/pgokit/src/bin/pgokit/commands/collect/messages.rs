//! What `pgokit collect` says as it works.

use pgokit_workflow::collect::{Event, NotTaken, Rejection};

use super::Args;
use crate::output::advice;
use crate::output::diagnostics::{Warnings, note, step, warning};

pub(super) fn print(event: Event, args: &Args, warnings: &mut Warnings) {
    let output = args.output.display();
    match event {
        Event::Merge(item) => warnings.print(&item),
        Event::Bolt(item) => warning(item),
        Event::SetAside(file) => rejected(&file, "set aside"),
        Event::PutBack(file) => rejected(&file, "left, in case more is to come"),
        Event::Left { path, others, reason } => {
            let more = if others > 0 { format!(" with {others} more") } else { String::new() };
            warning(format!("{}: left{more}, since {reason}", path.display()));
            if matches!(reason, NotTaken::Unknown(_)) {
                note("have writers rename finished files from *.tmp, and pass --renamed");
            }
        }
        Event::Added(count) => step(format!("added {} to {output}", profiles(count))),
        Event::NothingAdded => note(format!("no profile was added to {output}")),
        Event::WaitingForOutput => {
            note(format!("waiting for another process to unlock the folder of {output}"));
        }
        Event::Postponed { path, reason } => {
            let path = path.display();
            warning(format!("{path}: {reason}; such files wait for the command to end"));
        }
        Event::NotSaved(error) => {
            warning(format!("{error}; profiles are kept until their sum can be saved"));
        }
        Event::WaitingFor(ids) => {
            let seconds = args.wait.as_secs_f64();
            note(format!("waiting up to {seconds} seconds (--wait) for {} to end", processes(ids)));
        }
        Event::StillRunning(ids) => {
            warning(format!(
                "stopped waiting for {}, which may yet write profiles",
                processes(ids)
            ));
        }
        Event::NotMerged { path, reason: Some(reason) } => {
            warning(format!("{}: not merged, since {reason}", path.display()));
        }
        Event::NotMerged { path, reason: None } => {
            warning(format!("{}: not merged, for its name or folder", path.display()));
        }
        Event::Finished { counted: 0, .. } => {
            warning(format!("no profile was collected, so {output} was not written"));
            note(
                "the programs must be instrumented, keep LLVM_PROFILE_FILE, and exit normally; with %c \
                 they must be built for continuous mode",
            );
        }
        Event::Finished { counted, set_aside: 0 } => {
            step(format!("merged {} into {output}", profiles(counted)));
        }
        Event::Finished { counted, set_aside } => {
            warning(format!(
                "merged {} into {output}, and set aside {set_aside}",
                profiles(counted)
            ));
        }
        Event::Recoverable(folder) => note(format!(
            "what was collected is in {}; to finish later, run: {}",
            folder.display(),
            args.recovery_command(folder)
        )),
        Event::NothingToRecover => {
            note(
                "nothing to recover: the run had written its output, or had not started its command",
            );
        }
    }
}

fn rejected(Rejection { path, cause }: &Rejection, action: &str) {
    let hint = advice::hint(&**cause).map(|hint| format!("; {hint}")).unwrap_or_default();
    warning(format!("{}: {action}: {cause}{hint}", path.display()));
}

fn profiles(count: usize) -> String {
    format!("{count} profile{}", if count == 1 { "" } else { "s" })
}

fn processes(ids: &[u32]) -> String {
    match ids {
        [first, rest @ ..] if !rest.is_empty() => {
            format!("process {first} and {} more", rest.len())
        }
        _ => ids.iter().map(|id| format!("process {id}")).collect(),
    }
}
