//! Runs of the JDK that is on `PATH`.

use std::fs;
use std::num::NonZeroU64;
use std::path::Path;
use std::process::Command;

use pgokit_receivers::Profile;

use crate::{corpus, jvmci, method, read, site, type_names};

const DUMP: &str = "-XX:+UnlockDiagnosticVMOptions -XX:+PrintMethodData";
const JVMCI: &str = "--add-modules jdk.internal.vm.ci \
    --add-exports jdk.internal.vm.ci/jdk.vm.ci.meta=ALL-UNNAMED \
    --add-exports jdk.internal.vm.ci/jdk.vm.ci.runtime=ALL-UNNAMED";

/// Returns what the command printed.
#[track_caller]
fn run(folder: &Path, words: &str) -> Vec<u8> {
    let words: Vec<_> = words.split_whitespace().collect();
    let mut command = Command::new(words[0]);
    let output = command.args(&words[1..]).current_dir(folder).env("LC_ALL", "C.UTF-8").output();
    let output = output.expect("no JDK; `cargo xtask test` installs missing tools");
    assert!(output.status.success(), "{words:?}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

#[test]
#[ignore = "needs a JDK"]
fn every_site_of_a_javac_run_equals_jvmcis() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    for name in ["Oracle.java", "Sites.java", "Edges.java", "Phase.java"] {
        fs::copy(corpus().join(name), folder.join(name)).unwrap();
    }
    fs::write(folder.join("manifest"), "Premain-Class: Oracle\n").unwrap();
    run(folder, &format!("javac {JVMCI} -d agent Oracle.java"));
    run(folder, "jar cfm oracle.jar manifest -C agent .");

    let mut total = Profile::default();
    // The agent runs the JDK's own classes, so only javac's stand still until the dump.
    let prefix = "com.sun.tools.javac";
    for (width, more) in [(2, ""), (5, "-Xshare:off")] {
        let printed = run(
            folder,
            &format!(
                "java -Xbatch -XX:+UnlockExperimentalVMOptions -XX:+EnableJVMCI \
                 -XX:-UseJVMCICompiler {JVMCI} -javaagent:oracle.jar=oracle.tsv,{prefix} {more} \
                 {DUMP} -XX:TypeProfileWidth={width} -XX:+LogVMOutput -XX:LogFile=vm.log \
                 {prefix}.Main -d out Sites.java Edges.java Phase.java"
            ),
        );
        let profile = read(printed);
        let oracle = fs::read_to_string(folder.join("oracle.tsv")).unwrap();
        assert!(jvmci::compare(&profile, &oracle, prefix) > 500);
        assert!(profile.sites().all(|(_, site)| site.width == Some(width)));
        let unknown = profile.functions().find(|function| function.fingerprint.is_none());
        assert_eq!(unknown, None);
        assert!(profile.functions().any(|function| !function.switches.is_empty()));
        assert!(read(fs::read(folder.join("vm.log")).unwrap()) == profile);
        // Without shared classes, the interpreter rewrites other instructions.
        assert_eq!(total.merge(profile, NonZeroU64::MIN), []);
    }
}

#[test]
#[ignore = "needs a JDK"]
fn names_beyond_the_basic_plane_are_decoded() {
    let scratch = tempfile::tempdir().unwrap();
    let source = "public class Wide {
        static class 𝔸 { }
        static int 𝕗(𝔸 o) { return o.equals(null) ? 1 : 0; }
        public static void main(String[] a) { for (int i = 0; i < 50000; i++) 𝕗(new 𝔸()); }
    }";
    fs::write(scratch.path().join("Wide.java"), source).unwrap();
    let profile = read(run(scratch.path(), &format!("java -Xbatch {DUMP} Wide.java")));
    assert_eq!(method(&profile, "Wide::𝕗").name, "Wide::𝕗(LWide$𝔸;)I");
    assert_eq!(type_names(site(&profile, "Wide::𝕗")), ["Wide$𝔸"]);
}
