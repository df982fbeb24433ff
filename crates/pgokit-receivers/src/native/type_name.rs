//! The type that a name in a profile belongs to.

use pgokit_base::symbol::Symbol;
use pgokit_binary::demangle_or_keep;

/// The class of a vtable, the type of a Rust trait method, or else the function.
pub(super) fn type_name(symbol: Symbol) -> String {
    let name = demangle_or_keep(symbol.mangled);
    let receiver = || symbol.is_rust().then(|| rust_receiver(&name)).flatten();
    name.strip_prefix("vtable for ").or_else(receiver).unwrap_or(&name).to_owned()
}

/// `Type`, from `<Type as Trait>::method` or legacy mangling's `m::<impl Trait for Type>::method`.
fn rust_receiver(name: &str) -> Option<&str> {
    let (_, opened) = name.split_once('<')?;
    let (inside, rest) = split_outside_brackets(opened, ">")?;
    let method = rest.strip_prefix("::")?;
    // What is nested in a method, such as a closure, is not that method.
    let nested = split_outside_brackets(method, "::").map(|(_, nested)| nested);
    if nested.is_some_and(|nested| !nested.starts_with("{shim:") && !is_arguments(nested)) {
        return None;
    }
    match inside.strip_prefix("impl ") {
        Some(inside) => Some(split_outside_brackets(inside, " for ")?.1),
        None if name.starts_with('<') => Some(split_outside_brackets(inside, " as ")?.0),
        None => None,
    }
}

/// Whether `text` is one list of generic arguments.
fn is_arguments(text: &str) -> bool {
    let closed = text.strip_prefix('<').and_then(|text| split_outside_brackets(text, ">"));
    closed.is_some_and(|(_, rest)| !rest.starts_with("::"))
}

/// Splits at the first `separator` that is not within angle brackets, nor the head of an arrow.
fn split_outside_brackets<'a>(text: &'a str, separator: &str) -> Option<(&'a str, &'a str)> {
    let mut depth = 0usize;
    for (at, character) in text.char_indices() {
        let (before, rest) = text.split_at(at);
        match character {
            // Legacy mangling spells an arrow `.>`.
            '>' if before.ends_with(['-', '.']) => {}
            _ if depth == 0 && rest.starts_with(separator) => {
                return Some((before, &rest[separator.len()..]));
            }
            '<' => depth += 1,
            '>' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::rust_receiver;

    #[test]
    fn only_a_trait_method_has_a_receiver() {
        for (name, receiver) in [
            ("<a::B<u8> as a::T<u8>>::m", Some("a::B<u8>")),
            ("<B<<C as I>::Item> as T>::m::<a::D>", Some("B<<C as I>::Item>")),
            ("<fn(u8) -> u8 as T>::m (.llvm.1)", Some("fn(u8) -> u8")),
            ("<f::{closure#0} as FnOnce<()>>::call_once::{shim:vtable#0}", Some("f::{closure#0}")),
            ("a::<impl core::fmt::Debug for b::C>::fmt", Some("b::C")),
            ("<B as T>::m::{closure#0}", None),
            ("<B as T>::m::<u8>::{closure#0}", None),
            ("<B>::inherent", None),
            ("a::<impl B>::inherent", None),
            ("a::f::<<B as T>::Item>", None),
        ] {
            assert_eq!(rust_receiver(name), receiver, "{name}");
        }
    }
}
