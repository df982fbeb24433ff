//! Finds the variables, functions and metadata of a module, without reading the functions.

use foldhash::HashMap;
use memchr::memmem;
use pgokit_base::text::line_ranges;
use xxhash_rust::xxh3::xxh3_64;

use super::tokens::{Token, Tokens, unescape};
use crate::{Error, Name};

/// What a variable or a function means to the code that uses it.
pub(super) enum Global {
    /// Its name, as a profile has it.
    Named(Name),
    /// A string literal, by its hash.
    Text(u64),
    /// A constant whose name is the compiler's invention, and changes with any edit.
    Anonymous,
}

pub(super) struct Definition<'a> {
    /// The line that starts with `define`.
    pub(super) header: &'a [u8],
    /// The lines between the braces.
    pub(super) body: &'a [u8],
    pub(super) symbol: Name,
    /// The name of its record, if it has counters.
    pub(super) name: Option<Name>,
}

#[derive(Default)]
pub(super) struct Module<'a> {
    pub(super) globals: HashMap<&'a [u8], Global>,
    pub(super) definitions: Vec<Definition<'a>>,
    /// What follows the number of each metadata node.
    nodes: HashMap<u32, &'a [u8]>,
}

impl<'a> Module<'a> {
    pub(super) fn index(text: &'a [u8]) -> Result<Self, Error> {
        let (mut module, mut record_names) = (Self::default(), HashMap::default());
        let instrumentation = memmem::Finder::new("call void @llvm.instrprof.increment");
        let mut lines = line_ranges(text);
        while let Some(range) = lines.next() {
            let line = &text[range.clone()];
            let mut tokens = Tokens(line);
            match tokens.next() {
                Some(Token::Global(symbol)) if symbol.starts_with(b"__profn_") => {
                    let name = tokens.find_map(string).map(unescape).map(Name::from);
                    record_names.extend(name.map(|name| (symbol, name)));
                }
                Some(Token::Global(symbol)) => {
                    module.globals.insert(symbol, variable(symbol, tokens));
                }
                Some(Token::Word(b"declare")) => {
                    let symbol = tokens.find_map(global).unwrap_or_default();
                    module.globals.insert(symbol, Global::Named(plain_name(symbol)));
                }
                Some(Token::Word(b"define")) => {
                    let last = lines.find(|range| text[range.clone()].trim_ascii_end() == b"}");
                    let last = last.ok_or(Error::Ir("a function has no end"))?;
                    let body = &text[range.end..last.start];
                    // The first global is the intrinsic, and the next holds the record's name.
                    let variable = (instrumentation.find(body))
                        .and_then(|at| Tokens(&body[at..]).filter_map(global).nth(1));
                    let name = variable.and_then(|it| record_names.get(it)).cloned();
                    let symbol = tokens.find_map(global).unwrap_or_default();
                    let known_as = name.clone().unwrap_or_else(|| plain_name(symbol));
                    module.globals.insert(symbol, Global::Named(known_as));
                    let symbol = plain_name(symbol);
                    module.definitions.push(Definition { header: line, body, symbol, name });
                }
                first => module.nodes.extend(first.and_then(Token::node).map(|it| (it, tokens.0))),
            }
        }
        Ok(module)
    }

    /// The fields of a metadata node, each with the first token of its value.
    pub(super) fn fields(
        &self,
        node: u32,
    ) -> impl Iterator<Item = (&'a [u8], Token<'a>)> + use<'a> {
        let mut tokens = Tokens(self.nodes.get(&node).copied().unwrap_or_default());
        std::iter::from_fn(move || {
            loop {
                if let (Token::Word(key), [b':', rest @ ..]) = (tokens.next()?, tokens.0) {
                    tokens.0 = rest;
                    return Some((key, tokens.next()?));
                }
            }
        })
    }

    pub(super) fn field(&self, node: u32, key: &str) -> Option<Token<'a>> {
        self.fields(node).find(|(found, _)| *found == key.as_bytes()).map(|(_, value)| value)
    }

    pub(super) fn is_subprogram(&self, node: u32) -> bool {
        let text = self.nodes.get(&node).copied().unwrap_or_default();
        text.split(|&byte| byte == b'(').next().is_some_and(|it| it.ends_with(b"!DISubprogram"))
    }

    /// A field that is a string, or nothing.
    pub(super) fn text(&self, node: u32, key: &str) -> Vec<u8> {
        self.field(node, key).and_then(string).map(unescape).unwrap_or_default()
    }
}

fn global(token: Token<'_>) -> Option<&[u8]> {
    if let Token::Global(symbol) = token { Some(symbol) } else { None }
}

fn string(token: Token<'_>) -> Option<&[u8]> {
    if let Token::String(text) = token { Some(text) } else { None }
}

/// A first byte of 1 tells LLVM to add no prefix of the target's.
fn plain_name(symbol: &[u8]) -> Name {
    let name = unescape(symbol);
    name.strip_prefix(b"\x01").unwrap_or(&name).into()
}

fn variable(symbol: &[u8], tokens: Tokens) -> Global {
    if tokens.clone().nth(1) != Some(Token::Word(b"private")) {
        return Global::Named(plain_name(symbol));
    }
    // Rust's place of a panic holds a pointer, and then its line as if that were a string.
    let mut content = tokens.take_while(|&token| token != Token::Word(b"ptr"));
    match content.find_map(string) {
        // `__FILE__` differs from one checkout to the next.
        Some(text) if !text.starts_with(b"/") => Global::Text(xxh3_64(text)),
        _ => Global::Anonymous,
    }
}
