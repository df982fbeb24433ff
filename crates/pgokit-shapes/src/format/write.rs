//! Encodes shapes. Each step has its mirror in `read`.

use foldhash::HashMap;
use pgokit_base::bytes::put_uleb128;
use xxhash_rust::xxh3::xxh3_64;

use super::{COLUMNS, Column, MAGIC, MAX_RATIO, ORDER, VERSION, flag, zigzag};
use crate::{Block, BlockId, Counter, LocationId, Shape, Shapes, Site};

const LEVEL: i32 = 9;
/// Starts a frame that zstd skips.
const SKIPPABLE: u32 = 0x184d_2a50;

pub(super) fn chunk(content: &[u8]) -> Vec<u8> {
    let mut payload = Vec::new();
    ORDER.put_u64(&mut payload, content.len() as u64);
    payload.extend(zstd::bulk::compress(content, LEVEL).expect("memory can be compressed"));
    let missing = (content.len() as u64).div_ceil(MAX_RATIO).saturating_sub(payload.len() as u64);
    if missing > 0 {
        ORDER.put_u32(&mut payload, SKIPPABLE);
        ORDER.put_u32(&mut payload, missing as u32);
        payload.resize(payload.len() + missing as usize, 0);
    }
    let mut chunk = MAGIC.to_vec();
    ORDER.put_u32(&mut chunk, VERSION);
    ORDER.put_u64(&mut chunk, payload.len() as u64);
    ORDER.put_u64(&mut chunk, xxh3_64(&payload));
    chunk.extend(payload);
    chunk
}

pub(super) fn content(shapes: &Shapes) -> Vec<u8> {
    let mut writer = Writer::default();
    writer.length(shapes.len());
    shapes.iter().for_each(|shape| writer.shape(shape));
    let mut content = Vec::new();
    for column in writer.columns {
        put_uleb128(&mut content, column.len() as u64);
        content.extend(column);
    }
    content
}

#[derive(Default)]
struct Writer<'a> {
    columns: [Vec<u8>; COLUMNS],
    names: HashMap<&'a [u8], usize>,
    /// For each name, the last line that it had as a file.
    lines: Vec<u32>,
    last_location: LocationId,
    last_block: BlockId,
}

impl<'a> Writer<'a> {
    fn number(&mut self, column: Column, value: u64) {
        put_uleb128(&mut self.columns[column as usize], value);
    }

    fn length(&mut self, length: usize) {
        self.number(Column::Lengths, length as u64);
    }

    /// Returns the name's index.
    fn name(&mut self, column: Column, name: &'a [u8]) -> usize {
        let new = self.names.len();
        let index = *self.names.entry(name).or_insert(new);
        self.number(column, if index == new { 0 } else { index as u64 + 1 });
        if index == new {
            self.number(Column::Text, name.len() as u64);
            self.columns[Column::Text as usize].extend_from_slice(name);
            self.lines.push(0);
        }
        index
    }

    fn location(&mut self, location: Option<LocationId>) {
        let step =
            location.map(|id| difference(id, std::mem::replace(&mut self.last_location, id)));
        self.number(Column::Locations, step.map_or(0, |step| step + 1));
    }

    fn place(&mut self, block: BlockId) {
        let last = std::mem::replace(&mut self.last_block, block);
        self.number(Column::Sites, difference(block, last));
    }

    fn shape(&mut self, shape: &'a Shape) {
        (self.last_location, self.last_block) = (0, 0);
        self.name(Column::Names, &shape.name);
        self.name(Column::Names, &shape.source_name);
        ORDER.put_u64(&mut self.columns[Column::Hashes as usize], shape.cfg_hash.0);
        ORDER.put_u32(&mut self.columns[Column::Hashes as usize], shape.signature);
        let has_origins = !shape.inlined.is_empty() || !shape.checksums.is_empty();
        let flags = [
            (shape.is_left_over, flag::LEFT_OVER),
            (shape.is_exact, flag::EXACT),
            (shape.is_adaptive, flag::ADAPTIVE),
            (shape.has_lines(), flag::LINES),
            (has_origins, flag::ORIGINS),
        ];
        self.number(
            Column::Lengths,
            flags.iter().map(|&(is_set, bit)| bit * u64::from(is_set)).sum(),
        );
        self.location(shape.location);

        self.length(shape.locations.len());
        for (id, location) in (0u32..).zip(&shape.locations) {
            let file = self.name(Column::Files, &location.file);
            let last = std::mem::replace(&mut self.lines[file], location.line);
            self.number(Column::Lines, difference(location.line, last));
            let distance = location.inlined_at.map_or(0, |call| id.wrapping_sub(call));
            self.number(Column::Lines, distance.into());
        }
        self.length(shape.blocks.len());
        (0..).zip(&shape.blocks).for_each(|(id, block)| self.block(id, block));
        self.length(shape.counters.len());
        shape.counters.iter().for_each(|&counter| self.counter(counter));
        for sites in &shape.value_sites {
            self.length(sites.len());
            sites.iter().for_each(|&site| self.site(site));
        }
        if has_origins {
            self.origins(shape);
        }
    }

    fn origins(&mut self, shape: &'a Shape) {
        self.length(shape.inlined.len());
        for inlined in &shape.inlined {
            self.location(Some(inlined.call));
            self.name(Column::Names, &inlined.name);
            self.name(Column::Files, &inlined.file);
            self.number(Column::Lines, inlined.line.into());
        }
        self.length(shape.checksums.len());
        for (file, md5) in &shape.checksums {
            self.name(Column::Names, file);
            self.name(Column::Names, md5);
        }
    }

    fn block(&mut self, id: BlockId, block: &'a Block) {
        self.length(block.opcodes.len());
        for (index, opcode) in block.opcodes.iter().enumerate() {
            let column = &mut self.columns[Column::Instructions as usize];
            column.push(opcode.0);
            ORDER.put_u16(column, block.details.get(index).copied().unwrap_or(0));
        }
        self.length(block.successors.len());
        for successor in &block.successors {
            let has_case = u64::from(successor.case.is_some());
            self.number(Column::Edges, difference(successor.block, id) << 1 | has_case);
            successor.case.into_iter().for_each(|case| self.number(Column::Edges, zigzag(case)));
        }
        self.length(block.references.len());
        for name in &block.references {
            self.name(Column::Names, name);
        }
        block.lines.iter().for_each(|&line| self.location(line));
        if block.lines.is_empty() {
            self.length(block.locations.len());
            block.locations.iter().for_each(|&id| self.location(Some(id)));
        }
        self.length(block.calls.len());
        for call in &block.calls {
            let is_direct = u64::from(call.callee.is_some());
            self.number(Column::Lengths, u64::from(call.instruction) << 1 | is_direct);
            if let Some(name) = &call.callee {
                self.name(Column::Names, name);
            }
            self.location(call.location);
        }
        if block.lines.is_empty() {
            self.location(block.end);
        }
    }

    fn counter(&mut self, counter: Counter) {
        match counter {
            Counter::Block(block) => {
                self.number(Column::Sites, 0);
                self.place(block);
            }
            Counter::Select(site) => {
                self.number(Column::Sites, 1);
                self.site(site);
            }
            Counter::Edge { from, successor } => {
                self.number(Column::Sites, u64::from(successor) + 2);
                self.place(from);
            }
        }
    }

    fn site(&mut self, site: Site) {
        self.place(site.block);
        self.number(Column::Sites, site.instruction.into());
        self.location(site.location);
    }
}

fn difference(value: u32, from: u32) -> u64 {
    zigzag(i64::from(value) - i64::from(from))
}
