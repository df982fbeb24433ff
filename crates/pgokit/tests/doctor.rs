//! `pgokit doctor`, with a `PATH` of mock tools and with the real ones.
#![cfg(unix)]

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder whose `bin` is all of `PATH`.
struct Machine(TempDir);

impl Machine {
    fn new() -> Self {
        Self(tempfile::tempdir().expect("a temporary folder"))
    }

    fn path(&self, name: &str) -> PathBuf {
        let path = self.0.path().canonicalize().expect("the folder exists").join(name);
        fs::create_dir_all(path.parent().expect("a parent")).expect("a writable folder");
        path
    }

    /// Each mock first reads its input, which would block if that were the test's open pipe.
    fn tool(&self, name: &str, script: &str) -> PathBuf {
        let path = self.path(name);
        testkit::write_script(&path, &format!("read -r _\n{script}")).expect("a script");
        path
    }

    fn clang(&self, name: &str, release: u32, link: &str) -> PathBuf {
        let script = format!(
            r#"for last; do :; done
            case "$*" in
              --version) echo 'clang version {release}.1.0';;
              *-emit-llvm*) echo '@__llvm_profile_raw_version = constant i64 72057594037927944' >"$last";;
              *) {link};;
            esac"#
        );
        self.tool(&format!("bin/{name}"), &script)
    }

    fn gcc(&self, name: &str, release: u32) -> PathBuf {
        let script = format!(
            r#"case "$1" in
              --version) echo '{name} {release}.2.0'; echo 'Free Software Foundation';;
              -dumpfullversion) echo {release}.2.0;;
            esac"#
        );
        self.tool(&format!("bin/{name}"), &script)
    }

    fn text(&self, cc: &str, flags: &[&str]) -> String {
        doctor(pgokit().env_clear().env("PATH", self.path("bin")).env("CC", cc).args(flags))
    }

    fn json(&self, cc: &str) -> Value {
        serde_json::from_str(&self.text(cc, &["--format", "json"])).expect("JSON")
    }
}

fn pgokit() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_pgokit"));
    command.arg("doctor");
    command
}

fn doctor(command: &mut Command) -> String {
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().expect("it starts");
    let _held_open = child.stdin.take();
    let output = child.wait_with_output().expect("it ends");
    assert!(output.status.success());
    String::from_utf8(output.stdout).expect("UTF-8")
}

fn column(list: &Value, field: &str) -> Value {
    list.as_array().expect("a list").iter().map(|item| item[field].clone()).collect()
}

fn remedy<'a>(report: &'a Value, name: &str) -> Option<&'a str> {
    report["missing"].as_array()?.iter().find(|item| item["name"] == name)?["remedy"].as_str()
}

#[test]
fn an_empty_machine_is_told_what_to_install() {
    let machine = Machine::new();
    let report = machine.json("");
    let names = json!(["rustc", "cargo", "clang", "llvm-bolt", "perf", "java"]);
    assert_eq!(column(&report["missing"], "name"), names);
    assert_eq!(report["optimize"], json!({ "c_compiler": null, "clang": null, "llvm_bolt": null }));
    let text = machine.text("", &[]);
    for words in ["rustup", "apt install clang-", "apt install bolt-", "linux-perf", "jdk"] {
        assert!(text.contains(words), "{text}");
    }
}

#[test]
fn each_clang_is_tried_and_the_newest_is_chosen() {
    let machine = Machine::new();
    let ancient = machine.clang("clang-9", 9, "true");
    let old = machine.clang("clang-15", 15, "echo 'ld: no libclang_rt.profile.a' >&2; exit 1");
    let new = machine.clang("clang-16", 16, "true");
    machine.tool("bin/clang-format", "exit 1");
    let report = machine.json("");
    let compilers = &report["compilers"];
    assert_eq!(column(compilers, "path"), json!([new, old, ancient]));
    assert_eq!(column(compilers, "llvm"), json!([16, 15, null]));
    assert_eq!(column(compilers, "raw_version"), json!([8, 8, null]));
    assert_eq!(column(compilers, "indexed_version"), json!([9, 8, null]));
    assert_eq!(column(compilers, "runtime"), json!([true, false, false]));
    assert_eq!(compilers[1]["runtime_problem"], "ld: no libclang_rt.profile.a");
    assert_eq!(compilers[2]["problem"], "it is built on LLVM 9");
    assert_eq!(report["optimize"]["clang"], json!(new));
    assert_eq!(remedy(&report, "profile-runtime"), Some("apt install libclang-rt-15-dev"));
    assert_eq!(remedy(&report, "clang"), None);
}

