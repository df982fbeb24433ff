//! Linkers, and the kinds of library.

use crate::configuration::{assert_instrumented, tiny};
use crate::project::Project;
use testkit::harness::Expect;

#[test]
#[ignore = "needs clang-22, mold, and rustc's profiler runtime and libLLVM"]
fn the_users_linker_makes_the_program() {
    let project = tiny();
    let names = ["LLD", "mold"];
    let linker_of = |path| {
        let comment = project.command("readelf").arg("-p.comment").arg(path).succeeds().text();
        names.into_iter().find(|name| comment.contains(name))
    };
    for flags in [
        "",
        "-Clinker=clang-22",
        "-Clink-arg=-fuse-ld=mold",
        "-Clink-arg=-fuse-ld=bfd -Crelocation-model=static",
        "-Ctarget-feature=+crt-static",
    ] {
        project.pgokit_cargo("-- run").env("RUSTFLAGS", flags).succeeds();
        assert_instrumented(&project);
        project.command("cargo").arg("build").env("RUSTFLAGS", flags).succeeds();
        let plain = linker_of(project.path("target/debug/tiny"));
        assert_eq!(linker_of(project.product("debug/tiny")), plain, "{flags}");
    }

    project.write_script("tools/my-linker", "touch \"$0.ran\"; exec cc \"$@\"");
    project.write(".cargo/config.toml", "target.'cfg(unix)'.linker = 'tools/my-linker'");
    project.pgokit_cargo("-- run").succeeds();
    assert!(project.path("tools/my-linker.ran").exists());
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn a_link_too_long_for_a_command_line() {
    let project = tiny();
    // Linux takes no argument above 128 KiB, so both Cargo and rustc turn to response files.
    let script = r#"fn main() {
        println!("cargo::rustc-link-arg=-Wl{}", ",--as-needed".repeat(12_000));
    }"#;
    project.write("build.rs", script);
    project.pgokit_cargo("-- run").succeeds();
    assert_instrumented(&project);
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn only_dead_code_may_need_an_undefined_symbol() {
    let project = tiny();
    let library = "extern \"C\" { fn absent(); }
        #[inline(never)] pub fn broken() { unsafe { absent() } }
        #[inline(never)] pub fn sound() {}";
    project.write("src/lib.rs", library);
    project.write("src/main.rs", "fn main() { tiny::sound() }");
    project.pgokit_cargo("-- run").succeeds();
    assert_instrumented(&project);

    project.write("src/main.rs", "fn main() { tiny::broken() }");
    let stderr = project.pgokit_cargo("-- run").exits_with(101).stderr;
    assert!(stderr.contains("undefined") && stderr.contains("absent"), "{stderr}");
}

#[test]
#[ignore = "needs nm, and rustc's profiler runtime and libLLVM"]
fn the_unused_part_of_the_standard_library_is_left_out() {
    let project = tiny();
    project.pgokit_cargo("-- build").succeeds();
    let symbols =
        project.command("nm").arg("-C").arg(project.product("debug/tiny")).succeeds().text();
    assert!(symbols.contains("std::rt") && !symbols.contains("TcpStream"));
}

#[test]
#[cfg(target_arch = "x86_64")]
#[ignore = "needs objdump, and rustc's profiler runtime and libLLVM"]
fn each_crate_keeps_its_own_optimisation_level() {
    let project = tiny();
    let manifest = "[package]\nname = 'tiny'\nedition = '2021'\n[dependencies]\nsums.path = 'sums'";
    project.write("Cargo.toml", manifest);
    project.write("src/main.rs", "fn main() { sums::total(&[]); }");
    project.write("sums/Cargo.toml", "[package]\nname = 'sums'\nedition = '2021'");
    let library = "#[no_mangle] #[inline(never)] pub fn total(numbers: &[u32]) -> u32 {
        numbers.iter().fold(0, |total, &n| total ^ n)
    }";
    project.write("sums/src/lib.rs", library);
    // Counter updates keep rustc from vectorising, so only pgokit's uncounted copy can be.
    let is_vectorised = |program: &str, library: &str, flags: &str| {
        let mut build = project.pgokit_cargo("-- build -r");
        build.arg(format!("--config=profile.release.opt-level={program}"));
        build.arg(format!("--config=profile.release.package.sums.opt-level={library}"));
        build.env("RUSTFLAGS", flags).succeeds();
        let mut objdump = project.command("objdump");
        objdump.arg("--disassemble=total").arg(project.product("release/tiny"));
        objdump.succeeds().text().contains("pxor")
    };
    assert!(is_vectorised("1", "3", ""));
    assert!(!is_vectorised("3", "1", ""));
    assert!(!is_vectorised("3", "3", "-Cno-vectorize-loops"));
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn a_crate_that_rustc_compiles_to_machine_code_stays_fully_counted() {
    let project = tiny();
    let library = "#![no_builtins]
        #[inline(never)] pub fn hot(n: u32) { std::hint::black_box(n); }";
    project.write("src/lib.rs", library);
    project.write("src/main.rs", "fn main() { (0..1_000_003).for_each(tiny::hot) }");
    project.pgokit_cargo("-- run -r").succeeds();
    assert_eq!(project.collect("tiny.profdata").of("4tiny3hot"), 1_000_003);
}

#[test]
#[ignore = "needs a C compiler, and rustc's profiler runtime and libLLVM"]
fn dynamic_and_static_libraries() {
    let project = Project::new("libraries");
    let check = |stdout: String| {
        assert_eq!(stdout, "4000000\n");
        project.collect("library.profdata").assert_estimates("6common3hot", 3_000_000);
    };
    check(project.pgokit_cargo("-- run -r").succeeds().text());

    for lto in ["false", "'thin'"] {
        let words = format!("-- build -r -p archive --config profile.release.lto={lto}");
        project.pgokit_cargo(&words).succeeds();
        for library in ["release/libarchive.a", "release/libarchive.so"] {
            let mut cc = project.command("cc");
            cc.args(["caller.c", "-o", "caller"]).arg(project.product(library));
            // As with rustc's own instrumentation, the final link must ask for the runtime.
            cc.args(library.ends_with(".a").then_some("-u__llvm_profile_runtime")).succeeds();
            check(project.command(project.path("caller")).succeeds().text());
        }
    }
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn llvms_options_reach_each_crate_and_its_messages_come_back() {
    let project = tiny();
    let function = |name| {
        format!(
            "#[inline(never)] pub fn {name}(numbers: &[u32]) -> u32 {{
               numbers.iter().fold(0, |total, &n| total ^ n)
             }}"
        )
    };
    project.write("src/lib.rs", &function("total"));
    let main = "fn main() {
        let numbers = std::hint::black_box(&[1][..]);
        std::hint::black_box(tiny::total(numbers) + own(numbers));
    }";
    project.write("src/main.rs", &(function("own") + main));
    let flags = "-Cremark=loop-vectorize -Cllvm-args=-force-vector-width=32";
    let stderr = project.pgokit_cargo("-- build -r").env("RUSTFLAGS", flags).succeeds().stderr;
    assert_eq!(stderr.matches("vectorized loop (vectorization width: 32").count(), 2, "{stderr}");
    assert!(!stderr.contains("inlined into"), "{stderr}");

    project.write(
        "src/main.rs",
        "fn main() { unsafe { std::arch::asm!(\".warning \\\"late\\\"\") } }",
    );
    let stderr = project.pgokit_cargo("-- build -r").succeeds().stderr;
    assert_eq!(stderr.matches("warning: ").count(), 1, "{stderr}");
}

#[test]
#[ignore = "needs rustc's profiler runtime and libLLVM"]
fn codegen_units_may_use_the_same_label() {
    let project = tiny();
    let module = |name: &str, number: u32| {
        format!(
            r#"mod {name} {{
                 std::arch::global_asm!(
                   ".pushsection .data; .balign 8",
                   "text: .asciz \"text: {number}\"",
                   ".globl {name}; {name}: .Lstart: .quad text; .quad .Lstart",
                   ".popsection",
                 );
                 extern "C" {{ static {name}: *const std::ffi::c_char; }}
                 pub fn show() {{ print!("{{:?}}", unsafe {{ std::ffi::CStr::from_ptr({name}) }}) }}
               }}"#
        )
    };
    let main = "fn main() { one::show(); two::show() }";
    project.write("src/main.rs", &(module("one", 1) + &module("two", 2) + main));
    assert_eq!(project.pgokit_cargo("-- run").succeeds().text(), r#""text: 1""text: 2""#);
}
