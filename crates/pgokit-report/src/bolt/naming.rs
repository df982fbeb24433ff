//! BOLT's names for functions: `name`, `name/1`, `name/file.c/1` and `name@PLT`.

use foldhash::HashMap;

use crate::model::Function;
use crate::names;

const STUB: &str = "@PLT";

/// The symbol, the file and the number of a local function.
fn local(name: &str) -> Option<(&str, Option<&str>, &str)> {
    let (rest, number) = name.rsplit_once('/')?;
    let (symbol, file) = rest.split_once('/').map_or((rest, None), |(a, b)| (a, Some(b)));
    let is_number = !number.is_empty() && number.bytes().all(|byte| byte.is_ascii_digit());
    (is_number && !symbol.is_empty()).then_some((symbol, file.filter(|it| !it.is_empty()), number))
}

/// A function with nothing counted yet. `with_file` is the binary's longer name for it.
pub(super) fn function(symbol: &[u8], with_file: Option<&[u8]>) -> Function {
    let text = names::symbol_text(with_file.unwrap_or(symbol));
    let stub = text.strip_suffix(STUB);
    let name = stub.unwrap_or(&text);
    let mut function = match local(name) {
        Some((symbol, Some(file), _)) => names::native(format!("{file};{symbol}").as_bytes()),
        Some((symbol, None, _)) => names::native(symbol.as_bytes()),
        None => names::native(name.as_bytes()),
    };
    if stub.is_some() {
        function.name.push_str(STUB);
    }
    if stub.is_some() || name.starts_with("__BOLT_PSEUDO_") {
        function.group = "(PLT)".to_owned();
    }
    Function { symbol: names::symbol_text(symbol), ..function }
}

/// Gives local functions of one symbol their suffixes back, so that they can be told apart.
pub(super) fn tell_apart(functions: &mut [Function]) {
    let mut counts = HashMap::<String, usize>::default();
    let plain = |symbol: &str| local(symbol).map_or(symbol, |(plain, ..)| plain).to_owned();
    functions.iter().for_each(|it| *counts.entry(plain(&it.symbol)).or_default() += 1);
    for function in functions {
        let plain = plain(&function.symbol);
        if counts[&plain] > 1 {
            function.name.push_str(&function.symbol[plain.len()..]);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn suffixes_do_not_hide_a_name() {
        for (symbol, name, group) in [
            ("_ZN2ns3fooEi/1", "ns::foo(int)", "ns"),
            ("step/src/a.c/12", "step", "src/a.c"),
            ("_ZN2ns3fooEi@PLT", "ns::foo(int)@PLT", "(PLT)"),
            ("example.com/pkg.Run", "example.com/pkg.Run", "(global)"),
            ("/1", "/1", "(global)"),
        ] {
            let function = super::function(symbol.as_bytes(), None);
            assert_eq!(
                (&*function.symbol, &*function.name, &*function.group),
                (symbol, name, group)
            );
        }
    }
}
