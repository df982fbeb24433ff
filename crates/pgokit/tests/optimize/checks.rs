//! The checks before delivery, and what is delivered after them.

use crate::project::{MAKE, Project, TRAIN, json};

const BUILD: &str = "--build '$CC -O2 app.c -o app' --bin app";

/// A program whose `main` can tell the builds apart. The build command sees the phase in the
/// settings that pgokit leaves for its compilers.
fn telling(body: &str) -> (Project, String) {
    let project = Project::new("c");
    let headers =
        ["signal", "stdio", "time", "unistd"].map(|name| format!("#include <{name}.h>\n"));
    project.write(
        "app.c",
        format!(
            "{}#ifndef APPLIED\n#define APPLIED 0\n#endif\nvolatile int PGO = APPLIED;\nint main(int count, char **words) {{ {body} }}",
            headers.concat()
        ),
    );
    project.write(
        "build.sh",
        "$CC -O2 -DAPPLIED=$(grep -c '\"Apply\"' .pgokit/compilers/settings.json) app.c -o app",
    );
    project.write("fast", "the earlier result");
    (project, "--build 'sh build.sh' --bin app --train {bin} -o fast --bench-runs 3".into())
}

#[test]
#[ignore = "needs clang"]
fn a_result_that_behaves_otherwise_is_not_delivered() {
    for (body, flags, phrases) in [
        (
            "printf(\"%d\\n\", PGO);",
            "--bench {bin}",
            &["standard output differs", "has \"1\" and not \"0\""][..],
        ),
        (
            "fprintf(stderr, \"pid %d\\n%d\\n\", getpid(), PGO);",
            "--bench {bin}",
            &["standard error differs", "lacks \"0\""],
        ),
        ("return PGO;", "--bench {bin}", &["benchmark failed on the PGO program with status 1"]),
        (
            "if (PGO) raise(SIGSEGV);",
            "",
            &["training command failed on the PGO program with status 139"],
        ),
        ("return PGO && count > 1;", "--check '{bin} x'", &["check failed on the PGO program"]),
    ] {
        let (project, common) = telling(body);
        project.optimize(&format!("{common} {flags}")).fails(phrases);
        assert_eq!(project.read("fast"), b"the earlier result");
        assert!(!project.path("app").exists());
    }
}

#[test]
#[ignore = "needs clang"]
fn a_result_that_hangs_is_ended() {
    let (project, flags) = telling("signal(SIGTERM, SIG_IGN); while (PGO) pause();");
    project.optimize(&flags).fails(&["did not end on the PGO program"]);
}

#[test]
#[ignore = "needs clang"]
fn output_that_varies_is_left_out_and_said_to_be() {
    let (project, flags) =
        telling("printf(\"pid %d\\n\", getpid()); if (count > 1) puts(\"steady\");");
    let summary = project.summary(&format!("{flags} --bench '{{bin}} x'"));
    assert_eq!(summary["checks"][0], "same_steady_lines");
    let text = project
        .optimize(&format!("{BUILD} --phase bench --bench {{bin}} --bench-runs 2"))
        .ok()
        .text();
    assert!(text.contains("its output varies between plain runs, and is not compared"), "{text}");
}

#[test]
#[ignore = "needs clang"]
fn a_training_that_works_only_once_does_not_condemn_the_result() {
    let (project, _) = telling("");
    let ran = project.optimize(&format!("{BUILD} --train 'mkdir once && {{bin}}' --format json"));
    assert_eq!(json(&ran.warns(&["cannot be repeated"]))["build"], "pgo");
    let runs = |flags: &str| {
        project.summary(&format!("{BUILD} --train 'echo >>runs; {{bin}}' {flags}"));
        project.output_of("wc -l <runs; rm runs")
    };
    assert_eq!([runs(""), runs("--no-check")], ["2\n", "1\n"]);
}

