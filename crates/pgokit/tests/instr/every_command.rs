//! What all commands that read profiles have in common: compression, wrong kinds and safe output.

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;

use testkit::harness::{PGOKIT, Ran, Scratch, corpus_bytes, lines};

const INDEXED: &str = "instr/clang-22/c-binary-correlate.profdata";
const TRACES: &str = "instr/clang-22/c-temporal.profraw";
const SAMPLES: &str = "sample/lines-1.prof";
const FDATA: &str = "bolt/demo-pie.tr.fdata";
const DUMP: &str = "types/java/out/sites-jdk21-w2.methoddata.txt";

/// Each command line reads the file `in`, and prints its result or writes it to `out`.
const COMMANDS: [(&str, &[&str]); 17] = [
    (
        "merge in -o out",
        &[TRACES, INDEXED, "instr/clang-22/c-ir.proftext", "memprof/features.yaml"],
    ),
    ("merge --sample in -o out", &[SAMPLES, "sample/gcc.prof"]),
    ("show in", &[TRACES, SAMPLES, FDATA, "bolt/demo-pie.tr.yaml"]),
    ("show --sample in", &[SAMPLES]),
    ("show --memory in", &["memprof/features.yaml"]),
    ("overlap in in", &[TRACES]),
    ("overlap --sample in in", &[SAMPLES]),
    ("order in", &[TRACES]),
    ("check in --binary instrumented", &[INDEXED]),
    ("rebase in --binary instrumented -o out", &[INDEXED]),
    ("report in -o out", &[TRACES, SAMPLES, FDATA, DUMP]),
    ("merge-fdata in", &[FDATA, "bolt/demo-pie.tr.yaml"]),
    ("perf2bolt plain -p in -o out", &["bolt/demo-pie.tr.preagg", "bolt/demo-pie.perf.data"]),
    ("types show in", &[DUMP, "types/iprof/shapes.iprof", "types/cpp/default.profraw"]),
    ("types save in -o out", &["types/saved/version-1.json"]),
    ("types diff in in", &[DUMP]),
    ("collect --watch drop --once --renamed -o out", &[TRACES, FDATA]),
];

fn testdata(name: &str) -> Vec<u8> {
    corpus_bytes(&format!("../{name}"))
}

pub(crate) fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn with_input(content: &[u8]) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("in", content).write("drop/in.profraw", content);
    scratch.write("instrumented", corpus_bytes("clang-22/c-binary-correlate.bin"));
    scratch.write("plain", testdata("bolt/demo-pie"));
    scratch
}

#[test]
fn gzip_and_zstd_give_the_result_of_the_plain_file() {
    for (command, files) in COMMANDS {
        for file in files {
            let result = |content: &[u8]| {
                let scratch = with_input(content);
                (scratch.run(command).ok().stdout, std::fs::read(scratch.path("out")).ok())
            };
            let plain = testdata(file);
            let expected = result(&plain);
            assert!(result(&gzip(&plain)) == expected, "{command}: {file} in gzip");
            let compressed = zstd::encode_all(&plain[..], 1).unwrap();
            assert!(result(&compressed) == expected, "{command}: {file} in zstd");
        }
    }
}

#[test]
fn a_folder_may_hold_compressed_files_and_a_cut_one_is_named() {
    let (scratch, raw) = (Scratch::new(), corpus_bytes("clang-22/c-ir.profraw"));
    scratch.write("runs/a.profraw.gz", gzip(&raw)).write("runs/b.profraw", &raw);
    let twice = scratch.run("merge --text runs/b.profraw runs/b.profraw").quiet();
    assert_eq!(scratch.run("merge --text runs").quiet().text(), twice.text());
    scratch.write("runs/c.profraw.gz", &gzip(&raw)[..100]);
    scratch.run("merge --text runs").fails(&["c.profraw.gz: truncated in its gzip data"]);
}