#[test]
fn cc_comes_first_even_if_it_is_unusable() {
    let machine = Machine::new();
    let [old, new] = [15, 16].map(|n| machine.clang(&format!("clang-{n}"), n, "true"));
    let gcc = machine.gcc("old-gcc", 9);
    for cc in ["clang-15", "ccache clang-15 -m64"] {
        assert_eq!(column(&machine.json(cc)["compilers"], "path"), json!([old, new]));
    }
    for (cc, path, problem) in
        [("old-gcc", &*gcc, "it is GCC 9"), ("gone", Path::new("gone"), "cannot run")]
    {
        let report = machine.json(cc);
        assert_eq!(report["optimize"]["c_compiler"], json!(path));
        assert_eq!(remedy(&report, "clang"), Some(&*format!("set CC={}", new.display())));
        assert!(machine.text(cc, &[]).contains(&format!("unusable: {problem}")));
    }
}

#[test]
fn the_default_compiler_is_chosen_before_any_clang() {
    let machine = Machine::new();
    let cc = machine.gcc("cc", 12);
    symlink(&cc, machine.path("bin/gcc")).expect("a link");
    assert!(remedy(&machine.json(""), "clang").is_some_and(|it| it.contains("apt install clang-")));
    let clang = machine.clang("clang-16", 16, "true");
    let report = machine.json("");
    assert_eq!(column(&report["compilers"], "path"), json!([cc, clang]));
    assert_eq!(column(&report["compilers"], "kind"), json!(["gcc", "clang"]));
    assert_eq!(report["optimize"]["c_compiler"], json!(cc));
    assert_eq!(remedy(&report, "clang"), None);
}

#[test]
fn doctor_and_optimize_choose_the_same_compiler() {
    let machine = Machine::new();
    let old = machine.clang("clang++-15", 15, "true");
    let new = machine.clang("clang-16", 16, "true");
    let gcc = machine.gcc("my-g++", 12);
    let quoted = machine.clang("my clang", 16, "true");
    symlink("/bin/sh", machine.path("bin/sh")).expect("a link");
    for (cc, cxx, chosen, refusal) in [
        ("", "", &new, None),
        ("", "clang++-15", &old, None),
        ("ccache 'my clang' -m64", "", &quoted, None),
        ("", "my-g++", &gcc, None),
        ("clang-16", "my-g++", &new, Some("different profile formats")),
        ("clang-16", "clang++-15", &new, Some("different profile formats")),
    ] {
        let set_up = |mut command: Command| {
            command.env_clear().env("PATH", machine.path("bin")).env("CC", cc).env("CXX", cxx);
            command.current_dir(machine.path("."));
            command
        };
        let text = doctor(set_up(pgokit()).args(["--format", "json"]));
        let report: Value = serde_json::from_str(&text).expect("JSON");
        assert_eq!(report["optimize"]["c_compiler"], json!(chosen), "{cc} {cxx}");
        assert_eq!(
            remedy(&report, "clang").is_some_and(|it| it.contains("CXX")),
            refusal.is_some()
        );

        let mut optimize = set_up(Command::new(env!("CARGO_BIN_EXE_pgokit")));
        optimize.args(["optimize", "--phase=instrument", "--bin=app", "--build=$CC -cc1"]);
        let said = optimize.env("PGOKIT_LOG", "debug").output().expect("it starts").stderr;
        let said = String::from_utf8(said).expect("UTF-8");
        let ran_chosen = |line: &str| {
            line.contains(&format!("running {chosen:?}")) && line.ends_with("\"-cc1\"")
        };
        assert!(refusal.map_or(said.lines().any(ran_chosen), |it| said.contains(it)), "{said}");
    }
}

