//! The compilers, targets and flags that are refused.
//!
//! Flags are looked for in the driver's jobs, so it makes no difference whether they came from
//! the command line, a response file or a configuration file.

use std::ffi::OsStr;
use std::fs;

use pgokit_instrument::RELEASES;

use super::error::{Error, Reason};
use super::job::Job;
use super::plan::Plan;

const NO_COUNTERS: Reason = ["would leave the code with no counters", "remove it"];
const OTHER_PROFILE: Reason =
    ["asks for another kind of profile, which cannot be sampled", "remove it"];
const NOT_SAMPLED: Reason =
    ["cannot be combined with sampling", "remove it, or pass --sampling off"];
const NO_COUNTS: Reason =
    ["records coverage and no counts, so there is nothing to sample", "pass --sampling off"];

/// How a word of a `-cc1` job starts, the flag that a user knows it by, and why it is refused.
const CLANG_FLAGS: &[(&str, &str, Reason)] = &[
    ("-fprofile-sample-use=", "-fprofile-sample-use", NOT_SAMPLED),
    ("-coverage-data-file", "-fprofile-arcs or --coverage", NOT_SAMPLED),
    ("-ffat-lto-objects", "-ffat-lto-objects", NOT_SAMPLED),
    ("-fembed-bitcode=all", "-fembed-bitcode", NOT_SAMPLED),
    ("-fembed-bitcode=bitcode", "-fembed-bitcode", NOT_SAMPLED),
    ("-fthin-link-bitcode=", "-fthin-link-bitcode", NOT_SAMPLED),
    (
        "-fthinlto-index=",
        "-fthinlto-index",
        ["compiles bitcode that has its counters already", "run this step with plain clang"],
    ),
];

/// Options after `-mllvm`, and why each is refused unless it is set to false.
const LLVM_OPTIONS: &[(&str, Reason)] = &[
    ("-sampled-instrumentation", ["would sample twice", "remove it, and pass --sampling burst"]),
    (
        "-do-counter-promotion",
        ["has no effect on sampled counters", "remove it, or pass --sampling off"],
    ),
    ("-pgo-block-coverage", NO_COUNTS),
    ("-pgo-function-entry-coverage", NO_COUNTS),
    ("-enable-single-byte-coverage", NO_COUNTS),
    ("-profile-context-root", OTHER_PROFILE),
];

/// These turn atomic updates into calls, or rename the runtime's functions, before the transform.
const SANITIZERS: [(&str, &str); 2] =
    [("thread", "-fsanitize=thread"), ("dataflow", "-fsanitize=dataflow")];

/// Explains a driver error that names a flag which the user never gave.
pub(super) fn check_conflict(plan: &Plan) -> Result<(), Error> {
    let messages = String::from_utf8_lossy(&plan.messages);
    let other =
        messages.lines().find_map(|line| match line.split('\'').collect::<Vec<_>>().as_slice() {
            [_, "-fprofile-generate", " not allowed with ", other, _]
            | [_, other, " not allowed with ", "-fprofile-generate", _] => {
                Some(other.trim_end_matches('='))
            }
            _ => None,
        });
    other.map_or(Ok(()), |flag| Err(Error::Conflict(flag.to_owned())))
}

/// Returns the version of a clang whose bitcode the transform knows.
pub(super) fn check_version(compiler: &OsStr, plan: &Plan) -> Result<(u32, u32, u32), Error> {
    let found = match plan.version() {
        Some(version) if RELEASES.contains(&version.0) => return Ok(version),
        Some((major, ..)) => format!("clang {major}"),
        None => "a clang with no release number".to_owned(),
    };
    Err(Error::Version { compiler: compiler.into(), found })
}

