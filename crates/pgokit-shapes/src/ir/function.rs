//! Reads the shape of one function.

use std::collections::BTreeMap;

use foldhash::HashMap;
use pgokit_base::text::line_ranges;

use super::edges::fold_split_edges;
use super::instruction::{Instruction, Values, debug_node, is_type_or_constant, mix, skip_group};
use super::lines::{Files, Lines};
use super::module::{Definition, Global, Module};
use super::tokens::{Token, Tokens};
use crate::{Block, BlockId, Call, CfgHash, Counter, Error, LocationId, Shape, Site, Successor};

/// The starts of the intrinsics that make no code.
const MARKERS: [&str; 5] =
    ["llvm.dbg.", "llvm.lifetime.", "llvm.assume", "llvm.experimental.noalias.", "llvm.fake.use"];

pub(super) fn read(
    module: &Module,
    definition: &Definition,
    files: &mut Files,
) -> Result<Shape, Error> {
    let name = definition.name.as_ref().unwrap_or(&definition.symbol).clone();
    let mut tokens: Vec<_> = Tokens(definition.header).collect();
    let subprogram = debug_node(&tokens);
    let mut body = Body::default();
    let signature = signature(&tokens, &mut body.values);
    let mut lines = Lines::new(module, files);
    let location = lines.locate(subprogram);

    let mut text = line_ranges(definition.body).map(|range| &definition.body[range]).peekable();
    while let Some(line) = text.next() {
        if line.starts_with(b"  ") && !is_debug_record(line) {
            tokens.clear();
            tokens.extend(Tokens(line));
            while let Some(more) = text.next_if(|line| is_continuation(line)) {
                tokens.extend(Tokens(more));
            }
            let instruction = Instruction::parse(&tokens);
            body.add(
                &instruction.ok_or(Error::Ir("a line is no instruction"))?,
                module,
                &mut lines,
            )?;
        } else if !line.starts_with(b" ")
            && let Some(Token::Word(label) | Token::String(label)) = Tokens(line).next()
        {
            body.labels.insert(label, body.blocks.len() as BlockId);
            body.start_block();
        }
    }

    let source_name = subprogram.map(|node| module.text(node, "name")).unwrap_or_default().into();
    body.finish(Shape { name, source_name, signature, location, ..lines.into_shape() })
}

fn is_debug_record(line: &[u8]) -> bool {
    line.starts_with(b"    #")
}

/// A switch, an invoke and a landing pad take several lines.
fn is_continuation(line: &[u8]) -> bool {
    line.starts_with(b"  ]") || line.starts_with(b"    ") && !is_debug_record(line)
}

/// Hashes the types of a `define`, and tells `values` the position of each parameter.
fn signature<'a>(header: &[Token<'a>], values: &mut Values<'a>) -> u32 {
    let mut hash = 0;
    let mut tokens = header.iter().copied().peekable();
    while let Some(token) = tokens.next() {
        match (token, tokens.peek()) {
            (Token::Word(b"dereferenceable" | b"dereferenceable_or_null" | b"sret"), _) => {}
            (Token::Word(_), Some(Token::Arguments)) => skip_group(&mut tokens),
            (Token::Word(b"personality"), _) => break,
            (Token::Word(word), _) if is_type_or_constant(word) => hash = mix(hash, word),
            (Token::Local(name), _) => drop(values.insert(name, values.len() as u64 + 1)),
            _ => {}
        }
    }
    hash as u32
}

/// A function's blocks and instrumentation, as far as they have been read.
#[derive(Default)]
struct Body<'a> {
    blocks: Vec<Block>,
    labels: HashMap<&'a [u8], BlockId>,
    /// The block that each edge leaves, the label that it leads to, and its case.
    edges: Vec<(usize, &'a [u8], Option<i64>)>,
    values: Values<'a>,
    /// The value that the last instruction made.
    last_result: Option<&'a [u8]>,
    /// The hash and the number of counters.
    record: (i64, i64),
    /// Temporal instrumentation takes the first counter, which a profile then leaves out.
    has_timestamp: bool,
    counters: BTreeMap<i64, Counter>,
    value_sites: [BTreeMap<i64, Site>; 3],
}

impl<'a> Body<'a> {
    fn start_block(&mut self) {
        self.blocks.push(Block::default());
        self.last_result = None;
    }

