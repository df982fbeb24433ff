//! `pgokit cc`, with real compilers and build systems.
//!
//! Nearly every test needs outside tools, so plain `cargo test` ignores it. `cargo xtask test`
//! installs the tools and runs the tests.

mod anywhere;
mod build_systems;
mod calls;
mod counts;
mod driver;
mod earlier;
mod floors;
mod generated;
mod lanes;
mod loops;
mod oniguruma;
mod outputs;
mod profile;
mod programs;
mod project;
mod refusals;
mod registers;
