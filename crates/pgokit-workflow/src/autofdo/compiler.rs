//! Runs one command of clang or GCC.

use std::ffi::OsString;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use xxhash_rust::xxh3::xxh3_64;

use super::reports::{self, Dialect};
use super::{BUILD_ID, PLAIN_NAMES, Purpose, Sampled, UNIQUE_NAMES, strips, unstripped};
use crate::cc::Description;
use crate::process;

/// A compiler, and what the build asks of it.
pub(crate) struct Call<'a> {
    pub(crate) program: &'a Path,
    pub(crate) is_gcc: bool,
    pub(crate) arguments: &'a [OsString],
    pub(crate) description: &'a Description,
}

impl Call<'_> {
    pub(crate) fn run(&self, sampled: &Sampled) -> io::Result<ExitStatus> {
        let link = self.description.link.as_ref();
        let compiles = !self.description.optimised.is_empty();
        // An assembler takes `-g` as an order to describe its own source.
        let mut flags = if compiles || link.is_some() { sampled.flags.clone() } else { Vec::new() };
        match &sampled.purpose {
            Purpose::Record { links } => {
                flags.extend(link.map(|_| format!("-Wl,{BUILD_ID}").into()));
                let arguments = with_debug_information(self.arguments);
                let status = self.status(&flags, &arguments)?;
                if let Some(link) = link.filter(|link| status.success() && link.output.is_file()) {
                    keep_copy(&link.output, links)?;
                }
                Ok(status)
            }
            Purpose::Apply { reports, .. } => {
                let dialect = if self.is_gcc { Dialect::Gcc } else { Dialect::Llvm };
                let status = match compiles {
                    true => reports::through_pipe(reports, dialect, |pipe| {
                        flags.extend(report_flags(dialect, pipe));
                        self.status(&flags, self.arguments)
                    }),
                    false => self.status(&flags, self.arguments),
                }?;
                let link = link.filter(|link| status.success() && link.output.is_file());
                if let Some(link) = link.filter(|_| !self.is_gcc) {
                    reports::save_checksums(reports, &link.output)?;
                }
                Ok(status)
            }
        }
    }

    /// A source in which an alias names a local function compiles only with its plain names.
    fn status(&self, flags: &[OsString], arguments: &[OsString]) -> io::Result<ExitStatus> {
        let renames = flags.iter().any(|it| it == UNIQUE_NAMES);
        if !renames || self.description.optimised.is_empty() || arguments.iter().any(|it| it == "-")
        {
            return process::status(&mut self.command(flags, arguments));
        }
        let output = process::output(self.command(flags, arguments).stdout(Stdio::inherit()))?;
        if output.status.success() {
            return io::stderr().write_all(&output.stderr).map(|()| output.status);
        }
        process::status(&mut self.command(&[flags, &[PLAIN_NAMES.into()]].concat(), arguments))
    }

    /// The added flags go first, so that the build's own level of debug information wins.
    fn command(&self, flags: &[OsString], arguments: &[OsString]) -> Command {
        let mut command = Command::new(self.program);
        match self.is_gcc {
            true => command.args(flags),
            // Under -Werror, a flag that goes unused would fail the build.
            false => {
                command.arg("--start-no-unused-arguments").args(flags);
                command.arg("--end-no-unused-arguments")
            }
        };
        command.args(arguments);
        command
    }
}

fn report_flags(dialect: Dialect, pipe: &Path) -> Vec<OsString> {
    match dialect {
        Dialect::Gcc => {
            let mut flag = OsString::from("-fdump-ipa-cgraph=");
            flag.push(pipe);
            vec![flag]
        }
        Dialect::Llvm => {
            let passes = ["-opt-record-passes", "sample-profile"].map(OsString::from);
            let words = ["-opt-record-file".into(), pipe.into()].into_iter().chain(passes);
            words.flat_map(|word| ["-Xclang".into(), word]).collect()
        }
    }
}

/// The arguments without those that would turn debug information off or remove it.
fn with_debug_information(arguments: &[OsString]) -> Vec<OsString> {
    let (mut kept, mut words) = (Vec::new(), arguments.iter());
    while let Some(word) = words.next() {
        match word.to_str() {
            Some("-Xlinker") => {
                let option = words.next().filter(|it| !it.to_str().is_some_and(strips));
                kept.extend(option.into_iter().flat_map(|option| [word.clone(), option.clone()]));
            }
            Some("-g0" | "-ggdb0") => {}
            Some(text) => kept.extend(unstripped(text).map(OsString::from)),
            None => kept.push(word.clone()),
        }
    }
    kept
}

fn keep_copy(output: &Path, links: &Path) -> io::Result<()> {
    let place = output.canonicalize()?;
    let copy = copy_of(&place, links);
    fs::create_dir_all(copy.parent().unwrap_or(links))?;
    fs::copy(&place, copy).map(drop)
}

/// The copy keeps the file's name, and replaces that of an earlier link to the same place.
pub(crate) fn copy_of(place: &Path, links: &Path) -> PathBuf {
    let folder = format!("{:016x}", xxh3_64(place.as_os_str().as_encoded_bytes()));
    links.join(folder).join(place.file_name().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_asking_for_a_stripped_link_is_undone() {
        let words = "-O2 -g0 -s a.c -Wl,-s -Wl,-O1,--strip-all,-z,now -Xlinker -S -Xlinker -x -S";
        let words = Vec::from_iter(words.split(' ').map(OsString::from));
        let kept = ["-O2", "a.c", "-Wl,-O1,-z,now", "-Xlinker", "-x", "-S"];
        assert_eq!(with_debug_information(&words), kept);
    }
}
