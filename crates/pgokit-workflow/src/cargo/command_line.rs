//! The user's arguments for Cargo.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::Command;

use super::Error;

/// The options whose value may be the next argument, which is then not a command or an operand.
const LONG_WITH_VALUE: [&str; 15] = [
    "--artifact-dir",
    "--bin",
    "--color",
    "--config",
    "--example",
    "--exclude",
    "--features",
    "--jobs",
    "--lockfile-path",
    "--manifest-path",
    "--message-format",
    "--package",
    "--profile",
    "--target",
    "--target-dir",
];
const SHORT_WITH_VALUE: [char; 5] = ['C', 'F', 'Z', 'j', 'p'];

/// A Cargo command line, with the parts that decide where the build goes picked out.
#[derive(Debug, Default, PartialEq)]
pub(super) struct CommandLine {
    /// The name after `+`.
    pub(super) toolchain: Option<String>,
    /// `build`, `run`, `test` or `bench`.
    pub(super) command: &'static str,
    pub(super) configs: Vec<OsString>,
    pub(super) target_dir: Option<PathBuf>,
    /// Everything but the four above, in order.
    pub(super) rest: Vec<OsString>,
    /// How many words at the end of `rest` are for the program that Cargo runs.
    for_program: usize,
    pub(super) targets: Vec<String>,
    /// The options in `rest` that `cargo metadata` needs too.
    pub(super) workspace_options: Vec<OsString>,
    profile: Option<String>,
    /// Whether the user asked for no messages, or only for help.
    pub(super) quiet: bool,
}

impl CommandLine {
    pub(super) fn parse(words: &[OsString]) -> Result<Self, Error> {
        let mut line = Self::default();
        let mut words = words.iter().peekable();
        line.toolchain = words.peek().and_then(|w| w.to_str()?.strip_prefix('+')).map(String::from);
        words.next_if(|_| line.toolchain.is_some());

        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            let is_option = text.starts_with('-') && text != "-";
            // `cargo run` gives the program everything from the first operand on.
            if text == "--" || (!is_option && line.command == "run") {
                line.for_program = 1 + words.len();
                line.rest.extend([word].into_iter().chain(words).cloned());
                break;
            }
            if !is_option {
                match line.command {
                    "" => line.command = command_named(&text)?,
                    _ => line.rest.push(word.clone()),
                }
                continue;
            }
            let (name, attached) = line.split_option(&text);
            let is_value = |next: &&OsString| !next.as_encoded_bytes().starts_with(b"-");
            let separate =
                words.next_if(|next| name.is_some() && attached.is_none() && is_value(next));
            let value = attached.map(OsStr::new).or(separate.map(OsString::as_os_str));
            let taken = match name.zip(value) {
                Some((name, value)) => line.take_option(&name, value)?,
                None => false,
            };
            if !taken {
                line.rest.extend([word].into_iter().chain(separate).cloned());
            }
        }
        if line.command.is_empty() { Err(Error::NoCommand) } else { Ok(line) }
    }

    /// Notes the switches in `word`, and returns the option in it that takes a value, if any,
    /// with the value if that is attached.
    fn split_option<'a>(&mut self, word: &'a str) -> (Option<String>, Option<&'a str>) {
        if word.starts_with("--") {
            let (name, value) = word.split_once('=').map_or((word, None), |(n, v)| (n, Some(v)));
            self.note_switch(name);
            return (LONG_WITH_VALUE.contains(&name).then(|| name.to_owned()), value);
        }
        for (at, letter) in word.char_indices().skip(1) {
            let name = format!("-{letter}");
            if SHORT_WITH_VALUE.contains(&letter) {
                let value = word[at + 1..].trim_start_matches('=');
                return (Some(name), Some(value).filter(|value| !value.is_empty()));
            }
            self.note_switch(&name);
        }
        (None, None)
    }

    fn note_switch(&mut self, name: &str) {
        match name {
            "-r" | "--release" => self.profile = Some("release".into()),
            "-q" | "--quiet" | "-h" | "--help" => self.quiet = true,
            _ => {}
        }
    }

    /// Returns whether the option is to be left out of `rest`.
    fn take_option(&mut self, name: &str, value: &OsStr) -> Result<bool, Error> {
        match name {
            "--config" => self.configs.push(value.into()),
            "--target-dir" => self.target_dir = Some(value.into()),
            "--target" => self.targets.push(value.to_string_lossy().into()),
            "--profile" => self.profile = Some(value.to_string_lossy().into()),
            "--manifest-path" | "-Z" => self.workspace_options.extend([name.into(), value.into()]),
            "-C" => {
                let cause = "changes which configuration Cargo reads";
                return Err(Error::refused("`cargo -C`", cause, "run pgokit in that folder"));
            }
            _ => {}
        }
        Ok(matches!(name, "--config" | "--target-dir"))
    }

    /// A Cargo command with the user's toolchain and `--config` options.
    pub(super) fn cargo(&self, command: &str) -> Command {
        let mut cargo = Command::new("cargo");
        cargo.args(self.toolchain.iter().map(|name| format!("+{name}"))).arg(command);
        for config in &self.configs {
            cargo.arg("--config").arg(config);
        }
        cargo
    }

    /// A Cargo command that compiles what this one does, and runs nothing.
    pub(super) fn cargo_that_only_builds(&self) -> Command {
        let is_test = matches!(self.command, "test" | "bench");
        let mut cargo = self.cargo(if is_test { self.command } else { "build" });
        let options = &self.rest[..self.rest.len() - self.for_program];
        // Cargo takes `--no-run` neither twice nor beside `--doc`.
        cargo.args(options.iter().filter(|word| *word != "--no-run" && *word != "--doc"));
        cargo.args(is_test.then_some("--no-run"));
        cargo
    }

    /// The name of the Cargo profile that `cargo build` uses.
    pub(super) fn profile(&self) -> &str {
        self.profile.as_deref().unwrap_or("dev")
    }

    /// Chooses the release profile, unless the user has named one.
    pub(super) fn prefer_release(&mut self) {
        if self.profile.is_none() {
            self.rest.push("--release".into());
            self.note_switch("--release");
        }
    }

    /// The folder that `cargo build` names after the profile.
    pub(super) fn profile_folder(&self) -> &str {
        match self.profile.as_deref() {
            None | Some("dev" | "test") => "debug",
            Some("bench") => "release",
            Some(name) => name,
        }
    }
}

