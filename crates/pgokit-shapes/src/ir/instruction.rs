//! The parts of one instruction, and its fingerprint.

use foldhash::HashMap;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::module::{Global, Module};
use super::tokens::Token;
use crate::{Name, Opcode};

pub(super) struct Instruction<'t, 'a> {
    /// The name of the value that it makes.
    pub(super) result: Option<&'a [u8]>,
    pub(super) operation: &'a [u8],
    /// What follows the operation, without the metadata at the end.
    pub(super) operands: &'t [Token<'a>],
    /// The node of its debug location.
    pub(super) location: Option<u32>,
}

/// The hash of each value so far, without what its own operands add.
pub(super) type Values<'a> = HashMap<&'a [u8], u64>;

impl<'t, 'a> Instruction<'t, 'a> {
    pub(super) fn parse(tokens: &'t [Token<'a>]) -> Option<Self> {
        let (result, rest) = match tokens {
            [Token::Local(name), Token::Mark(b'='), rest @ ..] => (Some(*name), rest),
            _ => (None, tokens),
        };
        let ([Token::Word(b"tail" | b"musttail" | b"notail"), Token::Word(operation), rest @ ..]
        | [Token::Word(operation), rest @ ..]) = rest
        else {
            return None;
        };
        let end =
            rest.windows(2).position(|it| matches!(it, [Token::Mark(b','), Token::Metadata(_)]));
        let (operands, attached) = rest.split_at(end.unwrap_or(rest.len()));
        Some(Self { result, operation, operands, location: debug_node(attached) })
    }

    pub(super) fn opcode(&self) -> Opcode {
        if !matches!(self.operation, b"icmp" | b"fcmp") {
            return Opcode::named(self.operation);
        }
        // Flags may come before the predicate.
        let compare = |token: &Token| match token {
            Token::Word(word) => Some(Opcode::named([self.operation, b" ", word].concat())),
            _ => None,
        };
        let mut candidates = self.operands.iter().map_while(compare);
        candidates.find(|&opcode| opcode != Opcode::default()).unwrap_or_default()
    }

    pub(super) fn is_call(&self) -> bool {
        matches!(self.operation, b"call" | b"invoke" | b"callbr")
    }

    /// The symbol that a direct call names, and what follows it.
    pub(super) fn callee(&self) -> Option<(&'a [u8], &'t [Token<'a>])> {
        let operands = self.is_call().then_some(self.operands)?;
        operands.windows(2).enumerate().find_map(|(at, pair)| match pair {
            [Token::Global(symbol), Token::Arguments] => Some((*symbol, &operands[at + 2..])),
            _ => None,
        })
    }

    /// The labels that a terminator names, each with its case if this is a switch.
    pub(super) fn targets(&self) -> impl Iterator<Item = (&'a [u8], Option<i64>)> {
        let labels = self.operands.windows(2).enumerate().filter_map(|(at, pair)| match pair {
            [Token::Word(b"label"), Token::Local(label)] => Some((at, *label)),
            _ => None,
        });
        labels.enumerate().map(|(index, (at, label))| {
            let is_case = self.operation == b"switch" && index > 0;
            (label, is_case.then(|| self.operands[at - 2].integer()).flatten())
        })
    }

    /// Returns the hash for [`crate::Block::details`], and adds the named globals to `references`.
    pub(super) fn fingerprint(
        &self,
        opcode: Opcode,
        module: &Module,
        values: &mut Values<'a>,
        references: &mut Vec<Name>,
    ) -> u16 {
        let (mut own, mut of_operands) = (u64::from(opcode.0), 0);
        let mut tokens = self.operands.iter().copied().peekable();
        while let Some(token) = tokens.next() {
            let has_arguments = tokens.peek() == Some(&Token::Arguments);
            match token {
                // What LLVM has inferred about an operand depends on code elsewhere.
                Token::Word(_) if has_arguments => skip_group(&mut tokens),
                Token::Word(b"align" | b"label") => drop(tokens.next()),
                Token::Word(word) if is_type_or_constant(word) => own = mix(own, word),
                Token::Local(name) => {
                    let value = values.get(name).copied().unwrap_or(0);
                    of_operands = mix(of_operands, &value.to_le_bytes());
                }
                Token::Global(symbol) if !has_arguments => match module.globals.get(symbol) {
                    Some(Global::Named(name)) => references.push(name.clone()),
                    Some(Global::Text(hash)) => own = mix(own, &hash.to_le_bytes()),
                    _ => {}
                },
                _ => {}
            }
        }
        values.extend(self.result.map(|name| (name, own)));
        mix(own, &of_operands.to_le_bytes()) as u16
    }
}

/// The node after `!dbg`.
pub(super) fn debug_node(tokens: &[Token]) -> Option<u32> {
    tokens.windows(2).find(|pair| pair[0] == Token::Metadata(b"dbg"))?[1].node()
}

pub(super) fn mix(hash: u64, bytes: &[u8]) -> u64 {
    xxh3_64_with_seed(bytes, hash)
}

pub(super) fn is_type_or_constant(word: &[u8]) -> bool {
    matches!(word, [b'0'..=b'9' | b'-', ..] | [b'i', b'0'..=b'9', ..])
        || matches!(
            word,
            b"ptr" | b"void" | b"half" | b"float" | b"double" | b"x86_fp80" | b"fp128"
        )
        || matches!(word, b"true" | b"false" | b"null" | b"zeroinitializer")
}

/// Skips from an opening parenthesis to the one that closes it.
pub(super) fn skip_group<'a>(tokens: &mut impl Iterator<Item = Token<'a>>) {
    let mut depth = 0;
    for token in tokens {
        match token {
            Token::Arguments | Token::Mark(b'(') => depth += 1,
            Token::Mark(b')') if depth <= 1 => return,
            Token::Mark(b')') => depth -= 1,
            _ => {}
        }
    }
}
