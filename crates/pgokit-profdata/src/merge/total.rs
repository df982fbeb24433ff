//! The running result of a merge. Inputs reach it one at a time, in their given order.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use foldhash::HashSet;
use pgokit_shapes::Stored;

use super::load::{Body, Part};
use super::reservoir::Reservoir;
use super::shared::Shared;
use super::table::{Binding, Table};
use super::{MergeError, MergeOptions, Merged};
use crate::error::ReadError;
use crate::indexed::{DefaultVersion, may_share_compiler, mixed_hashes, string_set};
use crate::lifts::Lifts;
use crate::model::memprof::MemProf;
use crate::model::{Format, Kind, KindConflict, Metadata, Omission, Profile};
use crate::warning::Warning;

/// A shared layout whose sums are still to be moved into the table.
#[derive(Clone)]
struct Bound {
    shared: Arc<Shared>,
    binding: Binding,
}

/// What a group of inputs have been.
#[derive(Clone, Default)]
struct Sources {
    kind: Kind,
    formats: BTreeSet<Format>,
}

#[derive(Clone)]
pub(super) struct Total<'a> {
    options: &'a MergeOptions,
    table: Table,
    bound: Vec<Bound>,
    with_records: Sources,
    /// A profile with no records may not know its kind, so it has no say in others'.
    without_records: Sources,
    /// The first input with records, and the first that is not text.
    exemplars: Vec<(PathBuf, Kind, Format)>,
    /// The first input with records of each format.
    formats: Vec<(PathBuf, Format)>,
    omissions: BTreeSet<Omission>,
    is_from_our_runtime: bool,
    binary_ids: BTreeSet<Vec<u8>>,
    vtable_names: Vec<Vec<u8>>,
    known_vtables: HashSet<Vec<u8>>,
    reservoir: Reservoir,
    memprof: Option<MemProf>,
    /// How many inputs that is the sum of.
    memprof_inputs: usize,
    shapes: Stored,
    lifts: Lifts,
}

impl<'a> Total<'a> {
    pub(super) fn new(options: &'a MergeOptions) -> Self {
        Self {
            options,
            table: Table::new(options.shardable),
            bound: Vec::new(),
            with_records: Sources::default(),
            without_records: Sources::default(),
            exemplars: Vec::new(),
            formats: Vec::new(),
            omissions: BTreeSet::new(),
            is_from_our_runtime: true,
            binary_ids: BTreeSet::new(),
            vtable_names: Vec::new(),
            known_vtables: HashSet::default(),
            reservoir: Reservoir::new(options.max_traces, options.max_trace_length),
            memprof: None,
            memprof_inputs: 0,
            shapes: Stored::default(),
            lifts: Lifts::default(),
        }
    }

    pub(super) fn add(
        &mut self,
        path: &Path,
        weight: u64,
        part: Part,
        warn: &mut dyn FnMut(Warning),
    ) -> Result<(), MergeError> {
        self.admit(path, &part, warn)?;
        self.is_from_our_runtime &= part.metadata.is_from_our_runtime || !part.has_records();
        if self.options.keep_vtable_names {
            let mut distinct = HashSet::default();
            let names = part.layout().vtable_names.iter().map(Vec::as_slice);
            for name in string_set(names.filter(|&name| distinct.insert(name))) {
                if !self.known_vtables.contains(name) {
                    self.known_vtables.insert(name.to_vec());
                    self.vtable_names.push(name.to_vec());
                }
            }
        }
        let Metadata { binary_ids, traces, omissions, memprof, shapes, lifts, .. } = part.metadata;
        self.lifts.merge(lifts, weight);
        self.shapes.merge(shapes);
        if let Some(memprof) = memprof {
            self.add_memprof(path, weight, Arc::unwrap_or_clone(memprof), warn);
        }
        self.binary_ids.extend(binary_ids);
        self.reservoir.add(traces);
        for what in omissions.into_iter().filter(|&what| self.omissions.insert(what)) {
            warn(Warning::Omitted { path: path.to_owned(), what });
        }

        let mismatches = match part.body {
            Body::Whole(layout, counts, known) => {
                self.table.add(&layout, &counts, known, weight).mismatches
            }
            Body::Run(shared, sites) => {
                let index = self.bind(shared);
                let binding = &mut self.bound[index].binding;
                self.table.add_sites(binding, &sites, weight);
                binding.mismatches.clone()
            }
        };
        for (function, mismatch) in mismatches {
            warn(Warning::Mismatch { path: path.to_owned(), function, mismatch });
        }
        // The last holder of a layout is here once the cache has dropped it.
        self.flush(|shared| Arc::strong_count(shared) == 1);
        Ok(())
    }

    fn add_memprof(
        &mut self,
        path: &Path,
        weight: u64,
        memprof: MemProf,
        warn: &mut dyn FnMut(Warning),
    ) {
        if weight != 1 {
            warn(Warning::MemProfWeight { path: path.to_owned() });
        }
        if memprof.is_outdated() {
            warn(Warning::MemProfUpgraded { path: path.to_owned() });
        }
        self.memprof_inputs += 1;
        match &mut self.memprof {
            Some(sum) => sum.absorb(memprof),
            None => self.memprof = Some(memprof),
        }
    }

