//! Wrong and damaged inputs.

use std::fs::File;
use std::io::Write;

use flate2::write::GzEncoder;
use pgokit_bolt::translation::Translation;

use crate::profiles::{counts, demo, text};
use testkit::harness::Random;

#[test]
fn a_bad_line_is_reported_with_its_number_and_nothing_is_written() {
    let scratch = demo();
    scratch.write("out", "previous");
    for (line, cause) in [
        ("Q 1 2", "expected one of the letters"),
        ("B 1a03 1a0g 1 0", "expected a hexadecimal address, found '1a0g'"),
        ("T :19a0 :19a0 :19c2 1", "expected a hexadecimal address, found ':19a0'"),
        ("B 1a03 1a0c -1 0", "expected a decimal count"),
        ("B 1a03 1a0c 99999999999999999999 0", "expected a decimal count"),
        ("T 1a03 1a0c 1", "expected a decimal count from 0 to 2^64 - 1, found the end of the line"),
        ("F 1a00 1a03 1 1", "expected the end of the line"),
    ] {
        scratch.write("in", format!("# comment\nB 1a03 1a0c 1 0\n{line}\n"));
        scratch.run("perf2bolt demo-pie -p in -o out").fails(&[&format!("in: line 3: {cause}")]);
    }
    assert_eq!(scratch.read("out"), b"previous");
}

#[test]
fn the_wrong_binary_is_refused_with_both_build_ids() {
    let scratch = demo();
    scratch.write("other/demo-pie", scratch.read("demo-nopie"));
    let id = |binary: &str| {
        let yaml = String::from_utf8(scratch.read(&format!("{binary}.tr.yaml"))).unwrap();
        yaml.split_whitespace()
            .skip_while(|word| *word != "binary-build-id:")
            .nth(1)
            .unwrap()
            .to_owned()
    };
    scratch
        .run("perf2bolt other/demo-pie -p demo-pie.perf.data -o out")
        .fails(&[&id("demo-pie"), &id("demo-nopie")]);
    scratch
        .run("perf2bolt demo-nopie -p demo-pie.perf.data -o out")
        .fails(&[&id("demo-pie"), &id("demo-nopie")]);
    let fleet = scratch.run("perf2bolt demo-nopie -p demo-pie.perf.data demo-nopie.perf.data -o -");
    assert!(
        fleet.warns(&["warning: demo-pie.perf.data: ", "is not mapped"]).text().contains("1 fib ")
    );
    scratch.run("perf2bolt demo.c -p demo-pie.perf.data -o out").fails(&["demo.c: "]);
    scratch.run("perf2bolt missing -p demo-pie.perf.data -o out").fails(&["missing: "]);

    scratch.write("renamed", scratch.read("demo-pie"));
    scratch.run("perf2bolt renamed -p demo-pie.perf.data -o out").warns(&["0.0% of traces"]);
}

#[test]
fn a_truncated_recording_gives_what_can_be_read() {
    let scratch = demo();
    let whole = scratch.run("perf2bolt demo-pie -p demo-pie.perf.data -o -").ok().text();
    scratch.write("cut", &scratch.read("demo-pie.perf.data")[..250_001]);
    let part = scratch
        .run("perf2bolt demo-pie -p cut -o -")
        .warns(&["warning: cut: ", "truncated"])
        .text();
    let total = |fdata: &str| counts(fdata).values().sum::<u64>();
    assert!((total(&whole) / 3..total(&whole)).contains(&total(&part)));
}

#[test]
fn an_empty_result_says_why_unless_it_is_allowed() {
    let scratch = demo();
    for (records, cause) in
        [("", "no samples"), ("B X:0 X:0 3 0", "none of the 3 samples is in demo-pie")]
    {
        scratch
            .write("in", records)
            .run("perf2bolt demo-pie -p in -o out")
            .fails(&[cause, "--allow-empty"]);
        scratch.run("perf2bolt demo-pie -p in -o allowed --allow-empty").ok();
        assert!(scratch.read("allowed").is_empty() && !scratch.path("out").exists());
    }
    scratch
        .run("perf2bolt demo-pie -p demo-pie.perf.data --pid 1 -o out")
        .fails(&["process 1 does not map"]);
}

