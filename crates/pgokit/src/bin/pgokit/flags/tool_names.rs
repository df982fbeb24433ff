//! The other names that the program answers to.

/// The tools that pgokit behaves as when it is called by their names.
pub(crate) const TOOL_NAMES: [&str; 4] =
    [LLVM_PROFDATA, ONE_COMMAND_TOOLS[0].0, ONE_COMMAND_TOOLS[1].0, ONE_COMMAND_TOOLS[2].0];

/// The tools that are one command each, with that command.
pub(super) const ONE_COMMAND_TOOLS: [(&str, &str); 3] =
    [("perf2bolt", "perf2bolt"), ("merge-fdata", "merge-fdata"), ("llvm-profgen", "profgen")];

pub(super) const LLVM_PROFDATA: &str = "llvm-profdata";
