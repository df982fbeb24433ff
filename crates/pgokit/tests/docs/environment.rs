//! `docs/environment.md` names the variables that the source names.

use std::collections::BTreeSet;

use crate::{files, read};

/// What comes just before the name of a variable that the code reads.
const READERS: [&str; 3] = ["env::var(\"", "env::var_os(\"", "getenv(\""];

/// Variables that a shell or Cargo sets for the programs that it runs, and users do not.
const NOT_FOR_USERS: [&str; 5] =
    ["PWD", "OUT_DIR", "CARGO_BIN_NAME", "CARGO_CFG_TARGET_ARCH", "CARGO_CRATE_NAME"];

/// The page describes the variables that start with this together.
const FAMILY: &str = "PGOKIT_CARGO_";

/// The product's Rust and C, without its integration tests.
fn source() -> String {
    let is_code = |extension: &std::ffi::OsStr| ["rs", "c", "h"].iter().any(|it| extension == *it);
    let mut paths = files("crates");
    paths.retain(|path| path.extension().is_some_and(is_code));
    paths.retain(|path| path.strip_prefix(crate::root()).unwrap().iter().any(|it| it == "src"));
    paths.iter().map(read).collect()
}

/// The name in capitals with which `text` starts.
fn leading_name(text: &str) -> &str {
    let is_part = |letter| matches!(letter, 'A'..='Z' | '0'..='9' | '_');
    &text[..text.find(|letter| !is_part(letter)).unwrap_or(text.len())]
}

fn documented(page: &str) -> BTreeSet<&str> {
    let code = page.split('`').skip(1).step_by(2);
    code.filter(|it| it.starts_with(char::is_alphabetic) && leading_name(it) == *it).collect()
}

#[test]
fn every_variable_that_the_code_reads_is_documented() {
    let (source, page) = (source(), read("docs/environment.md"));
    let documented = documented(&page);
    let read = READERS.iter().flat_map(|reader| source.split(reader).skip(1));
    let own = source.match_indices("\"PGOKIT_").map(|(at, _)| &source[at + 1..]);
    let mut names: BTreeSet<_> = read.chain(own).map(leading_name).collect();
    assert!(names.contains("PGOKIT_LOG") && names.contains("XDG_CACHE_HOME"));
    names.retain(|name| {
        let entry = if name.starts_with(FAMILY) { FAMILY } else { name };
        !documented.contains(entry) && !NOT_FOR_USERS.contains(name)
    });
    assert!(names.is_empty(), "add {names:?} to docs/environment.md");
}

#[test]
fn every_documented_variable_is_in_the_code() {
    let (source, page) = (source(), read("docs/environment.md"));
    let mut names = documented(&page);
    names.retain(|name| !source.contains(name));
    assert!(names.is_empty(), "remove {names:?} from docs/environment.md");
}
