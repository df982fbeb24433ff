//! What llvm-bolt's messages say about its work. It has no other way to tell.

/// The functions with a profile that fits them, and all the functions.
pub(super) fn profiled(log: &str) -> Option<(u64, u64)> {
    let line = |marker| {
        let line = log.lines().find(|line| line.starts_with("BOLT-") && line.contains(marker))?;
        Some(line.split_once(": ")?.1)
    };
    let (profiled, all) = line("have non-empty execution profile")?.split_once(" out of ")?;
    let stale = line("invalid (possibly stale) profile. Use").and_then(leading_number);
    Some((leading_number(profiled)?.saturating_sub(stale.unwrap_or(0)), leading_number(all)?))
}

/// Whether the new code fitted where the old was.
pub(super) fn is_in_place(log: &str) -> bool {
    log.contains("using original .text for new code")
}

fn leading_number(text: &str) -> Option<u64> {
    text.split(|letter: char| !letter.is_ascii_digit()).next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::profiled;

    #[test]
    fn stale_functions_are_not_profiled() {
        let all = "BOLT-INFO: 7 out of 20 functions in the binary (35.0%) have non-empty \
                   execution profile\n";
        let stale = "BOLT-WARNING: 2 (28.6% of all profiled) functions have invalid (possibly \
                     stale) profile. Use -report-stale to see the list.\n";
        assert_eq!(profiled(all), Some((7, 20)));
        assert_eq!(profiled(&format!("{all}{stale}")), Some((5, 20)));
        assert_eq!(profiled(stale), None);
    }
}
