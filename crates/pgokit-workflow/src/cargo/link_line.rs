//! The arguments that rustc gives to the linker.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::Error;

/// rustc's name for its response file. One of the user's is passed on unread.
const RESPONSE_FILE: &str = "linker-arguments";
/// Converted files have longer paths, so a line that only just fitted may no longer fit.
const MAX_DIRECT_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub(super) struct LinkLine {
    words: Vec<OsString>,
    had_response_file: bool,
}

impl LinkLine {
    pub(super) fn parse(arguments: Vec<OsString>) -> Result<Self, Error> {
        let mut line = Self { words: Vec::new(), had_response_file: false };
        for word in arguments {
            let file = word.to_str().and_then(|word| word.strip_prefix('@')).map(Path::new);
            match file.filter(|file| file.ends_with(RESPONSE_FILE)) {
                Some(file) => {
                    let text = fs::read_to_string(file).map_err(Error::file(file))?;
                    line.words.extend(text.lines().map(unescape));
                    line.had_response_file = true;
                }
                None => line.words.push(word),
            }
        }
        Ok(line)
    }

    /// A linker with no LLVM plugin rejects rustc's options for LTO.
    pub(super) fn remove_plugin_options(&mut self) {
        self.words.retain(|word| !word.to_str().is_some_and(is_rustc_plugin_option));
    }

    /// Puts an object before all others.
    pub(super) fn add_first(&mut self, object: &Path) {
        self.words.insert(self.flavour_words(), object.into());
    }

    /// lld needs its flavour before anything else.
    fn flavour_words(&self) -> usize {
        if self.words.first().is_some_and(|word| word == "-flavor") { 2 } else { 0 }
    }

    pub(super) fn output(&self) -> &Path {
        let mut after_flag = self.words.iter().skip_while(|word| *word != "-o");
        after_flag.nth(1).map_or(Path::new("a.out"), Path::new)
    }

    /// Each distinct argument with this ending, in order.
    pub(super) fn files_ending(&self, suffix: &str) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for word in self.words.iter().filter(|w| w.as_encoded_bytes().ends_with(suffix.as_bytes()))
        {
            if !files.iter().any(|file| file == word) {
                files.push(PathBuf::from(word));
            }
        }
        files
    }

    /// The replacement takes the same place, and so the same `--whole-archive` state.
    pub(super) fn replace(&mut self, file: &Path, replacement: &Path) {
        for word in self.words.iter_mut().filter(|word| *word == file.as_os_str()) {
            *word = replacement.into();
        }
    }

    pub(super) fn remove(&mut self, file: &Path) {
        self.words.retain(|word| word != file.as_os_str());
    }

    /// Adds an option of the linker itself.
    pub(super) fn add(&mut self, option: &str) {
        let through_compiler = self.words.iter().any(|w| w.as_encoded_bytes().starts_with(b"-Wl,"));
        self.words.push(format!("{}{option}", if through_compiler { "-Wl," } else { "" }).into());
    }

    /// A response file, if one is needed, goes in `scratch`.
    pub(super) fn command(&self, linker: &Path, scratch: &Path) -> Result<Command, Error> {
        let mut command = Command::new(linker);
        let length: usize = self.words.iter().map(|word| word.len() + 1).sum();
        if !self.had_response_file && length <= MAX_DIRECT_BYTES {
            command.args(&self.words);
            return Ok(command);
        }
        let mut words = self.words.iter();
        command.args(words.by_ref().take(self.flavour_words()));
        let path = scratch.join(RESPONSE_FILE);
        fs::write(&path, words.flat_map(escape).collect::<Vec<_>>()).map_err(Error::file(&path))?;
        let mut argument = OsString::from("@");
        argument.push(path);
        command.arg(argument);
        Ok(command)
    }
}

/// Matches `-Wl,-plugin-opt=O3,-plugin-opt=mcpu=x86-64`, and its two halves for a bare linker.
fn is_rustc_plugin_option(word: &str) -> bool {
    word.strip_prefix("-Wl,").unwrap_or(word).split(',').all(|option| {
        option
            .strip_prefix("-plugin-opt=")
            .is_some_and(|o| o.starts_with('O') || o.starts_with("mcpu="))
    })
}

fn unescape(line: &str) -> OsString {
    let mut letters = line.chars();
    let mut word = String::new();
    while let Some(letter) = letters.next() {
        word.extend(if letter == '\\' { letters.next() } else { Some(letter) });
    }
    word.into()
}

/// One line of a response file.
fn escape(word: &OsString) -> Vec<u8> {
    let mut line = Vec::new();
    for &byte in word.as_encoded_bytes() {
        if byte.is_ascii_whitespace() || matches!(byte, b'\\' | b'"' | b'\'') {
            line.push(b'\\');
        }
        line.push(byte);
    }
    line.push(b'\n');
    line
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_response_file_is_rewritten() {
        let [theirs, ours] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let file = theirs.path().join(RESPONSE_FILE);
        let text = "a\\ b.rlib\n-plugin-opt=O3\n-plugin-opt=save-temps\nc\\\\d\n@user\n";
        fs::write(&file, text).unwrap();
        let words = ["-flavor".into(), "gnu".into(), format!("@{}", file.display()).into()];
        let mut line = LinkLine::parse(words.into()).unwrap();
        line.remove_plugin_options();
        assert_eq!(line.files_ending(".rlib"), [Path::new("a b.rlib")]);
        line.replace(Path::new("a b.rlib"), Path::new("it's.rlib"));

        let command = line.command(Path::new("lld"), ours.path()).unwrap();
        assert_eq!(command.get_args().take(2).collect::<Vec<_>>(), ["-flavor", "gnu"]);
        let written = fs::read_to_string(ours.path().join(RESPONSE_FILE)).unwrap();
        assert_eq!(written, "it\\'s.rlib\n-plugin-opt=save-temps\nc\\\\d\n@user\n");
    }
}
