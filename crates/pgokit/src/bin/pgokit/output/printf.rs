//! The two number formats of C that LLVM's output uses and Rust lacks.

fn exponent_form(value: f64, decimals: usize) -> (String, i32) {
    let text = format!("{value:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}

/// `%e`.
pub(crate) fn scientific(value: f64) -> String {
    let (digits, exponent) = exponent_form(value, 6);
    format!("{digits}e{exponent:+03}")
}

/// `%g`, for the values from 0.0001 to 999,999 that it writes without an exponent.
pub(crate) fn general(value: f64) -> String {
    let decimals = usize::try_from(5 - exponent_form(value, 5).1).unwrap_or(0).max(1);
    format!("{value:.decimals$}").trim_end_matches('0').trim_end_matches('.').to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_spelled_as_in_c() {
        assert_eq!([0.0, 208.0].map(scientific), ["0.000000e+00", "2.080000e+02"]);
        let values = [0.0, 0.000_099_999_997, 30.000_002, 99.999_9, 100.0];
        assert_eq!(values.map(general), ["0", "0.0001", "30", "99.9999", "100"]);
    }
}
