//! LLVM's spellings of flags, rewritten as clap expects them.
//!
//! LLVM takes one dash or two before any name, a value after `=` or as the next
//! word, and `=true` or `=false` after a switch.

use std::ffi::OsString;

use clap::{Arg, ArgAction, Command};
use pgokit_base::text::os_string;

use crate::flags::unbuilt;
use crate::output::diagnostics::Failure;

/// Rewrites the words after the program name. `command` must have been built.
pub(crate) fn normalise(
    mut command: &Command,
    words: Vec<OsString>,
) -> Result<Vec<OsString>, Failure> {
    let mut normal = Vec::with_capacity(words.len());
    let mut words = words.into_iter().peekable();
    while let Some(word) = words.next() {
        let bytes = word.as_encoded_bytes();
        if bytes == b"--" {
            normal.push(word);
            normal.extend(words);
            break;
        }
        let Some(flag) =
            bytes.strip_prefix(b"--").or(bytes.strip_prefix(b"-")).filter(|f| !f.is_empty())
        else {
            command = command.find_subcommand(&word).unwrap_or(command);
            normal.push(word);
            continue;
        };
        let (name, value) = match flag.iter().position(|&byte| byte == b'=') {
            Some(at) => (&flag[..at], Some(os_string(&flag[at + 1..]))),
            None => (flag, None),
        };
        let name = String::from_utf8_lossy(name);
        // Of the flags that may change nothing, only `-v` can have its value in the next word.
        let level = words.next_if(|next| {
            name == "v"
                && value.is_none()
                && unbuilt::changes_nothing(command.get_name(), &name, Some(next))
        });
        let value = value.or(level);
        if unbuilt::changes_nothing(command.get_name(), &name, value.as_deref()) {
            continue;
        }
        unbuilt::refuse(command.get_name(), &name)?;
        let Some((argument, long)) = find(command, &name) else {
            // `-j4` is plain enough. Anything else goes to clap as a long flag, to be
            // refused: as a short one, `-outptu` would be `-o utptu`.
            let threads = name.strip_prefix('j').is_some_and(|n| n.parse::<usize>().is_ok());
            normal.push(if threads { word } else { format!("--{name}").into() });
            continue;
        };

        let mut spelled = OsString::from(format!("--{long}"));
        if argument.get_action().takes_values() {
            if let Some(value) = value
                .or_else(|| (!argument.is_require_equals_set()).then(|| words.next()).flatten())
            {
                // Scripts pass an empty variable to mean no value, and LLVM takes it so.
                if value.is_empty() && long != "output" {
                    continue;
                }
                spelled.push("=");
                spelled.push(value);
            }
        } else if let Some(value) = value
            && !switch_value(argument, long, &value)?
        {
            normal.retain(|earlier| *earlier != spelled);
            continue;
        }
        normal.push(spelled);
    }
    Ok(normal)
}

fn find<'a>(command: &'a Command, name: &str) -> Option<(&'a Arg, &'a str)> {
    let argument = command.get_arguments().find(|argument| {
        argument.get_long() == Some(name)
            || argument.get_all_aliases().is_some_and(|aliases| aliases.contains(&name))
            || argument.get_short().is_some_and(|short| name.chars().eq([short]))
    })?;
    Some((argument, argument.get_long()?))
}

fn switch_value(argument: &Arg, long: &str, value: &OsString) -> Result<bool, Failure> {
    let is_switch = matches!(argument.get_action(), ArgAction::SetTrue);
    match value.to_string_lossy().to_ascii_lowercase().as_str() {
        "" | "1" | "true" => Ok(true),
        "0" | "false" if is_switch => Ok(false),
        _ => Err(Failure::new(
            format!("'{}' is not a valid value for --{long}", value.display()),
            "give true, false, 1 or 0, or no value",
        )),
    }
}
