//! Writing perf.data, following `perf_event_open(2)` field by field.

use std::io::Write;
use std::mem;

use pgokit_base::bytes::ByteOrder;

use crate::{APP, BASE, ID};

pub(crate) const IP: u64 = 1;
pub(crate) const TID: u64 = 2;
pub(crate) const TIME: u64 = 4;
pub(crate) const ADDR: u64 = 8;
pub(crate) const READ: u64 = 0x10;
pub(crate) const CALLCHAIN: u64 = 0x20;
pub(crate) const EVENT_ID: u64 = 0x40;
pub(crate) const CPU: u64 = 0x80;
pub(crate) const PERIOD: u64 = 0x100;
pub(crate) const STREAM_ID: u64 = 0x200;
pub(crate) const RAW: u64 = 0x400;
pub(crate) const STACK: u64 = 0x800;
pub(crate) const WEIGHT: u64 = 0x4000;
pub(crate) const IDENTIFIER: u64 = 0x10000;

/// The value of every field that the reader should skip.
const JUNK: u64 = 0x7777_7777_7777_7777;
/// The mark before the user-space part of a call chain.
const USER_FRAMES: u64 = -512_i64 as u64;

#[derive(Clone, Copy)]
pub(crate) struct Event {
    pub(crate) source: u32,
    pub(crate) config: u64,
    pub(crate) fields: u64,
    pub(crate) read_format: u64,
    pub(crate) branch_type: u64,
    /// The numbers of the attr's flag bits that are set.
    pub(crate) flags: &'static [u32],
    pub(crate) name: Option<&'static str>,
}

pub(crate) const CYCLES: Event = Event {
    source: 0,
    config: 0,
    fields: IP | TID | TIME | STACK,
    read_format: 0,
    branch_type: 9,
    flags: &[5, 6, 18],
    name: None,
};

#[derive(Clone, Copy)]
pub(crate) struct Branch {
    pub(crate) from: u64,
    pub(crate) to: u64,
    pub(crate) kind: u64,
    pub(crate) mispredicted: bool,
}

pub(crate) fn jump(from: u64, to: u64) -> Branch {
    Branch { from, to, kind: 0, mispredicted: false }
}

#[derive(Clone)]
pub(crate) struct Builder {
    order: ByteOrder,
    events: Vec<Event>,
    pub(crate) build_ids: Vec<(&'static str, Vec<u8>)>,
    pub(crate) data: Vec<u8>,
    /// The event, process and time of the next record. Each record takes one tick.
    pub(crate) event: usize,
    pub(crate) pid: u32,
    pub(crate) time: u64,
    /// Whose samples and build ids are written: 1 for the kernel's, and 2 for a program's.
    pub(crate) side: u16,
}

impl Builder {
    pub(crate) fn new(order: ByteOrder, events: &[Event]) -> Self {
        let (events, build_ids) = (events.to_vec(), vec![(APP, ID.to_vec())]);
        Self { order, events, build_ids, data: Vec::new(), event: 0, pid: 10, time: 100, side: 2 }
    }

    pub(crate) fn plain() -> Self {
        Self::new(ByteOrder::Little, &[CYCLES])
    }

    pub(crate) fn at(&mut self, pid: u32, time: u64) -> &mut Self {
        (self.pid, self.time) = (pid, time);
        self
    }

    pub(crate) fn words(&self, words: &[u64]) -> Vec<u8> {
        let mut out = Vec::new();
        words.iter().for_each(|&word| self.order.put_u64(&mut out, word));
        out
    }

    fn pair(&self, first: u32, second: u32) -> Vec<u8> {
        let mut out = Vec::new();
        [first, second].into_iter().for_each(|half| self.order.put_u32(&mut out, half));
        out
    }

    fn bits(&self, value: u64, first: u32, width: u32) -> u64 {
        value << if self.order == ByteOrder::Big { 64 - first - width } else { first }
    }

    fn framed(&self, kind: u32, misc: u16, body: &[u8]) -> Vec<u8> {
        let mut out = Vec::new();
        self.order.put_u32(&mut out, kind);
        self.order.put_u16(&mut out, misc);
        self.order.put_u16(&mut out, (body.len() + 8).try_into().unwrap());
        out.extend(body);
        out
    }

