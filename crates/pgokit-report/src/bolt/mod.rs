//! Describes a profile for BOLT.
//!
//! A function's count is the branches that land in it, or the samples that lie in it.

mod heat;
mod naming;
mod sections;
mod stale;

use std::cmp::Reverse;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use pgokit_base::diagnostic::{Boxed, Diagnostic, Message};
use pgokit_base::inputs::Input;
use pgokit_base::text::printable;
use pgokit_binary::code::Program;
use pgokit_binary::debug::{DebugInfo, LineTable};
use pgokit_binary::{Binary, Error};
use pgokit_bolt::fit::{self, Code, Match};
use pgokit_bolt::merge::{self, Kind, Merged};
use pgokit_bolt::model::{Cause, Counts, Profile};
use pgokit_bolt::recorded::BOLT_NOTE;
use pgokit_bolt::{MAX_COUNT, Mode};
use pgokit_lines::Annotation;

use self::sections::View;
use crate::flame::{CallTree, Flame};
use crate::model::{Function, Label, Meaning, Report, amount, counted, grouped};
use crate::source::Listings;

/// How many rows a table may have, by its function's rank. This bounds the size of the page.
const ROWS_BY_RANK: [(usize, usize); 3] = [(200, 100), (2_000, 10), (usize::MAX, 3)];

/// Describes the sum of `inputs`, and with the binary its blocks, heat and stale share.
pub fn read(
    inputs: &[Input],
    binary: Option<&Binary>,
    listings: Option<&Listings>,
    warn: &mut (dyn FnMut(&dyn Diagnostic) + Send),
) -> Result<Report, Boxed> {
    let merged = merge::merge_weighted(inputs, 0, &mut |warning| match warning {
        // The page has a warning of its own for these.
        merge::Warning::Saturated { .. } => {}
        warning => warn(&warning),
    })?;
    let Some(binary) = binary else { return Ok(describe(&merged, None, None, None)?) };
    let unusable = |error: Error| error.in_file(binary.path());
    let program = Program::read(binary).map_err(unusable)?;
    if program.has_section(BOLT_NOTE) {
        let hint = "name the original binary, which even a profile of the rewritten one describes";
        return Err(Message::new("llvm-bolt has rewritten it", hint).in_file(binary.path()).into());
    }
    let info = binary.debug_info().map_err(unusable)?;
    let lines = info.as_ref().map(DebugInfo::lines).transpose().map_err(unusable)?;
    Ok(describe(&merged, Some(&program), lines, listings.map(|it| (binary, it)))
        .map_err(unusable)?)
}

/// Only what needs the program can fail.
fn describe(
    merged: &Merged,
    program: Option<&Program>,
    lines: Option<LineTable>,
    listed: Option<(&Binary, &Listings)>,
) -> Result<Report, Error> {
    let profile = Profile::new(merged);
    let matches = program.map(|program| fit::find(merged, &profile, program)).transpose()?;
    let found = matches.zip(program);
    let code = |row: usize| found.as_ref().and_then(|(matches, _)| Match::code(&matches[row]));

    let (Kind::Fdata { mode, .. } | Kind::Yaml { mode }) = merged.kind();
    let has_branches = mode == Mode::Branches;
    let mispredicted: u128 = profile.functions.iter().map(Counts::mispredicted).sum();
    let mut report = Report {
        // Offsets cannot be compared with blocks, nor branches with samples.
        kind: match (has_branches, merged.is_yaml()) {
            (true, false) => "BOLT branch profile",
            (true, true) => "BOLT branch profile in YAML",
            (false, false) => "BOLT sample profile",
            (false, true) => "BOLT sample profile in YAML",
        }
        .to_owned(),
        unit: if has_branches { "branches" } else { "samples" },
        ..Report::default()
    };
    report.columns.extend(has_branches.then_some("Calls"));
    report.columns.extend((mispredicted > 0).then_some("Mispredicted"));
    report.columns.extend(found.is_some().then_some("Bytes"));
    for (row, counts) in profile.functions.iter().enumerate() {
        let mut function = function(&profile, counts, code(row));
        let figure = |sum: u128| Some(sum.try_into().unwrap_or(u64::MAX));
        function.figures.extend(has_branches.then(|| figure(counts.entries())));
        function.figures.extend((mispredicted > 0).then(|| figure(counts.mispredicted())));
        function.figures.extend(found.is_some().then(|| code(row).map(|code| code.size)));
        report.functions.push(function);
    }
    naming::tell_apart(&mut report.functions);
    report.flame = has_branches.then(|| flame(&profile, &report)).flatten();

    let mut ranking = Vec::from_iter(0..report.functions.len());
    ranking.sort_by_key(|&row| Reverse(report.functions[row].count));
    for (rank, row) in ranking.into_iter().enumerate() {
        let view = View {
            counts: &profile.functions[row],
            code: code(row),
            lines: lines.as_ref(),
            functions: &report.functions,
            has_branches,
            has_mispredictions: mispredicted > 0,
            max_rows: ROWS_BY_RANK.iter().find(|tier| rank < tier.0).map_or(0, |tier| tier.1),
        };
        report.functions[row].sections = view.sections()?;
    }

    state_facts(&mut report, merged, &profile, has_branches.then_some(mispredicted));
    report.warn_if_thin("Record for longer, or sample more often.");
    report.warn_if_saturated(MAX_COUNT);
    if profile.outside >= MAX_COUNT.into() {
        let text = "The count for unknown code is at its largest value. Look for a corrupt input.";
        report.warn("Saturated counters", text);
    }
    if let Some((matches, program)) = &found {
        stale::mark(&mut report, &profile, matches, program);
        stale::check_header(&mut report, merged, program);
        report.heat = heat::map(&profile, matches, program);
        match &lines {
            Some(lines) => report.group_by_files(program, lines),
            None => report
                .fact("Source lines", "none: the binary has no DWARF line table; build it with -g"),
        }
        if let Some((binary, listings)) = listed {
            let annotation =
                Annotation::of_bolt_matches(merged, &profile, matches, binary, listings.options());
            report.add_lines(annotation, listings, &());
        }
    }
    Ok(report)
}