    /// Checks that an input's counters mean the same as those before it.
    fn admit(
        &mut self,
        path: &Path,
        part: &Part,
        warn: &mut dyn FnMut(Warning),
    ) -> Result<(), MergeError> {
        let Metadata { kind, format, .. } = part.metadata;
        let has_records = part.has_records();
        let sources = if has_records { &mut self.with_records } else { &mut self.without_records };
        sources.kind = sources.kind.union(kind);
        let new_format = sources.formats.insert(format);
        if !has_records {
            return Ok(());
        }

        if let Some((first, conflict)) = self.conflict(part) {
            let (first, second) = (first.to_owned(), path.to_owned());
            return Err(match first == second {
                true => MergeError::Within { path: second, error: ReadError::MixedKinds(conflict) },
                false => MergeError::Kinds { first, second, conflict },
            });
        }
        if self.exemplars.last().is_none_or(|last| last.2 == Format::Text && format != Format::Text)
        {
            self.exemplars.push((path.to_owned(), kind, format));
        }
        if new_format {
            if let Some((other, other_format)) =
                self.formats.iter().find(|(_, other)| !may_share_compiler(format, *other)).cloned()
            {
                warn(Warning::MixedCompilers {
                    path: path.to_owned(),
                    format,
                    other,
                    other_format,
                });
            }
            self.formats.push((path.to_owned(), format));
        }
        Ok(())
    }

    /// An earlier input whose counters mean something else than those of `part`, and how.
    pub(super) fn conflict(&self, part: &Part) -> Option<(&Path, KindConflict)> {
        let Metadata { kind, format, .. } = part.metadata;
        let mut exemplars = self.exemplars.iter().filter(|_| part.has_records());
        exemplars.find_map(|(first, first_kind, first_format)| {
            // Text has no flag for function entry coverage.
            let unknown = format == Format::Text || *first_format == Format::Text;
            let entry_only = if unknown { first_kind.entry_only } else { kind.entry_only };
            Some((first.as_path(), first_kind.check_agrees(Kind { entry_only, ..kind }).err()?))
        })
    }

    /// The index of a layout in `bound`.
    fn bind(&mut self, shared: Arc<Shared>) -> usize {
        let known = self.bound.iter().position(|bound| Arc::ptr_eq(&bound.shared, &shared));
        known.unwrap_or_else(|| {
            // Counters large enough to be pseudo counts never take the fast path.
            let binding = self.table.bind(shared.layout(), |_| false);
            self.bound.push(Bound { shared, binding });
            self.bound.len() - 1
        })
    }

    fn flush(&mut self, is_done: impl Fn(&Arc<Shared>) -> bool) {
        for Bound { shared, binding } in self.bound.extract_if(.., |bound| is_done(&bound.shared)) {
            for sums in shared.take_sums() {
                self.table.add_counters(
                    &binding,
                    shared.layout(),
                    &sums.counters,
                    &sums.bitmaps,
                    1,
                );
            }
        }
    }

    pub(super) fn table(&self) -> &Table {
        &self.table
    }

    pub(super) fn formats(&self) -> BTreeSet<Format> {
        &self.with_records.formats | &self.without_records.formats
    }

    /// What [`Self::finish`] would give now, but with all the values of each site.
    pub(super) fn snapshot(&mut self) -> Merged {
        // A shared layout gives up its sums once, and both tables need them.
        let bound = self.bound.clone();
        self.flush(|_| true);
        let copy = self.clone();
        self.bound = bound;
        copy.into_merged(true, &mut drop)
    }

    pub(super) fn finish(self, warn: &mut dyn FnMut(Warning)) -> Merged {
        let keep_all_values = self.options.keep_all_values;
        self.into_merged(keep_all_values, warn)
    }

    fn into_merged(mut self, keep_all_values: bool, warn: &mut dyn FnMut(Warning)) -> Merged {
        self.flush(|_| true);
        let (mut layout, counts) = self.table.finish(keep_all_values, warn);
        layout.vtable_names = self.vtable_names;
        if self.options.shardable {
            // Both go into hash tables, where the first to come gets the better place.
            layout.vtable_names.sort_unstable();
            layout.records.sort_unstable_by_key(|record| (record.name_hash, record.cfg_hash));
        }

        let silent = self.without_records.kind;
        let Sources { mut kind, formats } =
            if layout.records.is_empty() { self.without_records } else { self.with_records };
        kind.temporal |= silent.temporal;
        kind.context_sensitive |= silent.context_sensitive && kind.ir;
        if let Some(memprof) = self.memprof.as_mut().filter(|_| self.memprof_inputs > 1) {
            memprof.settle();
        }
        self.lifts.retain(|name, _| self.options.remapping.new_name(name).is_none());
        let metadata = Metadata {
            kind,
            lifts: self.lifts,
            is_from_our_runtime: self.is_from_our_runtime,
            memprof: self.memprof.map(Arc::new),
            binary_ids: self.binary_ids.into_iter().collect(),
            traces: self.reservoir.traces,
            shapes: self.options.remapping.rename_shapes(self.shapes, warn),
            ..Metadata::new(Format::Text, 0)
        };
        let mut profile = Profile { metadata, layout, counts };

        let count = self.options.remapping.stale_targets(&profile);
        if count > 0 {
            warn(Warning::RenamedTargets { count });
        }
        if let Some(memprof) = &profile.metadata.memprof {
            let is_renamed = |function| self.options.remapping.new_name(function).is_some();
            memprof.stale_names(is_renamed).into_iter().for_each(&mut *warn);
        }
        mixed_hashes(&profile).into_iter().for_each(warn);
        let default_version = DefaultVersion::choose(&profile, &formats);
        profile.metadata.format = Format::Indexed(default_version.version.number());
        let threads = self.options.threads;
        Merged { profile, default_version, threads, memprof_options: Default::default() }
    }
}
