//! The native libraries that build scripts hand to the program, and which of them are counted.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;
use object::{BinaryFormat, Object, ObjectSection, SectionKind};
use serde::{Deserialize, Serialize};

use super::journal::Journal;

/// Cargo's message about a build script that has run.
#[derive(Deserialize)]
struct Script {
    package_id: String,
    /// Each is `[KIND[:MODIFIERS]=]NAME[:RENAME]`.
    linked_libs: Vec<String>,
    /// Each is `[KIND=]PATH`.
    linked_paths: Vec<String>,
    out_dir: PathBuf,
}

#[derive(Default, Serialize, Deserialize)]
pub(in crate::cargo) struct Survey {
    /// The name and release of each compiler that the scripts used.
    pub(in crate::cargo) compilers: BTreeSet<String>,
    /// The libraries with compiled code that has no counters, or got no profile.
    pub(in crate::cargo) uncounted: BTreeSet<String>,
}

/// A member of an archive, or a shared library, that a compiler made.
struct Code {
    is_counted: bool,
    compiler: Option<String>,
}

impl Survey {
    /// Reads Cargo's `messages`. Only the scripts under `target_folder` work for the program.
    pub(in crate::cargo) fn of(messages: &str, build_folder: &Path, target_folder: &Path) -> Self {
        let scripts = messages.lines().filter_map(|it| serde_json::from_str::<Script>(it).ok());
        let mut survey = Self::default();
        for script in scripts.filter(|script| script.out_dir.starts_with(target_folder)) {
            let counted = Journal::of(build_folder, &script.out_dir).counted();
            for library in script.libraries() {
                let is_new = library.starts_with(&script.out_dir);
                let code = code_in(&library, &counted, is_new);
                if is_new {
                    survey.compilers.extend(code.iter().filter_map(|it| it.compiler.clone()));
                }
                survey.uncounted.extend(describe(&library, script.package(), &code));
            }
        }
        survey
    }
}

impl Script {
    /// An id is `SOURCE#NAME@VERSION`, or `SOURCE/NAME#VERSION`.
    fn package(&self) -> &str {
        let (source, rest) = self.package_id.rsplit_once('#').unwrap_or((&self.package_id, ""));
        let source = source.split('?').next().unwrap_or(source);
        rest.split_once('@').map_or(source.rsplit('/').next().unwrap_or(source), |(name, _)| name)
    }

    /// The archives that it names, and any library that it made where the linker looks, since a
    /// `#[link]` attribute may name that. The system's shared libraries are no part of the build.
    fn libraries(&self) -> BTreeSet<PathBuf> {
        const KINDS: [&str; 5] = ["native=", "all=", "dependency=", "crate=", "framework="];
        let folders = self.linked_paths.iter().map(|path| {
            Path::new(KINDS.iter().find_map(|kind| path.strip_prefix(kind)).unwrap_or(path))
        });
        let find = |name: String| folders.clone().map(|it| it.join(&name)).find(|it| it.is_file());
        let named = self.linked_libs.iter().filter_map(|library| {
            let (kind, name) = library.split_once('=').unwrap_or(("dylib", library));
            let name = name.rsplit(':').next()?;
            if kind.contains("+verbatim") {
                return find(name.into()).filter(|_| kind.starts_with("static"));
            }
            let is_shared = !kind.starts_with("static") && find(format!("lib{name}.so")).is_some();
            find(format!("lib{name}.a"))
                .or_else(|| find(format!("{name}.lib")))
                .filter(|_| !is_shared)
        });
        let own = folders.clone().filter(|folder| folder.starts_with(&self.out_dir));
        let made = own.filter_map(|folder| folder.read_dir().ok()).flatten();
        let made = made.filter_map(|entry| Some(entry.ok()?.path())).filter(|path| {
            path.extension().is_some_and(|it| ["a", "so", "dylib"].iter().any(|end| it == *end))
        });
        named.chain(made).filter_map(|path| path.canonicalize().ok()).collect()
    }
}

/// `is_new` says that the script made the library.
fn code_in(library: &Path, counted: &HashSet<String>, is_new: bool) -> Vec<Code> {
    let bytes = fs::read(library).unwrap_or_default();
    let Ok(archive) = ArchiveFile::parse(&*bytes) else {
        let name = library.file_name().unwrap_or_default().to_string_lossy();
        return Vec::from_iter(Code::of(&bytes, counted.contains(&*name), is_new));
    };
    let members = archive.members().map_while(Result::ok).filter_map(|member| {
        let name = PathBuf::from(&*String::from_utf8_lossy(member.name()));
        let is_counted = counted.contains(name.file_name()?.to_str()?);
        match member.is_thin() {
            true => Code::of(&fs::read(library.parent()?.join(name)).ok()?, is_counted, is_new),
            false => Code::of(member.data(&*bytes).ok()?, is_counted, is_new),
        }
    });
    members.collect()
}

impl Code {
    /// `None` for data and for assembly, which no compiler could count.
    fn of(bytes: &[u8], is_counted: bool, is_new: bool) -> Option<Self> {
        let Ok(file) = object::File::parse(bytes) else {
            return bytes.starts_with(b"BC").then_some(Self { is_counted, compiler: None });
        };
        file.sections().find(|it| it.kind() == SectionKind::Text && it.size() > 0)?;
        // Compilers sign an ELF object, and assemblers do not. Distributions strip the signature.
        let comment = file.section_by_name(".comment").and_then(|it| it.data().ok());
        if file.format() == BinaryFormat::Elf && comment.is_none() && is_new {
            return None;
        }
        let is_counted = is_counted || file.section_by_name("__llvm_prf_cnts").is_some();
        let compiler = comment.and_then(|it| compiler_in(&String::from_utf8_lossy(it)));
        Some(Self { is_counted, compiler })
    }
}

/// From `Debian clang version 22.1.8 (1)` or `GCC: (Debian 12.2.0-14) 12.2.0`.
fn compiler_in(comment: &str) -> Option<String> {
    let (name, rest) = match comment.split_once("clang version ") {
        Some((_, rest)) => ("clang", rest),
        None => ("GCC", comment.split_once("GCC: (")?.1.split_once(") ")?.1),
    };
    let release = rest.split(|it: char| !it.is_ascii_digit() && it != '.').next()?;
    Some(format!("{name} {release}"))
}

fn describe(library: &Path, package: &str, code: &[Code]) -> Option<String> {
    let uncounted: Vec<_> = code.iter().filter(|it| !it.is_counted).collect();
    let compiler = uncounted.first()?.compiler.as_ref().map(|name| format!(" ({name})"));
    let part = (uncounted.len() < code.len())
        .then(|| format!("{} of the {} objects in ", uncounted.len(), code.len()));
    let name = library.file_name()?.display();
    Some(format!("{}{name} of {package}{}", part.unwrap_or_default(), compiler.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compilers_and_packages_are_named() {
        let named = |comment| compiler_in(comment).unwrap();
        assert_eq!(named("\0GCC: (Debian 12.2.0-14) 12.2.0\0"), "GCC 12.2.0");
        assert_eq!(named("\0Debian clang version 22.1.8 (1)\0"), "clang 22.1.8");
        for id in ["registry+https://x/y#lz4-sys@1.0.0", "path+file:///a/lz4-sys#1.0.0"] {
            let (linked_libs, linked_paths) = (Vec::new(), Vec::new());
            let script =
                Script { package_id: id.into(), linked_libs, linked_paths, out_dir: "".into() };
            assert_eq!(script.package(), "lz4-sys");
        }
    }
}
