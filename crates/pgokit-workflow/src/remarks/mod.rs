//! What the compilers say of the calls that they did not inline, and the loops that they did not
//! vectorise.
//!
//! ```text
//! clang, lld, rustc ─► llvm ─┐
//!                            ├─► decisions, a file for each command ─► remarks
//! GCC ───────────────► gcc ──┘
//! ```
//!
//! A compiler decides on one call several times: before and after it has inlined the function that
//! holds it, and again at the link. So its successes are kept too, to cancel what they outdate.

pub(crate) mod commands;
mod gcc;
mod llvm;
pub(crate) mod rustc;

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, BufReader, BufWriter, Write};
use std::path::{Path, PathBuf};

use pgokit_base::symbol::Symbol;
use serde::{Deserialize, Serialize};

const EXTENSION: &str = "remarks";

/// A call or a loop in the source.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Site {
    /// Absolute, if the file was found.
    pub file: PathBuf,
    /// From 1.
    pub line: u32,
    /// From 1, or 0 if it is not known.
    pub column: u32,
    /// The function that is called. A loop has none.
    pub callee: Option<String>,
}

impl Site {
    /// Whether it stands for many loops. Rust's `for` has a line of the iterator that it uses.
    pub fn is_shared(&self) -> bool {
        let folders = ["library/core", "library/alloc", "library/std"];
        let is_library = |folder: &Path| folders.iter().any(|it| folder.ends_with(it));
        self.callee.is_none()
            && self.file.extension().is_some_and(|it| it == "rs")
            && self.file.ancestors().any(is_library)
    }
}

/// A call that was not inlined, or a loop that was not vectorised.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    /// Where it is.
    pub site: Site,
    /// The function that was being compiled. The site may have been inlined into it.
    pub function: String,
    /// How often the call was made or the loop went round, by the profile.
    pub count: u64,
    /// Why, in the compiler's words.
    pub reason: String,
    /// Whether it is of a call into another of the build's sources. Only the profile can tell.
    pub is_between_files: bool,
}

impl Remark {
    /// Whether the compiler never saw the callee's code.
    pub fn lacks_definition(&self) -> bool {
        lacks_definition(&self.reason)
    }
}

fn lacks_definition(reason: &str) -> bool {
    ["definition is unavailable", "body not available"].iter().any(|it| reason.contains(it))
}

/// What a compiler made of a site that ran, within one function.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Decision {
    site: Site,
    function: String,
    /// 0 for one that rustc's LTO has printed.
    count: u64,
    /// `None` if it was inlined or vectorised.
    refusal: Option<String>,
}

/// Keeps the decisions of a command that ran in the working folder.
fn save(folder: &Path, mut decisions: Vec<Decision>) -> io::Result<()> {
    if decisions.is_empty() {
        return Ok(());
    }
    let (here, mut found) = (std::env::current_dir()?, HashMap::new());
    for Decision { site, .. } in &mut decisions {
        // clang drops the start that a path shares with the working folder.
        let find = |file: &PathBuf| {
            here.ancestors().find_map(|folder| folder.join(file).canonicalize().ok())
        };
        let path = found.entry(site.file.clone()).or_insert_with_key(find);
        site.file = path.as_ref().unwrap_or(&site.file).to_string_lossy().into_owned().into();
    }
    let mut file = tempfile::Builder::new();
    let (file, _) = file.suffix(&format!(".{EXTENSION}")).tempfile_in(folder)?.keep()?;
    let mut out = BufWriter::new(file);
    serde_json::to_writer(&mut out, &decisions)?;
    out.flush()
}

/// The remarks of a whole build, the most frequent first.
pub(crate) fn load(folder: &Path) -> io::Result<Vec<Remark>> {
    let mut decisions = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|it| it == EXTENSION) {
            let more: Vec<Decision> = serde_json::from_reader(BufReader::new(File::open(path)?))?;
            decisions.extend(more);
        }
    }
    rustc::correct(&mut decisions);
    Ok(settle(decisions))
}

/// Cloning and LTO add suffixes to a function's symbol.
fn bare(symbol: &str) -> String {
    Symbol::split(symbol).split_suffixes().0.to_owned()
}

