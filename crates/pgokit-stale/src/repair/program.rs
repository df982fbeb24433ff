//! The records of one side that have shapes, and who calls whom among them.

use std::cell::OnceCell;

use foldhash::HashMap;
use pgokit_shapes::{Block, Opcode, Shape};

use super::bag::{Bag, digest};
use crate::name::Name;
use crate::pairing::Item;

/// A record with its shape.
pub(super) struct Record<'a> {
    /// Its index among the items of its side.
    pub(super) item: usize,
    pub(super) shape: &'a Shape,
    /// A digest of its graph and its instructions, which a rebuild of the same source keeps.
    pub(super) content: u64,
    pub(super) function: usize,
    /// The functions that call it or take its address, in order.
    pub(super) callers: Vec<usize>,
}

/// A function, which rustc may have copied into several codegen units.
pub(super) struct Function<'a> {
    pub(super) name: Name<'a>,
    /// Its records. The first stands for them all.
    pub(super) copies: Vec<usize>,
    pub(super) callees: Vec<Link>,
    pub(super) callers: Vec<Link>,
    bag: OnceCell<Bag>,
}

/// A call, or another use of a function's name, from either end.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct Link {
    pub(super) function: usize,
    /// Which of the caller's uses of the callee's stem it is, and of how many.
    pub(super) place: (u32, u32),
}

/// What a name in a shape stands for.
#[derive(Clone, Copy, Default)]
pub(super) struct Target {
    pub(super) stem: u64,
    pub(super) record: Option<usize>,
}

pub(super) struct Program<'a> {
    pub(super) records: Vec<Record<'a>>,
    pub(super) functions: Vec<Function<'a>>,
    targets: HashMap<&'a [u8], Target>,
}

/// The names that a block calls or refers to.
fn names(block: &Block) -> impl Iterator<Item = &[u8]> {
    let callees = block.calls.iter().filter_map(|call| call.callee.as_deref());
    callees.chain(block.references.iter().map(|name| &name[..]))
}

/// Two features for each instruction, so that one with another constant is still half the same.
pub(super) fn features(block: &Block, range: std::ops::Range<usize>) -> impl Iterator<Item = u64> {
    let instructions = block.opcodes.iter().zip(&block.details).take(range.end).skip(range.start);
    instructions.flat_map(|(opcode, &detail)| {
        // Inlining turns calls into invokes.
        let opcode =
            u64::from(if opcode.name() == "invoke" { Opcode::named("call") } else { *opcode }.0);
        [opcode, (1 << 24) | (u64::from(detail) << 8) | opcode]
    })
}

impl<'a> Program<'a> {
    /// `shapes` has the shape of each item, if that has one.
    pub(super) fn new(items: &[Item<'a>], shapes: &[Option<&'a Shape>]) -> Self {
        let shaped = shapes.iter().zip(0..).filter_map(|(shape, item)| Some((item, (*shape)?)));
        let record =
            |(item, shape)| Record { item, shape, content: 0, function: 0, callers: Vec::new() };
        let mut records = Vec::from_iter(shaped.map(record));

        let mut targets = HashMap::<&[u8], Target>::default();
        for (index, record) in records.iter().enumerate() {
            let target = Target { stem: items[record.item].name.stem as u64, record: Some(index) };
            targets.entry(&record.shape.name).and_modify(|it| it.record = None).or_insert(target);
        }
        for record in &mut records {
            let own = items[record.item].name.stem as u64;
            record.content = record.shape.blocks.iter().fold(0, |sum, block| {
                let stems = names(block).map(|name| {
                    let outside = || Target { stem: Name::parse(name).stem as u64, record: None };
                    targets.entry(name).or_insert_with(outside).stem
                });
                // A recursive function that was renamed is still the same.
                let stems = stems.fold(0, |sum, stem| digest((sum, (stem != own).then_some(stem))));
                let successors =
                    Vec::from_iter(block.successors.iter().map(|it| (it.block, it.case)));
                digest((sum, &block.opcodes, &block.details, successors, stems))
            });
        }

        let (mut functions, mut places) = (Vec::new(), HashMap::default());
        for (index, record) in records.iter_mut().enumerate() {
            let name = items[record.item].name;
            // Two programs in one profile each have a `main`.
            let key = (name.identity, (!name.is_rust()).then_some(record.shape.cfg_hash));
            record.function = *places.entry(key).or_insert_with(|| {
                let (copies, callees, callers) = Default::default();
                functions.push(Function { name, copies, callees, callers, bag: OnceCell::new() });
                functions.len() - 1
            });
            functions[record.function].copies.push(index);
        }
        functions.iter_mut().for_each(|it| it.copies.sort_by_key(|&copy| records[copy].content));

        let mut program = Self { records, functions, targets };
        (0..program.records.len()).for_each(|record| program.link(record));
        for function in &mut program.functions {
            for links in [&mut function.callees, &mut function.callers] {
                links.sort_unstable();
                links.dedup();
            }
        }
        for record in &mut program.records {
            record.callers.sort_unstable();
            record.callers.dedup();
        }
        program
    }

    fn link(&mut self, record: usize) {
        let Record { shape, function: caller, .. } = self.records[record];
        let targets = shape.blocks.iter().flat_map(names).map(|name| self.target(name));
        let mut targets = Vec::from_iter(targets);
        targets.sort_by_key(|target| target.stem);
        for namesakes in targets.chunk_by(|a, b| a.stem == b.stem) {
            for (target, index) in namesakes.iter().zip(0..) {
                let Some(callee) = target.record.map(|it| &mut self.records[it]) else { continue };
                let (function, place) = (callee.function, (index, namesakes.len() as u32));
                if function != caller {
                    callee.callers.push(caller);
                    self.functions[caller].callees.push(Link { function, place });
                    self.functions[function].callers.push(Link { function: caller, place });
                }
            }
        }
    }

    pub(super) fn target(&self, name: &[u8]) -> Target {
        self.targets.get(name).copied().unwrap_or_default()
    }

    /// The record that stands for a function.
    pub(super) fn first(&self, function: usize) -> &Record<'a> {
        &self.records[self.functions[function].copies[0]]
    }

    /// The features of all of a function's instructions.
    pub(super) fn bag(&self, function: usize) -> &Bag {
        self.functions[function].bag.get_or_init(|| {
            let blocks = self.first(function).shape.blocks.iter();
            blocks.flat_map(|block| features(block, 0..block.opcodes.len())).collect()
        })
    }
}
