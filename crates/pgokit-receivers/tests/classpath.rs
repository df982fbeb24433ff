//! Source lines from classes that the JDK on `PATH` compiles and packs.
#![allow(clippy::unwrap_used, reason = "helpers fail as the tests do")]

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use pgokit_receivers::classpath::{Class, Classpath, Warning};
use pgokit_receivers::{
    Branch, Certainty, Function, Language, Profile, Site, SiteKind, Source, Tally,
};
use tempfile::TempDir;
use zip::write::SimpleFileOptions;

use SiteKind::{ArrayStore, Call, Cast, InstanceOf};

const MONO: &str = "Sites::mono(LSites$Shape;)I";

static SITES: LazyLock<String> = LazyLock::new(|| {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    fs::read_to_string(root.join("../../testdata/types/java/Sites.java")).unwrap()
});

struct Work(TempDir);

impl Work {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    fn run(&self, line: &str) -> String {
        let (tool, args) = line.split_once(' ').unwrap();
        let mut command = Command::new(tool);
        command.args(args.split_whitespace()).current_dir(self.0.path()).env("LC_ALL", "C.UTF-8");
        let output = command.output().unwrap_or_else(|error| panic!("{tool} is needed: {error}"));
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    fn compile(&self, source: &str, options: &str) {
        self.write("Sites.java", source);
        self.run(&format!("javac -encoding UTF-8 {options} Sites.java"));
    }

    fn open(&self, list: &str) -> Result<Classpath, String> {
        let list = std::env::join_paths(list.split(':').map(|name| self.path(name))).unwrap();
        Classpath::open(&list).map_err(|error| error.to_string())
    }

    /// Each site's `file:line` or `-`, in the profile's order.
    fn locate(&self, list: &str, mut profile: Profile) -> (Vec<String>, Vec<Warning>) {
        let warnings = self.open(list).unwrap().locate(&mut profile);
        let places = profile.sites().map(|(_, site)| match &site.location {
            Some(location) => format!("{}:{}", location.file, location.line),
            None => "-".to_owned(),
        });
        (places.collect(), warnings)
    }

