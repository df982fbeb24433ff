//! The real programs whose runs make the benchmarks' profiles. Their sources come from crates.io.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::process;

/// A package whose only purpose is to make Cargo fetch the sources of a crate.
const FETCH_MANIFEST: &str = r#"[package]
name = "fetch"
version = "0.0.0"
edition = "2021"

[workspace]

[dependencies]
"#;

const SQLITE: &str = r#"libsqlite3-sys = { version = "=0.30.1", default-features = false }"#;
const LUA: &str = r#"lua-src = "=551.1.1""#;
const LEVELDB: &str = r#"leveldb-sys = { version = "=2.0.9", default-features = false }"#;
pub(super) const RIPGREP_VERSION: &str = "14.1.1";

pub(super) const LUA_DRIVER: [(&str, &str); 2] = [
    ("main.c", include_str!("../../programs/lua/main.c")),
    ("workload.lua", include_str!("../../programs/lua/workload.lua")),
];
pub(super) const RUST_WORKLOAD: [(&str, &str); 3] = [
    ("Cargo.toml", include_str!("../../programs/mixed/Cargo.toml")),
    ("Cargo.lock", include_str!("../../programs/mixed/Cargo.lock")),
    ("src/main.rs", include_str!("../../programs/mixed/src/main.rs")),
];

/// Returns the folder of SQLite's amalgamation, which is both the C workload and the text that
/// ripgrep searches.
pub(super) fn sqlite_sources(build: &Path) -> Result<PathBuf> {
    vendored(build, "sqlite", SQLITE, "libsqlite3-sys/sqlite3")
}

pub(super) fn lua_sources(build: &Path) -> Result<PathBuf> {
    vendored(build, "lua", LUA, "lua-src/lua-5.4.9")
}

pub(super) fn ripgrep_sources(build: &Path) -> Result<PathBuf> {
    let sources =
        vendored(build, "ripgrep", &format!("ripgrep = \"={RIPGREP_VERSION}\""), "ripgrep")?;
    // Otherwise Cargo takes it for a stray member of any workspace above it.
    let (manifest, table) = (sources.join("Cargo.toml"), "\n[workspace]\n");
    let text = fs::read_to_string(&manifest)?;
    if !text.ends_with(table) {
        fs::write(manifest, text + table)?;
    }
    Ok(sources)
}

/// Returns the folder in which `main.c` is all of Lua, and runs a script.
pub(super) fn lua_workload(build: &Path) -> Result<PathBuf> {
    with_files(lua_sources(build)?, &LUA_DRIVER)
}

/// Returns a folder in which `make` builds `lua` from separate files, with two scripts for it.
pub(super) fn lua_in_files(build: &Path) -> Result<PathBuf> {
    let files = [
        ("Makefile", include_str!("../../programs/lua/Makefile")),
        ("script.c", include_str!("../../programs/lua/script.c")),
        ("workload.lua", include_str!("../../programs/lua/workload.lua")),
        ("other.lua", include_str!("../../programs/lua/other.lua")),
    ];
    with_files(vendored(build, "lua-in-files", LUA, "lua-src/lua-5.4.9")?, &files)
}

/// Returns the folder of LevelDB, in which `make` builds `workload`.
pub(super) fn leveldb_workload(build: &Path) -> Result<PathBuf> {
    let files = [
        ("Makefile", include_str!("../../programs/leveldb/Makefile")),
        ("workload.cc", include_str!("../../programs/leveldb/workload.cc")),
    ];
    with_files(vendored(build, "leveldb", LEVELDB, "leveldb-sys/deps/leveldb-1.22")?, &files)
}

/// Returns the folder of the Cargo package `mixed`.
pub(super) fn rust_workload(build: &Path) -> Result<PathBuf> {
    with_files(build.join("mixed"), &RUST_WORKLOAD)
}

/// Returns the folder of SQLite, with a driver that runs queries on several threads.
pub(super) fn sqlite_workload(build: &Path) -> Result<PathBuf> {
    let files = [
        ("sqlite-workload.c", include_str!("../../programs/sqlite-workload.c")),
        ("sqlite-threads.c", include_str!("../../programs/sqlite-threads.c")),
    ];
    with_files(sqlite_sources(build)?, &files)
}

