//! Finding compilers and other tools, and asking what they are. No other module looks for one, so
//! what `doctor` reports is what a build uses.
//!
//! - `search` looks on `PATH`, and `compilers`, `gcc`, `rustc`, `bolt` and `perf` each choose or describe a tool.
//! - `version` tells which profiles a compiler reads, by its number or else by what it has `emitted`.
//! - `llvm` finds the libLLVM that a compiler runs on, and `cross` a C compiler for another target.

mod bolt;
mod compilers;
mod cross;
mod emitted;
mod error;
mod gcc;
mod llvm;
mod perf;
mod rustc;
mod search;
pub(crate) mod stand_in;
mod version;

pub use self::bolt::Bolt;
pub(crate) use self::compilers::{ChoiceError, Compiler, Compilers, Language, locate_compiler};
pub(crate) use self::cross::c_compilers;
pub(crate) use self::emitted::raw_version;
pub use self::error::Error;
pub(crate) use self::gcc::{Gcc, OLDEST_GCC};
pub(crate) use self::llvm::{library_of_clang, turns_on};
pub(crate) use self::perf::branch_sampling;
pub use self::perf::can_sample_branches;
pub(crate) use self::rustc::{Rustc, RustcError};
pub(crate) use self::search::{locate, on_path, version_line};
pub use self::version::indexed_version_for;
pub(crate) use self::version::llvm_release;
