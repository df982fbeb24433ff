//! The text, the search for source files, and what is refused.

use pgokit_lines::{Annotation, Options, write};
use pgokit_profdata::Profile;
use pgokit_shapes::Shapes;

use crate::{Project, assert_has, line_of};

#[test]
fn stored_shapes_of_each_version_give_the_counts_in_the_source() {
    let project = Project::stored();
    let source = project.text("example.c");
    for version in ["version-1.profdata", "version-2.profdata"] {
        let counts = project.counts(version, "example.c");
        let stated = (1..).zip(source.lines()).filter_map(|(line, text)| {
            Some((line, text.strip_suffix(" */")?.rsplit_once("/* ")?.1.parse::<u64>().ok()?))
        });
        let check =
            |(line, count): &(usize, u64)| assert_eq!(counts.get(line), Some(count), "{line}");
        assert_eq!(stated.inspect(check).count(), 7);
    }
    assert!(project.run("pgokit annotate version-1.profdata").starts_with("Counts are estimates."));
}

#[test]
fn a_listing_has_counts_branches_targets_and_inlined_code() {
    let project = Project::stored();
    let listing = project.shell("pgokit annotate version-2.profdata").quiet().text();
    assert_has(
        &listing,
        &[
            "Counts are exact.",
            "classify, 100 calls",
            "100 16 switch (value % 10)",
            "^ 70.0% to line 27 (default), 20.0% to line 22, 10.0% to line 18 (case 0)",
            "0 25 puts(\"never\");",
            "^ calls 50.0% even, 50.0% odd",
            "100 8 sink = value; /* 120 */ ^ inlined at line 34",
        ],
    );
    let headings = |words: &str| {
        project
            .run(&format!("pgokit annotate version-2.profdata {words}"))
            .matches(" line  ")
            .count()
    };
    assert_eq!(["--topn 0", "--topn 1", "--function odd"].map(headings), [4, 1, 1]);
}

#[test]
fn only_the_hottest_functions_are_placed_and_stacks_keep_their_weight() {
    let profile = Profile::read(&Project::stored().0.path("version-2.profdata")).unwrap();
    let options = Options { limit: 1, with_stacks: true, ..Options::default() };
    let annotation = Annotation::of_counters(&profile, options).unwrap();
    let [function] = &annotation.functions[..] else { panic!("{annotation:?}") };
    assert_eq!(function.name, "classify");
    let frames = &annotation.stacks.frames;
    assert_eq!(frames.iter().map(|frame| frame.weight).sum::<u64>(), function.weight);
    assert!(frames.iter().any(|frame| frame.is_inlined && *frame.symbol == *b"note"));
    let sites = function.lines.iter().flat_map(|line| &line.calls).filter_map(|it| it.target_site);
    assert_eq!(Vec::from_iter(sites), [0]);
}

#[test]
fn shapes_that_make_no_sense_still_give_every_format() {
    let profile = Profile::read(&Project::stored().0.path("version-2.profdata")).unwrap();
    let content = zstd::decode_all(&profile.shapes().unwrap().encode()[36..]).unwrap();
    let options = Options { with_stacks: true, with_definitions: true, ..Options::default() };
    let mut placed = 0;
    for (at, byte) in (0..content.len()).flat_map(|at| [(at, 0), (at, 3)]) {
        let mut changed = content.clone();
        changed[at] = byte;
        let Ok(shapes) = Shapes::decode_content(&changed) else { continue };
        let annotation = Annotation::of_counters_in(&profile, &shapes.into(), options).unwrap();
        let (functions, sources) = (&Vec::from_iter(&annotation.functions), &Default::default());
        let (paths, out) = (vec![Some("a.c".into()); annotation.files.len()], &mut Vec::new());
        write::text(&annotation, &write::Listing { functions, sources, all_lines: true }, out)
            .unwrap();
        write::lcov(&annotation, &paths, out).unwrap();
        write::pprof(&annotation, &paths, "app", out).unwrap();
        placed += 1;
    }
    assert!(placed > 100, "{placed}");
}