    pub(crate) fn record(&mut self, kind: u32, misc: u16, body: &[u8]) -> &mut Self {
        self.data.extend(self.framed(kind, misc, body));
        self.time += 1;
        self
    }

    fn fields(&self, order: &[u64], address: u64) -> Vec<u8> {
        let present = order.iter().filter(|&field| self.events[self.event].fields & field != 0);
        let encode = |&field| match field {
            IP => self.words(&[address]),
            TID => self.pair(self.pid, self.pid + 1000),
            TIME => self.words(&[self.time]),
            EVENT_ID | IDENTIFIER => self.words(&[self.event as u64 + 50]),
            _ => self.words(&[JUNK]),
        };
        present.flat_map(encode).collect()
    }

    fn sideband(&mut self, kind: u32, misc: u16, parts: &[Vec<u8>]) -> &mut Self {
        let mut body = parts.concat();
        if self.events[self.event].flags.contains(&18) {
            body.extend(self.fields(&[TID, TIME, EVENT_ID, STREAM_ID, CPU, IDENTIFIER], 0));
        }
        self.record(kind, misc, &body)
    }

    /// `place` is the address, size and file offset.
    pub(crate) fn mmap2(&mut self, path: &str, place: [u64; 3], prot: u32, id: &[u8]) -> &mut Self {
        let mut identity = [&[id.len() as u8, 0, 0, 0], id].concat();
        identity.resize(24, 9);
        let (pids, misc) = (self.pair(self.pid, self.pid), if id.is_empty() { 2 } else { 0x4002 });
        let parts = [pids, self.words(&place), identity, self.pair(prot, 2), text(path)];
        self.sideband(10, misc, &parts)
    }

    pub(crate) fn old_mmap(&mut self, path: &str, place: [u64; 3]) -> &mut Self {
        self.sideband(1, 2, &[self.pair(self.pid, self.pid), self.words(&place), text(path)])
    }

    /// As perf describes the kernel and its modules, before all else.
    pub(crate) fn map_kernel(&mut self, name: &str, place: [u64; 3]) -> &mut Self {
        let (pid, time) = (self.pid, self.time);
        let parts = [self.pair(u32::MAX, 0), self.words(&place), text(name)];
        self.at(0, 0).sideband(1, 1, &parts).at(pid, time)
    }

    pub(crate) fn map(&mut self, path: &str, address: u64) -> &mut Self {
        self.mmap2(path, [address, 0x3000, 0], 5, &[])
    }

    pub(crate) fn map_app(&mut self) -> &mut Self {
        self.map(APP, BASE)
    }

    pub(crate) fn comm(&mut self, exec: bool) -> &mut Self {
        self.sideband(3, u16::from(exec) << 13, &[self.pair(self.pid, self.pid), text("name")])
    }

    pub(crate) fn fork_of(&mut self, parent: u32) -> &mut Self {
        let pids = self.pair(self.pid, parent);
        self.sideband(7, 0, &[pids.clone(), pids, self.words(&[self.time])])
    }

    pub(crate) fn round(&mut self) -> &mut Self {
        self.record(68, 0, &[])
    }

    pub(crate) fn hit(&mut self, address: u64) -> &mut Self {
        self.sample(address, &[])
    }

    pub(crate) fn sample(&mut self, address: u64, stack: &[Branch]) -> &mut Self {
        let Event { fields, read_format, branch_type, .. } = self.events[self.event];
        let order = [IDENTIFIER, IP, TID, TIME, ADDR, EVENT_ID, STREAM_ID, CPU, PERIOD];
        let mut body = self.fields(&order, address);
        if fields & READ != 0 {
            let junk = |bits: &[u64]| -> Vec<u64> {
                bits.iter().filter(|&bit| read_format & bit != 0).map(|_| JUNK).collect()
            };
            let (times, extra) = (junk(&[1, 2]), junk(&[4, 16]));
            body.extend(self.words(&match read_format & 8 {
                0 => [&[JUNK], &times[..], &extra].concat(),
                _ => [&[2], &times[..], &[JUNK], &extra, &[JUNK], &extra].concat(),
            }));
        }
        if fields & CALLCHAIN != 0 {
            body.extend(self.words(&[3, USER_FRAMES, address, JUNK]));
        }
        if fields & RAW != 0 {
            body.extend([self.pair(12, 7), self.words(&[JUNK])].concat());
        }
        if fields & STACK != 0 {
            body.extend(
                self.words(&[stack.len() as u64, JUNK][..1 + (branch_type >> 17) as usize]),
            );
            for &Branch { from, to, kind, mispredicted } in stack {
                let prediction = self.bits(1, u32::from(!mispredicted), 1);
                let flags = prediction | self.bits(0xffff, 4, 16) | self.bits(kind, 20, 4);
                body.extend(self.words(&[from, to, flags]));
            }
        }
        body.extend(self.fields(&[WEIGHT], 0));
        self.record(9, self.side, &body)
    }