fn command_named(name: &str) -> Result<&'static str, Error> {
    match name {
        "build" | "b" => Ok("build"),
        "run" | "r" => Ok("run"),
        "test" | "t" => Ok("test"),
        "bench" => Ok("bench"),
        _ => Err(Error::OtherCommand(name.to_owned())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(text: &str) -> Vec<OsString> {
        text.split_whitespace().map(OsString::from).collect()
    }

    fn parse(text: &str) -> CommandLine {
        CommandLine::parse(&words(text)).unwrap()
    }

    #[test]
    fn options_are_found_on_both_sides_of_the_command() {
        let line = parse("+beta --color never --config a=1 b -qrp run --config=b=2 --target-dir=t");
        assert_eq!((line.toolchain.as_deref(), line.command), (Some("beta"), "build"));
        assert_eq!(line.configs, words("a=1 b=2"));
        assert_eq!(line.target_dir, Some("t".into()));
        assert_eq!(line.rest, words("--color never -qrp run"));
        assert!(line.quiet);
        assert_eq!(line.profile_folder(), "release");
    }

    #[test]
    fn the_arguments_of_the_program_are_not_read() {
        for text in ["run --bin x input --target y", "test name -- --target y"] {
            let line = parse(text);
            assert!(line.targets.is_empty(), "{text}");
            assert_eq!(line.rest, words(text)[1..]);
        }
        assert_eq!(parse("test name --target y --target=z").targets, ["y", "z"]);
    }

    #[test]
    fn other_commands_are_refused() {
        assert!(matches!(CommandLine::parse(&words("-v install")), Err(Error::OtherCommand(_))));
        assert!(matches!(CommandLine::parse(&words("+beta -- build")), Err(Error::NoCommand)));
    }
}
