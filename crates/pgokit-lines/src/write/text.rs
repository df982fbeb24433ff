//! The listing for a terminal: each function's source beside its counts.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use pgokit_base::text::{printable, printable_lines};

use crate::draft::total;
use crate::{
    Absence, Accuracy, Annotation, Arm, Branch, Call, Doubt, Function, Line, Place, Source, When,
};

/// A function of up to so many lines is shown whole.
const SHORT_FUNCTION: u32 = 80;
/// Of a longer one, and of inlined code, the hottest lines are shown until they have this share of
/// the function's weight, or are this many.
const HOT_PERCENT: u128 = 90;
const MAX_HOT_LINES: usize = 30;
/// Inlined code without text is left out. A line that has this share with such code stands for it.
const HOST_PERCENT: u128 = 5;
/// The lines around each of those.
const CONTEXT: u32 = 2;
/// How many arms or targets are named.
const MAX_NAMED: usize = 4;
/// Generated code may have lines of any length.
const MAX_COLUMNS: usize = 400;

/// What to list.
pub struct Listing<'a> {
    /// Some of the annotation's functions.
    pub functions: &'a [&'a Function],
    /// The text of each file in which those have lines, by its index.
    pub sources: &'a BTreeMap<usize, Result<Source, Absence>>,
    /// Whether to show cold lines too.
    pub all_lines: bool,
}

/// Writes a heading, and then each function.
pub fn text(annotation: &Annotation, listing: &Listing, out: &mut dyn Write) -> io::Result<()> {
    let counts = match annotation.accuracy {
        Accuracy::Exact => "Counts are exact",
        Accuracy::Estimated => "Counts are estimates",
        Accuracy::Samples => "Counts are samples",
    };
    let ran = annotation.functions.iter().filter(|function| function.weight > 0).count();
    let (weight, unit) = (grouped(annotation.weight), annotation.unit.name());
    writeln!(
        out,
        "{counts}. Shares are of {weight} {unit} in {}.",
        counted(ran as u64, "function")
    )?;
    if annotation.accuracy == Accuracy::Estimated {
        writeln!(out, "Code with a small count may never have run.")?;
    }
    if annotation.outside > 0 {
        writeln!(
            out,
            "Other code, such as libraries, has {}.",
            counted(annotation.outside, "sample")
        )?;
    }
    let lines = listing.functions.iter().flat_map(|function| &function.lines);
    let count_width = lines.map(|line| count_of(line).len()).fold("count".len(), usize::max);
    let printer = Printer { annotation, listing, count_width };
    listing.functions.iter().try_for_each(|function| printer.function(function, out))
}

struct Printer<'a> {
    annotation: &'a Annotation,
    listing: &'a Listing<'a>,
    count_width: usize,
}

