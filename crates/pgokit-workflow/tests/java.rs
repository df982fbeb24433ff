//! Records live JVMs, with the `java` and `javac` on `PATH`.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]
#![allow(clippy::disallowed_methods, reason = "a test's own commands need no log")]

use std::ffi::OsString;
use std::fs;
use std::process::Command;
use std::sync::OnceLock;

use pgokit_workflow::java::{self, Error, Recording, Warning};

const PROGRAM: &str = r#"
public class App {
    static int hot(Object value) { return value.hashCode(); }
    public static void main(String[] args) throws Exception {
        for (int i = 0; i < 50_000; i++) hot(i % 2 == 0 ? "text" : (Object) i);
        if (args[0].equals("serve")) {
            System.out.println("ready");
            Thread.sleep(60_000);
        }
        System.exit(Integer.parseInt(args[0]));
    }
}"#;

/// The folder of `App.java` and `App.class`.
fn classes() -> &'static str {
    static FOLDER: OnceLock<String> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let folder = format!("{}/java-record", env!("CARGO_TARGET_TMPDIR"));
        fs::create_dir_all(&folder).unwrap();
        fs::write(format!("{folder}/App.java"), PROGRAM).unwrap();
        let status = Command::new("javac").arg("App.java").current_dir(&folder).status();
        assert!(status.expect("javac must be on PATH").success());
        folder
    })
}

fn record(command: &[&str], width: Option<u32>) -> Result<Recording, Error> {
    java::record(&command.iter().map(OsString::from).collect::<Vec<_>>(), width)
}

fn app(options: &[&str], width: Option<u32>) -> Result<Recording, Error> {
    record(&[&["java", "-cp", classes()], options, &["App", "0"]].concat(), width)
}

fn script(text: &str, width: Option<u32>) -> Result<Recording, Error> {
    record(&["sh", "-c", text, classes()], width)
}

fn dumps_with(recording: &Recording, text: &str) -> usize {
    recording.dumps.iter().filter(|dump| String::from_utf8_lossy(dump).contains(text)).count()
}

#[test]
#[ignore = "needs a JDK"]
fn a_failing_program_is_recorded_and_its_arguments_are_its_own() {
    let run = record(&["java", "-cp", classes(), "App", "3", "-XX:LogFile=x"], None).unwrap();
    assert_eq!((run.status, run.width, &*run.vm_output), (3, None, ""));
    assert_eq!((dumps_with(&run, "App::hot"), dumps_with(&run, "TypeProfileWidth")), (1, 0));
}

#[test]
#[ignore = "needs a JDK"]
fn the_width_is_the_one_the_jvm_used() {
    let own = ["-XX:TypeProfileWidth=3", "-XX:TypeProfileWidth=4"];
    assert_eq!(app(&[], Some(8)).unwrap().width, Some(8));
    assert_eq!(app(&own, None).unwrap().width, Some(4));
    assert!(matches!(app(&own, Some(3)), Err(Error::WidthConflict { asked: 3, given: 4 })));
    assert!(matches!(app(&[], Some(9)), Err(Error::Width(9))));
}

#[test]
#[ignore = "needs a JDK"]
fn a_jdk_tool_is_recorded() {
    let run = record(&["javac", "-J-XX:TypeProfileWidth=5", "--version"], None).unwrap();
    assert_eq!((run.status, run.width, run.dumps.len()), (0, Some(5), 1));
}

#[test]
#[ignore = "needs a JDK"]
fn each_jvm_of_a_script_is_recorded() {
    let text = r#"java -cp "$0" App 0; env X=1 java -XX:TypeProfileWidth=3 -cp "$0" App 7"#;
    let run = script(text, Some(4)).unwrap();
    assert_eq!((run.status, run.width, dumps_with(&run, "App::hot")), (7, None, 2));
    assert!(matches!(run.warnings[..], [Warning::WidthOverridden { asked: 4, used: 3, .. }]));
}

#[test]
#[ignore = "needs a JDK"]
fn the_output_of_the_jvm_itself_is_kept() {
    let output = app(&["-XX:+PrintCompilation"], None).unwrap().vm_output;
    assert!(output.contains("Object::<init>") && !output.contains("bci:"), "{output}");
    let error = app(&["-Xmx1k"], None).unwrap_err();
    assert!(matches!(error, Error::Failed { status: 1, .. }), "{error}");
    assert!(error.to_string().contains("Too small maximum heap"), "{error}");
}

#[test]
#[ignore = "needs a JDK"]
fn each_run_without_a_dump_has_its_cause() {
    assert!(matches!(record(&[], None), Err(Error::NoCommand)));
    assert!(matches!(record(&["/no/such/java"], None), Err(Error::Run { .. })));
    assert!(matches!(record(&["true"], None), Err(Error::NoJvm { status: 0 })));
    assert!(matches!(app(&["-XX:NoSuchOption"], None), Err(Error::NoJvm { status: 1 })));
    assert!(matches!(app(&["-XX:LogFile=mine"], None), Err(Error::Conflict(_))));
    assert!(matches!(app(&["-Xint"], None), Err(Error::NothingProfiled { .. })));
}

#[test]
#[ignore = "needs a JDK"]
fn a_killed_or_detached_jvm_is_explained() {
    let folder = tempfile::tempdir().unwrap();
    let start = |name: &str| {
        let pipe = folder.path().join(name).display().to_string();
        format!(r#"mkfifo '{pipe}'; java -cp "$0" App serve >'{pipe}' 2>&- & read _ <'{pipe}'"#)
    };
    let killed = script(&format!("{}; kill -KILL $!; wait $!", start("a")), None);
    assert!(matches!(killed, Err(Error::Killed { status: 137, .. })), "{killed:?}");
    match script(&start("b"), None) {
        Err(Error::StillRunning { process }) => send(process.cast_signed(), libc::SIGKILL),
        other => panic!("{other:?}"),
    }
}

fn send(process: i32, signal: i32) {
    // SAFETY: the call takes no pointers.
    assert_eq!(unsafe { libc::kill(process, signal) }, 0);
}
