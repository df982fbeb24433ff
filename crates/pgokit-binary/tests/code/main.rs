//! Functions and control-flow graphs, compared with perf2bolt's.
#![cfg(test)]

mod corpus;
mod differential;
mod listing;
mod malformed;
mod oracle;

use std::path::{Path, PathBuf};

use pgokit_binary::code::Program;
use pgokit_binary::{Binary, Error};

fn testdata(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../testdata").join(path)
}

fn open(path: &std::path::Path) -> Result<Program, Error> {
    Program::read(&Binary::open(path)?)
}
