//! Compiles and links with counters that pgokit's runtime can keep in a file.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use memchr::memmem;
use pgokit_gcov::live;
use pgokit_instrument::runtime::{FOR_PROGRAM, c_literal};
use xxhash_rust::xxh3::{xxh3_64, xxh3_128};

use super::describe::expanded;
use super::pass::{Job, Task};
use super::{CLAIMS, Driver, Error, file_error, run, scratch};
use crate::instrumentation::Instrumentation;
use crate::toolchain::Gcc;
use crate::{process, runtime};

/// GCC adds counters before any of these have an effect, so the profile suits a build without them.
const COUNTING_FLAGS: [&str; 3] = [
    // Each array of counters gets a section, which can be renamed.
    "-fdata-sections",
    "-fno-section-anchors",
    // A count that a loop holds in a register is lost if the process is killed.
    "-fno-tree-loop-im",
];
/// With LTO there would be no assembly code to change until the link.
const WITHOUT_LTO: [&str; 2] = ["-fno-lto", "-fno-whole-program"];

/// Starts the name of a link, which goes on with a hash of its output's path, and a random number.
const LINK_PREFIX: &str = "pgokit-gcc-link:";
const PLACE_SIZE: usize = LINK_PREFIX.len() + 16;

/// Runs one command of the build, which links `output` if there is one.
pub(crate) fn run_driver(
    driver: &Driver,
    gcc: &Gcc,
    instrumentation: &Instrumentation,
    output: Option<&Path>,
    arguments: &[OsString],
) -> Result<u8, Error> {
    let scratch = scratch()?;
    let mut words = vec![OsString::from("-fprofile-generate")];
    let mut last = Vec::new();
    if let Some(output) = output {
        let compiler = Compiler::like(driver.program, arguments);
        if gcc.takes_runtime() {
            words.extend(live::WRAPPED.map(|name| format!("-Wl,--wrap={name}").into()));
            words.push(compiler.runtime(&instrumentation.training_files, scratch.path())?.into());
        }
        // Without the runtime nothing refers to the link's name, and --gc-sections would drop it.
        words
            .extend(["-u", "pgokit_gcov_link"].iter().filter(|_| gcc.is_for_elf()).map(Into::into));
        // The driver leaves its runtime out under -nostdlib, with which libtool links C++.
        last =
            vec!["-Xlinker".into(), compiler.end(output, scratch.path())?.into(), "-lgcov".into()];
    }
    let words = [&words, arguments, &last].concat();
    match gcc.takes_runtime() {
        true => driver.run(&Task::Instrument(driver.pass.with_file_name(CLAIMS)), &words),
        false => run(Command::new(driver.program).args(words)),
    }
}

/// Compiles pgokit's own sources for a link's target, with none of the user's other flags.
struct Compiler<'a> {
    program: &'a Path,
    flags: Vec<OsString>,
}

