//! Stacks that pass through shared libraries.

use testkit::harness::Scratch;

use crate::differential::{DEBUG_FLAGS, Reference};
use crate::fixtures::{Fixtures, values};

const SOURCES: [(&str, &str); 4] = [
    ("inner.c", "void *malloc(unsigned long); void *inner(void) { return malloc(40); }"),
    ("outer.c", "void *inner(void); void *outer(void) { return inner(); }"),
    ("plugin.c", "void *outer(void); void *plugin(void) { return outer(); }"),
    (
        "main.c",
        r#"#include <dlfcn.h>
           int main(void) { return !((void *(*)(void))dlsym(dlopen("./plugin.so", 2), "plugin"))(); }"#,
    ),
];

/// The functions of the first allocation's stack that starts in `inner`.
fn stack(listing: &str) -> Vec<&str> {
    let stacks = listing.split("Callstack:").skip(1);
    let mut stacks =
        stacks.map(|it| values(it.split("MemInfoBlock").next().unwrap(), "SymbolName"));
    stacks.find(|names| names[0] == "inner").unwrap()
}

#[test]
#[ignore = "needs clang 22"]
fn frames_in_libraries_are_kept_and_reach_the_compiler() {
    let scratch = Scratch::new();
    for (name, text) in SOURCES {
        scratch.write(name, text);
    }
    let flags =
        format!("-O1 {DEBUG_FLAGS} -fno-omit-frame-pointer -fno-optimize-sibling-calls -fPIC");
    let library = format!("clang-22 {flags} -fmemory-profile -shared -Wl,--build-id");
    let script = format!(
        "mkdir -p lib/deep && {library} inner.c -o lib/deep/libinner.so &&
         {library} outer.c -Llib/deep -linner -Wl,-rpath,'$ORIGIN/deep' -o lib/libouter.so &&
         {library} plugin.c -o plugin.so"
    );
    scratch.shell(&script).ok();
    scratch
        .profile("clang-22", "-O1 main.c -Llib -Wl,--no-as-needed -louter -Wl,-rpath,$ORIGIN/lib");

    let found = "raw --profiled-binary app";
    assert_eq!(stack(&scratch.shown(found)), ["inner", "outer", "main"]);
    let named = format!("{found} --profiled-binary plugin.so");
    assert_eq!(stack(&scratch.shown(&named)), ["inner", "outer", "plugin", "main"]);

    scratch.write("profile", scratch.merged(&named));
    let words = format!("{flags} -fmemory-profile-use=profile -S -emit-llvm outer.c -o -");
    assert!(scratch.run_program("clang-22", &words, b"").ok().text().contains("!callsite"));

    // Another build under the same name is not taken for the one that ran.
    scratch.shell(&format!("{library} -O0 outer.c -Llib/deep -linner -o lib/libouter.so")).ok();
    let words = format!("{found} --profiled-binary lib/deep/libinner.so");
    let warning = ["libouter.so: no profile lists its build id"];
    let shown = scratch.run(&format!("show --memory {words}")).warns(&warning).text();
    assert_eq!(stack(&shown), ["inner", "main"]);
    scratch.run(&format!("merge {words} -o out")).warns(&warning);
}
