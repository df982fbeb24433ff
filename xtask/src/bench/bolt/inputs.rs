//! The recordings and profiles that the BOLT benchmarks read, built once and kept.

use std::cell::OnceCell;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use testkit::{PerfOptions, Trace};

use crate::bench::inputs::Cache;
use crate::bench::programs::sqlite_sources;
use crate::process;

pub(super) const RECORDING_MEGABYTES: u64 = 200;
/// The size of the table in SQLite's workload.
const SQLITE_ROWS: &str = "400";
const FDATA_FILES: usize = 100;
const FDATA_LINES: usize = 60_000;
/// Each sampled address becomes the source of a branch over each of these distances.
const BRANCH_LENGTHS: [u64; 3] = [2, 9, 40];

pub(super) struct Inputs<'a> {
    cache: &'a Cache,
    trace: OnceCell<Trace>,
}

/// The library in which clang spends most of its time.
pub(super) fn libllvm() -> Result<PathBuf> {
    let folder = process::read(Command::new("llvm-config-22").arg("--libdir"))?;
    let link = Path::new(&folder).join("libLLVM.so");
    link.canonicalize().with_context(|| format!("cannot find {}", link.display()))
}

impl<'a> Inputs<'a> {
    pub(super) fn new(cache: &'a Cache) -> Self {
        Self { cache, trace: OnceCell::new() }
    }

    /// Timer samples of clang compiling SQLite. The object file is kept for [`Self::sqlite`].
    pub(super) fn clang_recording(&self) -> Result<PathBuf> {
        self.cache.file("bolt/clang.perf.data", |path| {
            process::run(
                Command::new("perf")
                    .current_dir(sqlite_sources(&self.cache.build_dir())?)
                    .args([
                        "record",
                        "-q",
                        "--no-buildid-cache",
                        "-e",
                        "cpu-clock:u",
                        "-F",
                        "10000",
                        "-o",
                    ])
                    .arg(path)
                    .args(["--", "clang-22", "-O2", "-w", "-DSQLITE_THREADSAFE=0"])
                    .args(["-c", "sqlite3.c", "-o"])
                    .arg(self.sqlite_object()),
            )
            .context("sampling needs kernel.perf_event_paranoid to be 2 or less")
        })
    }

    fn sqlite_object(&self) -> PathBuf {
        self.cache.build_dir().join("sqlite3.o")
    }

    /// SQLite and a mixed workload, linked with the relocations that BOLT wants.
    pub(super) fn sqlite(&self) -> Result<PathBuf> {
        self.cache.file("bolt/sqlite", |path| {
            self.clang_recording()?;
            let sources = sqlite_sources(&self.cache.build_dir())?;
            fs::write(sources.join("main.c"), include_str!("../../../programs/sqlite-workload.c"))?;
            process::run(
                Command::new("clang-22")
                    .current_dir(sources)
                    .args(["-O2", "-fuse-ld=lld", "-Wl,--emit-relocs,--build-id=sha1", "main.c"])
                    .arg(self.sqlite_object())
                    .args(["-lm", "-o"])
                    .arg(path),
            )
        })
    }

    /// Branch stacks drawn from a real trace of [`Self::sqlite`]. The trace's exact counts are left
    /// beside them, as `sqlite.preagg`.
    pub(super) fn sqlite_recording(&self) -> Result<PathBuf> {
        self.cache.file("bolt/sqlite.preagg", |path| {
            Ok(fs::write(path, self.trace()?.traces_text(true))?)
        })?;
        self.cache.file("bolt/sqlite.perf.data", |path| {
            self.write_sqlite_recording(path, RECORDING_MEGABYTES)
        })
    }

    /// The branches have no types, as perf2bolt 22 would ignore them and pgokit would not.
    pub(super) fn write_sqlite_recording(&self, path: &Path, megabytes: u64) -> Result<()> {
        let options = PerfOptions { typed: false, random_megabytes: Some(megabytes) };
        self.trace()?.write_perf_data(path, &options)
    }

    fn trace(&self) -> Result<&Trace> {
        if let Some(trace) = self.trace.get() {
            return Ok(trace);
        }
        let trace = Trace::record(&self.sqlite()?, &[SQLITE_ROWS])?;
        Ok(self.trace.get_or_init(|| trace))
    }

    /// Branch profiles that overlap in part, made from the names and offsets of clang's samples.
    pub(super) fn fdata(&self) -> Result<Vec<PathBuf>> {
        self.cache.set("bolt/fdata", FDATA_FILES, "fdata", || {
            let samples = self.cache.file("bolt/clang.fdata", |path| {
                let mut command = super::libllvm_samples(self)?.for_rival("perf2bolt", path);
                process::read(&mut command).map(drop)
            })?;
            let branches = branches(&fs::read_to_string(&samples)?)
                .with_context(|| format!("{} is not a no_lbr profile", samples.display()))?;
            Ok(move |number: usize, path: &Path| {
                let seed = number as u64 - 1;
                let mut chosen = Vec::from_iter(&branches);
                fastrand::Rng::with_seed(seed).shuffle(&mut chosen);
                chosen.truncate(FDATA_LINES);
                // `branches` is sorted, so its addresses are too.
                chosen.sort_unstable_by_key(|&branch| std::ptr::from_ref(branch));
                let lines =
                    chosen.iter().map(|(start, count)| format!("{start} {}\n", count + seed));
                Ok(fs::write(path, lines.collect::<String>())?)
            })
        })
    }
}

/// Lines of branch fdata, in order, each as its count and what comes before it.
fn branches(samples: &str) -> Option<Vec<(String, u64)>> {
    let mut branches = Vec::new();
    for line in samples.lines().skip(1) {
        let (from, count) = line.rsplit_once(' ')?;
        let (function, offset) = from.rsplit_once(' ')?;
        for length in BRANCH_LENGTHS {
            let target = u64::from_str_radix(offset, 16).ok()? + length;
            branches.push((format!("{from} {function} {target:x} 0"), count.parse().ok()?));
        }
    }
    branches.sort_unstable();
    Some(branches)
}
