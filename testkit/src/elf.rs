//! What a recording must say about a program: its segments and its build id.
//!
//! This is read here, and not by pgokit's crates, so that tests do not share their mistakes.

use std::fs;
use std::ops::Range;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::branch::Machine;

const PAGE: u64 = 4096;
const PT_LOAD: u64 = 1;
const PT_NOTE: u64 = 4;
const NT_GNU_BUILD_ID: u64 = 3;

#[derive(Debug)]
pub(crate) struct Program {
    /// The file's name, without its folder.
    pub(crate) name: String,
    pub(crate) machine: Machine,
    pub(crate) segments: Vec<Segment>,
    pub(crate) build_id: Option<Vec<u8>>,
}

#[derive(Debug)]
pub(crate) struct Segment {
    pub(crate) executable: bool,
    offset: u64,
    address: u64,
    size: u64,
}

impl Segment {
    /// The link-time addresses of the pages that hold the segment.
    pub(crate) fn pages(&self) -> Range<u64> {
        self.address / PAGE * PAGE..(self.address + self.size).next_multiple_of(PAGE)
    }

    /// The file offset of the first of those pages.
    pub(crate) fn page_offset(&self) -> u64 {
        self.offset / PAGE * PAGE
    }
}

impl Program {
    pub(crate) fn read(path: &Path) -> Result<Program> {
        let elf = fs::read(path)?;
        ensure!(elf.starts_with(b"\x7fELF\x02\x01"), "it is not a 64-bit little-endian ELF file");
        let machine = match number(&elf, 18, 2)? {
            62 => Machine::X86_64,
            183 => Machine::Aarch64,
            other => bail!("ELF machine {other} is neither x86-64 nor AArch64"),
        };
        let name = path.file_name().context("it has no file name")?;
        let mut program = Program {
            name: name.to_string_lossy().into_owned(),
            machine,
            segments: Vec::new(),
            build_id: None,
        };
        for index in 0..number(&elf, 56, 2)? {
            let header = bytes(&elf, number(&elf, 32, 8)?.saturating_add(56 * index), 56)?;
            let (offset, size) = (number(header, 8, 8)?, number(header, 32, 8)?);
            match number(header, 0, 4)? {
                PT_LOAD => program.segments.push(Segment {
                    executable: number(header, 4, 4)? & 1 != 0,
                    offset,
                    address: number(header, 16, 8)?,
                    size,
                }),
                PT_NOTE if program.build_id.is_none() => {
                    program.build_id = build_id(bytes(&elf, offset, size)?)?;
                }
                _ => {}
            }
        }
        Ok(program)
    }

    /// The link-time address of what qemu logs as `start_code`.
    pub(crate) fn first_code_address(&self) -> Result<u64> {
        let code = self.segments.iter().filter(|segment| segment.executable);
        let first = code.map(|segment| segment.address).min();
        first.context("it has no executable segment")
    }

    /// The link-time addresses from the first page to the last.
    pub(crate) fn extent(&self) -> Range<u64> {
        let pages = self.segments.iter().map(Segment::pages);
        let whole = pages.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end));
        whole.unwrap_or_default()
    }
}

fn build_id(notes: &[u8]) -> Result<Option<Vec<u8>>> {
    let mut at = 0;
    while at < notes.len() as u64 {
        let (name_size, size) = (number(notes, at, 4)?, number(notes, at + 4, 4)?);
        let body = at + 12 + name_size.next_multiple_of(4);
        if number(notes, at + 8, 4)? == NT_GNU_BUILD_ID
            && bytes(notes, at + 12, name_size)? == b"GNU\0"
        {
            return Ok(Some(bytes(notes, body, size)?.to_vec()));
        }
        at = body + size.next_multiple_of(4);
    }
    Ok(None)
}

fn bytes(data: &[u8], at: u64, size: u64) -> Result<&[u8]> {
    let rest = data.get(usize::try_from(at)?..).unwrap_or_default();
    rest.get(..usize::try_from(size)?).context("it is cut short")
}

fn number(data: &[u8], at: u64, size: u64) -> Result<u64> {
    let high_first = bytes(data, at, size)?.iter().rev();
    Ok(high_first.fold(0, |number, &byte| number << 8 | u64::from(byte)))
}
