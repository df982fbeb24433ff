//! Writing text profiles.

use std::io::{self, Write};

use pgokit_base::diagnostic::Message;
use pgokit_base::text::quote;

use super::EXTERNAL_SYMBOL;
use super::read::bitmap_size;
use crate::hash::NameHash;
use crate::model::{Function, Profile, Symbols, Traces, ValueKind};
use crate::warning::Warning;

/// Writes a whole profile, sorted by name and CFG hash.
pub(crate) fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    let symbols = profile.symbols();
    let traced = profile.metadata.traces.kept.iter().flat_map(|trace| &trace.functions);
    let splits_a_trace =
        traced.filter_map(|hash| symbols.get(hash).copied()).find(|name| name.contains(&b','));
    let unreadable = profile.functions().map(Function::name).find(|name| !reads_back(name));
    if let Some(name) = unreadable.or(splits_a_trace).map(quote) {
        let message =
            Message::new(format!("text cannot hold the name {name}"), "write an indexed profile");
        return Err(io::Error::new(io::ErrorKind::InvalidInput, message));
    }
    let kind = profile.metadata.kind;
    let flags = [
        (kind.context_sensitive, "CSIR level Instrumentation Flag", "csir"),
        (kind.ir && !kind.context_sensitive, "IR level Instrumentation Flag", "ir"),
        (kind.entry_first, "Always instrument the function entry block", "entry_first"),
        (kind.loop_entries, "Always instrument the loop entry blocks", "instrument_loop_entries"),
        (kind.single_byte, "Instrument block coverage", "single_byte_coverage"),
    ];
    for (_, comment, flag) in flags.into_iter().filter(|&(set, ..)| set) {
        writeln!(out, "# {comment}\n:{flag}")?;
    }
    if kind.temporal {
        write_traces(&profile.metadata.traces, &symbols, out)?;
    }
    let mut functions: Vec<_> = profile.functions().collect();
    functions.sort_unstable_by_key(|function| (function.name(), function.cfg_hash()));
    functions.into_iter().try_for_each(|function| write_function(function, &symbols, out))
}

/// Whether a line that holds `name` would be read as that name.
fn reads_back(name: &[u8]) -> bool {
    name == name.trim_ascii()
        && !name.iter().all(u8::is_ascii_digit)
        && !matches!(name.first(), Some(b'#' | b':'))
        && bitmap_size(name).is_none()
        && memchr::memchr2(b'\n', b'\r', name).is_none()
}

/// What `profile` would lose by being written as text.
pub(crate) fn losses(profile: &Profile) -> Vec<Warning> {
    let symbols = profile.symbols();
    let count = profile.references().filter(|hash| !symbols.contains_key(hash)).count();
    let unnamed = (count > 0).then_some(Warning::UnnamedInText { count });
    unnamed
        .into_iter()
        .chain(profile.metadata.kind.entry_only.then_some(Warning::EntryOnlyInText))
        .collect()
}

fn write_traces(traces: &Traces, symbols: &Symbols, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, ":temporal_prof_traces\n# Num Temporal Profile Traces:\n{}", traces.kept.len())?;
    writeln!(out, "# Temporal Profile Trace Stream Size:\n{}", traces.seen)?;
    for trace in &traces.kept {
        writeln!(out, "# Weight:\n{}", trace.weight)?;
        for function in &trace.functions {
            out.write_all(symbols.get(function).copied().unwrap_or_default())?;
            out.write_all(b",")?;
        }
        writeln!(out)?;
    }
    writeln!(out)
}

/// Writes one function as a text profile holds it, naming targets through `symbols`.
pub fn write_function(
    function: Function,
    symbols: &Symbols,
    out: &mut dyn Write,
) -> io::Result<()> {
    out.write_all(function.name())?;
    writeln!(out, "\n# Func Hash:\n{}", function.cfg_hash().0)?;
    writeln!(out, "# Num Counters:\n{}\n# Counter Values:", function.counters().len())?;
    for count in function.counters() {
        writeln!(out, "{count}")?;
    }
    if !function.bitmap().is_empty() {
        writeln!(out, "# Num Bitmap Bytes:\n${}\n# Bitmap Byte Values:", function.bitmap().len())?;
        for byte in function.bitmap() {
            writeln!(out, "{byte:#x}")?;
        }
        writeln!(out)?;
    }
    if function.record.has_sites() {
        writeln!(out, "# Num Value Kinds:\n{}", function.value_kinds().count())?;
    }
    for kind in function.value_kinds() {
        let label = match kind {
            ValueKind::CallTarget => "IPVK_IndirectCallTarget",
            ValueKind::MemOpSize => "IPVK_MemOPSize",
            ValueKind::VTable => "IPVK_VTableTarget",
        };
        writeln!(out, "# ValueKind = {label}:\n{}", kind as u32)?;
        writeln!(out, "# NumValueSites:\n{}", function.sites(kind).len())?;
        for site in function.sites(kind) {
            writeln!(out, "{}", site.len())?;
            for entry in site {
                if kind.is_symbolic() {
                    let name = symbols.get(&NameHash(entry.value)).copied();
                    out.write_all(name.unwrap_or(EXTERNAL_SYMBOL))?;
                } else {
                    write!(out, "{}", entry.value)?;
                }
                writeln!(out, ":{}", entry.count)?;
            }
        }
    }
    writeln!(out)
}