impl<'a> Compiler<'a> {
    fn like(program: &'a Path, arguments: &[OsString]) -> Self {
        const WITH_VALUES: [&str; 5] = ["--sysroot", "-isysroot", "-B", "-specs", "--specs"];
        let arguments = expanded(arguments, 1);
        let may_be_library = arguments.iter().any(|word| runtime::may_ask_for_library(word));
        let mut flags = Vec::from_iter((!may_be_library).then(|| FOR_PROGRAM.into()));
        let mut words = arguments.into_iter();
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            if text == "-Xlinker" {
                words.next();
            } else if WITH_VALUES.contains(&&*text) {
                flags.extend([word].into_iter().chain(words.next()));
            } else if text.starts_with("-m") || WITH_VALUES.iter().any(|it| text.starts_with(it)) {
                flags.push(word);
            }
        }
        Self { program, flags }
    }

    /// It is kept beside the training's first file, for the other links of the build.
    fn runtime(&self, training_files: &[PathBuf], scratch: &Path) -> Result<PathBuf, Error> {
        let literals = Vec::from_iter(training_files.iter().map(|path| c_literal(path)));
        let source = format!("#define TRAINING_FILES {}\n{}", literals.join(", "), live::RUNTIME);
        let built = fs::metadata(self.program).and_then(|it| it.modified()).ok();
        let key =
            format!("{:?} {built:?} {:?} {source} {:?}", self.program, self.flags, live::HEADER);
        let folder = training_files.first().and_then(|file| file.parent()).unwrap_or(scratch);
        let object = folder.join(format!("pgokit-runtime-{:032x}.o", xxh3_128(key.as_bytes())));
        if !object.is_file() {
            let new = self.compile(&source, &scratch.join("runtime.c"))?;
            let bytes = fs::read(&new).map_err(file_error(&new))?;
            let written = pgokit_base::output::write(&object, |out| out.write_all(&bytes));
            written.map_err(file_error(&object))?;
        }
        Ok(object)
    }

    fn end(&self, output: &Path, scratch: &Path) -> Result<PathBuf, Error> {
        let place = std::path::absolute(output).map_err(file_error(output))?;
        let place = xxh3_64(place.as_os_str().as_encoded_bytes());
        let random = getrandom::u64().map_err(|cause| file_error(output)(cause.into()))?;
        let link = format!("#define LINK \"{LINK_PREFIX}{place:016x}{random:016x}\"\n");
        self.compile(&(link + live::END), &scratch.join("end.c"))
    }

    fn compile(&self, text: &str, source: &Path) -> Result<PathBuf, Error> {
        fs::write(source, text).map_err(file_error(source))?;
        let header = source.with_file_name(live::HEADER.0);
        fs::write(&header, live::HEADER.1).map_err(file_error(&header))?;
        let object = source.with_extension("o");
        let mut command = Command::new(self.program);
        command.args(&self.flags).args(["-O2", "-fPIC", "-w", "-c", "-xc"]);
        process::answer(command.arg(source).arg("-o").arg(&object), "gcc").map_err(|error| {
            Error::new(
                format!("cannot compile pgokit's profile runtime: {error}"),
                "install the C library's headers for the target",
            )
        })?;
        Ok(object)
    }
}

/// Whether `file` came from the link named `link`, or from another with the same output.
pub(crate) fn is_from(file: &[u8], link: &[u8]) -> bool {
    link.get(..PLACE_SIZE).is_some_and(|place| memmem::find(file, place).is_some())
}

/// Compiles one source.
pub(super) fn compile(job: &Job) -> Result<u8, Error> {
    let scratch = scratch()?;
    let assembly = scratch.path().join("counted.s");
    let mut command = job.writing(&assembly);
    let status =
        run(command.args(COUNTING_FLAGS).args(WITHOUT_LTO.iter().filter(|_| job.is_lto())))?;
    if status == 0 {
        let input = BufReader::new(File::open(&assembly).map_err(file_error(&assembly))?);
        let output = Path::new(job.value("-o").unwrap_or("-".as_ref()));
        let written = match output == "-" {
            true => gather_counters(input, io::stdout().lock()),
            false => File::create(output).and_then(|file| gather_counters(input, file)),
        };
        written.map_err(file_error(output))?;
    }
    Ok(status)
}

/// Copies assembly code, and moves every array of counters to one section.
fn gather_counters(input: impl BufRead, output: impl Write) -> io::Result<()> {
    let mut output = BufWriter::new(output);
    for line in input.split(b'\n') {
        let line = line?;
        match holds_counters(&line) {
            true => write!(output, "\t.section\t{},\"aw\",%nobits", live::COUNTERS_SECTION)?,
            false => output.write_all(&line)?,
        }
        output.write_all(b"\n")?;
    }
    output.flush()
}

/// The arrays are named `__gcov0.main` and so on, by their kind and function.
fn holds_counters(line: &[u8]) -> bool {
    let Some(name) = line.strip_prefix(b"\t.section") else { return false };
    let mut parts = name.trim_ascii_start().split(|&byte| byte == b'.').skip(1);
    parts.next().is_some_and(|class| class.ends_with(b"bss"))
        && parts
            .next()
            .is_some_and(|name| matches!(name.strip_prefix(b"__gcov"), Some([b'0'..=b'9', ..])))
}

#[cfg(test)]
mod tests {
    use super::holds_counters;

    #[test]
    fn only_arrays_of_counters_are_moved() {
        let moves = |name: &str| holds_counters(format!("\t.section\t{name},\"aw\"").as_bytes());
        assert!(moves(".bss.__gcov0.main") && moves(".lbss.__gcov7._Z1fv"));
        assert!(!moves(".data.rel.local.__gcov_.main") && !moves(".bss.x.__gcov0"));
    }
}