#[test]
fn rustc_is_the_one_in_the_configuration_of_cargo() {
    let machine = Machine::new();
    machine.tool("bin/rustc", "exit 1");
    let other = machine.tool("other/rustc", "exit 1");
    fs::write(machine.path(".cargo/config.toml"), "build.rustc = 'other/rustc'").expect("a file");
    let mut command = pgokit();
    command.env_clear().env("PATH", machine.path("bin")).current_dir(machine.path("."));
    assert!(doctor(&mut command).contains(&format!("{}: no version", other.display())));
}

#[test]
fn a_rustc_says_why_it_cannot_link_or_sample() {
    let machine = Machine::new();
    let script = r#"case "$1" in
        --version) echo 'rustc 1.75.0';;
        -vV) printf 'host: x86_64-unknown-linux-gnu\nLLVM version: 17.0.6\n';;
        --print=cfg) echo unix;;
        *) echo 'error: no profiler_builtins' >&2; exit 1;;
    esac"#;
    machine.tool("bin/rustc", script);
    let report = machine.json("");
    let rustc = &report["compilers"][0];
    assert_eq!([&rustc["llvm"], &rustc["indexed_version"]], [17, 10]);
    assert_eq!(rustc["runtime_problem"], "no profiler_builtins");
    assert!(rustc["sampling_problem"].to_string().contains("LLVM 17.0.6"));
    assert!(remedy(&report, "profile-runtime").is_some_and(|text| text.contains("rustup")));
}

#[test]
fn the_runtime_of_bolt_is_in_its_own_tree() {
    let machine = Machine::new();
    let real = machine.tool("llvm/bin/llvm-bolt", "echo 'Debian LLVM version 19.1.7'");
    let link = machine.path("bin/llvm-bolt-19");
    symlink(real, &link).expect("a link");
    assert_eq!(
        machine.json("")["llvm_bolt"],
        json!([{ "path": link, "llvm": 19, "runtime": null }])
    );

    let runtime = machine.path("llvm/lib/libbolt_rt_instr.a");
    fs::write(&runtime, "").expect("a file");
    let report = machine.json("");
    assert_eq!(report["llvm_bolt"], json!([{ "path": link, "llvm": 19, "runtime": runtime }]));
    assert_eq!(report["optimize"]["llvm_bolt"], json!(link));
    assert_eq!(remedy(&report, "llvm-bolt"), None);

    machine.tool("bin/llvm-bolt", "exit 1");
    assert!(remedy(&machine.json(""), "llvm-bolt").is_some_and(|text| text.contains("repair")));
}

#[test]
fn other_tools_must_run() {
    let machine = Machine::new();
    machine.tool("bin/cargo", "exit 1");
    machine.tool("bin/java", "printf 'Picked up JAVA_TOOL_OPTIONS: -Xmx1g\\nopenjdk 17\\n' >&2");
    for samples in [true, false] {
        machine.tool(
            "bin/perf",
            &format!(r#"echo 'perf version 6'; [ "$1" != record ] || {samples}"#),
        );
        let report = machine.json("");
        assert_eq!(report["perf"]["branch_sampling"], samples);
        assert_eq!(remedy(&report, "branch-sampling").is_none(), samples);
        assert_eq!(report["java"]["version"], "openjdk 17");
        assert!(report["cargo"].is_null() && remedy(&report, "cargo").is_some());
    }
}

#[test]
#[ignore = "needs clang 16, 19 and 22 with their runtimes, and BOLT 22"]
fn real_compilers_show_their_versions() {
    let text = doctor(pgokit().env_remove("CC").args(["--format", "json"]));
    let report: Value = serde_json::from_str(&text).expect("JSON");
    let compilers = report["compilers"].as_array().expect("a list");
    for (llvm, raw, indexed, sampling) in
        [(16, 8, 9, false), (19, 10, 12, true), (22, 10, 13, true)]
    {
        let clang = compilers.iter().find(|c| c["kind"] == "clang" && c["llvm"] == llvm);
        let clang = clang.expect("each clang is found");
        assert_eq!([&clang["raw_version"], &clang["indexed_version"]], [raw, indexed]);
        assert_eq!([&clang["runtime"], &clang["sampling"]], [true, sampling], "{clang}");
    }
    let rustc = &compilers[0];
    assert_eq!(rustc["kind"], "rustc");
    assert!(rustc["raw_version"].is_u64() && rustc["runtime"] == true, "{rustc}");
    assert!(report["llvm_bolt"][0]["runtime"].is_string());
}
