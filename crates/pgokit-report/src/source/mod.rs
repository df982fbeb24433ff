//! Puts a report's functions on their source lines.
//!
//! `pgokit-lines` says what each line counted. This module chooses the lines to show, reads their
//! text, and links calls to the report's functions.

mod files;
mod listing;
mod model;
mod places;
mod spans;
pub(crate) mod stacks;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::mem::replace;

use foldhash::HashMap;
use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_lines::{self as lines, Annotation, Sources, Target};
use pgokit_profdata::merge::Merged;

use self::files::Files;
use self::listing::{Lister, neighbours};
use self::model::{File, HotLine};
pub(crate) use self::model::{Lines, Listing};
use crate::model::{Bar, Count, Function, Label, Report, counted};
use crate::{links, names};

/// At least this many functions are put on lines, listed or not, since the call graph needs the
/// cold functions that lead to the hot ones.
const MIN_PLACED: usize = 20_000;
const HOTTEST_LINES: usize = 1_000;

/// How a report gets its lines.
pub struct Listings<'a> {
    /// Where the source files are. Without this, the page has the counts of lines and no text.
    pub sources: Option<Sources>,
    /// How many functions get a listing, the hottest.
    pub limit: usize,
    /// Gives an instrumentation profile the shapes that were remembered when its program was linked.
    pub add_shapes: Option<&'a dyn Fn(&mut Merged)>,
    /// The next step for a profile that cannot be put on lines.
    pub hint_of: fn(&dyn Diagnostic) -> Option<String>,
}

impl Listings<'_> {
    /// The usual [`Self::limit`].
    pub const LIMIT: usize = 5_000;

    pub(crate) fn options(&self) -> lines::Options<'static> {
        let limit = self.limit.max(MIN_PLACED);
        lines::Options { limit, with_stacks: true, ..lines::Options::default() }
    }
}

impl Default for Listings<'_> {
    fn default() -> Self {
        Self { sources: None, limit: Self::LIMIT, add_shapes: None, hint_of: |it| it.hint() }
    }
}

/// What only the adapter of a kind of profile knows.
pub(crate) trait Adapter {
    /// A function's row, if its symbol alone cannot tell.
    fn row(&self, _function: &lines::Function) -> Option<usize> {
        None
    }

    /// Why a function may have no lines where others have, and how to get them.
    fn remedy(&self) -> &'static str {
        "`--binary` has none for it; build its file with `-g`, and name the program that was profiled"
    }

    /// The types of a virtual call's receivers.
    fn receivers(&self, _function: &lines::Function, _call: &lines::Call) -> Vec<Bar> {
        Vec::new()
    }
}

/// For the kinds that have nothing to add.
impl Adapter for () {}

/// Names for symbols, which are links where the report has the function.
struct Labels<'a> {
    annotation: &'a Annotation,
    functions: &'a [Function],
    rows: HashMap<&'a str, usize>,
    /// Demangling is slow, and a symbol may be in many listings.
    others: HashMap<String, String>,
}

impl Labels<'_> {
    fn row(&self, symbol: &[u8]) -> Option<usize> {
        self.rows.get(&*names::symbol_text(symbol)).copied()
    }

    fn of(&mut self, symbol: &[u8]) -> Label {
        let Some(row) = self.row(symbol) else {
            let name = self.others.entry(names::symbol_text(symbol));
            return Label::new(&*name.or_insert_with(|| self.annotation.name(symbol)), None);
        };
        Label::to_row(&self.functions[row].name, row)
    }
}

/// The targets that a function reached, each after the line of its call.
fn calls_of(function: &lines::Function) -> impl Iterator<Item = (lines::Place, &Target)> {
    function.lines.iter().flat_map(|line| {
        let targets = line.calls.iter().flat_map(|call| &call.targets);
        targets.filter(|target| target.count > 0).map(|target| (line.at, target))
    })
}

impl Report {
    /// Says why no function has lines, and how to get them.
    pub fn explain_missing_lines(&mut self, text: impl Into<String>) {
        self.without_lines = text.into();
    }

    /// Gives the binary's names to functions of which the profile has only hashes.
    fn name_hashes(&mut self, annotation: &Annotation) {
        for function in self.functions.iter_mut().filter(|_| !annotation.unhashed.is_empty()) {
            if let Some(symbol) = annotation.unhashed.get(function.symbol.as_bytes()) {
                let Function { name, group, .. } = names::native(symbol);
                let plain =
                    (replace(&mut function.name, name), replace(&mut function.group, group));
                function.plain.get_or_insert(Box::new(plain));
            }
        }
    }

