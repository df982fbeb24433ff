//! What a run ends with, and the table that shows it.

use std::env;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pgokit_stale::Percent;
use pgokit_workflow::optimize::{
    BoltFile, BoltOutcome, Checked, Interval, Kind, Product, ProductFile, Repair, Share, Timings,
    Tuned,
};

use super::plan::Plan;
use super::table;
use super::trials::Search;

/// A part is absent if its phase did not run.
#[derive(Default)]
pub(super) struct Summary {
    pub(super) work_dir: PathBuf,
    pub(super) raw_profiles: Option<PathBuf>,
    pub(super) profile: Option<PathBuf>,
    /// How many of the recordings' samples were in the program and its libraries.
    pub(super) samples: Option<u64>,
    pub(super) share: Option<Share>,
    pub(super) repair: Option<Repair>,
    pub(super) repaired_profile: Option<PathBuf>,
    pub(super) bolt: Option<BoltOutcome>,
    pub(super) search: Option<Search>,
    pub(super) checks: Vec<Checked>,
    /// The plain program's are first.
    pub(super) timings: Vec<Timings>,
    /// The programs that were too slow to deliver.
    pub(super) rejected: Vec<Kind>,
    pub(super) product: Option<Product>,
    pub(super) report: Option<PathBuf>,
}

impl Summary {
    pub(super) fn new(work_dir: &Path) -> Self {
        Self { work_dir: work_dir.to_owned(), ..Self::default() }
    }

    pub(super) fn add_search(&mut self, tuned: Tuned, plan: &Plan) {
        let Tuned { checked, trials, winner, timings } = tuned;
        self.checks.push(checked);
        self.timings = timings;
        self.search = Some(Search::new(trials, winner.as_ref().map(|it| &it.variant), plan));
        if let Some(winner) = winner {
            (self.share, self.repair, self.bolt) = (Some(winner.share), winner.repair, winner.bolt);
        }
    }

    /// Each program, with those that it is compared with.
    pub(super) fn comparisons(&self) -> impl Iterator<Item = (&Timings, &[Timings])> {
        self.timings.iter().enumerate().map(|(index, it)| (it, &self.timings[..index]))
    }

    /// That of the delivered program over the plain one, if they were timed.
    pub(super) fn speedup(&self) -> Option<Interval> {
        let (kind, (plain, others)) = (self.product.as_ref()?.kind, self.timings.split_first()?);
        others.iter().find(|it| it.kind == kind).map(|it| it.speedup_over(plain))
    }

    /// What BOLT made of a file, if it rewrote that.
    pub(super) fn rewriting(&self, file: &ProductFile) -> Option<&BoltFile> {
        self.bolt.as_ref()?.files.iter().find(|it| it.place == file.place)
    }

