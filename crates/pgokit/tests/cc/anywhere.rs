//! Sampled code links and runs wherever fully counted code does.

use crate::project::Project;

const MODES: [&str; 2] = ["adaptive", "burst"];

/// Runs a script with `$CC` as stock instrumentation and as each kind of sampling, and checks that
/// it prints the same each time. Returns that.
#[track_caller]
fn same_as_stock(project: &Project, script: &str) -> String {
    let run = |compiler: &str| project.run(&format!("CC='{compiler} -O2'\n{script}"));
    let expected = run("clang-22 -fprofile-generate");
    for mode in MODES {
        assert_eq!(run(&format!("pgokit cc --sampling {mode} -- clang-22")), expected, "{mode}");
    }
    expected
}

#[test]
#[ignore = "needs clang-22"]
fn allocators_and_signal_handlers_in_hundreds_of_loaded_libraries() {
    let script = "$CC -fPIC -shared plugin.c -o plugin.so
                  for n in $(seq 250); do cp plugin.so copy$n.so; done
                  clang-22 -O1 -fno-builtin plugin_host.c -pthread -o host
                  LLVM_PROFILE_FILE=/dev/null ./host ./copy*.so";
    assert_eq!(same_as_stock(&Project::new(), script), "250\n");
}

#[test]
#[ignore = "needs clang-22 and its lld"]
fn fibers_raw_threads_and_a_segment_register_of_the_programs_own() {
    for flags in ["-fPIC", "-flto -fuse-ld=lld-22"] {
        let script = format!("$CC {flags} odd_threads.c -pthread -o program; ./program");
        assert_ne!(same_as_stock(&Project::new(), &script), "");
    }
}

fn write_resolver(project: &Project) {
    project.write(
        "resolver.c",
        r#"#include <stdio.h>
           int is_modern(void);
           static int old(void) { return 1; }
           static int new(void) { return 2; }
           static void *resolve(void) { return is_modern() ? new : old; }
           int chosen(void) __attribute__((ifunc("resolve")));
           int (*volatile taken)(void) = chosen;
           int main(void) { printf("%d\n", chosen() + taken()); }"#,
    );
    project.write(
        "callee.c",
        r#"static volatile int level = 3;
           __attribute__((visibility("hidden"))) int is_modern(void) {
             int odd = 0;
             for (int i = 0; i < level * 50000; i++) if (level & i) odd++;
             return odd > 0;
           }"#,
    );
}

#[test]
#[ignore = "needs clang-22 and its lld"]
fn code_that_runs_before_the_program_is_set_up() {
    let project = Project::new();
    write_resolver(&project);
    let script = "$CC -fPIC -c resolver.c callee.c
                  $CC -fno-builtin -c own_memcpy.c
                  for kind in -static -static-pie; do
                    $CC $kind resolver.o callee.o -o program; ./program
                    $CC $kind own_memcpy.o -o program; ./program >/dev/null
                  done
                  for linker in bfd lld-22; do
                    $CC -fuse-ld=$linker -shared -Wl,-z,now resolver.o callee.o -o libmain.so
                    clang-22 ./libmain.so -o program; ./program
                  done";
    assert_eq!(same_as_stock(&project, script), "4\n".repeat(4));
}

#[test]
#[ignore = "needs clang-22"]
fn objects_for_a_program_link_into_a_library_without_pgokit() {
    let project = Project::new();
    project.write("step.c", "int step(int x) { while (x > 3) x /= 3; return x; }");
    let script = "for flags in '' -fno-pic; do
                    $CC $flags -c step.c
                    clang-22 -fprofile-generate -shared -Wl,-z,text step.o -o libstep.so
                  done";
    same_as_stock(&project, script);

    project.run("pgokit cc -- clang-22 -O2 -c hello.c");
    project.run("clang-22 -fprofile-generate -shared hello.o -o libhello.so");
    project.run("clang-22 ./libhello.so -o program");
    project.assert_sampled("./program");
}

/// These links have no profile runtime, since clang may have none for their targets.
#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs clang-22, musl-tools, qemu-user and the AArch64 cross compiler"]
fn other_c_libraries_and_processors() {
    let project = Project::new();
    write_resolver(&project);
    project.write(
        "loader.c",
        r#"#include <dlfcn.h>
           int main(void) { return ((int (*)(void))dlsym(dlopen("./hello.so", RTLD_NOW), "main"))(); }"#,
    );
    let script = "$CC -c hello.c
                  musl-gcc -shared hello.o -o hello.so; musl-gcc loader.c -o loader; ./loader
                  $CC --target=aarch64-linux-gnu -c resolver.c callee.c lanes.c
                  echo 'void __llvm_profile_instrument_target(void) {}
                        void __llvm_profile_instrument_target_value(void) {}' >values.c
                  for objects in 'resolver.o callee.o values.c' lanes.o; do
                    aarch64-linux-gnu-gcc -static $objects -o program; qemu-aarch64 ./program
                  done";
    assert_eq!(same_as_stock(&project, script).lines().count(), 3);
}

#[test]
#[ignore = "needs clang-22"]
fn loops_compile_for_32_bit_processors() {
    let project = Project::new();
    project.write(
        "nest.c",
        "void visit(long);
         void nest(long n, int *cells) {
           for (long i = 0; i < n; i++) { visit(i); for (int j = 0; j < n; j++) cells[j] += i; }
         }",
    );
    for target in ["i686-linux-gnu", "x86_64-linux-gnux32", "armv7-linux-gnueabihf"] {
        project.run(&format!("pgokit cc -- clang-22 --target={target} -O2 -c nest.c"));
    }
}
