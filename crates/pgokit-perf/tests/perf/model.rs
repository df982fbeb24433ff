//! The reader against a plain simulation of a machine that it records.

use std::collections::HashMap;
use std::mem;

use pgokit_base::bytes::ByteOrder;
use pgokit_perf::{Hits, OUTSIDE};

use crate::builder::*;
use crate::*;

/// Each process's mappings, oldest first: where, and whether it is the binary.
type Mappings = HashMap<u32, Vec<(u64, bool)>>;

fn locate(mappings: &[(u64, bool)], address: u64) -> Address {
    let covering = mappings.iter().rfind(|(start, _)| (*start..start + 0x3000).contains(&address));
    match covering {
        Some((start, true)) if (0x600..0x2600).contains(&(address - start)) => {
            Address(address - start + 0x1000)
        }
        _ => OUTSIDE,
    }
}

fn count(expected: &mut Recording, mappings: &[(u64, bool)], stack: &[Branch]) {
    let (mut end, mut inside) = (None, false);
    for branch in stack {
        let (from, start) = (locate(mappings, branch.from), locate(mappings, branch.to));
        let returns = matches!(branch.kind, 6 | 10);
        let origin = if returns { Origin::Return(from) } else { Origin::Branch(from) };
        if [from, start, end.unwrap_or(OUTSIDE)] != [OUTSIDE; 3] {
            let hits = Hits { count: 1, mispredicted: branch.mispredicted.into() };
            expected.traces.entry(Trace { origin, start, end }).or_default().add(hits);
            inside = true;
        }
        end = Some(from);
    }
    expected.samples += 1;
    expected.samples_inside += u64::from(inside);
}

/// Runs six pids on four processors, whose buffers are written out now and then.
fn simulate(seed: u64) -> (Builder, Recording) {
    let mut random = random(seed);
    let (mut builder, mut expected) = (Builder::plain(), Recording::default());
    let mut mappings = Mappings::new();
    let (mut data, mut buffers) = (Vec::new(), [const { Vec::new() }; 4]);
    for step in 1..=16_000 {
        let pid = random(6) as u32;
        builder.pid = pid;
        match random(200) {
            0 => {
                builder.comm(true);
                mappings.remove(&pid);
            }
            1 => {
                let parent = random(6) as u32;
                builder.fork_of(parent);
                mappings.insert(pid, mappings.get(&parent).cloned().unwrap_or_default());
            }
            choice @ 2..6 => {
                let (start, ours) = (BASE + 0x1000 * random(6), choice > 2);
                builder.map(if ours { APP } else { "/lib/x.so" }, start);
                mappings.entry(pid).or_default().push((start, ours));
            }
            _ => {
                let depth = random(9);
                let branch = |_| Branch {
                    kind: random(12),
                    mispredicted: random(3) == 0,
                    ..jump(BASE + 0x200 * random(64), BASE + 0x200 * random(64))
                };
                let stack: Vec<_> = (0..depth).map(branch).collect();
                builder.sample(0, &stack);
                count(&mut expected, mappings.entry(pid).or_default(), &stack);
            }
        }
        buffers[random(4) as usize].append(&mut builder.data);
        // The last buffer is emptied early, so that its records spill into the next round.
        if step % 4000 == 3000 || step == 16_000 {
            data.append(&mut buffers[3]);
        }
        if step % 4000 == 0 {
            buffers[..3].iter_mut().for_each(|buffer| data.append(buffer));
            data.append(&mut builder.round().data);
        }
    }
    builder.data = mem::take(&mut data);
    (builder, expected)
}

#[test]
fn any_container_and_thread_count_equal_the_simulation() {
    for (seed, threads) in [(1, 1), (2, 2), (3, 5)] {
        let (mut builder, expected) = simulate(seed);
        assert!(expected.traces.len() > 1000);
        let options = Options { threads, ..options(Mode::Branches) };
        for bytes in [builder.file(), builder.pipe(), builder.compress(81, 500_000).pipe()] {
            for read in [read_file, read_stream] {
                let (recording, warnings) = read(&bytes, &binary(), &options).unwrap();
                assert_eq!(warnings, []);
                assert!(recording == expected, "seed {seed}");
            }
        }
    }
}

/// Little-endian stacks are counted whole by vector code, and any others an entry at a time.
#[test]
fn stacks_of_any_depth_count_the_same_in_any_order_of_bytes_and_samples() {
    const KERNEL: u64 = 0xffff_8000_0000_0000;
    for copies in 1..=3 {
        let mut random = fastrand::Rng::with_seed(copies);
        let mappings = Vec::from_iter((0..copies).map(|copy| (BASE + 0x4000 * copy, true)));
        let (mut stacks, mut expected) = (Vec::new(), Recording::default());
        for depth in (0..70).cycle().take(700).chain([1023, 1024, 1025, 2000]) {
            let enters_kernel = random.u8(..4) == 0;
            let branch = |_| {
                let [from, to] = [(); 2].map(|()| match random.u8(..30) {
                    0 if enters_kernel => KERNEL,
                    _ => BASE + 0x5ff * random.u64(..32),
                });
                Branch { kind: random.u64(..16), mispredicted: random.bool(), ..jump(from, to) }
            };
            let stack = Vec::from_iter((0..depth).map(branch));
            let kept = stack.iter().copied().filter(|it| it.from.max(it.to) < KERNEL);
            count(&mut expected, &mappings, &Vec::from_iter(kept));
            stacks.push(stack);
        }
        for (order, threads) in
            [(ByteOrder::Little, 1), (ByteOrder::Little, 3), (ByteOrder::Big, 2)]
        {
            let mut builder = Builder::new(order, &[CYCLES]);
            for &(start, _) in &mappings {
                builder.map(APP, start);
            }
            for stack in &stacks {
                builder.sample(0, stack);
            }
            let options = Options { threads, ..options(Mode::Branches) };
            let (recording, _) = read_file(&builder.file(), &binary(), &options).unwrap();
            assert!(recording == expected, "{copies} copies, {threads} threads");
            random.shuffle(&mut stacks);
        }
    }
}

#[test]
fn inputs_add_up() {
    let bytes = Builder::plain().map_app().hit(BASE + 0x700).hit(1).pipe();
    let mut recording = Recording::default();
    for _ in 0..2 {
        let mut input = Stream::from_reader(io::Cursor::new(bytes.clone())).unwrap();
        recording.add_perf_data(&mut input, &binary(), &options(Mode::Addresses)).unwrap();
    }
    assert_eq!(addresses(&recording), [(0x1700, 2)]);
    assert_eq!((recording.samples, recording.samples_inside), (4, 2));
}