impl Printer<'_> {
    fn function(&self, function: &Function, out: &mut dyn Write) -> io::Result<()> {
        let share = percent(function.weight, self.annotation.weight);
        write!(out, "\n{share}  {}", printable(function.name.as_bytes()))?;
        if let Some(entries) = function.entries {
            write!(out, ", {}", counted(entries, "call"))?;
        }
        let is_news =
            |it: &Doubt| *it != Doubt::Sampled || self.annotation.accuracy == Accuracy::Exact;
        if let Some(doubt) = function.doubt.filter(is_news) {
            write!(out, " (estimated: {})", doubt.cause())?;
        }
        writeln!(out)?;

        let shown = self.choose(function);
        let mut files = Vec::from_iter(BTreeSet::from_iter(shown.iter().map(|at| at.file)));
        files.sort_by_cached_key(|&file| {
            let lines = function.lines.iter().filter(|line| line.at.file == file);
            (file != function.start.file, Reverse(total(lines.map(|line| line.weight))))
        });
        for file in files {
            let numbers = shown.iter().filter(|at| at.file == file).map(|at| at.line);
            self.file(function, file, &Vec::from_iter(numbers), out)?;
        }
        Ok(())
    }

    fn source(&self, file: usize) -> Option<&Source> {
        self.listing.sources.get(&file)?.as_ref().ok()
    }

    fn choose(&self, function: &Function) -> BTreeSet<Place> {
        let start = function.start;
        let own =
            function.lines.iter().filter(|it| it.inlined_at.is_none() && it.at.file == start.file);
        let last = own.map(|line| line.at.line).fold(start.line, u32::max);
        let mut shown = BTreeSet::from([start]);
        let mut show = |at: Place, before: u32, after: u32| {
            // Without text there is nothing to see around a line.
            let size = self.source(at.file).map_or(0, |source| source.lines.len() as u32);
            let (mut first, mut end) =
                (at.line.saturating_sub(before), at.line.saturating_add(after));
            if at.file == start.file && (start.line..=last).contains(&at.line) {
                first = first.max(start.line);
                end = end.min(last.saturating_add(CONTEXT));
            }
            shown.extend(
                (first.max(1)..=end.min(size)).map(|line| Place { line, ..at }).chain([at]),
            );
        };
        let is_whole = self.listing.all_lines || last - start.line < SHORT_FUNCTION;
        let is_own = |at: Place| at.file == start.file && (start.line..=last).contains(&at.line);
        if is_whole {
            show(start, 0, last - start.line);
            function
                .lines
                .iter()
                .filter(|line| is_own(line.at))
                .for_each(|line| show(line.at, 0, 0));
        }
        let is_left_out = |line: &Line| {
            let is_foreign = line.inlined_at.is_some() && line.at.file != start.file;
            is_foreign && !self.listing.all_lines && self.source(line.at.file).is_none()
        };
        let (mut hot, mut has_left_out) = (Vec::new(), false);
        let mut ranked = Vec::from_iter(&function.lines);
        ranked.sort_by_key(|line| Reverse(line.weight));
        let (all, mut covered) = (u128::from(total(ranked.iter().map(|line| line.weight))), 0);
        for (rank, line) in ranked.into_iter().enumerate() {
            if !self.listing.all_lines
                && (rank == MAX_HOT_LINES || covered * 100 >= all * HOT_PERCENT)
            {
                break;
            }
            covered += u128::from(line.weight);
            hot.extend(line.inlined_at);
            match is_left_out(line) {
                true => has_left_out = true,
                false => hot.push(line.at),
            }
        }
        let hosts = function.lines.iter().filter(|line| {
            let weight = u128::from(line.weight) + u128::from(line.inlined_weight);
            has_left_out && !is_left_out(line) && weight * 100 >= all * HOST_PERCENT
        });
        for at in hot.into_iter().chain(hosts.map(|line| line.at)) {
            if !(is_whole && is_own(at)) {
                show(at, CONTEXT, CONTEXT);
            }
        }
        shown
    }

    fn file(
        &self,
        function: &Function,
        file: usize,
        numbers: &[u32],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let path = printable(&self.annotation.files[file].path);
        let remark = match self.listing.sources.get(&file) {
            Some(Ok(source)) => source.caution().map(String::from),
            Some(Err(absence)) => Some(absence.to_string()),
            None => None,
        };
        let remark = remark.map(|it| format!(", which {it}")).unwrap_or_default();
        let (count_width, width) =
            (self.count_width, numbers.last().map_or(0, |it| it.to_string().len()).max(4));
        writeln!(
            out,
            "{:>7}  {:>count_width$}  {:>width$}  {path}{remark}",
            "share", "count", "line"
        )?;
        let margin = " ".repeat(7 + 2 + count_width + 2 + width);
        let (mut previous, mut host) = (None, None);
        for &number in numbers {
            if previous.replace(number).is_some_and(|previous| number - previous > 1) {
                writeln!(out, "{margin}  ...")?;
            }
            let at = Place { file, line: number };
            let line = function
                .lines
                .binary_search_by_key(&at, |it| it.at)
                .ok()
                .map(|it| &function.lines[it]);
            let (share, count) = line.map(|line| self.figures(line)).unwrap_or_default();
            let text = self.source(file).and_then(|source| source.lines.get(number as usize - 1));
            let text = text.map(|text| displayed(text)).unwrap_or_default();
            let row = format!("{share:>7}  {count:>count_width$}  {number:>width$}  {text}");
            writeln!(out, "{}", row.trim_end())?;

            let Some(line) = line else { continue };
            let mut notes = Vec::new();
            if line.weight > 0 && std::mem::replace(&mut host, line.inlined_at) != line.inlined_at {
                notes.extend(
                    line.inlined_at.map(|host| format!("inlined at {}", self.place(host, file))),
                );
            }
            // Beside a real branch, a select is only a part of its condition.
            let branches = line.branches.iter().any(|branch| !branch.is_select);
            let shown = line.branches.iter().filter(|branch| branch.is_select != branches);
            notes.extend(shown.filter_map(|branch| self.branch(branch, at)));
            notes.dedup();
            notes.extend(line.calls.iter().filter_map(|call| targets(call, self.annotation)));
            let indent = " ".repeat(text.len() - text.trim_start_matches(' ').len());
            notes.iter().try_for_each(|note| writeln!(out, "{margin}  {indent}^ {note}"))?;
        }
        Ok(())
    }

    /// A line's share includes the code that was inlined at it.
    fn figures(&self, line: &Line) -> (String, String) {
        let weight = line.weight.saturating_add(line.inlined_weight).min(self.annotation.weight);
        let share =
            if weight > 0 { percent(weight, self.annotation.weight) } else { String::new() };
        let says_nothing = line.count == 0 && self.annotation.accuracy == Accuracy::Samples;
        (share, if says_nothing { String::new() } else { count_of(line) })
    }

    fn place(&self, at: Place, current: usize) -> String {
        match at.file == current {
            true => format!("line {}", at.line),
            false => format!("{}:{}", printable(&self.annotation.files[at.file].path), at.line),
        }
    }

    fn branch(&self, branch: &Branch, at: Place) -> Option<String> {
        let all = total(branch.arms.iter().map(|arm| arm.count));
        let stays = branch
            .arms
            .iter()
            .all(|arm| arm.to == Some(at) && matches!(arm.when, When::True | When::False));
        // Such as Rust's check for overflow.
        if stays && branch.arms.iter().any(|arm| arm.count == 0) {
            return None;
        }
        let describe = |arm: &Arm| {
            let way = match arm.to {
                _ if branch.is_select || stays => String::new(),
                Some(to) if to == at => " on this line".to_owned(),
                Some(to) => format!(" to {}", self.place(to, at.file)),
                None => " elsewhere".to_owned(),
            };
            match arm.when {
                _ if branch.arms.len() == 2 => way,
                When::Case(value) => format!("{way} (case {value})"),
                When::Default => format!("{way} (default)"),
                When::True | When::False | When::Jump => way,
            }
        };
        let arms = branch.arms.iter().filter(|arm| arm.count > 0 || branch.arms.len() == 2);
        let arms = shares(arms.map(|arm| (arm.count, describe(arm))).collect(), all);
        (all > 0).then(|| if branch.is_select || stays { format!("splits {arms}") } else { arms })
    }
}

