//! The programs and shared libraries of a build, by Cargo's messages.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Error;

/// One of Cargo's JSON messages. Only those about artifacts have all the fields.
#[derive(Deserialize)]
struct Artifact {
    package_id: String,
    target: Target,
    filenames: Vec<PathBuf>,
    executable: Option<PathBuf>,
}

#[derive(Deserialize)]
pub(super) struct Target {
    pub(super) name: String,
    pub(super) crate_types: Vec<String>,
}

impl Target {
    pub(super) fn is(&self, crate_type: &str) -> bool {
        self.crate_types.iter().any(|it| it == crate_type)
    }

    /// Cargo gives a library its package's name, with underscores for dashes.
    pub(super) fn is_named(&self, name: &str) -> bool {
        self.name == name || !self.is("bin") && self.name == name.replace('-', "_")
    }
}

/// How likely a file is to be what the user means, the likeliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Program,
    CDylib,
    /// Cargo puts one beside the programs even if it is only a dependency.
    Dylib,
    Dependency,
}

struct Product<'a> {
    artifact: &'a Artifact,
    file: &'a Path,
    rank: Rank,
}

/// What chooses among several.
pub(super) struct Choice<'a> {
    pub(super) name: Option<&'a str>,
    /// Each package's id, with the program that its `default-run` names.
    pub(super) defaults: &'a [(String, String)],
    /// The folder that holds the finished files for the target.
    pub(super) finished: &'a Path,
    /// The same for intermediate files, which may be that one.
    pub(super) intermediate: &'a Path,
}

impl Choice<'_> {
    /// The chosen file, and all the others.
    pub(super) fn among(&self, messages: &str) -> Result<(PathBuf, Vec<PathBuf>), Error> {
        let artifacts: Vec<Artifact> =
            messages.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
        let mut all: Vec<_> = artifacts.iter().filter_map(|it| self.product(it)).collect();
        all.sort_by_key(|it| (it.rank, it.file));

        let is_chosen = |Artifact { target, package_id, .. }: &Artifact| match self.name {
            Some(name) => target.is_named(name),
            None => self.defaults.iter().any(|(id, name)| id == package_id && *name == target.name),
        };
        let mut candidates: Vec<_> = all.iter().filter(|it| is_chosen(it.artifact)).collect();
        if candidates.is_empty() && self.name.is_none() {
            candidates = all.iter().filter(|it| it.rank != Rank::Dependency).collect();
        }
        let best = candidates.first().map(|it| it.rank);
        candidates.retain(|it| Some(it.rank) == best);
        match (&candidates[..], self.name) {
            ([chosen], _) => {
                let others = all.iter().map(|it| it.file).filter(|&file| file != chosen.file);
                Ok((chosen.file.into(), others.map(PathBuf::from).collect()))
            }
            ([], Some(name)) => Err(Error::refused(
                format!("this build makes no {name},"),
                "which --bin names",
                "check the name, and the features that it requires",
            )),
            ([], None) => Err(Error::refused(
                "this build",
                "makes no program and no shared library",
                "choose a package that has one with -p, or add `-- --example NAME`",
            )),
            _ => {
                let names: Vec<_> = candidates.iter().map(|it| &*it.artifact.target.name).collect();
                Err(Error::refused(
                    format!("this build makes {},", names.join(", ")),
                    "and nothing says which one {bin} stands for",
                    "choose with --bin NAME or -p PACKAGE; add `-- --bins` or \
                     `-- --workspace` to optimise the others too",
                ))
            }
        }
    }

    fn product<'a>(&self, artifact: &'a Artifact) -> Option<Product<'a>> {
        let is_shared = |file: &&PathBuf| {
            file.extension().is_some_and(|it| ["so", "dylib", "dll"].iter().any(|end| it == *end))
        };
        let file = artifact.executable.as_ref().or(artifact.filenames.iter().find(is_shared))?;
        // Cargo copies what was asked for to PROFILE or PROFILE/examples.
        let is_asked_for = file.strip_prefix(self.finished).is_ok_and(|inside| {
            let depth = inside.components().count();
            depth == 2 || depth == 3 && inside.parent().is_some_and(|it| it.ends_with("examples"))
        });
        // Any other is for build scripts and macros.
        if !is_asked_for && !file.starts_with(self.intermediate) {
            return None;
        }
        let rank = match artifact.executable {
            Some(_) => Rank::Program,
            None if !is_asked_for => Rank::Dependency,
            None if artifact.target.is("cdylib") => Rank::CDylib,
            None => Rank::Dylib,
        };
        Some(Product { artifact, file, rank })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(name: Option<&str>, files: &[(&str, &str, &str)]) -> String {
        let message = |(name, kind, file): &(&str, &str, &str)| {
            let executable = (*kind == "bin").then_some(file);
            let target = serde_json::json!({ "name": name, "crate_types": [kind] });
            let message = serde_json::json!({
                "package_id": name, "target": target, "filenames": [file], "executable": executable
            });
            format!("{message}\n")
        };
        let folder = Path::new("/t/x86");
        let choice = Choice { name, defaults: &[], finished: folder, intermediate: folder };
        match choice.among(&files.iter().map(message).collect::<String>()) {
            Ok((chosen, others)) => format!("{} and {}", chosen.display(), others.len()),
            Err(error) => error.to_string(),
        }
    }

    #[test]
    fn a_library_is_chosen_over_those_that_it_depends_on() {
        let files = [
            ("host", "cdylib", "/t/release/deps/libhost.so"),
            ("dep", "cdylib", "/t/x86/release/deps/dep.dll"),
            ("shared", "dylib", "/t/x86/release/libshared.so"),
            ("my_app", "cdylib", "/t/x86/release/my_app.dll"),
        ];
        assert_eq!(choose(None, &files), "/t/x86/release/my_app.dll and 2");
        assert_eq!(choose(Some("my-app"), &files), "/t/x86/release/my_app.dll and 2");
        assert_eq!(choose(Some("dep"), &files), "/t/x86/release/deps/dep.dll and 2");
        assert!(choose(Some("host"), &files).contains("makes no host"));
        assert!(choose(None, &files[..2]).contains("makes no program"));
    }

    #[test]
    fn every_other_program_comes_along() {
        let files = [
            ("a", "cdylib", "/t/x86/release/liba.so"),
            ("b", "bin", "/t/x86/release/b"),
            ("a", "bin", "/t/x86/release/a"),
        ];
        assert_eq!(choose(Some("a"), &files), "/t/x86/release/a and 2");
        assert!(choose(None, &files).contains("makes a, b,"));
    }
}
