//! `optimize` gets the counts of processes that a harness or a server makes hard to reach.

use crate::project::{Project, TRAINED};
use testkit::harness::Ran;

/// Stops before the build with the profile, which would lack the runtime's functions.
const FLAGS: &str = "--phase instrument,train,merge --bin steps \
                     --build '$CC -O2 steps.c -o steps && $CC -O2 -shared -fPIC library.c -o l.so'";

fn train(project: &Project, command: &str) -> Ran {
    project.0.write("train.sh", command);
    project.shell(&format!("\"$0\" optimize {FLAGS} --train 'sh -e train.sh {{bin}}'"))
}

#[test]
#[ignore = "needs clang"]
fn no_environment_or_folder_hides_a_process() {
    let project = Project::new();
    let script = r#"
        env -i "$1" 1 kill || true
        mkdir elsewhere; (cd elsewhere; LLVM_PROFILE_FILE=own.profraw "$1" 20 name other.profraw)
        "$1" 300 exec 4000 end
        "$1" daemon close shell 'sleep 0.3' 50000
        (sleep 0.3; "$1" 600000 write reset 7000000 dump) &
    "#;
    let ran = train(&project, script).ok();
    assert_eq!(ran.stderr.matches("training").count(), 1, "{}", ran.stderr);
    project.read(TRAINED).assert_steps(7_654_321);
    assert_eq!(project.run("find . -name '*.profraw' ! -path './.pgokit/raw/*'"), "");
    assert_eq!(project.run("find . -perm -o+w ! -type l"), "");
}

#[test]
#[ignore = "needs clang"]
fn another_user_counts_without_entering_the_project() {
    let project = Project::new();
    // Only root can change user. Anyone else gets the same counts from the same commands.
    let script = r#"
        chmod 700 .
        "$1" 1 fork nobody close 20 fork 300 kill end 1000 exec 4000 end 50000
        "$1" shell 'awk "/pgokit.*counts/ { print \$6 }" /proc/$PPID/maps > mapped'
    "#;
    train(&project, script).ok();
    // The second "end" is the first one's for the outermost parent, so 1000 and 4000 run twice.
    project.read(TRAINED).assert_steps(10_321);
    assert_eq!(project.run("for file in $(cat mapped); do ! test -e $file; done"), "");
}

#[test]
#[ignore = "needs clang"]
fn a_closed_library_keeps_its_counts_and_names() {
    let project = Project::new();
    train(&project, r#""$1" library ./l.so fork library ./l.so kill end library ./l.so"#).ok();
    let counts = project.read(TRAINED);
    assert_eq!(counts.of("library_step"), 21);
    assert_eq!(counts.targets("repeat")["library_step"], 21);
    assert_eq!(counts.targets("call_back")["step"], 3);
}

#[test]
#[ignore = "needs clang"]
fn a_loop_that_a_signal_ends_has_its_counts() {
    let project = Project::new();
    train(&project, r#""$1" alarm spin || true"#).ok();
    assert!(project.read(TRAINED).of("spin") > 1000);
}

#[test]
#[ignore = "needs clang"]
fn a_process_that_cannot_count_ends_the_run() {
    let project = Project::new();
    train(&project, r#""$1" 5; ulimit -f 1; "$1" 5"#).ok();
    project.read(TRAINED).assert_steps(10);
    train(&project, r#"ulimit -f 1; "$1" 5"#).fails(&["could not count in", "File too large"]);
}

/// The kernel's count of its victims is replaced by a file, in a mount namespace of the test's own.
#[test]
#[ignore = "needs clang and unshare"]
fn the_out_of_memory_killer_is_no_deliberate_stop() {
    let project = Project::new();
    let script = |command: &str| {
        project.0.write("vmstat", "oom_kill 4\n");
        project.0.write(
            "run.sh",
            format!(
                "mount --bind vmstat /proc/vmstat; \"$1\" optimize {FLAGS} --train '{command}'"
            ),
        );
        project.shell("unshare --map-root-user --mount sh -e run.sh \"$0\"")
    };
    script("{bin} 5 kill").warns(&["deliberate stop"]);
    script("echo oom_kill 5 > vmstat; {bin} 5 kill").fails(&["out-of-memory killer"]);
}

#[test]
#[ignore = "needs clang 16 and 22"]
fn code_of_two_raw_versions_is_refused_before_training() {
    let project = Project::new();
    project.run("clang-16 -O2 -fprofile-generate -c library.c; ar rc libold.a library.o");
    let optimize = |inputs: &str| {
        let build = format!("--build '$CC -O2 -u call_back tree.c {inputs} -o tree' --bin tree");
        project.shell(&format!("\"$0\" optimize {build} --train 'touch trained; {{bin}}'"))
    };
    optimize("libold.a").fails(&["incompatible profile runtimes", "8 in", "libold.a"]);
    // A name that pgokit does not look into leaves only the program to tell.
    project.run("clang-16 -O2 -fprofile-generate -c library.c -o old.obj");
    optimize("old.obj").fails(&["incompatible profile runtimes"]);
    assert!(!project.0.path("trained").exists());
}

#[test]
#[ignore = "needs clang and unshare"]
fn a_library_that_is_opened_after_chroot_counts_or_ends_the_run() {
    let project = Project::new();
    let jailed = |steps: &str| {
        train(&project, &format!("unshare --map-root-user \"$1\" root . {steps} library /l.so"))
    };
    jailed("").ok();
    assert_eq!(project.read(TRAINED).targets("repeat")["library_step"], 7);
    assert_eq!(project.run("find . -name '*.profraw' ! -path './.pgokit/raw/*'"), "");
    jailed("close").fails(&["could not count in"]);
}

#[test]
#[ignore = "needs clang"]
fn a_librarys_destructor_still_counts_in_the_program() {
    let project = Project::new();
    let library = "void (*last)(void); __attribute__((destructor)) void bye(void) { last(); }";
    let program = "extern void (*last)(void); void step(void) {} void (*volatile to)(void) = step;
                   void repeat(void) { to(); } int main(void) { last = repeat; }";
    project.0.write("late.c", library).write("early.c", program);
    let build = "$CC -O2 -shared -fPIC late.c -o late.so && $CC -O2 early.c ./late.so -o early";
    project.run(&format!("\"$0\" optimize --build '{build}' --bin early --train '{{bin}}'"));
    project.read(TRAINED).assert_steps(1);
}

#[test]
#[ignore = "needs GCC"]
fn sources_of_one_name_in_one_gcc_command_each_get_their_counts() {
    let project = Project::new();
    project.run(
        "mkdir a b
         echo 'int odd(int n) { return n % 2 ? n * 3 : 1; }' > a/x.c
         echo 'int odd(int); int main(int n, char **v) { while (n < 99) odd(n++); }' > b/x.c",
    );
    let flags = "--build '$CC -O2 a/x.c b/x.c -o app' --bin app --train '{bin}' --min-match 100";
    project.run(&format!("CC=gcc \"$0\" optimize {flags}"));
    assert_eq!(project.run("LC_ALL=C ls .pgokit/raw | grep gcda"), "app-x.2.gcda\napp-x.gcda\n");
}
