//! Reading text profiles.

use std::collections::BTreeSet;
use std::iter::Peekable;

use pgokit_base::text::{self, Line, quote};

use super::EXTERNAL_SYMBOL;
use crate::error::ReadError;
use crate::hash::{NameHash, hash_all};
use crate::model::{
    CfgHash, Format, Metadata, Profile, Record, SiteCounts, Trace, ValueCount, ValueKind, extend,
};

pub(crate) fn read(bytes: &[u8]) -> Result<Profile, ReadError> {
    let mut parser = Parser {
        lines: text::lines(bytes).peekable(),
        last_line: 0,
        profile: Profile::new(Metadata::new(Format::Text, 0)),
        vtable_names: BTreeSet::new(),
        other_names: BTreeSet::new(),
    };
    while let Some(line) = parser.next_if(|text| text.starts_with(b":")) {
        parser.flag(line)?;
    }
    while let Some(name) = parser.next_if(|_| true) {
        if parser.lines.peek().is_none() && name.number == 1 {
            return Err(ReadError::Unrecognized);
        }
        parser.function(name.text)?;
    }

    let mut profile = parser.profile;
    let layout = &mut profile.layout;
    layout.other_names = parser.other_names.into_iter().map(<[u8]>::to_vec).collect();
    let hashes = hash_all(layout.records.iter().map(|record| layout.name(record)));
    for (record, hash) in layout.records.iter_mut().zip(hashes) {
        record.name_hash = hash;
    }
    Ok(profile)
}

fn in_radix(digits: &[u8], radix: u32) -> Option<u64> {
    let digit = |byte: u8| char::from(byte).to_digit(radix).map(u64::from);
    let first = digit(*digits.first()?)?;
    digits[1..].iter().try_fold(first, |n, &b| n.checked_mul(radix.into())?.checked_add(digit(b)?))
}

fn decimal(text: &[u8]) -> Option<u64> {
    in_radix(text, 10)
}

/// A number in C's notations, as LLVM allows for hashes, bitmaps and traces.
fn any_radix(text: &[u8]) -> Option<u64> {
    match text {
        [b'0', b'x' | b'X', digits @ ..] => in_radix(digits, 16),
        [b'0', b'b' | b'B', digits @ ..] => in_radix(digits, 2),
        [b'0', b'o', digits @ ..] => in_radix(digits, 8),
        [b'0', ..] => in_radix(text, 8),
        _ => decimal(text),
    }
}

/// The size in a `$N` line. Swift's names start with `$` too.
pub(super) fn bitmap_size(text: &[u8]) -> Option<u64> {
    any_radix(text.strip_prefix(b"$")?.trim_ascii())
}

fn unexpected(line: Line, expected: &'static str) -> ReadError {
    ReadError::Syntax { line: line.number, expected, found: quote(line.text) }
}

struct Parser<'a, L: Iterator<Item = Line<'a>>> {
    lines: Peekable<L>,
    last_line: usize,
    profile: Profile,
    vtable_names: BTreeSet<&'a [u8]>,
    other_names: BTreeSet<&'a [u8]>,
}

