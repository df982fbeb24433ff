//! BOLT's profiles.

use std::collections::BTreeMap;
use std::fs;

use serde_json::{Value, json};

use crate::data::{Data, bars};
use testkit::harness::Scratch;

fn path(name: &str) -> String {
    format!("{}/../../testdata/bolt/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn text(name: &str) -> String {
    fs::read_to_string(path(name)).unwrap()
}

fn hex(digits: &str) -> u64 {
    u64::from_str_radix(digits.trim_start_matches("0x"), 16).unwrap()
}

/// The page for a profile, with the program that the file's name starts with.
fn with_binary(name: &str) -> Data {
    let program = path(name.split('.').next().unwrap());
    Data::of(&Scratch::new(), &format!("{} --binary {program}", path(name)))
}

fn of_text(profile: &str, options: &str) -> Data {
    Data::of(Scratch::new().write("profile", profile), &format!("profile {options}"))
}

/// The last fields of the lines of fdata, summed by the name in field `key`.
fn sums(
    fdata: &str,
    key: usize,
    from_end: usize,
    keep: fn(&[&str]) -> bool,
) -> BTreeMap<String, u64> {
    let mut sums = BTreeMap::new();
    let lines = fdata.lines().map(|line| Vec::from_iter(line.split(' ')));
    for fields in lines.filter(|it| it.len() > 3 && it[key] != "[unknown]" && keep(it)) {
        *sums.entry(fields[key].to_owned()).or_default() +=
            fields[fields.len() - 1 - from_end].parse::<u64>().unwrap();
    }
    sums.retain(|_, sum| *sum > 0);
    sums
}

/// The values that are not 0, by symbol.
fn by_symbol(data: &Data, values: &Value) -> BTreeMap<String, u64> {
    let pairs = data.details.iter().zip(values.as_array().unwrap());
    let pairs = pairs
        .map(|(it, value)| (it["symbol"].as_str().unwrap().to_owned(), value.as_u64().unwrap()));
    pairs.filter(|pair| pair.1 > 0).collect()
}

fn heat(data: &Data) -> u64 {
    let cells = data.index["heat"]
        .as_array()
        .unwrap()
        .iter()
        .flat_map(|it| it["counts"].as_array().unwrap());
    cells.map(|count| count.as_u64().unwrap()).sum()
}

#[test]
fn a_function_has_the_branches_that_land_in_it() {
    let fdata = text("demo-pie.perf.fdata");
    let data = of_text(&fdata, "");
    assert_eq!(by_symbol(&data, &data.index["counts"]), sums(&fdata, 4, 0, |_| true));
    let [calls, misses] = [0, 1].map(|at| &data.index["columns"][at]);
    assert_eq!([&calls["label"], &misses["label"]], ["Calls", "Mispredicted"]);
    assert_eq!(by_symbol(&data, &calls["values"]), sums(&fdata, 4, 0, |it| it[5] == "0"));
    assert_eq!(by_symbol(&data, &misses["values"]), sums(&fdata, 1, 1, |_| true));
    assert_eq!((data.fact("Format"), data.fact("Stale")), (Some("fdata"), None));

    assert_eq!(
        data.section("fib", "Edges")["rows"],
        json!([
            ["+0x5", "+0x2f", 205, 66, 0.322],
            ["+0x5", "+0x7", 137, 0, 0.0],
            ["+0x2e", "+0x2f", 137, 0, 0.0]
        ])
    );
    assert_eq!(bars(data.section("fib", "Calls")), [("fib", Some(145 + 141))]);
    let calls = data.section("dispatch", "Calls");
    assert_eq!(bars(calls), [("helper/1", Some(5)), ("other", Some(5))]);
    assert_eq!(calls["rows"][0]["label"]["link"], data.row("helper/1"));
    assert_eq!(data.coded("groups", "srand@PLT"), "(PLT)");
}

#[test]
fn a_block_has_the_count_of_the_recorded_runs_that_cover_it() {
    let preagg = text("demo-pie.tr.preagg");
    let lines = preagg.lines().map(|line| Vec::from_iter(line.split(' ')));
    let runs = Vec::from_iter(lines.filter(|it| it.len() == 5).map(|it| {
        let [start, end] = [it[2], it[3]].map(|field| hex(field.trim_start_matches("X:")));
        (start..=end, it[4].parse::<u64>().unwrap())
    }));
    for name in ["demo-pie.tr.fdata", "demo-pie.tr.yaml"] {
        let (data, mut checked) = (with_binary(name), 0);
        for function in &data.details {
            // BOLT's profiles lose the edge that follows a recursive return.
            if function["symbol"] == "cont_recursive" {
                continue;
            }
            let blocks = &function["sections"][0];
            for row in blocks["rows"]
                .as_array()
                .filter(|_| blocks["title"] == "Blocks")
                .into_iter()
                .flatten()
            {
                let address = hex(row[1].as_str().unwrap());
                let covering = runs.iter().filter(|run| run.0.contains(&address));
                assert_eq!(row[3], covering.map(|run| run.1).sum::<u64>(), "{name}: {address:#x}");
                checked += 1;
            }
        }
        assert!(checked > 60, "{checked}");
    }
}

#[test]
fn every_profile_fits_its_own_binary_and_the_heat_adds_up() {
    for program in ["demo-pie", "demo-nopie"] {
        for form in ["basic", "bf", "perf", "t-only", "tr"] {
            for format in ["fdata", "yaml"] {
                let name = format!("{program}.{form}.{format}");
                let data = with_binary(&name);
                assert!(data.fact("Stale").unwrap().starts_with("0.00%"), "{name}");
                assert_eq!(data.index["flags"]["names"], json!([""]), "{name}");
                assert_eq!(data.index["total"], heat(&data), "{name}");
                assert!(data.fact("Source lines").unwrap().starts_with("none"));
            }
        }
    }
}

#[test]
fn fdata_and_yaml_give_the_same_addresses() {
    for name in ["demo-pie.perf.fdata", "demo-pie.perf.yaml"] {
        let data = with_binary(name);
        // `nm` has fib at 0x1b00.
        assert_eq!(
            data.section("fib", "Blocks")["rows"],
            json!([[0, "0x1b00", 3, 349], [2, "0x1b2f", 1, 342], [1, "0x1b07", 15, 137]])
        );
        let edge = &data.section("fib", "Edges")["rows"][0];
        assert_eq!(*edge, json!(["0x1b05 (block 0)", "0x1b2f (block 2)", 205, 66, 0.322]));
        assert_eq!(data.section("fib", "Call sites")["rows"][0][0], "0x1b10 (block 1)");
        let text = &data.index["heat"][0];
        assert_eq!([&text["label"], &text["start"]], [".text", "0x1900"]);
        let cell = (0x1b00 - 0x1900) / text["cellBytes"].as_u64().unwrap() as usize;
        assert_eq!(text["counts"][cell], 349 + 137);
        assert_eq!(text["functions"][cell], data.row("fib"));
        assert_eq!(data.coded("groups", "helper/2"), "other.c");
    }
}

#[test]
fn samples_go_to_their_functions_and_blocks() {
    let fdata = text("demo-pie.basic.fdata");
    let data = with_binary("demo-pie.basic.fdata");
    let expected = sums(&fdata, 1, 0, |_| true);
    assert_eq!(by_symbol(&data, &data.index["counts"]), expected);
    assert_eq!((data.fact("Events"), data.fact("Mispredicted")), (Some("cycles:u:"), None));
    let blocks = data.section("fib", "Blocks")["rows"].as_array().unwrap();
    assert_eq!(blocks.iter().map(|row| row[3].as_u64().unwrap()).sum::<u64>(), expected["fib"]);
    assert!(data.warning("Too few samples").unwrap().contains("98 samples"));
}

#[test]
fn lines_come_from_the_binary() {
    // The expected lines are those of `readelf --debug-dump=decodedline`.
    let binary = path("../binaries/x86_64-dwarf5-zstd.bin");
    let fdata =
        "0 [unknown] 0 1 start 0 0 900\n1 start 9 1 start b 0 900\n1 start 17 1 start 25 0 800\n";
    let data = of_text(fdata, &format!("--binary {binary}"));
    assert_eq!(data.coded("groups", "start"), "probes.c");
    let edges = &data.section("start", "Edges")["rows"];
    assert!(edges[0][3].as_str().unwrap().ends_with("src/probes.c:11"), "{edges}");
    assert_eq!(edges[1][3], "src/include/clamp.h:1");
    let blocks = &data.section("start", "Blocks")["rows"];
    // The first two blocks start with instructions of line 0.
    assert!(blocks[0][4].as_str().unwrap().ends_with("src/probes.c:11"), "{blocks}");
    assert_eq!(blocks[1][4], "src/include/clamp.h:1");
    assert!(blocks[2][4].as_str().unwrap().ends_with("src/probes.c:11"), "{blocks}");
    assert_eq!(
        (data.fact("Source lines"), data.fact("Mispredicted")),
        (None, Some("none recorded"))
    );
}

#[test]
fn records_that_the_code_cannot_produce_are_stale() {
    let fdata = "1 fib 5 1 fib 2f 0 500\n1 fib 5 1 fib 2e 0 100\n1 lost 1 1 lost 2 0 200\n\
                 1 even 1 1 odd 0 0 150\n0 [unknown] 0 1 other ffffffffffffffff 0 50\n";
    let data = of_text(fdata, &format!("--binary {}", path("demo-pie")));
    assert!(data.warning("Stale profile").unwrap().starts_with("50.00% of the branches"));
    let flags = ["fib", "lost", "even", "odd", "other"].map(|name| data.coded("flags", name));
    assert_eq!(flags, ["changed", "gone", "changed", "", "changed"]);
    assert_eq!(
        data.section("fib", "Edges")["rows"][1],
        json!(["+0x5", "+0x2e", 100, "does not fit"])
    );
    assert_eq!(heat(&data), 500);
}

#[test]
fn a_function_with_another_hash_is_stale() {
    let yaml = text("demo-pie.perf.yaml").replace("0xCE87CADA524A4B0B", "0x1");
    let data = of_text(&yaml, &format!("--binary {}", path("demo-pie")));
    assert_eq!([data.coded("flags", "fib"), data.coded("flags", "main")], ["changed", ""]);
    let (fib, total) = (349 + 205 + 137 + 137, data.index["total"].as_u64().unwrap());
    assert_eq!(heat(&data), total - fib);
    let share = format!("{:.2}% of the branches", 100.0 * fib as f64 / total as f64);
    assert_eq!(data.fact("Stale"), Some(&*share));
    assert_eq!(data.section("fib", "Edges")["rows"][0][1], "block 2");

    let yaml = yaml.replace("dfs-order:       false", "dfs-order:       true");
    let data = of_text(&yaml, &format!("--binary {}", path("demo-pie")));
    assert!(
        data.warning("Blocks not checked").is_some() && data.warning("Stale profile").is_none()
    );
}

#[test]
fn a_translated_profile_is_read_against_the_original() {
    let fdata = "boltedcollection\n1 helper/other.c/1 10 1 helper/other.c/1 1f 0 400\n";
    let data = of_text(fdata, &format!("--binary {}", path("demo-pie")));
    assert_eq!(data.fact("Format"), Some("fdata, from a binary that BOLT rewrote"));
    assert_eq!([data.coded("groups", "helper"), data.coded("flags", "helper")], ["other.c", ""]);
    assert_eq!(data.section("helper", "Blocks")["rows"][0][1], "0x1edf");
}

#[test]
fn inputs_add_up_and_the_overlap_goes_by_branch() {
    let scratch = Scratch::new();
    scratch.write("a", "1 f 1 1 f 5 0 300\n1 f 9 1 g\\ h 0 0 100\n");
    scratch.write(
        "b",
        "1 e 0 1 e 1 0 200\n1 f 1 1 f 5 0 100\n1 f 1 1 f 7 0 300\n1 f 9 1 g\\ h 0 0 400\n",
    );
    let data = Data::of(&scratch, "a b");
    assert_eq!(data.index["names"], json!(["e", "f", "g h"]));
    assert_eq!(data.index["counts"], json!([200, 700, 500]));
    let overlap = |words| Data::of(&scratch, words).index["baseline"]["overlap"].as_f64().unwrap();
    assert!((overlap("a --baseline b") - (0.1 + 0.25)).abs() < 1e-9);
    let yaml = path("demo-pie.tr.yaml");
    assert!((overlap(&format!("{yaml} {yaml} --baseline {yaml}")) - 1.0).abs() < 1e-9);
    scratch.run(&format!("report a --baseline {yaml}")).fails(&["cannot compare", "in YAML"]);
}

#[test]
fn a_count_at_the_limit_is_flagged() {
    let data = of_text("1 f 1 1 f 5 0 18446744073709551615\n1 g 1 1 g 5 0 7\n", "");
    assert_eq!([data.coded("flags", "f"), data.coded("flags", "g")], ["saturated", ""]);
    assert_eq!(data.index["counts"][0], i64::MAX.to_string());
    assert!(data.warning("Saturated counters").is_some());
}

#[test]
fn long_tables_are_cut_and_say_so() {
    let lines = (1..=300).map(|n| format!("1 f 0 1 f {n:x} 0 {n}\n1 f 1 1 g{n} 0 0 {n}\n"));
    let data = of_text(&String::from_iter(lines), "");
    let edges = data.section("f", "Edges");
    assert!(edges["note"].as_str().unwrap().contains("the hottest 100 of 300"));
    assert_eq!((edges["rows"].as_array().unwrap().len(), &edges["rows"][0][2]), (100, &json!(300)));
    assert_eq!(
        bars(data.section("f", "Calls"))[100],
        ("(the other callees)", Some((1..=200).sum()))
    );
}

#[test]
fn bad_input_is_named_with_the_next_step() {
    let scratch = Scratch::new();
    let fails = |words: String, phrases| scratch.run(&format!("report {words}")).fails(phrases);
    for name in ["demo-pie.tr.preagg", "demo-pie.bf.preagg", "demo-nopie.t-only.preagg"] {
        fails(path(name), &[".preagg", "pre-aggregated text", "pgokit perf2bolt"]);
    }
    let [fdata, yaml, source] = ["demo-pie.tr.fdata", "demo-pie.tr.yaml", "demo.c"].map(path);
    scratch.write("cut.fdata", "1 f 1 1 f 5 0 3\n1 f 1 1");
    scratch.write("cut.yaml", &text("demo-pie.tr.yaml")[..60]);
    fails("cut.fdata".to_owned(), &["cut.fdata:2", "expected a name", "make it again"]);
    fails("cut.yaml".to_owned(), &["cut.yaml", "make it again"]);
    fails(format!("{fdata} {yaml}"), &["cannot mix kinds", "demo-pie.tr.yaml"]);
    fails(
        format!("{fdata} --binary {source}"),
        &["demo.c: not an ELF", "the one that was profiled"],
    );
    fails(format!("{fdata} --binary absent"), &["absent", "check the path"]);

    // A section of this name is how a rewritten binary is known.
    let mut program = fs::read(path("demo-pie")).unwrap();
    let at = program.windows(15).position(|it| it == b".relro_padding\0").unwrap();
    program[at..at + 16].copy_from_slice(b".note.bolt_info\0");
    scratch.write("rewritten", program);
    fails(format!("{fdata} --binary rewritten"), &["rewritten: llvm-bolt", "name the original"]);
}

#[test]
fn samples_of_another_event_are_not_comparable() {
    let scratch = Scratch::new();
    scratch
        .write("a", "no_lbr cycles:u:\n1 f 1 500\n")
        .write("b", "no_lbr cache-misses:\n1 f 1 500\n");
    let data = Data::of(&scratch, "a --baseline b");
    let expected = "samples of cycles:u and the baseline has samples of cache-misses,";
    assert!(data.warning("Not comparable").unwrap().contains(expected));
    assert_eq!(Data::of(&scratch, "a --baseline a").warning("Not comparable"), None);
}

#[test]
fn a_renumbered_local_is_paired_with_or_without_the_binary() {
    let scratch = Scratch::new();
    scratch.write("old", "0 [unknown] 0 1 helper/7 0 0 300\n0 [unknown] 0 1 helper/8 0 0 100\n");
    scratch.write("new", "0 [unknown] 0 1 helper/1 0 0 200\n0 [unknown] 0 1 helper/2 0 0 400\n");
    for options in [String::new(), format!("--binary {}", path("demo-pie"))] {
        let data = Data::of(&scratch, &format!("new --baseline old {options}"));
        assert_eq!(data.index["baseline"]["counts"], json!([100, 300]), "{options}");
    }
}

#[test]
fn one_of_a_thing_is_singular() {
    let data = of_text("1 f 1 1 f 5 0 1\n1 f 9 0 [unknown] 0 0 1\n", "");
    assert_eq!(data.fact("Not in the total"), Some("1 branch to unknown code"));
    assert!(data.warning("Too few samples").unwrap().starts_with("The profile has only 1 branch."));
    let data = of_text("no_lbr\n1 f 1 1\n", "");
    assert!(data.warning("Too few samples").unwrap().starts_with("The profile has only 1 sample."));
}
