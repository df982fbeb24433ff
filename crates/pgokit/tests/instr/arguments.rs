//! The command line, as LLVM's users and their tools spell it.

use testkit::harness::{PGOKIT, Scratch, corpus_bytes, lines};

fn scratch() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("a", lines("cold 1 1 0 f 1 1 5")).write("dir/sub/b c", lines("f 1 1 100"));
    scratch
}

#[test]
fn llvm_spellings_of_flags_are_understood() {
    let scratch = scratch();
    scratch.write("args", "\u{feff}-text\r\n@more \r\n").write("more", "'-sparse'");
    for (flags, sparse) in [
        ("-text -sparse", true),
        ("--text --sparse=true -j=2 -output -", true),
        ("-text -sparse=1 --num-threads 1 -o=-", true),
        ("-binary -text -sparse -sparse=false -j4 --o -", false),
        ("-text -instr -sparse=0 -o x -o - --", false),
        ("@args", true),
    ] {
        let expected = if sparse { "f 1 1 5" } else { "cold 1 1 0 f 1 1 5" };
        assert_eq!(scratch.run(&format!("merge {flags} a")).quiet().compact(), expected, "{flags}");
    }
}

#[test]
fn wrong_flags_are_refused_by_name() {
    let scratch = scratch();
    scratch.run("merge a -outptu x").fails(&["--outptu", "--output"]);
    scratch.run("merge a --text --indexed-version 12").fails(&["--text", "--indexed-version"]);
    scratch.write("loop", "@loop").run("merge @loop").fails(&["loop", "includes itself"]);
}

#[test]
fn inputs_come_from_folders_lists_weights_and_standard_input() {
    let scratch = scratch();
    assert_eq!(
        scratch.run("merge -text -sparse a dir --weighted-input 2,dir").quiet().compact(),
        "f 1 1 305"
    );
    let from_stdin = |words, input: &[u8]| scratch.run_program(*PGOKIT, words, input).quiet();
    assert_eq!(
        from_stdin("merge -f - -sparse -text", b"a\n10,dir/sub/b c\n").compact(),
        "f 1 1 1005"
    );
    let raw = corpus_bytes("clang-22/c-ir.profraw");
    assert!(from_stdin("merge -text -", &raw).stdout == corpus_bytes("clang-22/c-ir.proftext"));

    scratch.write("x,y", lines("f 1 1 1")).write("list", "x,y\n2,x,y");
    assert_eq!(scratch.run("merge -text -f list").quiet().compact(), "f 1 1 3");
    scratch
        .write("list", "a\nmissing\n")
        .run("merge -f list")
        .fails(&["missing: No such file", "list:2"]);
    scratch
        .write("list", "a\n-1,a\n")
        .run("merge -f list")
        .fails(&["list:2: input weight must be a positive"]);
}

#[test]
fn text_inputs_read_the_same_however_they_are_saved() {
    let scratch = scratch();
    let saved = |clean: &str| {
        let utf16 = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let forms = [
            clean.replace('\n', "\r\n"),
            clean.replace('\n', "  \n"),
            format!("\u{feff}{clean}"),
            clean.trim_end().into(),
        ];
        forms.map(String::into_bytes).into_iter().chain([utf16])
    };
    for name in ["clang-22/c-temporal.proftext", "clang-22/c-mcdc.proftext"] {
        let clean = String::from_utf8(corpus_bytes(name)).unwrap();
        for variant in saved(&clean) {
            assert_eq!(
                scratch.write("variant", variant).run("merge -text variant").quiet().text(),
                clean
            );
        }
    }
    for variant in saved("a\n# comment\n\n2,dir/sub/b c\n") {
        assert_eq!(
            scratch.write("list", variant).run("merge -text -sparse -f list").quiet().compact(),
            "f 1 1 205"
        );
    }
}

#[test]
fn a_link_behaves_as_llvm_profdata() {
    let scratch = scratch();
    for _ in 0..2 {
        scratch.run("link-tools tools").quiet();
    }
    let tool = |words| scratch.run_program(scratch.path("tools/llvm-profdata"), words, b"");
    assert_eq!(tool("merge -sparse -text a").quiet().compact(), "f 1 1 5");
    assert!(tool("--version").quiet().text().contains("LLVM version 22"));
    tool("link-tools x").fails(&["unrecognized subcommand"]);

    scratch.write("taken/llvm-profdata", "the real one");
    scratch.run("link-tools taken").fails(&["not a link to pgokit"]);
    assert_eq!(scratch.read("taken/llvm-profdata"), b"the real one");
}

#[test]
fn a_closed_pipe_ends_quietly() {
    let scratch = Scratch::new();
    scratch.write("big", lines(&(0..20_000).map(|n| format!("f{n} 1 1 5 ")).collect::<String>()));
    let ran = scratch.shell(r#"("$0" show --all-functions big; echo "exit $?" >&2) | head -n 1"#);
    assert_eq!((ran.text().as_str(), ran.stderr.as_str()), ("Counters:\n", "exit 0\n"));
}

#[test]
fn manual_pages_and_completions_are_generated() {
    let scratch = Scratch::new();
    scratch.run("generate share").quiet();
    let holds =
        |file: &str, text: &str| String::from_utf8(scratch.read(file)).unwrap().contains(text);
    assert!(holds("share/man/man1/pgokit-merge.1", r"max\-skipped"));
    assert!(holds("share/bash-completion/completions/pgokit", "--max-skipped"));
    assert!(holds("share/zsh/site-functions/_pgokit", "--max-skipped"));
}

#[test]
#[ignore = "needs script, from util-linux"]
fn a_terminal_gets_a_progress_bar_and_no_binary_output() {
    let scratch = scratch();
    scratch.shell(r#"script -qec "'$0' merge a" /dev/null >&2"#).fails(&["to the terminal"]);
    let slow = r#"mkfifo fifo; (exec 3>fifo; sleep 1; cat a >&3) &
                  TERM=xterm script -qec "'$0' merge -j 1 fifo a -o out" /dev/null"#;
    assert!(scratch.shell(slow).ok().text().contains("/2 files"));
}
