//! What every file format and every command needs. No profile is parsed here.
//!
//! ```text
//! arguments ─► inputs ─► input ─► kind ─► (a format's reader ─► its writer) ─► output
//! ```
//!
//! - [`inputs`] turns paths, weights, folders and lists into files, and says how many of them may be bad.
//! - [`input`] opens one file. It undoes compression and text encodings, and enforces the size limit.
//! - [`kind`] tells what the content is, so that the right reader gets it or the error can name it.
//! - [`bytes`], [`text`] and [`yaml`] help readers and writers, and [`ordered`] runs them in parallel.
//! - [`symbol`] takes a function's name apart.
//! - [`output`] replaces a file atomically.
//! - [`diagnostic`] is the trait of every error and warning on the way, and [`phase`] logs the time of each step.
//!
//! ```
//! use pgokit_base::{input, kind::Kind};
//!
//! let content = input::read_all(&b"\xef\xbb\xbf:ir\nmain\n1\n1\n5\n"[..])?;
//! assert_eq!(Kind::of(&content), Kind::TextProfile);
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! This crate is internal to pgokit and may change in any release. The
//! supported library is the `pgokit` crate.

pub mod bytes;
pub mod diagnostic;
pub mod huge_pages;
pub mod input;
pub mod inputs;
pub mod kind;
pub mod ordered;
pub mod output;
pub mod phase;
pub mod prefetch;
pub mod symbol;
pub mod text;
pub mod yaml;
