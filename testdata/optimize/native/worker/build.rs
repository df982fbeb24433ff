//! Neither Cargo nor Make is told that the objects depend on the compiler.

use std::process::Command;

fn main() {
    let out = std::env::var("OUT_DIR").unwrap();
    // Make takes no path with a space, so it runs beside the objects.
    let sources = std::env::current_dir().unwrap();
    let mut make = Command::new("make");
    make.arg("-f").arg(sources.join("Makefile")).env("SOURCES", &sources).current_dir(&out);
    assert!(make.status().unwrap().success());
    println!("cargo::rustc-link-search=native={out}");
    println!("cargo::rustc-link-lib=static=work");
    println!("cargo::rerun-if-changed=work.c");
}
