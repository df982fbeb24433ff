//! Makes perf2bolt describe a whole binary, by giving it a profile that touches everything.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write as _;
use std::fs;
use std::path::Path;
use std::process::Command;

use pgokit_binary::code::{Architecture, Cfg, Flow, FunctionId, Program};

use crate::listing;

/// Returns all that the command printed.
pub(crate) fn run(folder: &Path, command: &str) -> String {
    let words: Vec<_> = command.split_whitespace().collect();
    let output = Command::new(words[0]).args(&words[1..]).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("{}: {error}", words[0]));
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{command}: {text}");
    text
}

type Graphs = BTreeMap<FunctionId, Option<Cfg>>;

/// Enters every function and block from outside, takes every edge, and makes every call.
fn profile(program: &Program, graphs: &Graphs) -> String {
    let mut text = String::new();
    for (&id, cfg) in graphs {
        let start = program.address(id).0;
        writeln!(text, "B X:0 {start:x} 1 0").unwrap();
        let Some(cfg) = cfg else { continue };
        let at = |offset: u32| start + u64::from(offset);
        for block in &cfg.blocks {
            writeln!(text, "B X:0 {:x} 1 0", at(block.offset)).unwrap();
            for &successor in &block.successors {
                let target = at(cfg.blocks[successor as usize].offset);
                writeln!(text, "B {:x} {target:x} 1 0", at(block.last_instruction)).unwrap();
            }
        }
        for transfer in cfg.transfers.iter().filter(|transfer| is_call(transfer.flow)) {
            let target = transfer.target.map_or(0, |target| target.0);
            writeln!(text, "B {:x} {target:x} 1 0", at(transfer.offset)).unwrap();
        }
    }
    text
}

fn is_call(flow: Flow) -> bool {
    matches!(flow, Flow::Call | Flow::TailCall | Flow::ConditionalTailCall)
}

/// What only a profile of everything shows: entries and calls.
fn detail_difference(
    program: &Program,
    graphs: &Graphs,
    cfg: &Cfg,
    listed: &listing::Function,
) -> Option<String> {
    let entry = |target: pgokit_binary::Address| {
        let id = program.function_at(target)?;
        let offset = target.0 - program.address(id).0;
        let blocks = &graphs[&id].as_ref()?.blocks;
        blocks.iter().find(|block| u64::from(block.offset) == offset)?.entry
    };
    for (index, ours) in cfg.blocks.iter().enumerate() {
        let unlisted = listing::Block::default();
        let found = listed.blocks.binary_search_by_key(&index, |block| block.index);
        let theirs = found.map_or(&unlisted, |position| &listed.blocks[position]);
        let first = cfg.transfers.partition_point(|transfer| transfer.offset < ours.offset);
        let calls: Vec<_> = cfg.transfers[first..]
            .iter()
            .take_while(|transfer| transfer.offset <= ours.last_instruction)
            .filter(|transfer| is_call(transfer.flow))
            .map(|call| (call.offset - ours.offset, call.target.and_then(entry).unwrap_or(0)))
            .collect();
        // A branch to the function's start counts as a call, and so leaves no edge.
        let has_edges = ours.successors.iter().any(|&successor| successor != 0);
        if theirs.is_entered != ours.entry.is_some()
            || has_edges && theirs.successors[..] != ours.successors[..]
            || !calls.iter().all(|call| theirs.calls.contains(call))
        {
            return Some(format!("{ours:?} with calls {calls:?}, not {theirs:?}"));
        }
    }
    None
}

