//! Reads the arguments that Cargo gives to rustc or rustdoc.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

/// The options that are read. Each takes a value.
const LONG: [&str; 7] =
    ["--codegen", "--crate-name", "--crate-type", "--emit", "--extern", "--out-dir", "--target"];
const SHORT: [&str; 3] = ["-C", "-L", "-Z"];

pub(super) struct RustcArgs {
    /// Names and values, in order. `-C` and `-Z` are joined to their keys, as in `-Copt-level`.
    options: Vec<(String, String)>,
}

impl RustcArgs {
    pub(super) fn parse(arguments: &[OsString]) -> Self {
        let mut words = arguments.iter().flat_map(|word| expand(&word.to_string_lossy()));
        let mut options = Vec::new();
        while let Some(word) = words.next() {
            let attached = |name: &'static str, separator| {
                Some((name, word.strip_prefix(name)?.strip_prefix(separator)?.to_owned()))
            };
            let option = match word.as_str() {
                "-O" => Some(("-C", "opt-level=3".into())),
                "-g" => Some(("-C", "debuginfo=2".into())),
                "--test" => Some(("--test", String::new())),
                _ => match LONG.into_iter().chain(SHORT).find(|&name| name == word) {
                    Some(name) => words.next().map(|value| (name, value)),
                    None => (LONG.into_iter().find_map(|name| attached(name, "=")))
                        .or_else(|| SHORT.into_iter().find_map(|name| attached(name, ""))),
                },
            };
            options.extend(option.map(|(name, value)| match name {
                "-C" | "--codegen" => keyed("-C", &value),
                "-Z" => keyed("-Z", &value),
                _ => (name.to_owned(), value),
            }));
        }
        Self { options }
    }

    pub(super) fn all<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |(found, _)| found == name).map(|(_, value)| value.as_str())
    }

    /// The value that takes effect, which is empty for a bare switch.
    pub(super) fn last<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.all(name).last()
    }

    pub(super) fn is_on(&self, name: &str) -> bool {
        self.last(name).is_some_and(|value| !is_no(value))
    }

    /// Whether a list such as `--emit=dep-info,link` has `item`.
    pub(super) fn lists(&self, name: &str, item: &str) -> bool {
        self.all(name).flat_map(|list| list.split(',')).any(|found| found == item)
    }

    /// Whether `-Cllvm-args` turns on LLVM's option `name`.
    pub(super) fn has_llvm_option(&self, name: &str) -> bool {
        crate::toolchain::turns_on(self.all("-Cllvm-args").flat_map(str::split_whitespace), name)
    }

    /// Whether LTO will optimise the code again, be it only among the crate's own codegen units.
    pub(super) fn has_lto(&self) -> bool {
        let is_local = self.last("-Clto").is_none() && self.last("-Ccodegen-units") != Some("1");
        is_local || self.is_on("-Clto") || self.is_on("-Clinker-plugin-lto")
    }

    /// Whether the result is more than an rlib, so that its code must be machine code.
    pub(super) fn is_final(&self) -> bool {
        let mut types = self.all("--crate-type").flat_map(|list| list.split(','));
        self.is_on("--test") || types.any(|kind| !matches!(kind, "lib" | "rlib"))
    }

    pub(super) fn supports_runtime(&self) -> bool {
        self.last("--target").is_some_and(pgokit_instrument::runtime::supports)
    }

    /// Whether the linker is a C compiler, as opposed to `ld` or `lld` itself.
    pub(super) fn links_through_compiler(&self) -> bool {
        let name = self.last("-Clinker-flavor").or(self.last("-Clinker")).unwrap_or("cc");
        let last = name.rsplit(['/', '-']).next().unwrap_or(name);
        !(matches!(last, "ld" | "lld") || last.starts_with("ld."))
    }

    pub(super) fn out_dir(&self) -> &Path {
        Path::new(self.last("--out-dir").unwrap_or("."))
    }

    /// What the names of the crate's files are made from, such as `regex-0123456789abcdef`.
    pub(super) fn stem(&self) -> String {
        ["--crate-name", "-Cextra-filename"]
            .map(|name| self.last(name).unwrap_or_default())
            .concat()
    }

    /// The folders that hold this crate and those that it depends on.
    pub(super) fn crate_folders(&self) -> Vec<PathBuf> {
        let dependencies = self.all("-L").filter_map(|path| path.strip_prefix("dependency="));
        [self.out_dir()].into_iter().chain(dependencies.map(Path::new)).map(PathBuf::from).collect()
    }
}

fn is_no(value: &str) -> bool {
    matches!(value, "n" | "no" | "off" | "false")
}

fn keyed(prefix: &str, setting: &str) -> (String, String) {
    let (key, value) = setting.split_once('=').unwrap_or((setting, ""));
    (format!("{prefix}{}", key.replace('_', "-")), value.to_owned())
}

/// Cargo moves a long command line into a file, with one argument on each line.
fn expand(word: &str) -> Vec<String> {
    match word.strip_prefix('@').and_then(|path| fs::read_to_string(path).ok()) {
        Some(text) => text.lines().map(String::from).collect(),
        None => vec![word.to_owned()],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_is_read_and_the_last_wins() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        std::io::Write::write_all(&mut file, b"-C\nllvm-args=--a -b=0\n--crate-type=lib,cdylib\n")
            .unwrap();
        let file = format!("@{}", file.path().display());
        let words = ["-O", "--codegen", "opt_level=s", "-Clto", "--codegen=lto=off", "-Zx", &file];
        let args = RustcArgs::parse(&words.map(OsString::from));
        assert_eq!(args.all("-Copt-level").collect::<Vec<_>>(), ["3", "s"]);
        assert!(!args.is_on("-Clto") && args.is_on("-Zx") && args.is_final());
        assert!(args.has_llvm_option("a") && !args.has_llvm_option("b"));
    }
}
