//! One command of the driver's plan.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{fs, io};

use pgokit_base::text::os_string;

use super::error::{Error, exit_code};
use crate::{process, toolchain};

/// The actions of `clang -cc1` that run the optimiser, and with it the instrumentation.
pub(super) const CODE_ACTIONS: [&str; 4] = ["-emit-obj", "-S", "-emit-llvm-bc", "-emit-llvm"];

/// Options whose value is the next word, and may look like an option itself. RISC-V has the
/// feature `-v`.
const FREE_VALUES: [&str; 7] =
    ["-target-feature", "-mllvm", "-MT", "-o", "-main-file-name", "-D", "-dwarf-debug-flags"];

#[derive(Clone)]
pub(super) struct Job {
    pub(super) program: PathBuf,
    pub(super) arguments: Vec<OsString>,
}

impl Job {
    /// The words, less the values of [`FREE_VALUES`].
    pub(super) fn flags(&self) -> impl Iterator<Item = &OsString> {
        let mut is_value = false;
        self.arguments.iter().filter(move |&word| {
            let skipped = is_value;
            is_value = !skipped && FREE_VALUES.iter().any(|option| word == option);
            !skipped
        })
    }

    pub(super) fn has(&self, word: impl AsRef<OsStr>) -> bool {
        self.flags().any(|flag| flag == word.as_ref())
    }

    /// What follows `prefix` in the last flag that starts with it.
    pub(super) fn joined(&self, prefix: &str) -> Option<OsString> {
        let words = self.flags().map(|word| word.as_encoded_bytes());
        words.filter_map(|word| word.strip_prefix(prefix.as_bytes())).last().map(os_string)
    }

    /// The word after each `flag`.
    pub(super) fn values(&self, flag: &str) -> impl Iterator<Item = &OsStr> {
        self.arguments.windows(2).filter(move |pair| pair[0] == flag).map(|pair| &*pair[1])
    }

    /// Whether an option after `-mllvm` is on.
    pub(super) fn sets(&self, option: &str) -> bool {
        toolchain::turns_on(self.values("-mllvm").filter_map(OsStr::to_str), option)
    }

    /// A copy without these flags. A name that ends in `=` is a prefix, and the number counts the
    /// words that follow.
    pub(super) fn without(&self, flags: &[&[(&str, usize)]]) -> Self {
        let mut arguments = Vec::with_capacity(self.arguments.len());
        let mut words = self.arguments.iter();
        while let Some(word) = words.next() {
            let dropped = flags.iter().copied().flatten().find(|(name, _)| {
                word == name
                    || name.ends_with('=') && word.as_encoded_bytes().starts_with(name.as_bytes())
            });
            match dropped {
                Some(&(_, values)) => words.by_ref().take(values).for_each(drop),
                None => {
                    let has_value = FREE_VALUES.iter().any(|option| word == option);
                    arguments.push(word.clone());
                    arguments.extend(words.by_ref().take(has_value.into()).cloned());
                }
            }
        }
        Self { program: self.program.clone(), arguments }
    }

    pub(super) fn output(&self) -> Option<&OsStr> {
        self.values("-o").last()
    }

    /// The input of a `-cc1` job, which follows `-x LANGUAGE`.
    pub(super) fn source(&self) -> Option<&OsStr> {
        self.arguments.windows(3).rfind(|words| words[0] == "-x").map(|words| &*words[2])
    }

    /// The file that errors name.
    pub(super) fn label(&self) -> PathBuf {
        self.source().map_or_else(|| self.program.clone(), PathBuf::from)
    }

    pub(super) fn generates_code(&self) -> bool {
        self.arguments.first().is_some_and(|mode| mode == "-cc1")
            && CODE_ACTIONS.iter().any(|action| self.has(action))
    }

