//! What BOLT's phase leaves in a build: files that work, and that are as the build made them.

use crate::project::Project;

/// Exceptions, thread-local storage, a jump table and a large `.bss`.
const LIBRARY: &str = r#"#include <stdexcept>
thread_local long seen = 5; char big[30000000];
extern "C" __attribute__((noinline)) long step(long x) { if (x % 100 == 99) throw std::runtime_error("x");
  switch (x % 7) { case 0: return x / 7; case 1: return seen++; case 2: return x * x; case 3: return big[x]; case 4: return 9; }
  return 3 * x + 1; }
extern "C" long walk(long n) { long sum = 0;
  for (long i = 1; i <= n; i++) try { sum += step(i); } catch (std::exception &e) { sum += *e.what(); }
  return sum; }
"#;
const MAIN: &str = r#"#include <stdio.h>
long walk(long);
int main(void) { printf("%ld\n", walk(500)); }
"#;
const SMALL: &str = r#"#include <stdio.h>
#include <stdlib.h>
__attribute__((noinline)) long step(long x) { return x % 7 == 0 ? x / 7 : x & 1 ? 3 * x + 1 : x / 2; }
int main(int c, char **v) { long s = 0, n = c > 1 ? atol(v[1]) : 999; while (n--) s += step(n); printf("%ld\n", s); }
"#;

fn project() -> Project {
    let project = Project::new("c");
    project.write("library.cc", LIBRARY);
    project.write("start.c", MAIN);
    project.write("small.c", SMALL);
    project
}

/// BOLT alone on `app`, which `build` makes.
fn bolt(project: &Project, build: &str, flags: &str) {
    project
        .summary(&format!("--no-pgo --bolt --build '{build}' --bin app --train {{bin}} {flags}"));
}

/// BOLT on a finished `app`, to `out`.
fn bolt_prebuilt(project: &Project, flags: &str) -> testkit::harness::Ran {
    project.optimize(&format!("--no-pgo --bolt --bin app -o out {flags}"))
}

/// Where `step` is in the sources, by a file's debug information.
#[track_caller]
fn assert_locates_step(project: &Project, file: &str) {
    let address = format!("0x$(nm {file} | awk '$3 == \"step\" {{ print $1 }}')");
    let answer = project.output_of(&format!("llvm-symbolizer-22 --obj {file} {address} 2>&1"));
    assert!(answer.starts_with("step\n") && answer.contains("/small.c:3:"), "{answer}");
    let complaints = project.output_of(&format!("addr2line -e {file} {address} 2>&1 >/dev/null"));
    assert_eq!(complaints, "");
}

#[test]
#[ignore = "needs g++, lld, mold and BOLT"]
fn every_kind_of_link_stays_small_and_survives_stripping() {
    let project = project();
    project.output_of("g++ -O2 -g -fPIC -c library.cc && gcc -O2 -fPIC -c start.c");
    for flags in [
        "-pie",
        "-no-pie -B/usr/lib/llvm-22/bin -fuse-ld=lld",
        "-static",
        "-static-pie -fuse-ld=mold",
    ] {
        let expected =
            project.output_of(&format!("g++ start.o library.o {flags} -Wl,-q -o app && ./app"));
        bolt_prebuilt(&project, "--train {bin} --bolt-instrument").ok();
        assert!(project.read("out").len() < project.read("app").len() + 100_000, "{flags}");
        assert_eq!(project.output_of("objcopy --only-keep-debug out debug 2>&1"), "", "{flags}");
        for tool in
            ["true", "strip", "strip -g", "objcopy --add-gnu-debuglink=app", "llvm-strip-22"]
        {
            let script = format!("cp out copy && {tool} copy 2>&1 && ./copy");
            assert_eq!(project.output_of(&script), expected, "{flags}, {tool}");
            project.output_of(
                "readelf -lW copy >headers; grep 'GNU_STACK.* RW ' headers && grep RELRO headers",
            );
        }
    }
}

