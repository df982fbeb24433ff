//! `tree.c`, in Rust.

use std::hint::black_box;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::process::Command;
use std::{env, fs, ptr};

unsafe extern "C" {
    safe fn fork() -> i32;
    safe fn raise(signal: i32) -> i32;
    safe fn _exit(status: i32) -> !;
    fn wait(status: *mut i32) -> i32;
}

#[unsafe(no_mangle)]
#[inline(never)]
pub fn even() {
    black_box(2);
}

#[unsafe(no_mangle)]
#[inline(never)]
pub fn odd() {
    black_box(1u64);
}

fn below(state: &mut u64, bound: u64) -> u64 {
    *state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
    (*state >> 33) % bound
}

#[unsafe(no_mangle)]
#[inline(never)]
pub fn work(state: &mut u64, log: &str) {
    let mut calls = [0; 2];
    for _ in 0..below(state, 200_000) {
        let which = usize::from(below(state, 3) == 0);
        black_box([even, odd][which])();
        calls[which] += 1;
    }
    let mut file = fs::File::options().append(true).create(true).open(log).unwrap();
    file.write_all(format!("{} {}\n", calls[0], calls[1]).as_bytes()).unwrap();
}

fn main() {
    let words: Vec<String> = env::args().collect();
    let (mut state, mut depth): (u64, u32) = (words[1].parse().unwrap(), words[2].parse().unwrap());
    let mut is_root = env::var_os("TREE_ROOT").is_some();
    work(&mut state, &words[3]);
    let mut left = if depth > 0 { 3 } else { 0 };
    while left > 0 {
        left -= 1;
        let seed = below(&mut state, 1 << 30);
        if fork() != 0 {
            continue;
        }
        (state, is_root, depth) = (seed, false, depth - 1);
        left = if depth > 0 { 1 + below(&mut state, 3) } else { 0 };
        work(&mut state, &words[3]);
        if below(&mut state, 4) == 0 {
            let numbers = [(seed + 1).to_string(), depth.to_string()];
            let error =
                Command::new(&words[0]).args(numbers).arg(&words[3]).env_remove("TREE_ROOT").exec();
            panic!("{error}");
        }
    }
    work(&mut state, &words[3]);
    // SAFETY: a null pointer asks for no status.
    while unsafe { wait(ptr::null_mut()) } > 0 {}
    match if is_root { 0 } else { below(&mut state, 5) } {
        0 => {}
        1 => _exit(0),
        2 => std::process::abort(),
        3 => drop(raise(9)),
        _ => drop(raise(15)),
    }
}