    /// Compresses the records so far as perf does, into one frame that is never closed.
    /// `step` bytes go into each record, and an unknown plain record follows each.
    pub(crate) fn compress(&mut self, kind: u32, step: usize) -> &mut Self {
        let mut encoder = zstd::Encoder::new(Vec::new(), 1).unwrap();
        for piece in mem::take(&mut self.data).chunks(step) {
            encoder.write_all(piece).unwrap();
            encoder.flush().unwrap();
            for bytes in mem::take(encoder.get_mut()).chunks(60_000) {
                let mut body = bytes.to_vec();
                if kind == 83 {
                    body.splice(0..0, self.words(&[bytes.len() as u64]));
                    body.resize(body.len().next_multiple_of(8), 0);
                }
                self.record(kind, 0, &body).record(200, 0, &[1; 8]);
            }
        }
        self
    }

    fn attr(&self, event: &Event) -> Vec<u8> {
        let flags = event.flags.iter().map(|&bit| self.bits(1, bit, 1)).sum();
        let Event { config, fields, read_format, branch_type, .. } = *event;
        let words = self.words(&[config, 1, fields, read_format, flags, 0, 0, 0, branch_type]);
        [self.pair(event.source, 80), words].concat()
    }

    fn event_names(&self) -> Vec<u8> {
        let named = (50..).zip(&self.events).filter(|(_, event)| event.name.is_some());
        let mut out = self.pair(named.clone().count() as u32, 80);
        for (id, event) in named {
            let name = text(event.name.unwrap());
            let sizes = self.pair(1, name.len() as u32);
            out.extend([self.attr(event), sizes, name, self.words(&[id])].concat());
        }
        out
    }

    pub(crate) fn build_id_records(&self) -> Vec<u8> {
        let record = |(path, id): &(&str, Vec<u8>)| {
            let mut body = [&[0xff; 4], &id[..]].concat();
            body.resize(28, 0);
            self.framed(67, self.side, &[body, text(path)].concat())
        };
        self.build_ids.iter().flat_map(record).collect()
    }

    fn magic(&self) -> u64 {
        u64::from_le_bytes(*b"PERFILE2")
    }

    /// Where [`Self::file`] puts the records.
    pub(crate) fn data_offset(&self) -> usize {
        104 + self.events.len() * (8 + 96)
    }

    pub(crate) fn file(&self) -> Vec<u8> {
        let (count, size) = (self.events.len() as u64, self.data.len() as u64);
        let (attrs, data) = (104 + 8 * count, self.data_offset() as u64);
        let mut out = self.words(&[self.magic(), 104, 96, attrs, 96 * count, data, size, 0, 0]);
        out.extend(self.words(&[1 << 2 | 1 << 12, 0, 0, 0]));
        out.extend(self.words(&(50..50 + count).collect::<Vec<_>>()));
        for (index, event) in (0..).zip(&self.events) {
            out.extend([self.attr(event), self.words(&[104 + 8 * index, 8])].concat());
        }
        out.extend(&self.data);
        let (ids, names) = (self.build_id_records(), self.event_names());
        let (start, middle) = (data + size + 32, ids.len() as u64);
        let table = self.words(&[start, middle, start + middle, names.len() as u64]);
        [out, table, ids, names].concat()
    }

    pub(crate) fn pipe(&self) -> Vec<u8> {
        let mut out = self.words(&[self.magic(), 16]);
        for (id, event) in (50..).zip(&self.events) {
            out.extend(self.framed(64, 0, &[self.attr(event), self.words(&[id])].concat()));
        }
        out.extend(self.framed(80, 0, &[self.words(&[12]), self.event_names()].concat()));
        [out, self.build_id_records(), self.data.clone()].concat()
    }
}

fn text(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(8), 0);
    bytes
}
