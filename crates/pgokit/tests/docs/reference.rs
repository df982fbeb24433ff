//! `docs/commands.md` is what the program generates.

use testkit::harness::Scratch;

#[test]
fn the_reference_of_commands_is_current() {
    let generated = Scratch::new().run("generate --markdown -").quiet().text();
    assert!(
        generated == crate::read("docs/commands.md"),
        "the help has changed; run `cargo run -- generate --markdown docs/commands.md`"
    );
}