#[test]
fn flags_that_cannot_apply_are_refused() {
    let scratch = demo();
    for (words, cause) in [
        ("-p demo-pie.perf.data -o out --pa", "leave out --pa"),
        ("-p demo-pie.tr.preagg -o out --pid 7", "--pid"),
        ("-p demo-pie.perf.data -o out --itrace=i1", "--itrace is for hardware traces"),
        ("-p demo-pie.perf.data -o demo-pie", "cannot be the same"),
        ("-p demo-pie.perf.data -o out -w out", "both -o and -w"),
        ("-p demo-pie.perf.data -o out -w ./out", "both -o and -w"),
        ("-p demo-pie.perf.data -o - -w -", "both -o and -w"),
        ("-p demo-pie.perf.data -o out -v=1", "--v is for"),
        ("-p demo-pie.perf.data -o out -profile-use-dfs", "--profile-use-dfs is for"),
        ("-p demo-pie.perf.data -o out -lite", "--lite is for"),
        ("-p demo-pie.perf.data -o out -relocs=0", "--relocs is for"),
        ("-p demo-pie.perf.data -o out -skip-funcs=main", "--skip-funcs is for"),
        ("-p demo-pie.perf.data -o out demo-nopie", "2 of the arguments are ELF files"),
    ] {
        scratch.run(&format!("perf2bolt demo-pie {words}")).fails(&[cause]);
    }
}

#[test]
fn no_output_is_replaced_unless_both_can_be() {
    let scratch = demo();
    scratch.write("out", "previous").shell("ln -s out link && ln -s new dangling").ok();
    for (outputs, cause) in [
        ("-o out -w link", "both -o and -w"),
        ("-o dangling -w new", "both -o and -w"),
        ("-o out -w missing/yaml", "missing/yaml: "),
        ("-o missing/fdata -w out", "missing/fdata: "),
    ] {
        scratch.run(&format!("perf2bolt demo-pie -p demo-pie.tr.preagg {outputs}")).fails(&[cause]);
        assert_eq!(scratch.read("out"), b"previous", "{outputs}");
    }
    scratch.run("perf2bolt demo-pie -p demo-pie.tr.preagg -o /dev/null -w /dev/null").ok();
}

#[test]
fn pre_aggregated_output_is_refused_for_another_binary() {
    let scratch = demo();
    for mode in ["", "--ba"] {
        let input = format!("{mode} -p demo-pie.perf.data");
        scratch.run(&format!("perf2bolt demo-pie {input} --profile-format=preagg -o text")).ok();
        scratch
            .run(&format!("perf2bolt demo-nopie {mode} -p text -o out"))
            .fails(&["text: its addresses are in build id 9e7df945", "--ignore-build-id"]);
        // perf2bolt 23 drops every address that has a build id.
        let text = text(&scratch, "text");
        assert!(
            text.lines()
                .skip(1)
                .all(|line| !line.replace("X:0", "").contains(':') || line.starts_with('E'))
        );
    }
}

#[test]
fn commas_join_inputs_unless_they_are_in_a_name() {
    let scratch = demo();
    scratch.write("a", "B 1a03 1a0c 1 0").write("b", "B 1a03 1a0c 2 0");
    let convert = || scratch.run("perf2bolt demo-pie -p a,b -o -").ok().text();
    assert!(convert().ends_with(" 3\n"));
    scratch.write("a,b", "B 1a03 1a0c 7 0");
    assert!(convert().ends_with(" 7\n"));
}

#[test]
fn gzip_is_read_and_other_compression_is_named() {
    let scratch = demo();
    for name in ["demo-pie", "demo-pie.perf.data", "demo-pie.tr.preagg"] {
        let mut encoder = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(&scratch.read(name)).unwrap();
        scratch.write(&format!("{name}.gz"), encoder.finish().unwrap());
    }
    for input in ["demo-pie.perf.data", "demo-pie.tr.preagg"] {
        let convert =
            |end| scratch.run(&format!("perf2bolt demo-pie{end} -p {input}{end} -o -")).ok().text();
        assert_eq!(convert(".gz"), convert(""));
    }
    scratch.write("in", b"\xfd7zXZ\0\0\x04");
    scratch.run("perf2bolt demo-pie -p in -o out").fails(&["in: an xz archive", "xz -d"]);
}

#[test]
#[cfg(unix)]
fn a_huge_file_of_another_kind_is_refused_by_its_start() {
    let scratch = demo();
    let log = "an ordinary line of some log, which is no record\n".repeat(9);
    for (start, cause) in [("", "data of no known kind"), (&log[..], "line 1: expected one of")] {
        scratch.write("in", start);
        // Reading it whole would give another message, since it is over the limit.
        File::options().write(true).open(scratch.path("in")).unwrap().set_len(5 << 30).unwrap();
        scratch.run("perf2bolt demo-pie -p in -o out").fails(&[cause]);
    }
}

#[test]
fn damaged_translation_tables_are_errors() {
    let note = demo().read("demo-bat.note");
    Translation::parse(&note).unwrap();
    // The last bytes are padding.
    assert!((0..note.len() - 3).all(|length| Translation::parse(&note[..length]).is_err()));
    let random = &mut Random(1);
    let refused = (0..2000).filter(|_| {
        let mut damaged = note.clone();
        damaged[random.below(note.len())] = random.next() as u8;
        Translation::parse(&damaged).is_err()
    });
    assert!(refused.count() > 100);
}
