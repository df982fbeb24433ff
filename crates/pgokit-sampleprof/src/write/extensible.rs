//! Writing the extensible binary format.

use pgokit_base::bytes::put_uleb128;
use pgokit_base::symbol::unique_suffix;
use pgokit_profdata::zlib;

use super::WriteOptions;
use super::binary::{self, Encoder, length, location, numbers};
use crate::error::WriteError;
use crate::format::{EXTENSIBLE_MAGIC, VERSION, flag, kind};
use crate::model::{Frame, Function, Profile, Samples, Summary};
use crate::names::Name;

/// The order of the sections in the file, by their places in the table. The table has offsets
/// before their functions, as a compiler needs them; LLVM's writer knows them only afterwards.
const FILE_ORDER: &[usize] = &[0, 1, 2, 4, 5, 3, 6];
const SPLIT_FILE_ORDER: &[usize] = &[0, 1, 3, 2, 5, 4, 6, 7];

struct Part {
    kind: u64,
    flags: u64,
    bytes: Vec<u8>,
}

fn part(kind: u64, flags: &[(bool, u64)], fill: impl FnOnce(&mut Vec<u8>)) -> Part {
    let mut bytes = Vec::new();
    fill(&mut bytes);
    let flags = flags.iter().filter(|(is_set, _)| *is_set).map(|(_, flag)| flag).sum();
    Part { kind, flags, bytes }
}

/// Whether a name is from `-funique-internal-linkage-names`, which a compiler must be told.
pub(super) fn has_unique_suffix(name: Name) -> bool {
    matches!(name, Name::Text(text) if unique_suffix(text).is_some())
}

pub(super) fn encode(
    profile: &Profile,
    functions: &[Function],
    options: &WriteOptions,
    has_unique_suffix: bool,
) -> Result<Vec<u8>, WriteError> {
    let traits = profile.traits;
    let mut contexts = Vec::new();
    if traits.contexts {
        contexts.extend(functions.iter().map(|function| &*function.context));
        contexts.sort_unstable();
    }
    let writer =
        Writer { profile, encoder: Encoder::new(profile, functions, options.vtables), contexts };

    let summary_flags = [
        (options.partial, flag::PARTIAL),
        (traits.contexts, flag::CONTEXTS),
        (traits.preinlined, flag::PREINLINED),
        (traits.flow_sensitive, flag::FLOW_SENSITIVE),
        (options.vtables, flag::VTABLES),
    ];
    let summary = Summary::of(functions, traits.contexts);
    let mut parts = vec![
        part(kind::SUMMARY, &summary_flags, |out| binary::summary(out, &summary)),
        writer.names(options.md5, has_unique_suffix),
    ];
    if options.split {
        for is_flat in [false, true] {
            let half = functions.iter().filter(|it| it.samples.inlined.is_empty() == is_flat);
            parts.extend(writer.functions(half, is_flat));
        }
    } else {
        parts.push(writer.contexts());
        parts.extend(writer.functions(functions.iter(), false));
    }
    parts.push(part(kind::SYMBOLS, &[], |out| {
        profile.symbols.iter().for_each(|symbol| out.extend(symbol.iter().chain(&[0])));
    }));
    parts.push(writer.metadata(functions));

    if options.compress {
        parts.iter_mut().try_for_each(compress)?;
    }
    Ok(assemble(&parts, if options.split { SPLIT_FILE_ORDER } else { FILE_ORDER }))
}

fn compress(part: &mut Part) -> Result<(), WriteError> {
    part.flags |= flag::COMPRESSED;
    if !part.bytes.is_empty() {
        let stream = zlib::deflate(&part.bytes).ok_or(WriteError::Compression)?;
        let sizes = [part.bytes.len() as u64, stream.len() as u64];
        part.bytes.clear();
        numbers(&mut part.bytes, sizes);
        part.bytes.extend(stream);
    }
    Ok(())
}