    pub(super) fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut parts = [const { Vec::new() }; 5];
        self.write_facts(&mut parts[0])?;
        self.write_files(&mut parts[1])?;
        self.search.iter().try_for_each(|search| search.write_table(&mut parts[2]))?;
        self.write_times(&mut parts[3])?;
        self.search.iter().try_for_each(|search| search.write_settings(&mut parts[4]))?;
        out.write_all(&Vec::from_iter(parts.into_iter().filter(|it| !it.is_empty())).join(&b'\n'))
    }

    fn write_facts(&self, out: &mut dyn Write) -> io::Result<()> {
        let report = self.report.iter().map(|path| ("Report", short(path)));
        let mut rows = self.facts().into_iter().chain(report);
        rows.try_for_each(|(label, text)| writeln!(out, "{label:<10}{text}"))
    }

    /// Each has a label, unless it continues the one before.
    pub(super) fn facts(&self) -> Vec<(&'static str, String)> {
        let mut rows = Vec::new();
        if let Some(Product { kind, files, compilers, .. }) = &self.product {
            rows.push(("Program", format!("{} ({})", short(&files[0].path), kind.adjective())));
            rows.extend((!compilers.is_empty()).then(|| ("Compiler", compilers.join(", "))));
        }
        match (&self.profile, &self.raw_profiles) {
            (Some(path), _) => rows.push(("Profile", short(path))),
            (None, Some(path)) => rows.push(("Profiles", short(path))),
            (None, None) => {}
        }
        rows.extend(self.samples.map(|count| ("Samples", count.to_string())));
        if let Some(Share { applied_counts, counts, applied_functions, functions }) = self.share {
            let share = |part| Percent::of(part, counts).shown(0);
            let functions = format!("{applied_functions} of the {functions} functions that ran");
            rows.push((
                "Applied",
                format!("{} of the counts, in {functions}", share(applied_counts)),
            ));
            if let Some(Repair { inferred_counts, inferred_functions, .. }) = self.repair {
                let (exact, inferred) =
                    (share(applied_counts.saturating_sub(inferred_counts)), share(inferred_counts));
                let plural = if inferred_functions == 1 { "" } else { "s" };
                rows.push(("Repaired", format!("{exact} exact, and {inferred} inferred in {inferred_functions} changed function{plural}")));
            }
        }
        rows.extend(
            self.repaired_profile
                .iter()
                .map(|path| ("", format!("the repaired profile is {}", short(path)))),
        );
        let uncounted = self.product.as_ref().map(|it| &it.uncounted).filter(|it| !it.is_empty());
        rows.extend(uncounted.map(|names| ("Uncounted", names.join(", "))));
        if let Some(BoltOutcome { source, files }) = &self.bolt {
            let profiled: u64 = files.iter().map(|file| file.profiled_functions).sum();
            let functions: u64 = files.iter().map(|file| file.functions).sum();
            rows.push((
                "BOLT",
                format!("{profiled} of {functions} functions profiled, from {source}"),
            ));
        }
        rows.extend(self.checks.iter().map(|&check| ("Checked", checked(check).to_owned())));
        if self.checks.is_empty()
            && self.product.as_ref().is_some_and(|it| !it.kind.is_for_training())
        {
            rows.push((
                "Checked",
                "the result was not run; --check takes a command for that".into(),
            ));
        }
        rows
    }

    fn write_files(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(Product { files, .. }) = &self.product else { return Ok(()) };
        let kinds = || files[0].sizes.iter().map(|&(kind, _)| kind);
        let header = ["File".to_owned()]
            .into_iter()
            .chain(kinds().map(|it| format!("Size, {}", it.adjective())));
        let mut rows =
            vec![Vec::from_iter(header.chain(self.bolt.iter().map(|_| "BOLT's functions".into())))];
        for file in files {
            let size = |kind| {
                file.sizes.iter().find(|it| it.0 == kind).map_or("-".into(), |it| bytes(it.1))
            };
            let functions = self.bolt.as_ref().map(|_| match self.rewriting(file) {
                Some(it) => format!("{} of {}", it.profiled_functions, it.functions),
                None => "not rewritten".into(),
            });
            rows.push(
                [short(&file.path)].into_iter().chain(kinds().map(size)).chain(functions).collect(),
            );
        }
        table::write(out, &rows)
    }

    fn write_times(&self, out: &mut dyn Write) -> io::Result<()> {
        let Some(plain) = self.timings.first() else { return Ok(()) };

        writeln!(out, "Wall time in {} interleaved runs, with 95% intervals", plain.seconds.len())?;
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
                    verdict(timings.speedup_over(baseline), baseline.kind.adjective())
                )?;
                start = " ".repeat(start.len());
            }
        }
        Ok(())
    }
}

fn short(path: &Path) -> String {
    let here = env::current_dir().unwrap_or_default();
    path.strip_prefix(&here).unwrap_or(path).display().to_string()
}

pub(super) fn bytes(count: u64) -> String {
    match count as f64 {
        count @ ..1e6 => format!("{:.1} kB", count / 1e3),
        count => format!("{:.2} MB", count / 1e6),
    }
}

fn checked(check: Checked) -> &'static str {
    match check {
        Checked::SameOutput => {
            "the benchmark has the same status and output as on the plain program"
        }
        Checked::SameSteadyLines => {
            "the benchmark has the same status and output as on the plain program; what varies between plain runs is not compared"
        }
        Checked::SameStatus => {
            "the benchmark has the same status as on the plain program; its output varies between plain runs, and is not compared"
        }
        Checked::PassesCheck => "the check succeeds on it",
        Checked::PassesTraining => {
            "the training command succeeds on it; --bench would compare outputs too"
        }
        Checked::Unrepeatable => "not checked, since the training command cannot be repeated",
        Checked::Missed => "the command that was to check the result did not run it",
    }
}

pub(super) fn verdict(speedup: Interval, baseline: &str) -> String {
    let Interval { estimate, low, high } = speedup;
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
