//! The flags of LLVM 22's tools that pgokit does not have yet. They are refused by name.

use std::ffi::OsStr;

use crate::diagnostics::Failure;

const SAMPLE: &str = "sample profiles";
const MEMPROF: &str = "MemProf profiles";

/// A command, what some of its flags are for, and those flags.
const UNBUILT: [(&str, &str, &[&str]); 10] = [
    (
        "merge",
        SAMPLE,
        &[
            "sample",
            "gcc",
            "compress-all-sections",
            "convert-sample-profile-layout",
            "drop-profile-symbol-list",
            "fs-discriminator-pass",
            "gen-partial-profile",
            "instr-prof-cold-threshold",
            "output-size-limit",
            "prof-sym-list",
            "sample-frame-depth-for-cold-context",
            "sample-merge-cold-context",
            "sample-trim-cold-context",
            "split-layout",
            "suppl-min-size-threshold",
            "supplement-instr-with-sample",
            "use-md5",
            "zero-counter-threshold",
        ],
    ),
    (
        "merge",
        MEMPROF,
        &[
            "memprof-full-schema",
            "memprof-random-hotness",
            "memprof-random-hotness-seed",
            "memprof-version",
            "profiled-binary",
        ],
    ),
    ("show", SAMPLE, &["sample", "fs-discriminator-pass", "show-sec-info-only"]),
    ("show", MEMPROF, &["memory", "profiled-binary"]),
    ("overlap", SAMPLE, &["sample", "fs-discriminator-pass", "similarity-cutoff"]),
    ("perf2bolt", "hardware traces", &["itrace", "spe"]),
    ("perf2bolt", "memory samples", &["parse-mem-profile", "filter-mem-profile"]),
    ("perf2bolt", "variants of YAML", &["profile-use-dfs", "profile-write-pseudo-probes"]),
    ("perf2bolt", "BOLT's own statistics", &["show-density", "time-aggr", "v"]),
    ("perf2bolt", "leaving out functions or relocations", &["lite", "relocs", "skip-funcs"]),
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
