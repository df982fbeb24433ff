//! Flags and `pgokit.toml`, as far as they go without a compiler.

use testkit::harness::Scratch;

#[test]
fn settings_that_cannot_work_are_refused_before_any_build() {
    let scratch = Scratch::new();
    for (flags, phrase) in [
        ("", "no training command"),
        ("--train x", "is not in a Cargo project"),
        ("--train x --build make", "--build needs --bin"),
        ("--train x --build make --bin a -p b", "--package=b is for Cargo"),
        ("--train x --clean x", "--clean is only for --build"),
        ("--train x --use p", "in place of a training run"),
        ("--train x --bolt-profile p", "--phase use --bolt"),
        ("--train x --bench x --bench-runs 1", "--bench-runs is below 2"),
        ("--train x --phase train -o x", "no one result"),
        ("--phase bench", "no benchmark command"),
        ("--train x --tune", "--tune needs --bench"),
        ("--train x --tune --bench x --phase use", "leave --phase out"),
        ("--train x --no-pgo --phase merge", "BOLT alone has only"),
        ("--config missing.toml", "missing.toml"),
    ] {
        scratch.run(&format!("optimize {flags}")).fails(&[phrase]);
    }
    assert_eq!(scratch.shell("ls -A").text(), "");
}

#[test]
fn a_file_is_read_as_editors_save_it_and_flags_win() {
    let text = "# Settings\r\n[optimize]\r\ntrain = 'x'\r\nbuild = 'make'\r\nmin-match = 99.5\r\nfeatures = 'a'";
    let utf16 = [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes);
    for bytes in [text.into(), format!("\u{feff}{text}").into_bytes(), utf16.collect()] {
        let scratch = Scratch::new();
        scratch.write("pgokit.toml", bytes).run("optimize").fails(&["--features=a is for Cargo"]);
        scratch.run("optimize -F b").fails(&["--features=b is for Cargo"]);
    }
}

#[test]
fn a_mistake_in_the_file_is_pointed_at() {
    for (text, phrase) in [
        ("[optimize]\ntrian = 'x'", "unknown field `trian`"),
        ("train = 'x'", "unknown field `train`"),
        ("[optimize]\nbolt = 'yes'", "line 2"),
        ("[optimize]\nmin-match = 101", "from 0 to 100"),
        ("[optimize]\nsampling = 'on'", "`adaptive`"),
        ("[optimize]\ntune-budget = 'soon'", "such as 90s"),
        ("[optimize", "line 1"),
    ] {
        Scratch::new().write("pgokit.toml", text).run("optimize").fails(&["pgokit.toml: ", phrase]);
    }
}