#[test]
#[ignore = "needs clang, g++, mold and BOLT"]
fn libraries_and_copies_are_rewritten_and_stay_as_the_build_left_them() {
    let project = project();
    let build = "mkdir -p lib dist && $CXX -O2 -fPIC -shared -s -fuse-ld=mold library.cc -o lib/libw.so && \
         cp lib/libw.so . && $CC -O2 start.c -o app ./libw.so && install -s app dist/app && \
         printf PAYLOAD >>app && $CC -O2 small.c -o unused";
    let expected = project.output_of(&format!("export CXX=g++; {build} && ./app"));
    let symbols = "nm app unused | cut -c20- | grep -v '\\.cold' | sort";
    let plain_symbols = project.output_of(symbols);
    bolt(&project, build, "--bolt-instrument");
    for (file, is_rewritten, has_symbols) in [
        ("app", true, true),
        ("dist/app", true, false),
        ("libw.so", true, false),
        ("lib/libw.so", true, false),
        ("unused", false, true),
    ] {
        assert_eq!(project.has_section(file, ".note.bolt_info"), is_rewritten, "{file}");
        assert_eq!(project.has_section(file, ".symtab"), has_symbols, "{file}");
        assert!(!project.has_section(file, ".rela.text"), "{file}");
    }
    assert_eq!(project.output_of(symbols), plain_symbols);
    assert!(project.read("app").ends_with(b"PAYLOAD"));
    assert_eq!(project.output_of("./app && dist/app"), expected.repeat(2));
}

#[test]
#[ignore = "needs gcc, patchelf and BOLT"]
fn the_result_survives_patchelf() {
    let project = project();
    let expected = project.output_of("gcc -O2 small.c -Wl,-q -o app && ./app");
    bolt_prebuilt(&project, "--train {bin} --bolt-instrument").ok();
    let build_id = || project.output_of("readelf -n out | grep 'Build ID'");
    let before = build_id();
    let script = "patchelf --set-rpath /opt/a/long/path/lib out && strip out 2>&1 && ./out";
    assert_eq!((project.output_of(script), build_id()), (expected, before));
}

#[test]
#[ignore = "needs clang and BOLT"]
fn a_library_that_is_installed_elsewhere_is_rewritten() {
    let project = project();
    let build = "$CXX -O2 -fPIC -shared library.cc -o libw.so && install -Dp libw.so ../opt/libw.so && \
                 $CC -O2 start.c -o app -L. -lw -Wl,-rpath,\\$ORIGIN/../opt";
    bolt(&project, build, "--bolt-instrument");
    assert!(project.has_section("../opt/libw.so", ".note.bolt_info"));
}

#[test]
#[ignore = "needs clang, make and BOLT"]
fn the_next_make_has_nothing_to_do() {
    let project = project();
    project.write(
        "Makefile",
        "app: made.c libw.so\n\t$(CC) -O2 made.c ./libw.so -o app\n\
         libw.so: library.cc\n\t$(CXX) -O2 -fPIC -shared library.cc -o libw.so\n\
         made.c: generator\n\tcp start.c made.c\n\
         generator: small.c\n\t$(CC) -O2 small.c -o generator\n",
    );
    bolt(&project, "make", "--bolt-instrument");
    project.shell("make --question").ok();
}

#[test]
#[ignore = "needs clang and BOLT"]
fn a_discarded_layout_leaves_no_split_debug_file() {
    let project = project();
    let build = "--build '$CC -O2 -g -gsplit-dwarf small.c -o app' --bin app --no-pgo";
    let flags = format!("{build} --bolt --bolt-instrument --train {{bin}}");
    let other = "--bolt-arg=-reorder-blocks=reverse --check false";
    project.optimize(&format!("{flags} {other}")).fails(&[]);
    project.summary(&flags);
    assert_eq!(project.output_of("ls *.*.dwo | wc -l"), "1\n");
    assert_locates_step(&project, "app");
}

#[test]
#[ignore = "needs clang, gcc, lld and BOLT"]
fn debug_information_stays_valid_and_compressed() {
    let project = project();
    for (compiler, compression) in [
        ("gcc -g -gz", Some("ZLIB")),
        ("clang-22 -g -fuse-ld=lld -Wl,--compress-debug-sections=zstd", Some("ZSTD")),
        ("gcc -g -gsplit-dwarf", None),
        ("clang-22 -gdwarf-4 -gsplit-dwarf", None),
    ] {
        project.output_of(&format!("{compiler} -O2 small.c -Wl,-q -o app"));
        bolt_prebuilt(&project, "--train {bin} --bolt-instrument").ok();
        assert_locates_step(&project, "out");
        match compression {
            Some(name) => {
                assert!(project.output_of("readelf -tW out").contains(name), "{compiler}")
            }
            // Only the new .dwo file has the function's new address.
            None => {
                let dump = "llvm-dwarfdump-22 --debug-info out | grep dwo_name";
                let name = project.output_of(&format!("{dump} | cut -d'\"' -f2"));
                assert!(
                    name.matches('.').count() == 2 && project.path(name.trim()).exists(),
                    "{name}"
                );
            }
        }
    }
}

