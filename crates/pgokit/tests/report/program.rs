//! A small program with its source and a profile, for the tests of listings.

use testkit::harness::Scratch;

pub(crate) const SOURCE: &str = include_str!("../../../../testdata/report/shapes.cpp");

/// Builds `source` as `app` with exact counters, and runs it to write `app.profraw`.
pub(crate) fn trained(source: &str) -> Scratch {
    let scratch = Scratch::new();
    let script = "export XDG_CACHE_HOME=$PWD/cache &&
        \"$0\" cc --sampling off -- clang++-22 -O2 -g -mllvm -enable-vtable-value-profiling \
            shapes.cpp -o app &&
        LLVM_PROFILE_FILE=app.profraw ./app";
    scratch.write("shapes.cpp", source).shell(script).ok();
    scratch
}
