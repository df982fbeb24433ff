//! Selecting functions: Graal's MethodFilter for Java, and globs for native names.

use crate::{Function, Language};

/// Why a filter cannot be read.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "the pattern '{pattern}' {cause}; write [~][class.]method[(type;type)] or a glob, with commas \
     between patterns"
)]
pub struct Error {
    pattern: String,
    cause: &'static str,
}

/// Patterns separated by commas. Those that start with `~` exclude.
#[derive(Clone, Debug)]
pub struct Filter {
    include: Vec<Pattern>,
    exclude: Vec<Pattern>,
}

#[derive(Clone, Debug)]
struct Pattern {
    /// The whole pattern, as a glob for native names.
    text: String,
    /// Absent if it can only be a glob, as is `*operator()*`.
    method: Option<MethodPattern>,
}

#[derive(Clone, Debug)]
struct MethodPattern {
    class: String,
    name: String,
    parameters: Option<Vec<String>>,
}

impl std::str::FromStr for Filter {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let mut filter = Self { include: Vec::new(), exclude: Vec::new() };
        for pattern in text.split(',').map(str::trim) {
            match pattern.strip_prefix('~') {
                Some(excluded) => filter.exclude.push(Pattern::parse(excluded.trim())?),
                None => filter.include.push(Pattern::parse(pattern)?),
            }
        }
        Ok(filter)
    }
}

impl Filter {
    /// Whether no `~` pattern matches, and some other does or there is no other.
    pub fn selects(&self, function: &Function) -> bool {
        let any = |patterns: &[Pattern]| patterns.iter().any(|pattern| pattern.matches(function));
        !any(&self.exclude) && (self.include.is_empty() || any(&self.include))
    }
}

impl Pattern {
    fn parse(text: &str) -> Result<Self, Error> {
        let fail = |cause| Err(Error { pattern: text.to_owned(), cause });
        if text.is_empty() {
            return fail("is empty");
        }
        let depth = text.chars().try_fold(0_usize, |depth, letter| match letter {
            '(' => Some(depth + 1),
            ')' => depth.checked_sub(1),
            _ => Some(depth),
        });
        if depth != Some(0) {
            return fail("has a parenthesis with no partner");
        }
        let (head, parameters) = match text.split_once('(') {
            None => (text, None),
            Some((head, rest)) => match rest.strip_suffix(')').map(str::trim) {
                Some("") => (head, Some(Vec::new())),
                Some(list) => (head, Some(list.split(';').map(|p| p.trim().to_owned()).collect())),
                None if text.contains("::") || text.ends_with('*') => {
                    return Ok(Self { text: text.to_owned(), method: None });
                }
                None => return fail("goes on after its parameters"),
            },
        };
        // `::` is how pgokit prints a method, so it is taken for the last dot.
        let (class, name) = head.rsplit_once("::").or(head.rsplit_once('.')).unwrap_or(("", head));
        if name.is_empty() && !head.is_empty() {
            return fail("names no method, where * would take any");
        }
        let method = MethodPattern { class: class.into(), name: name.trim().into(), parameters };
        Ok(Self { text: text.to_owned(), method: Some(method) })
    }

    fn matches(&self, function: &Function) -> bool {
        match function.language {
            // A name may be pasted from a report.
            _ if self.text == function.name => true,
            Language::Java => self.method.as_ref().is_some_and(|m| m.matches(&function.name)),
            Language::Native => {
                let name = function.name.as_str();
                // Parameters start at a parenthesis, but so does `(anonymous namespace)`.
                let bare = name.match_indices('(').map(|(end, _)| &name[..end]);
                // The name of a C++ template starts with its return type.
                let forms = bare.chain([name]).flat_map(|form| [form, without_return_type(form)]);
                let mut forms = forms.chain(function.symbol.as_deref());
                forms.any(|form| glob(&self.text, form))
            }
        }
    }
}

/// What follows the last space that comes before the parameters, and outside any brackets.
fn without_return_type(name: &str) -> &str {
    let (mut depth, mut start) = (0_usize, 0);
    for (at, letter) in name.char_indices() {
        match letter {
            '(' if depth == 0 && !name[at..].starts_with("(anonymous") => break,
            '<' | '(' => depth += 1,
            '>' | ')' => depth = depth.saturating_sub(1),
            ' ' if depth == 0 => start = at + 1,
            _ => {}
        }
    }
    &name[start..]
}

