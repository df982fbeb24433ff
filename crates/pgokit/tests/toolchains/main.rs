//! Real compilers and coverage tools, fed with profiles that `pgokit` merged.
//!
//! Every test needs outside tools, so plain `cargo test` ignores it. `cargo xtask test` installs
//! the tools and runs the tests.

mod cargo_llvm_cov;
mod clang;
mod compiler;
mod continuous;
mod llvm_cov;
mod rustc;
mod versions;