/// `collect` sets a bad file aside and goes on. The others fail.
#[track_caller]
fn refused(scratch: &Scratch, command: &str, phrases: &[&str]) -> Ran {
    let ran = scratch.run(command);
    if command.starts_with("collect") { ran.warns(phrases) } else { ran.fails(phrases) }
}

#[test]
fn a_file_that_no_command_reads_is_named_by_each() {
    let files: [(&[u8], &[&str]); 2] = [
        (b"oncg*24B\x12\x34\x56\x78\0\0\0\0", &["a gcov notes file", ".gcda"]),
        (b"\xfd7zXZ\0\0\x04", &["an xz archive", "xz -d"]),
    ];
    for (command, _) in COMMANDS {
        for (content, phrases) in files {
            let ran = refused(&with_input(content), command, phrases);
            assert!(!ran.stderr.contains("--sample"), "{command}: {}", ran.stderr);
        }
    }
}

#[test]
fn a_profile_for_another_command_is_named_and_that_command_reads_it() {
    let files = [
        (TRACES, "an instrumentation profile", "`pgokit merge`"),
        (SAMPLES, "a sample profile", "--sample"),
        (FDATA, "an fdata profile", "merge-fdata"),
        (DUMP, "a HotSpot dump", "types show"),
        ("bolt/demo-pie.perf.data", "a perf recording", "perf2bolt"),
    ];
    for (command, _) in COMMANDS {
        for (file, name, advice) in files {
            let ran = with_input(&testdata(file)).run(command);
            // An instrumentation profile may be refused for what it lacks, not for its kind.
            let reads_it =
                file == TRACES && (command.contains("--memory") || command.contains("--binary"));
            if ran.code != Some(0) && !reads_it {
                // `report` reads a recording itself, once it has the program.
                let lacks_binary = command.starts_with("report") && advice == "perf2bolt";
                ran.fails(&[
                    &format!("in: {name}"),
                    if lacks_binary { "--binary" } else { advice },
                ]);
            }
        }
    }
}

#[test]
fn an_input_over_the_limit_is_refused_with_the_limit() {
    for (command, files) in COMMANDS {
        // fdata is read as a stream, and so has no limit.
        if files[0] == FDATA {
            continue;
        }
        let scratch = with_input(&testdata(files[0]));
        for name in ["in", "drop/in.profraw"] {
            let file = std::fs::File::options().write(true).open(scratch.path(name)).unwrap();
            file.set_len(5 << 30).unwrap();
        }
        refused(&scratch, command, &["larger than the limit of 4 GiB", "after decompression"]);
    }
}

#[test]
fn show_takes_any_profile_from_a_pipe_but_not_under_the_name_of_llvm_profdata() {
    let scratch = with_input(&testdata(SAMPLES));
    let piped =
        |file| scratch.run_program(*PGOKIT, "show -", &gzip(&testdata(file))).quiet().text();
    assert_eq!(piped(SAMPLES), scratch.run("show --sample in").quiet().text());
    assert!(piped(FDATA).starts_with("Profile for BOLT: branch fdata\n"));
    scratch.run("show --instr in").fails(&["a sample profile", "--sample"]);

    std::os::unix::fs::symlink(*PGOKIT, scratch.path("llvm-profdata")).unwrap();
    scratch.run_program(scratch.path("llvm-profdata"), "show in", b"").fails(&["--sample"]);
    scratch.run_program(scratch.path("llvm-profdata"), "show --sample in", b"").quiet();
}

