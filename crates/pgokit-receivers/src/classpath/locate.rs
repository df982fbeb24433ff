//! Giving sites their lines, where the class on the path can be the one that was profiled.

use std::collections::BTreeSet;

use super::class_file::Method;
use super::search::Classes;
use super::{Class, Warning, bytecode};
use crate::{Function, Language, Location, Profile};

/// Splits the name of a Java method that has sites into `pkg.Class` and `name(descriptor)`.
pub(super) fn class_and_method(function: &Function) -> Option<(&str, &str)> {
    let has_java_sites = function.language == Language::Java && !function.sites.is_empty();
    function.name.split_once("::").filter(|_| has_java_sites)
}

/// The location of each of a function's sites, in their order.
type Lines = Vec<Option<Location>>;

/// Names, sorted so that a warning's example does not depend on the order of a search.
#[derive(Default)]
struct Findings {
    any_found: bool,
    absent: BTreeSet<String>,
    unreadable: BTreeSet<String>,
    other_version: BTreeSet<String>,
    no_lines: BTreeSet<String>,
    ambiguous: BTreeSet<String>,
}

/// `failures` are those of archives, which share a warning with those of classes.
pub(super) fn sites(
    profile: &mut Profile,
    classes: &Classes,
    failures: Vec<String>,
) -> Vec<Warning> {
    let mut findings =
        Findings { unreadable: failures.into_iter().collect(), ..Default::default() };
    // One site that does not fit rules out the whole method, so all are judged at the first.
    let mut lines = Lines::new().into_iter();
    profile.locate(|function, site| {
        if function.sites.first().is_some_and(|first| std::ptr::eq(first, site)) {
            lines = findings.lines(function, classes).unwrap_or_default().into_iter();
        }
        lines.next().flatten()
    });
    findings.warnings()
}

/// Whether everything that the profile counted lies where this code has an instruction for it.
fn fits(method: &Method, function: &Function) -> bool {
    let branches = function.branches.iter().map(|branch| branch.index);
    let mut jumps = branches.chain(function.switches.iter().map(|switch| switch.index));
    let mut sites = function.sites.iter();
    sites.all(|site| method.opcode(site.index).is_some_and(|op| bytecode::records(op, site)))
        && jumps.all(|index| method.opcode(index).is_some())
}

/// `None` if the class was compiled without debugging information.
fn lines_in(class: &Class, method: &Method, function: &Function) -> Option<Lines> {
    let file = class.source_path().filter(|_| method.has_lines())?;
    let place = |index| Some(Location { line: method.line(index)?, file: file.clone() });
    Some(function.sites.iter().map(|site| place(site.index)).collect())
}

impl Findings {
    fn lines(&mut self, function: &Function, classes: &Classes) -> Option<Lines> {
        let (name, signature) = class_and_method(function)?;
        let versions = classes.get(name)?;
        if versions.is_empty() {
            self.absent.insert(name.to_owned());
            return None;
        }
        self.any_found = true;
        let mut answers = Vec::new();
        for version in versions {
            let class = version.as_ref().map_err(|e| self.unreadable.insert(e.clone())).ok()?;
            let method = class.method(signature).filter(|method| fits(method, function));
            answers.extend(method.map(|method| lines_in(class, method, function)));
        }
        // A profile does not say which release of Java ran, so the versions that fit must agree.
        answers.dedup();
        match &mut answers[..] {
            [Some(lines)] => return Some(std::mem::take(lines)),
            [None] => self.no_lines.insert(name.to_owned()),
            [] => self.other_version.insert(function.name.clone()),
            _ => self.ambiguous.insert(function.name.clone()),
        };
        None
    }

    fn warnings(self) -> Vec<Warning> {
        let summary = |mut names: BTreeSet<String>, warning: fn(usize, String) -> Warning| {
            Some(warning(names.len(), names.pop_first()?))
        };
        let warnings = [
            summary(self.absent, |_, first| Warning::NoClasses { first })
                .filter(|_| !self.any_found),
            summary(self.unreadable, |count, first| Warning::Unreadable { count, first }),
            summary(self.other_version, |count, first| Warning::OtherVersion { count, first }),
            summary(self.no_lines, |count, first| Warning::NoLines { count, first }),
            summary(self.ambiguous, |count, first| Warning::Ambiguous { count, first }),
        ];
        warnings.into_iter().flatten().collect()
    }
}
