//! Bundles C code into the rlib: one archive that is searched, and one that is linked whole.

use std::env;
use std::process::Command;

fn main() {
    let out = env::var("OUT_DIR").unwrap();
    for (name, kind) in [("apply", "static"), ("unreferenced", "static:+whole-archive")] {
        let (source, object) = (format!("native/{name}.c"), format!("{out}/{name}.o"));
        let run = |program, words: &[&str]| Command::new(program).args(words).status().unwrap();
        assert!(run("cc", &["-O1", "-fPIC", "-c", &source, "-o", &object]).success());
        assert!(run("ar", &["rcs", &format!("{out}/lib{name}.a"), &object]).success());
        println!("cargo::rustc-link-lib={kind}={name}");
    }
    println!("cargo::rustc-link-search=native={out}");
    println!("cargo::rerun-if-changed=native");
}