/// A profile that runs over each fall-through edge once, and starts after it twice as if
/// from outside; and the fdata lines that it should give. The second kind of run counts
/// after a call, unless it starts at an entry or a landing pad.
fn fall_throughs(program: &Program, graphs: &Graphs) -> (String, BTreeSet<String>) {
    let (mut text, mut lines) = (String::new(), BTreeSet::new());
    for (&id, cfg) in graphs {
        let Some(cfg) = cfg else { continue };
        let (start, name) = (program.address(id).0, listing::name(program, id));
        for (next, (from, to)) in (1..).zip(cfg.blocks.iter().zip(&cfg.blocks[1..])) {
            let [first, second] = [from, to].map(|block| start + u64::from(block.offset));
            // Keeps the function in the profile, so that perf2bolt decodes it.
            writeln!(text, "F {first:x} {first:x} 1").unwrap();
            if from.successors.contains(&next) {
                writeln!(text, "F {first:x} {second:x} 1\nf {second:x} {second:x} 2").unwrap();
                let continues = from.ends_in_call && to.entry.is_none() && !to.is_landing_pad;
                let (source, count) = (from.last_instruction, if continues { 3 } else { 1 });
                lines.insert(format!("1 {name} {source:x} 1 {name} {:x} 0 {count}", to.offset));
            }
        }
    }
    (text, lines)
}

/// Every way in which our view of a binary differs from perf2bolt's.
pub(crate) fn differences(folder: &Path, binary: &str) -> Vec<String> {
    let program = crate::open(&folder.join(binary)).unwrap();
    let graphs: Graphs = program.functions().map(|id| (id, program.cfg(id).unwrap())).collect();
    let convert = |profile: &str| {
        fs::write(folder.join("all.preagg"), profile).unwrap();
        let flags = if program.is_stripped() { "--allow-stripped" } else { "" };
        let command =
            format!("perf2bolt-22 {binary} --pa -p all.preagg -o all.fdata -w all.yaml {flags}");
        (run(folder, &command), fs::read_to_string(folder.join("all.fdata")).unwrap())
    };
    let (log, fdata) = convert(&profile(&program, &graphs));
    let listed = listing::parse(&fs::read_to_string(folder.join("all.yaml")).unwrap());
    let entered: BTreeSet<_> = fdata
        .lines()
        .filter_map(|line| {
            line.strip_prefix("0 [unknown] 0 1 ")?.rsplitn(3, ' ').nth(2)?.strip_suffix(" 0")
        })
        .map(|name| name.replace("\\ ", " "))
        .collect();

    let mut found = Vec::new();
    for (&id, cfg) in &graphs {
        let name = listing::name(&program, id);
        let difference = match (listed.get(&name), cfg) {
            _ if !entered.contains(&name) => Some("no function of this name".to_owned()),
            (None, None) => None,
            (None, Some(_)) => Some("a graph where perf2bolt has none".to_owned()),
            (Some(listed), _) => listing::difference(cfg.as_ref(), listed)
                .or_else(|| detail_difference(&program, &graphs, cfg.as_ref()?, listed)),
        };
        found.extend(difference.map(|difference| format!("{name}: {difference}")));
    }

    // perf2bolt's totals leave out PLT stubs, but not the PLT's header (except mold's on AArch64).
    let is_stub = |id| {
        let name = listing::name(&program, id);
        program.is_pseudo(id)
            && !name.starts_with("__BOLT_PSEUDO_")
            && !(name.starts_with("_PROCEDURE") && program.architecture() == Architecture::X86_64)
    };
    let count = program.functions().filter(|&id| !is_stub(id)).count();
    let simple = graphs.values().flatten().filter(|cfg| cfg.is_simple).count();
    let totals = format!("BOLT-INFO: {simple} out of {count} functions");
    if !log.contains(&totals) {
        let theirs = log.lines().find(|line| line.contains("functions in the binary"));
        found.push(format!("{simple} of {count} functions are simple, but {theirs:?}"));
    }

    let (runs, expected) = fall_throughs(&program, &graphs);
    let fdata = convert(&runs).1;
    let actual: BTreeSet<_> = fdata.lines().map(|line| line.replace("\\ ", " ")).collect();
    found.extend(
        expected.symmetric_difference(&actual).map(|line| format!("on one side only: {line}")),
    );
    found
}
