//! Times of programs that take turns, and how far the differences between them can be trusted.

use std::fmt;
use std::process::Command;
use std::time::Instant;

use anyhow::Result;

use crate::process;

/// The seconds of each command in each round, after one round to warm up. Each round starts with
/// another command, so that none always follows the same one.
pub(super) fn rounds<const N: usize>(
    commands: &mut [Command; N],
    count: u32,
) -> Result<Vec<[f64; N]>> {
    let mut rounds = Vec::new();
    for round in 0..=count as usize {
        let mut seconds = [0.0; N];
        for index in (0..N).map(|turn| (round + turn) % N) {
            let start = Instant::now();
            process::read(&mut commands[index])?;
            seconds[index] = start.elapsed().as_secs_f64();
        }
        rounds.push(seconds);
    }
    Ok(rounds.split_off(1))
}

/// A mean, and half the width of its 95% confidence interval.
pub(super) struct Estimate {
    pub(super) mean: f64,
    margin: f64,
}

impl Estimate {
    /// Takes one value from each round, of which there must be at least four.
    pub(super) fn of<T>(rounds: &[T], value: impl Fn(&T) -> f64) -> Self {
        let (count, freedom) = (rounds.len() as f64, rounds.len() as f64 - 1.0);
        let mean = rounds.iter().map(&value).sum::<f64>() / count;
        let squares: f64 = rounds.iter().map(|round| (value(round) - mean).powi(2)).sum();
        // The first terms of the series for the 97.5% point of Student's distribution.
        let point = 1.96 + 2.372 / freedom + 2.822 / freedom.powi(2) + 2.556 / freedom.powi(3);
        Self { mean, margin: point * (squares / freedom / count).sqrt() }
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:+.1}% ± {:.1}", self.mean, self.margin)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_interval_is_students() {
        // The standard error is the root of 1/2, and the point for 4 degrees of freedom is 2.776.
        let estimate = super::Estimate::of(&[1.0, 2.0, 3.0, 4.0, 5.0], |&value| value);
        assert_eq!(estimate.to_string(), "+3.0% ± 2.0");
        assert!((estimate.margin - 1.963).abs() < 0.01);
    }
}
