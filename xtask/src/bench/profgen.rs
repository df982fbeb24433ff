//! The benchmarks of `profgen`: a long recording of a small program, and a short one of a large.
//!
//! Both come from one trace of Lua. The large program is many renamed copies of Lua's object file.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, anyhow, ensure};
use testkit::{PerfOptions, ScriptOptions, Trace};

use super::inputs::Cache;
use super::programs::lua_workload;
use super::table::{cells, megabytes, version};
use super::{Bench, machine};
use crate::tools::{self, Package};
use crate::{measure, process};

pub(super) const SET: &str = "profgen";

const RIVAL: &str = "llvm-profgen-22";
const FLAGS: [&str; 5] = [
    "-O2",
    "-w",
    "-gline-tables-only",
    "-fdebug-info-for-profiling",
    "-funique-internal-linkage-names",
];
/// So many copies of Lua have 116 MB of code. librustc_driver has 97 MB.
const COPIES: usize = 400;
/// The samples of the large program are spread evenly over every tenth copy.
const SAMPLED_COPIES: usize = 40;
const SAMPLES: usize = 2000;

pub(super) fn run(bench: &Bench) -> Result<()> {
    if !bench.wants(SET) {
        return Ok(());
    }
    tools::install_packages(&Package::for_bolt_benchmarks())?;
    let cache = &bench.cache;
    let object = cache.file("profgen/lua.o", |path| {
        let mut clang = Command::new("clang-22");
        clang.current_dir(lua_workload(&cache.build_dir())?).args(FLAGS);
        process::run(clang.args(["-c", "main.c", "-o"]).arg(path))
    })?;
    let lua = cache.file("profgen/lua", |path| link(std::slice::from_ref(&object), path))?;
    let large = cache.file("profgen/large", |path| link(&copies(&object, path)?, path))?;
    // Tracing is slow, so it is done once, and only if an input is missing.
    let traced = OnceCell::new();
    let trace =
        || traced.get_or_init(|| record(cache, &lua)).as_ref().map_err(|it| anyhow!("{it:#}"));
    let stacks = |megabytes| {
        let options = PerfOptions { typed: false, random_megabytes: Some(megabytes) };
        let name = format!("profgen/stacks-{megabytes}.data");
        cache.file(&name, |path| trace()?.write_perf_data(path, &options))
    };
    let (long, short) = (stacks(1000)?, stacks(100)?);
    let few = cache.file("profgen/large.script", |path| {
        Ok(fs::write(path, spread(trace()?, &lua, &large)?)?)
    })?;

    let long_name = format!("Lua, {:.0} MB of branch stacks", megabytes(&[&long])?);
    let large_name = format!("A program of {:.0} MB, {SAMPLES} samples", megabytes(&[&large])?);
    let rows = [
        race(bench, &long_name, &lua, "--perfdata", &long)?,
        race(bench, &large_name, &large, "--perfscript", &few)?,
    ];
    let alone = profgen(&bench.pgokit, &lua, "--perfdata", &short, &cache.output("pgokit.prof"));
    let [alone] = measure::interleaved(&[alone], bench.runs)?;
    println!(
        "| Job | Command | Wall s | CPU s | Peak MiB | Faster by | Less memory by |\n\
         |---|---|--:|--:|--:|--:|--:|\n{}\n\
         | Lua, {:.0} MB of branch stacks | `pgokit profgen` | {} | | |\n\n\
         {}; {RIVAL} is {}. Medians of {} interleaved runs after a warm-up. \
         Both wrote the same bytes.",
        rows.join("\n"),
        megabytes(&[&short])?,
        cells(alone),
        machine()?,
        version(&mut Command::new(RIVAL))?,
        bench.runs
    );
    Ok(())
}

fn race(bench: &Bench, job: &str, binary: &Path, flag: &str, input: &Path) -> Result<String> {
    let outputs = ["pgokit.prof", "llvm.prof"].map(|name| bench.cache.output(name));
    let commands = [
        profgen(&bench.pgokit, binary, flag, input, &outputs[0]),
        profgen(RIVAL, binary, flag, input, &outputs[1]),
    ];
    eprintln!("Timing: {job}");
    let [ours, rival] = measure::interleaved(&commands, bench.runs)?;
    ensure!(fs::read(&outputs[0])? == fs::read(&outputs[1])?, "{job}: the outputs differ");
    let (faster, smaller) =
        (rival.wall_seconds / ours.wall_seconds, rival.peak_mib / ours.peak_mib);
    Ok(format!(
        "| {job} | `pgokit profgen` | {} | {faster:.1}x | \
         {smaller:.1}x |\n| | `{RIVAL}` | {} | | |",
        cells(ours),
        cells(rival),
    ))
}

