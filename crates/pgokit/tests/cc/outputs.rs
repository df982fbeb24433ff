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
