//! Records live JVMs, with the `java` and `javac` on `PATH`.
#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

use std::ffi::OsString;
use std::io::{BufRead, BufReader, Read};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::OnceLock;
use std::{env, fs};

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
fn a_failing_program_is_recorded_and_its_arguments_are_its_own() {
    let run = record(&["java", "-cp", classes(), "App", "3", "-XX:LogFile=x"], None).unwrap();
    assert_eq!((run.status, run.width, &*run.vm_output), (3, None, ""));
    assert_eq!((dumps_with(&run, "App::hot"), dumps_with(&run, "TypeProfileWidth")), (1, 0));
}

#[test]
fn the_width_is_the_one_the_jvm_used() {
    let own = ["-XX:TypeProfileWidth=3", "-XX:TypeProfileWidth=4"];
    assert_eq!(app(&[], Some(8)).unwrap().width, Some(8));
    assert_eq!(app(&own, None).unwrap().width, Some(4));
    assert!(matches!(app(&own, Some(3)), Err(Error::WidthConflict { asked: 3, given: 4 })));
    assert!(matches!(app(&[], Some(9)), Err(Error::Width(9))));
}

#[test]
fn a_jdk_tool_is_recorded() {
    let run = record(&["javac", "-J-XX:TypeProfileWidth=5", "--version"], None).unwrap();
    assert_eq!((run.status, run.width, run.dumps.len()), (0, Some(5), 1));
}

#[test]
fn each_jvm_of_a_script_is_recorded() {
    let text = r#"java -cp "$0" App 0; env X=1 java -XX:TypeProfileWidth=3 -cp "$0" App 7"#;
    let run = script(text, Some(4)).unwrap();
    assert_eq!((run.status, run.width, dumps_with(&run, "App::hot")), (7, None, 2));
    assert!(matches!(run.warnings[..], [Warning::WidthOverridden { asked: 4, used: 3, .. }]));
}

#[test]
fn the_output_of_the_jvm_itself_is_kept() {
    let output = app(&["-XX:+PrintCompilation"], None).unwrap().vm_output;
    assert!(output.contains("Object::<init>") && !output.contains("bci:"), "{output}");
    let error = app(&["-Xmx1k"], None).unwrap_err();
    assert!(matches!(error, Error::Failed { status: 1, .. }), "{error}");
    assert!(error.to_string().contains("Too small maximum heap"), "{error}");
}

#[test]
fn each_run_without_a_dump_has_its_cause() {
    assert!(matches!(record(&[], None), Err(Error::NoCommand)));
    assert!(matches!(record(&["/no/such/java"], None), Err(Error::Run { .. })));
    assert!(matches!(record(&["true"], None), Err(Error::NoJvm { status: 0 })));
    assert!(matches!(app(&["-XX:NoSuchOption"], None), Err(Error::NoJvm { status: 1 })));
    assert!(matches!(app(&["-XX:LogFile=mine"], None), Err(Error::Conflict(_))));
    assert!(matches!(app(&["-Xint"], None), Err(Error::NothingProfiled { .. })));
}

#[test]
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

/// Signals and the environment belong to a whole process, so these tests start this one again.
#[test]
#[ignore = "the other half of the tests of signals"]
fn recorder() {
    let Ok(command) = env::var("RECORDED_COMMAND") else { return };
    let run = record(&command.split('\n').collect::<Vec<_>>(), None).unwrap();
    println!("status {}, dumps {}", run.status, dumps_with(&run, "App::hot"));
    // Once the recording is over, a signal must be fatal again.
    // SAFETY: the call takes no pointers.
    unsafe { libc::raise(libc::SIGTERM) };
}

fn serve(command: &[&str], temporary: &Path) -> (Child, BufReader<ChildStdout>) {
    let mut recorder = Command::new(env::current_exe().unwrap());
    recorder.args(["--exact", "recorder", "--ignored", "--nocapture"]).process_group(0);
    recorder.env("RECORDED_COMMAND", command.join("\n")).env("TMPDIR", temporary);
    // SAFETY: `signal` may be called after a fork. A test run in the background ignores these two.
    unsafe {
        recorder.pre_exec(|| {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            libc::signal(libc::SIGHUP, libc::SIG_DFL);
            Ok(())
        })
    };
    let mut child = recorder.stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(child.stdout.take().unwrap());
    assert!(output.by_ref().lines().any(|line| line.unwrap().ends_with("ready")));
    (child, output)
}

#[test]
fn a_server_that_is_stopped_is_recorded() {
    let direct = ["java", "-cp", classes(), "App", "serve"];
    let wrapped = ["sh", "-c", r#"java -cp "$0" App serve; true"#, classes()];
    for (command, signal, whole_group) in [
        (&direct[..], libc::SIGTERM, false),
        (&direct, libc::SIGHUP, false),
        (&direct, libc::SIGINT, false),
        (&direct, libc::SIGINT, true),
        (&wrapped, libc::SIGTERM, false),
    ] {
        let temporary = tempfile::Builder::new().prefix("it's 100%p %t").tempdir().unwrap();
        let (mut child, mut output) = serve(command, temporary.path());
        let id = child.id().cast_signed();
        send(if whole_group { -id } else { id }, signal);
        let mut rest = String::new();
        output.read_to_string(&mut rest).unwrap();
        assert_eq!(child.wait().unwrap().signal(), Some(libc::SIGTERM));
        assert_eq!(rest, format!("status {}, dumps 1\n", 128 + signal), "{command:?}");
        assert_eq!(fs::read_dir(temporary.path()).unwrap().count(), 0);
    }
}
