//! Turns LLVM's records into functions and sites.

use std::collections::HashMap;

use pgokit_base::symbol::Symbol;
use pgokit_binary::demangle_or_keep;
use pgokit_profdata::{self as llvm, Omission, ValueKind};

use super::loss::Limits;
use super::names::Names;
use super::warning::counted;
use super::{InstrumentedProgram, Warning};
use crate::{Function, Language, Profile, Site, SiteKind, Source, Tally};

/// The sites of an LLVM profile.
pub struct Converted {
    /// The functions that have any.
    pub profile: Profile,
    /// The symbol behind each call target's name, or `None` if there are several.
    pub targets: HashMap<String, Option<String>>,
    /// What is missing or in doubt.
    pub warnings: Vec<Warning>,
}

/// Does the work of [`read`](super::read) on a profile that is parsed already.
pub fn convert(input: &llvm::Profile, binary: Option<&InstrumentedProgram>) -> Converted {
    let mut symbols = input.symbols();
    symbols.extend(binary.into_iter().flat_map(InstrumentedProgram::vtables));
    let mut names = Names::new(symbols);
    let limits = Limits::of(input);

    let mut profile = Profile::default();
    let mut in_doubt = 0;
    for record in input.functions() {
        let mut sites = Vec::new();
        // The program numbers a function's sites through all kinds, memory operations included.
        let all = ValueKind::ALL.into_iter().flat_map(|value_kind| {
            record.sites(value_kind).enumerate().map(move |(nth, values)| (value_kind, nth, values))
        });
        for (index, (value_kind, nth, values)) in (0..).zip(all) {
            let kind = match value_kind {
                _ if values.iter().all(|value| value.count == 0) => continue,
                ValueKind::MemOpSize => continue,
                ValueKind::CallTarget => SiteKind::CallTarget,
                ValueKind::VTable => SiteKind::Vtable,
            };
            let loss = limits.loss(record, value_kind, nth, values);
            in_doubt += usize::from(loss.is_in_doubt());
            sites.push(Site {
                index,
                kind,
                target: None,
                source: Source::Llvm,
                tally: Tally::new(names.rows(kind, values), loss.count, 0, loss.certainty),
                null_seen: None,
                width: loss.width,
                full: loss.full,
                location: None,
            });
        }
        if !sites.is_empty() {
            let symbol = String::from_utf8_lossy(record.name());
            let name = demangle_or_keep(Symbol::split(&symbol).mangled);
            profile.insert(Function {
                has_namesakes: names.has_rust_namesakes(&symbol),
                symbol: Some(symbol.into_owned()),
                fingerprint: Some(record.cfg_hash().0),
                invocations: limits.invocations(record),
                sites,
                ..Function::new(Language::Native, name)
            });
        }
    }

    profile.name_vtables(names.take_vtables());

    let metadata = input.metadata();
    let mut warnings = Vec::new();
    if metadata.omissions.contains(&Omission::Values) {
        warnings.push(Warning::NoValues);
    } else if profile.sites().next().is_none() {
        warnings.push(Warning::NoSites);
    }
    if binary.is_some_and(|binary| binary.is_none_of(&metadata.binary_ids)) {
        warnings.push(Warning::OtherBuildId);
    }
    warnings.extend(names.warnings().chain(counted([(in_doubt, Warning::MaybeEvicted)])));
    Converted { profile, targets: names.targets, warnings }
}
