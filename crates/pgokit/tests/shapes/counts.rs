//! What a profile's counters mean by its shapes, and what they mean to LLVM.

use std::collections::BTreeMap;

use pgokit_profdata::{Function, Profile};
use pgokit_shapes::{Counter, Shape, Shapes};

#[track_caller]
pub(crate) fn shape_of<'a>(shapes: &'a Shapes, function: Function) -> &'a Shape {
    let shape = shapes.get(function.name(), function.cfg_hash(), function.counters().len());
    shape.unwrap_or_else(|| panic!("{} has no shape", function.name().escape_ascii()))
}

/// The count of each block, and of each of its edges.
fn solve(shape: &Shape, counters: &[u64]) -> (Vec<u64>, Vec<Vec<u64>>) {
    // The unknowns are the blocks, the way into the function, and then the edges.
    let count = shape.blocks.len();
    let (mut entering, mut leaving) = (vec![Vec::new(); count], vec![Vec::new(); count]);
    let mut values = vec![None; count + 1];
    entering[0].push(count);
    for (from, block) in shape.blocks.iter().enumerate() {
        for successor in &block.successors {
            leaving[from].push(values.len());
            entering[successor.block as usize].push(values.len());
            values.push(None);
        }
    }
    for (counter, &value) in shape.counters.iter().zip(counters) {
        match *counter {
            Counter::Block(block) => values[block as usize] = Some(value),
            Counter::Edge { from, successor } => {
                values[leaving[from as usize][successor as usize]] = Some(value);
            }
            Counter::Select(_) => {}
        }
    }
    let sums = entering.iter().enumerate().chain(leaving.iter().enumerate());
    let sums: Vec<_> = sums.filter(|(_, parts)| !parts.is_empty()).collect();
    while values.contains(&None) {
        let before = values.clone();
        for &(total, parts) in &sums {
            let known: u64 = parts.iter().filter_map(|&part| values[part]).sum();
            let unknown: Vec<_> = parts.iter().filter(|&&part| values[part].is_none()).collect();
            match (values[total], &unknown[..]) {
                (None, []) => values[total] = Some(known),
                (Some(sum), &[&part]) => values[part] = Some(sum.saturating_sub(known)),
                _ => {}
            }
        }
        assert_ne!(values, before, "{} is undetermined", shape.name.escape_ascii());
    }
    let values: Vec<_> = values.into_iter().flatten().collect();
    let edges = leaving.iter().map(|edges| edges.iter().map(|&edge| values[edge]).collect());
    (values[..count].to_vec(), edges.collect())
}

/// For each symbol, the weights of each select and each branch that ran, in order.
pub(crate) type Weights = BTreeMap<String, Vec<Vec<u64>>>;

pub(crate) fn weights_by_shapes(profile: &Profile, shapes: &Shapes) -> Weights {
    let mut all = Weights::new();
    for function in profile.functions().filter(|function| function.max_count() > 0) {
        let shape = shape_of(shapes, function);
        let (blocks, edges) = solve(shape, function.counters());
        let mut weights = BTreeMap::new();
        for (counter, &taken) in shape.counters.iter().zip(function.counters()) {
            if let Counter::Select(site) = counter {
                let other = blocks[site.block as usize].saturating_sub(taken);
                weights.insert((site.block, site.instruction), vec![taken, other]);
            }
        }
        weights.extend((0..).map(|block| (block, u32::MAX)).zip(edges));
        // An indirect invoke has room for only its targets.
        for site in &shape.value_sites[0] {
            if site.instruction as usize == shape.blocks[site.block as usize].opcodes.len() - 1 {
                weights.remove(&(site.block, u32::MAX));
            }
        }
        let ran = weights.into_values().filter(|it| it.len() > 1 && it.iter().any(|&n| n > 0));
        let symbol = pgokit_base::symbol::split_file(function.name()).1;
        all.insert(String::from_utf8_lossy(symbol).into_owned(), ran.collect());
    }
    all
}

/// The same from a module that LLVM printed right after it applied the profile.
pub(crate) fn weights_in_ir(ir: &str) -> Weights {
    let nodes: BTreeMap<_, _> =
        ir.lines().filter_map(|line| line.split_once(" = !{!\"branch_weights\", ")).collect();
    let weights = |line: &str| {
        let node = line.split_once("!prof ")?.1.split([',', ' ']).next()?;
        let numbers = nodes.get(node)?.trim_end_matches('}').split(", ");
        numbers.map(|it| it.strip_prefix("i32 ")?.parse().ok()).collect::<Option<Vec<u64>>>()
    };
    let functions = ir.split("\ndefine ").skip(1).map(|text| {
        let symbol = text.split_once('@').unwrap().1.split_once('(').unwrap().0.trim_matches('"');
        let body = text.split_once("\n}").unwrap().0;
        (symbol.to_owned(), body.lines().filter_map(weights).collect())
    });
    functions.collect()
}

/// Checks each line of `source` that ends in a comment with its count. Returns how many there are.
#[track_caller]
pub(crate) fn assert_lines(profile: &Profile, shapes: &Shapes, file: &str, source: &str) -> usize {
    let mut lines = BTreeMap::<u32, u64>::new();
    for function in profile.functions() {
        let shape = shape_of(shapes, function);
        // Each inlined copy of a line counts as often as the hottest of its blocks.
        let mut copies = BTreeMap::new();
        for (block, count) in shape.blocks.iter().zip(solve(shape, function.counters()).0) {
            for &id in &block.locations {
                let mut chain = vec![id];
                chain.extend(shape.locations[id as usize].inlined_at);
                for location in chain.into_iter().map(|id| &shape.locations[id as usize]) {
                    let most = copies.entry(location).or_insert(0);
                    *most = count.max(*most);
                }
            }
        }
        for (location, count) in copies.into_iter().filter(|(it, _)| *it.file == *file.as_bytes()) {
            *lines.entry(location.line).or_default() += count;
        }
    }
    let expected = (1..).zip(source.lines()).filter_map(|(line, text)| {
        Some((line, text.strip_suffix(" */")?.rsplit_once("/* ")?.1.parse::<u64>().ok()?))
    });
    let check =
        |(line, count): &(u32, u64)| assert_eq!(lines.get(line), Some(count), "line {line}");
    expected.inspect(check).count()
}
