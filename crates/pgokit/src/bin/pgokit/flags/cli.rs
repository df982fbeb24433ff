//! The commands, and which of them a program name stands for.

use std::ffi::OsString;
use std::path::Path;

use clap::{Arg, ArgAction, CommandFactory, FromArgMatches, Parser};

use crate::commands::{
    annotate, cargo, cc, check, collect, doctor, generate, link_tools, merge, merge_fdata,
    optimize, order, overlap, perf2bolt, profgen, rebase, report, show, types,
};
use crate::flags::tool_names::{LLVM_PROFDATA, ONE_COMMAND_TOOLS};
use crate::flags::{arguments, response_file};
use crate::output::diagnostics::Failure;

/// The commands that may hold another program's command line.
const RUNNERS: [&str; 5] = ["cc", "cargo", "collect", "types", "optimize"];

const LLVM_PROFDATA_COMMANDS: [&str; 4] = ["merge", "show", "overlap", "order"];
/// Build scripts look for "LLVM version" and the number after it.
const LLVM_VERSION: &str =
    concat!("compatible with LLVM version 22.1.8 (pgokit ", env!("CARGO_PKG_VERSION"), ")");

/// Make programs faster with profile-guided optimisation, and merge, inspect and repair their profiles
#[derive(Parser)]
#[command(name = "pgokit", version, propagate_version = true, args_override_self = true)]
#[command(defer = true)]
pub(crate) enum Command {
    Optimize(Box<optimize::Args>),
    Merge(Box<merge::Args>),
    Collect(collect::Args),
    Show(show::Args),
    Report(report::Args),
    Annotate(annotate::Args),
    Overlap(overlap::Args),
    Order(order::Args),
    Check(check::Args),
    Rebase(rebase::Args),
    MergeFdata(merge_fdata::Args),
    Perf2bolt(Box<perf2bolt::Args>),
    Profgen(Box<profgen::Args>),
    Cc(cc::Args),
    Cargo(cargo::Args),
    Types(types::Args),
    Doctor(doctor::Args),
    LinkTools(link_tools::Args),
    Generate(generate::Args),
}

/// The definition of pgokit's command line. Its commands get their flags and help when it is built.
pub(crate) fn definition() -> clap::Command {
    Command::command().mut_subcommands(|command| {
        let others = ONE_COMMAND_TOOLS.map(|(_, command)| command);
        if LLVM_PROFDATA_COMMANDS.iter().chain(&others).any(|&name| name == command.get_name()) {
            with_llvm_generic_flags(command)
        } else {
            command
        }
    })
}

/// The flags that every LLVM tool has.
fn with_llvm_generic_flags(command: clap::Command) -> clap::Command {
    let help =
        Arg::new("help-hidden").long("help-hidden").aliases(["help-list", "help-list-hidden"]);
    // llvm-profdata accepts these two and prints nothing for them.
    let inert = Arg::new("print-options").long("print-options").alias("print-all-options");
    command
        .arg(help.action(ArgAction::HelpLong).hide(true))
        .arg(inert.action(ArgAction::SetTrue).hide(true))
}

fn llvm_profdata_definition() -> clap::Command {
    let pgokit = definition();
    let commands =
        pgokit.get_subcommands().filter(|c| LLVM_PROFDATA_COMMANDS.contains(&c.get_name()));
    let tool = clap::Command::new(LLVM_PROFDATA)
        .about("LLVM profile data tools, as pgokit provides them")
        .version(LLVM_VERSION)
        .propagate_version(true)
        .args_override_self(true)
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(commands.cloned());
    with_llvm_generic_flags(tool)
}

/// Parses a whole command line, program name first.
pub(crate) fn parse(mut words: impl Iterator<Item = OsString>) -> Result<Command, Failure> {
    let program = words.next().unwrap_or_default();
    // Distributions add a version after a tool's name, and cross toolchains a target before it.
    let name = Path::new(&program).file_name().unwrap_or_default().to_string_lossy();
    let tool = ONE_COMMAND_TOOLS.into_iter().find(|(tool, _)| name.contains(tool));
    let is_llvm_profdata = name.contains(LLVM_PROFDATA);
    let mut definition = match tool {
        Some((tool, command)) => definition().mut_subcommand(command, |command| {
            command.version(LLVM_VERSION).display_name(tool).bin_name(tool)
        }),
        None if is_llvm_profdata => llvm_profdata_definition(),
        None => definition(),
    };
    let mut words: Vec<OsString> =
        tool.map(|(_, command)| command.into()).into_iter().chain(words).collect();
    if let Some(chosen) = words.first().filter(|&word| definition.find_subcommand(word).is_some()) {
        // Building the other commands would be a large part of a short run, so they stay empty.
        definition = definition.mut_subcommands(|command| match chosen == command.get_name() {
            true => command,
            false => command.defer(std::convert::identity),
        });
    }
    definition.build();
    // Another program's command line reaches it as it was given, response files included.
    if !words.first().is_some_and(|command| RUNNERS.iter().any(|name| command == name)) {
        words = arguments::normalise(&definition, response_file::expand(words.into_iter())?)?;
    }
    let matches = definition.try_get_matches_from([program].into_iter().chain(words));
    let command = matches.and_then(|matches| Command::from_arg_matches(&matches));
    let mut command = command.map_err(Failure::Usage)?;
    if let (Command::Show(args), true) = (&mut command, is_llvm_profdata) {
        args.default_to_instrumentation();
    }
    Ok(command)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_definitions_are_consistent() {
        super::definition().debug_assert();
        super::llvm_profdata_definition().debug_assert();
    }
}
