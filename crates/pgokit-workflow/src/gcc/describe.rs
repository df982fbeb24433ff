//! What a GCC command reads and writes, by the driver's plan (`-###`).

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pgokit_base::text::{self, os_string};

use super::pass::Job;
use super::{Error, cannot_run, scratch};
use crate::cc::{Description, Link};
use crate::process;

/// The flags that would count, or apply a profile, in place of pgokit's.
const PROFILE_FLAGS: [&str; 7] = [
    "-fprofile-generate",
    "-fprofile-use",
    "-fprofile-arcs",
    "-fprofile-dir",
    "-fauto-profile",
    "-fbranch-probabilities",
    "-ftest-coverage",
];

/// Response files may name each other in a circle.
const DEEPEST: usize = 16;

/// Also refuses a command with profile flags of its own.
pub(crate) fn describe(compiler: &Path, arguments: &[OsString]) -> Result<Description, Error> {
    let arguments = expanded(arguments, DEEPEST);
    if arguments.iter().any(|word| word == "-###") {
        return Ok(Description::default());
    }
    let scratch = scratch()?;
    let mut command = Command::new(compiler);
    command.arg("-###").args(arguments).env("TMPDIR", scratch.path()).env("CCACHE_DISABLE", "1");
    let output = process::output(&mut command).map_err(|cause| cannot_run(&command, cause))?;
    let mut jobs = jobs(&output.stderr);
    // `--version` and `--help` plan jobs too.
    let only_prints =
        |job: &Job| job.has("--version") || job.has("--help") || job.has("help-dummy");
    if !output.status.success() || jobs.iter().any(only_prints) {
        return Ok(Description::default());
    }
    jobs.retain(|job| !job.is_compiler() || job.generates_code() || job.precompiled().is_some());
    let compilations = || jobs.iter().filter(|job| job.is_compiler());
    compilations().try_for_each(check_no_profile)?;
    if let Some(job) = jobs.last_mut().filter(|job| job.is_linker() && job.value("-o").is_none()) {
        job.arguments.extend(["-o".into(), "a.out".into()]);
    }

    let is_lasting = |path: &Path| path != "-" && !path.starts_with(scratch.path());
    let outputs =
        jobs.iter().filter_map(|job| job.precompiled().or(job.value("-o").map(Into::into)));
    let is_optimised = |job: &Job| job.joined("-O").is_some_and(|level| level != b"0");
    let mut description = Description::default();
    description.outputs = outputs.filter(|path: &PathBuf| is_lasting(path)).collect();
    description.optimised = jobs.iter().filter(|job| job.is_compiler()).map(is_optimised).collect();
    let link = jobs.pop().filter(Job::is_linker);
    description.link = link.and_then(|job| Link::of(job.program, job.arguments, is_lasting));
    Ok(description)
}

fn check_no_profile(job: &Job) -> Result<(), Error> {
    match PROFILE_FLAGS.iter().find(|flag| job.joined(flag).is_some()) {
        Some(flag) => Err(Error::new(
            format!(
                "{}: {flag} is in the build's own flags, and `pgokit optimize` adds those itself",
                job.value("-dumpbase").unwrap_or_default().display()
            ),
            "remove it, and any --coverage",
        )),
        None => Ok(()),
    }
}

/// Given a response file, the driver would hide the linker's inputs in another.
pub(super) fn expanded(arguments: &[OsString], depth: usize) -> Vec<OsString> {
    let expand = |word: &OsString| {
        let path = word.as_encoded_bytes().strip_prefix(b"@").filter(|_| depth > 0)?;
        let words = text::words(&fs::read(os_string(path)).ok()?)?;
        Some(expanded(&Vec::from_iter(words.iter().map(|word| os_string(word))), depth - 1))
    };
    arguments.iter().flat_map(|word| expand(word).unwrap_or_else(|| vec![word.clone()])).collect()
}

/// A job is a line that starts with a space. A word in quotes may go on over several lines.
fn jobs(plan: &[u8]) -> Vec<Job> {
    let (mut bytes, mut jobs) = (plan.iter().copied(), Vec::new());
    while let Some(first) = bytes.next() {
        if first != b' ' {
            let _end_of_line = first == b'\n' || bytes.any(|byte| byte == b'\n');
            continue;
        }
        let (mut words, mut is_quoted) = (vec![Vec::new()], false);
        while let Some(byte) = bytes.next() {
            match (byte, words.last_mut()) {
                (b'"', _) => is_quoted = !is_quoted,
                (b'\n', _) if !is_quoted => break,
                (b' ', _) if !is_quoted => words.push(Vec::new()),
                (b'\\', Some(word)) if is_quoted => word.extend(bytes.next()),
                (_, word) => word.into_iter().for_each(|word| word.push(byte)),
            }
        }
        jobs.extend(Job::of(words.iter().map(|word| os_string(word))));
    }
    jobs
}

#[cfg(test)]
mod tests {
    use super::jobs;

    #[test]
    fn a_plan_keeps_its_quoted_words() {
        let plan = b"Target: x\n\n /a/cc1 -D \"A=a \\\"\n b\" -o - |\nOPTIONS='\"'\n as -o x.o\n";
        let [compiler, assembler] = &jobs(plan)[..] else { panic!("not two jobs") };
        assert_eq!(compiler.value("-D").unwrap(), "A=a \"\n b");
        assert_eq!(assembler.value("-o").unwrap(), "x.o");
        assert!(compiler.is_compiler() && !assembler.is_compiler() && !assembler.is_linker());
    }
}
