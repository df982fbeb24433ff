//! The other names that the program answers to.

/// The tools that pgokit behaves as when it is called by their names.
pub(crate) const TOOL_NAMES: [&str; 3] = [LLVM_PROFDATA, BOLT_TOOLS[0], BOLT_TOOLS[1]];

/// Each of these is one command, of the same name.
pub(super) const BOLT_TOOLS: [&str; 2] = ["perf2bolt", "merge-fdata"];

pub(super) const LLVM_PROFDATA: &str = "llvm-profdata";
