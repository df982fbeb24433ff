//! pgokit's profile runtime: whatever a process does, what it counted reaches the profile.

#![cfg(target_os = "linux")]
#![allow(clippy::unwrap_used, reason = "a test's helpers fail by panicking")]

mod files;
mod gcc;
mod interface;
mod project;
mod shipping;
mod signals;
mod stored;
mod toolchains;
mod training;
mod trees;
mod values;
