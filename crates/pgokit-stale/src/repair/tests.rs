//! Profiles with shapes that are made in code.

use fastrand::Rng;
use pgokit_profdata::merge::Merged;
use pgokit_profdata::{Build, CfgHash, MAX_COUNT, Profile};
use pgokit_shapes::{Block, Call, Counter, Opcode, Shape, Site, Successor};

use crate::{Outcome, Plan, Recorded};

/// A function with no branch, whose instructions are one call for each of `callees` and a return.
fn caller(name: &str, callees: &[&str]) -> Shape {
    let call = |(callee, instruction): (&&str, u32)| Call {
        callee: Some(callee.as_bytes().into()),
        instruction,
        location: None,
    };
    let opcodes = Vec::from_iter(callees.iter().map(|_| "call").chain(["ret"]).map(Opcode::named));
    let calls = callees.iter().zip(0..).map(call).collect();
    let block = Block { details: vec![0; opcodes.len()], opcodes, calls, ..Block::default() };
    Shape {
        name: name.as_bytes().into(),
        cfg_hash: CfgHash(1),
        blocks: vec![block],
        counters: vec![Counter::Block(0)],
        ..Shape::default()
    }
}

fn profile<'a>(records: impl Iterator<Item = (&'a Shape, Vec<u64>)>) -> Merged {
    let mut text = String::from(":ir\n");
    for (shape, counters) in records {
        let name = str::from_utf8(&shape.name).unwrap();
        text += &format!("{name}\n{}\n{}\n", shape.cfg_hash.0, counters.len());
        counters.iter().for_each(|count| text += &format!("{count}\n"));
        text += "\n";
    }
    Merged::from_profile(Profile::parse(text.as_bytes()).unwrap(), "test".as_ref(), &mut drop)
}

/// The outcome of each old record, in no order, and the first counter of each new one afterwards.
fn rebase(old: &[(Shape, Vec<u64>)], new: &[Shape]) -> (Vec<Outcome>, Vec<Option<u64>>) {
    let stored = profile(old.iter().map(|(shape, counters)| (shape, counters.clone())));
    let build =
        Build::of_profile(profile(new.iter().map(|it| (it, vec![0; it.counters.len()]))).profile());
    let recorded = Recorded {
        stored: old.iter().map(|it| it.0.clone()).collect(),
        built: new.iter().cloned().collect(),
    };
    let plan = Plan::with_shapes(&stored, &build, &recorded);
    let rebased = plan.apply("test".as_ref(), &mut drop);
    let count = |shape: &Shape| {
        let mut records = rebased.profile().functions();
        let record =
            records.find(|it| (it.name(), it.cfg_hash()) == (&shape.name, shape.cfg_hash))?;
        assert_eq!(record.counters().len(), shape.counters.len());
        Some(record.counters()[0])
    };
    (plan.fates().iter().map(|fate| fate.outcome).collect(), new.iter().map(count).collect())
}

fn legacy(unit: &str, item: &str, hash: u64) -> String {
    format!("{unit}_ZN3app{}{item}17h{hash:016x}E", item.len())
}

#[test]
fn equal_instances_are_told_apart_by_a_chain_of_callers() {
    let program = |[a, b, c, d]: [u64; 4]| {
        let (outer, inner) = (|hash| legacy("", "outer", hash), |hash| legacy("", "inner", hash));
        [
            caller("hot", &[&outer(a)]),
            caller("cold", &[&outer(b)]),
            caller(&outer(a), &[&inner(c)]),
            caller(&outer(b), &[&inner(d)]),
            caller(&inner(c), &[]),
            caller(&inner(d), &[]),
        ]
    };
    let counts = [900, 7, 900, 7, 900, 7];
    let old = Vec::from_iter(program([1, 2, 3, 4]).into_iter().zip(counts.map(|it| vec![it])));
    assert_eq!(
        rebase(&old, &program([9, 8, 7, 6])),
        (vec![Outcome::Exact; 6], counts.map(Some).into())
    );
}

