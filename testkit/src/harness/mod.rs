//! What every test of the program uses: a scratch folder, commands that run in it, and inputs.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]
#![allow(
    missing_docs,
    reason = "most of these are a line or two, and their names say what they do"
)]

pub mod ir;
mod ran;
pub mod random_samples;
pub mod raw_builder;
pub mod samples;
pub mod sandbox;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::LazyLock;

pub use self::ran::{Expect, Ran};

/// The program, which Cargo builds in the folder above that of the test programs.
pub static PGOKIT: LazyLock<&str> = LazyLock::new(|| {
    let name = format!("pgokit{}", std::env::consts::EXE_SUFFIX);
    let path = std::env::current_exe().unwrap().parent().unwrap().with_file_name(name);
    path.into_os_string().into_string().unwrap().leak()
});

/// The path of a file under `testdata/instr`.
pub fn corpus(name: &str) -> String {
    format!("{}/../testdata/instr/{name}", env!("CARGO_MANIFEST_DIR"))
}

pub fn corpus_bytes(name: &str) -> Vec<u8> {
    fs::read(corpus(name)).unwrap()
}

/// The corpus files with an extension, each as `producer/name.extension`.
pub fn corpus_files(extension: &str) -> Vec<String> {
    let files = walkdir::WalkDir::new(corpus("")).sort_by_file_name().into_iter();
    let names =
        files.map(|entry| entry.unwrap().path().to_str().unwrap()[corpus("").len()..].to_owned());
    let found: Vec<_> = names.filter(|name| name.ends_with(extension)).collect();
    assert!(!found.is_empty());
    found
}

pub fn indexed_version(bytes: &[u8]) -> u32 {
    u32::from_le_bytes(*bytes[8..].first_chunk().unwrap())
}

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    #[expect(clippy::new_without_default, reason = "it makes a folder")]
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), content).unwrap();
        self
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Runs pgokit with words split at spaces. `%NAME` is a corpus file.
    pub fn run(&self, words: &str) -> Ran {
        self.run_program(*PGOKIT, words, b"")
    }

    /// Runs a shell command in which `$0` is pgokit.
    pub fn shell(&self, script: &str) -> Ran {
        self.finish(Command::new("sh").args(["-c", script, *PGOKIT]), b"")
    }

    pub fn run_program(&self, program: impl AsRef<Path>, words: &str, input: &[u8]) -> Ran {
        let words = words.split_whitespace().map(|word| match word.split_once('%') {
            Some((before, name)) if !name.is_empty() => format!("{before}{}", corpus(name)),
            _ => word.to_owned(),
        });
        self.finish(Command::new(program.as_ref()).args(words), input)
    }

    fn finish(&self, command: &mut Command, input: &[u8]) -> Ran {
        command.current_dir(&self.0).env_remove("PGOKIT_FOR_COMPILER");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().unwrap_or_else(|error| ran::not_started(command, error));
        child.stdin.take().unwrap().write_all(input).unwrap();
        Ran::new(command, child.wait_with_output().unwrap())
    }
}

/// A text profile from words that are each a line.
pub fn lines(words: &str) -> String {
    words.split_whitespace().map(|word| format!("{word}\n")).collect()
}

/// A seeded generator (SplitMix64).
pub struct Random(pub u64);

impl Random {
    #[expect(clippy::should_implement_trait, reason = "it never ends")]
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.next() % bound as u64) as usize
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())]
    }
}