fn assemble(parts: &[Part], file_order: &[usize]) -> Vec<u8> {
    let mut out = EXTENSIBLE_MAGIC.to_vec();
    put_uleb128(&mut out, VERSION);
    out.extend((parts.len() as u64).to_le_bytes());
    let start = out.len() + 32 * parts.len();
    for (index, part) in parts.iter().enumerate() {
        let earlier = file_order.iter().take_while(|&&other| other != index);
        let offset = start + earlier.map(|&other| parts[other].bytes.len()).sum::<usize>();
        let entry = [part.kind, part.flags, offset as u64, part.bytes.len() as u64];
        out.extend(entry.into_iter().flat_map(u64::to_le_bytes));
    }
    file_order.iter().for_each(|&index| out.extend(&parts[index].bytes));
    out
}

struct Writer<'a> {
    profile: &'a Profile,
    encoder: Encoder<'a>,
    /// Sorted; empty if the profile has none.
    contexts: Vec<&'a [Frame]>,
}

impl Writer<'_> {
    fn names(&self, md5: bool, has_unique_suffix: bool) -> Part {
        let flags =
            [(md5, flag::MD5 | flag::FIXED_WIDTH), (has_unique_suffix, flag::UNIQUE_SUFFIX)];
        part(kind::NAMES, &flags, |out| {
            if !md5 {
                return self.encoder.text_names(out);
            }
            length(out, self.encoder.table.len());
            for &id in &self.encoder.table {
                out.extend(self.profile.names.get(id).hash().0.to_le_bytes());
            }
        })
    }

    fn contexts(&self) -> Part {
        part(kind::CONTEXTS, &[], |out| {
            length(out, self.contexts.len());
            for context in &self.contexts {
                length(out, context.len());
                for frame in *context {
                    self.encoder.name(out, frame.name);
                    location(out, frame.at);
                }
            }
        })
    }

    fn reference(&self, out: &mut Vec<u8>, function: &Function) {
        match self.contexts.binary_search(&&*function.context) {
            Ok(index) => length(out, index),
            Err(_) => self.encoder.name(out, function.name()),
        }
    }

    /// The section of offsets, and that of the functions.
    fn functions<'f>(
        &self,
        functions: impl Iterator<Item = &'f Function>,
        is_flat: bool,
    ) -> [Part; 2] {
        let mut offsets = Vec::new();
        let bodies = part(kind::FUNCTIONS, &[(is_flat, flag::FLAT)], |out| {
            for function in functions {
                offsets.push((function, out.len()));
                put_uleb128(out, function.samples.head);
                self.reference(out, function);
                self.encoder.samples(out, &function.samples);
            }
        });
        let is_ordered = self.profile.traits.contexts;
        if is_ordered {
            offsets.sort_unstable_by_key(|(function, _)| &function.context);
        }
        let flags = [(is_flat, flag::FLAT), (is_ordered, flag::ORDERED)];
        let table = part(kind::OFFSETS, &flags, |out| {
            length(out, offsets.len());
            for (function, offset) in offsets {
                self.reference(out, function);
                length(out, offset);
            }
        });
        [table, bodies]
    }

    fn has_attributes(&self) -> bool {
        self.profile.traits.contexts || self.profile.traits.preinlined
    }

    fn metadata(&self, functions: &[Function]) -> Part {
        let flags = [
            (self.profile.traits.probes, flag::CHECKSUMS),
            (self.has_attributes(), flag::ATTRIBUTES),
        ];
        part(kind::METADATA, &flags, |out| {
            if flags.iter().any(|(is_set, _)| *is_set) {
                for function in self.profile.in_table_order(functions) {
                    self.reference(out, function);
                    self.metadata_of(out, &function.samples);
                }
            }
        })
    }

    fn metadata_of(&self, out: &mut Vec<u8>, samples: &Samples) {
        if self.profile.traits.probes {
            put_uleb128(out, samples.checksum);
        }
        if self.has_attributes() {
            put_uleb128(out, samples.attributes.0.into());
        }
        if !self.profile.traits.contexts {
            length(out, samples.inlined.len());
            for call in &samples.inlined {
                location(out, call.at);
                self.encoder.name(out, call.name);
                self.metadata_of(out, &call.samples);
            }
        }
    }
}
