//! `overlap --sample`.

use std::io::{self, Write};

use pgokit_profdata::NameHash;
use pgokit_profdata::summary::CUTOFF_SCALE;
use pgokit_sampleprof::overlap::{Census, FunctionOverlap, Overlap, Side, Sums, overlap};
use pgokit_sampleprof::{KindConflict, Name, Profile};
use serde_json::{Value, json};

use super::Args;
use crate::cli::Format;
use crate::columns::{Columns, percent};
use crate::diagnostics::Failure;
use crate::files;
use crate::naming::Naming;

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
        Format::Json => files::write_json(&args.output, &view.json(&result)),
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

    /// These fields are a promise; docs/json.md lists them.
    fn json(&self, result: &Overlap) -> Value {
        let census = |it: Census| {
            json!({
                "overlap": it.overlap(),
                "both": it.both,
                "only_in_base": it.only_in_base,
                "only_in_test": it.only_in_test,
            })
        };
        let function = |detail: &FunctionOverlap| {
            let context = || self.test.context_text(&detail.function.context);
            let mut fields = figures(detail.similarity, &detail.sums);
            fields["base_weight"] = detail.weights[0].into();
            fields["test_weight"] = detail.weights[1].into();
            fields["in_base"] = detail.is_matched.into();
            fields["context"] = (self.test.traits.contexts)
                .then(|| String::from_utf8_lossy(&context()).into_owned())
                .into();
            self.naming.json(Some(&self.test.names.get(detail.function.name()).bytes()), fields)
        };
        let mut object = figures(result.similarity, &result.sums);
        object["kind"] = "sample".into();
        object["base"] = self.args.base.to_string_lossy().into();
        object["test"] = self.args.test.to_string_lossy().into();
        object["all_functions"] = census(result.functions);
        object["hot_functions"] = census(result.hot_functions);
        object["hot_blocks"] = census(result.hot_blocks);
        object["functions"] = result.details.iter().map(function).collect();
        object
    }
}

fn figures(similarity: f64, sums: &Sums) -> Value {
    let [base, test] = sums.samples.map(|sum| u64::try_from(sum).unwrap_or(u64::MAX));
    let [base_unique, test_unique] = sums.unique_shares();
    json!({
        "similarity": similarity,
        "overlap": sums.overlap(),
        "base_samples": base,
        "test_samples": test,
        "base_unique": base_unique,
        "test_unique": test_unique,
    })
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
