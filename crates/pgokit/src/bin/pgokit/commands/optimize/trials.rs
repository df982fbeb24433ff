//! What `--tune` tried, and the settings that repeat its winner.

use std::io::{self, Write};

use pgokit_workflow::optimize::{Lto, Recipe, Trial, Variant, Verdict};

use super::plan::Plan;
use super::summary::verdict;
use super::table;

pub(super) struct Search {
    pub(super) trials: Vec<Trial>,
    /// What is delivered. Unless it is confirmed, that is what the search started from.
    pub(super) winner: Variant,
    pub(super) is_confirmed: bool,
    /// The user's own arguments for BOLT, which a new `bolt-arg` must keep.
    bolt_arguments: Vec<String>,
}

impl Search {
    pub(super) fn new(trials: Vec<Trial>, winner: Option<&Variant>, plan: &Plan) -> Self {
        let start = || Variant { recipe: plan.recipe.clone(), bolt: None };
        let (is_confirmed, bolt_arguments) = (winner.is_some(), plan.bolt_arguments.clone());
        Self { trials, winner: winner.cloned().unwrap_or_else(start), is_confirmed, bolt_arguments }
    }

    /// The lines for the `[optimize]` table.
    pub(super) fn settings(&self) -> Vec<String> {
        let Recipe { compiler, lto, codegen_units, second_pass, vtables } = &self.winner.recipe;
        // JSON's strings and arrays of them are TOML's too.
        let written = |value: serde_json::Value| value.to_string();
        let options = self.winner.bolt.as_ref().filter(|options| !options.is_empty());
        let values = [
            ("tune", Some("false".into())),
            ("compiler", compiler.as_deref().map(|name| written(name.into()))),
            ("lto", lto.map(|lto| written(if lto == Lto::Thin { "thin" } else { "full" }.into()))),
            ("codegen-units", codegen_units.map(|count| count.to_string())),
            ("vtables", vtables.then(|| "true".into())),
            ("second-pass", second_pass.then(|| "true".into())),
            ("bolt", Some(self.winner.bolt.is_some().to_string())),
            (
                "bolt-arg",
                options.map(|it| written([&it[..], &self.bolt_arguments].concat().into())),
            ),
        ];
        values.into_iter().filter_map(|(key, value)| Some(format!("{key} = {}", value?))).collect()
    }

    pub(super) fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let headings = vec![["Recipe", "Runs", "Result"].map(String::from).into()];
        table::write(out, &[headings, self.rows()].concat())
    }

    /// The recipe, the runs and the result of each trial.
    pub(super) fn rows(&self) -> Vec<Vec<String>> {
        let mut rows = Vec::new();
        for Trial { variant, verdict: outcome } in &self.trials {
            let (runs, result) = match outcome {
                Verdict::Timed { against, speedup, runs, leads } => {
                    let lead = if *leads { "; takes the lead" } else { "" };
                    (runs.to_string(), verdict(*speedup, &format!("\"{against}\"")) + lead)
                }
                Verdict::Refused(reason) => ("-".into(), format!("refused: {reason}")),
                Verdict::OutOfTime => ("-".into(), "no time in --tune-budget".into()),
            };
            rows.push(vec![variant.to_string(), runs, result]);
        }
        rows
    }

    pub(super) fn write_settings(&self, out: &mut dyn Write) -> io::Result<()> {
        match self.is_confirmed {
            true => writeln!(out, "The winner is \"{}\".", self.winner)?,
            false => writeln!(out, "Nothing beat \"{}\" beyond noise.", self.winner)?,
        }
        writeln!(out, "These lines of pgokit.toml repeat it with no search:\n\n[optimize]")?;
        self.settings().iter().try_for_each(|line| writeln!(out, "{line}"))
    }
}
