//! Writing YAML, laid out as LLVM lays it out.

use std::cmp::Reverse;
use std::fmt::Display;
use std::io::{self, Write};

use pgokit_base::yaml::scalar;

use crate::model::memprof::data_access::{DataAccess, Datum};
use crate::model::memprof::summary::Summary;
use crate::model::memprof::{MemProf, Record, StackId};

/// A list on one line goes on in the next, once it is past this column.
const WRAP_COLUMN: usize = 80;
/// A value starts this far from its key's first letter, if the key leaves room.
const VALUE_COLUMN: usize = 17;

pub(in crate::memprof) fn write(profile: &MemProf, out: &mut dyn Write) -> io::Result<()> {
    // Here, stacks that differ only in what was inlined are one context.
    let source =
        |id| Vec::from_iter(profile.stack(id).map(|f| (f.function, f.line_offset, f.column)));
    profile.stored_summary.unwrap_or_else(|| Summary::of(profile, source)).write_comments(out)?;
    let data = &profile.data;
    if !data.is_empty() {
        writeln!(out, "#   Num hot symbols and string literals: {}", data.sampled.len())?;
        writeln!(out, "#   Num known cold symbols: {}", data.cold_symbols.len())?;
        writeln!(out, "#   Num known cold string literals: {}", data.cold_literals.len())?;
    }
    writeln!(out, "---")?;
    if !profile.records.is_empty() {
        writeln!(out, "HeapProfileRecords:")?;
    } else if data.is_empty() {
        writeln!(out, "{{}}")?;
    }
    for (function, record) in &profile.records {
        pair(out, "  - ", "GUID", format_args!("{:#x}", function.0))?;
        write_record(profile, record, out)?;
    }
    if !data.is_empty() {
        write_data(data, out)?;
    }
    writeln!(out, "...")
}

fn padded(indent: &str, key: &str) -> String {
    format!("{indent}{:VALUE_COLUMN$}", format!("{key}: "))
}

fn pair(out: &mut dyn Write, indent: &str, key: &str, value: impl Display) -> io::Result<()> {
    writeln!(out, "{}{value}", padded(indent, key))
}

/// Writes `start`, and then the items between two brackets.
fn flow(
    out: &mut dyn Write,
    start: &str,
    [open, close]: [char; 2],
    items: impl IntoIterator<Item = String>,
) -> io::Result<()> {
    let mut line = format!("{start}{open} ");
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            line += ", ";
        }
        if line.len() > WRAP_COLUMN {
            writeln!(out, "{line}")?;
            line = " ".repeat(start.len() + 2);
        }
        line += &item;
    }
    writeln!(out, "{line} {close}")
}

fn write_record(profile: &MemProf, record: &Record, out: &mut dyn Write) -> io::Result<()> {
    if !record.allocations.is_empty() {
        writeln!(out, "    AllocSites:")?;
    }
    for allocation in &record.allocations {
        write_stack(profile, "Callstack", allocation.stack, out)?;
        let is_empty = allocation.block.given().next().is_none();
        writeln!(out, "        MemInfoBlock:{}", if is_empty { "    {}" } else { "" })?;
        for field in allocation.block.given() {
            pair(out, "          ", field.name(), allocation.block[field])?;
        }
    }
    if !record.calls.is_empty() {
        writeln!(out, "    CallSites:")?;
    }
    for call in &record.calls {
        write_stack(profile, "Frames", call.stack, out)?;
        if !call.callees.is_empty() {
            let callees = call.callees.iter().map(|callee| format!("{:#x}", callee.0));
            flow(out, &padded("        ", "CalleeGuids"), ['[', ']'], callees)?;
        }
    }
    Ok(())
}

fn write_stack(profile: &MemProf, key: &str, id: StackId, out: &mut dyn Write) -> io::Result<()> {
    if profile.stack(id).len() == 0 {
        return pair(out, "      - ", key, "[]");
    }
    writeln!(out, "      - {key}:")?;
    profile.stack(id).try_for_each(|frame| {
        let fields = [
            format!("Function: {:#x}", frame.function.0),
            format!("LineOffset: {}", frame.line_offset),
            format!("Column: {}", frame.column),
            format!("IsInlineFrame: {}", frame.inlined),
        ];
        flow(out, "          - ", ['{', '}'], fields)
    })
}

fn write_data(data: &DataAccess, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "DataAccessProfiles:")?;
    let mut sampled = Vec::from_iter(&data.sampled);
    sampled.sort_by_key(|(_, accesses)| Reverse(accesses.count));
    if !sampled.is_empty() {
        writeln!(out, "  SampledRecords:")?;
    }
    for (datum, accesses) in sampled {
        match datum {
            Datum::Symbol(name) => pair(out, "    - ", "Symbol", scalar(name))?,
            Datum::Literal(hash) => pair(out, "    - ", "Hash", hash)?,
        }
        pair(out, "      ", "AccessCount", accesses.count)?;
        if !accesses.locations.is_empty() {
            writeln!(out, "      Locations:")?;
        }
        for location in &accesses.locations {
            pair(out, "        - ", "FileName", scalar(&location.file))?;
            pair(out, "          ", "Line", location.line)?;
        }
    }

    let mut symbols = Vec::from_iter(&data.cold_symbols);
    symbols.sort_unstable();
    if !symbols.is_empty() {
        writeln!(out, "  KnownColdSymbols:")?;
    }
    symbols.into_iter().try_for_each(|name| writeln!(out, "    - {}", scalar(name)))?;

    let mut literals = Vec::from_iter(&data.cold_literals);
    literals.sort_unstable();
    if !literals.is_empty() {
        let start = padded("  ", "KnownColdStrHashes");
        flow(out, &start, ['[', ']'], literals.into_iter().map(u64::to_string))?;
    }
    Ok(())
}
