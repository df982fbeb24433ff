//! One compilation as three steps: front end, transform, back end.
//!
//! Both ends are the driver's own job with a few words changed, so every setting for the target,
//! the sections and the debug information reaches the code generator as clang meant it.

use std::ffi::OsString;
use std::fs;
use std::path::Path;

use pgokit_base::phase::Phase;
use pgokit_instrument::{Earlier, Llvm, OptLevel, Output, Sampling, Transformed, Tuning};

use super::diagnostics;
use super::error::Error;
use super::job::{CODE_ACTIONS, Job};

/// What the front end has written or printed, and no later job may repeat or overwrite.
pub(super) const SIDE_OUTPUTS: &[(&str, usize)] = &[
    ("-v", 0),
    ("-H", 0),
    ("-dependency-file", 1),
    ("-MT", 1),
    ("-header-include-file", 1),
    ("-serialize-diagnostic-file", 1),
    ("-diagnostic-log-file", 1),
    ("-stats-file=", 0),
    ("-ftime-trace=", 0),
    ("-fmodule-output=", 0),
    ("-add-plugin", 1),
    ("-verify", 0),
    ("-verify=", 0),
];

/// What is in the front end's bitcode already, and the source.
const FRONT_END_INPUTS: &[(&str, usize)] = &[
    ("-mlink-bitcode-file", 1),
    ("-mlink-builtin-bitcode", 1),
    ("-fembed-offload-object=", 0),
    ("-x", 2),
];

/// Leaves the inlining to the transform, since a second round of it makes the code larger and no
/// faster. The small round before the counters are placed has thresholds of its own.
const NO_INLINING: [&str; 2] = ["-inline-threshold=-100000", "-inlinehint-threshold=-100000"];

/// Does the work of `job`, with its counters sampled. Returns clang's status.
///
/// `place_counters` runs the front end.
pub(super) fn compile(
    job: &Job,
    llvm: &Llvm,
    sampling: Sampling,
    earlier: &Earlier,
    scratch: &Path,
    place_counters: impl FnOnce(&Job) -> Result<u8, Error>,
) -> Result<u8, Error> {
    let (counted, sampled) = (scratch.join("counted.bc"), scratch.join("sampled.bc"));
    let quiet = diagnostics::without_remarks(job);
    let status = place_counters(&front_end(&quiet, llvm.version().0, &counted))?;
    if status != 0 {
        return Ok(status);
    }
    let bitcode = fs::read(&counted).map_err(Error::Scratch)?;
    // The next source must never find this one's bitcode.
    fs::remove_file(&counted).map_err(Error::Scratch)?;

    let settings = pgokit_instrument::Job {
        sampling,
        atomic: job.has("-fprofile-update=atomic")
            || job.sets("-instrprof-atomic-counter-update-all"),
        tuning: tuning(job),
        strip_debug_info: false,
        output: Output::Bitcode,
    };
    let Transformed { bytes, messages } = Phase::time("sampling", || {
        pgokit_instrument::transform(llvm, &[&bitcode], &settings, earlier)
    })
    .map_err(|error| Error::Sampling { file: job.label(), error })?;
    fs::write(&sampled, bytes).map_err(Error::Scratch)?;
    diagnostics::finish(job, &back_end(&quiet, sampling, &sampled), &messages, scratch)
}

/// The job that leaves simplified bitcode, in which each counter update is one `atomicrmw`.
fn front_end(job: &Job, release: u32, bitcode: &Path) -> Job {
    let mut front = job.clone();
    for word in &mut front.arguments {
        if CODE_ACTIONS.iter().any(|action| word == action) {
            *word = "-emit-llvm-bc".into();
        }
    }
    // ThinLTO's pipeline stops before loops are vectorised and unrolled. A user's own mode stays,
    // since it sets module flags that must agree with those of the other objects in the link.
    if job.joined("-flto=").is_none() {
        front.arguments.push("-flto=thin".into());
    }
    // Sinking would merge the updates of two counters into one, with a phi for its address.
    let flags = ["-fprofile-update=atomic", "-mllvm", "-sink-common-insts=false"];
    front.arguments.extend(flags.map(OsString::from));
    if can_inline_later(job, release) {
        front.arguments.extend(NO_INLINING.into_iter().flat_map(|it| ["-mllvm".into(), it.into()]));
    }
    // Under full LTO the front end vectorises, and the updates are in the way of a loop's pragma.
    front.arguments.extend(["-Wno-pass-failed", "-o"].map(OsString::from));
    front.arguments.push(bitcode.into());
    front
}