#[test]
fn a_missing_moved_or_changed_source_is_said_to_be_so() {
    let project = Project::stored();
    let annotate =
        |words: &str| project.shell(&format!("pgokit annotate version-2.profdata {words}"));
    project.run("mkdir moved; mv example.c moved");
    let missing = annotate("").warns(&["warning: example.c was not found", "--source-dir"]).text();
    assert_has(&missing, &["example.c, which was not found", "100 16 ^ 70.0%"]);
    annotate("--format lcov").fails(&["no source file was found"]);
    for words in ["--source-dir moved", "--source-map .=moved"] {
        assert_has(&annotate(words).quiet().text(), &["switch (value % 10)"]);
    }

    let edited = project.text("moved/example.c").replace("sink = value", "\u{1b}[2J");
    project.0.write("example.c", edited);
    let changed = annotate("").warns(&["example.c has changed"]).text();
    assert_has(&changed, &["which has changed since it was compiled", "\\u{1b}[2J"]);
    annotate("--source-dir moved").quiet();
    annotate("-o example.c").fails(&["cannot be the same"]);
}

#[test]
fn what_cannot_be_placed_gets_a_next_step() {
    let project =
        Project::with(&["shapes/version-2.profdata", "bolt/demo-pie.tr.fdata", "gcov/gcc-12.gcda"]);
    project.0.write("bare", ":ir\nf\n1\n1\n5\n").write("front", ":fe\nf\n1\n1\n5\n");
    project.0.write("samples", "f:5:1\n 1: 5\n");
    for (words, phrases) in [
        ("bare", &["bare: there are no shapes", "pgokit cc"][..]),
        ("front", &["front end", "llvm-cov show"]),
        ("gcc-12.gcda", &["GCC's counters", "gcov"]),
        ("samples", &["--binary"]),
        ("demo-pie.tr.fdata", &["--binary"]),
        ("bare samples", &["different kinds"]),
        ("absent", &["absent: "]),
        ("bare --binary samples", &["samples: not a program"]),
        ("version-2.profdata --function absent", &["no function with lines has `absent`"]),
        ("version-2.profdata --format lcov --topn 1", &["only for --format text"]),
    ] {
        project.shell(&format!("pgokit annotate {words}")).fails(phrases);
    }
}

#[test]
#[ignore = "needs clang 22"]
fn shapes_come_from_the_binary_and_only_a_build_that_counts_all_is_exact() {
    let project = Project::with(&["shapes/example.c"]);
    let build = "pgokit cc --sampling off -- clang-22 -O2 example.c -o app";
    project.run(&format!("{build}; ./app; pgokit merge raw -o exact; rm -r cache"));
    project.shell("pgokit annotate raw").fails(&["no shapes", "--binary"]);
    assert_has(&project.run("pgokit annotate raw --binary app"), &["Counts are exact."]);

    // The lines move, and the profile still fits.
    project.0.write("example.c", format!("\n\n{}", project.text("example.c")));
    project.shell("pgokit annotate exact").warns(&["has changed"]);
    let moved = project.shell(&format!("{build}; pgokit annotate exact --binary app")).quiet();
    assert_has(&moved.text(), &["Counts are exact.", "100 18 switch"]);

    project.0.write(
        "example.c",
        project.text("example.c").replace("case 4:", "case 4: if (sink) puts(text);"),
    );
    let repaired = project.run(&format!(
        "{build}; pgokit rebase exact --binary app -o repaired >&2; pgokit annotate repaired"
    ));
    assert_has(&repaired, &["classify, 100 calls (estimated:", "main, 1 call share"]);

    let sampled =
        "rm -r raw; pgokit cc -- clang-22 -O2 example.c -o app; ./app; pgokit annotate raw";
    assert_has(&project.run(sampled), &["Counts are estimates.", "may never have run"]);
    project
        .shell("rm -r raw; clang-22 -O2 -g -fprofile-generate example.c; ./a.out; pgokit annotate raw --binary a.out")
        .fails(&["no shapes", "pgokit cc"]);
}

