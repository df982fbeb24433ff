//! Running the program in a scratch folder.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

pub(crate) const PGOKIT: &str = env!("CARGO_BIN_EXE_pgokit");

/// The path of a file under `testdata/instr`.
pub(crate) fn corpus(name: &str) -> String {
    format!("{}/../../testdata/instr/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub(crate) fn corpus_bytes(name: &str) -> Vec<u8> {
    fs::read(corpus(name)).unwrap()
}

/// The corpus files with an extension, each as `producer/name.extension`.
pub(crate) fn corpus_files(extension: &str) -> Vec<String> {
    let files = walkdir::WalkDir::new(corpus("")).sort_by_file_name().into_iter();
    let names =
        files.map(|entry| entry.unwrap().path().to_str().unwrap()[corpus("").len()..].to_owned());
    let found: Vec<_> = names.filter(|name| name.ends_with(extension)).collect();
    assert!(!found.is_empty());
    found
}

pub(crate) fn indexed_version(bytes: &[u8]) -> u32 {
    u32::from_le_bytes(*bytes[8..].first_chunk().unwrap())
}

pub(crate) struct Scratch(tempfile::TempDir);

impl Scratch {
    pub(crate) fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Runs pgokit with words split at spaces. `%NAME` is a corpus file.
    pub(crate) fn run(&self, words: &str) -> Ran {
        self.run_program(PGOKIT, words, b"")
    }

    /// Runs a shell command in which `$0` is pgokit.
    pub(crate) fn shell(&self, script: &str) -> Ran {
        self.finish(Command::new("sh").args(["-c", script, PGOKIT]), b"")
    }

    pub(crate) fn run_program(&self, program: impl AsRef<Path>, words: &str, input: &[u8]) -> Ran {
        let words = words.split_whitespace().map(|word| match word.split_once('%') {
            Some((before, name)) if !name.is_empty() => format!("{before}{}", corpus(name)),
            _ => word.to_owned(),
        });
        self.finish(Command::new(program.as_ref()).args(words), input)
    }

    fn finish(&self, command: &mut Command, input: &[u8]) -> Ran {
        command.current_dir(&self.0).env_remove("PGOKIT_FOR_COMPILER");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap_or_else(|error| {
            panic!("cannot start {command:?}: {error}; `cargo xtask test` installs missing tools")
        });
        child.stdin.take().unwrap().write_all(input).unwrap();
        let output = child.wait_with_output().unwrap();
        Ran {
            command: format!("{command:?}"),
            code: output.status.code(),
            stdout: output.stdout,
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) command: String,
    pub(crate) code: Option<i32>,
    pub(crate) stdout: Vec<u8>,
    pub(crate) stderr: String,
}

impl Ran {
    #[track_caller]
    fn expect(self, code: i32, phrases: &[&str]) -> Self {
        assert_eq!(self.code, Some(code), "{}\n{}", self.command, self.stderr);
        for phrase in phrases {
            assert!(
                self.stderr.contains(phrase),
                "{}\nlacks {phrase:?}:\n{}",
                self.command,
                self.stderr
            );
        }
        self
    }

    /// It succeeded, whatever it said.
    #[track_caller]
    pub(crate) fn ok(self) -> Self {
        self.expect(0, &[])
    }

    /// It succeeded and said nothing.
    #[track_caller]
    pub(crate) fn quiet(self) -> Self {
        assert_eq!(self.stderr, "", "{}", self.command);
        self.ok()
    }

    #[track_caller]
    pub(crate) fn warns(self, phrases: &[&str]) -> Self {
        self.expect(0, phrases)
    }

    #[track_caller]
    pub(crate) fn fails(self, phrases: &[&str]) -> Self {
        self.expect(1, phrases)
    }

    pub(crate) fn text(&self) -> String {
        String::from_utf8_lossy(&self.stdout).into_owned()
    }

    /// The lines of a text profile that are not comments, joined by spaces.
    pub(crate) fn compact(&self) -> String {
        let text = self.text();
        text.lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .collect::<Vec<_>>()
            .join(" ")
    }
}

/// A text profile from words that are each a line.
pub(crate) fn lines(words: &str) -> String {
    words.split_whitespace().map(|word| format!("{word}\n")).collect()
}

/// A seeded generator (SplitMix64).
pub(crate) struct Random(pub(crate) u64);

impl Random {
    pub(crate) fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub(crate) fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    pub(crate) fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}