#[test]
#[ignore = "needs clang and BOLT"]
fn a_debug_file_that_the_build_splits_off_is_made_again() {
    let project = project();
    let build = "$CC -O2 -g small.c -o app && objcopy --only-keep-debug app app.debug && \
                 strip app && objcopy --add-gnu-debuglink=app.debug app";
    bolt(&project, build, "");
    assert!(
        project.has_section("app", ".note.bolt_info") && !project.has_section("app", ".symtab")
    );
    assert_locates_step(&project, "app.debug");
    // This follows the link, and checks its checksum.
    let address = "0x$(nm app.debug | awk '$3 == \"step\" { print $1 }')";
    assert!(project.output_of(&format!("addr2line -e app {address}")).contains("small.c:3"));
}

#[test]
#[ignore = "needs clang and BOLT"]
fn dwarf64_is_refused_before_the_training() {
    let project = project();
    let build = "--build '$CC -O2 -g -gdwarf64 -gz small.c -o app' --bin app";
    project.optimize(&format!("{build} --bolt --train 'touch trained'")).fails(&["64-bit DWARF"]);
    assert!(!project.path("trained").exists());
}

#[test]
#[ignore = "needs clang and BOLT"]
fn the_result_is_the_same_in_any_folder_and_has_a_build_id() {
    let [first, second] = [project(), project()].map(|project| {
        bolt(&project, "$CC -O2 small.c -Wl,--build-id=none -o app", "--bolt-instrument");
        assert!(project.has_section("app", ".note.gnu.build-id"));
        project.read("app")
    });
    assert!(first == second);
}

#[test]
#[ignore = "needs gcc and BOLT"]
fn plain_samples_serve_a_program_with_no_relocations_unless_they_are_too_few() {
    let project = project();
    let expected = project.output_of("gcc -O2 small.c -o app && ./app");
    let addresses = project.output_of(
        "objdump -d --no-show-raw-insn --disassemble=step app | awk -F: '/^ +[0-9a-f]+:/ { print $1 }'",
    );
    let samples = |count: fn(usize) -> u32| -> String {
        let addresses = addresses.split_whitespace().enumerate();
        addresses.map(|(index, address)| format!("S {address} {}\n", count(index))).collect()
    };
    project.write("few", samples(|_| 2));
    project.write("scattered", samples(|index| if index == 0 { 100 } else { 1 }));
    project.write("enough/samples", samples(|_| 50));
    bolt_prebuilt(&project, "--bolt-profile few").fails(&["too thin"]);
    bolt_prebuilt(&project, "--bolt-profile scattered").fails(&["too thin", "miss the code"]);
    bolt_prebuilt(&project, "--bolt-profile enough").ok();
    assert_eq!(project.output_of("./out"), expected);
}

#[test]
#[ignore = "needs clang and BOLT"]
fn a_given_profile_goes_to_the_file_that_it_is_of() {
    let project = project();
    let build = "$CXX -O2 -fPIC -shared library.cc -o libw.so && $CC -O2 start.c -o app ./libw.so";
    bolt(&project, build, "--bolt-instrument");
    let yaml = "llvm-bolt-22 input/libw.so -data merged.fdata -w ../../../w.yaml -o /dev/null";
    project.output_of(&format!("cd .pgokit/bolt/1-libw.so && {yaml}"));
    let flags = format!("--no-pgo --build '{build}' --bin app --phase bolt --bolt-profile w.yaml");
    project.summary(&flags);
    assert!(project.has_section("libw.so", ".note.bolt_info"));
    assert!(
        !project.has_section("app", ".note.bolt_info") && !project.has_section("app", ".rela.text")
    );
}

#[test]
#[ignore = "needs gcc and BOLT"]
fn old_code_is_overwritten_only_where_nothing_can_need_it() {
    let project = project();
    // The padding leaves room for the new code.
    let build = "gcc -O2 -falign-functions=1024 -Wl,-q -o app small.c";
    let labels = "long run(const char *p) { static const int table[] = { &&a - &&a, &&b - &&a };\n\
                  long sum = 0; a: sum += 3; goto *(&&a + table[*p++]); b: return sum; }\n";
    project.write("labels.c", labels);
    for (more, is_overwritten) in
        [("", true), ("labels.c", false), ("labels.c -fno-pie -no-pie", false)]
    {
        let expected = project.output_of(&format!("{build} {more} && ./app"));
        bolt_prebuilt(&project, "--train {bin} --bolt-instrument").ok();
        let note = project.output_of("readelf -n out");
        assert_eq!(note.contains("-use-old-text"), is_overwritten, "{more}");
        assert_eq!(project.output_of("./out && strip out 2>&1 && ./out"), expected.repeat(2));
    }
}