#[test]
fn equal_instances_that_nothing_calls_are_not_guessed() {
    let instance = |hash| caller(&legacy("", "f", hash), &[]);
    let old = [(instance(1), vec![900]), (instance(2), vec![7])];
    assert_eq!(rebase(&old, &[instance(3), instance(4)]), (vec![Outcome::Lost; 2], vec![None; 2]));
}

#[test]
fn copies_in_new_units_get_what_their_callers_call() {
    let copy = |unit: u32, hash| legacy(&format!("app.1-cgu.{unit};"), "f", hash);
    let old = [
        (caller("hot", &[&copy(0, 1)]), vec![900]),
        (caller("cold", &[&copy(0, 1)]), vec![100]),
        (caller(&copy(0, 1), &[]), vec![1000]),
    ];
    let (first, second) = (copy(1, 2), copy(2, 2));
    let new = [
        caller("hot", &[&first]),
        caller("cold", &[&second]),
        caller(&first, &[]),
        caller(&second, &[]),
    ];
    assert_eq!(rebase(&old, &new).1, [900, 100, 900, 100].map(Some));
}

/// Changes a shape into any other whose indexes are in range, whether or not a compiler could make it.
fn scramble(random: &mut Rng, shape: &mut Shape) {
    let opcodes = ["ret", "br", "call", "invoke", "select", "icmp eq", "unreachable", "landingpad"];
    shape
        .blocks
        .resize_with(shape.blocks.len() + random.usize(..4), || caller("", &[]).blocks.remove(0));
    let blocks = shape.blocks.len() as u32;
    for _ in 0..random.u32(..3 * blocks) {
        let block = &mut shape.blocks[random.usize(..blocks as usize)];
        let instruction = random.u32(..block.opcodes.len() as u32);
        match random.u32(..4) {
            0 => {
                block.opcodes.push(Opcode::named(opcodes[random.usize(..opcodes.len())]));
                block.details.push(random.u16(..3));
            }
            1 => {
                let callee = Some(format!("f{}", random.u32(..5)).as_bytes().into());
                block.calls.push(Call { callee, instruction, location: None });
            }
            _ => {
                let case = random.bool().then(|| random.i64(0..3));
                block.successors.push(Successor { block: random.u32(..blocks), case });
            }
        }
    }
    for _ in 0..random.u32(..blocks) {
        let block = random.u32(..blocks);
        let ways = shape.blocks[block as usize].successors.len() as u32;
        let site = Site { block, ..Site::default() };
        match random.u32(..4) {
            0 if ways > 0 => {
                shape.counters.push(Counter::Edge { from: block, successor: random.u32(..ways) })
            }
            1 => shape.counters.push(Counter::Select(site)),
            2 => shape.value_sites[random.usize(..3)].push(site),
            _ => shape.counters.push(Counter::Block(block)),
        }
    }
    shape.cfg_hash = CfgHash(random.u64(..3));
}

#[test]
fn any_shapes_and_counts_give_records_that_fit_the_build() {
    let mut inferred = 0;
    for seed in 0..600 {
        let random = &mut Rng::with_seed(seed);
        let mut shapes = Vec::from_iter((0..5).map(|index| caller(&format!("f{index}"), &[])));
        let mut old = Vec::new();
        for shape in &mut shapes {
            (0..3).for_each(|_| scramble(random, shape));
            let most = [1, 1000, MAX_COUNT][random.usize(..3)];
            old.push((shape.clone(), shape.counters.iter().map(|_| random.u64(..=most)).collect()));
            (0..random.u32(..3)).for_each(|_| scramble(random, shape));
        }
        inferred += rebase(&old, &shapes).0.iter().filter(|&&it| it == Outcome::Inferred).count();
    }
    assert!(inferred > 600, "{inferred}");
}
