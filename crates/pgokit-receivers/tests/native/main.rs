//! LLVM value profiles, and the programs that wrote them.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod live;
mod made_up;
mod stored;

use std::path::{Path, PathBuf};

use pgokit_receivers::{Profile, Site, SiteKind};

fn testdata(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata/types").join(name)
}

/// The first site of a kind in a function.
#[track_caller]
fn site<'a>(profile: &'a Profile, name: &str, kind: SiteKind) -> &'a Site {
    let found = profile.sites().find(|(function, site)| function.name == name && site.kind == kind);
    found.unwrap_or_else(|| panic!("no {kind:?} in {name}: {profile:?}")).1
}

fn rows(site: &Site) -> Vec<(&str, u64)> {
    site.tally.types().iter().map(|row| (row.name.as_str(), row.count)).collect()
}