#[test]
#[ignore = "needs clang"]
fn a_slower_stage_is_not_delivered() {
    let (project, flags) =
        telling("if (count > 2) return PGO; usleep(count > 1 && PGO ? 400000 : 5000);");
    let ran =
        project.optimize(&format!("{flags} --bench '{{bin}} x' --bench-runs 5 --format json"));
    let summary = json(&ran.warns(&["the PGO program is slower than the plain one"]));
    assert_eq!((&summary["build"], &summary["rejected"][0]), (&"plain".into(), &"pgo".into()));
    project.shell("./fast x x && ./app x x").ok();
}

#[test]
#[ignore = "needs clang"]
fn a_share_that_shows_as_zero_is_an_error() {
    let (project, _) = telling("");
    project.summary(&format!("{BUILD} --train {{bin}} --phase instrument,train,merge -o few"));
    project.write("many.proftext", ":ir\nelsewhere\n1\n1\n50000000\n");
    project
        .optimize(&format!("{BUILD} --use few many.proftext"))
        .fails(&["none of the profile fits"]);
}

#[test]
#[ignore = "needs clang, and leave to mount a tmpfs"]
fn a_full_disk_still_gets_the_earlier_program_back() {
    let (project, _) = telling("");
    for work in [".pgokit", "../work"] {
        project.write(
            "full.sh",
            format!(
                "mkdir -p small; mount -t tmpfs -o size=2m none small && cd small || exit 9\n\
                 cp ../app.c .; $CC app.c -o app; before=$(cksum app)\n\
                 \"$1\" optimize {BUILD} --work-dir {work} --train '{{bin}}; cat /dev/zero >fill; false'\n\
                 [ $? = 1 ] && [ \"$(cksum app)\" = \"$before\" ]"
            ),
        );
        project.shell("unshare --map-root-user --mount sh full.sh \"$0\"").ok();
    }
}

#[test]
#[ignore = "needs clang and make"]
fn each_file_that_ran_has_a_row_and_reaches_a_folder() {
    let project = Project::new("c");
    let build = "make; echo \"int main() {}\" >e.c; $CC -O2 e.c -o tool; echo \"int f() { return 1; }\" >f.c; $CC -O2 e.c f.c -o idle";
    let summary = project
        .summary(&format!("--build '{build}' --bin app --train '{{bin}} 1000; ./tool' -o dist/"));
    assert_eq!(project.output_of("ls dist"), "app\nlibmix.so\ntool\n");
    assert!(summary["compilers"][0].as_str().unwrap().starts_with("clang 22"), "{summary}");
    let files = summary["files"].as_array().unwrap();
    assert_eq!(files.len(), 3);
    for file in files {
        assert_eq!(file["bytes"], project.read(file["path"].as_str().unwrap()).len());
    }
}

#[test]
#[ignore = "needs GCC and BOLT"]
fn bolt_alone_takes_a_build_or_a_finished_program() {
    let (project, _) = telling(
        "long s = 0; for (int i = 0; i < 99999 * count; i++) s += i % 3 ? s / 7 : i; printf(\"%ld\\n\", s);",
    );
    let expected = project.output_of("gcc -O2 -Wl,-q app.c -o old && ln old same && ./old");
    let common = "--no-pgo --train {bin} --bolt-instrument";
    assert_eq!(
        project.summary(&format!("{common} --bin old --work-dir a -o new"))["build"],
        "bolt"
    );
    project.shell("[ old -ef same ]").ok();
    let summary = project.summary(&format!("{common} {BUILD} --compiler gcc"));
    assert!(summary["applied"].is_null(), "{summary}");
    for program in ["new", "app"] {
        assert_eq!(project.output_of(&format!("./{program}")), expected);
        assert_ne!(project.read(program), project.read("old"));
    }

    // A run that is killed while BOLT's program stands in its place must not cost the only copy.
    project.optimize("--no-pgo --bin old --work-dir a --train 'kill -9 $PPID' --bolt-instrument");
    project.optimize("--no-pgo --bin old --work-dir a --train false").fails(&["status 1"]);
    assert_eq!(project.read("old"), project.read("same"));
}

