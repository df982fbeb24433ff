//! YAML as LLVM's tools have it: large documents, and their quoting of strings.

/// How to read a profile.
pub fn reader_options() -> serde_saphyr::Options {
    serde_saphyr::options! {
        // The usual limits suit configuration files. Those on nesting and aliases stay.
        budget: serde_saphyr::budget! {
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_total_scalar_bytes: usize::MAX,
        },
        with_snippet: false,
    }
}

/// Writes a string plain, in single quotes or in double quotes, as LLVM chooses.
pub fn scalar(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    if text.chars().any(|c| !matches!(c, '\t' | ' '..='~')) {
        format!("\"{}\"", text.chars().map(escape).collect::<String>())
    } else if is_plain(&text) {
        text.into_owned()
    } else {
        format!("'{}'", text.replace('\'', "''"))
    }
}

fn is_plain(text: &str) -> bool {
    const KEYWORDS: [&str; 12] = [
        "null", "Null", "NULL", "true", "True", "TRUE", "false", "False", "FALSE", ".nan", ".NaN",
        ".NAN",
    ];
    !text.is_empty()
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-^., \t".contains(c))
        && !text.starts_with([' ', '\t', '-', ','])
        && !text.ends_with([' ', '\t'])
        && !KEYWORDS.contains(&text)
        && !is_number(text)
}

/// Whether YAML reads `text` as an unsigned number. A sign forces quotes anyway.
fn is_number(text: &str) -> bool {
    let digits = |text: &str, radix| !text.is_empty() && text.chars().all(|c| c.is_digit(radix));
    match text.split_at_checked(2) {
        Some(("0x", rest)) => digits(rest, 16),
        Some(("0o", rest)) => digits(rest, 8),
        Some((".i", "nf") | (".I", "nf" | "NF")) => true,
        // Rust's decimal syntax is YAML's, apart from words such as `inf`.
        _ => {
            text.starts_with(|c: char| c == '.' || c.is_ascii_digit())
                && text.parse::<f64>().is_ok()
        }
    }
}

fn escape(c: char) -> String {
    let letter = match c {
        '\\' | '"' => c,
        '\0' => '0',
        '\x07' => 'a',
        '\x08' => 'b',
        '\t' => 't',
        '\n' => 'n',
        '\x0b' => 'v',
        '\x0c' => 'f',
        '\r' => 'r',
        '\x1b' => 'e',
        '\u{85}' => 'N',
        '\u{a0}' => '_',
        '\u{2028}' => 'L',
        '\u{2029}' => 'P',
        _ if is_printable(c) => return c.to_string(),
        ..='\u{ff}' => return format!("\\x{:02X}", u32::from(c)),
        '\u{100}'..='\u{ffff}' => return format!("\\u{:04X}", u32::from(c)),
        _ => return format!("\\U{:08X}", u32::from(c)),
    };
    format!("\\{letter}")
}

fn is_printable(c: char) -> bool {
    // The standard library shows its table of printable characters only through
    // `escape_debug`, which spares a combining mark if a letter comes first.
    let spared = || String::from_iter(['a', c]).escape_debug().count() == 2;
    // LLVM also prints DEL, the soft hyphen and every kind of space.
    matches!(c, ' '..='\x7f' | '\u{ad}') || c.is_whitespace() || spared()
}

#[cfg(test)]
mod tests {
    use super::scalar;

    #[test]
    fn quotes_what_yaml_would_misread() {
        for plain in ["main", "a b", "a-b,c^", "inf", "1e", "e1", ".", "0x", "0o8", "1.2.3"] {
            assert_eq!(scalar(plain.as_bytes()), plain);
        }
        for text in ["", "a/b", "a;b", "-a", "a ", "null", "1.", ".5e-3", "0xFf", ".inf", "~"] {
            assert_eq!(scalar(text.as_bytes()), format!("'{text}'"));
        }
        assert_eq!(scalar(b"it's"), "'it''s'");
        assert_eq!(scalar("é\"\n\x01\u{200b}".as_bytes()), r#""é\"\n\x01\u200B""#);
        assert_eq!(scalar(b"a\xffb"), "\"a\u{fffd}b\"");
    }
}