/// The source names the callee of a direct call.
fn targets(call: &Call, annotation: &Annotation) -> Option<String> {
    let all = call.count.max(total(call.targets.iter().map(|target| target.count)));
    let named = call
        .targets
        .iter()
        .map(|it| (it.count, format!(" {}", printable(annotation.name(&it.symbol).as_bytes()))));
    (call.is_indirect && all > 0 && !call.targets.is_empty())
        .then(|| format!("calls {}", shares(named.collect(), all)))
}

/// Such as "75.0% a, 20.0% b, 5.0% others".
fn shares(mut parts: Vec<(u64, String)>, all: u64) -> String {
    parts.sort_by_key(|part| Reverse(part.0));
    parts.truncate(MAX_NAMED);
    let rest = all.saturating_sub(total(parts.iter().map(|part| part.0)));
    parts.extend((rest > 0).then(|| (rest, " others".to_owned())));
    Vec::from_iter(parts.into_iter().map(|(count, label)| percent(count, all) + &label)).join(", ")
}

/// Only nothing is 0%, and only all is 100%.
fn percent(part: u64, whole: u64) -> String {
    match 100.0 * part as f64 / whole as f64 {
        _ if part == 0 => "0%".to_owned(),
        _ if part == whole => "100%".to_owned(),
        ..0.05 => "<0.1%".to_owned(),
        99.95.. => ">99.9%".to_owned(),
        share => format!("{share:.1}%"),
    }
}

fn count_of(line: &Line) -> String {
    format!("{}{}", if line.is_least { ">=" } else { "" }, grouped(line.count))
}

fn grouped(number: u64) -> String {
    let digits = number.to_string();
    Vec::from_iter(digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy)).join(",")
}

fn counted(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(number), if number == 1 { "" } else { "s" })
}

/// With spaces for tabs, and with control characters spelt out.
fn displayed(line: &str) -> String {
    let (mut text, mut column) = (String::new(), 0);
    for character in line.chars() {
        if column >= MAX_COLUMNS {
            text.push_str("...");
            break;
        }
        let width = if character == '\t' { 4 - column % 4 } else { 1 };
        text.extend(std::iter::repeat_n(if character == '\t' { ' ' } else { character }, width));
        column += width;
    }
    printable_lines(&text)
}
