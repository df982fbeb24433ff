//! `pgokit collect`.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod command;
mod kills;
mod programs;
mod recovery;
mod values;
mod watch;

use std::fs::{self, File};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

use testkit::harness::{PGOKIT, Scratch, corpus_bytes};

/// A scratch folder with two runs of one program, `a` and `b`, and `fe`, which is of another kind.
fn scratch() -> Scratch {
    let scratch = Scratch::new();
    for (name, stored) in [("a", "c-ir"), ("b", "c-ir-run2"), ("fe", "c-fe")] {
        scratch.write(name, corpus_bytes(&format!("clang-22/{stored}.profraw")));
    }
    fs::create_dir(scratch.path("drop")).unwrap();
    scratch
}

#[track_caller]
fn assert_is_merge(scratch: &Scratch, output: &str, inputs: &str) {
    let expected = scratch.run(&format!("merge --shardable {inputs}")).ok().stdout;
    assert!(scratch.read(output) == expected, "{output} is not the merge of {inputs}");
}

/// The files under a folder, without the collector's lock.
fn files_in(scratch: &Scratch, folder: &str) -> Vec<String> {
    let root = scratch.path(folder);
    let entries = walkdir::WalkDir::new(&root).sort_by_file_name().into_iter().map(Result::unwrap);
    let files = entries.filter(|entry| !entry.file_type().is_dir() && entry.file_name() != "lock");
    files.map(|entry| entry.path().strip_prefix(&root).unwrap().display().to_string()).collect()
}

/// Writes a file that looks long finished.
fn write_old(scratch: &Scratch, name: &str, content: impl AsRef<[u8]>) {
    let file = File::open(scratch.write(name, content).path(name)).unwrap();
    file.set_modified(SystemTime::now() - Duration::from_secs(3600)).unwrap();
}

/// pgokit in the background, which is killed if the test leaves it running.
struct Running(Child);

impl Running {
    fn start(scratch: &Scratch, words: &[&str]) -> Self {
        let mut command = Command::new(*PGOKIT);
        command.current_dir(scratch.path("")).env_remove("PGOKIT_FOR_COMPILER");
        Self(command.args(words).stderr(Stdio::null()).spawn().unwrap())
    }

    fn terminate(mut self) -> Option<i32> {
        let kill = format!("kill -TERM {}", self.0.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
        self.0.wait().unwrap().code()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// The limit is only there to end a test that would hang.
#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60), "it never happened");
        std::thread::sleep(Duration::from_millis(5));
    }
}