impl MethodPattern {
    fn matches(&self, method: &str) -> bool {
        let Some((class, rest)) = method.split_once("::") else { return false };
        let (name, descriptor) = rest.split_once('(').unwrap_or((rest, ")"));
        glob(&self.name, name)
            && class_glob(&self.class, class)
            && self.parameters.as_ref().is_none_or(|patterns| {
                let types = parameter_types(descriptor);
                types.len() == patterns.len()
                    && patterns.iter().zip(&types).all(|(pattern, ty)| class_glob(pattern, ty))
            })
    }
}

/// The Java names of the parameters in a descriptor that has lost its `(`.
fn parameter_types(descriptor: &str) -> Vec<String> {
    let (mut types, mut dimensions) = (Vec::new(), 0);
    let mut letters = descriptor.chars();
    while let Some(letter) = letters.next() {
        let element = match letter {
            '[' => {
                dimensions += 1;
                continue;
            }
            'L' => letters.by_ref().take_while(|&c| c != ';').collect::<String>().replace('/', "."),
            'B' => "byte".into(),
            'C' => "char".into(),
            'D' => "double".into(),
            'F' => "float".into(),
            'I' => "int".into(),
            'J' => "long".into(),
            'S' => "short".into(),
            'Z' => "boolean".into(),
            _ => break,
        };
        types.push(element + &"[]".repeat(std::mem::take(&mut dimensions)));
    }
    types
}

/// An empty pattern takes any class, and one with no dot ignores packages and outer classes.
fn class_glob(pattern: &str, class: &str) -> bool {
    let mut inner = class.match_indices(['.', '$']).map(|(at, _)| &class[at + 1..]);
    pattern.is_empty()
        || glob(pattern, class)
        || !pattern.contains('.') && inner.any(|name| glob(pattern, name))
}

/// `*` is any text, and `?` any character.
fn glob(mut pattern: &str, mut text: &str) -> bool {
    fn split(text: &str) -> Option<(char, &str)> {
        let mut letters = text.chars();
        Some((letters.next()?, letters.as_str()))
    }
    // Only the last star ever needs to take more.
    let mut retry = None;
    loop {
        match (split(pattern), split(text)) {
            (None, None) => return true,
            (Some(('*', rest)), _) => (pattern, retry) = (rest, Some((rest, text))),
            (Some((wanted, rest)), Some((found, more))) if wanted == '?' || wanted == found => {
                (pattern, text) = (rest, more);
            }
            _ => match retry.and_then(|(rest, from)| Some((rest, split(from)?.1))) {
                Some(next) => ((pattern, text), retry) = (next, Some(next)),
                None => return false,
            },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selects(filter: &str, language: Language, name: &str) -> bool {
        filter.parse::<Filter>().unwrap().selects(&Function::new(language, name.into()))
    }

    #[test]
    fn java_methods_are_matched_as_graal_does() {
        let method = "a.b.Outer$Inner::visit([[ILjava/util/Map$Entry;J)V";
        for (filter, expected) in [
            ("visit", true),
            ("vis", false),
            ("v?s*", true),
            ("Inner.*", true),
            ("Outer$Inner.visit", true),
            ("Outer.*", false),
            ("nner.*", false),
            ("b.Outer$Inner.*", false),
            ("a.*.*", true),
            ("a.b.Outer$Inner::visit", true),
            ("visit()", false),
            ("visit(;)", false),
            ("visit(;;)", true),
            ("*(int[][]; Entry; long)", true),
            ("*(int;;)", false),
            ("*(;java.util.*;)", true),
            ("other, visit", true),
            ("~other", true),
            ("*,~Inner.*", false),
            ("other,~another", false),
        ] {
            assert_eq!(selects(filter, Language::Java, method), expected, "{filter}");
        }
        assert!(selects("<init>()", Language::Java, "A::<init>()V"));
    }

    #[test]
    fn native_names_are_matched_by_globs() {
        let name = "(anonymous namespace)::Shape::operator()(int, é) const";
        for (filter, expected) in [
            ("*Shape::*", true),
            ("Shape::*", false),
            ("*::operator()", true),
            ("*operator()(int? ?)*", true),
            ("(anonymous namespace)::*", true),
            ("~*Shape*", false),
        ] {
            assert_eq!(selects(filter, Language::Native, name), expected, "{filter}");
        }
        assert!(selects("draw", Language::Native, "draw(Shape*)"));
    }

    #[test]
    fn malformed_patterns_are_errors() {
        for filter in ["", "a,,b", "~", "f(int", "f(int,long)", "f)(", "f(int)x", "pkg.Class."] {
            assert!(filter.parse::<Filter>().is_err(), "{filter}");
        }
    }
}
