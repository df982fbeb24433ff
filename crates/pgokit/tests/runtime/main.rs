//! pgokit's profile runtime: whatever a process does, what it counted reaches the profile.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod files;
mod interface;
mod project;
mod stored;
mod toolchains;
mod training;
mod trees;
mod values;
