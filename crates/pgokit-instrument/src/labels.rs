//! Keeps apart the local labels in the assembly of modules that become one object.

use std::collections::{HashMap, HashSet};

use crate::llvm::{Module, Value};

/// The directives that make a name visible in other objects.
const EXPORTS: [&str; 3] = [".globl", ".global", ".weak"];

/// For each local label so far, how many modules define it.
#[derive(Default)]
pub(crate) struct Labels(HashMap<String, usize>);

impl Labels {
    /// Renames the labels of `module` that an earlier one has too.
    ///
    /// One that a function may use keeps its name, and so the assembler still reports it.
    pub(crate) fn admit(&mut self, module: &Module) {
        let Ok(text) = String::from_utf8(module.assembly()) else { return };
        let mut suffixes = HashMap::new();
        for label in local_labels(&text) {
            let uses = self.0.entry(label.to_owned()).or_default();
            if *uses > 0 && !is_used_in_code(module, label) {
                suffixes.insert(label, format!(".pgokit{uses}"));
            }
            *uses += 1;
        }
        if !suffixes.is_empty() {
            let renamed = |word| [word, suffixes.get(word).map_or("", String::as_str)];
            module.set_assembly(&String::from_iter(words(&text).flat_map(renamed)));
        }
    }
}

fn is_used_in_code(module: &Module, label: &str) -> bool {
    let instructions = module.definitions().into_iter().flat_map(Value::instructions);
    let mut texts = instructions.filter_map(|it| it.callee()?.assembly());
    module.function(label).or(module.variable(label)).is_some()
        || texts.any(|text| words(&String::from_utf8_lossy(&text)).any(|word| word == label))
}

/// Cuts assembly into names, quoted strings and single other characters.
fn words(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?;
        let mut is_escaped = false;
        let length = match first {
            // A string ends with its line at the latest, since the quote may be in a comment.
            '"' => text[1..]
                .find(|c| {
                    let ends = c == '\n' || c == '"' && !is_escaped;
                    is_escaped = c == '\\' && !is_escaped;
                    ends
                })
                .map(|at| at + 1 + usize::from(text[at + 1..].starts_with('"'))),
            _ if is_in_name(first) => text.find(|c| !is_in_name(c)),
            _ => Some(first.len_utf8()),
        };
        let word;
        (word, text) = text.split_at(length.unwrap_or(text.len()));
        Some(word)
    })
}

fn is_in_name(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '.'
}

/// The named labels that `text` defines and does not export.
fn local_labels(text: &str) -> HashSet<&str> {
    let words = Vec::from_iter(words(text).filter(|word| ![" ", "\t"].contains(word)));
    let (mut labels, mut exported) = (HashSet::new(), Vec::new());
    for mut statement in words.split(|word| ["\n", ";"].contains(word)) {
        while let [label, ":", rest @ ..] = statement {
            if label.starts_with(|c: char| is_in_name(c) && !c.is_ascii_digit()) {
                labels.insert(*label);
            }
            statement = rest;
        }
        if statement.first().is_some_and(|word| EXPORTS.contains(word)) {
            exported.extend_from_slice(statement);
        }
    }
    labels.retain(|label| !exported.contains(label));
    labels
}