#[test]
#[ignore = "needs clang"]
fn a_hang_does_not_pass_for_a_deliberate_stop() {
    let (project, flags) = telling("while (PGO) pause();");
    project
        .optimize(&flags.replace("{bin}", "'timeout 3 {bin}'"))
        .fails(&["failed on the PGO program with status 124"]);
}

#[test]
#[ignore = "needs clang"]
fn a_check_that_misses_the_result_is_not_counted_and_cannot_change_it() {
    let (project, flags) = telling("return !PGO && count > 1;");
    for check in ["true", "cat /bin/false >app"] {
        let ran = project.optimize(&format!("{flags} --check '{check}' --format json"));
        assert_eq!(json(&ran.warns(&["has checked nothing"]))["checks"], serde_json::json!([]));
        project.shell("./fast x").ok();
    }
}

#[test]
#[ignore = "needs clang and make"]
fn a_refused_result_leaves_nothing_for_the_next_build_to_link() {
    let project = Project::new("c");
    project.optimize(&format!("{MAKE} {TRAIN} --check false")).fails(&["check failed"]);
    assert_eq!(project.output_of("find . -maxdepth 1 -name '*.o' -o -maxdepth 1 -name 'lib*'"), "");
}

#[test]
#[ignore = "needs clang and make"]
fn the_plain_build_of_a_check_leaves_no_static_library_behind() {
    let project = Project::new("c");
    project.summary(&format!("{MAKE} {TRAIN}"));
    let object = project.output_of("ar p libcollatz.a | cksum");
    let flags = format!("{MAKE} --train 'mkdir once && {{bin}} 1000'");
    project.optimize(&flags).warns(&["cannot be repeated"]);
    assert_eq!(project.output_of("ar p libcollatz.a | cksum"), object);
}

#[test]
#[ignore = "needs clang"]
fn a_folder_receives_all_that_the_program_needs_to_start() {
    let project = Project::new("c");
    project.write("app.c", "int f(), g(); int main(int n, char **w) { return n > 1 ? g() : f(); }");
    project.write(
        "build.sh",
        "for it in f g; do echo \"int $it() { return 0; }\" >$it.c\n\
         $CC -O2 -shared -fPIC $it.c -Wl,-soname,lib$it.so.1 -o lib$it.so.1.2; ln -sf lib$it.so.1.2 lib$it.so.1; done\n\
         $CC -O2 app.c libf.so.1 libg.so.1 '-Wl,-rpath,$ORIGIN' -o app",
    );
    project.summary("--build 'sh build.sh' --bin app --train {bin} -o dist/");
    project.shell("dist/app && dist/app x").ok();
}

#[test]
#[ignore = "needs clang and GCC"]
fn a_configured_folder_keeps_its_compiler() {
    let (project, _) = telling("");
    let build = "--build '[ -f kept ] || command -v $CC >kept; \"$(cat kept)\" -O2 app.c -o app'";
    for flags in ["", "--compiler gcc"] {
        project.summary(&format!("{build} --bin app --train {{bin}} {flags}"));
    }
    let version = || project.output_of("\"$(cat kept)\" --version");
    assert!(version().contains("clang version"));
    // Of what an earlier release left, only the compilers are read.
    let clang = serde_json::json!({ "program": "clang-22", "flags": [] });
    let settings =
        serde_json::json!({ "compilers": { "c": clang, "cxx": clang }, "build_mode": 1 });
    project.write(".pgokit/compilers/settings.json", settings.to_string());
    assert!(version().contains("clang version"));
}

#[test]
#[ignore = "needs clang and GCC"]
fn the_summary_names_an_object_of_another_compiler() {
    let (project, _) = telling("");
    project.write("other.c", "int other() { return 1; }");
    let build = "--build 'gcc -c other.c && $CC -O2 app.c other.o -o app'";
    let summary = project.summary(&format!("{build} --bin app --train {{bin}}"));
    assert_eq!(summary["uncounted"], serde_json::json!(["other.o"]));
}