    /// Adds the listings, or the reason why there are none. Returns the annotation if there is one.
    pub(crate) fn add_lines(
        &mut self,
        annotation: Result<Annotation, Boxed>,
        listings: &Listings,
        adapter: &dyn Adapter,
    ) -> Option<Annotation> {
        let annotation = annotation.inspect_err(|error| {
            let hint = (listings.hint_of)(&**error).map(|hint| format!("; {hint}"));
            self.explain_missing_lines(format!("{error}{}", hint.unwrap_or_default()));
        });
        let annotation = annotation.ok()?;
        self.name_hashes(&annotation);
        let mut lister = Lister {
            files: Files::new(&annotation, listings.sources.as_ref()),
            labels: Labels {
                annotation: &annotation,
                functions: &self.functions,
                rows: links::rows_by_symbol(&self.functions),
                others: HashMap::default(),
            },
            adapter,
        };
        let placed = annotation.functions.iter().filter(|function| !function.lines.is_empty());
        let mut placed = Vec::from_iter(placed.filter_map(|function| {
            Some((adapter.row(function).or_else(|| lister.labels.row(&function.symbol))?, function))
        }));
        placed.sort_by_key(|&(row, _)| Reverse(self.functions[row].count));
        let mut lines = Lines {
            unit: annotation.unit.name(),
            weight: annotation.weight.into(),
            is_partial: placed.len() < self.functions.iter().filter(|it| it.count > 0).count(),
            cutoff: (placed.len() >= listings.limit)
                .then(|| {
                    placed[..listings.limit].last().map(|it| Count(self.functions[it.0].count))
                })
                .flatten(),
            has_text: listings.sources.is_some(),
            ..Lines::default()
        };
        let inlined = stacks::inlined(&annotation.stacks.frames);
        for &(row, function) in placed.iter().take(listings.limit) {
            let inlined = inlined.get(&*function.symbol).map_or(&[][..], Vec::as_slice);
            lines.listings.entry(row).or_insert_with(|| lister.list(function, inlined));
        }
        lines.add_callers(&placed, &mut lister);
        lines.add_up(&annotation, &lister.files);
        let Files { kept, changed, .. } = lister.files;
        lines.files = kept;
        lines.find_hottest();
        let files = placed.iter().map(|&(row, it)| (row, &*annotation.files[it.start.file].path));
        self.put_in_files(files);

        adapter.remedy().clone_into(&mut self.without_lines);
        if let [first, ..] = changed[..] {
            let text = format!(
                "Counts may be on the wrong lines in {}, such as {}. Give `--source-dir` the \
                 source that was built.",
                counted(changed.len(), "file"),
                lines.files[first].path
            );
            self.warn("Changed source", text);
        }
        let has_text = lines.files.iter().any(|file| !file.text.is_empty());
        if let (false, Some(File { path, problem: Some(problem), .. })) =
            (has_text, lines.files.first())
        {
            let text = format!(
                "{path} {problem}, and no other file can be shown. Say where the source is with \
                 `--source-dir` or `--source-map`."
            );
            self.warn("Missing source", text);
        }
        self.lines = (!lines.listings.is_empty()).then_some(lines);
        Some(annotation)
    }
}

impl Lines {
    /// `placed` has each function that has lines, after its row.
    fn add_callers(&mut self, placed: &[(usize, &lines::Function)], lister: &mut Lister) {
        // By callee and caller: the calls, and the line that made the most.
        let mut calls = BTreeMap::<usize, BTreeMap<usize, (u128, (u64, lines::Place))>>::new();
        for &(caller, function) in placed {
            for (at, target) in calls_of(function) {
                let Some(callee) = lister.labels.row(&target.symbol) else { continue };
                let (sum, most) = calls.entry(callee).or_default().entry(caller).or_default();
                (*sum, *most) = (*sum + u128::from(target.count), (*most).max((target.count, at)));
            }
        }
        for (callee, callers) in calls {
            if !self.listings.contains_key(&callee) {
                continue;
            }
            let callers = callers.into_iter().map(|(row, (sum, (_, at)))| ((row, at), sum));
            let callers = neighbours(callers, |(row, at)| {
                let at = Some(lister.files.at(at)).filter(|&at| self.shows(row, at));
                Label { line: at, ..Label::to_row(&lister.labels.functions[row].name, row) }
            });
            self.listings.entry(callee).and_modify(|listing| listing.callers = callers);
        }
    }

    /// Sums each line that is in a listing.
    fn add_up(&mut self, annotation: &Annotation, files: &Files) {
        for (&row, listing) in &self.listings {
            for excerpt in &listing.excerpts {
                for line in &excerpt.lines {
                    let sum = self.sums.entry((excerpt.file, line.line)).or_default();
                    let inlined = line.inlined.map_or(0, |it| it.0.0);
                    sum.weight += line.weight.0;
                    sum.functions += 1;
                    sum.heaviest = sum.heaviest.max((line.weight.0 + inlined, row));
                }
            }
        }
        for line in annotation.functions.iter().flat_map(|function| &function.lines) {
            if let Some(sum) = files.known(line.at).and_then(|at| self.sums.get_mut(&at)) {
                sum.count += u128::from(line.count);
                sum.is_least = annotation.least.contains(&line.at);
            }
        }
    }

    fn find_hottest(&mut self) {
        let mut hottest = Vec::from_iter(self.sums.iter().filter(|(_, sum)| sum.weight > 0));
        hottest.sort_unstable_by_key(|&(at, sum)| (Reverse(sum.weight), at));
        let hottest = hottest.into_iter().take(HOTTEST_LINES).map(|(&at, sum)| HotLine {
            at,
            count: Count(sum.count),
            is_least: sum.is_least,
            weight: Count(sum.weight),
            row: sum.heaviest.1,
            functions: sum.functions,
            text: self.files[at.0].text.get(&at.1).map_or("", |it| it.trim()).to_owned(),
        });
        self.hottest = hottest.collect();
    }
}
