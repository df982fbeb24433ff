//! Wall time, CPU time and peak memory of one run of a program.
//!
//! Linux carries a process's peak resident size across `exec`, so a child starts with its
//! parent's: the peak after `vfork`, the private pages after `fork`. The benchmark has held whole
//! profiles by the time it measures. It therefore starts a fresh copy of itself, as the hidden
//! command `xtask measure`, and that small process forks the program.

use std::ffi::OsString;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;
use std::{env, io, mem};

use anyhow::{Context, Result, ensure};

use crate::process;

/// The unit of `ru_maxrss`, in bytes.
const RSS_UNIT: f64 = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };

#[derive(Clone, Copy)]
pub(crate) struct Cost {
    pub(crate) wall_seconds: f64,
    pub(crate) cpu_seconds: f64,
    pub(crate) peak_mib: f64,
}

/// The median costs of `commands`, after one warm-up run each. They take turns, so that a change
/// in the machine's load falls on all of them. Their standard output is discarded.
pub(crate) fn interleaved<const N: usize>(commands: &[Command; N], runs: u32) -> Result<[Cost; N]> {
    for command in commands {
        once(command)?;
    }
    let mut samples = [const { Vec::new() }; N];
    for _ in 0..runs {
        for (command, costs) in commands.iter().zip(&mut samples) {
            costs.push(once(command)?);
        }
    }
    Ok(samples.map(|costs| Cost {
        wall_seconds: median(costs.iter().map(|cost| cost.wall_seconds)),
        cpu_seconds: median(costs.iter().map(|cost| cost.cpu_seconds)),
        peak_mib: median(costs.iter().map(|cost| cost.peak_mib)),
    }))
}

fn once(command: &Command) -> Result<Cost> {
    let mut launcher = Command::new(env::current_exe()?);
    launcher.args(["measure", "--"]).arg(command.get_program()).args(command.get_args());
    if let Some(dir) = command.get_current_dir() {
        launcher.current_dir(dir);
    }
    let [wall_seconds, cpu_seconds, peak_mib] =
        serde_json::from_str(&process::read(&mut launcher)?)?;
    Ok(Cost { wall_seconds, cpu_seconds, peak_mib })
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    f64::midpoint(values[(values.len() - 1) / 2], values[values.len() / 2])
}

#[derive(clap::Args)]
pub(crate) struct Args {
    program: OsString,
    arguments: Vec<OsString>,
}

/// The launcher's side: runs the program, and prints its cost for [`once`] to read.
pub(crate) fn run(args: &Args) -> Result<()> {
    let name = args.program.display();
    let mut command = Command::new(&args.program);
    command.args(&args.arguments).stdin(Stdio::null()).stdout(Stdio::null());
    // SAFETY: the hook does nothing. Its presence makes the standard library use `fork`, which
    // keeps this program's mapped code out of the child's peak.
    unsafe { command.pre_exec(|| Ok(())) };

    let start = Instant::now();
    let child = command.spawn().with_context(|| format!("cannot start {name}"))?;
    let pid = libc::pid_t::try_from(child.id())?;
    let mut status = 0;
    // SAFETY: `rusage` holds only integers, for which zero is valid.
    let mut usage: libc::rusage = unsafe { mem::zeroed() };
    // SAFETY: both pointers are to live values, and nothing else waits for this child.
    if unsafe { libc::wait4(pid, &mut status, 0, &mut usage) } != pid {
        return Err(io::Error::last_os_error()).with_context(|| format!("cannot wait for {name}"));
    }
    let wall_seconds = start.elapsed().as_secs_f64();
    let status = ExitStatus::from_raw(status);
    ensure!(status.success(), "{name} failed ({status})");

    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let cpu_seconds = seconds(usage.ru_utime) + seconds(usage.ru_stime);
    let peak_mib = usage.ru_maxrss as f64 * RSS_UNIT / f64::from(1 << 20);
    println!("{}", serde_json::json!([wall_seconds, cpu_seconds, peak_mib]));
    Ok(())
}