#[test]
#[ignore = "needs clang 22"]
fn a_line_that_an_inlined_copy_lacks_has_only_its_least_count() {
    let project = Project::with(&[]);
    let header = "volatile int sink;\nstatic inline void note(int mode) {\n  sink = 1;\n  \
                  if (mode)\n    sink = 2;\n}\n";
    let main = "#include \"note.h\"\nint main(int count, char **words) {\n  \
                for (int i = 0; i < 50; i++) { note(1); note(count); }\n}\n";
    project.0.write("note.h", header).write("main.c", main);
    let listing = project
        .run("pgokit cc --sampling off -- clang-22 -O2 main.c; ./a.out; pgokit annotate raw");
    assert_has(&listing, &["% 100 3 sink = 1;", ">=50 4 if (mode)", "% 100 5 sink = 2;"]);
    project.shell("pgokit annotate raw --format lcov").warns(&["more often", "note.h:4"]);

    // Without its text, inlined code is only a part of the line that calls it.
    let missing = project.shell("rm note.h; pgokit annotate raw").warns(&["note.h was not found"]);
    assert!(!missing.text().contains("note.h"));
    assert_has(&project.run("pgokit annotate raw --all-lines"), &["note.h, which was not found"]);
}

#[test]
#[ignore = "needs clang 22"]
fn a_virtual_call_has_its_targets_and_the_site_of_its_vtables() {
    let project = Project::with(&["annotate/lines.cpp"]);
    let listing = project.run(
        "pgokit cc --sampling off -- clang++-22 -O2 -mllvm -enable-vtable-value-profiling lines.cpp
         ./a.out; pgokit merge raw -o profile; pgokit annotate profile --function measure",
    );
    assert_has(&listing, &["^ calls 66.7% Square::area() const, 33.3% Circle::area() const"]);
    let profile = Profile::read(&project.0.path("profile")).unwrap();
    let annotation = Annotation::of_counters(&profile, Options::default()).unwrap();
    // A lambda is inlined at its own first line, which then counts neither twice.
    let main = annotation.functions.iter().find(|it| it.name == "main").unwrap();
    let line = line_of(&project.text("lines.cpp"), "repeat(30") as u32;
    assert_eq!(main.lines.iter().find(|it| it.at.line == line).unwrap().count, 30);
    assert!(main.lines.iter().all(|line| line.weight + line.inlined_weight <= main.weight));

    let measure = annotation.functions.iter().find(|it| it.name.starts_with("measure")).unwrap();
    let calls = measure.lines.iter().flat_map(|line| &line.calls);
    assert_eq!(Vec::from_iter(calls.map(|it| (it.count, it.vtable_site))), [(30, Some(0))]);
}

#[test]
#[ignore = "needs clang 22"]
fn files_of_cargo_and_rustup_are_found_in_this_users_homes() {
    let project = Project::with(&[]);
    let main = "volatile int sink;\n#include \"old/registry/dependency.h\"\n\
                #line 1 \"/rustc/0123abcd/library/core/start.rs\"\nint main(void) { dependency(); }\n";
    let toolchain = "rustup/toolchains/stable/lib/rustlib";
    project
        .0
        .write("main.c", main)
        .write("old/registry/dependency.h", "void dependency(void) { sink = 1; }\n");
    project.0.write(&format!("{toolchain}/src/rust/library/core/start.rs"), "the library's text\n");
    project.run("CARGO_HOME=$PWD/old pgokit cc -- clang-22 main.c; ./a.out; mv old new");
    let annotate = |commit: &str| {
        project.0.write(&format!("{toolchain}/multirust-channel-manifest.toml"), commit);
        project.shell("export CARGO_HOME=$PWD/new RUSTUP_HOME=$PWD/rustup; pgokit annotate raw")
    };
    let listing = annotate("0123abcd").quiet().text();
    assert_has(&listing, &["$CARGO_HOME/registry/dependency.h", "sink = 1;", "the library's text"]);
    assert_has(&annotate("4567").warns(&["rust-src"]).text(), &["start.rs, which was not found"]);
}
