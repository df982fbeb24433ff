//! What can be wrong with a recording, and what to do about it.

use std::io;

use pgokit_base::bytes::ShortRead;
use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::kind::WrongKind;

use crate::kernel;

/// Why nothing was read. Offsets after a compressed record count decompressed bytes.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("cannot copy the piped recording to a temporary file: {0}")]
    Spool(io::Error),
    #[error(transparent)]
    WrongKind(#[from] WrongKind),
    #[error("truncated at offset {offset}, in the {part}")]
    Truncated { offset: u64, part: &'static str },
    #[error("corrupt at offset {offset}: {problem}")]
    Corrupt { offset: u64, problem: String },
    #[error("{0} is not supported")]
    Unsupported(&'static str),
    #[error("the binary has more than 2 GiB of code")]
    TooMuchCode,
    #[error("the `data.N` files of this `perf record --threads` recording are missing")]
    MissingThreadFiles,
    #[error("the recording holds {0} data, not samples")]
    HardwareTrace(&'static str),
    #[error("the branch stacks were recorded in call-stack mode, and hold only calls")]
    CallStacks,
    #[error("the recording has no branch stacks")]
    NoBranchStacks,
    #[error("the recorded {file} has build id {recorded}, but the binary has {expected}")]
    WrongBuildId { file: String, recorded: String, expected: String },
    #[error(
        "{name} is not mapped in the recording{}",
        list("; the most sampled files are", busiest)
    )]
    NotMapped { name: String, busiest: Vec<String> },
    #[error(
        "perf lost {count} records, and the mapping of {name} may be among them: \
         {unplaced} samples are at addresses that no record maps"
    )]
    MappingLost { name: String, count: u64, unplaced: u64 },
    #[error(
        "the recording is truncated at offset {offset}, and {name} is not mapped before that{}",
        list("; the most sampled files are", busiest)
    )]
    MappingCutOff { name: String, offset: u64, busiest: Vec<String> },
    #[error("{file} was mapped with another layout than the binary of that name has")]
    OtherLayout { file: String },
    #[error("the binary is not a Linux kernel: it has no code at the kernel's addresses")]
    NotAKernel,
    #[error("the recording has no samples of the kernel")]
    NoKernelSamples,
    #[error("the recording does not say where the kernel was")]
    KernelHidden,
    #[error("the recording places the kernel by the symbol {symbol}, which the binary lacks")]
    NoKernelSymbol { symbol: String },
    #[error("process {pid} does not map the binary{}", list("; some that do are", others))]
    NoSuchProcess { pid: u32, others: Vec<u32> },
}

fn list(lead: &str, items: &[impl ToString]) -> String {
    let items: Vec<_> = items.iter().map(ToString::to_string).collect();
    if items.is_empty() { String::new() } else { format!("{lead} {}", items.join(", ")) }
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Io(error) => return error.hint(),
            Self::Spool(_) => "pass the recording as a file, or set TMPDIR to a folder with room",
            Self::WrongKind(error) => return error.hint(),
            Self::Truncated { .. } | Self::Corrupt { .. } => "copy the file again, or record again",
            Self::Unsupported(_) => "record again with a current `perf record`",
            Self::TooMuchCode => "check that the binary's program headers are intact",
            Self::MissingThreadFiles => "pass the whole directory that perf wrote",
            Self::HardwareTrace(_) => {
                "decode it into samples with `perf inject --itrace=... --strip`, and pass the result"
            }
            Self::CallStacks => {
                "record with `-j any,u` in place of `--call-graph lbr`, or use plain samples"
            }
            Self::NoBranchStacks => "record with `perf record -j any,u`, or use plain samples",
            Self::WrongBuildId { file, .. } if file.as_bytes() == kernel::NAME => {
                "pass the vmlinux of the kernel that was running"
            }
            Self::WrongBuildId { .. } => "pass the binary that was recorded",
            Self::NotMapped { .. } => "pass the executable or library that ran while recording",
            Self::MappingLost { .. } => {
                "record again, at a lower rate or with a larger `perf record --mmap-pages`"
            }
            Self::MappingCutOff { .. } => {
                "copy the file again, or record again; perf writes build ids last, so without them \
                 the binary must have the name that it ran under"
            }
            Self::OtherLayout { .. } => "pass the build that was recorded",
            Self::NotAKernel => "pass the vmlinux file of the kernel's build",
            Self::NoKernelSamples => "record as root, with an event such as `cycles:k`",
            Self::KernelHidden => "record as root, with the sysctl kernel.kptr_restrict below 2",
            Self::NoKernelSymbol { .. } => "pass the unstripped vmlinux of the kernel's build",
            Self::NoSuchProcess { .. } => "choose another process, or use them all",
        };
        Some(hint.into())
    }
}

impl Error {
    /// Whether the recording can be read, and only has nothing of the binary or process.
    pub fn is_absence(&self) -> bool {
        matches!(
            self,
            Self::NotMapped { .. }
                | Self::MappingLost { .. }
                | Self::MappingCutOff { .. }
                | Self::OtherLayout { .. }
                | Self::NoKernelSamples
                | Self::NoSuchProcess { .. }
        )
    }

    pub(crate) fn corrupt(offset: u64, problem: impl Into<String>) -> Self {
        Self::Corrupt { offset, problem: problem.into() }
    }

    /// A read past the end of `part`, which starts at `offset`.
    #[cold]
    pub(crate) fn short(offset: u64, part: &str, short: ShortRead) -> Self {
        let ShortRead { wanted, left, .. } = short;
        Self::corrupt(offset, format!("the {part} needs {wanted} bytes where it has {left} left"))
    }
}

/// Why the result may be less than it seems.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Warning {
    #[error("the recording is truncated; it was read up to offset {offset}")]
    Truncated { offset: u64 },
    #[error("at least {count} samples were lost while recording")]
    LostSamples { count: u64 },
    #[error("{count} samples of undeclared events were skipped")]
    UnknownEvents { count: u64 },
    #[error("the {0} data in the recording was skipped")]
    HardwareTrace(&'static str),
    #[error("only some types of branch were recorded, so the runs between them are unreliable")]
    FilteredBranches,
    #[error("{count} records about mappings came after samples that may have needed them")]
    LateMappings { count: u64 },
    #[error("{file} was matched by name alone, for lack of a build id to compare")]
    Unverified { file: String },
    #[error("samples in {file} with build id {recorded} were left out: it is another binary")]
    OtherBuild { file: String, recorded: String },
    #[error("{file} was replaced while recording, and its builds cannot be told apart")]
    Replaced { file: String },
    #[error("huge pages that were mapped over the binary's code were taken for a copy of it")]
    HugePages,
}

impl Diagnostic for Warning {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Truncated { .. } => "stop `perf record` with Ctrl-C, and let it finish writing",
            Self::LostSamples { .. } => "record at a lower rate, or with a larger --mmap-pages",
            Self::UnknownEvents { .. } => "the file may be damaged; record again",
            Self::HardwareTrace(_) => "to use it, decode it with `perf inject --itrace=...`",
            Self::FilteredBranches => "record with `-j any,u`",
            Self::LateMappings { .. } => "save the recording to a file, and pass that",
            Self::Unverified { .. } => {
                "to have it checked, link with --build-id and record with --buildid-mmap"
            }
            Self::OtherBuild { .. } => "convert those samples with that binary",
            Self::Replaced { .. } => "record with --buildid-mmap",
            Self::HugePages => "if the program does not move its code, do not use this profile",
        };
        Some(hint.into())
    }
}
