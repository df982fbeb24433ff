//! Functions and control-flow graphs, compared with perf2bolt's.
#![cfg(test)]

mod corpus;
mod differential;
mod listing;
mod malformed;
mod oracle;

use std::path::{Path, PathBuf};

fn testdata(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata").join(path)
}
