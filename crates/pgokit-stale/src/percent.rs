//! Shares, in whole numbers and rounded down, so that a gate and the figure shown always agree.

use std::str::FromStr;

const MAX_DECIMALS: usize = 6;
const ONE: u64 = 10u64.pow(MAX_DECIMALS as u32);
const WHOLE: u64 = 100 * ONE;

/// Millionths of one percent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Percent(u64);

impl Percent {
    /// The share that `part` is of `whole`.
    pub fn of(part: u128, whole: u128) -> Self {
        Self((part.saturating_mul(WHOLE.into()) / whole.max(1)).min(WHOLE.into()) as u64)
    }

    /// From 0 to 1.
    pub fn fraction(self) -> f64 {
        self.0 as f64 / WHOLE as f64
    }

    fn digits(self) -> String {
        format!("{:0MAX_DECIMALS$}", self.0 % ONE)
    }

    /// How many decimals it takes to write exactly.
    pub fn decimals(self) -> usize {
        self.digits().trim_end_matches('0').len()
    }

    /// With that many decimals, and at least two.
    pub fn shown(self, decimals: usize) -> String {
        format!("{}.{}%", self.0 / ONE, &self.digits()[..decimals.clamp(2, MAX_DECIMALS)])
    }
}

impl FromStr for Percent {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = text.strip_suffix('%').unwrap_or(text);
        let (units, decimals) = number.split_once('.').unwrap_or((number, ""));
        let digits = format!("{units}{decimals:0<MAX_DECIMALS$}");
        let is_plain = !units.is_empty()
            && decimals.len() <= MAX_DECIMALS
            && digits.bytes().all(|byte| byte.is_ascii_digit());
        let value = digits.parse().ok().filter(|&value| is_plain && value <= WHOLE);
        value.map(Self).ok_or("give a percentage from 0 to 100, with at most six decimals")
    }
}

#[cfg(test)]
mod tests {
    use super::Percent;

    #[test]
    fn a_share_is_never_rounded_up() {
        let nearly = Percent::of(u128::from(u64::MAX) - 1, u64::MAX.into());
        assert_eq!(nearly.shown(0), "99.99%");
        assert!(nearly < "100".parse().unwrap() && nearly.fraction() < 1.0);
        assert_eq!(Percent::of(19, 20), "95%".parse().unwrap());
    }

    #[test]
    fn only_plain_percentages_parse() {
        assert_eq!("99.125".parse::<Percent>().unwrap().decimals(), 3);
        for text in ["", "%", ".", "-1", "+1", "100.1", "NaN", "1e1", "1.1234567", "9%%", "1.é"] {
            assert!(text.parse::<Percent>().is_err(), "{text}");
        }
    }
}