    fn add(
        &mut self,
        instruction: &Instruction<'_, 'a>,
        module: &Module,
        lines: &mut Lines,
    ) -> Result<(), Error> {
        // An entry with no name has no label.
        if self.blocks.is_empty() {
            self.start_block();
        }
        let callee = instruction.callee();
        let (symbol, arguments) = callee.unwrap_or_default();
        if let Some(intrinsic) = symbol.strip_prefix(b"llvm.instrprof.") {
            let location = instruction.location;
            let added = self.instrument(intrinsic, arguments, || lines.locate(location));
            return added.ok_or(Error::Ir("instrumentation has unknown arguments"));
        }
        let is_marker = MARKERS.iter().any(|start| symbol.starts_with(start.as_bytes()));
        if is_marker || instruction.operation == b"phi" {
            return Ok(());
        }

        let index = self.blocks.len() - 1;
        let block = &mut self.blocks[index];
        let (opcode, location) = (instruction.opcode(), lines.locate(instruction.location));
        if instruction.is_call() {
            let callee = match callee.and_then(|(symbol, _)| module.globals.get(symbol)) {
                Some(Global::Named(name)) => Some(name.clone()),
                _ => None,
            };
            block.calls.push(Call { callee, instruction: block.opcodes.len() as u32, location });
        }
        let detail =
            instruction.fingerprint(opcode, module, &mut self.values, &mut block.references);
        block.opcodes.push(opcode);
        block.details.push(detail);
        block.lines.push(location);
        self.edges.extend(instruction.targets().map(|(label, case)| (index, label, case)));
        self.last_result = instruction.result;
        Ok(())
    }

    /// Takes note of a call of `llvm.instrprof.<intrinsic>`.
    fn instrument(
        &mut self,
        intrinsic: &[u8],
        arguments: &[Token],
        locate: impl FnOnce() -> Option<LocationId>,
    ) -> Option<()> {
        let end = arguments.iter().rposition(|&token| token == Token::Mark(b')'))?;
        let arguments = last_tokens(&arguments[..end]);
        let number = |index: usize| arguments.get(index)?.integer();
        let block = self.blocks.len() as BlockId - 1;
        match intrinsic {
            b"timestamp" => self.has_timestamp = true,
            b"increment" => {
                self.record = (number(1)?, number(2)?);
                self.counters.insert(number(3)?, Counter::Block(block));
            }
            b"increment.step" => {
                let site = self.site(*arguments.get(4)?, "zext", locate());
                self.counters.insert(number(3)?, Counter::Select(site));
            }
            b"value.profile" => {
                let site = self.site(*arguments.get(2)?, "ptrtoint", locate());
                let kind = usize::try_from(number(3)?).ok()?;
                self.value_sites.get_mut(kind)?.insert(number(4)?, site);
            }
            _ => {}
        }
        Some(())
    }

    /// The site of the next instruction. Drops the `cast` that LLVM added to make `value`.
    fn site(&mut self, value: Token, cast: &str, location: Option<LocationId>) -> Site {
        let index = self.blocks.len() - 1;
        let block = &mut self.blocks[index];
        if self.last_result.take().map(Token::Local) == Some(value)
            && block.opcodes.pop_if(|opcode| opcode.name() == cast).is_some()
        {
            block.details.pop();
            block.lines.pop();
        }
        Site { block: index as BlockId, instruction: block.opcodes.len() as u32, location }
    }

    fn finish(mut self, shape: Shape) -> Result<Shape, Error> {
        for (from, label, case) in self.edges {
            let block = *self.labels.get(label).ok_or(Error::Ir("a branch leads to no block"))?;
            self.blocks[from].successors.push(Successor { block, case });
        }
        for block in &mut self.blocks {
            block.sum_up_lines();
            if shape.locations.is_empty() {
                block.lines = Vec::new();
            }
        }
        let (hash, count) = self.record;
        let is_whole = self.counters.keys().copied().eq(i64::from(self.has_timestamp)..count)
            && self.value_sites.iter().all(|it| it.keys().copied().eq(0..it.len() as i64));
        let mut shape = Shape {
            cfg_hash: CfgHash(hash.cast_unsigned()),
            blocks: self.blocks,
            counters: self.counters.into_values().collect(),
            value_sites: self.value_sites.map(|sites| sites.into_values().collect()),
            ..shape
        };
        if !is_whole || !shape.is_valid() {
            return Err(Error::Ir("a function lacks a counter, a value site or a terminator"));
        }
        fold_split_edges(&mut shape);
        Ok(shape)
    }
}

/// The last token of each argument, which is its value unless that is an expression.
fn last_tokens<'a>(arguments: &[Token<'a>]) -> Vec<Token<'a>> {
    let mut depth = 0;
    let is_separator = |token: &Token| {
        match token {
            Token::Arguments | Token::Mark(b'(' | b'{' | b'[' | b'<') => depth += 1,
            Token::Mark(b')' | b'}' | b']' | b'>') => depth -= 1,
            _ => {}
        }
        depth == 0 && *token == Token::Mark(b',')
    };
    arguments.split(is_separator).filter_map(|argument| argument.last().copied()).collect()
}
