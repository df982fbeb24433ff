//! `types record`, and what is then done with its file, on the JDK that is on `PATH`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::sites;
use testkit::harness::{PGOKIT, Ran, Scratch};

/// A scratch folder with a stored program, compiled into `classes`.
fn compiled(name: &str) -> Scratch {
    let path = format!("{}/../../testdata/types/java/{name}.java", env!("CARGO_MANIFEST_DIR"));
    let scratch = Scratch::new();
    scratch.write(&format!("{name}.java"), fs::read(path).unwrap());
    compile(&scratch);
    scratch
}

fn compile(scratch: &Scratch) {
    scratch.shell("LC_ALL=C.UTF-8 javac -encoding UTF-8 -d classes *.java").quiet();
}

fn record(scratch: &Scratch, flags: &str, command: &str) -> Ran {
    let java = format!("java -Xbatch -cp classes {command}");
    scratch.shell(&format!("LC_ALL=C.UTF-8 \"$0\" types record {flags} -- {java}"))
}

fn only_site(scratch: &Scratch, words: &str) -> Value {
    let [site] = sites(scratch, words).try_into().unwrap();
    site
}

#[test]
#[ignore = "needs a JDK"]
fn a_type_that_start_up_crowds_out_is_diagnosed_and_the_named_flag_cures_it() {
    let scratch = compiled("Phase");
    // Fewer rounds are enough to fill the profile.
    let source = String::from_utf8(scratch.read("Phase.java")).unwrap();
    compile(scratch.write("Phase.java", source.replace("round < 200", "round < 5")));
    assert!(record(&scratch, "-o narrow", "Phase").quiet().text().ends_with(")\n"));
    let report = scratch.run("types show narrow --classpath classes --topn 1").quiet().text();
    for phrase in ["Phase::run(", "at Phase.java:10", "dominant type possibly crowded out; try "] {
        assert!(report.contains(phrase), "{report}");
    }

    let remedy = only_site(&scratch, "narrow --filter Phase.run")["remedy"].clone();
    record(&scratch, "-o wide", &format!("{} Phase", remedy.as_str().unwrap())).quiet();
    let cured = only_site(&scratch, "wide --filter Phase.run");
    assert_eq!(cured["types"][0]["name"], "Phase$Work");
    assert!(cured["types"][0]["probability"].as_f64().unwrap() > 0.9);
    assert_eq!((&cured["not_recorded"], &cured["remedy"]), (&0.0.into(), &Value::Null));
}

#[test]
#[ignore = "needs a JDK"]
fn recordings_accumulate_with_their_lines_until_a_method_changes() {
    let scratch = compiled("Sites");
    scratch.shell("LC_ALL=C.UTF-8 jar cf app.jar -C classes .").quiet();
    let flags = "-o saved --update --filter 'Sites.*' --width 3";
    record(&scratch, &format!("{flags} --classpath app.jar"), "Sites").quiet();
    let mono = only_site(&scratch, "saved --filter mono");
    assert_eq!((&mono["file"], &mono["line"]), (&"Sites.java".into(), &16.into()));
    assert_eq!(mono["width"], 3);
    let count = |name| only_site(&scratch, &format!("saved --filter {name}"))["count"].as_u64();
    let once = count("mono").unwrap();

    let source = String::from_utf8(scratch.read("Sites.java")).unwrap();
    compile(scratch.write("Sites.java", source.replace("return b.id();", "return 1 + b.id();")));
    let second = record(&scratch, flags, "Sites").warns(&["Sites::bi(", "stale"]);
    assert_eq!(second.stderr.lines().count(), 1, "{}", second.stderr);
    assert!(count("mono").unwrap() > once * 3 / 2 && count("bi").unwrap() < once * 3 / 2);
    assert_eq!(only_site(&scratch, "saved --filter mono")["line"], 16);
    assert_eq!(only_site(&scratch, "saved --filter bi")["index"], 2);
}

#[test]
#[ignore = "needs a JDK"]
fn a_run_that_fails_passes_on_its_status_and_keeps_any_profile() {
    let scratch = Scratch::new();
    let program = "public class Quit { public static void main(String[] a) { System.exit(7); } }";
    scratch.write("Quit.java", program);
    let ran = record(&scratch, "-o saved", "Quit.java");
    assert_eq!((ran.code, ran.stderr.contains("status 7")), (Some(7), true));
    assert!(!sites(&scratch, "saved").is_empty());

    let before = scratch.read("saved");
    record(&scratch, "-o saved", "-XX:+NoSuchFlag Quit.java").fails(&["NoSuchFlag"]);
    assert_eq!(scratch.read("saved"), before);
}

#[test]
#[ignore = "needs a JDK"]
fn a_server_that_is_stopped_is_recorded() {
    let scratch = Scratch::new();
    let program = r#"public class Server {
        static int hot(Object value) { return value.hashCode(); }
        public static void main(String[] args) throws Exception {
            for (int i = 0; i < 50_000; i++) hot(i % 2 == 0 ? "text" : (Object) i);
            System.out.println("ready");
            Thread.sleep(60_000);
        }
    }"#;
    compile(scratch.write("Server.java", program));
    let direct = ["java", "-Xbatch", "-cp", "classes", "Server"];
    let wrapped = ["sh", "-c", "java -Xbatch -cp classes Server; true"];
    // A process id with a minus sign stands for its whole group, as with Ctrl-C.
    for (command, signal, sign) in [
        (&direct[..], 15, ""),
        (&direct, 1, ""),
        (&direct, 2, ""),
        (&direct, 2, "-"),
        (&wrapped, 15, ""),
    ] {
        let temporary = tempfile::Builder::new().prefix("it's 100%p %t").tempdir().unwrap();
        let saved = format!("saved{signal}{sign}{}", command[0]);
        // A test run in the background ignores some signals.
        let mut recorder = Command::new("env");
        recorder.args(["--default-signal", *PGOKIT, "types", "record", "-o", &saved, "--"]);
        recorder.args(command).current_dir(scratch.path("")).env("TMPDIR", temporary.path());
        let mut child = recorder.process_group(0).stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        assert_eq!(lines.next().unwrap().unwrap(), "ready");
        scratch.shell(&format!("kill -{signal} {sign}{}", child.id())).quiet();
        assert_eq!(child.wait().unwrap().code(), Some(128 + signal), "{command:?}");
        assert_eq!(only_site(&scratch, &format!("{saved} --filter hot"))["verdict"], "bimorphic");
        assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
    }
}
