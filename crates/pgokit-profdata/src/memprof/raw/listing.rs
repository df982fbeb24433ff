//! The listing of a raw profile. It looks like YAML, but no tool reads it back.

use std::io::{self, Write};

use pgokit_base::bytes::hex;

use super::{Context, Segment, Symbolized};
use crate::model::memprof::Frame;
use crate::model::memprof::block::Field;
use crate::model::memprof::summary::Summary;

impl Symbolized {
    pub(in crate::memprof) fn write_listing(&self, out: &mut dyn Write) -> io::Result<()> {
        let Self { profile, raw, .. } = self;
        Summary::of(profile, |stack| stack).write_comments(out)?;
        writeln!(out, "MemprofProfile:\n  Summary:")?;
        for (label, value) in [
            ("Version", raw.version as usize),
            ("NumSegments", raw.segments.len()),
            ("NumMibInfo", profile.allocations().count()),
            ("NumAllocFunctions", self.origins.len()),
            ("NumStackOffsets", self.stacks_kept),
        ] {
            writeln!(out, "    {label}: {value}")?;
        }
        writeln!(out, "  Segments:")?;
        for Segment { start, end, bias, build_id } in &raw.segments {
            let id = if build_id.is_empty() { "<None>".to_owned() } else { hex(build_id) };
            writeln!(out, "  -\n    BuildId: {id}")?;
            writeln!(out, "    Start: {start:#X}\n    End: {end:#X}\n    Offset: {bias:#X}")?;
        }

        writeln!(out, "  Records:")?;
        for (function, record) in &profile.records {
            writeln!(out, "  -\n    FunctionGUID: {}", function.0)?;
            if let Some(origins) = self.origins.get(function) {
                writeln!(out, "    AllocSites:")?;
                for (allocation, origin) in record.allocations.iter().zip(origins) {
                    writeln!(out, "    -\n      Callstack:")?;
                    profile.stack(allocation.stack).try_for_each(|f| self.write_frame(f, out))?;
                    write_context(&raw.contexts[origin], out)?;
                }
            }
            if !record.calls.is_empty() {
                writeln!(out, "    CallSites:")?;
            }
            for frame in record.calls.iter().flat_map(|call| profile.stack(call.stack)) {
                writeln!(out, "    -")?;
                self.write_frame(frame, out)?;
            }
        }
        Ok(())
    }

    fn write_frame(&self, frame: &Frame, out: &mut dyn Write) -> io::Result<()> {
        write!(out, "      -\n        Function: {}\n        SymbolName: ", frame.function.0)?;
        out.write_all(&self.names[&frame.function])?;
        writeln!(out, "\n        LineOffset: {}", frame.line_offset)?;
        writeln!(out, "        Column: {}", frame.column)?;
        writeln!(out, "        Inline: {}", u8::from(frame.inlined))
    }
}

fn write_context(context: &Context, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "      MemInfoBlock:")?;
    for &field in Field::ALL {
        writeln!(out, "        {}: {}", field.name(), context.block[field])?;
    }
    if !context.histogram.is_empty() {
        write!(out, "        AccessHistogramValues:")?;
        context.histogram.iter().try_for_each(|count| write!(out, " {count}"))?;
        writeln!(out)?;
    }
    Ok(())
}
