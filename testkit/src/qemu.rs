//! Running a program under qemu-user, and turning its block log into taken branches.
//!
//! The log lists a block's instructions when it is translated, and has a `Trace` line each time a
//! block is entered. Two such lines in a row are a branch if the first block ends in one.

use std::collections::HashMap;
use std::io::{BufRead, BufReader};
use std::path::{self, Path};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::branch::{Branch, Kind, Machine};

pub(crate) struct Log {
    /// The run-time address of the program's first executable segment.
    pub(crate) start_code: u64,
    pub(crate) branches: Vec<Branch>,
}

/// The branch instruction that ends a block.
#[derive(Clone, Copy)]
struct Exit {
    address: u64,
    next: u64,
    kind: Kind,
}

pub(crate) fn run(program: &Path, args: &[&str], machine: Machine) -> Result<Log> {
    let emulator = format!("qemu-{}", machine.name());
    // The shell moves the pipe to descriptor 3, out of reach of what the program prints.
    let mut command = Command::new("sh");
    command.args(["-c", r#"exec "$@" 3>&1 >/dev/null"#, "sh", &emulator]);
    command.args(["-d", "in_asm,exec,nochain,page", "-D", "/dev/fd/3"]);
    if let Machine::Aarch64 = machine {
        command.args(["-L", "/usr/aarch64-linux-gnu"]);
    }
    command.arg(path::absolute(program)?).args(args);
    let mut child =
        command.stdin(Stdio::null()).stdout(Stdio::piped()).spawn().context("cannot run sh")?;
    let pipe = child.stdout.take().context("qemu has no pipe")?;
    let log = read(BufReader::with_capacity(1 << 16, pipe), machine);
    if log.is_err() {
        // It has usually ended already, which is all that this is for.
        let _ = child.kill();
    }
    let status = child.wait()?;
    ensure!(status.code() != Some(127) || log.is_ok(), "{emulator} is missing; install qemu-user");
    let log = log?;
    ensure!(status.success(), "it ended with {status}");
    Ok(log)
}

fn read(mut log: impl BufRead, machine: Machine) -> Result<Log> {
    let mut exits: HashMap<u64, Option<Exit>> = HashMap::new();
    let mut last_targets: HashMap<u64, u64> = HashMap::new();
    let mut branches = Vec::new();
    let mut start_code = None;
    let mut previous: Option<Exit> = None;
    // The block being listed, and its latest instruction.
    let (mut listed, mut address, mut code) = (None, 0, Vec::new());
    let mut buffer = Vec::new();
    while log.read_until(b'\n', &mut buffer)? != 0 {
        let line = String::from_utf8_lossy(&buffer);
        if let Some(rest) = line.strip_prefix("Trace ") {
            ensure!(rest.starts_with("0:"), "it started a second thread");
            if let Some(start) = listed.take() {
                let exit = machine.kind_of(&code).map(|kind| Exit {
                    address,
                    next: address + code.len() as u64,
                    kind,
                });
                exits.insert(start, exit);
            }
            let to = hex(rest.split('/').nth(1).unwrap_or(rest))?;
            if let Some(exit) = previous {
                let (from, kind) = (exit.address, exit.kind);
                let can_vary = !matches!(kind, Kind::Jump | Kind::Call | Kind::Return);
                let mispredicted = can_vary && last_targets.insert(from, to) != Some(to);
                if kind != Kind::Conditional || to != exit.next {
                    branches.push(Branch { from, to, kind, mispredicted });
                }
            }
            previous = *exits
                .get(&to)
                .with_context(|| format!("qemu did not list the block at {to:#x}"))?;
        } else if let Some((at, rest)) = line.strip_prefix("0x").and_then(|l| l.split_once(':')) {
            // A line with no mnemonic continues a long instruction.
            let mut digits = rest.trim();
            if let Some((before_mnemonic, _)) = digits.split_once("  ") {
                digits = before_mnemonic;
                address = hex(at)?;
                listed.get_or_insert(address);
                code.clear();
            }
            for group in digits.split(' ') {
                let bytes = hex(group)?.to_be_bytes();
                code.extend(&bytes[bytes.len().saturating_sub(group.len() / 2)..]);
            }
        } else if let Some(rest) = line.strip_prefix("start_code") {
            start_code = Some(hex(rest.trim().trim_start_matches("0x"))?);
        }
        buffer.clear();
    }
    Ok(Log { start_code: start_code.context("qemu did not load it")?, branches })
}

fn hex(digits: &str) -> Result<u64> {
    u64::from_str_radix(digits, 16).with_context(|| format!("qemu logged {digits:?} for a number"))
}
