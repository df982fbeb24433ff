//! `--tune`, and the recipes that it chooses among.

use serde_json::Value;

use crate::project::{MAKE, Project, TRAIN, assert_all_applied, plain_output};

/// Its speed depends on the recipe by design: it sleeps less if it was built with ThinLTO, and
/// gives a wrong answer if it was built with full LTO.
pub(crate) fn rigged() -> Project {
    let project = Project::new("c");
    project.write(
        "app.c",
        "#include <stdio.h>\n#include <unistd.h>\n\
         int main(int count, char **words) { if (count > 1) usleep(THIN ? 10000 : 150000); printf(\"%d\\n\", FULL); return THIN && count > 2; }",
    );
    project.write(
        "build.sh",
        "has() { grep -c \"$(printf %s \"$1\" | od -An -tu1 | xargs | tr ' ' ,)\" .pgokit/compilers/settings.json; }\n\
         [ $(has lto=thin) = 1 ] && sleep ${SLOW:-0}\n\
         $CC -O2 -DTHIN=$(has lto=thin) -DFULL=$(has lto=full) app.c -o app",
    );
    let settings =
        "[optimize]\nbuild = 'sh build.sh'\nbin = 'app'\ntrain = '{bin}'\ncompiler = 'clang-22'\n";
    project.write("pgokit.toml", settings);
    project
}

fn trial<'a>(summary: &'a Value, recipe: &str) -> &'a Value {
    let mut trials = summary["tune"]["trials"].as_array().unwrap().iter();
    trials.find(|it| it["recipe"] == recipe).unwrap_or_else(|| panic!("no {recipe} in {summary}"))
}

#[test]
#[ignore = "needs clang and lld"]
fn the_fastest_correct_recipe_wins_and_its_settings_repeat_it() {
    let project = rigged();
    let summary = project.summary("--tune --no-bolt --bench '{bin} x' --bench-runs 3 -o tuned");
    assert_eq!(summary["build"], "tuned");
    assert_eq!(trial(&summary, "clang-22, ThinLTO")["leads"], true);
    let reason = &trial(&summary, "clang-22, full LTO")["reason"];
    assert!(reason.as_str().unwrap().contains("standard output differs"), "{reason}");
    assert_eq!(trial(&summary, "clang-22, ThinLTO, second pass")["outcome"], "timed");

    let lines = summary["tune"]["settings"].as_array().unwrap().iter();
    let lines: Vec<_> = lines.map(|line| line.as_str().unwrap()).collect();
    project.write("again.toml", format!("[optimize]\n{}", lines.join("\n")));
    project.summary("--config again.toml --build 'sh build.sh' --bin app --train {bin}");
    assert_eq!(project.read("app"), project.read("tuned"));
}

#[test]
#[ignore = "needs clang and lld"]
fn a_recipe_that_fails_the_users_check_does_not_end_the_search() {
    let flags = "--tune --no-bolt --bench '{bin} x' --bench-runs 2 --check '{bin} x x'";
    let summary = rigged().summary(flags);
    let reason = &trial(&summary, "clang-22, ThinLTO")["reason"];
    assert!(reason.as_str().unwrap().contains("the check failed"), "{reason}");
}

#[test]
#[ignore = "needs clang and lld"]
fn a_build_that_outlasts_the_budget_is_ended_and_pgo_is_delivered() {
    let project = rigged();
    let flags = "--tune --tune-budget 12s --bench {bin} --bench-runs 2 --format json";
    let summary =
        crate::project::json(&project.shell(&format!("SLOW=9999 \"$0\" optimize {flags}")).ok());
    assert_eq!(trial(&summary, "clang-22, ThinLTO")["outcome"], "out_of_time");
    assert_eq!(summary["build"], "pgo");
    assert_eq!(project.output_of("./app"), "0\n");
}

#[test]
#[ignore = "needs clang, lld, GCC, make and BOLT"]
fn every_recipe_builds_a_c_and_cxx_project() {
    let project = Project::new("c");
    let summary =
        project.summary(&format!("{MAKE} {TRAIN} --tune --bench '{{bin}} 500' --bench-runs 2"));
    let trials = summary["tune"]["trials"].as_array().unwrap();
    assert!(trials.iter().all(|trial| trial["outcome"] == "timed"), "{summary}");
    for word in ["ThinLTO", "gcc", "BOLT -split-strategy"] {
        assert!(trials.iter().any(|it| it["recipe"].as_str().unwrap().contains(word)), "{summary}");
    }
    assert_eq!(project.output_of("./app 1000"), plain_output());
}

