//! `--function` and `--no-function`.

use std::io::{self, Write};

use pgokit_profdata::NameHash;
use pgokit_profdata::merge::Merged;
use pgokit_sampleprof::{Name, Profile};
use regex::bytes::{Regex, RegexBuilder};

use super::Args;
use crate::output::diagnostics::Failure;

struct Pattern {
    regex: Regex,
    /// That of the pattern itself, which is all that an MD5 name can be compared with.
    hash: NameHash,
}

impl Pattern {
    fn new(flag: &str, pattern: Option<&str>) -> Result<Option<Self>, Failure> {
        let Some(pattern) = pattern.filter(|pattern| !pattern.is_empty()) else { return Ok(None) };
        // No regular expression starts with `?`, but MSVC's mangled names do.
        let expression = if pattern.starts_with('?') { &regex::escape(pattern) } else { pattern };
        let regex = RegexBuilder::new(expression).unicode(false).build().map_err(|error| {
            Failure::new(
                format!("{flag}: {error}"),
                "put a backslash before punctuation that is part of a name",
            )
        })?;
        Ok(Some(Self { regex, hash: NameHash::of(pattern.as_bytes()) }))
    }
}

pub(super) struct Filter {
    keep: Option<Pattern>,
    drop: Option<Pattern>,
}

impl Filter {
    pub(super) fn new(args: &Args) -> Result<Self, Failure> {
        Ok(Self {
            keep: Pattern::new("--function", args.function.as_deref())?,
            drop: Pattern::new("--no-function", args.no_function.as_deref())?,
        })
    }

    fn is_empty(&self) -> bool {
        self.keep.is_none() && self.drop.is_none()
    }

    fn keeps(&self, matches: impl Fn(&Pattern) -> bool) -> bool {
        self.keep.as_ref().is_none_or(&matches) && !self.drop.as_ref().is_some_and(&matches)
    }

    pub(super) fn apply(&self, merged: &mut Merged) {
        if self.is_empty() {
            return;
        }
        let before = merged.name_count();
        merged.retain_names(|function| self.keeps(|it| it.regex.is_match(function.name())));
        tally(before, merged.name_count());
    }

    /// Patterns match anywhere in a context.
    pub(super) fn apply_to_samples(&self, profile: &mut Profile) {
        if self.is_empty() {
            return;
        }
        let mut functions = std::mem::take(&mut profile.functions);
        let before = functions.len();
        functions.retain(|function| {
            let text = profile.context_text(&function.context);
            let alone = (function.context.len() == 1).then(|| profile.names.get(function.name()));
            self.keeps(|it| it.regex.is_match(&text) || alone == Some(Name::Hash(it.hash)))
        });
        tally(before, functions.len());
        profile.functions = functions;
    }
}

fn tally(before: usize, after: usize) {
    let removed = before - after;
    // There is nowhere to report a failure of standard error itself.
    let _ = writeln!(
        io::stderr(),
        "{removed} of {before} functions in the original profile are filtered."
    );
}
