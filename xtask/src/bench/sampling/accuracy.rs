//! How near a sampled profile is to the full one, as LLVM's own tool reads them.

use std::collections::HashMap;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::bench::merge::RIVAL;
use crate::process;

/// Of the things that ran, how many a profile says did not.
#[derive(Clone, Copy, Default)]
pub(super) struct Zeros {
    pub(super) missed: usize,
    pub(super) ran: usize,
}

impl Zeros {
    fn add(&mut self, ran: bool, counted: bool) {
        self.ran += usize::from(ran);
        self.missed += usize::from(ran && !counted);
    }

    pub(super) fn percent(self) -> f64 {
        100.0 * self.missed as f64 / self.ran as f64
    }
}

pub(super) struct Accuracy {
    /// Overlaps in percent. The two of values are absent if the program has no such site.
    pub(super) edges: f64,
    pub(super) targets: Option<f64>,
    pub(super) sizes: Option<f64>,
    pub(super) functions: Zeros,
    pub(super) counters: Zeros,
}

pub(super) fn compare(full: &Path, sampled: &Path) -> Result<Accuracy> {
    let report = process::read(Command::new(RIVAL).arg("overlap").args([full, sampled]))?;
    let overlap = |kind: &str| {
        let (_, rest) = report.split_once(&format!("{kind} profile overlap: "))?;
        rest.split_once('%')?.0.parse().ok()
    };

    let (full, sampled) = (counters(full)?, counters(sampled)?);
    let (mut functions, mut zeros) = (Zeros::default(), Zeros::default());
    for (function, exact) in &full {
        // The linker may have discarded a function that never ran.
        let estimate = sampled.get(function).map_or(&[][..], Vec::as_slice);
        let any = |counts: &[u64]| counts.iter().any(|&count| count > 0);
        functions.add(any(exact), any(estimate));
        for (index, &count) in exact.iter().enumerate() {
            zeros.add(count > 0, estimate.get(index).is_some_and(|&count| count > 0));
        }
    }
    ensure!(functions.ran > 0, "the full profile is empty");
    Ok(Accuracy {
        edges: overlap("Edge").context("llvm-profdata printed no edge overlap")?,
        targets: overlap("IndirectCall"),
        sizes: overlap("MemOP"),
        functions,
        counters: zeros,
    })
}

/// The counters of each function, by its name and hash.
fn counters(profile: &Path) -> Result<HashMap<[String; 2], Vec<u64>>> {
    let text =
        process::read(Command::new(RIVAL).args(["merge", "--text", "-o", "-"]).arg(profile))?;
    let record = |record: &str| {
        let mut lines = record.lines().filter(|line| !line.starts_with(['#', ':']));
        let key = [lines.next()?.to_owned(), lines.next()?.to_owned()];
        let length = lines.next()?.parse().ok()?;
        Some((key, lines.take(length).map(|line| line.parse().ok()).collect::<Option<_>>()?))
    };
    let records = text.split("\n\n").map(record).collect::<Option<_>>();
    records.with_context(|| format!("cannot read the text of {}", profile.display()))
}
