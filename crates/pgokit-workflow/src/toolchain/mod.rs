//! Finding compilers and other tools, and asking what they are. No other module looks for one, so
//! what `doctor` reports is what a build uses.
//!
//! - `search` looks on `PATH`, and `clang`, `rustc`, `bolt` and `perf` each choose or describe a tool.
//! - `version` tells which profiles a compiler reads, by its number or else by what it has `emitted`.
//! - `llvm` finds the libLLVM that a compiler runs on, and `cross` a C compiler for another target.

mod bolt;
mod clang;
mod cross;
mod emitted;
mod error;
mod llvm;
mod perf;
mod rustc;
mod search;
mod version;

pub use self::bolt::Bolt;
pub(crate) use self::clang::{
    C_STAND_IN, CXX_STAND_IN, ChoiceError, Compiler, Compilers, is_stand_in,
};
pub(crate) use self::cross::c_compilers;
pub(crate) use self::emitted::raw_version;
pub use self::error::Error;
pub(crate) use self::llvm::{library_of_clang, turns_on};
pub(crate) use self::perf::branch_sampling;
pub use self::perf::can_sample_branches;
pub(crate) use self::rustc::{Rustc, RustcError};
pub(crate) use self::search::{locate, on_path, version_line};
pub use self::version::indexed_version_for;
pub(crate) use self::version::llvm_release;
