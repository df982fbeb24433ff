//! Readable forms of the C++ and Rust names in profiles.

mod deadline;

use std::fmt::{self, Write};

use pgokit_base::symbol::{Symbol, split_file};

/// Back-references let a short name expand exponentially, so output is capped.
const MAX_LENGTH: usize = 64 * 1024;

/// Deep enough for real templates, and shallow enough for an unoptimised build on
/// a 2 MiB thread stack.
const MAX_DEPTH: u32 = 96;

/// Within both of these, the parser's backtracking stays below a few million steps.
const SHALLOW_DEPTH: u32 = 32;
const SHORT_LENGTH: usize = 512;

/// Demangles a profile's function or vtable name: Itanium C++, or Rust in either
/// scheme and without its hash.
///
/// The `file;` or `file:` before a local function's name is kept. So is a suffix
/// such as `.llvm.123` or `.__uniq.456`, in parentheses, since it is what tells
/// two copies apart. Returns `None` if the name is not mangled, would expand
/// past 64 KiB, or is still not parsed after a second.
pub fn demangle(name: &[u8]) -> Option<String> {
    let (file, rest) = name.split_at(name.len() - split_file(name).1.len());
    let (symbol, suffix) =
        Symbol { file: None, mangled: str::from_utf8(rest).ok()? }.split_suffixes();
    // Mach-O puts one more underscore before each symbol.
    let symbol = if symbol.starts_with("__") { &symbol[1..] } else { symbol };
    if symbol.len() > MAX_LENGTH {
        return None;
    }

    let mut text = rust(symbol).or_else(|| itanium(symbol))?;
    text.insert_str(0, &String::from_utf8_lossy(file));
    if !suffix.is_empty() {
        text.extend([" (", suffix, ")"]);
    }
    Some(text)
}

/// The same, or else the name as it is.
pub fn demangle_or_keep(name: &str) -> String {
    demangle(name.as_bytes()).unwrap_or_else(|| name.to_owned())
}

fn rust(symbol: &str) -> Option<String> {
    // Without its hash a legacy name is C++, where `_GLOBAL__N_1` has a meaning.
    if !Symbol::split(symbol).is_rust() {
        return None;
    }
    let mut text = Capped::default();
    write!(text, "{:#}", rustc_demangle::try_demangle(symbol).ok()?).ok()?;
    Some(text.0)
}

/// The C++ parser backtracks, so its time can double with each level of nesting, and it has no
/// limit on its steps. Only a short name of few levels is therefore safe to parse directly.
fn itanium(symbol: &str) -> Option<String> {
    // The parser also takes bare types, and would turn a C function `f` into `float`.
    if !symbol.starts_with("_Z") {
        return None;
    }
    if symbol.len() <= SHORT_LENGTH {
        match parse(symbol, SHALLOW_DEPTH) {
            Ok(parsed) => return print(&parsed),
            Err(cpp_demangle::error::Error::TooMuchRecursion) => {}
            Err(_) => return None,
        }
    }
    deadline::run(symbol, |symbol| print(&parse(symbol, MAX_DEPTH).ok()?))
}

fn parse(symbol: &str, depth: u32) -> cpp_demangle::error::Result<cpp_demangle::Symbol<&str>> {
    let options = cpp_demangle::ParseOptions::default().recursion_limit(depth);
    cpp_demangle::Symbol::new_with_options(symbol, &options)
}

fn print(parsed: &cpp_demangle::Symbol<&str>) -> Option<String> {
    let options = cpp_demangle::DemangleOptions::new().recursion_limit(MAX_DEPTH);
    let mut text = Capped::default();
    parsed.structured_demangle(&mut text, &options).ok()?;
    Some(text.0)
}

/// A string that refuses to grow past [`MAX_LENGTH`].
#[derive(Default)]
struct Capped(String);

impl Write for Capped {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() + text.len() > MAX_LENGTH {
            return Err(fmt::Error);
        }
        self.0.write_str(text)
    }
}

#[cfg(test)]
mod tests {
    use super::demangle;

    #[test]
    fn demangles_each_scheme_with_prefix_and_suffix() {
        for (name, expected) in [
            ("_ZN2ns3fooEi", "ns::foo(int)"),
            ("__Z3foov", "foo()"),
            ("_ZN12_GLOBAL__N_11xE", "(anonymous namespace)::x"),
            ("a.cpp;_ZL3barv", "a.cpp;bar()"),
            ("C:\\a;b.cpp:_ZL3barv", "C:\\a;b.cpp:bar()"),
            ("_ZL3barv.__uniq.12.llvm.34", "bar() (.__uniq.12.llvm.34)"),
            ("_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"),
            ("x.1-cgu.0;_ZN4a..b1c17h0123456789abcdefE.llvm.7", "x.1-cgu.0;a::b::c (.llvm.7)"),
            ("_RNvCs1234_5crate4main", "crate::main"),
            ("_RNvCs1234_5crate4main.cold", "crate::main (.cold)"),
        ] {
            assert_eq!(demangle(name.as_bytes()).as_deref(), Some(expected), "{name}");
        }
    }

    #[test]
    fn leaves_other_names_alone() {
        for name in ["", "f", "main", "a.c;i", "_Z", "_Run", "RNvC1a1b", "-[A b:]", "_Z3foov;"] {
            assert_eq!(demangle(name.as_bytes()), None, "{name}");
        }
        assert_eq!(demangle(b"_Z1\xffv"), None);
    }

    #[test]
    fn gives_up_on_deep_or_explosive_names() {
        for (open, times) in [("P", 50_000), ("1aI", 10_000), ("PFv", 10_000), ("1aIXcl", 9_000)] {
            assert_eq!(demangle(format!("_Z1f{}i", open.repeat(times)).as_bytes()), None);
        }
        assert_eq!(demangle(format!("_RINvC1a1b{}hE", "R".repeat(50_000)).as_bytes()), None);

        // Each parameter is a template of two copies of the one before.
        let doubling = |steps: usize| {
            let ids = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ".chars().take(steps);
            let parameters: String = ids.map(|id| format!("S_IS{id}_S{id}_E")).collect();
            demangle(format!("_Z1f1aIiE{parameters}").as_bytes())
        };
        assert_eq!(doubling(1).unwrap(), "f(a<int>, a<a<int>, a<int> >)");
        assert_eq!(doubling(36), None);
    }

    #[test]
    fn gives_up_on_names_that_make_the_parser_backtrack() {
        let nested = |levels| format!("_Z1f{}i{}", "1aI".repeat(levels), "E".repeat(levels));
        let expected = format!("f({}int>{})", "a<".repeat(10), " >".repeat(9));
        let conversion = format!("_ZN1acv{}i{}Ev", "T_I".repeat(26), "E".repeat(26));
        assert_eq!(demangle(conversion.as_bytes()), None);
        assert_eq!(demangle(conversion.as_bytes()), None);
        // That costs other deep names nothing.
        assert_eq!(demangle(nested(10).as_bytes()), Some(expected));
    }
}
