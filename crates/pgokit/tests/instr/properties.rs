//! Seeded properties of reading, merging and writing.

use pgokit_profdata::merge::{Event, Input, MergeOptions, OutputFormat, merge};
use pgokit_profdata::{IndexedVersion, Profile};

use testkit::harness::raw_builder::{
    Function, IR, LINUX, Machine, SINGLE_BYTE, TEMPORAL, build, function, random_files,
    random_program, random_run,
};
use testkit::harness::{Random, Scratch};

fn indexed(version: u32) -> OutputFormat {
    OutputFormat::Indexed(IndexedVersion::new(version))
}

/// The output and the warnings of merging files, each with its weight.
fn merged(
    files: &[(Vec<u8>, u64)],
    options: &MergeOptions,
    format: OutputFormat,
) -> (Vec<u8>, Vec<String>) {
    let scratch = Scratch::new();
    let save = |(index, (bytes, weight)): (usize, &(Vec<u8>, u64))| Input {
        path: scratch.write(&index.to_string(), bytes).path(&index.to_string()),
        weight: *weight,
    };
    let inputs: Vec<_> = files.iter().enumerate().map(save).collect();
    let folder = scratch.path("").display().to_string();
    let (mut bytes, mut warnings) = (Vec::new(), Vec::new());
    let outcome = merge(&inputs, options, |event| {
        if let Event::Warning(warning) = event {
            warnings.push(warning.to_string().replace(&folder, ""));
        }
    });
    outcome.unwrap().merged.write(format, &mut bytes, &mut |_| {}).unwrap();
    (bytes, warnings)
}

fn convert(files: &[Vec<u8>], format: OutputFormat) -> Vec<u8> {
    let files: Vec<_> = files.iter().map(|file| (file.clone(), 1)).collect();
    merged(&files, &MergeOptions::default(), format).0
}

fn random_machine(random: &mut Random) -> Machine {
    Machine {
        version: 7 + random.below(5) as u64,
        pointer_size: random.pick(&[4, 8]),
        big_endian: random.pick(&[false, false, true]),
        windows: random.pick(&[false, false, true]),
    }
}

#[test]
fn the_fast_path_and_any_thread_count_equal_the_plain_path() {
    for seed in 0..60 {
        let random = &mut Random(seed);
        let (machine, flags) =
            (random_machine(random), IR | random.pick(&[0, 0, TEMPORAL, SINGLE_BYTE]));
        let mut files = Vec::new();
        for mut file in random_files(random, machine, flags, false) {
            if random.below(3) == 0 {
                file = convert(&[file], indexed(13));
            }
            // Past the first version word, so that damage cannot change the kind.
            if random.below(5) == 0 {
                let at = 16 + random.below(file.len().min(200) - 16);
                file[at] ^= 1 << random.below(8);
            }
            files.push((file, random.pick(&[1, 1, 1, 3, 1 << 30])));
        }
        let drop_corrupt_records = seed % 2 == 0;
        let with = |plain, threads| {
            let options =
                MergeOptions { plain, threads, drop_corrupt_records, ..MergeOptions::default() };
            merged(&files, &options, indexed(13))
        };
        let expected = with(true, 1);
        for threads in [1, 2, 5] {
            assert!(with(false, threads) == expected, "seed {seed}, {threads} threads");
        }
    }
}

#[test]
fn a_run_that_differs_in_any_one_byte_is_not_mistaken_for_another() {
    let random = &mut Random(3);
    let program = &random_program(random, true)[..3];
    for version in [7, 10] {
        let raw = build(Machine { version, ..LINUX }, IR, 1 << 24, &random_run(random, program));
        for first in [convert(std::slice::from_ref(&raw), indexed(13)), raw] {
            for at in 16..first.len() {
                let mut second = first.clone();
                second[at] ^= 8;
                let files = [(first.clone(), 1), (second, 1)];
                let with = |plain| {
                    merged(
                        &files,
                        &MergeOptions { plain, threads: 1, ..MergeOptions::default() },
                        indexed(13),
                    )
                };
                assert!(with(false) == with(true), "version {version}, byte {at}");
            }
        }
    }
}

