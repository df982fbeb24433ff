//! Raw profiles made in code, by rules written apart from the reader's.

use md5::{Digest, Md5};

use super::Random;

pub const IR: u64 = 1 << 56;
pub const SINGLE_BYTE: u64 = 1 << 60;
pub const TEMPORAL: u64 = 1 << 63;

#[derive(Clone, Copy, Debug)]
pub struct Machine {
    pub version: u64,
    pub pointer_size: usize,
    pub big_endian: bool,
    /// Lays the counters out as the Windows runtime does.
    pub windows: bool,
}

pub const LINUX: Machine =
    Machine { version: 10, pointer_size: 8, big_endian: false, windows: false };

/// A function, as compiled and as counted in one run.
#[derive(Clone, Default)]
pub struct Function {
    pub name: String,
    pub hash: u64,
    pub counters: Vec<u64>,
    pub timestamp: u64,
    pub bitmap: Vec<u8>,
    /// Each target is an index of a function; one past the last is outside the program.
    pub calls: Vec<Vec<(u64, u64)>>,
    pub sizes: Vec<Vec<(u64, u64)>>,
}

pub fn function(name: &str, counters: &[u64]) -> Function {
    Function { name: name.to_owned(), hash: 1, counters: counters.to_vec(), ..Function::default() }
}

/// A program whose names come from a small pool, so that different programs share some.
/// Unless `consistent`, they may disagree about a function's counters and sites.
pub fn random_program(random: &mut Random, consistent: bool) -> Vec<Function> {
    let make = |random: &mut Random| {
        let (name, hash) = (random.below(40), random.below(4) as u64);
        let mut shape = Random(if consistent || random.below(4) > 0 {
            name as u64 * 4 + hash
        } else {
            random.next()
        });
        Function {
            name: format!("f{name}"),
            hash: Random(hash + name as u64).next() >> 4,
            counters: vec![0; 1 + shape.below(2) * shape.below(20)],
            timestamp: 0,
            bitmap: vec![0; shape.pick(&[0, 0, 0, 3, 9])],
            calls: vec![Vec::new(); shape.below(3)],
            sizes: vec![Vec::new(); shape.below(2)],
        }
    };
    (0..1 + random.below(40)).map(|_| make(random)).collect()
}

/// One run of a program. Counts are small, so that ties are common.
pub fn random_run(random: &mut Random, program: &[Function]) -> Vec<Function> {
    let mut run = program.to_vec();
    for (index, function) in run.iter_mut().enumerate() {
        if random.below(3) == 0 {
            continue;
        }
        function.timestamp = 1 + (random.below(100) * 64 + index) as u64;
        function.counters.fill_with(|| random.pick(&[0, 1, 2, 7, 1000, 1 << 40]));
        function.bitmap.fill_with(|| 1 << random.below(8));
        for site in function.calls.iter_mut().chain(&mut function.sizes) {
            // Two targets of one name would be a repeated value, which only LLVM writes twice.
            let is_namesake =
                |at: usize| program[..at].iter().any(|it| it.name == program[at].name);
            let distinct =
                (0..program.len() + 6).filter(|&at| at >= program.len() || !is_namesake(at));
            let mut values = Vec::from_iter(distinct.map(|at| at as u64));
            for _ in 0..random.pick(&[0, 1, 3, 24]).min(values.len()) {
                site.push((
                    values.swap_remove(random.below(values.len())),
                    1 + random.below(5) as u64,
                ));
            }
        }
    }
    run
}

struct Writer(Machine, Vec<u8>);

impl Writer {
    fn put(&mut self, size: usize, value: u64) {
        let bytes = &value.to_le_bytes()[..size];
        if self.0.big_endian { self.1.extend(bytes.iter().rev()) } else { self.1.extend(bytes) }
    }

    fn words(&mut self, values: &[u64]) {
        values.iter().for_each(|&value| self.put(8, value));
    }

    fn align(&mut self, to: usize) {
        self.1.resize(self.1.len().next_multiple_of(to), 0);
    }
}