#[test]
fn show_ranks_the_functions_of_fdata() {
    let scratch = Scratch::new();
    scratch.write("branches", "1 main 4 1 f 0 0 3\n1 f 8 1 f 2 1 40\n1 main 9 1 main 1 0 2\n");
    let expected = "Profile for BOLT: branch fdata\nTotal functions: 2\n\
        Total branches within functions: 42\nFunctions shown: 1\n  f, branches = 40, calls = 3\n";
    assert_eq!(scratch.run("show --topn 1 branches").quiet().text(), expected);

    scratch.write("samples", "no_lbr cycles:\n1 main 4 3\n1 f 8 40\n1 f 9 2\n");
    let ran = scratch.run("show --json --function ai samples").quiet();
    let expected = serde_json::json!({
        "kind": "bolt", "format": "fdata", "counted": "samples", "events": "cycles:",
        "summary": { "functions": 2, "total_count": 45 },
        "functions": [{ "name": "main", "count": 3, "calls": null }],
    });
    assert_eq!(serde_json::from_slice::<serde_json::Value>(&ran.stdout).unwrap(), expected);
}

#[test]
fn an_open_descriptor_as_output_keeps_what_its_file_held() {
    let commands = COMMANDS.iter().filter(|(command, _)| {
        !["collect", "check", "types show", "types diff"]
            .iter()
            .any(|name| command.starts_with(name))
    });
    for (command, files) in commands {
        let scratch = with_input(&testdata(files[0]));
        let command = command.trim_end_matches(" -o out");
        scratch.run(&format!("{command} -o out")).ok();
        for (output, redirection) in [("/dev/stdout", ">>"), ("/dev/fd/3", "3>>")] {
            scratch.write("log", "earlier\n");
            scratch.shell(&format!("\"$0\" {command} -o {output} {redirection} log")).ok();
            let expected = [&b"earlier\n"[..], &scratch.read("out")].concat();
            assert!(scratch.read("log").starts_with(&expected), "{command} -o {output}");
        }
    }
}

#[test]
#[ignore = "needs script"]
fn no_escape_code_from_an_input_reaches_a_terminal() {
    const NAME: &str = "a\x1b]0;title\x07\u{9b}z";
    let scratch = Scratch::new();
    let padding = "p".repeat(100);
    let traces = format!(":ir :temporal_prof_traces 1 1 1 {NAME}");
    scratch.write("counts", format!("# {padding}\n{}", lines(&format!("{traces} {NAME} 1 1 5"))));
    scratch.write("samples", format!("{padding}:1:1\n 1: 1\n{NAME}:9:1\n 1: 9\n"));
    scratch.write("fdata", format!("1 {padding} 1 1 {NAME} 0 0 1\n"));
    scratch.write("missing", format!("{NAME}\n")).write("flag", format!("--{NAME}\n"));
    for command in [
        "show --all-functions counts",
        "show --json counts",
        "show samples",
        "show fdata",
        "overlap --value-cutoff 0 counts counts",
        "overlap --sample --value-cutoff 0 samples samples",
        "order counts",
        "merge --text counts",
        "merge --text counts -o /dev/tty",
        "merge --sample --text samples",
        "merge-fdata --print exec fdata",
        "merge --text -f missing",
        "merge @flag",
    ] {
        let shown = scratch.shell(&format!("script -qc \"'$0' {command}\" /dev/null")).text();
        assert!(shown.contains("\\u{9b}z"), "{command}: {shown:?}");
        assert!(
            !shown.contains("\x1b]") && !shown.contains(['\x07', '\u{9b}']),
            "{command}: {shown:?}"
        );
    }
}