/// Whether the front end has no pass that expects the inliner to have run. A sanitizer has, and so
/// has the pipeline of full LTO, which decides `__builtin_constant_p`. An older clang also decides there
/// whether a coroutine needs the heap.
fn can_inline_later(job: &Job, release: u32) -> bool {
    let has_coroutines = job.has("-fcoroutines")
        || job.joined("-std=").is_some_and(|name| name.to_string_lossy().contains("++2"));
    let late_passes = ["-fsanitize", "-fpass-plugin=", "-fmemory-profile"];
    job.joined("-flto=").is_none_or(|mode| mode == "thin")
        && (release >= 22 || !has_coroutines)
        && late_passes.iter().all(|start| job.joined(start).is_none())
}

/// The job that writes the user's output from `bitcode`, with no further passes.
fn back_end(job: &Job, sampling: Sampling, bitcode: &Path) -> Job {
    let mut back = job.without(&[SIDE_OUTPUTS, FRONT_END_INPUTS, &[("-opt-record-file", 1)]]);
    let options = sampling.llvm_options().iter().flat_map(|&option| ["-mllvm", option]);
    back.arguments.splice(1..1, options.map(OsString::from));
    // The front end has warned of the command line already.
    back.arguments.push("-Wno-unknown-warning-option".into());
    // An error would quote the bitcode.
    let flags = ["-disable-llvm-passes", "-fno-caret-diagnostics", "-x", "ir"];
    back.arguments.extend(flags.map(OsString::from));
    back.arguments.push(bitcode.into());
    back
}

fn tuning(job: &Job) -> Tuning {
    let flags: Vec<_> = job.flags().filter_map(|word| word.to_str()).collect();
    let last_first = || flags.iter().rev().copied();
    let level = last_first().find_map(|word| match word.strip_prefix("-O")? {
        "s" => Some(OptLevel::Os),
        "z" => Some(OptLevel::Oz),
        "" | "g" => Some(OptLevel::O1),
        "fast" => Some(OptLevel::O3),
        number => Some(match number.parse::<u32>().ok()? {
            0 => OptLevel::O0,
            1 => OptLevel::O1,
            2 => OptLevel::O2,
            _ => OptLevel::O3,
        }),
    });
    let level = level.unwrap_or(OptLevel::O0);
    let unroll_loops = last_first().find_map(|word| match word {
        "-funroll-loops" => Some(true),
        "-fno-unroll-loops" => Some(false),
        _ => None,
    });
    Tuning {
        level,
        vectorize_loops: job.has("-vectorize-loops"),
        vectorize_slp: job.has("-vectorize-slp"),
        unroll_loops: unroll_loops.unwrap_or(!matches!(level, OptLevel::O0 | OptLevel::O1)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_not_taken_for_a_flag() {
        let job = |line: &str| Job {
            program: "clang".into(),
            arguments: line.split(' ').map(OsString::from).collect(),
        };
        assert!(!job("-cc1 -target-feature -v").has("-v"));
        let back =
            job("-cc1 -v -target-feature -v -x c a.c").without(&[SIDE_OUTPUTS, FRONT_END_INPUTS]);
        assert_eq!(back.arguments, ["-cc1", "-target-feature", "-v"]);
    }

    #[test]
    fn the_tuning_follows_the_last_flag_of_each_kind() {
        for (flags, level, unroll_loops) in [
            ("", OptLevel::O0, false),
            ("-O2 -Og", OptLevel::O1, false),
            ("-O1 -funroll-loops", OptLevel::O1, true),
            ("-Ofast -MT -O1", OptLevel::O3, true),
            ("-Oz", OptLevel::Oz, true),
            ("-O2 -funroll-loops -fno-unroll-loops", OptLevel::O2, false),
        ] {
            let arguments = flags.split_whitespace().map(OsString::from).collect();
            let tuning = tuning(&Job { program: "clang".into(), arguments });
            assert_eq!((tuning.level, tuning.unroll_loops), (level, unroll_loops), "{flags}");
        }
    }
}