/// Checks that `job` places IR counters, once. This holds with sampling off as well.
pub(super) fn check_instrumented(job: &Job) -> Result<(), Error> {
    let refuse = |flag, reason| Err(Error::Flag { file: job.label(), flag, reason });
    match job.joined("-fprofile-instrument=").as_deref().and_then(OsStr::to_str) {
        Some("llvm") => {}
        Some("csllvm") => return refuse("-fcs-profile-generate", OTHER_PROFILE),
        Some("clang") => return refuse("-fprofile-instr-generate", OTHER_PROFILE),
        // The driver instruments no device code, and the host's job is checked by itself.
        None if job.has("-aux-triple") => {}
        // This job only wraps the bitcode that the one before it instrumented.
        None if job.joined("-fembed-bitcode=").is_some() => return Ok(()),
        _ => return refuse("-fno-profile-generate", NO_COUNTERS),
    }
    if job.has("-disable-llvm-passes") || job.has("-disable-llvm-optzns") {
        return refuse("-disable-llvm-passes", NO_COUNTERS);
    }
    if job.values("-x").last().is_some_and(|language| language == "ir")
        && job.joined("-fthinlto-index=").is_none()
        && has_counters(job)
    {
        return Err(Error::Instrumented(job.label()));
    }
    Ok(())
}

/// Checks that `job` has no profile flags of the user's, which would apply in place of pgokit's.
pub(super) fn check_no_profile(job: &Job) -> Result<(), Error> {
    let flags = [
        ("-fprofile-instrument-use-path=", "-fprofile-use"),
        ("-fprofile-sample-use=", "-fprofile-sample-use"),
        ("-fprofile-instrument=", "-fprofile-generate or -fprofile-instr-generate"),
    ];
    let reason =
        ["is in the build's own flags, and `pgokit optimize` adds those itself", "remove it"];
    match flags.into_iter().find(|(start, _)| job.joined(start).is_some()) {
        Some((_, flag)) => Err(Error::Flag { file: job.label(), flag, reason }),
        None => Ok(()),
    }
}

/// Checks that the transform will find the counters of `job`, and that its result will be used.
pub(super) fn check_sampled(job: &Job) -> Result<(), Error> {
    for triple in job.values("-triple").chain(job.values("-aux-triple")) {
        let target = triple.to_string_lossy();
        if !target.contains("-linux") && !target.contains("bsd") {
            return Err(Error::Target { file: job.label(), target: target.into_owned() });
        }
    }
    let refuse = |flag, reason| Err(Error::Flag { file: job.label(), flag, reason });
    for &(start, flag, reason) in CLANG_FLAGS {
        if job.joined(start).is_some() {
            return refuse(flag, reason);
        }
    }
    for &(flag, reason) in LLVM_OPTIONS {
        if job.sets(flag) {
            return refuse(flag, reason);
        }
    }
    let sanitizers = job.joined("-fsanitize=").unwrap_or_default();
    for (name, flag) in SANITIZERS {
        if sanitizers.to_string_lossy().split(',').any(|given| given == name) {
            return refuse(flag, NOT_SAMPLED);
        }
    }
    if job.has("-fopenmp-is-target-device") {
        return refuse("-fopenmp-targets", NOT_SAMPLED);
    }
    // The front end would write two modules in one file.
    if job.has("-fsplit-lto-unit") && job.joined("-flto=").is_none_or(|mode| mode == "thin") {
        let reason = [
            "(which -fsanitize=cfi, -fwhole-program-vtables and -funified-lto imply) cannot be \
             sampled under ThinLTO",
            "use -flto=full, or pass --sampling off",
        ];
        return refuse("-fsplit-lto-unit", reason);
    }
    Ok(())
}

/// Whether an IR source has the variable that instrumentation adds. Bitcode keeps names as text.
fn has_counters(job: &Job) -> bool {
    const MARKER: &[u8] = b"__llvm_profile_raw_version";
    let source = job.label();
    // Under -save-temps the source is an intermediate file, perhaps left by an earlier run.
    let is_the_users = job.values("-main-file-name").last() == source.file_name();
    is_the_users
        && source.is_file()
        && fs::read(source).is_ok_and(|ir| ir.windows(MARKER.len()).any(|word| word == MARKER))
}