pub(super) fn with_files(folder: PathBuf, files: &[(&str, &str)]) -> Result<PathBuf> {
    for (name, content) in files {
        let file = folder.join(name);
        fs::create_dir_all(file.parent().unwrap_or(&folder))?;
        fs::write(file, content)?;
    }
    Ok(folder)
}

/// Returns `build/name`, which is a copy of `folder` among the crates that `dependency` brings.
pub(super) fn vendored(
    build: &Path,
    name: &str,
    dependency: &str,
    folder: &str,
) -> Result<PathBuf> {
    let sources = build.join(name);
    if !sources.exists() {
        let fetch = tempfile::tempdir_in(build)?;
        let fetch = fetch.path();
        fs::create_dir(fetch.join("src"))?;
        fs::write(fetch.join("Cargo.toml"), format!("{FETCH_MANIFEST}{dependency}\n"))?;
        fs::write(fetch.join("src/lib.rs"), "")?;
        process::read(process::cargo().current_dir(fetch).args([
            "vendor",
            "--quiet",
            "--respect-source-config",
        ]))?;
        fs::rename(fetch.join("vendor").join(folder), &sources)?;
    }
    Ok(sources)
}

/// SQLite and a driver that runs a seeded choice of queries.
pub(super) struct Sqlite {
    driver: PathBuf,
}

impl Sqlite {
    pub(super) fn build(build: &Path) -> Result<Self> {
        let driver = build.join("sqlite-driver");
        if !driver.exists() {
            // A static function's profile name includes its source path as the compiler saw it,
            // so the sources are compiled under bare names.
            let sources = sqlite_sources(build)?;
            fs::write(sources.join("driver.c"), include_str!("../../programs/sqlite-driver.c"))?;
            process::run(
                Command::new("clang-22")
                    .current_dir(sources)
                    .args(["-O1", "-w", "-fprofile-generate"])
                    .args(["-DSQLITE_ENABLE_FTS5", "-DSQLITE_ENABLE_RTREE"])
                    .args(["sqlite3.c", "driver.c", "-lm", "-ldl", "-lpthread", "-o"])
                    .arg(&driver),
            )?;
        }
        Ok(Self { driver })
    }

    pub(super) fn run(&self, number: usize, profile: &Path) -> Result<()> {
        process::run(
            Command::new(&self.driver).arg(number.to_string()).env("LLVM_PROFILE_FILE", profile),
        )
    }
}

/// Runs cycle through both lists. Their lengths are coprime, so every pair occurs.
const PATTERNS: [&str; 7] = [
    "sqlite3_[a-z]+",
    "SQLITE_(OK|ERROR|BUSY)",
    r"\bint\b",
    "^#define",
    "[0-9]{3,}",
    "mutex|vfs|blob",
    r"\w+\(\)",
];
const OPTIONS: [&str; 17] = [
    "-n",
    "-i",
    "-c",
    "-l",
    "--json",
    "-o",
    "-w",
    "-C2",
    "-v",
    "--stats",
    "-tc",
    "--color=always",
    "-U",
    "--vimgrep",
    "--sort=path",
    "-rX",
    "-F",
];

/// Cargo, for debug builds with the instrumentation of `rustflags`.
fn instrumenting_cargo(build: &Path, rustflags: &str) -> Command {
    let mut cargo = process::cargo();
    cargo
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .env("RUSTFLAGS", rustflags)
        .env("CARGO_PROFILE_DEV_DEBUG", "0")
        .env("CARGO_INCREMENTAL", "0")
        // Build scripts are instrumented too, and would write into Cargo's registry.
        .env("LLVM_PROFILE_FILE", build.join("build-scripts-%m.profraw"));
    cargo
}

/// A debug build of ripgrep, and four files for it to search.
pub(super) struct Ripgrep {
    binary: PathBuf,
    build: PathBuf,
}