/// One input of a program that has a part of `library`, as a raw, sparse indexed or text profile.
fn part_of(random: &mut Random, library: &[Function]) -> Vec<u8> {
    let mut program = random_program(random, false);
    program.truncate(1 + random.below(4));
    program.extend(library.iter().filter(|_| random.below(4) > 0).cloned());
    let mut run = random_run(random, &program);
    let flags = random.pick(&[IR, IR, IR, IR, IR, IR, IR, 0]);
    if random.below(2) == 0 {
        return build(LINUX, flags, 1 << 24, &run);
    }
    run.retain(|function| function.counters.iter().any(|&count| count > 0));
    let raw = build(LINUX, flags, 1 << 24, &run);
    // Only text can start a pseudo count, or a count above the largest.
    let text = String::from_utf8(convert(&[raw], OutputFormat::Text)).unwrap();
    let large = format!("\n{}\n", random.pick(&[1000, 1000, u64::MAX, u64::MAX - 2]));
    let text = text.replace("\n1000\n", &large).into_bytes();
    if random.below(4) == 0 { text } else { convert(&[text], indexed(13)) }
}

#[test]
fn inputs_that_share_only_some_functions_merge_as_on_the_plain_path() {
    for seed in 0..40 {
        let random = &mut Random(seed);
        let library = random_program(random, seed % 2 == 0);
        let file = |_| (part_of(random, &library), random.pick(&[1, 1, 1, 3, 1 << 30]));
        let files = Vec::from_iter((0..12).map(file));
        let with = |plain, threads| {
            let (shardable, skip_other_kinds) = (seed % 4 == 0, true);
            let options =
                MergeOptions { plain, threads, shardable, skip_other_kinds, ..Default::default() };
            merged(&files, &options, indexed(13))
        };
        let expected = with(true, 1);
        for threads in [1, 3] {
            assert!(with(false, threads) == expected, "seed {seed}, {threads} threads");
        }
    }
}

#[test]
fn damage_to_a_known_function_is_not_overlooked() {
    let random = &mut Random(4);
    let [a, b, c] =
        ["a", "b", "c"].map(|name| Function { sizes: vec![vec![]], ..function(name, &[1, 2]) });
    let mut raw = |program: &[Function]| build(LINUX, IR, 1 << 24, &random_run(random, program));
    let earlier = [raw(&[a.clone(), b.clone(), c.clone()]), raw(&[c])].map(|file| (file, 1));
    let last = raw(&[a, b]);
    for last in [convert(std::slice::from_ref(&last), indexed(13)), last] {
        for at in 16..last.len() {
            let mut files = [&earlier[..], &[(last.clone(), 1)]].concat();
            files[2].0[at] ^= 8;
            let with = |plain| {
                merged(
                    &files,
                    &MergeOptions { plain, threads: 1, ..Default::default() },
                    indexed(13),
                )
            };
            assert!(with(false) == with(true), "byte {at}");
        }
    }
}

/// Enough indexed profiles of one program that the later ones are compared with a pattern.
#[test]
fn indexed_profiles_of_one_program_merge_as_on_the_plain_path() {
    for seed in 0..16 {
        let random = &mut Random(seed);
        let named = |number: usize| {
            let name = format!("{}{number}", "f".repeat(random.pick(&[0, 30, 170])));
            let sizes = vec![vec![]; usize::from(number.is_multiple_of(20))];
            Function { sizes, ..function(&name, &vec![0; random.pick(&[1, 1, 3, 8, 9])]) }
        };
        let program = Vec::from_iter((0..150).map(named));
        let file = |_| {
            let mut run = random_run(random, &program);
            let one_in = random.pick(&[4, 30, 1000]);
            run.retain(|_| random.below(one_in) > 0);
            let text = convert(&[build(LINUX, IR, 0, &run)], OutputFormat::Text);
            let large = random.pick(&[1000, 1000, 1000, 1 << 63, u64::MAX, u64::MAX - 2]);
            let text =
                String::from_utf8(text).unwrap().replace("\n1000\n", &format!("\n{large}\n"));
            let version = random.pick(&[7 + seed as u32 % 8, 7 + seed as u32 % 8, 13]);
            (convert(&[text.into_bytes()], indexed(version)), random.pick(&[1, 1, 3]))
        };
        let files = Vec::from_iter((0..10).map(file));
        let with = |plain, threads| {
            merged(&files, &MergeOptions { plain, threads, ..Default::default() }, indexed(13))
        };
        let expected = with(true, 1);
        for threads in [1, 3] {
            assert!(with(false, threads) == expected, "seed {seed}, {threads} threads");
        }
    }
}

