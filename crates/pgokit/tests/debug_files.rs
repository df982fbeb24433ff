//! Each command gives the same result for a stripped binary as for the whole one, if it finds the
//! separate debug file.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use testkit::harness::Scratch;

const PROGRAM: &str = "
volatile int sink;
__attribute__((noinline)) static void odd(int x) { sink = x; }
__attribute__((noinline)) static void pick(int x) {
  switch (x % 6) { case 0: sink += 3; break; case 1: sink *= 5; break; case 2: sink ^= x; break;
                   case 3: sink -= x; break; case 4: sink <<= 1; }
}
void (*volatile steps[2])(int) = {odd, pick};
int main(void) { for (int i = 0; i < 100; i++) steps[i % 2](i); }
";
const BUILD_ID: &str = "-Wl,--build-id=0xabcdef01";

/// Builds and runs `whole`, and makes `stripped` and `app.debug` of it.
fn build(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    let script = format!(
        "clang-22 -g -O1 {flags} app.c -o whole && LLVM_PROFILE_FILE=raw ./whole &&
         objcopy --only-keep-debug whole app.debug && strip whole -o stripped"
    );
    scratch.write("app.c", PROGRAM).shell(&script).ok();
    scratch
}

/// Runs a command on `app`: first the whole binary, and then the stripped one in each arrangement.
fn compare(scratch: &Scratch, command: &str) {
    let run = |setup: &str, flags: &str| {
        scratch.shell(&format!("rm -rf app store && {setup}")).ok();
        scratch.run(&format!("{command} {flags}"))
    };
    let expected = run("cp whole app", "").ok().text();
    assert_ne!(run("cp stripped app", "").text(), expected, "{command} needs no debug file");
    let link = "objcopy --add-gnu-debuglink=app.debug stripped app";
    assert_eq!(run(link, "").ok().text(), expected, "{command}, by link");
    let store = "cp stripped app && mkdir -p store/.build-id/ab &&
                 gzip < app.debug > store/.build-id/ab/cdef01.debug";
    assert_eq!(run(store, "--debug-file-directory=store").ok().text(), expected, "{command}");
}

#[test]
#[ignore = "needs clang-22 and binutils"]
fn correlation() {
    let scratch = build(&format!(
        "{BUILD_ID} -fprofile-generate -mllvm -profile-correlate=debug-info -mllvm -disable-vp"
    ));
    compare(&scratch, "show --debug-info app --format=yaml");
    compare(&scratch, "merge --text --debug-info app raw");
    scratch.run("merge --debug-info whole raw -o profile").ok();
    compare(&scratch, "check profile --binary app");
}

#[test]
#[ignore = "needs clang-22 and binutils"]
fn source_lines() {
    let scratch = build(&format!("{BUILD_ID} -fprofile-generate"));
    compare(&scratch, "types show raw --binary app");
    compare(&scratch, "report raw --binary app -o -");
}

#[test]
#[ignore = "needs clang-22 and binutils"]
fn functions_and_graphs() {
    for flags in ["", "-Wl,--emit-relocs"] {
        let scratch = build(&format!("{BUILD_ID} {flags}"));
        scratch.shell("nm whole | sed -n 's/ [tT] .*/ 1 0/p' | sed 's/^/B X:0 /' > entries").ok();
        compare(&scratch, "perf2bolt app -p entries -w -");
        scratch.run("perf2bolt whole -p entries -o fdata").ok();
        compare(&scratch, "report fdata --binary app -o -");
    }
}

#[test]
#[ignore = "needs clang-22 and binutils"]
fn the_debug_file_of_another_build_is_not_used() {
    // Without a build id, the link's checksum decides.
    for link_flag in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        let scratch = build(link_flag);
        let convert = || scratch.write("in", "").run("perf2bolt app -p in -o out --allow-empty");
        scratch.shell("objcopy --add-gnu-debuglink=app.debug stripped app").ok();
        convert().ok();
        scratch.shell(&format!("clang-22 -g -O0 {link_flag} app.c -o app.debug")).ok();
        convert().fails(&["app: it is stripped", "--debug-file-directory"]);
        scratch.write("app.debug", "not found");
        convert().fails(&["its debug file", "app.debug: not an ELF"]);
    }
}