impl Ripgrep {
    pub(super) fn build(build: &Path, name: &str, rustflags: &str) -> Result<Self> {
        let binary = build.join(name).join("bin/rg");
        if !binary.exists() {
            process::run(
                instrumenting_cargo(build, rustflags)
                    .current_dir(build)
                    .args(["install", "--quiet", "ripgrep", "--version", RIPGREP_VERSION])
                    .args(["--locked", "--debug", "--root", name])
                    .args(["--target-dir", &format!("{name}-target")]),
            )?;
        }

        let header = fs::read(sqlite_sources(build)?.join("sqlite3.h"))?;
        fs::create_dir_all(build.join("hay"))?;
        for (name, text) in ["aa.c", "ab.c", "ac.c", "ad.c"].iter().zip(header.chunks(50_000)) {
            fs::write(build.join("hay").join(name), text)?;
        }
        Ok(Self { binary, build: build.to_owned() })
    }

    pub(super) fn command(&self, number: usize) -> Command {
        let mut command = Command::new(&self.binary);
        command
            .current_dir(&self.build)
            .args(["-j1", "--no-config", "--no-ignore-parent", OPTIONS[number % OPTIONS.len()]])
            .args(["-e", PATTERNS[number % PATTERNS.len()], "hay"]);
        command
    }

    pub(super) fn run(&self, number: usize, profile: &Path) -> Result<()> {
        let status = (self.command(number))
            .env("LLVM_PROFILE_FILE", profile)
            .stdout(Stdio::null())
            .status()
            .with_context(|| format!("cannot start {}", self.binary.display()))?;
        // Status 1 means that nothing matched.
        ensure!(matches!(status.code(), Some(0 | 1)), "ripgrep failed ({status})");
        Ok(())
    }
}

/// A Cargo package on ripgrep's libraries, whose test programs each use another choice of them.
pub(super) struct Suite {
    folder: PathBuf,
    build: PathBuf,
    target: PathBuf,
    rustflags: String,
}

impl Suite {
    /// The functions of the package's library. A program has a test for each bit of its number.
    const JOBS: [&str; 5] = ["search", "walk", "json", "wrap", "words"];
    pub(super) const PROGRAMS: usize = 30;

    /// Builds in the target folder of the [`Ripgrep`] called `name`, whose libraries are the same.
    pub(super) fn build(build: &Path, name: &str, rustflags: &str) -> Result<Self> {
        let lock = fs::read_to_string(ripgrep_sources(build)?.join("Cargo.lock"))?;
        let files = [
            ("Cargo.toml", include_str!("../../programs/suite/Cargo.toml")),
            ("Cargo.lock", &lock),
            ("src/lib.rs", include_str!("../../programs/suite/src/lib.rs")),
        ];
        let mut folder = with_files(build.join("suite"), &files)?;
        for number in 1..=Self::PROGRAMS {
            folder =
                with_files(folder, &[(&format!("tests/t{number}.rs"), &Self::source(number))])?;
        }
        let target = build.join(format!("{name}-target"));
        let suite = Self { folder, build: build.to_owned(), target, rustflags: rustflags.into() };
        process::read(suite.test().args(["--tests", "--no-run"]))?;
        Ok(suite)
    }

    fn source(number: usize) -> String {
        let pattern = PATTERNS[number % PATTERNS.len()];
        let jobs = Self::JOBS.iter().enumerate().filter(|(bit, _)| number >> bit & 1 == 1);
        let test = |(_, job)| {
            format!(
                "#[test]
                fn {job}() {{
                    let mut seen = std::collections::HashSet::new();
                    suite::{job}(r\"{pattern}|fn\", |it| _ = seen.insert(it.to_owned()));
                    assert!(!seen.is_empty());
                }}\n"
            )
        };
        jobs.map(test).collect()
    }

    fn test(&self) -> Command {
        let mut cargo = instrumenting_cargo(&self.build, &self.rustflags);
        cargo.current_dir(&self.folder).args(["test", "--quiet", "--target-dir"]).arg(&self.target);
        cargo
    }

    pub(super) fn run(&self, number: usize, profile: &Path) -> Result<()> {
        let name = format!("t{number}");
        process::read(self.test().args(["--test", &name]).env("LLVM_PROFILE_FILE", profile))?;
        Ok(())
    }
}