#[test]
fn damage_within_a_pattern_is_not_overlooked() {
    let program = ["a", "b", "c", "d", "e"].map(|name| function(name, &[1, 2]));
    let intact = convert(&[build(LINUX, IR, 0, &program)], indexed(13));
    // The first makes the functions known, and the second becomes the pattern.
    for at in 16..intact.len() {
        let mut files = vec![(intact.clone(), 1); 4];
        files[2].0[at] ^= 1 << (at % 3);
        let with = |plain| {
            merged(&files, &MergeOptions { plain, threads: 1, ..Default::default() }, indexed(13))
        };
        assert!(with(false) == with(true), "byte {at}");
    }
}

#[test]
fn layouts_that_leave_the_cache_lose_nothing() {
    let random = &mut Random(5);
    let programs: Vec<_> = (0..300).map(|_| random_program(random, true)).collect();
    let runs = programs.iter().chain(&programs).flat_map(|program| [program; 3]);
    let files: Vec<_> =
        runs.map(|program| (build(LINUX, IR, 0, &random_run(random, program)), 1)).collect();
    let with = |plain| {
        merged(&files, &MergeOptions { plain, threads: 3, ..MergeOptions::default() }, indexed(13))
    };
    assert!(with(false) == with(true));
}

#[test]
fn every_machine_and_version_tells_the_same_story() {
    for seed in 0..60 {
        let random = &mut Random(seed);
        let (machine, flags) = (
            random_machine(random),
            random.pick(&[0, IR, IR | TEMPORAL, IR | SINGLE_BYTE | TEMPORAL]),
        );
        let program = random_program(random, true);
        let mut run = random_run(random, &program);
        if machine.version < 9 {
            run.iter_mut().for_each(|function| function.bitmap.clear());
        }
        let text =
            |machine, base| convert(&[build(machine, flags, base, &run)], OutputFormat::Text);
        assert!(text(machine, 7 << 24) == text(LINUX, 1 << 24), "seed {seed}: {machine:?}");
        assert_eq!(
            Profile::parse(&build(machine, flags, 0, &run)).unwrap().functions().len(),
            run.len()
        );
    }
}

#[test]
fn writing_then_reading_changes_nothing() {
    for seed in 0..30 {
        let random = &mut Random(seed);
        let version = 7 + seed as u32 % 8;
        // Raw version 8 has no bitmaps, which old indexed versions cannot hold.
        let machine = Machine { version: if version < 11 { 8 } else { 10 }, ..LINUX };
        let files =
            random_files(random, machine, if version < 10 { IR } else { IR | TEMPORAL }, true);
        let text = convert(&files, OutputFormat::Text);
        for format in [OutputFormat::Text, indexed(version)] {
            assert!(
                convert(&[convert(&files, format)], OutputFormat::Text) == text,
                "seed {seed}: {format:?}"
            );
        }
    }
}

#[test]
fn a_sharded_or_weighted_merge_equals_a_direct_one() {
    for seed in 0..30 {
        let random = &mut Random(seed);
        let mut program = random_program(random, true);
        // How repeats of an unknown target pair off depends on the order of merging.
        program.iter_mut().for_each(|function| function.calls.clear());
        let files: Vec<_> =
            (0..9).map(|_| build(LINUX, IR, 0, &random_run(random, &program))).collect();
        let shards: Vec<_> =
            files.chunks(2 + random.below(4)).map(|shard| convert(shard, indexed(13))).collect();
        assert!(
            convert(&shards, OutputFormat::Text) == convert(&files, OutputFormat::Text),
            "seed {seed}"
        );

        let weighted = [(files[0].clone(), 1), (files[1].clone(), 3)];
        let repeated = [0, 1, 1, 1].map(|index| files[index].clone());
        assert!(
            merged(&weighted, &MergeOptions::default(), indexed(13)).0
                == convert(&repeated, indexed(13))
        );
    }
}
