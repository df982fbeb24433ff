//! GCC's format, in each of its versions.

use pgokit_sampleprof::{GccVersion, OutputFormat, Profile, ReadError, ReadOptions, WriteOptions};
use testkit::harness::corpus_bytes;

use crate::{Scratch, llvm, merged, with_files};

/// Each total is the sum of the lines, as the format stores none.
const CALLS: &str = "main:19:1\n 1: 5 a:3 be:2\n 1.2: 4\n 65535.65535: 6\n 2.1: a:4\n  1: 4\n\
    a:5:5\n 1: 5\n";

fn parse(bytes: &[u8]) -> Result<Profile, ReadError> {
    Profile::parse(bytes, ReadOptions::default())
}

/// A file of version 3, written field by field. Each function has a name, the index of a source
/// file, a time and one line.
fn third_version(files: &[&str], functions: &[(&str, u32, u64)]) -> Vec<u8> {
    let words = |words: &[u32]| Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes()));
    let string = |text: &str| [&words(&[text.len() as u32 + 1]), text.as_bytes(), &[0]].concat();
    let count = functions.len() as u32;
    let mut out = [b"adcg", &*words(&[3, 0, 0xa800_0000]), &[0; 48]].concat();
    out.extend(words(&[0xaa00_0000, 0, files.len() as u32]));
    out.extend(files.iter().flat_map(|file| string(file)));
    out.extend([words(&[count + 1]), string(""), words(&[u32::MAX])].concat());
    out.extend(functions.iter().flat_map(|it| [string(it.0), words(&[it.1])].concat()));
    out.extend(words(&[0xac00_0000, 0, count]));
    for (index, &(.., time)) in (1..).zip(functions) {
        out.extend([1, time].into_iter().flat_map(u64::to_le_bytes));
        out.extend(words(&[index, 1, 0, 2 << 16, 0, 10, 0]));
    }
    [out, words(&[0xae00_0000, 0, 0])].concat()
}

#[test]
fn each_version_gives_back_what_was_written() {
    let scratch = with_files(&[CALLS]);
    let real = merged(&scratch, "%../sample/gcc.prof");
    for version in GccVersion::ALL {
        for (input, expected) in [("a", CALLS), ("%../sample/gcc.prof", &real)] {
            let words = format!("merge --sample {input} --gcc --gcov-version={version} -o out");
            scratch.run(&words).quiet();
            assert_eq!(merged(&scratch, "out"), expected, "{version}");
        }
        let shown = |file| scratch.run(&format!("show --sample --detailed-summary {file}")).quiet();
        assert_eq!(shown("out").text(), shown("%../sample/gcc.prof").text());
    }
}

#[test]
fn the_version_follows_the_inputs() {
    let scratch = with_files(&[CALLS]);
    let version =
        |words: &str| scratch.run(&format!("merge --sample --gcc {words}")).ok().stdout[4];
    scratch.run("merge --sample a --gcc --gcov-version=1 -o 1").quiet();
    scratch.run("merge --sample a --gcc --gcov-version=3 -o 3").quiet();
    let inputs = ["a", "%../sample/gcc.prof", "a 1", "3 1", "3 --gcov-version=2"];
    assert_eq!(inputs.map(version), [2, 2, 1, 3, 2]);

    let mut newer = scratch.read("3");
    newer[4] = 4;
    scratch.write("4", newer).run("show --sample 4").fails(&["version 4; 1, 2, 3 and '*704'"]);
}

#[test]
fn every_truncation_is_called_one_or_loses_nothing() {
    let whole = parse(CALLS.as_bytes()).unwrap();
    for version in GccVersion::ALL {
        let options = WriteOptions { format: OutputFormat::Gcc(version), ..Default::default() };
        let bytes = whole.encode(options, &mut |_| {}).unwrap();
        let working_sets = 8 + 128 * 12;
        let needed =
            bytes.len() - working_sets - if version == GccVersion::Google { 12 } else { 0 };
        for length in 9..needed {
            let error = parse(&bytes[..length]).unwrap_err();
            assert!(matches!(error, ReadError::Truncated { .. }), "{version} {length}: {error}");
        }
        assert_eq!(parse(&bytes[..needed]).unwrap().summary(), whole.summary());
    }
}

#[test]
fn source_files_and_times_outlast_a_merge() {
    let scratch = Scratch::new();
    scratch.write("a", third_version(&["f.c", "g.c"], &[("f", 0, 70), ("g", 1, 0), ("h", 9, 5)]));
    scratch.write("b", third_version(&["x.c", "f.c"], &[("f", 1, 30), ("g", 0, 8), ("h", 0, 6)]));
    scratch.run("merge --sample a b --gcc -o sum").quiet();
    // The inputs disagree on `g`, whose samples then go to any function of that name.
    let expected = third_version(&["f.c", "x.c"], &[("f", 0, 30), ("g", !0, 8), ("h", 1, 5)]);
    assert_eq!(parse(&scratch.read("sum")).unwrap().origins, parse(&expected).unwrap().origins);
    scratch.run("merge --sample sum --text").warns(&["source files and times", "version 3"]);

    scratch.write("twins", third_version(&["a.c", "b.c"], &[("f", 0, 0), ("f", 1, 0)]));
    assert_eq!(scratch.run("merge --sample twins --text").ok().text(), "f:20:2\n 2: 20\n");
}

#[test]
fn clones_are_added_up_where_gcc_would_keep_only_one() {
    let clones = "f:9:2\n 1: 5 g.isra.0:3 g:2\n 2: g.constprop.1:4\n  1: 4\n\
        f.isra.0:7:3\n 1: 7\nf.part.0:1:1\n 3: 1\n";
    let scratch = with_files(&[clones]);
    scratch.run("merge --sample a --gcc -o 2").quiet();
    assert_eq!(merged(&scratch, "2"), "f:17:5\n 1: 12 g:5\n 3: 1\n 2: g:4\n  1: 4\n");
    scratch.run("merge --sample a --gcc --gcov-version=3 -o 3").quiet();
    assert_eq!(merged(&scratch, "3"), clones);
}

#[test]
fn what_gcc_cannot_take_is_refused() {
    let huge = format!("f:1:1\n 1: {}\n", 1u64 << 60);
    let scratch = with_files(&[CALLS, "f:1:1\n 1.65536: 1\n", &huge]);
    scratch.run("merge --sample a --use-md5 -o md5").quiet();
    for (input, what) in [("md5", "MD5 names"), ("b", "above 65535"), ("c", "2^60")] {
        scratch.run(&format!("merge --sample --gcc {input} -o out")).fails(&["GCC's format", what]);
        assert!(!scratch.path("out").exists());
    }
    scratch.run("merge a --gcc").fails(&["--sample"]);
}

#[test]
#[ignore = "needs llvm-profdata 22"]
fn llvm_reads_its_version() {
    let scratch = Scratch::new();
    scratch.write("real", corpus_bytes("../sample/gcc.prof"));
    scratch.run("merge --sample real --gcc --gcov-version=*704 -o ours").quiet();
    let text = |file| llvm(&scratch, &format!("merge --sample --text {file}")).ok().text();
    assert_eq!(text("ours"), text("real"));
}
