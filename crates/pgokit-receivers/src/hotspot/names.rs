//! Names as users write them, with a number in place of each hidden class's address.

use std::collections::{BTreeMap, BTreeSet};

use crate::java::{self, NUMBER_MARK};

/// A class that the JVM made at run time, such as a lambda's. The order is that of their making,
/// as far as a dump shows it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Hidden<'a> {
    /// `pkg.Host$$Lambda`, or the name that the class was defined with.
    stem: &'a str,
    /// In JDK 17, a count of the lambdas before it.
    serial: Option<u64>,
    address: u64,
}

impl<'a> Hidden<'a> {
    /// Reads `stem+0xADDRESS` or, as in a heading, `stem/0xADDRESS`.
    fn parse(class: &'a str) -> Option<Self> {
        let (stem, digits) = class.rsplit_once("0x")?;
        let (stem, address) =
            (stem.strip_suffix(['+', '/'])?, u64::from_str_radix(digits, 16).ok()?);
        let counted = stem.rsplit_once('$').filter(|(stem, _)| stem.ends_with("$$Lambda"));
        Some(match counted.and_then(|(stem, serial)| Some((stem, serial.parse().ok()?))) {
            Some((stem, serial)) => Self { stem, serial: Some(serial), address },
            None => Self { stem, serial: None, address },
        })
    }
}

/// A name, split after the class that it starts with.
pub(super) struct Name {
    class: String,
    /// `[]` for each dimension of an array, or `::name(descriptor)`.
    rest: String,
}

impl Name {
    /// Reads `[static ][final ][synchronized ][native ]pkg.Class::name(descriptor)`.
    pub(super) fn of_method(heading: &[u8]) -> Self {
        let heading = java::decode(heading);
        let modifiers = ["static ", "final ", "synchronized ", "native "];
        let name = modifiers.iter().fold(&*heading, |name, m| name.strip_prefix(m).unwrap_or(name));
        let (class, rest) = name.split_at(name.find("::").unwrap_or(name.len()));
        Self { class: class.to_owned(), rest: unescape(rest) }
    }

    /// Reads `'pkg/Class'` or `{type array byte}`, either with any number of `[]` after it.
    pub(super) fn of_type(row: &[u8]) -> Self {
        let row = java::decode(row);
        let (element, dimensions) = row.split_at(row.trim_end_matches("[]").len());
        match element.strip_prefix("{type array ").and_then(|name| name.strip_suffix('}')) {
            Some("bool") => Self { class: "boolean".into(), rest: format!("[]{dimensions}") },
            Some(name) => Self { class: name.into(), rest: format!("[]{dimensions}") },
            None => {
                let name = element.strip_prefix('\'').and_then(|name| name.strip_suffix('\''));
                Self { class: name.unwrap_or(element).replace('/', "."), rest: dimensions.into() }
            }
        }
    }
}

/// A method's name and descriptor have `\uXXXX` for each UTF-16 unit that is not printable ASCII.
fn unescape(text: &str) -> String {
    let Some((start, escaped)) = text.split_once("\\u") else { return text.to_owned() };
    let mut units: Vec<_> = start.encode_utf16().collect();
    for part in escaped.split("\\u") {
        let digits = part.split_at_checked(4);
        match digits.and_then(|(hex, rest)| Some((u16::from_str_radix(hex, 16).ok()?, rest))) {
            Some((unit, rest)) => units.extend([unit].into_iter().chain(rest.encode_utf16())),
            None => units.extend("\\u".encode_utf16().chain(part.encode_utf16())),
        }
    }
    String::from_utf16_lossy(&units)
}

/// Turns `pkg/Class.name(descriptor)` or `pkg/Class` into the spelling of other names. A hidden
/// class that names itself is left out, for its address.
pub(super) fn target(operand: &[u8]) -> Option<String> {
    let operand = java::decode(operand);
    let (class, method) = operand.split_at(operand.find('.').unwrap_or(operand.len()));
    let is_stable = !class.is_empty() && Hidden::parse(class).is_none();
    is_stable.then(|| class.replace('/', ".") + &method.replacen('.', "::", 1))
}

/// Spells all the names of one run. Hidden classes that share a stem are numbered from 1.
pub(super) fn spell(names: &[Name]) -> impl Iterator<Item = String> {
    let hidden: BTreeSet<_> = names.iter().filter_map(|name| Hidden::parse(&name.class)).collect();
    let mut last = ("", 0);
    let numbered = hidden.into_iter().map(|class| {
        last = (class.stem, if last.0 == class.stem { last.1 + 1 } else { 1_usize });
        (class, last.1)
    });
    let numbers: BTreeMap<_, _> = numbered.collect();
    names.iter().map(move |Name { class, rest }| {
        match Hidden::parse(class).and_then(|class| numbers.get_key_value(&class)) {
            Some((class, number)) => format!("{}{NUMBER_MARK}{number}{rest}", class.stem),
            None => [class.as_str(), rest].concat(),
        }
    })
}
