//! Sampled code runs wherever fully counted code does.

use crate::project::Project;
use testkit::harness::Expect;

/// The host enters the library for the first time from a signal handler, with `malloc` forbidden.
const HOST: &str = r#"
    #include <dlfcn.h>
    #include <pthread.h>
    #include <signal.h>
    #include <stdio.h>
    #include <stdlib.h>
    void *__libc_malloc(size_t);
    static volatile int forbidden;
    void *malloc(size_t size) { if (forbidden) abort(); return __libc_malloc(size); }
    static void *interrupted(void *unused) { forbidden = 1; raise(SIGUSR1); forbidden = 0; return unused; }
    int main(int count, char **words) {
        void *library = dlopen(words[1], RTLD_NOW);
        signal(SIGUSR1, dlsym(library, "on_signal"));
        pthread_t thread;
        pthread_create(&thread, NULL, interrupted, NULL);
        pthread_join(thread, NULL);
        printf("%d\n", *(int *)dlsym(library, "SIGNALS"));
    }"#;

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn a_signal_handler_in_a_loaded_cdylib_allocates_nothing() {
    let project = Project::empty();
    let manifest = "[package]\nname = 'plugin'\nedition = '2024'\n[workspace]\n";
    project.write("Cargo.toml", &format!("{manifest}[lib]\ncrate-type = ['cdylib']\n"));
    project.write(
        "src/lib.rs",
        r#"use std::sync::atomic::{AtomicI32, Ordering};
           #[unsafe(no_mangle)]
           pub static SIGNALS: AtomicI32 = AtomicI32::new(0);
           #[unsafe(no_mangle)]
           pub extern "C" fn on_signal(number: i32) {
               if number > 0 { SIGNALS.fetch_add(1, Ordering::Relaxed); }
           }"#,
    );
    project.write("host.c", HOST);
    project.command("cc").args(["-fno-builtin", "host.c", "-pthread", "-o", "host"]).succeeds();
    for mode in ["adaptive", "burst"] {
        project.pgokit_cargo(&format!("--sampling {mode} -- build --release")).succeeds();
        let mut host = project.command(project.path("host"));
        assert_eq!(host.arg(project.product("release/libplugin.so")).succeeds().text(), "1\n");
    }
}
