//! Writing text profiles.

use std::fmt::Arguments;
use std::io::Write;

use pgokit_base::text::quote;

use crate::error::WriteError;
use crate::model::{Function, Location, Profile, Samples, Target};
use crate::names::{Name, NameId};

/// Refuses a name that would be read back as something else.
pub(super) fn check_names(profile: &Profile, used: &[NameId]) -> Result<(), WriteError> {
    let refuse = |id: NameId, is_bad: &dyn Fn(&[u8]) -> bool| match profile.names.get(id) {
        Name::Text(text) if is_bad(text) => Err(WriteError::NameInText(quote(text))),
        _ => Ok(()),
    };
    // A word that ends in a colon and a number ends a call's target.
    let has_count = |text: &[u8]| {
        text.split(|&byte| byte == b' ').rev().skip(1).any(|word| {
            let digits = word.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
            digits > 0 && word[..word.len() - digits].ends_with(b":")
        })
    };
    let breaks_line = |text: &[u8]| {
        text.first().is_none_or(u8::is_ascii_whitespace)
            || memchr::memchr2(b'\n', b'\r', text).is_some()
            || text.starts_with(b"vtables ")
            || has_count(text)
    };
    used.iter().try_for_each(|&id| refuse(id, &breaks_line))?;
    let breaks_heading = |text: &[u8]| match profile.traits.contexts {
        true => memchr::memmem::find(text, b" @ ").is_some(),
        false => matches!(text, [b'#' | b'[', ..]),
    };
    let mut frames = profile.functions.iter().flat_map(|function| &function.context);
    frames.try_for_each(|frame| refuse(frame.name, &breaks_heading))
}

pub(super) fn encode(profile: &Profile, functions: &[Function], mark_flat: bool) -> Vec<u8> {
    let mut writer = Writer { profile, out: Vec::new() };
    for Function { context, samples } in functions {
        let (open, close) = if profile.traits.contexts { ("[", "]") } else { ("", "") };
        writer.out.extend([open.as_bytes(), &profile.context_text(context)].concat());
        writer.print(0, format_args!("{close}:{}:{}\n", samples.total, samples.head));
        writer.samples(samples, 1);
        if mark_flat && samples.inlined.is_empty() {
            writer.print(1, format_args!("!Flat\n"));
        }
    }
    writer.out
}

struct Writer<'a> {
    profile: &'a Profile,
    out: Vec<u8>,
}

impl Writer<'_> {
    fn print(&mut self, indent: usize, text: Arguments) {
        self.out.resize(self.out.len() + indent, b' ');
        // Writing to memory cannot fail.
        let _ = self.out.write_fmt(text);
    }

    fn counted(&mut self, name: NameId, count: u64) {
        self.out.extend_from_slice(&self.profile.names.get(name).bytes());
        self.print(0, format_args!(":{count}"));
    }

    fn samples(&mut self, samples: &Samples, indent: usize) {
        let has_line = |at: Location| samples.lines.binary_search_by_key(&at, |it| it.at).is_ok();
        for line in &samples.lines {
            self.print(indent, format_args!("{}: {}", line.at, line.count));
            for call in samples.calls_at(line.at) {
                self.out.push(b' ');
                self.counted(call.name, call.count);
            }
            self.out.push(b'\n');
            self.vtables(samples.vtables_at(line.at), indent);
        }
        for calls in samples.inlined.chunk_by(|a, b| a.at == b.at) {
            for call in calls {
                self.print(indent, format_args!("{}: ", call.at));
                self.counted(call.name, call.samples.total);
                self.out.push(b'\n');
                self.samples(&call.samples, indent + 1);
            }
            // Written twice, they would be read as twice as many.
            if !has_line(calls[0].at) {
                self.vtables(samples.vtables_at(calls[0].at), indent);
            }
        }
        for vtables in samples.vtables.chunk_by(|a, b| a.at == b.at) {
            let at = vtables[0].at;
            if !has_line(at) && samples.inlined.binary_search_by_key(&at, |it| it.at).is_err() {
                self.vtables(vtables, indent);
            }
        }
        if self.profile.traits.probes {
            self.print(indent, format_args!("!CFGChecksum: {}\n", samples.checksum));
        }
        if samples.attributes.0 != 0 {
            self.print(indent, format_args!("!Attributes: {}\n", samples.attributes.0));
        }
    }

    fn vtables(&mut self, vtables: &[Target], indent: usize) {
        let Some(first) = vtables.first() else { return };
        self.print(indent, format_args!("{}: vtables ", first.at));
        for vtable in vtables {
            self.counted(vtable.name, vtable.count);
            self.out.push(b' ');
        }
        self.out.push(b'\n');
    }
}
