//! What clang and rustc have in common as programs built on LLVM.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use pgokit_base::input;
use pgokit_base::kind::Kind;
use pgokit_base::text::os_string;

use crate::process;

/// Whether `words` leave a boolean option on. LLVM takes one dash or two, and the last value.
pub(crate) fn turns_on<'a>(words: impl Iterator<Item = &'a str>, option: &str) -> bool {
    let values = words.filter_map(|word| {
        let (name, value) = word.split_once('=').unwrap_or((word, ""));
        (name.trim_start_matches('-') == option.trim_start_matches('-')).then_some(value)
    });
    values.last().is_some_and(|value| value != "0" && !value.eq_ignore_ascii_case("false"))
}

/// The libLLVM of `clang`, which is the real binary and not a wrapper.
pub(crate) fn library_of_clang(
    clang: &Path,
    (major, minor, _): (u32, u32, u32),
) -> Option<PathBuf> {
    // This asks the dynamic loader, as `ldd` does. Where it does not listen, clang prints its version.
    let loaded =
        listed_by(Command::new(clang).arg("--version").env("LD_TRACE_LOADED_OBJECTS", "1"));
    loaded.or_else(|| {
        let binary = clang.canonicalize().ok()?;
        let root = binary.parent()?.parent()?;
        let names = [
            format!("libLLVM.so.{major}.{minor}"),
            format!("libLLVM-{major}.so"),
            "libLLVM.so".into(),
        ];
        let in_folder = |folder| names.iter().map(move |name| root.join(folder).join(name));
        ["lib", "lib64"].into_iter().flat_map(in_folder).find(|path| path.is_file())
    })
}

/// The libLLVM that rustup's toolchains ship, or else the system's, which a distribution's rustc uses.
pub(super) fn library_of_rustc(sysroot: &Path) -> Option<PathBuf> {
    let entries = fs::read_dir(sysroot.join("lib")).into_iter().flatten().flatten();
    let named = entries.filter(|entry| {
        entry.file_name().to_str().is_some_and(|n| n.starts_with("libLLVM") && n.contains("-rust-"))
    });
    // A linker script has a similar name.
    let is_elf = |path: &PathBuf| input::kind_of(path).is_ok_and(|kind| kind == Kind::Elf);
    let bundled = named.map(|entry| entry.path()).find(is_elf);
    bundled.or_else(|| listed_by(Command::new("ldd").arg(sysroot.join("bin/rustc"))))
}

fn listed_by(command: &mut Command) -> Option<PathBuf> {
    listed_library(&process::output(command).ok()?.stdout)
}

/// The whole of LLVM among the libraries that `ldd` lists.
fn listed_library(listing: &[u8]) -> Option<PathBuf> {
    listing.split(|&byte| byte == b'\n').find_map(|line| {
        // A line is `NAME => PATH (ADDRESS)`. A name like libLLVMCore.so is only a part of LLVM.
        let name = line.trim_ascii_start().strip_prefix(b"libLLVM");
        let line = name.filter(|rest| matches!(rest.first(), Some(b'.' | b'-')))?;
        let start = line.windows(4).position(|word| word == b" => ")? + 4;
        let end = line.windows(4).rposition(|word| word == b" (0x")?;
        Some(os_string(line.get(start..end)?).into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_value_of_an_option_counts() {
        let is_on = |words: &str| turns_on(words.split(' '), "a");
        assert!(is_on("-a") && is_on("-a=0 --a=true") && is_on("-a=1 -ab=0"));
        assert!(!is_on("-ab") && !is_on("-a --a=False") && !is_on("-a=0"));
    }

    #[test]
    fn a_part_of_llvm_is_not_taken_for_the_library() {
        let part = "\tlibLLVMCore.so.22 => /lib/libLLVMCore.so.22 (0x00007f00)\n";
        let missing = "\tlibLLVM-16.so => not found\n";
        let whole = "\tlibLLVM.so.22.1 => /a (b)/libLLVM.so.22.1 (0x00007f10)\n";
        let find = |lines: &[&str]| listed_library(lines.concat().as_bytes());
        assert_eq!(find(&[part, missing]), None);
        assert_eq!(find(&[part, missing, whole]), Some("/a (b)/libLLVM.so.22.1".into()));
    }
}
