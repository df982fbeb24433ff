//! The help of every command as one Markdown page, which is `docs/commands.md`.
//!
//! Help is written for a terminal, so it is plain text. Here its flags become code, a path such as
//! `docs/merging.md` becomes a link, and the indented lines after the flags become examples.

use std::io::{self, Write};

use clap::builder::StyledStr;
use clap::{Arg, ArgAction, Command};

const OPENING: &str = "\
<!-- Generated from the help texts by `cargo run -- generate --markdown docs/commands.md`. -->

# Commands

This page holds what `pgokit COMMAND --help` prints. [The command line](command-line.md) describes what all
commands share: how flags are spelled, how files are read and written, and the exit codes.

| Command | What it does |
|---|---|
";

/// `program` must have been built.
pub(super) fn write(out: &mut dyn Write, program: &Command) -> io::Result<()> {
    out.write_all(OPENING.as_bytes())?;
    for command in subcommands(program) {
        let (name, about) = (command.get_name(), sentences(command.get_about()));
        writeln!(out, "| [`{name}`](#{name}) | {} |", about.join(" "))?;
    }
    subcommands(program).try_for_each(|command| section(out, command, &[command.get_name()]))
}

fn subcommands(command: &Command) -> impl Iterator<Item = &Command> {
    command.get_subcommands().filter(|command| !command.is_hide_set())
}

/// `path` is the words that follow `pgokit` to name the command.
fn section(out: &mut dyn Write, command: &Command, path: &[&str]) -> io::Result<()> {
    writeln!(out, "\n#{} {}", "#".repeat(path.len()), path.join(" "))?;
    let usage = command.clone().render_usage().to_string();
    writeln!(out, "\n```text\n{}\n```", usage.trim_start_matches("Usage: "))?;
    for paragraph in sentences(command.get_long_about().or(command.get_about())) {
        writeln!(out, "\n{paragraph}")?;
    }
    let examples = examples(command);
    if !examples.is_empty() {
        writeln!(out, "\n```sh\n{}\n```", examples.join("\n"))?;
    }
    tables(out, command)?;
    subcommands(command)
        .try_for_each(|inner| section(out, inner, &[path, &[inner.get_name()]].concat()))
}

fn examples(command: &Command) -> Vec<String> {
    let text = command.get_after_help().map(ToString::to_string).unwrap_or_default();
    text.lines().filter_map(|line| line.strip_prefix("  ")).map(str::to_owned).collect()
}

/// One table for each heading of the help.
fn tables(out: &mut dyn Write, command: &Command) -> io::Result<()> {
    let mut arguments: Vec<_> = command.get_arguments().filter(|arg| is_listed(arg)).collect();
    arguments.sort_by_key(|argument| !argument.is_positional());
    let mut headings = vec![None];
    for heading in arguments.iter().map(|argument| argument.get_help_heading()) {
        if !headings.contains(&heading) {
            headings.push(heading);
        }
    }
    for heading in headings {
        let rows = arguments.iter().filter(|argument| argument.get_help_heading() == heading);
        for (index, argument) in rows.enumerate() {
            if index == 0 {
                writeln!(out, "\n| {} | Meaning |\n|---|---|", heading.unwrap_or("Argument"))?;
            }
            let cells = [spellings(argument), meaning(argument)];
            writeln!(out, "| {} |", cells.map(|cell| cell.replace('|', r"\|")).join(" | "))?;
        }
    }
    Ok(())
}

fn is_listed(argument: &Arg) -> bool {
    !argument.is_hide_set() && !matches!(argument.get_long(), Some("help" | "version"))
}

/// Such as `` `-o`, `--output FILE` ``.
fn spellings(argument: &Arg) -> String {
    let value = argument.get_value_names().unwrap_or_default().join(" ");
    let more = if matches!(argument.get_action(), ArgAction::Append) { "..." } else { "" };
    let main = match argument.get_long() {
        None if argument.is_last_set() => format!("-- {value}{more}"),
        None => format!("{value}{more}"),
        Some(long) if !argument.get_action().takes_values() => format!("--{long}"),
        Some(long) if argument.is_require_equals_set() => format!("--{long}[={value}]"),
        Some(long) => format!("--{long} {value}"),
    };
    let short = argument.get_short().map(|short| format!("-{short}"));
    let aliases = argument.get_visible_aliases().unwrap_or_default();
    let all = short.into_iter().chain([main]).chain(aliases.iter().map(|it| format!("--{it}")));
    all.map(|spelling| format!("`{spelling}`")).collect::<Vec<_>>().join(", ")
}

