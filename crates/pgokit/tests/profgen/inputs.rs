//! Every kind of input gives the same profile, and no sample is lost.

use testkit::write_processes;

use super::*;

#[test]
#[ignore = "needs clang 22 and qemu"]
fn processes_at_different_addresses_add_up() {
    for flags in [LINES, PROBES] {
        let scratch = sources();
        let trace = record(&scratch, "app", &format!("{C} {flags}"));
        for (script, options) in [("app.stacks", STACKS), ("app.chains", CHAINS)] {
            write_processes(&scratch.path("perf.data"), &[&trace; 3], options).unwrap();
            let thrice = ours(&scratch, &format!("--binary app --ps {script},{script} {script}"));
            for threads in [1, 3] {
                let words = format!("--binary app --perfdata perf.data -j{threads}");
                assert_same(&ours(&scratch, &words), &thrice, script);
            }
            let once = ours(&scratch, &format!("--binary app --ps {script}"));
            assert_ne!(once, thrice);
            assert_same(&ours(&scratch, "--binary app --pd perf.data --pid 2"), &once, "--pid");
        }
    }
}

#[test]
#[ignore = "needs clang 22 and qemu"]
fn the_text_of_interleaved_processes_adds_up() {
    let scratch = sources();
    record(&scratch, "app", &format!("{C} {LINES} -Wl,-z,separate-loadable-segments"));
    let linked = String::from_utf8(scratch.read("app.stacks")).unwrap();
    // Each address of a program that can be anywhere is its offset in the file.
    let moved = |line: &str, pid: u64| {
        let word = |word: &str| match word.strip_prefix("0x") {
            Some(digits) => {
                format!("{:#x}", u64::from_str_radix(digits, 16).unwrap() + (pid << 52))
            }
            None => word.to_owned(),
        };
        let branch = |branch: &str| Vec::from_iter(branch.split('/').map(word)).join("/");
        format!(" 1234 {}\n", Vec::from_iter(line.split(' ').map(branch)).join(" "))
    };
    let mapping = |pid: u64| {
        format!(
            "PERF_RECORD_MMAP2 {pid}/{pid}: [{:#x}(0x9000) @ 0 08:01 7 0]: r-xp /x/app\n",
            pid << 52
        )
    };
    let samples = linked.lines().flat_map(|line| [moved(line, 1), moved(line, 2)]);
    scratch.write("both", [mapping(1), mapping(2)].into_iter().chain(samples).collect::<String>());
    let twice = ours(&scratch, "--binary app --ps app.stacks,app.stacks");
    assert_same(&ours(&scratch, "--binary app --ps both"), &twice, "both");
    let once = ours(&scratch, "--binary app --ps app.stacks");
    assert_same(&ours(&scratch, "--binary app --ps both --pid 1"), &once, "--pid");
}

#[test]
#[ignore = "needs clang 22 and qemu"]
fn counts_survive_the_intermediate_formats() {
    for flags in [LINES, PROBES] {
        let scratch = sources();
        let trace = record(&scratch, "app", &format!("{C} {flags}"));
        // An unsymbolized profile of lines does not say which contexts were inlined.
        for script in ["app.stacks", "app.chains"].iter().take(if flags == LINES { 1 } else { 2 }) {
            scratch
                .run(&format!("profgen --binary app --ps {script} --skip-symbolization -o raw"))
                .ok();
            let direct = ours(&scratch, &format!("--binary app --ps {script}"));
            assert_same(&ours(&scratch, "--binary app --up raw"), &direct, script);
        }
        write_processes(&scratch.path("perf.data"), &[&trace], STACKS).unwrap();
        scratch.run("perf2bolt app -p perf.data --profile-format preagg -o preagg").ok();
        let direct = ours(&scratch, "--binary app --pd perf.data");
        assert_same(&ours(&scratch, "--binary app --pd preagg"), &direct, "pre-aggregated");
        let piped = "gzip < perf.data | $0 profgen --binary app --pd - --format text -o -";
        assert_same(&scratch.shell(piped).ok().text(), &direct, "a compressed pipe");
    }
}

#[test]
#[ignore = "needs clang 22 and qemu"]
fn several_binaries_are_told_apart_by_build_id() {
    let scratch = sources();
    let walk = record(&scratch, "walk", &format!("{C} {LINES}"));
    let calc = record(&scratch, "calc", &format!("{CPP} {LINES} calc.cpp"));
    write_processes(&scratch.path("perf.data"), &[&walk, &calc], STACKS).unwrap();
    let alone =
        ["walk", "calc"].map(|it| ours(&scratch, &format!("--binary {it} --ps {it}.stacks")));
    scratch.shell("mv walk first && mv calc walk").ok();

    let both = "--binary first --binary walk";
    scratch
        .shell(&format!("cat perf.data | $0 profgen {both} --pd - --format text -o a -o b"))
        .ok();
    for (output, expected) in ["a", "b"].iter().zip(&alone) {
        assert_same(str::from_utf8(&scratch.read(output)).unwrap(), expected, output);
    }
    let merged = scratch.run("merge --sample --text a b").ok().text();
    assert_same(&ours(&scratch, &format!("{both} --pd perf.data")), &merged, "one profile");

    scratch.shell(&format!("{C} {LINES} -O1 -o calc && {C} {LINES} -Os -o idle")).ok();
    scratch.run("profgen --binary calc --pd perf.data -o x").fails(&["build id"]);
    let idle = "profgen --binary first --binary idle --pd perf.data --format text -o";
    assert_same(
        &scratch.run(&format!("{idle} -")).warns(&["idle", "not mapped"]).text(),
        &alone[0],
        "idle",
    );
    scratch.run(&format!("{idle} x -o y")).fails(&["idle", "not mapped"]);
    scratch.run("profgen --binary first --binary first --pd perf.data -o x").fails(&["same build"]);
    assert!(!scratch.path("x").exists());
}

#[test]
#[ignore = "needs clang 22 and qemu"]
fn inputs_that_do_not_fit_are_reported() {
    let scratch = sources();
    record(&scratch, "app", &format!("{C} {LINES}"));
    scratch.shell(&format!("{C} {LINES} -O1 -o other")).ok();
    scratch.run("profgen --binary other --ps app.stacks -o x").warns(&["do not fit its code"]);
    scratch.write("far", " 0x99999999/0x99999990/P/-/-/0\n").write("bad", "2\n10-20:1\n");
    scratch.write("out", "kept");
    for (words, phrase) in [
        ("--ps far", "app: the inputs hold no samples"),
        ("--ps walk.c", "walk.c: it holds no branch stacks"),
        ("--ps other", "other: "),
        ("--ps app.stacks,nothing", "nothing: "),
        ("--up bad", "bad: line 3: expected an ascending range"),
        ("--ps app.stacks --pid 3", "which process"),
        ("--ps app.chains --gen-cs-nested-profile=0 --format binary", "--format=extbinary"),
    ] {
        scratch.run(&format!("profgen --binary app {words} -o out")).fails(&[phrase]);
    }
    assert_eq!(scratch.read("out"), b"kept");
}
