//! Confidence intervals for timings.

/// Student's t for a two-sided 95% interval, from one degree of freedom.
const T_95: [f64; 10] = [12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228];

/// An estimate, and its 95% confidence interval.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs)]
pub struct Interval {
    pub estimate: f64,
    pub low: f64,
    pub high: f64,
}

impl Interval {
    /// The geometric mean of at least two positive values.
    pub(super) fn of(values: impl Iterator<Item = f64>) -> Self {
        let logs: Vec<_> = values.map(f64::ln).collect();
        let count = logs.len() as f64;
        let mean = logs.iter().sum::<f64>() / count;
        let variance = logs.iter().map(|log| (log - mean).powi(2)).sum::<f64>() / (count - 1.0);
        let margin = t_95(logs.len().saturating_sub(1)) * (variance / count).sqrt();
        Self { estimate: mean.exp(), low: (mean - margin).exp(), high: (mean + margin).exp() }
    }

    /// How many times faster `new` is than `old`, by the rounds that both took part in.
    pub(super) fn of_ratios(old: &[f64], new: &[f64]) -> Self {
        Self::of(old.iter().zip(new).map(|(old, new)| old / new))
    }

    /// With a margin that is `factor` times as large.
    pub(super) fn widened(self, factor: f64) -> Self {
        let [low, high] =
            [self.low, self.high].map(|end| self.estimate * (end / self.estimate).powf(factor));
        Self { low, high, ..self }
    }

    /// For a ratio, whether the runs leave open which side is the faster.
    pub fn is_within_noise(self) -> bool {
        self.low <= 1.0 && self.high >= 1.0
    }
}

fn t_95(freedom: usize) -> f64 {
    T_95.get(freedom.saturating_sub(1)).copied().unwrap_or_else(|| {
        // The Cornish-Fisher expansion about the normal quantile.
        let freedom = freedom as f64;
        1.95996 + 2.37227 / freedom + 2.8225 / freedom.powi(2) + 2.556 / freedom.powi(3)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_expansion_agrees_with_the_published_table() {
        for (freedom, expected) in [(11, 2.201), (20, 2.086), (30, 2.042), (120, 1.980)] {
            assert!((t_95(freedom) - expected).abs() < 0.001, "{freedom}");
        }
    }

    #[test]
    fn an_interval_is_that_of_the_logarithms() {
        let interval = Interval::of([1.0, 2.0, 3.0].into_iter().map(f64::exp));
        assert!((interval.estimate.ln() - 2.0).abs() < 1e-9);
        assert!((interval.high.ln() - 2.0 - 4.303 / 3f64.sqrt()).abs() < 1e-9);
        assert!(interval.is_within_noise());
        assert!(!Interval::of([1.10, 1.11, 1.09].into_iter()).is_within_noise());
    }
}
