//! A function's readable name, and the group that it belongs to.

use pgokit_base::symbol::{Symbol, crate_of_unit};
use pgokit_binary::demangle_or_keep;

use crate::model::Function;

/// The group of a C function, unless its file is known.
pub(crate) const GLOBAL: &str = "(global)";

const ANONYMOUS: &str = "(anonymous namespace)::";

/// A profile's bytes as text. Those that are not UTF-8 are spelled out, so names stay distinct.
pub(crate) fn symbol_text(symbol: &[u8]) -> String {
    let mut text = String::with_capacity(symbol.len());
    for chunk in symbol.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

/// A C, C++ or Rust function with nothing counted yet.
pub(crate) fn native(symbol: &[u8]) -> Function {
    let symbol = symbol_text(symbol);
    let parts = Symbol::split(&symbol);
    // A name that is no symbol at all may have a separator anywhere.
    let is_whole = parts.mangled.is_empty() || parts.file == Some("");
    let (file, mut name) = if is_whole {
        (None, symbol.clone())
    } else {
        (parts.file, demangle_or_keep(parts.mangled))
    };
    name.shrink_to_fit();
    let group = scope(&name).unwrap_or(GLOBAL).to_owned();
    let mut function = Function { name, group, ..Function::default() };
    if let Some(file) = file {
        put_in_file(&mut function, file);
    }
    Function { symbol, ..function }
}

/// States a function's file, which becomes its group if it has no other.
pub(crate) fn put_in_file(function: &mut Function, file: &str) {
    let unit = crate_of_unit(file);
    if function.group == GLOBAL {
        unit.unwrap_or(file).clone_into(&mut function.group);
    }
    function.facts.reserve_exact(1);
    function.facts.push((if unit.is_some() { "Codegen unit" } else { "File" }, file.to_owned()));
}

/// The package of `pkg.Class::method(descriptor)`.
pub(crate) fn package(method: &str) -> &str {
    let class = method.split("::").next().unwrap_or(method);
    class.rsplit_once('.').map_or("(default package)", |(package, _)| package)
}

/// The crate, or the outermost namespace or class, of a demangled name.
fn scope(name: &str) -> Option<&str> {
    let is_word = |it: char| it.is_alphanumeric() || it == '_';
    // `<Vec<T> as Trait>::f` goes with the first path in it.
    if name.starts_with('<') {
        let path = &name[..name.find("::")?];
        return path.rsplit(|it| !is_word(it)).next().filter(|word| !word.is_empty());
    }
    // C++ may have a return type first, so this looks for the name just before the parameters.
    let (mut depth, mut start, mut scope, mut resume) = (0usize, 0, None, 0);
    for (at, character) in name.char_indices() {
        let (before, rest) = name.split_at(at);
        match character {
            _ if at < resume => {}
            _ if depth == 0 && rest.starts_with("::operator") => {
                return scope.or_else(|| name[start..at].split('<').next());
            }
            // The demangler spells comparisons `(a)<(b)`, `(a)>=(b)` and `((a)>(b))`.
            '<' if !before.trim_end_matches('<').ends_with(')') => depth += 1,
            '>' if !before.ends_with('-') && !rest.starts_with(">=") => {
                depth = depth.saturating_sub(1)
            }
            '(' if rest.starts_with(ANONYMOUS) => {
                resume = at + ANONYMOUS.len();
                start = if start == at { resume } else { start };
            }
            // An expression may have `<` and `>` that do not pair.
            '(' if depth > 0 || before.trim_end().ends_with("decltype") => {
                resume = at + parenthesised(rest);
            }
            // The return type encloses the name, as in `void (*ns::f<T>())(int)`.
            '(' if before.ends_with(' ') && rest[1..].starts_with(['*', '&']) => {
                start = name.len() - rest[1..].trim_start_matches(['*', '&']).len();
            }
            '(' => break,
            ' ' if depth == 0 => (start, scope) = (at + 1, None),
            ':' if depth == 0 && scope.is_none() && rest.starts_with("::") => {
                scope = name[start..at].split('<').next();
            }
            _ => {}
        }
    }
    scope.filter(|scope| !scope.is_empty())
}

/// The length of `text` up to and with the parenthesis that closes its first.
fn parenthesised(text: &str) -> usize {
    let mut depth = 0isize;
    let end = text.bytes().position(|byte| {
        depth += isize::from(byte == b'(') - isize::from(byte == b')');
        depth == 0
    });
    end.map_or(text.len(), |end| end + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_goes_with_its_crate_namespace_or_file() {
        for (symbol, name, group) in [
            ("main", "main", GLOBAL),
            ("src/a.c;step", "step", "src/a.c"),
            ("src/a.c:step", "step", "src/a.c"),
            ("-[A b:c:]", "-[A b:c:]", GLOBAL),
            ("_ZN2ns3fooEi", "ns::foo(int)", "ns"),
            ("a.cpp;_ZN12_GLOBAL__N_11fEv", "(anonymous namespace)::f()", "a.cpp"),
            ("x.1-cgu.0;_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write", "core"),
            ("app.1f-cgu.0;helper", "helper", "app"),
        ] {
            let function = native(symbol.as_bytes());
            assert_eq!((&*function.name, &*function.group), (name, group));
        }
        assert_ne!(native(b"a\xff").name, native(b"a\xfe").name);
        assert_eq!(package("java.util.Map$Entry::get(Ljava.lang.Object;)V"), "java.util");
    }

    #[test]
    fn an_expression_in_a_return_type_does_not_hide_the_scope() {
        for operator in ["gt", "lt", "ge", "le", "ls"] {
            for symbol in [
                format!("_ZN3geo1fILi1EEENSt9enable_ifIX{operator}T_Li0EEiE4typeEv"),
                format!("_ZN3geo1fIiEEDT{operator}fp_fp0_ET_S2_"),
            ] {
                let function = native(symbol.as_bytes());
                assert_eq!(function.group, "geo", "{}", function.name);
            }
        }
    }

    #[test]
    fn types_in_a_name_do_not_decide_its_scope() {
        for (name, expected) in [
            ("<alloc::vec::Vec<T> as core::ops::Drop>::drop", Some("alloc")),
            ("<&T as core::fmt::Debug>::fmt", Some("core")),
            ("core::ptr::drop_in_place<app::Thing>", Some("core")),
            ("std::vector<int> geo::hull<a::B>(std::span<int>)", Some("geo")),
            ("Grid<std::string>::at(int)", Some("Grid")),
            ("geo::Point::operator unsigned int() const", Some("geo")),
            ("area(geo::Shape const&)", None),
            ("decltype ({parm#1}<{parm#2}) geo::less<int>(int, int)", Some("geo")),
            ("decltype(({parm#1}->f)()) geo::call<a::B>(a::B*)", Some("geo")),
            ("decltype (std::begin({parm#1})) first<a::B>(a::B&)", None),
            ("void (anonymous namespace)::Grid::fill<int>(int)", Some("Grid")),
            ("a::(anonymous namespace)::B geo::make<int>()", Some("geo")),
            ("void (*geo::handler<int>())(int)", Some("geo")),
            ("core::ptr::drop_in_place<fn() -> app::Thing>", Some("core")),
        ] {
            assert_eq!(scope(name), expected, "{name}");
        }
    }
}