#[test]
#[ignore = "needs clang, lld, GCC and make"]
fn both_passes_are_merged_and_a_static_library_still_links_without_lto() {
    let project = Project::new("c");
    assert_all_applied(&project.summary(&format!("{MAKE} {TRAIN} --lto thin --second-pass")));
    for flag in ["", "--showcs"] {
        let shown = project
            .output_of(&format!("\"$0\" show {flag} --function main .pgokit/merged.profdata"));
        assert!(shown.contains("  main:\n"), "{shown}");
    }
    project.shell("gcc -fno-lto -fuse-ld=bfd -r -Wl,--whole-archive libcollatz.a -o all.o").ok();
    assert!(project.output_of("nm all.o").contains("T collatz"));
}

#[test]
#[ignore = "needs clang and lld"]
fn vtables_promote_calls_and_leave_room_for_a_plugin() {
    let project = Project::new("c");
    let shape = "struct Shape { virtual long area(long) const = 0; };\n";
    let main = "#include <dlfcn.h>\n#include <stdio.h>\n\
        struct Square : Shape { long area(long side) const override { return side * side; } };\n\
        int main(int count, char **words) {\n\
          Shape *volatile shape = count > 1 ? ((Shape *(*)())dlsym(dlopen(words[1], RTLD_NOW), \"make\"))() : new Square;\n\
          long sum = 0;\n\
          for (int side = 0; side < 100000; side++) sum += shape->area(side);\n\
          printf(\"%ld\\n\", sum);\n}";
    let plugin = "struct Dot : Shape { long area(long) const override { return 1; } };\n\
                  extern \"C\" Shape *make() { return new Dot; }";
    project.write("shapes.cpp", [shape, main].concat());
    project.write("plugin.cpp", [shape, plugin].concat());
    let build = "$CXX -O2 -Werror shapes.cpp -Wl,-plugin-opt=-pass-remarks=pgo-icall-prom -fuse-ld=lld -o app";
    let ran = project
        .optimize(&format!("--build '{build}' --bin app --train {{bin}} --lto thin --vtables"))
        .ok();
    assert!(ran.stderr.contains("compare 1 vtable"), "{}", ran.stderr);
    let script = "clang++-22 -shared -fPIC plugin.cpp -o plugin.so && ./app ./plugin.so";
    assert_eq!(project.output_of(script), "100000\n");
}

#[test]
#[ignore = "needs Cargo's release builds"]
fn cargo_takes_lto_and_codegen_units() {
    let project = Project::new("workspace");
    let summary = project.summary("-p app --train '{bin} 1000' --lto full --codegen-units 1 --bench '{bin} 10' --bench-runs 2");
    assert_all_applied(&summary);
    let sizes = &summary["files"][0]["sizes"];
    // LTO drops most of the standard library's symbols.
    assert!(
        sizes[1]["bytes"].as_u64() < sizes[0]["bytes"].as_u64().map(|plain| plain * 95 / 100),
        "{sizes}"
    );
}

#[test]
#[ignore = "needs clang and lld"]
fn the_second_pass_fits_the_final_build_and_counts_a_loop_that_is_killed() {
    let project = Project::new("c");
    // Once `total` is kept in a register, the branch around its update becomes a select.
    project.write(
        "app.c",
        "#include <unistd.h>\nlong total;\nvolatile long stop;\nint data[100];\n\
         __attribute__((noinline)) void sum(int n) {\n\
           for (int i = 0; i < n; i++) { total += i; if (data[i] & 1) total ^= 5; }\n}\n\
         __attribute__((noinline)) void spin(void) { while (!stop); }\n\
         int main(int count, char **words) {\n\
           for (int i = 0; i < 100; i++) data[i] = i;\n\
           for (int i = 0; i < 1000; i++) sum(98 + count);\n\
           ualarm(30000, 0);\n spin();\n}\n",
    );
    for lto in ["", "--lto thin", "--lto full"] {
        let build = "--build '$CC -O2 app.c -o app' --bin app --train '{bin}; true' --no-check";
        let ran = project.optimize(&format!("{build} --second-pass {lto}")).ok();
        assert!(!ran.stderr.contains("hash mismatch"), "{lto}: {}", ran.stderr);
        let shown = project
            .output_of("\"$0\" show --showcs --function spin --counts .pgokit/merged.profdata");
        let counts = shown.lines().find(|line| line.contains("Block counts")).unwrap();
        let mut counts = counts.split(['[', ']', ',', ' ']).filter_map(|it| it.parse::<u64>().ok());
        assert!(counts.any(|count| count > 1000), "{lto}: {shown}");
        if lto.is_empty() {
            project.output_of("$CC -O2 -Werror -fprofile-use=.pgokit/merged.profdata -c app.c");
        }
    }
}