    /// Of the other tools in a plan, only an assembler names an output with `-o`.
    pub(super) fn is_link(&self) -> bool {
        let name = self.program.file_name().unwrap_or_default().to_string_lossy();
        !self.is_clang() && self.output().is_some() && name != "as" && !name.ends_with("-as")
    }

    pub(super) fn is_partial_link(&self) -> bool {
        !self.is_clang() && ["-r", "--relocatable", "-Ur"].iter().any(|flag| self.has(flag))
    }

    fn is_clang(&self) -> bool {
        self.arguments.first().is_some_and(|mode| mode == "-cc1" || mode == "-cc1as")
    }

    /// Returns the status of a job that succeeded, or that has itself said why it did not.
    pub(super) fn run(&self, scratch: &Path) -> Result<u8, Error> {
        self.run_command(scratch, &|| Ok(Command::new(&self.program)))
    }

    /// The same, with its standard error going to a file.
    pub(super) fn run_with_errors_in(&self, file: &Path, scratch: &Path) -> Result<u8, Error> {
        self.run_command(scratch, &|| {
            let mut command = Command::new(&self.program);
            command.stderr(fs::File::create(file).map_err(Error::Scratch)?);
            Ok(command)
        })
    }

    fn run_command(
        &self,
        scratch: &Path,
        command: &dyn Fn() -> Result<Command, Error>,
    ) -> Result<u8, Error> {
        let status = match process::status(command()?.args(&self.arguments)) {
            Err(error) if error.kind() == io::ErrorKind::ArgumentListTooLong => {
                self.run_from_file(command()?, scratch)?
            }
            started => started.map_err(|error| self.cannot_run(error))?,
        };
        if status.success() || (self.is_clang() && status.code().is_some()) {
            return Ok(exit_code(status));
        }
        Err(Error::Failed { program: self.program.clone(), status })
    }

    fn run_from_file(&self, mut command: Command, scratch: &Path) -> Result<ExitStatus, Error> {
        let path = scratch.join("arguments.rsp");
        let words: Vec<_> = self.arguments.iter().map(|word| quoted(word)).collect();
        fs::write(&path, words.join(&b'\n')).map_err(Error::Scratch)?;
        let mut argument = OsString::from("@");
        argument.push(path);
        process::status(command.arg(argument)).map_err(|error| self.cannot_run(error))
    }

    fn cannot_run(&self, error: io::Error) -> Error {
        Error::Run { program: self.program.clone(), error }
    }

    /// The line that `clang -v` prints, from which CMake learns the implicit libraries.
    pub(super) fn line(&self) -> Vec<u8> {
        let mut line = [b" ", &*quoted(self.program.as_os_str())].concat();
        for word in &self.arguments {
            let bytes = word.as_encoded_bytes();
            line.push(b' ');
            if bytes.iter().any(|byte| b" \"\\$".contains(byte)) {
                line.extend(quoted(word));
            } else {
                line.extend(bytes);
            }
        }
        line.push(b'\n');
        line
    }

    /// The output, if it exists and is a regular file, unlike `/dev/null`.
    pub(super) fn output_file(&self) -> Option<PathBuf> {
        let output = self.output().filter(|&output| output != "-")?;
        let folder = self.values("-working-directory").last().unwrap_or_default();
        Some(Path::new(folder).join(output)).filter(|path| path.is_file())
    }

    /// After a failure, an older output must not pass for this one.
    pub(super) fn remove_output(&self) {
        if let Some(path) = self.output_file() {
            // The failure that led here is reported already, and matters more.
            let _ = fs::remove_file(path);
        }
    }
}

/// A word as both GNU's and LLVM's tools read it from a response file.
fn quoted(word: &OsStr) -> Vec<u8> {
    let mut quoted = vec![b'"'];
    for &byte in word.as_encoded_bytes() {
        quoted.extend(b"\"\\$".contains(&byte).then_some(b'\\'));
        quoted.push(byte);
    }
    quoted.push(b'"');
    quoted
}
