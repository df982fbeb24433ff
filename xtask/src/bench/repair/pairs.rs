//! The programs of which the repair benchmark has two versions, and the ways to build one.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::bench::programs::{self, vendored, with_files};
use crate::process;

pub(super) struct Pair {
    pub(super) name: &'static str,
    pub(super) title: &'static str,
    /// What `folder` takes for the old and for the new sources.
    pub(super) versions: [&'static str; 2],
    /// Returns the folder to build and run in, given the folder of all builds and a version.
    pub(super) folder: fn(&Path, &str) -> Result<PathBuf>,
    pub(super) sources: Sources,
    pub(super) arguments: &'static [&'static str],
}

pub(super) enum Sources {
    /// The files to give to clang.
    C(&'static [&'static str]),
    /// The name of a Cargo package's program.
    Cargo(&'static str),
}

pub(super) const PAIRS: &[Pair] = &[
    Pair {
        name: "repair-sqlite",
        title: "SQLite 3.46.0 to 3.50.2",
        versions: ["0.30.1", "0.35.0"],
        folder: sqlite,
        sources: Sources::C(&["sqlite3.c", "main.c"]),
        arguments: &["20000"],
    },
    Pair {
        name: "repair-lua",
        title: "Lua 5.4.4 to 5.4.9",
        versions: ["544.0.1 5.4.4", "551.1.1 5.4.9"],
        folder: lua,
        sources: Sources::C(&["main.c"]),
        arguments: &["10"],
    },
    Pair {
        name: "repair-rust",
        title: "pulldown-cmark 0.11.0 to 0.13.0",
        versions: ["0.11.0", "0.13.0"],
        folder: markdown,
        sources: Sources::Cargo("markdown"),
        arguments: &["20", "input.md"],
    },
    Pair {
        name: "repair-bump",
        title: "`mixed`, after a version bump",
        versions: ["0.1.0", "0.1.1"],
        folder: bumped,
        sources: Sources::Cargo("mixed"),
        arguments: &["10"],
    },
];

fn sqlite(build: &Path, version: &str) -> Result<PathBuf> {
    let dependency =
        format!(r#"libsqlite3-sys = {{ version = "={version}", default-features = false }}"#);
    let folder =
        vendored(build, &format!("sqlite-{version}"), &dependency, "libsqlite3-sys/sqlite3")?;
    with_files(folder, &[("main.c", include_str!("../../../programs/sqlite-workload.c"))])
}

/// `versions` is that of the crate, a space, and that of Lua.
fn lua(build: &Path, versions: &str) -> Result<PathBuf> {
    let (package, release) = versions.split_once(' ').unwrap_or_default();
    let name = format!("lua-{release}");
    let folder =
        vendored(build, &name, &format!(r#"lua-src = "={package}""#), &format!("lua-src/{name}"))?;
    with_files(folder, &programs::LUA_DRIVER)
}

fn markdown(build: &Path, version: &str) -> Result<PathBuf> {
    let manifest = format!(
        "[package]\nname = \"markdown\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[workspace]\n\n[dependencies]\n\
         pulldown-cmark = {{ version = \"={version}\", default-features = false, features = [\"html\"] }}\n"
    );
    let (documents, mut input) = (programs::ripgrep_sources(build)?, String::new());
    for name in ["README.md", "GUIDE.md", "FAQ.md", "CHANGELOG.md"] {
        input += &fs::read_to_string(documents.join(name))?;
    }
    let program = include_str!("../../../programs/markdown/main.rs");
    let files = [("Cargo.toml", &*manifest), ("src/main.rs", program), ("input.md", &input)];
    with_files(build.join(format!("markdown-{version}")), &files)
}

/// `mixed` at a version, with Cargo's default number of codegen units.
fn bumped(build: &Path, version: &str) -> Result<PathBuf> {
    let bump = |text: &str| {
        let package = "name = \"mixed\"\nversion = ";
        text.replace(&format!("{package}\"0.1.0\""), &format!("{package}\"{version}\""))
            .replace("codegen-units = 1\n", "")
    };
    let files = programs::RUST_WORKLOAD.map(|(name, text)| (name, bump(text)));
    with_files(
        build.join(format!("mixed-{version}")),
        &files.each_ref().map(|(name, text)| (*name, &**text)),
    )
}

#[derive(Clone, Copy)]
pub(super) enum Mode<'a> {
    Plain,
    /// By this pgokit, with every update.
    Instrumented(&'a Path),
    /// By the stock compiler, with this profile.
    Optimised(&'a Path),
}

impl Sources {
    pub(super) fn build(&self, folder: &Path, mode: Mode, program: &Path) -> Result<()> {
        let wrapped = |pgokit: &Path, words: &[&str]| {
            let mut command = Command::new(pgokit);
            command.args(words);
            command
        };
        match *self {
            Self::C(files) => {
                let mut command = match mode {
                    Mode::Instrumented(pgokit) => {
                        wrapped(pgokit, &["cc", "--sampling=off", "--", "clang-22"])
                    }
                    _ => Command::new("clang-22"),
                };
                if let Mode::Optimised(profile) = mode {
                    command.arg(format!("-fprofile-use={}", profile.display()));
                }
                process::run(
                    command
                        .current_dir(folder)
                        .args(["-O2", "-g0", "-w"])
                        .args(files)
                        .args(["-lm", "-o"])
                        .arg(program),
                )
            }
            Self::Cargo(name) => {
                let (mut command, flags) = match mode {
                    Mode::Plain => (process::cargo(), String::new()),
                    Mode::Instrumented(pgokit) => {
                        (wrapped(pgokit, &["cargo", "--sampling=off", "--"]), String::new())
                    }
                    Mode::Optimised(profile) => {
                        (process::cargo(), format!("-Cprofile-use={}", profile.display()))
                    }
                };
                let target = tempfile::tempdir_in(folder)?;
                command.args(["build", "--quiet", "--release", "--target-dir"]).arg(target.path());
                process::run(command.current_dir(folder).env("CARGO_ENCODED_RUSTFLAGS", flags))?;
                let host = process::read(Command::new("rustc").args(["--print", "host-tuple"]))?;
                let inner = match mode {
                    Mode::Instrumented(_) => format!("pgokit/{host}/release"),
                    _ => "release".to_owned(),
                };
                Ok(fs::copy(target.path().join(inner).join(name), program).map(drop)?)
            }
        }
    }
}
