//! The graphs and source lines of instrumented functions.
//!
//! A profile numbers a function's counters, and does not say what they count. A [`Shape`] does.
//!
//! ```text
//! the compiler's IR ─► ir ─► Shapes ─► format ─► container ─► object, archive, program
//!                                         └────► the end of an indexed profile
//! ```
//!
//! ```
//! use pgokit_shapes::{Counter, Shapes};
//!
//! let ir = br#"
//! @__profn_f = private constant [1 x i8] c"f"
//! define void @f() {
//!   call void @llvm.instrprof.increment(ptr @__profn_f, i64 7, i32 1, i32 0)
//!   ret void
//! }
//! "#;
//! let shapes = pgokit_shapes::from_ir(ir, &mut |_, file| file.to_vec())?;
//! assert_eq!(shapes.iter().next().unwrap().counters, [Counter::Block(0)]);
//! assert_eq!(Shapes::decode(&shapes.encode())?, shapes);
//! # Ok::<(), pgokit_shapes::Error>(())
//! ```
//!
//! This crate is internal to pgokit and may change in any release. The supported library is the
//! `pgokit` crate.

#![forbid(unsafe_code)]

pub mod container;
mod error;
mod format;
mod ir;
mod model;
mod opcode;
mod outline;

pub use container::read_binary;
pub use error::Error;
pub use format::{MAGIC, Stored};
pub use ir::{from_ir, outlines_from_ir};
pub use model::{
    Block, BlockId, Call, CfgHash, Counter, Inlined, Location, LocationId, Md5, Name, Shape,
    Shapes, Site, Successor,
};
pub use opcode::Opcode;
pub use outline::Outline;
