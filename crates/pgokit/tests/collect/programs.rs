//! Real programs, which open, close and map their profiles in ways of their own.

use crate::{Running, Scratch, assert_is_merge, files_in, scratch, wait_until};

const LIBRARY: &str = "int odd(int n) { return n % 2 ? 1 : 0; }";
const PROGRAM: &str = r#"
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
int odd(int);
__attribute__((noinline)) int step(int n) { return odd(n); }
int main(int argc, char **argv) {
    for (int n = atoi(argv[1]); n > 0; n--) step(n);
    if (argc == 2) return fork() ? wait(0) < 0 : 0;
    fclose(fopen("ready", "w"));
    for (int n = 0; n < 6000 && access(argv[2], F_OK); n++) usleep(10000);
    step(0);
    raise(SIGKILL);
}"#;

fn build(flags: &str) -> Scratch {
    let scratch = scratch();
    scratch.write("odd.c", LIBRARY).write("app.c", PROGRAM);
    let clang = format!("clang-22 -fprofile-instr-generate {flags}");
    let script =
        format!("{clang} -shared -fPIC odd.c -o libodd.so && {clang} app.c ./libodd.so -o app");
    scratch.shell(&script).ok();
    scratch
}

#[track_caller]
fn assert_steps(scratch: &Scratch, count: u32) {
    for function in ["step", "odd"] {
        let shown = scratch.run(&format!("show out --function {function}")).ok().text();
        assert!(shown.contains(&format!("Function count: {count}\n")), "{shown}");
    }
}

#[test]
#[ignore = "needs clang 22"]
fn parallel_runs_with_libraries_and_children_equal_a_merge_of_all() {
    let scratch = build("");
    scratch.write("suite", "seq 150 | xargs -P 4 -n 1 ./app");
    scratch.shell("LLVM_PROFILE_FILE=all/%p-%m.profraw sh suite").ok();
    scratch.run("collect -o out -- sh suite").warns(&["merged"]);
    assert_is_merge(&scratch, "out", "all");
    // A child starts with its parent's counts.
    assert_steps(&scratch, 150 * 151);
}

#[test]
#[ignore = "needs clang 22"]
fn a_temporal_program_that_forks_keeps_the_counts_of_both() {
    let scratch = build("-fno-profile-instr-generate -fprofile-generate -ftemporal-profile");
    scratch.shell("LLVM_PROFILE_FILE=all/%p.profraw ./app 5").quiet();
    scratch.shell(r#""$0" collect -o out -- ./app 5"#).ok();
    let counts =
        |profile| scratch.run(&format!("show --all-functions --counts {profile}")).ok().text();
    scratch.run("merge all -o direct").ok();
    assert_eq!(counts("out"), counts("direct"));
    assert!(counts("out").contains("[10]"), "{}", counts("out"));
    scratch.run("collect -o out --pattern=fixed -- ./app 5").fails(&["%p or %m"]);
}

#[test]
#[ignore = "needs clang 22"]
fn with_the_runtime_of_pgokit_a_killed_program_and_a_child_count_once() {
    let scratch = scratch();
    scratch.write("odd.c", LIBRARY).write("app.c", PROGRAM);
    let build = r#"XDG_CACHE_HOME=$PWD "$0" cc --sampling off -- clang-22 odd.c app.c -o app"#;
    scratch.shell(build).ok();
    let suite = "./app 5; (sleep 0.2; ./app 20) & ./app 100 app.c; true";
    scratch.shell(&format!(r#""$0" collect -o out --wait 60 -- sh -c '{suite}'"#)).ok();
    let shown = scratch.run("show out --function step --counts").ok().text();
    assert!(shown.contains("[126]"), "{shown}");
}

#[test]
#[ignore = "needs clang 22"]
fn a_mapped_file_is_left_until_its_program_has_ended() {
    let scratch = build("-mllvm -runtime-counter-relocation");
    let ran = scratch.shell(r#""$0" collect -o out --pattern=%c%p-%m.profraw -- ./app 5 app.c"#);
    assert_eq!(ran.code, Some(137), "{}", ran.stderr);
    assert_steps(&scratch, 6);

    scratch.shell("rm out ready").ok();
    let script = "LLVM_PROFILE_FILE=drop/%c%m.profraw exec ./app 8 stop";
    let mut shell = std::process::Command::new("sh");
    let mut app =
        Running(shell.args(["-c", script]).current_dir(scratch.path("")).spawn().unwrap());
    wait_until(|| scratch.path("ready").exists());
    let once = "collect --watch drop -o out --once";
    scratch.run(once).warns(&["left with 1 more, since it is still being written"]);
    assert!(!scratch.path("out").exists());
    scratch.write("stop", "");
    app.0.wait().unwrap();
    scratch.run(once).warns(&["added 2 profiles"]);
    assert_steps(&scratch, 9);
    assert!(files_in(&scratch, "drop").is_empty());
}

#[test]
#[ignore = "needs clang 22, setpriv and root"]
fn a_program_that_is_started_as_another_user_is_counted() {
    let scratch = build("");
    let suite = r#"nobody="setpriv --reuid 65534 --regid 65534 --clear-groups"
        folder="${LLVM_PROFILE_FILE%/*}"
        test -d "$folder/.pgokit-collect" && $nobody ./app 5 && ! $nobody ls "${folder%/*}" &&
            ! $nobody mv "$folder/.pgokit-collect" "$folder/moved""#;
    scratch.write("suite", suite);
    scratch.shell(r#"chmod 755 . && "$0" collect -o out -- sh suite"#).ok();
    // A child starts with its parent's counts.
    assert_steps(&scratch, 10);
}
