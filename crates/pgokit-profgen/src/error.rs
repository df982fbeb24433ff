//! Why no profile was made, or why it may be less than it seems. The caller adds the file's path.

use std::path::PathBuf;

use pgokit_base::diagnostic::Diagnostic;

const DEBUG_FLAGS: &str = "build and record it again: with clang `-gline-tables-only \
    -fdebug-info-for-profiling -funique-internal-linkage-names`, with GCC `-g`, and with Cargo \
    `debug = 1` and no `strip` in the profile; if it was stripped later, give its debug file";

/// A reason to stop.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error("it has no symbol table, and no debug file with one was found")]
    Stripped,
    #[error("it has no debug information, and no debug file was found")]
    NoDebugInfo,
    #[error("its debug information describes none of the code that was sampled")]
    Undescribed,
    #[error(
        "for most of the code that was sampled, its debug information lacks the functions' \
         first lines and mangled names"
    )]
    LinesOnly,
    #[error("its pseudo-probes cover none of the code that was sampled")]
    NoProbesSampled,
    #[error("section {section} is corrupt at offset {offset}: {problem}")]
    Probes { section: &'static str, offset: u64, problem: &'static str },
    #[error("line {line}: expected {expected}, found {found}")]
    Text { line: usize, expected: &'static str, found: String },
    #[error("it holds no branch stacks as `perf script -F ip,brstack` prints them")]
    NoStacksInText,
    #[error("its contexts are for a binary {} pseudo-probes", if *of_probes { "with" } else { "without" })]
    OtherContexts { of_probes: bool },
    #[error("it is of build id {recorded}, and the binary has {expected}")]
    OtherBuild { recorded: String, expected: String },
    #[error("it does not say which process its counts are from")]
    NoProcesses,
    #[error("it does not say which of the binaries its counts are from")]
    NoBinaries,
    #[error("the inputs hold no samples of it")]
    NoSamples,
    #[error("every function with samples was left out")]
    AllTrimmed,
    #[error("it is the kernel, which needs a run of its own")]
    KernelAmongOthers,
    #[error("it is the same build as {}", .0.display())]
    SameBuild(PathBuf),
    #[error("it cannot share a profile with {}: only one of them has {what}", other.display())]
    Unlike { other: PathBuf, what: &'static str },
    #[error("{outputs} outputs were named for {binaries} binaries")]
    OutputCount { binaries: usize, outputs: usize },
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Stripped | Self::NoDebugInfo | Self::Undescribed | Self::LinesOnly => DEBUG_FLAGS,
            Self::NoProbesSampled => {
                "build all of it with `-fpseudo-probe-for-profiling`, or none of it"
            }
            Self::Probes { .. } => "copy or build it again",
            Self::Text { .. } => "correct that line, or make the file again",
            Self::NoStacksInText => {
                "give the perf.data file itself, or the output of \
                 `perf script --show-mmap-events -F ip,brstack`"
            }
            Self::OtherContexts { .. } | Self::OtherBuild { .. } => {
                "give the binary that was recorded"
            }
            Self::NoProcesses => "use every process, or give the perf.data file",
            Self::NoBinaries => "give one binary at a time, or give the perf.data file",
            Self::NoSamples => "check that this is the binary that ran, or record a longer run",
            Self::AllTrimmed => "keep cold functions, or record a longer run",
            Self::KernelAmongOthers => "give the kernel as the only binary",
            Self::SameBuild(_) => "name each binary once",
            Self::Unlike { .. } => "name an output for each binary, or build them alike",
            Self::OutputCount { .. } => {
                "name one for each binary, in their order; one profile can also hold them all, \
                 unless it is unsymbolized"
            }
        };
        Some(hint.into())
    }
}

/// A reason for doubt.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Warning {
    #[error("{percent:.0}% of its samples are in code without {lacking}, such as {example}")]
    Uncovered { percent: f64, lacking: &'static str, example: String },
    #[error("{percent:.0}% of the recorded ranges do not fit its code")]
    Mismatched { percent: f64 },
    #[error("the profile is thin, and would be better with {factor:.1} times as many samples")]
    Thin { factor: f64 },
    #[error("{samples} samples are too few for a good profile{}", missed(*percent))]
    FewSamples { samples: u64, percent: Option<f64> },
    #[error(
        "{samples} samples without branch stacks were left out, since other inputs have stacks"
    )]
    PlainSamplesUnused { samples: u64 },
    #[error("the samples of the events {} are added up as if they were of one", .0.join(" and "))]
    SeveralEvents(Vec<String>),
    #[error(
        "clang or rustc built some of it, and GCC can use only the counts of code that GCC built"
    )]
    NotFromGcc,
    #[error("no mapping of {binary} is in it, so its addresses are taken for link-time ones")]
    Unmapped { binary: String },
    #[error("{count} lines are not samples and were passed over; the first is line {first}")]
    UnknownLines { count: usize, first: usize },
    #[error("{count} records of sampled addresses were passed over")]
    OtherRecords { count: usize },
    #[error("it is empty")]
    EmptyInput,
    #[error("different functions are named {name}, and their counts are added up")]
    SharedName { name: String },
    #[error("{count} more files of split debug information cannot be read")]
    MoreMissing { count: usize },
}

fn missed(percent: Option<f64>) -> String {
    let text = |it| format!(": about {it:.0}% of the running time is in blocks that have none");
    percent.map(text).unwrap_or_default()
}

impl Diagnostic for Warning {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Uncovered { .. } => {
                "if that code is yours, build it with the same flags as the rest: for clang \
                 `-gline-tables-only -fdebug-info-for-profiling` or `-fpseudo-probe-for-profiling`, \
                 for GCC `-g`, and for Cargo `debug = 1`"
            }
            Self::Mismatched { .. } => "check that this is the build that was recorded",
            Self::Thin { .. } => "record for longer or at a higher rate, or add more recordings",
            Self::FewSamples { .. } => {
                "record for longer or at a higher rate, or add more recordings; about 100,000 \
                 samples suit a program of medium size"
            }
            Self::PlainSamplesUnused { .. } => {
                "their counts are on another scale; convert them apart"
            }
            Self::SeveralEvents(_) => "record one event, such as `cycles:u` or `cpu-clock:u`",
            Self::NotFromGcc => "for clang or rustc, write one of LLVM's formats",
            Self::Unmapped { .. } => {
                "unless they are, give the perf.data file, or run `perf script --show-mmap-events`"
            }
            Self::UnknownLines { .. } => "run `perf script --show-mmap-events -F ip,brstack`",
            Self::OtherRecords { .. } => "give branches and sampled addresses in separate runs",
            Self::EmptyInput => "check that the recording finished",
            Self::SharedName { .. } => "build with `-funique-internal-linkage-names`",
            Self::MoreMissing { .. } => "restore them, or give the binary's .dwp file",
        };
        Some(hint.into())
    }
}
