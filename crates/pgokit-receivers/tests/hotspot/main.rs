//! HotSpot's dumps: stored, edited and live.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod edited;
mod jvmci;
mod live;
mod stored;

use std::fs;
use std::path::{Path, PathBuf};

use pgokit_base::kind::Kind;
use pgokit_receivers::{Function, Profile, Site, hotspot};

fn corpus() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata/types/java")
}

/// The text of a stored dump, such as `sites-jdk17-w2`.
fn dump(name: &str) -> String {
    fs::read_to_string(corpus().join(format!("out/{name}.methoddata.txt"))).unwrap()
}

/// Reads a dump that deserves no warning.
#[track_caller]
fn read(text: impl AsRef<[u8]>) -> Profile {
    assert_eq!(Kind::of(text.as_ref()), Kind::HotSpotDump);
    let (profile, warnings) = hotspot::read(text.as_ref(), None).unwrap();
    assert_eq!(warnings, []);
    profile
}

#[track_caller]
fn method<'a>(profile: &'a Profile, name: &str) -> &'a Function {
    profile.functions().find(|function| function.name.starts_with(&format!("{name}("))).unwrap()
}

#[track_caller]
fn site<'a>(profile: &'a Profile, name: &str) -> &'a Site {
    &method(profile, name).sites[0]
}

fn type_names(site: &Site) -> Vec<&str> {
    site.tally.types().iter().map(|row| row.name.as_str()).collect()
}