fn flame(profile: &Profile, report: &Report) -> Option<Flame> {
    let mut tree = CallTree::new();
    for (row, counts) in profile.functions.iter().enumerate() {
        let frame = tree.frame(None, row, false);
        tree.add(frame, counts.total());
        for call in &counts.calls {
            call.callee
                .into_iter()
                .for_each(|callee| tree.add_calls(frame, callee, call.hits.count));
        }
    }
    tree.into_flame(report.unit, true, |row| {
        let Function { name, symbol, .. } = &report.functions[row];
        Label::new(name, Some(symbol.clone()))
    })
}

fn function(profile: &Profile, counts: &Counts, code: Option<&Code>) -> Function {
    let mut function = naming::function(&counts.symbol, code.map(|code| &*code.long_name));
    let Function { name, group, .. } = naming::function(&counts.symbol, None);
    function.plain = Some(Box::new((name, group)));
    function.count = counts.total();
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    let parts = counts.arrivals.iter().map(|arrival| {
        // A caller goes by its symbol, since its row differs from one profile to the next.
        let (caller, from) = match arrival.cause {
            Cause::Sample | Cause::Entry(None) => (None, None),
            Cause::Edge(from) => (None, Some(from)),
            Cause::Entry(Some((row, from))) => (Some(&profile.functions[row].symbol), Some(from)),
        };
        (hasher.hash_one((caller, from, arrival.at)), arrival.hits.count)
    });
    // Records that differ only in how they spell a place are neighbours, and make one part.
    function.parts = parts.collect();
    function.parts.dedup_by(|next, part| {
        let is_same = next.0 == part.0;
        part.1 = part.1.saturating_add(if is_same { next.1 } else { 0 });
        is_same
    });
    if let Some((hash, blocks)) = counts.shape {
        function.shape = Some(hasher.hash_one((hash, blocks)));
        function.facts.push(("Hash", format!("{hash:#018x}")));
    }
    function.facts.extend(code.map(|code| ("Address", format!("{:#x}", code.address.0))));
    let blocks = code.and_then(|code| Some(code.cfg.as_ref()?.blocks.len()));
    let blocks = blocks.or(counts.shape.map(|shape| shape.1 as usize));
    function.facts.extend(blocks.map(|blocks| ("Blocks", grouped(blocks))));
    function
}

/// `mispredicted` is `None` for a profile of samples.
fn state_facts(
    report: &mut Report,
    merged: &Merged,
    profile: &Profile,
    mispredicted: Option<u128>,
) {
    report.fact(
        "Format",
        match merged.kind() {
            Kind::Fdata { bolted: false, .. } => "fdata",
            Kind::Fdata { bolted: true, .. } => "fdata, from a binary that BOLT rewrote",
            Kind::Yaml { .. } => "YAML",
        },
    );
    report.fact(
        "Mode",
        match mispredicted {
            Some(_) => "branches, each counted for the function in which it lands",
            None => "sampled addresses, without branches",
        },
    );
    let events = merged.events();
    if !events.is_empty() {
        report.fact("Events", printable(&events));
        // A branch is a branch, whichever event had it recorded.
        if mispredicted.is_none() {
            let events = printable(&events).trim_end_matches(':').to_owned();
            report.meaning = Some(Meaning::Events(events));
        }
    }
    if let Some(mispredicted) = mispredicted {
        report.fact("Calls", grouped(profile.functions.iter().map(Counts::entries).sum::<u128>()));
        let text =
            if mispredicted > 0 { grouped(mispredicted) } else { "none recorded".to_owned() };
        report.fact("Mispredicted", text);
    }
    if profile.outside > 0 {
        let place = if mispredicted.is_some() { "to" } else { "in" };
        let outside = amount(profile.outside, report.unit);
        report.fact("Not in the total", format!("{outside} {place} unknown code"));
    }
    if profile.memory_records > 0 {
        report.fact("Not shown", counted(profile.memory_records, "memory record"));
    }
}
