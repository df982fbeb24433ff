//! Call targets.

use crate::project::Project;

/// A program with 400 functions `fN` in a table `t`, and `sites` functions that call through it.
fn build(project: &Project, sites: usize, main: &str) {
    let mut text = String::new();
    for index in 0..400 {
        text +=
            &format!("__attribute__((noinline)) int f{index}(int x) {{ return x + {index}; }}\n");
    }
    let list =
        |prefix: &str, count| (0..count).map(|it| format!("{prefix}{it},")).collect::<String>();
    text += &format!("int (*volatile t[])(int) = {{ {} }};\n", list("f", 400));
    for index in 0..sites {
        text +=
            &format!("__attribute__((noinline)) int s{index}(int k) {{ return t[k](k) + 1; }}\n");
    }
    text += &format!("int (*s[])(int) = {{ {} }};\nint main(void) {{ {main} }}", list("s", sites));
    project.0.write("many.c", text);
    project.run("\"$0\" cc --sampling off -- clang-22 -O1 many.c -o many");
}

#[test]
#[ignore = "needs clang"]
fn a_hundred_targets_are_exact_over_several_runs() {
    let project = Project::new();
    build(&project, 1, "for (int k = 0; k < 100; k++) for (int n = 0; n <= k; n++) s0(k);");
    project.run("./many; ./many; ./many");
    let expected = (0..100).map(|index| (format!("f{index}"), 3 * (index + 1))).collect();
    assert_eq!(project.merge_by_llvm("default_*").targets("s0"), expected);
}

/// The first site gets a table, and the last finds none left.
#[test]
#[ignore = "needs clang"]
fn a_frequent_target_that_comes_last_is_kept_at_every_site() {
    let project = Project::new();
    let main = "for (int i = 0; i < 400; i++) {
                  for (int n = 0; n < 399 * 20; n++) s[i](n % 399);
                  for (int n = 0; n < 8000; n++) s[i](n % 4 ? n % 399 : 399);
                }
                __builtin_trap();";
    build(&project, 400, main);
    project.run("./many || true");
    let counts = project.merge("default_*");
    for site in ["s0", "s399"] {
        let (targets, total) = (counts.targets(site), 399 * 20 + 8000);
        assert_eq!(targets.values().sum::<u64>(), total);
        assert!((2000..=2000 + total / 24).contains(&targets["f399"]), "{targets:?}");
    }
}

#[test]
#[ignore = "needs clang"]
fn targets_in_a_linked_library_get_their_names() {
    let project = Project::new();
    project.0.write(
        "user.c",
        "#include <stdlib.h>
         void library_step(void), call_back(void (*)(void));
         void (*volatile pointer)(void) = library_step;
         int (*volatile outside)(void) = rand;
         void own(void) {}
         int main(void) { pointer(); outside(); call_back(own); call_back(library_step); }",
    );
    for flags in ["", "-fno-pic -no-pie"] {
        project.run(&format!(
            "rm -f default_*; cc=\"$0 cc --sampling off -- clang-22 -O2\"
             $cc -shared -fPIC library.c -o l.so; $cc {flags} user.c ./l.so -o user; ./user; ./user"
        ));
        let counts = project.merge("default_*");
        let twice = |names: [&str; 2]| names.map(|name| (name.to_owned(), 2)).into();
        assert_eq!(counts.targets("main"), twice(["library_step", "unknown"]), "{flags}");
        assert_eq!(counts.targets("call_back"), twice(["library_step", "own"]), "{flags}");
    }
}

#[test]
#[ignore = "needs clang"]
fn a_site_with_24_targets_is_not_full() {
    let project = Project::new();
    build(&project, 0, "for (int k = 0; k < 2400; k++) t[k % 24](k);");
    project.run("./many");
    project.merge("default_*");
    for profile in ["default_*", "merged.profdata"] {
        let shown = project.shell(&format!("\"$0\" types show {profile}")).quiet().text();
        assert!(shown.contains("megamorphic") && !shown.contains("LLVM_VP"), "{shown}");
    }
    project.run("\"$0\" report default_* -o page.html; ! grep -q 'ran out of room' page.html");
}
