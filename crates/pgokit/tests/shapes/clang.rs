//! Shapes from `pgokit cc`.

use crate::{Project, counts};

const EXAMPLE: &str = include_str!("../../../../testdata/shapes/example.c");

#[test]
#[ignore = "needs clang 16, 19 and 22"]
fn the_shapes_give_every_branch_the_weights_that_llvm_gives_it() {
    let project = Project::new();
    for file in ["work.h", "exceptions.cpp", "computed_goto.c", "assembly.c"] {
        project.copy(&format!("sampling/c/{file}"));
    }
    for (compiler, flags) in [
        ("clang-16", "-O2 example.c"),
        ("clang-19", "-O0 example.c"),
        ("clang-22", "-O2 -g -fno-discard-value-names example.c"),
        ("clang-16", "-O2 -g computed_goto.c"),
        ("clang-22", "-Os assembly.c"),
        ("clang++-19", "-O2 exceptions.cpp"),
    ] {
        let printed = project.run(&format!(
            "pgokit cc --sampling off -- {compiler} {flags} -o app; train ./app
             {compiler} {flags} -c -fprofile-use=trained.profdata -mllvm -print-after=pgo-instr-use 2>&1"
        ));
        let (profile, shapes) = project.assert_complete();
        let (ours, theirs) =
            (counts::weights_by_shapes(&profile, &shapes), counts::weights_in_ir(&printed));
        assert!(ours.values().flatten().count() > 2, "{compiler} {flags}");
        for (symbol, weights) in ours {
            assert_eq!(weights, theirs[&symbol], "{compiler} {flags}: {symbol}");
        }
        if flags.ends_with("example.c") {
            assert_eq!(counts::assert_lines(&profile, &shapes, "example.c", EXAMPLE), 7);
        }
    }
}

#[test]
#[ignore = "needs clang 19 and 22, llvm-ar, lld, mold and binutils"]
fn shapes_reach_the_program_by_every_road() {
    let project = Project::new();
    for (sampling, compile, link) in [
        ("adaptive", "clang-22 -ffunction-sections", "-Wl,--gc-sections -s"),
        ("burst", "clang-19 -flto", "-fuse-ld=lld -s"),
        ("off", "clang-22 -flto=thin", "-fuse-ld=lld -Wl,--gc-sections"),
        ("off", "clang-19 -flto -ffat-lto-objects", "-fuse-ld=lld"),
        ("off", "clang-19 -fno-integrated-as", "-fuse-ld=mold -Wl,--gc-sections"),
    ] {
        let cc = format!("pgokit cc --sampling {sampling} -- {compile} -O2");
        let archive = if sampling == "burst" { "rcsT" } else { "rcs" };
        let sections = project.run(&format!(
            "rm -f libmain.a; {cc} -c example.c; llvm-ar-22 {archive} libmain.a example.o
             {cc} {link} -L. -lmain -o app; strip app; train ./app; readelf -SW app"
        ));
        let (_, shapes) = project.assert_complete();
        assert!(shapes.iter().all(|shape| shape.location.is_some()), "{compile}");
        assert_eq!(pgokit_shapes::read_binary(&project.0.path("app")).unwrap(), shapes);
        let line = sections.lines().find(|line| line.contains(".pgokit.shapes")).unwrap();
        assert!(line.contains(" 0000000000000000 ") && !line.contains(" A "), "{line}");
    }
}

#[test]
#[ignore = "needs clang 16, 19 and 22, and llvm-objcopy"]
fn an_object_and_the_compilers_messages_are_otherwise_the_same() {
    let project = Project::new();
    project
        .0
        .write("warns.c", "#warning first\nint f(int n) { volatile char a[999]; return a[n]; }");
    for command in [
        "--sampling off -- clang-16 -O2 -Wframe-larger-than=9 warns.c",
        "--sampling off -- clang-22 -O2 -g example.c",
        "--sampling off -- clang-19 -O2 --target=mips-linux-gnu warns.c",
        "-- clang-22 -O2 example.c",
    ] {
        project.run(&format!(
            "pgokit cc {command} -c -o with.o 2>with; pgokit cc --no-shapes {command} -c -o without.o 2>without
             for name in with without; do llvm-objcopy-22 -R .pgokit.shapes $name.o $name.rest; done
             cmp with without; cmp with.rest without.rest"
        ));
        let shapes = |name| pgokit_shapes::read_binary(&project.0.path(name)).unwrap().len();
        assert!(shapes("with.o") > 0 && shapes("without.o") == 0, "{command}");
    }
}

#[test]
#[ignore = "needs clang 22"]
fn a_build_that_can_have_no_shapes_works_without_them() {
    let project = Project::new();
    project.0.write("f.c", "int f(int n) { return n; }");
    let cc = "pgokit cc --sampling off -- clang-22 -c f.c";
    project.shell(&format!("{cc} -o /dev/null; {cc} -o - >piped.o; {cc} -emit-llvm")).quiet();
    project.shell(&format!("{cc} -mllvm -print-after=instrprof")).warns(&["IR Dump After"]);
    project.shell(&format!("{cc} --target=x86_64-apple-macos")).quiet();
    project.shell("pgokit merge --shapes-from f.o -o out f.c").fails(&["f.o: it has no shapes"]);
}

#[test]
#[ignore = "needs clang 22, and llvm-profdata 16, 19 and 22"]
fn a_profile_gets_its_shapes_from_the_cache_or_from_a_named_program() {
    let project = Project::new();
    project.run(
        r#"for name in one two; do
               mkdir -p $name/.git $name/build; cp example.c $name
               (cd $name/build; pgokit cc -- clang-22 -O2 ../example.c -o ../../app)
               train ./app; mv trained.profdata $name.profdata
           done
           cmp one.profdata two.profdata
           pgokit collect -o collected.profdata -- ./app
           rm -r cache; pgokit merge -o without.profdata raw
           pgokit merge -o named.profdata --shapes-from app raw; cmp named.profdata one.profdata
           pgokit merge -o named.profdata --binary app raw; cmp named.profdata one.profdata
           pgokit collect -o elsewhere.profdata --binary app -- ./app
           pgokit merge -o old.profdata --indexed-version 7 named.profdata
           for release in 16 19 22; do llvm-profdata-$release merge old.profdata -o again; done"#,
    );
    let shapes = |name: &str| project.profile(&format!("{name}.profdata")).1;
    assert!(shapes("without").is_empty());
    assert!(shapes("one").iter().all(|shape| &*shape.locations[0].file == b"example.c"));
    assert!(
        ["collected", "elsewhere", "old"].into_iter().all(|name| shapes(name) == shapes("one"))
    );
    project.0.write("other.proftext", ":ir\nf\n1\n1\n1\n");
    project
        .shell("pgokit merge --shapes-from app other.proftext -o out")
        .warns(&["fit no function"]);
}
