//! Counts the stems of the words in a made-up text. Usage: wordfreq ROUNDS

use std::collections::BTreeMap;
use std::process::ExitCode;

const TEXT: &str = "Profiles tell compilers which branches are taken, and which calls are hot. \
    Knowing that, they inline the 2 or 3 functions that matter; rarely used code is moved away. \
    Nothing changes in the sources (really!), yet the optimised programs keep running faster, \
    saving 10 cycles here and 100 there. Training needs \"typical\" queries: guessing is useless.";

const SUFFIXES: [&str; 10] = ["ness", "ment", "less", "ing", "ies", "est", "ed", "ly", "es", "s"];
const STOP_WORDS: [&str; 10] =
    ["the", "and", "are", "that", "which", "is", "in", "or", "they", "yet"];

const WORDS_PER_ROUND: usize = 10_000;

/// Picks words with a fixed seed, so that each run reads the same text.
fn write_page(page: &mut String, words: &[&str], seed: &mut u64) {
    page.clear();
    for _ in 0..WORDS_PER_ROUND / 20 {
        *seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        let start = (*seed >> 33) as usize % words.len();
        for word in words.iter().cycle().skip(start).take(20) {
            page.push_str(word);
            page.push(' ');
        }
    }
}

fn stem(word: &str) -> &str {
    let mut stems = SUFFIXES.iter().filter_map(|suffix| word.strip_suffix(suffix));
    stems.find(|stem| stem.len() > 2).unwrap_or(word)
}

fn count(page: &str, counts: &mut BTreeMap<String, u64>) {
    let mut word = String::new();
    for letter in page.chars() {
        if letter.is_alphanumeric() {
            word.extend(letter.to_lowercase());
            continue;
        }
        if word.starts_with(char::is_alphabetic) && !STOP_WORDS.contains(&word.as_str()) {
            let stem = stem(&word);
            match counts.get_mut(stem) {
                Some(count) => *count += 1,
                None => drop(counts.insert(stem.to_owned(), 1)),
            }
        }
        word.clear();
    }
}

fn main() -> ExitCode {
    let Some(rounds) = std::env::args().nth(1).and_then(|word| word.parse::<u32>().ok()) else {
        eprintln!("usage: wordfreq ROUNDS");
        return ExitCode::FAILURE;
    };
    let words: Vec<_> = TEXT.split(' ').collect();
    let (mut page, mut seed, mut counts) = (String::new(), 1, BTreeMap::new());
    for _ in 0..rounds {
        write_page(&mut page, &words, &mut seed);
        count(&page, &mut counts);
    }
    let mut ranked: Vec<_> = counts.into_iter().collect();
    ranked.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    for (stem, count) in ranked.iter().take(3) {
        println!("{count} {stem}");
    }
    ExitCode::SUCCESS
}
