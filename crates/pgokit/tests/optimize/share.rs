//! The applied share, whatever the flags and wherever the checkout.

use serde_json::Value;

use crate::project::{Project, assert_all_applied, json};

/// Two static functions with one name and one control flow, in files with one name. Only the
/// first runs its loop, and it is called through a pointer from another file.
fn twins() -> Project {
    let project = Project::new("c");
    for name in ["x", "y"] {
        let text = format!(
            "__attribute__((noinline)) static unsigned step(unsigned n) {{
                int unused; unsigned s = 1;
                while (n--) {{ if (n % 97 == 0) s = s * 31 + n; else s ^= s >> 3; }}
                return s;
            }}
            unsigned (*{name})(unsigned) = step;"
        );
        project.write(&format!("a/{name}/util.c"), text);
    }
    let main = "extern unsigned (*x)(unsigned), (*y)(unsigned);
        int main(void) { for (int i = 0; i < 500; i++) x(100); y(0); }";
    project.write("a/main.c", main);
    project
}

/// Runs `optimize` in `folder`, with the sources spelled from `root`.
#[track_caller]
fn optimize(project: &Project, folder: &str, cc: &str, root: &str, flags: &str) -> Value {
    let build = format!(
        "for f in x/util y/util main; do mkdir -p o/$f && $CC -O2 -Wall -c \"{root}$f.c\" -o o/$f.o \
         && $CC -O2 -w -S -emit-llvm \"{root}$f.c\" -o o/$f.ll || exit; done; \
         $CC o/*/*.o o/main.o -o app"
    );
    let ran = project.shell(&format!(
        "cd {folder}; CC='{cc}' \"$0\" optimize --format json --build '{build}' --bin app {flags}"
    ));
    let ran = ran.ok();
    assert!(!ran.stderr.contains("Funcname="), "{}", ran.stderr);
    // A profile that fits needs no build to repair it by.
    assert!(flags.contains("--train") || !ran.stderr.contains("instrumented"), "{}", ran.stderr);
    json(&ran)
}

/// The compiler's own word that each twin got its counts.
#[track_caller]
fn assert_twins_apart(project: &Project, folder: &str) {
    for (name, count) in [("x", 500), ("y", 1)] {
        let ir = String::from_utf8(project.read(format!("{folder}/o/{name}/util.ll"))).unwrap();
        assert!(ir.contains(&format!("\"function_entry_count\", i64 {count}}}")), "{name}: {ir}");
    }
}

#[test]
#[ignore = "needs clang-16, clang-22 and lld"]
fn flags_for_colour_and_names_change_nothing() {
    let project = twins();
    for cc in [
        "clang-16 -fdiagnostics-color=always -mllvm -static-func-strip-dirname-prefix=2",
        "clang-22 -fdiagnostics-color=always -Wno-unused-command-line-argument \
         -mllvm -static-func-full-module-prefix=false -funique-internal-linkage-names",
    ] {
        assert_all_applied(&optimize(&project, "a", cc, "$PWD/", "--train {bin}"));
        assert_twins_apart(&project, "a");
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_profile_fits_another_checkout_and_another_build_folder() {
    let project = twins();
    project.shell("cp -r a b && mkdir b/out").ok();
    let cc = "clang-22 -funique-internal-linkage-names";
    let keep = "--train {bin} --phase instrument,train,merge -o kept.profdata";
    optimize(&project, "a", cc, "$PWD/", keep);
    for (folder, root, up) in [("b", "$PWD/", ".."), ("b/out", "../", "../..")] {
        let flags = format!("--use {up}/a/kept.profdata");
        assert_all_applied(&optimize(&project, folder, cc, root, &flags));
        assert_twins_apart(&project, folder);
    }
}