    #[track_caller]
    fn assert_mono(&self, list: &str, line: u32) {
        assert_eq!(self.locate(list, mono()), (vec![format!("Sites.java:{line}")], vec![]));
    }
}

fn function(name: &str, sites: &[(u32, SiteKind)]) -> Function {
    let mut function = Function::new(Language::Java, name.to_owned());
    function.sites.extend(sites.iter().map(|&(index, kind)| Site {
        index,
        kind,
        source: Source::HotSpot,
        tally: Tally::new([("T".to_owned(), 1)], 0, 0, Certainty::Exact),
        null_seen: None,
        width: None,
        full: false,
        target: None,
        location: None,
    }));
    function
}

fn profile(functions: impl IntoIterator<Item = Function>) -> Profile {
    let mut profile = Profile::default();
    functions.into_iter().for_each(|function| assert_eq!(profile.insert(function), None));
    profile
}

fn mono() -> Profile {
    profile([function(MONO, &[(1, Call)])])
}

#[test]
#[ignore = "needs a JDK"]
fn every_kind_of_site_is_found_in_every_kind_of_entry() {
    let work = Work::new();
    work.compile(&SITES, "-d out");
    work.write("lib/notes.txt", "not a jar");
    work.run("jar cf lib/sites.jar -C out .");
    let class = fs::read(work.path("out/Sites.class")).unwrap();
    let jar = fs::read(work.path("lib/sites.jar")).unwrap();
    work.write("boot/BOOT-INF/classes/Sites.class", &class);
    work.write("web/WEB-INF/classes/Sites.class", &class);
    work.write("fat/BOOT-INF/lib/sites.jar", &jar);
    work.write("script.jar", [b"#!/bin/sh\n", &jar[..]].concat());
    work.write("my lib/sites.jar", &jar);
    work.write("manifest", "Class-Path: absent.jar thin.jar my%20l\n ib/sites.jar\n");
    work.run("jar cfm thin.jar manifest");
    for name in ["boot", "web", "fat"] {
        work.run(&format!("jar cf {name}.jar -C {name} ."));
    }
    let sites = profile([
        function("Sites::bi(LSites$Base;)I", &[(1, Call)]),
        function("Sites::cast(Ljava/lang/Object;)LSites$Shape;", &[(1, Cast)]),
        function(MONO, &[(1, Call)]),
        function("Sites::store([Ljava/lang/Object;Ljava/lang/Object;)V", &[(3, ArrayStore)]),
        function("Sites::test(Ljava/lang/Object;)I", &[(1, InstanceOf)]),
        function("Sites$$Lambda$1::applyAsInt(I)I", &[(1, Call)]),
        function("java.lang.String::valueOf(Ljava/lang/Object;)Ljava/lang/String;", &[(10, Call)]),
    ]);
    let mut expected = [17, 21, 16, 22, 20].map(|line| format!("Sites.java:{line}")).to_vec();
    expected.insert(0, "-".into());
    expected.push("-".into());
    let lists = "out lib/sites.jar lib/* boot boot.jar web web.jar fat fat.jar script.jar thin.jar";
    for list in lists.split(' ') {
        assert_eq!(work.locate(list, sites.clone()), (expected.clone(), vec![]), "{list}");
    }

    // A second profile is served from the classes that were read for the first.
    let mut classpath = work.open("out").unwrap();
    classpath.locate(&mut mono());
    fs::remove_dir_all(work.path("out")).unwrap();
    assert_eq!(classpath.locate(&mut mono()), []);
}

#[test]
#[ignore = "needs a JDK"]
fn the_first_entry_wins_and_releases_must_agree() {
    let work = Work::new();
    work.compile(&SITES, "-d old");
    work.compile(&format!("\n{}", *SITES), "-d new");
    work.compile(
        &SITES.replace("int mono(Shape s) {", "int mono(Shape s) { int i = 0;"),
        "-d other",
    );
    work.assert_mono("old:new", 16);
    work.assert_mono("new:old", 17);
    let stale = Warning::OtherVersion { count: 1, first: MONO.into() };
    assert_eq!(work.locate("other:old", mono()), (vec!["-".into()], vec![stale]));

    work.run("jar cf fits.jar -C other . --release 17 -C new Sites.class");
    work.assert_mono("fits.jar", 17);
    work.run("jar cf both.jar -C old . --release 17 -C new Sites.class");
    let ambiguous = Warning::Ambiguous { count: 1, first: MONO.into() };
    assert_eq!(work.locate("both.jar", mono()), (vec!["-".into()], vec![ambiguous]));
}

#[test]
#[ignore = "needs a JDK"]
fn a_method_that_does_not_fit_gets_no_line_at_all() {
    let work = Work::new();
    work.compile(&SITES, "-d out");
    let mut jumps = function("Sites::mega(LSites$Shape;)I", &[(1, Call)]);
    jumps.branches.push(Branch { index: 2, taken: 1, not_taken: 1 });
    let functions = [
        function("Sites::bi(LSites$Base;)I", &[(1, Call), (2, Call)]),
        function("Sites::gone()V", &[(1, Call)]),
        function("Sites::late(LSites$Shape;)I", &[(1, Cast)]),
        jumps,
        function(MONO, &[(1, Call)]),
        function("Sites::unicode(LSites$Shape;)I", &[(65537, Call)]),
    ];
    let (lines, warnings) = work.locate("out", profile(functions));
    assert_eq!(lines, ["-", "-", "-", "-", "-", "Sites.java:16", "-"]);
    let first = "Sites::bi(LSites$Base;)I".into();
    assert_eq!(warnings, [Warning::OtherVersion { count: 5, first }]);
}

#[test]
#[ignore = "needs a JDK"]
fn classes_without_debugging_information_are_reported() {
    let work = Work::new();
    for level in ["none", "lines", "source"] {
        work.compile(&SITES, &format!("-g:{level} -d {level}"));
        let warning = Warning::NoLines { count: 1, first: "Sites".into() };
        assert_eq!(work.locate(level, mono()), (vec!["-".into()], vec![warning]));
    }
}

#[test]
#[ignore = "needs a JDK"]
fn names_may_have_packages_and_any_letters() {
    let work = Work::new();
    work.write("module-info.java", "module m {}");
    let source = "package a.b;\nclass Sites { static class Größe𝒜 {\n\
                  int maß𝒜(String s) { return s.indexOf(\"\\0\\ud800\"); } } }";
    work.compile(source, "-d out module-info.java");
    work.run("jar cf out.jar -C out .");
    work.run("jmod create --class-path out m.jmod");
    let sites = profile([function("a.b.Sites$Größe𝒜::maß𝒜(Ljava/lang/String;)I", &[(3, Call)])]);
    for list in ["out", "out.jar", "m.jmod"] {
        assert_eq!(work.locate(list, sites.clone()), (vec!["a/b/Sites.java:3".into()], vec![]));
    }
}

#[test]
#[ignore = "needs a JDK"]
fn indexes_after_instructions_of_varying_length_agree_with_javap() {
    let work = Work::new();
    let mut source = "class Sites { void run(String s, int i, long l, double d) {\n".to_owned();
    for padding in 0..4 {
        let pad = "i = -i;".repeat(padding);
        source += &format!(
            "{pad} switch (i) {{ case -1: case 0: case 1: i += 999; }} \
             {pad} switch (i) {{ case 5: case 5000: l = 1L << 40; d = 0.1; }} \
             {{ Runnable r = () -> {{}}; var a = new int[2][300]; }} s.length();\n"
        );
    }
    work.compile(&(source + "} }"), "-d out");
    let listing = work.run("javap -c -cp out Sites");
    let calls = listing.lines().filter_map(|line| line.split_once(": invokevirtual"));
    let calls: Vec<_> = calls.map(|(index, _)| (index.trim().parse().unwrap(), Call)).collect();
    let sites = profile([function("Sites::run(Ljava/lang/String;IJD)V", &calls)]);
    let expected = (2..6).map(|line| format!("Sites.java:{line}")).collect();
    assert_eq!(work.locate("out", sites), (expected, vec![]));
}

#[test]
#[ignore = "needs a JDK"]
fn damaged_classes_are_reported_and_never_panic() {
    let work = Work::new();
    work.compile(&SITES, "-d out");
    let class = fs::read(work.path("out/Sites.class")).unwrap();
    assert!(Class::parse(&class).is_ok());
    for at in 0..class.len() {
        assert!(Class::parse(&class[..at]).is_err(), "cut at {at}");
        for byte in [0, 0xaa, 0xff] {
            let mut changed = class.clone();
            changed[at] = byte;
            let _ = Class::parse(&changed);
        }
    }

    work.write("cut/Sites.class", &class[..100]);
    work.write("renamed/Sites.class", fs::read(work.path("out/Sites$A.class")).unwrap());
    let mut zip = zip::ZipWriter::new(fs::File::create(work.path("big.jar")).unwrap());
    zip.start_file("Sites.class", SimpleFileOptions::default().compression_level(Some(1))).unwrap();
    zip.write_all(&vec![0; 65 << 20]).unwrap();
    zip.finish().unwrap();
    for (list, cause) in [
        ("cut:out", "cut/Sites.class: it is cut short"),
        ("renamed:out", "it holds the class Sites$A"),
        ("big.jar:out", "big.jar!/Sites.class: it is larger than 64 MiB"),
    ] {
        let (lines, warnings) = work.locate(list, mono());
        assert_eq!(lines, ["-"]);
        assert!(matches!(&warnings[..], [w] if w.to_string().contains(cause)), "{warnings:?}");
    }
}

#[test]
#[ignore = "needs a JDK"]
fn a_name_cannot_lead_out_of_a_folder() {
    let work = Work::new();
    // Reading this file would give a warning of its own.
    work.write("Outside.class", "junk");
    work.write("out/a/empty", "");
    let absolute = work.path("Outside").display().to_string();
    let dotted = absolute.replace('/', ".");
    for class in ["../Outside", "a/../../Outside", "...Outside", &absolute, &dotted, "", "a\0"] {
        let sites = profile([function(&format!("{class}::f()V"), &[(1, Call)])]);
        assert_eq!(work.locate("out", sites).1, [Warning::NoClasses { first: class.into() }]);
    }
    assert_eq!(work.locate("out", Profile::default()).1, []);
}

#[test]
#[ignore = "needs a JDK"]
fn a_bad_entry_is_named_with_its_cause() {
    let work = Work::new();
    work.write("A.class", [0xca, 0xfe, 0xba, 0xbe]);
    work.run("jar cf whole.jar A.class");
    let jar = fs::read(work.path("whole.jar")).unwrap();
    for length in 0..jar.len() - 2 {
        work.write("cut.jar", &jar[..length]);
        assert!(work.open("cut.jar").unwrap_err().contains("cut.jar: it is not a folder or a"));
    }
    for (list, message) in [
        ("whole.jar:absent.jar", "absent.jar: cannot read this class path entry: No such file"),
        ("absent/*", "absent: cannot read"),
        ("A.class", "A.class: a class file cannot be"),
    ] {
        let error = work.open(list).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
    // An empty entry is the current folder.
    assert!(Classpath::open(":".as_ref()).is_ok());
}