fn profgen(
    program: impl AsRef<OsStr>,
    binary: &Path,
    flag: &str,
    input: &Path,
    output: &Path,
) -> Command {
    let mut command = Command::new(&program);
    command.args((program.as_ref() != RIVAL).then_some("profgen"));
    command.arg("--binary").arg(binary).arg(flag).arg(input).arg("--output").arg(output);
    command
}

fn link(objects: &[PathBuf], output: &Path) -> Result<()> {
    let mut clang = Command::new("clang-22");
    clang.args(["-fuse-ld=lld", "-Wl,--build-id,-z,muldefs"]).args(objects);
    process::run(clang.args(["-lm", "-o"]).arg(output))
}

fn record(cache: &Cache, lua: &Path) -> Result<Trace> {
    // The program reads its script from the current folder.
    let before = std::env::current_dir()?;
    std::env::set_current_dir(lua_workload(&cache.build_dir())?)?;
    let trace = Trace::record(lua, &["1"]);
    std::env::set_current_dir(before)?;
    trace
}

/// What stands for `lua` at the start of a copy's global names.
fn prefix(copy: usize) -> String {
    let letter = |nth: usize| char::from(b'A' + (nth % 26) as u8);
    format!("Q{}{}", letter(copy / 26), letter(copy))
}

/// Writes the copies beside `output`. Names keep their lengths, so no table of the object changes.
fn copies(object: &Path, output: &Path) -> Result<Vec<PathBuf>> {
    let original = fs::read(object)?;
    let places = |text: &[u8]| -> Vec<usize> {
        let found = original.windows(text.len()).enumerate().filter(|(_, it)| *it == text);
        found.map(|(at, _)| at).collect()
    };
    let (globals, locals) = (places(b"lua"), places(b".__uniq."));
    let write = |copy: usize| {
        let (mut bytes, path) = (original.clone(), output.with_file_name(format!("{copy}.o")));
        globals.iter().for_each(|&at| bytes[at..at + 3].copy_from_slice(prefix(copy).as_bytes()));
        let digits = format!("{copy:03}");
        locals.iter().for_each(|&at| bytes[at + 8..at + 11].copy_from_slice(digits.as_bytes()));
        fs::write(&path, bytes)?;
        Ok(path)
    };
    (0..COPIES).map(write).collect()
}

/// Samples of Lua, each moved to one of its copies in the large program.
fn spread(trace: &Trace, lua: &Path, large: &Path) -> Result<String> {
    let symbols = |path| process::read(Command::new("llvm-nm-22").arg("--extern-only").arg(path));
    let (own, copied) = (symbols(lua)?, symbols(large)?);
    let address = |symbols: &str, prefix: &str| -> Result<u64> {
        let name = format!(" T {prefix}_close");
        let found = symbols.lines().find_map(|line| line.strip_suffix(&name));
        Ok(u64::from_str_radix(found.context("a copy of Lua is missing")?, 16)?)
    };
    let starts =
        (0..SAMPLED_COPIES).map(|nth| address(&copied, &prefix(nth * COPIES / SAMPLED_COPIES)));
    let (start, starts) = (address(&own, "lua")?, starts.collect::<Result<Vec<_>>>()?);
    // The stubs of the PLT follow all other code, and are not copied.
    let stubs = process::read(Command::new("llvm-objdump-22").arg("-h").arg(lua))?;
    let plt = stubs
        .lines()
        .find(|line| line.contains(" .plt "))
        .and_then(|it| it.split_whitespace().nth(3));
    let plt = u64::from_str_radix(plt.context("Lua has no PLT")?, 16)?;

    let script = trace.perf_script(ScriptOptions { call_stacks: false, period: 101, phase: 0 });
    let step = (script.lines().count() / SAMPLES).max(1);
    let mut text = String::new();
    for (line, copy) in script.lines().step_by(step).take(SAMPLES).zip(starts.iter().cycle()) {
        for branch in line.split_whitespace() {
            let mut ends = branch.split('/').map(|end| u64::from_str_radix(&end[2..], 16));
            let mut next = || -> Result<u64> {
                let address = ends.next().context("a branch has two ends")??;
                Ok(if address < plt { address + copy - start } else { 1 << 46 })
            };
            text += &format!(" {:#x}/{:#x}/P/-/-/0 ", next()?, next()?);
        }
        text.push('\n');
    }
    Ok(text)
}