fn meaning(argument: &Arg) -> String {
    let mut parts = sentences(argument.get_long_help().or(argument.get_help()));
    if !argument.get_action().takes_values() {
        return parts.join(" ");
    }
    let repeats =
        argument.get_long().is_some() && matches!(argument.get_action(), ArgAction::Append);
    if repeats && !parts.concat().to_lowercase().contains("repeat") {
        parts.push("May be repeated.".to_owned());
    }
    if let Some(variable) = argument.get_env() {
        parts.push(format!("Variable: `{}`.", variable.display()));
    }
    if let Some(default) = argument.get_default_values().first() {
        parts.push(format!("Default: `{}`.", default.display()));
    }
    parts.join(" ") + &values(argument)
}

/// The values that a flag takes. Each that has a help text gets a line of its own.
fn values(argument: &Arg) -> String {
    let mut values = argument.get_possible_values();
    values.retain(|value| !value.is_hide_set() && !argument.is_hide_possible_values_set());
    let names: Vec<_> = values.iter().map(|value| format!("`{}`", value.get_name())).collect();
    if !values.is_empty() && values.iter().all(|value| value.get_help().is_none()) {
        return format!(" One of {}.", names.join(", "));
    }
    let helps = values.iter().map(|value| sentences(value.get_help()).join(" "));
    let lines: Vec<_> =
        names.iter().zip(helps).map(|(name, help)| format!("<br>{name}: {help}")).collect();
    lines.concat()
}

/// The paragraphs of a help text, in Markdown, each with its full stop.
fn sentences(help: Option<&StyledStr>) -> Vec<String> {
    let mut help = help.map(ToString::to_string).unwrap_or_default();
    // A default that clap cannot print is written by hand, in clap's notation.
    for (opening, label) in [(" [default: ", ". Default: "), (" [env: ", ". Variable: ")] {
        if let Some((before, rest)) = help.split_once(opening) {
            help = format!("{before}{label}{}", rest.replacen(']', "", 1));
        }
    }
    let paragraphs = help.split("\n\n").filter(|paragraph| !paragraph.is_empty());
    paragraphs.map(|paragraph| markdown(paragraph.trim_end_matches('.')) + ".").collect()
}

fn markdown(text: &str) -> String {
    // Every second piece is between backticks, and so is code already.
    let pieces = text.split('`').enumerate().map(|(index, piece)| match index % 2 {
        0 => piece.split([' ', '\n']).map(word).collect::<Vec<_>>().join(" "),
        _ => piece.to_owned(),
    });
    pieces.collect::<Vec<_>>().join("`")
}

fn word(text: &str) -> String {
    let (bare, punctuation) = text.split_at(text.trim_end_matches([',', '.', ';', ':', ')']).len());
    let is_variable = bare.contains('_') && !bare.contains(char::is_lowercase);
    let marked = match bare.strip_prefix("docs/") {
        Some(page) => format!("[{page}]({page})"),
        None if bare == "'-'" => "`-`".to_owned(),
        None if is_variable || (bare.len() > 1 && bare.starts_with(['-', '$', '{', '%'])) => {
            format!("`{bare}`")
        }
        None => bare.replace('*', r"\*").replace('<', r"\<"),
    };
    marked + punctuation
}

#[cfg(test)]
mod tests {
    use std::ffi::OsString;

    use super::*;
    use crate::flags::cli;

    #[test]
    fn help_becomes_markdown() {
        let help =
            "Read <a> from '-' with --fast, as `cc --x *` does [default: $CC]\n\nSee docs/cc.md.";
        assert_eq!(
            sentences(Some(&help.into())),
            [
                r"Read \<a> from `-` with `--fast`, as `cc --x *` does. Default: `$CC`.",
                "See [cc.md](cc.md)."
            ]
        );
    }

    #[test]
    fn every_example_in_the_help_is_a_valid_command_line() {
        let mut program = cli::definition();
        program.build();
        let commands = subcommands(&program).flat_map(|it| subcommands(it).chain([it]));
        let examples: Vec<_> = commands.flat_map(examples).collect();
        assert!(!examples.is_empty());
        for example in examples {
            let words = shlex::split(&example).unwrap().into_iter().map(OsString::from);
            assert!(cli::parse(words).is_ok(), "{example}");
        }
    }
}
