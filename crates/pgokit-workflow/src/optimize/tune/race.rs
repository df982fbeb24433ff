//! Finds the fastest of several builds, and stops timing each as soon as it has clearly lost.

use crate::optimize::Error;
use crate::optimize::statistics::Interval;

/// An interval from fewer rounds is too wide to drop anything but a disaster.
const LEAST_ROUNDS: usize = 3;
/// Intervals are widened by this, since looking at them after every round gives chance many tries.
const DOUBT: f64 = 1.5;
/// A recipe that gains less than this is not worth its longer build.
const LEAST_GAIN: f64 = 1.003;

/// The times of each build, from the first round until it was dropped. Build 0 is the one to beat.
pub(super) struct Race {
    seconds: Vec<Vec<f64>>,
    is_in: Vec<bool>,
}

impl Race {
    /// `time` runs one build once. It gives `None` for one that has failed, which is then out.
    /// The race ends early once one build has beaten all the others.
    pub(super) fn run(
        builds: usize,
        rounds: usize,
        mut time: impl FnMut(usize) -> Result<Option<f64>, Error>,
    ) -> Result<Self, Error> {
        let mut race = Self { seconds: vec![Vec::new(); builds], is_in: vec![true; builds] };
        for round in 0..rounds {
            for build in (0..builds).map(|turn| (turn + round) % builds) {
                if race.is_in[build] {
                    let seconds = time(build)?;
                    race.is_in[build] = seconds.is_some();
                    race.seconds[build].extend(seconds);
                }
            }
            let best = race.best();
            if round + 1 >= LEAST_ROUNDS {
                // Build 0 stays, since every other is measured against it.
                for build in 1..builds {
                    race.is_in[build] =
                        race.is_in[build] && race.speedup(build, best).widened(DOUBT).high >= 1.0;
                }
            }
            let rivals = race.is_in[1..].iter().filter(|&&is_in| is_in).count();
            if rivals == 0 || rivals == 1 && round + 1 >= LEAST_ROUNDS && race.is_beaten_by(best) {
                break;
            }
        }
        Ok(race)
    }

    fn is_beaten_by(&self, build: usize) -> bool {
        self.speedup(build, 0).widened(DOUBT).low > 1.0
    }

    fn best(&self) -> usize {
        let gain =
            |build: usize| if build == 0 { LEAST_GAIN } else { self.speedup(build, 0).estimate };
        let running = (0..self.is_in.len()).filter(|&build| self.is_in[build]);
        running.max_by(|&a, &b| gain(a).total_cmp(&gain(b))).unwrap_or(0)
    }

    /// Those that gain enough over build 0, the best first.
    pub(super) fn gainers(&self) -> Vec<usize> {
        let gain = |build: usize| self.speedup(build, 0).estimate;
        let mut builds = Vec::from_iter((1..self.is_in.len()).filter(|&it| gain(it) > LEAST_GAIN));
        builds
            .sort_by(|&a, &b| self.is_in[b].cmp(&self.is_in[a]).then(gain(b).total_cmp(&gain(a))));
        builds
    }

    pub(super) fn speedup(&self, build: usize, over: usize) -> Interval {
        Interval::of_ratios(&self.seconds[over], &self.seconds[build])
    }

    pub(super) fn runs(&self, build: usize) -> usize {
        self.seconds[build].len()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each build's time wanders by 1% around its own.
    fn race(times: &[Option<f64>]) -> Race {
        let mut turn = 0.0_f64;
        let time = |build: usize| {
            turn += 1.0;
            Ok(times[build].map(|time| time * (1.0 + 0.01 * (turn * turn).sin())))
        };
        Race::run(times.len(), 20, time).unwrap()
    }

    #[test]
    fn the_fastest_wins_and_a_clear_loser_is_dropped_early() {
        let race = race(&[Some(1.0), Some(1.5), Some(0.9), None, Some(0.97)]);
        assert_eq!(race.gainers(), [2, 4]);
        assert_eq!([1, 3].map(|build| race.runs(build)), [LEAST_ROUNDS, 0]);
    }

    #[test]
    fn builds_that_are_alike_run_every_round() {
        assert_eq!(race(&[Some(1.0), Some(1.0)]).runs(1), 20);
    }

    #[test]
    fn a_race_ends_once_nothing_can_beat_the_leader() {
        let race = race(&[Some(1.0), Some(1.5)]);
        assert_eq!((race.best(), race.runs(0)), (0, LEAST_ROUNDS));
    }
}