/// One remark for each site at which a refusal stood to the end.
fn settle(decisions: Vec<Decision>) -> Vec<Remark> {
    let successes = decisions.iter().filter(|it| it.refusal.is_none());
    let inlined: HashSet<_> =
        successes.filter_map(|it| it.site.callee.as_deref().map(bare)).collect();

    let mut remarks = Vec::new();
    let mut sites = BTreeMap::<_, BTreeMap<_, Vec<_>>>::new();
    for decision in decisions {
        if decision.site.is_shared() {
            let Decision { site, function, count, refusal } = decision;
            remarks.extend(refusal.map(|reason| Remark {
                site,
                function: bare(&function),
                count,
                reason,
                is_between_files: false,
            }));
            continue;
        }
        let site = Site { callee: decision.site.callee.as_deref().map(bare), ..decision.site };
        let holders = sites.entry(site).or_default();
        holders
            .entry(bare(&decision.function))
            .or_default()
            .push((decision.count, decision.refusal));
    }

    remarks.sort_by(|a, b| (&a.function, &a.site).cmp(&(&b.function, &b.site)));
    for (site, mut holders) in sites {
        // A function that was inlined took the site along, and it was decided on again there.
        if holders.keys().any(|function| !inlined.contains(function)) {
            holders.retain(|function, _| !inlined.contains(function));
        }
        let refused = holders.into_iter().filter_map(|(function, decisions)| {
            let refusals = decisions.into_iter().map(|(count, refusal)| {
                let (site, function) = (site.clone(), function.clone());
                Some(Remark { site, function, count, reason: refusal?, is_between_files: false })
            });
            // If the link had the callee's code, its reason is the later one.
            let refusals = refusals.collect::<Option<Vec<_>>>()?.into_iter();
            refusals.max_by_key(|it| (!it.lacks_definition(), it.count, it.reason.clone()))
        });
        let refused = Vec::from_iter(refused);
        // The functions that were inlined hold the same executions as their callers.
        let counts = refused.iter().filter(|it| !inlined.contains(&it.function));
        let sum = counts.fold(0, |sum, it| it.count.saturating_add(sum));
        let hottest = refused.into_iter().max_by_key(|it| it.count);
        remarks.extend(hottest.map(|it| Remark { count: sum.max(it.count), ..it }));
    }
    remarks.sort_by_key(|remark| std::cmp::Reverse(remark.count));
    remarks
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each row is a caller, a line, a callee, a count and a refusal.
    fn settled(rows: &[(&str, u32, &str, u64, Option<&str>)]) -> Vec<(u32, u64, String)> {
        let decisions = rows.iter().map(|&(function, line, callee, count, refusal)| Decision {
            site: Site { file: "a.c".into(), line, column: 1, callee: Some(callee.into()) },
            function: function.into(),
            count,
            refusal: refusal.map(Into::into),
        });
        let remarks = settle(decisions.collect()).into_iter();
        remarks.map(|it| (it.site.line, it.count, it.reason)).collect()
    }

    const UNSEEN: Option<&str> = Some("its definition is unavailable");

    #[test]
    fn the_link_has_the_last_word() {
        let rows = [
            ("f", 1, "g", 9, UNSEEN),
            ("f.llvm.7", 1, "g", 9, None),
            ("f", 2, "h", 5, Some("too costly")),
            ("f", 2, "h", 5, UNSEEN),
        ];
        assert_eq!(settled(&rows), [(2, 5, "too costly".into())]);
    }

    #[test]
    fn a_call_counts_where_its_function_was_inlined() {
        let rows = [
            ("f", 1, "g", 100, Some("too costly")),
            ("a", 8, "f", 60, None),
            ("a", 1, "g", 60, None),
            ("b", 9, "f", 25, None),
            ("b", 1, "g", 25, Some("too costly")),
            ("c", 9, "f", 15, None),
            ("c", 1, "g", 15, Some("too costly")),
            ("f", 2, "h", 70, UNSEEN),
        ];
        let expected = [(2, 70, UNSEEN.unwrap().into()), (1, 40, "too costly".into())];
        assert_eq!(settled(&rows), expected);
    }
}
