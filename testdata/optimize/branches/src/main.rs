//! As `app.c`: each pair of arguments is a way for a process to live or end, and its rounds of work.

use std::hint::black_box;
use std::os::unix::process::CommandExt;
use std::process::{self, Command};
use std::{env, ptr, thread};

unsafe extern "C" {
    safe fn fork() -> i32;
    safe fn getuid() -> u32;
    safe fn raise(signal: i32) -> i32;
    safe fn setsid() -> i32;
    safe fn setuid(user: u32) -> i32;
    safe fn _exit(status: i32) -> !;
    fn wait(status: *mut i32) -> i32;
}

#[inline(never)]
#[unsafe(no_mangle)]
fn even() {
    black_box(2);
}

#[inline(never)]
#[unsafe(no_mangle)]
fn odd() {
    black_box(1);
}

#[inline(never)]
#[unsafe(no_mangle)]
fn before_fork() {
    black_box(4);
}

#[inline(never)]
#[unsafe(no_mangle)]
fn step(i: usize) {
    if i & 1 == 1 {
        black_box(i);
    }
    black_box([even as fn(), odd])[i & 1]();
}

fn work(rounds: usize) {
    (0..2 * rounds).for_each(step);
}

fn live(how: &str, count: &str) -> ! {
    let rounds: usize = count.parse().unwrap();
    if how.contains("daemon") && (setsid() < 0 || fork() != 0) {
        _exit(0);
    }
    if how.contains("nobody") && getuid() == 0 {
        assert_eq!(setuid(65534), 0);
    }
    if how.contains("exec") {
        let mut again = Command::new("/proc/self/exe");
        panic!("{}", again.args(["kill", count]).env_clear().current_dir("/").exec());
    }
    match how {
        "threads" => thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| work(rounds / 4));
            }
        }),
        _ => work(rounds),
    }
    match how {
        "exit" => process::exit(0),
        "abort" => process::abort(),
        "term" => _exit(raise(15)),
        "kill" => _exit(raise(9)),
        _ => _exit(0),
    }
}

fn main() {
    before_fork();
    let words: Vec<_> = env::args().skip(1).collect();
    for pair in words.chunks_exact(2) {
        if fork() == 0 {
            live(&pair[0], &pair[1]);
        }
    }
    // SAFETY: `wait` takes a null pointer.
    while unsafe { wait(ptr::null_mut()) } > 0 {}
}
