//! Runs the benchmark on a build, and compares what it does with the plain build's.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use super::Checked;
use super::output::{Expected, Printed};
use crate::optimize::bench::Benchmark;
use crate::optimize::stage::{Kind, Stage};
use crate::optimize::{Error, Optimizer};

const FOLDER: &str = "check";
const STREAMS: [&str; 2] = ["output", "error"];

/// A line may be equal in two plain runs by chance, as a rounded time is. A difference stands only
/// once this many more in a row have shown nothing new to vary.
const SETTLED: usize = 5;
/// Output that has not settled after this many more runs is random throughout.
const MOST_RUNS: usize = 25;

/// What the plain program does under the benchmark.
pub(in crate::optimize) struct Reference {
    pub(in crate::optimize) plain: Stage,
    pub(in crate::optimize) benchmark: Benchmark,
    /// The time of one run.
    pub(in crate::optimize) time: Duration,
    expected: [Expected; 2],
}

impl Reference {
    /// How much of the output the comparisons have covered.
    pub(in crate::optimize) fn coverage(&self) -> Checked {
        match (self.expected.iter().any(Expected::varies), &self.expected) {
            (false, _) => Checked::SameOutput,
            (true, [out, _]) if out.varies() && !out.has_steady_lines() => Checked::SameStatus,
            (true, _) => Checked::SameSteadyLines,
        }
    }
}

impl Optimizer {
    /// Runs `command` twice on the plain program.
    pub(in crate::optimize) fn reference(&mut self, command: &str) -> Result<Reference, Error> {
        let plain = Stage::load(&self.work, Kind::Plain)?;
        self.work.empty_folder(FOLDER)?;
        let mut benchmark = Benchmark::new(command);
        let (first, slow) = self.capture(&benchmark, &plain)?;
        let (second, time) = self.capture(&benchmark, &plain)?;
        benchmark.expect(slow.max(time));
        let mut expected = first.map(Expected::new);
        for (expected, run) in expected.iter_mut().zip(&second) {
            expected.narrow(run);
        }
        Ok(Reference { plain, benchmark, time, expected })
    }

    /// Fails if `stage` does not do what the plain program does.
    pub(in crate::optimize) fn compare(
        &mut self,
        reference: &mut Reference,
        stage: &Stage,
    ) -> Result<(), Error> {
        let (printed, _) = self.capture(&reference.benchmark, stage)?;
        let (mut runs, mut quiet) = (0, [0; 2]);
        while let Some(stream) = (0..2).find(|&it| !reference.expected[it].accepts(&printed[it])) {
            if quiet[stream] >= SETTLED {
                return Err(self.difference(reference, stage, stream, &printed[stream])?);
            } else if runs == MOST_RUNS {
                reference.expected[stream].abandon();
                continue;
            }
            let (again, _) = self.capture(&reference.benchmark, &reference.plain)?;
            for ((expected, run), quiet) in
                reference.expected.iter_mut().zip(&again).zip(&mut quiet)
            {
                *quiet = if expected.narrow(run) { 0 } else { *quiet + 1 };
            }
            runs += 1;
        }
        Ok(())
    }

    fn difference(
        &self,
        reference: &Reference,
        stage: &Stage,
        stream: usize,
        printed: &Printed,
    ) -> Result<Error, Error> {
        let [path, plain] = [stage, &reference.plain].map(|it| self.captured(it, stream));
        let how = reference.expected[stream].difference(printed, &path, &plain);
        let (name, stream, how) =
            (stage.kind.adjective(), STREAMS[stream], how.map_err(Error::file(&path))?);
        Ok(Error::new(
            format!(
                "the {name} program's standard {stream} differs from the plain program's: {how}"
            ),
            format!(
                "compare {} with {}; undefined behaviour in the source is the usual cause, and if \
                 such a line is meant to differ, as a time is, filter it out in --bench",
                path.display(),
                plain.display()
            ),
        ))
    }

    fn captured(&self, stage: &Stage, stream: usize) -> PathBuf {
        self.work.path(FOLDER).join(format!("{}.{}", stage.kind.name(), STREAMS[stream]))
    }

    fn capture(
        &mut self,
        benchmark: &Benchmark,
        stage: &Stage,
    ) -> Result<([Printed; 2], Duration), Error> {
        let [out, error] = [0, 1].map(|stream| self.captured(stage, stream));
        let file = File::create(&out).map_err(Error::file(&out))?;
        let time = self.run_benchmark(benchmark, stage, file.into(), &error)?;
        let read = |path| Printed::read(path).map_err(Error::file(path));
        Ok(([read(&out)?, read(&error)?], time))
    }
}
