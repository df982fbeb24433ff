//! The flags of LLVM 22's tools that pgokit does not have yet. They are refused by name.

use std::ffi::OsStr;

use crate::output::diagnostics::Failure;

/// A command, what some of its flags are for, and those flags.
const UNBUILT: [(&str, &str, &[&str]); 10] = [
    ("perf2bolt", "hardware traces", &["itrace", "spe"]),
    ("perf2bolt", "memory samples", &["parse-mem-profile", "filter-mem-profile"]),
    ("perf2bolt", "variants of YAML", &["profile-use-dfs", "profile-write-pseudo-probes"]),
    ("perf2bolt", "BOLT's own statistics", &["show-density", "time-aggr", "v"]),
    ("perf2bolt", "leaving out functions or relocations", &["lite", "relocs", "skip-funcs"]),
    (
        "profgen",
        "printing disassembly",
        &[
            "show-disassembly-only",
            "show-source-locations",
            "show-canonical-fname",
            "show-pseudo-probe",
            "disassemble-functions",
        ],
    ),
    ("profgen", "llvm-profgen's own messages", &["show-detailed-warning", "show-mmap-events"]),
    ("profgen", "memory samples", &["data-access-perftrace"]),
    ("profgen", "reworking a finished profile", &["llvm-sample-profile"]),
    (
        "profgen",
        "variants of the pre-inliner",
        &["generate-merged-base-profiles", "sort-profiled-scc-member"],
    ),
];

/// Whether a flag, with the value after its `=`, asks for what pgokit does anyway.
pub(crate) fn changes_nothing(command: &str, flag: &str, value: Option<&OsStr>) -> bool {
    let value = value.map(|value| value.to_string_lossy().to_ascii_lowercase());
    command == "perf2bolt"
        && matches!(
            (flag, value.as_deref()),
            ("enable-bat" | "infer-fall-throughs", None | Some("" | "0" | "false" | "1" | "true"))
                | ("lite" | "profile-use-dfs" | "profile-write-pseudo-probes", Some("0" | "false"))
                | ("relocs", None | Some("" | "1" | "true"))
                | ("skip-funcs", Some(""))
                | ("v", Some("0"))
        )
}

pub(crate) fn refuse(command: &str, flag: &str) -> Result<(), Failure> {
    match UNBUILT.iter().find(|(owner, _, flags)| *owner == command && flags.contains(&flag)) {
        None => Ok(()),
        Some((_, purpose, _)) => Err(Failure::new(
            format!("--{flag} is for {purpose}, which pgokit does not support yet"),
            "leave the flag out, or use LLVM's own tool",
        )),
    }
}
