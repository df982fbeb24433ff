//! `--use` with GCC.

use super::{RELEASES, code, summary};
use crate::project::{Project, assert_all_applied};

/// As in CMake's builds, the paths are absolute, and so the idents of local functions differ.
const BUILD: &str =
    r#"--bin app --build '$CC -O2 -flto "$PWD/calls.c" "$PWD/steps.c" -o app $FLAGS'"#;
const TRAIN: &str = "--train '{bin} 5000'";

#[test]
#[ignore = "needs GCC 12 and 16"]
fn a_profile_fits_another_checkout() {
    for gcc in RELEASES {
        let (first, second, setup) =
            (Project::new("gcc"), Project::new("gcc"), format!("CC={gcc}"));
        summary(
            &first,
            &setup,
            &format!("{BUILD} {TRAIN} --phase instrument,train,merge -o stored"),
        );
        summary(&first, &setup, &format!("{BUILD} --phase use"));
        second.write("stored", first.read("stored"));
        assert_all_applied(&summary(&second, &setup, &format!("{BUILD} --use stored")));
        assert!(code(&first, "app") == code(&second, "app"), "{gcc}");

        // Lines move, `rare` gets another name, and `fold` another control flow.
        let edit = "sed -i -e '1i//' -e s/rare/other/ -e 's/^  memcpy/  if (sum) memcpy/' *.c;";
        let flags = format!("{BUILD} --use stored");
        let applied = &summary(&second, &format!("{edit} {setup}"), &flags)["applied"];
        assert_eq!([&applied["functions"], &applied["total_functions"]], [3, 5], "{gcc}");
        second
            .shell(&format!("{setup} \"$0\" optimize {flags} --min-match 99"))
            .fails(&["--min-match"]);
    }
}

#[test]
#[ignore = "needs GCC and CMake"]
fn a_cmake_profile_fits_another_build_folder_of_another_checkout() {
    let (first, second) = (Project::new("c"), Project::new("c"));
    let build = "--build 'cmake .. -DCMAKE_BUILD_TYPE=Release && make' --bin app";
    let flags = format!("{build} {TRAIN} --phase instrument,train,merge -o ../stored");
    summary(&first, "mkdir one; cd one; CC=gcc", &flags);
    second.write("stored", first.read("stored"));
    let setup = "sed -i '1i//' collatz.c; mkdir two; cd two; CC=gcc";
    assert_all_applied(&summary(&second, setup, &format!("{build} --use ../stored")));
}

#[test]
#[ignore = "needs GCC 12 and 16, and clang"]
fn folders_that_were_made_by_hand_are_used() {
    let (first, second) = (Project::new("gcc"), Project::new("gcc"));
    let sources = r#"gcc -O2 "$PWD/calls.c" "$PWD/steps.c""#;
    first.shell(&format!("{sources} -fprofile-generate -o counted && ./counted 5000")).ok();
    first.shell(&format!("{sources} -fprofile-generate=mangled -o app && ./app 5000")).ok();
    first.shell("mkdir beside && mv *.gcda beside").ok();
    let flags = |folder| format!("{BUILD} --use '{}'", first.path(folder).display());
    for folder in ["beside", "mangled"] {
        assert_all_applied(&summary(&second, "CC=gcc", &flags(folder)));
    }
    let run = |cc| second.shell(&format!("CC={cc} \"$0\" optimize {}", flags("beside")));
    run("gcc-16").fails(&["beside: it is from GCC 12", "GCC 16"]);
    run("clang-22").fails(&["a profile of GCC's", "set CC"]);
}

#[test]
#[ignore = "needs GCC"]
fn outside_a_training_the_instrumented_program_writes_gcda_files() {
    let project = Project::new("gcc");
    summary(&project, "CC=gcc", &format!("{BUILD} --phase instrument -o counted"));
    project.shell("GCOV_PREFIX=field ./counted 5000").ok();
    let summary = summary(&project, "CC=gcc", &format!("{BUILD} --use field"));
    assert_all_applied(&summary);
    assert_eq!(summary["applied"]["functions"], 5);
}

#[test]
#[ignore = "needs GCC and clang 22"]
fn a_bundle_is_named_as_one_and_is_the_only_merged_profile() {
    let project = Project::new("c");
    project.write("a.c", "int main(void) { return 0; }\n");
    let flags =
        "--build '$CC -O2 a.c -o app' --bin app --train {bin} --phase instrument,train,merge";
    project.summary(flags);
    let profile = summary(&project, "CC=gcc", flags)["profile"].to_string();
    assert!(profile.ends_with("merged.bundle\""), "{profile}");
    assert!(!project.path(".pgokit/merged.profdata").exists());
    project.summary(flags);
    assert!(!project.path(".pgokit/merged.bundle").exists());
}
