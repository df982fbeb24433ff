//! Writing the binary format, and the records that the extensible one shares with it.

use pgokit_base::bytes::put_uleb128;

use crate::format::{BINARY_MAGIC, VERSION};
use crate::model::{Function, Location, Profile, Samples, Summary, Target};
use crate::names::NameId;

pub(super) fn encode(profile: &Profile, functions: &[Function]) -> Vec<u8> {
    let encoder = Encoder::new(profile, functions, false);
    let mut out = BINARY_MAGIC.to_vec();
    put_uleb128(&mut out, VERSION);
    summary(&mut out, &Summary::of(functions, false));
    encoder.text_names(&mut out);
    for function in functions {
        put_uleb128(&mut out, function.samples.head);
        encoder.name(&mut out, function.name());
        encoder.samples(&mut out, &function.samples);
    }
    out
}

pub(super) fn numbers<const N: usize>(out: &mut Vec<u8>, numbers: [u64; N]) {
    numbers.into_iter().for_each(|number| put_uleb128(out, number));
}

pub(super) fn length(out: &mut Vec<u8>, length: usize) {
    put_uleb128(out, length as u64);
}

pub(super) fn location(out: &mut Vec<u8>, at: Location) {
    numbers(out, [at.offset.into(), at.discriminator.into()]);
}

pub(super) fn summary(out: &mut Vec<u8>, summary: &Summary) {
    let &Summary { total_count, max_count, max_function_count, lines, functions, .. } = summary;
    numbers(out, [total_count, max_count, max_function_count, lines, functions]);
    length(out, summary.percentiles.len());
    for entry in &summary.percentiles {
        numbers(out, [entry.cutoff.into(), entry.min_count, entry.blocks]);
    }
}

/// A file's table of names, and the records that refer to it.
pub(super) struct Encoder<'a> {
    profile: &'a Profile,
    pub(super) table: Vec<NameId>,
    /// Each id's place in the table.
    indices: Vec<u32>,
    with_vtables: bool,
}

impl<'a> Encoder<'a> {
    pub(super) fn new(profile: &'a Profile, functions: &[Function], with_vtables: bool) -> Self {
        let table = profile.used_names(functions, with_vtables);
        let mut indices = vec![0; profile.names.ids().len()];
        (0..).zip(&table).for_each(|(index, id)| indices[id.index()] = index);
        Self { profile, table, indices, with_vtables }
    }

    pub(super) fn text_names(&self, out: &mut Vec<u8>) {
        length(out, self.table.len());
        for &id in &self.table {
            out.extend_from_slice(&self.profile.names.get(id).bytes());
            out.push(0);
        }
    }

    pub(super) fn name(&self, out: &mut Vec<u8>, id: NameId) {
        put_uleb128(out, self.indices[id.index()].into());
    }

    pub(super) fn samples(&self, out: &mut Vec<u8>, samples: &Samples) {
        put_uleb128(out, samples.total);
        length(out, samples.lines.len());
        for line in &samples.lines {
            location(out, line.at);
            put_uleb128(out, line.count);
            self.targets(out, &samples.calls_at(line.at));
        }
        length(out, samples.inlined.len());
        for call in &samples.inlined {
            location(out, call.at);
            self.name(out, call.name);
            self.samples(out, &call.samples);
        }
        if self.with_vtables {
            let sites = samples.vtables.chunk_by(|a, b| a.at == b.at);
            length(out, sites.clone().count());
            for vtables in sites {
                location(out, vtables[0].at);
                self.targets(out, vtables);
            }
        }
    }

    fn targets(&self, out: &mut Vec<u8>, targets: &[Target]) {
        length(out, targets.len());
        for target in targets {
            self.name(out, target.name);
            put_uleb128(out, target.count);
        }
    }
}