#[test]
fn a_profile_in_the_wrong_place_is_named_with_advice_for_that_place() {
    let scratch = with_input(&testdata(INDEXED));
    scratch.write("fdata", testdata(FDATA)).write("dump", testdata(DUMP));
    scratch.write("heap", testdata("memprof/pie.memprofraw"));
    scratch.write("yaml", testdata("memprof/features.yaml"));
    for (command, cause, advice) in [
        ("report heap", "heap: a raw MemProf profile, not", "pgokit show --memory"),
        ("report yaml", "yaml: a MemProf profile in YAML, not", "pgokit show --memory"),
        ("merge -f in -o out", "in: an instrumentation profile, not a list", "one path"),
        ("merge -f fdata -o out", "fdata: an fdata profile for BOLT, not a list", "one path"),
        ("merge in -r in -o out", "in: an instrumentation profile, not a remap", "old_symbol"),
        ("types show dump --classpath fdata", "fdata: an fdata profile", "out of --classpath"),
        (
            "merge in --supplement-instr-with-sample in -o out",
            "in: an instrumentation profile, not",
            "note: give --supplement-instr-with-sample",
        ),
        ("show drop", "drop: a folder", "pgokit merge FOLDER"),
        ("overlap drop drop", "drop: a folder", "pgokit merge FOLDER"),
        ("overlap --sample drop drop", "drop: a folder", "with --sample"),
    ] {
        scratch.run(command).fails(&[cause, advice]);
    }
    std::os::unix::fs::symlink(*PGOKIT, scratch.path("llvm-profdata")).unwrap();
    scratch.run_program(scratch.path("llvm-profdata"), "show fdata", b"").fails(&["`pgokit show`"]);
    scratch.run("show fdata").quiet();
}

#[test]
fn one_run_names_every_bad_input() {
    for (command, good) in [
        ("merge-fdata", FDATA),
        ("perf2bolt plain -p", "bolt/demo-pie.tr.preagg"),
        ("report", FDATA),
        ("report", TRACES),
    ] {
        for junk in [&b"some words\n"[..], b"\xfd7zXZ\0\0\x04"] {
            let scratch = with_input(&testdata(good));
            scratch.write("first", junk).write("second", junk);
            let ran = scratch.run(&format!("{command} in first in second -o out"));
            ran.fails(&["error: first:", "warning: second:"]);
            assert!(!scratch.path("out").exists(), "{command}");
        }
    }
}

#[test]
fn a_name_may_hold_control_bytes_in_fdata_and_start_like_a_magic_number() {
    let (scratch, fdata) = (Scratch::new(), "1 a\x1b[31m 0 1 b 0 0 1\n");
    scratch.write("fdata", fdata).write("text", lines("PERFFILE_open 1 1 5"));
    assert_eq!(scratch.run("merge-fdata fdata").quiet().text(), fdata);
    assert!(scratch.run("show --all-functions text").quiet().text().contains("PERFFILE_open:"));
}

#[test]
fn a_recording_that_is_cut_before_the_mapping_is_called_truncated() {
    let scratch = with_input(&testdata("bolt/demo-pie.perf.data")[..182_610]);
    scratch.run("perf2bolt plain -p in -o out").fails(&["in: the recording is truncated at"]);
}

#[test]
fn an_update_leaves_a_compressed_file_as_it_is() {
    let (scratch, saved) = (with_input(&testdata(DUMP)), testdata("types/saved/version-1.json"));
    for stored in [gzip(&saved), zstd::encode_all(&saved[..], 1).unwrap()] {
        scratch.write("saved", &stored);
        scratch.run("types save in --update -o saved").fails(&["saved: it is compressed"]);
        assert!(scratch.read("saved") == stored);
        scratch.run("types save in saved -o out").ok();
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_piped_input_that_outgrows_the_memory_is_an_error() {
    let frame = zstd::encode_all(&vec![b'a'; 16 << 20][..], 1).unwrap();
    let scratch = with_input(&frame.repeat(64));
    scratch.shell("ulimit -v 400000; cat in | \"$0\" show -").fails(&["-: out of memory"]);
}

#[test]
fn the_debug_log_times_the_reading_of_profiles() {
    let scratch = with_input(&testdata(FDATA));
    for (command, phase) in [
        ("merge-fdata", "reading and merging took"),
        ("report", "reading and describing the profiles took"),
    ] {
        let ran = scratch.shell(&format!("PGOKIT_LOG=debug \"$0\" {command} in -o out")).ok();
        assert!(ran.stderr.contains(phase), "{}", ran.stderr);
    }
}
