//! `pgokit merge-fdata`, through the program.
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod differential;
mod fdata;
mod inputs;
mod yaml;
