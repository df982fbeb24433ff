//! The property itself, for any command that merges.

use testkit::harness::{Random, Scratch};

/// Mostly small, and now and then enough to saturate.
const WEIGHTS: [u64; 8] = [1, 1, 1, 1, 2, 3, 1000, 1 << 62];

/// Gives `profiles` random weights, and merges them directly and as a few random trees that keep
/// their order. `command` must take `--weighted-input` and `-o`.
#[track_caller]
pub(crate) fn check(command: &str, profiles: &[impl AsRef<[u8]>], random: &mut Random) {
    let (scratch, seed) = (Scratch::new(), random.0);
    let mut inputs = Vec::new();
    for (number, profile) in profiles.iter().enumerate() {
        scratch.write(&format!("in{number}"), profile);
        inputs.push(format!("--weighted-input={},in{number}", random.pick(&WEIGHTS)));
    }
    let mut merger = Merger { scratch: &scratch, command, outputs: 0 };
    let direct = scratch.read(&merger.merge(&inputs));
    for _ in 0..2 {
        let sharded = scratch.read(&merger.merge_as_tree(&inputs, random));
        let [direct_text, sharded_text] = [&direct, &sharded].map(|it| String::from_utf8_lossy(it));
        let difference = direct_text.lines().zip(sharded_text.lines()).find(|(a, b)| a != b);
        assert!(direct == sharded, "{command}, from Random({seed}): {difference:#?}");
    }
}

struct Merger<'a> {
    scratch: &'a Scratch,
    command: &'a str,
    outputs: usize,
}

impl Merger<'_> {
    /// Returns the name of the result.
    fn merge(&mut self, inputs: &[String]) -> String {
        self.outputs += 1;
        let output = format!("out{}", self.outputs);
        self.scratch.run(&format!("{} {} -o {output}", self.command, inputs.join(" "))).ok();
        output
    }

    /// Cuts `inputs` into two or more runs. A run of one is merged by itself, or used as it is.
    fn merge_as_tree(&mut self, inputs: &[String], random: &mut Random) -> String {
        if inputs.len() == 1 {
            return self.merge(inputs);
        }
        let (mut parts, mut rest) = (Vec::new(), inputs);
        while !rest.is_empty() {
            let length = 1 + random.below(rest.len().min(inputs.len() - 1));
            parts.push(match rest.split_off(..length).unwrap() {
                [input] if random.below(2) == 0 => input.clone(),
                run => format!("--weighted-input=1,{}", self.merge_as_tree(run, random)),
            });
        }
        self.merge(&parts)
    }
}

/// Some of `items`, in a random order. There is at least one.
pub(crate) fn some_of<T>(items: impl IntoIterator<Item = T>, random: &mut Random) -> Vec<T> {
    let mut items = Vec::from_iter(items);
    items.sort_by_cached_key(|_| random.next());
    items.truncate(1 + random.below(items.len()));
    items
}

/// Zero, small or large, and seldom at a limit.
pub(crate) fn count(random: &mut Random) -> u64 {
    match random.below(40) {
        0 => random.pick(&[u64::MAX, u64::MAX / 2]),
        1..6 => 0,
        6..12 => random.next() >> 30,
        _ => 1 + random.next() % 5,
    }
}
