//! Runs llvm-bolt.

use std::fs::{self, File};
use std::path::Path;
use std::process::Command;

use super::inputs::Input;
use super::{Bolt, entries};
use crate::optimize::{Error, Optimizer};

const LAYOUT: [&str; 4] =
    ["-reorder-blocks=ext-tsp", "-split-functions", "-split-all-cold", "-split-eh"];
/// The first release with `-reorder-functions=cdsort`.
const CDSORT: u32 = 18;
/// Without these, the hot code starts and ends at a multiple of 2 MiB.
const NO_PADDING: [&str; 3] = ["-no-huge-pages", "-hot-text=0", "-align-text=64"];

const INSTRUMENT: [&str; 3] = [
    "-instrument",
    // A counter on every branch.
    "-conservative-instrumentation",
    // Without this BOLT refuses a static program, for its own runtime's sake. Ours never reads it.
    "-instrumentation-sleep-time=1",
];
/// The options that say which code to touch, how to read it, and where new code may go. The
/// others choose a layout, or would change what the counters mean.
const ALSO_FOR_INSTRUMENTING: [&str; 21] = [
    "allow-stripped",
    "compact-code-model",
    "custom-allocation-vma",
    "force-data-relocations",
    "force-patch",
    "funcs",
    "funcs-file",
    "funcs-file-no-regex",
    "funcs-no-regex",
    "keep-nops",
    "max-data-relocations",
    "max-funcs",
    "no-scan",
    "no-threads",
    "runtime-lib-init-hook",
    "skip-funcs",
    "skip-funcs-file",
    "strict",
    "terminal-trap",
    "thread-count",
    "trap-avx512",
];

fn option_name(argument: &str) -> Option<&str> {
    argument.strip_prefix('-')?.trim_start_matches('-').split('=').next()
}

impl Bolt {
    pub(super) fn instrumenting_flags(&self) -> Vec<String> {
        let own = INSTRUMENT.map(String::from).into_iter().chain([entries::room_flag()]);
        own.chain(for_instrumenting(&self.arguments).cloned()).collect()
    }

    /// Whether the arguments leave it to pgokit which functions BOLT writes, and where.
    pub(super) fn moves_any_function(&self, extra: &[String]) -> bool {
        let chooses = |name: &str| {
            ALSO_FOR_INSTRUMENTING.contains(&name)
                || ["lite", "hot-", "hugify", "relocs", "use-"]
                    .iter()
                    .any(|it| name.starts_with(it))
        };
        !extra.iter().chain(&self.arguments).filter_map(|it| option_name(it)).any(chooses)
    }

    /// `moves_hot_text` is whether the program puts its hot code on huge pages by itself.
    pub(super) fn layout_flags(
        &self,
        input: &Input,
        moves_hot_text: bool,
        extra: &[String],
    ) -> Vec<String> {
        let given = || extra.iter().chain(&self.arguments);
        let asks = |name| given().any(|argument| option_name(argument) == Some(name));
        let mut flags = Vec::from(LAYOUT);
        flags.extend(input.has_relocations.then_some(match self.tool.llvm {
            Some(..CDSORT) => "-reorder-functions=hfsort+",
            _ => "-reorder-functions=cdsort",
        }));
        if !moves_hot_text && !asks("hugify") && !asks("hot-text") {
            flags.extend(NO_PADDING);
        }
        flags.into_iter().map(String::from).chain(given().cloned()).collect()
    }
}

/// A value may be the next argument.
fn for_instrumenting(arguments: &[String]) -> impl Iterator<Item = &String> {
    let mut is_wanted = false;
    arguments.iter().filter(move |argument| {
        is_wanted =
            option_name(argument).map_or(is_wanted, |it| ALSO_FOR_INSTRUMENTING.contains(&it));
        is_wanted
    })
}

impl Optimizer {
    /// Returns what it printed, which is also kept beside `output`, as `log`.
    pub(super) fn run_bolt(
        &mut self,
        bolt: &Bolt,
        input: &Input,
        output: &Path,
        arguments: impl IntoIterator<Item = impl AsRef<std::ffi::OsStr>>,
        log: &str,
    ) -> Result<String, Error> {
        let log = input.folder.join(log);
        let file = File::create(&log).map_err(Error::file(&log))?;
        let mut command = Command::new(&bolt.tool.path);
        command.arg(&input.path).arg("-o").arg(output).args(arguments);
        command.stdout(file.try_clone().map_err(Error::file(&log))?).stderr(file);
        let status = self.runner.run(&mut command)?;
        let text =
            String::from_utf8_lossy(&fs::read(&log).map_err(Error::file(&log))?).into_owned();
        if status == 0 {
            return Ok(text);
        }
        let mut complaints =
            text.lines().filter(|it| it.contains("ERROR") || it.starts_with("llvm-bolt"));
        let cause = complaints.next().or(text.lines().last()).unwrap_or("it printed nothing");
        Err(Error::new(
            format!("{}: llvm-bolt failed with status {status}: {cause}", input.place().display()),
            format!(
                "its messages are in {}; leave a function out with --bolt-arg=-skip-funcs=NAME, or \
                 pass --no-bolt",
                log.display()
            ),
        ))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_options_about_reading_the_code_reach_the_instrumenting_run() {
        let given = ["-icf=all", "--skip-funcs", "run", "-peepholes", "all", "-strict=0"];
        let given = given.map(String::from);
        let passed: Vec<_> = super::for_instrumenting(&given).collect();
        assert_eq!(passed, ["--skip-funcs", "run", "-strict=0"]);
    }
}
