//! What a run ends with, and the table that shows it.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pgokit_stale::Percent;
use pgokit_workflow::optimize::{BoltOutcome, Interval, Kind, Share, Timings};

/// A part is absent if its phase did not run.
#[derive(Default)]
pub(super) struct Summary {
    pub(super) work_dir: PathBuf,
    pub(super) raw_profiles: Option<PathBuf>,
    pub(super) profile: Option<PathBuf>,
    pub(super) share: Option<Share>,
    pub(super) bolt: Option<BoltOutcome>,
    /// The plain program's are first.
    pub(super) timings: Vec<Timings>,
    pub(super) program: Option<(Kind, PathBuf)>,
}

impl Summary {
    pub(super) fn new(work_dir: &Path) -> Self {
        Self { work_dir: work_dir.to_owned(), ..Self::default() }
    }

    /// Each program, with those that it is compared with.
    pub(super) fn comparisons(&self) -> impl Iterator<Item = (&Timings, &[Timings])> {
        self.timings.iter().enumerate().map(|(index, it)| (it, &self.timings[..index]))
    }

    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let here = env::current_dir().unwrap_or_default();
        let short = |path: &Path| path.strip_prefix(&here).unwrap_or(path).display().to_string();
        let mut rows = Vec::new();
        if let Some((kind, path)) = &self.program {
            rows.push(("Program", format!("{} ({})", short(path), kind.adjective())));
        }
        match (&self.profile, &self.raw_profiles) {
            (Some(path), _) => rows.push(("Profile", short(path))),
            (None, Some(path)) => rows.push(("Profiles", short(path))),
            (None, None) => {}
        }
        if let Some(Share { applied_counts, counts, applied_functions, functions }) = self.share {
            let share = Percent::of(applied_counts, counts).shown(0);
            let functions = format!("{applied_functions} of the {functions} functions that ran");
            rows.push(("Applied", format!("{share} of the counts, in {functions}")));
        }
        if let Some(BoltOutcome { source, files }) = &self.bolt {
            let (profiled_functions, functions) = (files[0].profiled_functions, files[0].functions);
            let text =
                format!("{profiled_functions} of {functions} functions profiled, from {source}");
            rows.push(("BOLT", text));
        }
        for (label, text) in &rows {
            writeln!(out, "{label:<10}{text}")?;
        }
        let Some(plain) = self.timings.first() else { return Ok(()) };

        let gap = if rows.is_empty() { "" } else { "\n" };
        writeln!(
            out,
            "{gap}Wall time in {} interleaved runs, with 95% intervals",
            plain.seconds.len()
        )?;
        let (unit, scale) = if plain.time().estimate < 1.0 { ("ms", 1e3) } else { ("s", 1.0) };
        let time = |timings: &Timings| {
            let Interval { estimate, low, high } = timings.time();
            let digits = if plain.time().estimate * scale < 10.0 { 3 } else { 1 };
            let [estimate, low, high] =
                [estimate, low, high].map(|it| format!("{:.digits$}", it * scale));
            format!("{estimate} {unit} ({low} to {high})")
        };
        let width = self.timings.iter().map(|it| time(it).len()).max().unwrap_or(0);
        for (timings, baselines) in self.comparisons() {
            let mut start = format!("{:<10}{:>width$}", timings.kind.adjective(), time(timings));
            if baselines.is_empty() {
                writeln!(out, "{start}")?;
            }
            for baseline in baselines {
                writeln!(
                    out,
                    "{start}  {}",
                    verdict(timings.speedup_over(baseline), baseline.kind)
                )?;
                start = " ".repeat(start.len());
            }
        }
        Ok(())
    }
}

fn verdict(speedup: Interval, baseline: Kind) -> String {
    let Interval { estimate, low, high } = speedup;
    let baseline = baseline.adjective();
    match estimate {
        _ if speedup.is_within_noise() => {
            format!("within noise of {baseline} ({low:.3}x to {high:.3}x as fast)")
        }
        1.0.. => format!("{estimate:.3}x faster than {baseline} ({low:.3} to {high:.3})"),
        _ => {
            let [estimate, low, high] = [estimate, high, low].map(f64::recip);
            format!("{estimate:.3}x slower than {baseline} ({low:.3} to {high:.3})")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_table_tells_a_gain_a_loss_and_noise_apart() {
        let timings = |kind, seconds: [f64; 3]| Timings { kind, seconds: seconds.into() };
        let summary = Summary {
            timings: vec![
                timings(Kind::Plain, [2.0, 4.0, 2.0]),
                timings(Kind::Pgo, [1.0, 2.0, 1.0]),
                timings(Kind::Bolt, [2.1, 3.9, 2.0]),
            ],
            ..Summary::default()
        };
        let mut text = Vec::new();
        summary.write(&mut text).unwrap();
        let text = String::from_utf8(text).unwrap();
        let lines: Vec<_> = text.lines().collect();
        assert!(lines[2].ends_with("2.000x faster than plain (2.000 to 2.000)"), "{text}");
        assert!(lines[3].contains("within noise of plain"), "{text}");
        assert!(lines[4].contains("2.016x slower than PGO"), "{text}");
    }
}
