//! `overlap --sample`.

use std::io::{self, Write};

use pgokit_profdata::NameHash;
use pgokit_profdata::summary::CUTOFF_SCALE;
use pgokit_sampleprof::overlap::{FunctionOverlap, Overlap, Side, overlap};
use pgokit_sampleprof::{KindConflict, Name, Profile};

use super::{Args, json};
use crate::flags::format::Format;
use crate::output::columns::{Columns, percent};
use crate::output::diagnostics::Failure;
use crate::output::files;
use crate::output::naming::Naming;

const DETAILS: Columns<9> = Columns([
    ("Base weight", 0),
    ("Test weight", 15),
    ("Similarity", 30),
    ("Overlap", 43),
    ("Base unique", 53),
    ("Test unique", 67),
    ("Base samples", 81),
    ("Test samples", 96),
    ("Function name", 111),
]);

pub(super) fn run(args: &Args) -> Result<(), Failure> {
    let (base, test) = (args.reading.read(&args.base)?, args.reading.read(&args.test)?);
    KindConflict::check("compare", (&args.base, base.traits), (&args.test, test.traits))?;
    let [base, test] = [&base, &test].map(|profile| Side {
        profile,
        hot_threshold: args.hotness.threshold(|cutoff| profile.threshold(cutoff)),
    });
    let mut result = overlap(base, test);
    let view = View { args, test: test.profile, naming: Naming { demangle: args.demangle } };
    result.details.retain(|detail| view.asks_for(detail));
    match args.format {
        Format::Json => {
            files::write_json(&args.output, &json::samples(args, view.naming, view.test, &result))
        }
        Format::Text => files::write(&args.output, |out| view.text(&result, out)),
    }
}

struct View<'a> {
    args: &'a Args,
    test: &'a Profile,
    naming: Naming,
}

impl View<'_> {
    fn asks_for(&self, detail: &FunctionOverlap) -> bool {
        let least_similarity = self.args.similarity_cutoff as f64 / f64::from(CUTOFF_SCALE);
        let is_named = |filter: &str| {
            let (names, context) = (&self.test.names, &detail.function.context);
            let contains = |text: &[u8]| Naming { demangle: false }.matches(text, Some(filter));
            names.get(detail.function.name()) == Name::Hash(NameHash::of(filter.as_bytes()))
                || contains(&self.test.context_text(context))
                || self.naming.demangle && contains(&self.naming.context(names, context))
        };
        self.args.value_cutoff.is_some_and(|cutoff| detail.max_samples >= cutoff)
            || detail.is_matched
                && (detail.similarity < least_similarity
                    || self.args.function.as_deref().is_some_and(is_named))
    }

    fn text(&self, result: &Overlap, out: &mut dyn Write) -> io::Result<()> {
        let paths = [self.args.base.display(), self.args.test.display()];
        if result.sums.samples.contains(&0) {
            let mut empty = paths.iter().zip(result.sums.samples).filter(|&(_, sum)| sum == 0);
            return empty.try_for_each(|(path, _)| {
                writeln!(out, "Sum of sample counts for profile {path} is 0.")
            });
        }
        let [base, test] = paths;
        writeln!(
            out,
            "Profile overlap information for base_profile: {base} and test_profile: {test}"
        )?;
        program_text(result, out)?;
        if result.details.is_empty() {
            return Ok(());
        }
        writeln!(out, "Function-level details:")?;
        DETAILS.heading(out)?;
        for FunctionOverlap { function, weights, similarity, sums, .. } in &result.details {
            let share = |share: f64| percent(Some(share), 2).into_bytes();
            let unique = sums.unique_shares();
            let cells = [
                share(weights[0]),
                share(weights[1]),
                share(*similarity),
                share(sums.overlap()),
                share(unique[0]),
                share(unique[1]),
                sums.samples[0].to_string().into(),
                sums.samples[1].to_string().into(),
                self.naming.context(&self.test.names, &function.context),
            ];
            DETAILS.row(cells, out)?;
        }
        Ok(())
    }
}

fn program_text(result: &Overlap, out: &mut dyn Write) -> io::Result<()> {
    const SIDES: [&str; 2] = ["base", "test"];
    let share = |share: f64| percent(Some(share), 3);
    writeln!(out, "Program level:")?;
    writeln!(out, "  Whole program profile similarity: {}", share(result.similarity))?;
    writeln!(out, "  Whole program sample overlap: {}", share(result.sums.overlap()))?;
    for (side, unique) in SIDES.into_iter().zip(result.sums.unique_shares()) {
        writeln!(out, "    percentage of samples unique in {side} profile: {}", share(unique))?;
    }
    for (side, samples) in SIDES.into_iter().zip(result.sums.samples) {
        writeln!(out, "    total samples in {side} profile: {samples}")?;
    }
    for (title, things, census) in [
        ("Function", "functions", result.functions),
        ("Hot-function", "hot functions", result.hot_functions),
        ("Hot-block", "hot blocks", result.hot_blocks),
    ] {
        writeln!(out, "  {title} overlap: {}", percent(census.overlap(), 3))?;
        writeln!(out, "    overlap {things}: {}", census.both)?;
        writeln!(out, "    {things} unique in base profile: {}", census.only_in_base)?;
        writeln!(out, "    {things} unique in test profile: {}", census.only_in_test)?;
    }
    Ok(())
}
