//! The kinds of text. The surest marks are tried first.

use memchr::memmem;

use super::Kind::{self, *};
use crate::text::{line_ranges, lines};

/// How much of a file is searched for its first lines, so that one endless line costs little.
const OPENING_SIZE: usize = 1 << 20;

pub(super) fn looks_like_text(bytes: &[u8]) -> bool {
    // LLVM puts a 1 before a name that was given by `asm`.
    let is_odd = |byte: &u8| byte.is_ascii_control() && !byte.is_ascii_whitespace() && *byte != 1;
    !bytes.iter().take(64).any(is_odd)
}

pub(super) fn kind(content: &[u8]) -> Kind {
    let opening = &content[..content.len().min(OPENING_SIZE)];
    let mut rest = lines(opening).map(|line| line.text);
    let [first, second, third] = [(); 3].map(|()| rest.next().unwrap_or_default());
    if !looks_like_text(content) {
        // A program may print anything before its dump, and BOLT copies any byte of a name.
        let dump = has_hotspot_dump(content).then_some(HotSpotDump);
        return dump.or_else(|| bolt_record(first)).unwrap_or(Unknown);
    }
    let is_object = first.starts_with(b"{");
    let has_key = |keys: &[&str]| {
        [first, second, third].iter().any(|line| starts_with_any(line, keys))
            && (starts_with_any(first, keys) || starts_with_any(first, &["---", "%YAML"]))
    };

    if is_profile_flag(first) || has_hash_comment(opening) {
        TextProfile
    } else if is_memprof_yaml(opening) {
        MemProfYaml
    } else if is_sample_heading(first) && is_sample_line(second) {
        TextSamples
    } else if first.get(..14).is_some_and(|start| start.eq_ignore_ascii_case(b"<!doctype html")) {
        Html
    } else if is_object && memmem::find(content, b"\"pgokit-types\"").is_some() {
        SavedTypes
    } else if has_hotspot_dump(content) {
        // What follows could also be the output of the program that the JVM ran.
        HotSpotDump
    } else if is_object && has_iprof_fields(content) {
        Iprof
    } else if is_integer(second) && is_decimal(third) {
        // A name, its hash and the number of its counters.
        TextProfile
    } else if has_key(&["header:", "functions:"]) {
        BoltYaml
    } else if let Some(kind) = bolt_record(first) {
        kind
    } else if is_sample_heading(first) {
        TextSamples
    } else if first == b"---" || first.starts_with(b"%YAML") {
        Yaml
    } else if first == b"{" || first.starts_with(b"{\"") {
        Json
    } else {
        Text
    }
}

fn starts_with_any(line: &[u8], starts: &[&str]) -> bool {
    starts.iter().any(|start| line.starts_with(start.as_bytes()))
}

fn is_decimal(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}

fn is_hexadecimal(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_hexdigit)
}

fn is_integer(text: &[u8]) -> bool {
    text.strip_prefix(b"0x").map_or(is_decimal(text), is_hexadecimal)
}

/// Such as `:ir` or `:entry_first`.
fn is_profile_flag(line: &[u8]) -> bool {
    matches!(line, [b':', word @ ..] if !word.is_empty()
        && word.iter().all(|&byte| byte.is_ascii_alphabetic() || byte == b'_'))
}

/// LLVM writes this comment after each function's name.
fn has_hash_comment(text: &[u8]) -> bool {
    line_ranges(text).nth(1).is_some_and(|line| text[line].trim_ascii() == b"# Func Hash:")
}

fn is_memprof_yaml(text: &[u8]) -> bool {
    let first = lines(text)
        .map(|line| line.text.strip_prefix(b"---").unwrap_or(line.text).trim_ascii())
        .find(|line| !line.is_empty() && !line.starts_with(b"#"));
    first.is_some_and(|line| {
        starts_with_any(line, &["HeapProfileRecords:", "DataAccessProfiles:", "MemprofProfile:"])
            || text.starts_with(b"---") && line.starts_with(b"{")
    })
}

/// `name:total:head`.
fn is_sample_heading(line: &[u8]) -> bool {
    let mut fields = line.rsplitn(3, |&byte| byte == b':').map(<[u8]>::trim_ascii);
    fields.by_ref().take(2).all(is_decimal) && fields.next().is_some()
}

/// `line[.discriminator]: …`.
fn is_sample_line(line: &[u8]) -> bool {
    memmem::find(line, b": ").is_some_and(|end| line[..end].split(|&b| b == b'.').all(is_decimal))
}

fn has_hotspot_dump(content: &[u8]) -> bool {
    let marks = ["interpreter_invocation_count:", "<hotspot_log "];
    marks.iter().any(|mark| memmem::find(content, mark.as_bytes()).is_some())
}

/// Two of the three fields are enough, since the file may be cut short.
fn has_iprof_fields(json: &[u8]) -> bool {
    let has = |(key, opening): &(&str, &[u8; 1])| {
        memmem::find_iter(json, key).any(|at| {
            let value = json[at + key.len()..].trim_ascii_start().strip_prefix(b":");
            value.is_some_and(|value| value.trim_ascii_start().starts_with(*opening))
        })
    };
    let fields = [("\"version\"", b"\""), ("\"types\"", b"["), ("\"methods\"", b"[")];
    fields.into_iter().filter(has).nth(1).is_some()
}

/// Tells a line of fdata from one of pre-aggregated text.
fn bolt_record(line: &[u8]) -> Option<Kind> {
    // In fdata a backslash keeps a space within a name.
    let mut is_escaped = false;
    let fields = line.split(|&byte| {
        let ends_field = !is_escaped && matches!(byte, b' ' | b'\t');
        is_escaped = !is_escaped && byte == b'\\';
        ends_field
    });
    // An address may follow a build id or `0x`, and one that is not known is -1.
    let is_address = |field: &&[u8]| {
        field.rsplit(|byte| b":x-".contains(byte)).next().is_some_and(is_hexadecimal)
    };
    match &Vec::from_iter(fields.filter(|field| !field.is_empty()).take(7))[..] {
        [b"boltedcollection"] | [b"no_lbr", ..] => Some(Fdata),
        [[b'0'..=b'5'], _, offset, ..] if is_address(offset) => Some(Fdata),
        [[b'B' | b'F' | b'f' | b'T' | b'R' | b'r' | b'S'], rest @ ..]
            if rest.len() >= 2 && rest.iter().all(is_address) =>
        {
            Some(Preaggregated)
        }
        [b"E", _] => Some(Preaggregated),
        _ => None,
    }
}
