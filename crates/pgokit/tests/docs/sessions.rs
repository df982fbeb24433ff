//! The commands of the README and of the guide work as typed, and print what is shown.
//!
//! The commands of a page run in one shell, in a copy of `examples`.

use std::fmt::Write;
use std::fs;
use std::path::Path;
use std::process::Command;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};
use testkit::harness::{Expect, PGOKIT, Scratch};

use crate::{read, root};

/// This would make a release build and change the user's home folder, so it is only checked.
const INSTALL: &str = "cargo install --locked --path ";
/// This is what runs these tests.
const TEST: &str = "cargo xtask test";

/// A command, and the lines of its output that the page shows.
struct Step {
    command: String,
    shown: Vec<String>,
}

/// The steps in a page's code blocks of the given languages. In a `console` block a command follows
/// `$ `, and in an `sh` block every line is one.
fn steps(page: &str, languages: &[&str]) -> Vec<Step> {
    let (text, mut steps) = (read(page), Vec::<Step>::new());
    let mut events = Parser::new(&text);
    while let Some(event) = events.next() {
        if let Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(language))) = event
            && languages.contains(&&*language)
            && let Some(Event::Text(block)) = events.next()
        {
            let prompt = if &*language == "console" { "$ " } else { "" };
            for line in block.replace("\\\n", "").lines() {
                match line.strip_prefix(prompt) {
                    Some(command) => steps.push(Step { command: command.into(), shown: vec![] }),
                    None => steps.last_mut().unwrap().shown.push(line.into()),
                }
            }
        }
    }
    steps
}

/// A line without what varies between machines: its numbers, and the padding around them.
fn outline(line: &str) -> String {
    let words = line.split_whitespace().map(|word| word.replace(char::is_numeric, ""));
    words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ")
}

/// Runs the steps, and fails unless each succeeds and prints its lines in their order.
fn follow(steps: &[Step]) {
    assert!(!steps.is_empty());
    let scratch = Scratch::new();
    Command::new("cp").arg("-R").arg(root().join("examples")).arg(scratch.path("")).succeeds();
    fs::create_dir(scratch.path("output")).unwrap();
    // A server must not outlive a step that fails.
    let mut script = String::from("trap 'jobs -p | xargs -r kill' EXIT\n");
    for (index, step) in steps.iter().enumerate() {
        let log = format!("\"$0/output/{index}\"");
        let command = &step.command;
        writeln!(script, "{{ {command}\n}} >{log} 2>&1 || {{ cat {log} >&2; exit 1; }}").unwrap();
    }
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    let folder = Path::new(*PGOKIT).parent().unwrap().to_owned();
    let path = std::env::join_paths([folder].into_iter().chain(std::env::split_paths(&inherited)));
    let mut shell = Command::new("bash");
    shell.args(["-c", &script]).arg(scratch.path("")).current_dir(scratch.path(""));
    shell.env("PATH", path.unwrap()).env("XDG_CACHE_HOME", scratch.path("cache"));
    shell.env_remove("CARGO_TARGET_DIR").env_remove("PGOKIT_FOR_COMPILER").succeeds();

    // What a benchmark prints, and which program it delivers, depends on the times.
    for (index, step) in steps.iter().enumerate().filter(|it| !it.1.command.contains("--bench")) {
        let output = String::from_utf8(scratch.read(&format!("output/{index}"))).unwrap();
        let mut printed = output.lines().map(outline);
        for line in step.shown.iter().filter(|line| *line != "...") {
            let found = printed.any(|it| it == outline(line));
            assert!(found, "`{}` did not print {line:?}, but:\n{output}", step.command);
        }
    }
}

/// What `cargo install --locked --path FOLDER` needs: a current lock file, and the program.
fn check_installable(folder: &str) {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.args(["run", "--locked", "--bin"]).current_dir(root().join(folder));
    // Without a name after `--bin`, Cargo lists the programs and builds nothing.
    let listed = cargo.fails();
    assert!(listed.lines().any(|line| line.trim() == "pgokit"), "{listed}");
}

#[test]
#[ignore = "needs rustc's profile runtime"]
fn the_commands_of_the_readme_work() {
    let mut steps = steps("README.md", &["sh", "console"]);
    let install = steps.remove(0).command;
    check_installable(install.strip_prefix(INSTALL).unwrap().split(' ').next().unwrap());
    let test = steps.iter().position(|step| step.command.starts_with(TEST));
    steps.remove(test.unwrap());
    follow(&steps);
}

#[test]
#[ignore = "needs clang-22, bolt-22, make, curl, and Python's headers and setuptools"]
fn the_session_of_the_guide_works() {
    follow(&steps("docs/guide.md", &["console"]));
}
