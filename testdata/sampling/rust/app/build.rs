//! Tries the compiler out through Cargo's wrapper, as autocfg and anyhow do.

use std::process::Command;
use std::{env, fs};

fn main() {
    let variable = |name| env::var(name).unwrap();
    let out = variable("OUT_DIR");
    fs::write(format!("{out}/probe.rs"), "fn main() {}").unwrap();
    let wrapper = env::var("RUSTC_WRAPPER").ok().filter(|wrapper| !wrapper.is_empty());
    let built = Command::new(wrapper.as_deref().unwrap_or("env"))
        .args([&variable("RUSTC"), "--crate-name=probe", "--emit=dep-info,link"])
        .args(["--target", &variable("TARGET"), "--out-dir", &out, &format!("{out}/probe.rs")])
        .status();
    assert!(built.unwrap().success());
    assert!(Command::new(format!("{out}/probe")).status().unwrap().success());
    println!("cargo::rerun-if-changed=build.rs");
}