/// What a program loaded at `base` writes.
pub fn build(machine: Machine, flags: u64, base: u64, functions: &[Function]) -> Vec<u8> {
    let Machine { version, pointer_size, windows, .. } = machine;
    let unit = if flags & SINGLE_BYTE != 0 { 1 } else { 8 };
    let (counters_at, bitmaps_at, records_at) =
        (base + 0x10_0000, base + 0x20_0000, base + 0x30_0000);
    let address = |index: u64| base + 0x1000 + 16 * index;
    // On Windows the distance is a 32-bit relocation in a 64-bit field.
    let relative = |to: u64, from: u64| match version {
        7 => to,
        _ if windows || pointer_size == 4 => to.wrapping_sub(from) & 0xffff_ffff,
        _ => to.wrapping_sub(from),
    };

    let [mut records, mut counters, mut bitmaps, mut values] =
        [(); 4].map(|()| Writer(machine, Vec::new()));
    counters.1.resize(if windows { 7 } else { 0 }, 0);
    for (index, function) in (0..).zip(functions) {
        let (here, first) = (records_at + records.1.len() as u64, counters.1.len());
        if flags & TEMPORAL != 0 {
            counters.put(8, function.timestamp);
        }
        for &count in &function.counters {
            counters.put(unit, if unit == 8 { count } else { 0xff * u64::from(count == 0) });
        }
        let digest = Md5::digest(function.name.as_bytes());
        records.words(&[u64::from_le_bytes(*digest.first_chunk().unwrap()), function.hash]);
        records.put(pointer_size, relative(counters_at + first as u64, here));
        if version >= 11 {
            records.put(pointer_size, 0);
        }
        if version >= 9 {
            records.put(pointer_size, relative(bitmaps_at + bitmaps.1.len() as u64, here));
            bitmaps.1.extend(&function.bitmap);
        }
        records.put(pointer_size, address(index));
        records.put(pointer_size, base + 0x40_0000);
        records.put(4, ((counters.1.len() - first) / unit) as u64);
        records.put(2, function.calls.len() as u64);
        records.put(2, function.sizes.len() as u64);
        if version >= 10 {
            records.put(4, 0);
        }
        if version >= 9 {
            records.put(4, function.bitmap.len() as u64);
        }
        records.align(8);

        let mut block = Writer(machine, Vec::new());
        let kinds: Vec<_> =
            (0..).zip([&function.calls, &function.sizes]).filter(|k| !k.1.is_empty()).collect();
        for &(kind, sites) in &kinds {
            block.put(4, kind);
            block.put(4, sites.len() as u64);
            sites.iter().for_each(|site| block.put(1, site.len() as u64));
            block.align(8);
            for &(value, count) in sites.iter().flatten() {
                block.words(&[if kind == 0 { address(value) } else { value }, count]);
            }
        }
        if !kinds.is_empty() {
            values.put(4, 8 + block.1.len() as u64);
            values.put(4, kinds.len() as u64);
            values.1.extend(block.1);
        }
    }

    let mut names = Writer(machine, Vec::new());
    for function in functions {
        names.1.extend([function.name.len() as u8, 0]);
        names.1.extend(function.name.bytes());
    }
    counters.align(unit);
    let padding = |section: &Writer| section.1.len().wrapping_neg() as u64 % 8;
    let size = |section: &Writer| section.1.len() as u64;
    let mut file = Writer(machine, Vec::new());
    let magic = if pointer_size == 8 { b"\xfflprofr\x81" } else { b"\xfflprofR\x81" };
    file.words(&[u64::from_be_bytes(*magic), version | flags, 0, functions.len() as u64, 0]);
    file.words(&[size(&counters) / unit as u64, padding(&counters)]);
    if version >= 9 {
        file.words(&[size(&bitmaps), padding(&bitmaps)]);
    }
    if version >= 11 {
        file.words(&[0, 0, 0]);
    }
    file.words(&[size(&names), relative(counters_at, records_at)]);
    if version >= 9 {
        file.words(&[relative(bitmaps_at, records_at)]);
    }
    file.words(&[base + 0x50_0000]);
    if version >= 10 {
        file.words(&[0, 0]);
    }
    file.words(&[if version >= 10 { 2 } else { 1 }]);
    for section in [records, counters, bitmaps, names, values] {
        file.1.extend(section.1);
        file.align(8);
    }
    file.1
}

/// Files that are each a run of one of a few programs; some hold two profiles.
pub fn random_files(
    random: &mut Random,
    machine: Machine,
    flags: u64,
    consistent: bool,
) -> Vec<Vec<u8>> {
    let programs: Vec<_> =
        (0..1 + random.below(7)).map(|_| random_program(random, consistent)).collect();
    let segment = |random: &mut Random| {
        let program = &programs[random.below(programs.len())];
        build(machine, flags, (1 + random.below(99) as u64) << 24, &random_run(random, program))
    };
    let file = |random: &mut Random| {
        (0..random.pick(&[1, 1, 1, 2])).flat_map(|_| segment(random)).collect()
    };
    (0..1 + random.below(24)).map(|_| file(random)).collect()
}