impl<'a, L: Iterator<Item = Line<'a>>> Parser<'a, L> {
    fn next_if(&mut self, wanted: impl FnOnce(&[u8]) -> bool) -> Option<Line<'a>> {
        let line = self.lines.next_if(|line| wanted(line.text))?;
        self.last_line = line.number;
        Some(line)
    }

    fn expect<T>(
        &mut self,
        expected: &'static str,
        parse: impl FnOnce(&'a [u8]) -> Option<T>,
    ) -> Result<T, ReadError> {
        let line = self.next_if(|_| true);
        let line = line.ok_or(ReadError::TruncatedText { line: self.last_line, expected })?;
        parse(line.text).ok_or_else(|| unexpected(line, expected))
    }

    fn flag(&mut self, line: Line) -> Result<(), ReadError> {
        let kind = &mut self.profile.metadata.kind;
        match &line.text.to_ascii_lowercase()[..] {
            b":fe" => {}
            b":ir" => kind.ir = true,
            b":csir" => (kind.ir, kind.context_sensitive) = (true, true),
            b":entry_first" => kind.entry_first = true,
            b":not_entry_first" => kind.entry_first = false,
            b":instrument_loop_entries" => kind.loop_entries = true,
            b":single_byte_coverage" => kind.single_byte = true,
            b":temporal_prof_traces" => {
                kind.temporal = true;
                self.traces()?;
            }
            _ => return Err(unexpected(line, "a known flag, such as ':ir'")),
        }
        Ok(())
    }

    fn traces(&mut self) -> Result<(), ReadError> {
        let count = self.expect("the number of traces", any_radix)?;
        self.profile.metadata.traces.seen = self.expect("the number of traces seen", any_radix)?;
        for _ in 0..count {
            let weight = self.expect("a trace's weight", any_radix)?;
            let list = self.expect("a list of functions", Some)?;
            let names = list.split(|&byte| byte == b',').map(<[u8]>::trim_ascii);
            let names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
            let functions = hash_all(names.iter().copied());
            self.other_names.extend(names);
            self.profile.metadata.traces.kept.push(Trace { weight, functions });
        }
        Ok(())
    }

    fn function(&mut self, name: &[u8]) -> Result<(), ReadError> {
        let cfg_hash = CfgHash(self.expect("a function hash", any_radix)?);
        let count =
            self.expect("a positive number of counters", |t| decimal(t).filter(|&n| n > 0))?;
        let counters = (0..count).map(|_| self.expect("a counter value", decimal));
        let counters = counters.collect::<Result<Vec<_>, _>>()?;

        let size = self.next_if(|text| bitmap_size(text).is_some());
        let bitmap = (0..size.and_then(|line| bitmap_size(line.text)).unwrap_or(0))
            .map(|_| self.expect("a bitmap byte", |text| u8::try_from(any_radix(text)?).ok()));
        let bitmap = bitmap.collect::<Result<Vec<_>, _>>()?;

        let first_site = self.profile.counts.sites.len();
        let site_counts = self.value_sites()?;
        let Profile { layout, counts, .. } = &mut self.profile;
        let record = Record {
            name: layout.add_name(name),
            name_hash: NameHash(0),
            cfg_hash,
            counters: extend(&mut counts.counters, counters),
            bitmap: extend(&mut counts.bitmaps, bitmap),
            first_site,
            site_counts,
        };
        layout.records.push(record);
        Ok(())
    }

    /// Reads the value data, if the next line is a number and not the next name.
    fn value_sites(&mut self) -> Result<SiteCounts, ReadError> {
        let Some(line) = self.next_if(|text| decimal(text).is_some()) else { return Ok([0; 3]) };
        let Some(kinds @ 1..=3) = decimal(line.text) else {
            return Err(unexpected(line, "a name, or a number of value kinds from 1 to 3"));
        };
        let mut by_kind: [Option<Vec<Vec<ValueCount>>>; 3] = Default::default();
        for _ in 0..kinds {
            let kind = self.expect("a new value kind from 0 to 2", |text| {
                ValueKind::from_number(decimal(text)?).filter(|&k| by_kind[k as usize].is_none())
            })?;
            let count = self.expect("a number of sites", |t| u32::try_from(decimal(t)?).ok())?;
            by_kind[kind as usize] =
                Some((0..count).map(|_| self.site(kind)).collect::<Result<_, _>>()?);
        }
        Ok(by_kind.map(|sites| {
            let sites = sites.unwrap_or_default();
            let count = sites.len() as u32;
            sites.into_iter().for_each(|site| self.profile.counts.sites.push(site));
            count
        }))
    }

    fn site(&mut self, kind: ValueKind) -> Result<Vec<ValueCount>, ReadError> {
        let length = self.expect("a number of values", decimal)?;
        let entry = |_| {
            let (target, size, count) = self.expect("'value:count'", |text| {
                let colon = text.iter().rposition(|&byte| byte == b':')?;
                let target = text[..colon].trim_ascii();
                let size = if kind.is_symbolic() { None } else { Some(decimal(target)?) };
                let count = decimal(text[colon + 1..].trim_ascii())?;
                (!target.is_empty()).then_some((target, size, count))
            })?;
            Ok(ValueCount { value: size.unwrap_or_else(|| self.symbol(kind, target)), count })
        };
        (0..length).map(entry).collect()
    }

    fn symbol(&mut self, kind: ValueKind, name: &'a [u8]) -> u64 {
        if name == EXTERNAL_SYMBOL {
            return 0;
        }
        if kind != ValueKind::VTable {
            self.other_names.insert(name);
        } else if self.vtable_names.insert(name) {
            self.profile.layout.vtable_names.push(name.to_vec());
        }
        NameHash::of(name).0
    }
}
