//! Recordings that perf makes, against what `perf script` says of them.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Command;

use crate::*;

/// Spins in itself, in a child, and in a new copy of itself that the child runs.
const PROGRAM: &str = r#"
#include <sys/wait.h>
#include <unistd.h>
int main(int argc, char **argv) {
    int child = argc == 1 && fork() == 0;
    volatile unsigned long x = 1;
    for (long i = 0; i < 30000000; i++) x = i & 4 ? x * 3 : x + i;
    if (child) execl(argv[0], argv[0], "again", (char *)0);
    wait(0);
}
"#;

fn run(folder: &Path, line: &str) -> Vec<u8> {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    let output = command.args(words).current_dir(folder).output().expect(line);
    assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

fn text(folder: &Path, line: &str) -> String {
    String::from_utf8(run(folder, line)).unwrap()
}

fn hex(text: &str) -> u64 {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).unwrap()
}

fn segments(folder: &Path) -> Vec<CodeSegment> {
    let headers = text(folder, "readelf -lW spin");
    let code = headers.lines().filter(|line| line.contains("LOAD") && line.contains("R E"));
    let parse = |line: &str| {
        let numbers: Vec<_> = line.split_whitespace().skip(1).take(4).map(hex).collect();
        CodeSegment { file_offset: numbers[0], address: Address(numbers[1]), size: numbers[3] }
    };
    code.map(parse).collect()
}

/// Compares the samples in `main`, which perf places by symbol and offset.
fn compare(link_flags: &str, record_flags: &str) {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    fs::write(folder.join("spin.c"), PROGRAM).unwrap();
    run(folder, &format!("cc -O1 -Wl,--build-id {link_flags} spin.c -o spin"));
    let record = format!("perf record -N -e cpu-clock:u -o out {record_flags} ./spin");
    let piped = record_flags.contains("-o -");
    let output = run(folder, &record);
    if piped {
        fs::write(folder.join("out"), &output).unwrap();
    }

    let symbols = text(folder, "nm -S spin");
    let main = symbols.lines().find(|line| line.ends_with(" main")).unwrap();
    let [start, size] = [0, 1].map(|field| hex(main.split(' ').nth(field).unwrap()));
    let script = text(folder, "perf script -i out -G -F pid,event,ip,sym,symoff");
    let (mut counts, mut pids, mut events) = (BTreeMap::new(), BTreeSet::new(), BTreeSet::new());
    for line in script.lines() {
        let fields: Vec<_> = line.split_whitespace().collect();
        if let Some(offset) = fields[3].strip_prefix("main+") {
            *counts.entry(start + hex(offset)).or_insert(0) += 1;
            pids.insert(fields[0]);
            events.insert(fields[1].to_owned());
        }
    }
    assert_eq!(pids.len(), 2, "both processes should have samples");

    let notes = text(folder, "readelf -n spin");
    let id = notes.split("Build ID: ").nth(1).unwrap().lines().next().unwrap();
    let id: Vec<u8> = (0..id.len()).step_by(2).map(|at| hex(&id[at..at + 2]) as u8).collect();
    // perf lists no build ids when it pipes or compresses, so then the name must match.
    let path = Path::new(if piped || record_flags == "-z" { "spin" } else { "renamed" });
    let binary = Target { path, build_id: Some(&id), segments: &segments(folder) };
    let options = options(Mode::Addresses);
    let input = pgokit_perf::open(&folder.join("out")).unwrap();
    let (recording, _) = read_input(input, &binary, &options).unwrap();
    let mut found = addresses(&recording);
    found.retain(|(address, _)| (start..start + size).contains(address));
    assert_eq!(found, Vec::from_iter(counts), "{link_flags} {record_flags}");
    assert_eq!(recording.samples, script.lines().count() as u64);
    assert_eq!(recording.events, events);
    if piped {
        assert_eq!(read_stream(&output, &binary, &options).unwrap().0, recording);
    }
}

#[test]
#[ignore = "needs perf"]
fn each_way_of_recording_agrees_with_perf_script() {
    let two_events = "-e task-clock/call-graph=fp/u";
    for flags in ["", "-o -", "-z", "-g", two_events, "--buildid-mmap -d", "--threads", "-m 1"] {
        compare("-fPIE -pie", flags);
    }
}

#[test]
#[ignore = "needs perf"]
fn each_way_of_linking_agrees_with_perf_script() {
    for kind in ["-fPIE -pie", "-no-pie"] {
        for page in [0x1000, 0x1_0000, 0x20_0000] {
            for code in ["separate-code", "noseparate-code"] {
                compare(&format!("{kind} -Wl,-z,max-page-size={page},-z,{code}"), "");
            }
        }
    }
}
