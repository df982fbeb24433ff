//! Spells types and methods as HotSpot's reader does, so that the two sources can be compared.

use std::collections::HashMap;

use super::Error;
use super::format::File;

const PRIMITIVES: [(&str, &str); 9] = [
    ("boolean", "Z"),
    ("byte", "B"),
    ("char", "C"),
    ("short", "S"),
    ("int", "I"),
    ("long", "J"),
    ("float", "F"),
    ("double", "D"),
    ("void", "V"),
];

/// A file's names, by their ids.
pub(super) struct Names {
    pub(super) types: HashMap<i64, String>,
    pub(super) methods: HashMap<i64, String>,
}

impl Names {
    pub(super) fn of(file: &File) -> Result<Self, Error> {
        // Some files have one blank entry in place of each table.
        if matches!(&file.methods[..], [only] if only.id < 0 && only.name.is_empty()) {
            return Err(Error::Nameless);
        }
        let (mut types, mut methods) = (HashMap::new(), HashMap::new());
        for class in &file.types {
            define(&mut types, "type", class.id, source_name(&class.name))?;
        }
        for method in &file.methods {
            let invalid = |problem| Error::Invalid(format!("method {} {problem}", method.id));
            let signature = method.signature.iter().map(|id| {
                types
                    .get(id)
                    .ok_or_else(|| invalid(format!("names type {id}, which is not listed")))
            });
            let signature: Vec<_> = signature.collect::<Result<_, _>>()?;
            let [holder, result, parameters @ ..] = &signature[..] else {
                return Err(invalid("lacks a class or a return type in its signature".into()));
            };
            let parameters: String = parameters.iter().map(|name| descriptor(name)).collect();
            let name = format!("{holder}::{}({parameters}){}", method.name, descriptor(result));
            define(&mut methods, "method", method.id, name)?;
        }
        Ok(Self { types, methods })
    }
}

fn define(
    names: &mut HashMap<i64, String>,
    what: &str,
    id: i64,
    name: String,
) -> Result<(), Error> {
    match names.insert(id, name) {
        Some(other) if other != names[&id] => {
            Err(Error::Invalid(format!("two {what}s have the id {id}")))
        }
        _ => Ok(()),
    }
}

/// `[[Lpkg.Class;` becomes `pkg.Class[][]`, and `[B` becomes `byte[]`.
fn source_name(name: &str) -> String {
    let code = name.trim_start_matches('[');
    let dimensions = name.len() - code.len();
    let class = code.strip_prefix('L').and_then(|class| class.strip_suffix(';'));
    let primitive = PRIMITIVES.iter().find(|(_, letter)| *letter == code).map(|(name, _)| *name);
    match class.or(primitive) {
        Some(element) if dimensions > 0 => format!("{element}{}", "[]".repeat(dimensions)),
        _ => name.to_owned(),
    }
}

/// `pkg.Class[]` becomes `[Lpkg/Class;`.
fn descriptor(name: &str) -> String {
    let element = name.trim_end_matches("[]");
    let dimensions = "[".repeat((name.len() - element.len()) / 2);
    match PRIMITIVES.iter().find(|(name, _)| *name == element) {
        Some((_, letter)) => dimensions + letter,
        None => format!("{dimensions}L{};", element.replace('.', "/")),
    }
}
