//! What a compilation writes: the settings that shape the object, and the files beside it.

use crate::project::{Project, RELEASES};
use testkit::harness::Expect;

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn side_files_equal_those_of_clang() {
    let project = Project::new();
    for release in RELEASES {
        for (arguments, file) in [
            ("-c hello.c -MD", "hello.d"),
            ("-c hello.c -MMD -MP -MT 'a target' -MF other.d -o other.o", "other.d"),
            ("hello.c -MD -o program", "program.d"),
            ("-c hello.c -Wp,-MD,kernel.d -o /dev/null", "kernel.d"),
            ("-c hello.c -Weverything --serialize-diagnostics hello.dia", "hello.dia"),
        ] {
            let [ours, theirs] = ["pgokit cc --", ""].map(|launcher| {
                let clang = format!("{launcher} clang-{release} -fprofile-generate {arguments}");
                project.shell(&format!("rm -f {file}; {clang}")).succeeds();
                std::fs::read(project.path(file)).unwrap()
            });
            assert!(ours == theirs, "clang-{release} {arguments}");
        }
    }
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn the_compilation_database_is_written() {
    for release in RELEASES {
        let script =
            format!("pgokit cc -- clang-{release} -c hello.c -MJ entry.json; cat entry.json");
        assert!(Project::new().run(&script).contains(r#""output": "hello.o""#));
    }
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn sections_and_debug_information_survive() {
    let project = Project::new();
    for release in RELEASES {
        let sections = |flags: &str| {
            project.run(&format!("pgokit cc -- clang-{release} -O2 -c hello.c {flags}"));
            project.run("llvm-readelf-22 --sections hello.o")
        };
        let plain = sections("");
        for (flags, section) in [
            ("-ffunction-sections", ".text.step"),
            ("-g", ".debug_info"),
            ("-fstack-size-section", ".stack_sizes"),
            ("-fpatchable-function-entry=2", "__patchable_function_entries"),
        ] {
            assert!(sections(flags).contains(section) && !plain.contains(section), "{flags}");
        }
        sections("-g -gsplit-dwarf");
        let dump = project.run("llvm-dwarfdump-22 hello.o hello.dwo; rm hello.dwo");
        assert!(dump.contains("(\"hello.dwo\")") && dump.contains("(\"step\")"), "{dump}");
    }
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn the_target_and_the_optimiser_follow_the_flags() {
    let project = Project::new();
    project.write(
        "add.c",
        "extern int outside;
         int *address(void) { return &outside; }
         void add(int *restrict a, int *b, int n) { for (int i = 0; i < n; i++) a[i] += b[i]; }",
    );
    for release in RELEASES {
        let assembly = |flags: &str| {
            let clang = format!("clang-{release} --target=x86_64-linux-gnu -O2 -S add.c -o -");
            project.run(&format!("pgokit cc -- {clang} {flags}"))
        };
        let plain = assembly("");
        for (flags, text) in [
            ("-march=haswell", "%ymm"),
            ("-fno-pic", "$outside"),
            ("-fno-pic -mcmodel=large", "movabsq\t$outside"),
            ("-masm=intel", ".intel_syntax"),
            ("--target=aarch64-linux-gnu", "adrp"),
        ] {
            assert!(assembly(flags).contains(text) && !plain.contains(text), "{flags}");
        }
        assert!(!assembly("-march=haswell -fno-vectorize -fno-slp-vectorize").contains("%ymm"));
    }
}

#[test]
#[ignore = "needs clang-22"]
fn a_warning_that_a_pragma_silences_does_not_fail_the_build() {
    let project = Project::new();
    project.write(
        "quiet.c",
        "void risky(void) __attribute__((warning(\"careful\")));
         #pragma clang diagnostic ignored \"-Wattribute-warning\"
         void caller(void) { risky(); }",
    );
    project.run("pgokit cc -- clang-22 -O2 -Werror -c quiet.c");
    assert!(project.has("quiet.o"));
}

const REMARKABLE: &str = "
    void risky(void) __attribute__((warning(\"careful\")));
    void use(char *);
    static int twice(int x) { return x * 2; }
    void add(int *restrict a, int *b, int n) { for (int i = 0; i < n; i++) a[i] += twice(b[i]); }
    void large(void) { int unused; char bytes[5000]; use(bytes); risky(); }
    void forced(char *a) {
    #pragma clang loop vectorize(enable)
      for (int i = 0; i < 100; i++) use(a + i);
    }";

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn late_warnings_and_remarks_equal_those_of_the_plain_build() {
    let project = Project::new();
    project.write("late.c", REMARKABLE);
    for (release, flags, expected) in [
        (22, "-Wall -Wframe-larger-than=2000", "stack frame size"),
        (19, "-Wno-pass-failed -Werror=attribute-warning", "error: call to"),
        (22, "-Wno-attribute-warning -Werror", "-Wpass-failed"),
        (19, "-w -Rpass=loop-vectorize|inline", "vectorized loop"),
        (22, "-w -Rpass-analysis=prologepilog -fsave-optimization-record", "stack bytes"),
    ] {
        let [ours, theirs] = ["pgokit cc --", ""].map(|launcher| {
            let flags = flags.replace('|', "\\|");
            project.run(&format!(
                "rm -f late.o; : >late.opt.yaml
                 ({launcher} clang-{release} -O2 -c late.c {flags} 2>&1 || echo failed) | grep -v generated.$
                 ls late.*; cat late.opt.yaml"
            ))
        });
        assert!(theirs.contains(expected), "{theirs}");
        assert_eq!(ours, theirs, "clang-{release} {flags}");
    }
}

#[test]
#[ignore = "needs clang-19 and clang-22"]
fn options_for_llvm_reach_the_uncounted_copy() {
    let project = Project::new();
    project.write("late.c", REMARKABLE);
    for release in RELEASES {
        let clang = format!("clang-{release} -O2 -w -S -emit-llvm late.c -o -");
        let ir = project.run(&format!("pgokit cc -- {clang} -mllvm -force-vector-width=32"));
        assert!(ir.contains("<32 x i32>"), "{ir}");
    }
}
