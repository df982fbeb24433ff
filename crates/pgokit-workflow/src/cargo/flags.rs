//! The flags that instrument a crate, and the user's flags that rule that out.

use super::Error;
use super::rustc_args::RustcArgs;
use crate::instrumentation::{Instrumentation, NO_PROMOTION, apple_alignment};

/// Keeps each counter update one instruction, which the transform can find.
pub(super) const ATOMIC_UPDATES: &str = "instrprof-atomic-counter-update-all";

/// The flags to put after the user's.
pub(super) fn additions(
    settings: &Instrumentation,
    args: &RustcArgs,
) -> Result<Vec<String>, Error> {
    check_instrumentation(args)?;
    let mut flags = Vec::new();
    let folder = args.last("-Cprofile-generate");
    if settings.continuous && !args.supports_runtime() {
        // `%c` turns continuous mode on from anywhere in the name, and expands to nothing.
        let folder = folder.filter(|folder| !folder.is_empty()).unwrap_or(".");
        flags.push(format!("-Cprofile-generate=%c{}", folder.replace("%c", "")));
        if args.last("--target").is_some_and(|target| target.contains("-apple-")) {
            flags.extend(apple_alignment().map(|option| format!("-Clink-arg={option}")));
        } else {
            flags.push("-Cllvm-args=-runtime-counter-relocation".into());
        }
    } else if folder.is_none() {
        flags.push("-Cprofile-generate".into());
    }
    if settings.sampling.is_some() {
        check_sampling(args)?;
        flags.extend([
            "-Clinker-plugin-lto".into(),
            format!("-Cllvm-args=-{ATOMIC_UPDATES}"),
            // Sinking would merge the updates of different counters into one.
            "-Cllvm-args=-sink-common-insts=false".into(),
        ]);
        // rustc makes no `.dwo` files from bitcode, so the debug information stays in the program.
        if args.is_on("-Csplit-debuginfo") {
            flags.push("-Csplit-debuginfo=off".into());
        }
    } else {
        flags.extend(NO_PROMOTION.map(|option| format!("-Cllvm-args={option}")));
    }
    Ok(flags)
}

/// The flags that make a crate quicker to compile, for a program that is run only to be counted.
///
/// They change nothing until the counters are placed, so the profile stays the same.
pub(super) fn for_training_only(args: &RustcArgs) -> Vec<&'static str> {
    let mut flags = Vec::new();
    // With no LTO asked for, rustc optimises each crate a second time, across its codegen units.
    if args.last("-Cembed-bitcode") == Some("no") && args.last("-Clto").is_none() {
        flags.push("-Clto=off");
    }
    let mut options = args.all("-Cllvm-args");
    if matches!(args.last("-Copt-level"), Some("2" | "3"))
        && !options.any(|option| option.contains("inline-threshold"))
    {
        flags.push("-Cllvm-args=-inline-threshold=100");
    }
    flags
}

fn check_instrumentation(args: &RustcArgs) -> Result<(), Error> {
    let refuse = |flag: &str, cause| {
        Err(Error::refused(flag, cause, "remove it from the rustflags or profile of this build"))
    };
    if args.last("-Cprofile-use").is_some() {
        return refuse("-Cprofile-use", "is for the optimised build, not the instrumented one");
    }
    if args.is_on("-Cinstrument-coverage") {
        return refuse("-Cinstrument-coverage", "cannot share a program with PGO counters");
    }
    if args.is_on("-Cno-prepopulate-passes") {
        return refuse("-Cno-prepopulate-passes", "leaves out the pass that adds the counters");
    }
    match args.last("-Zcodegen-backend") {
        None | Some("llvm") => Ok(()),
        Some(name) => refuse(&format!("the code generator {name}"), "adds no LLVM counters"),
    }
}

fn check_sampling(args: &RustcArgs) -> Result<(), Error> {
    let refuse =
        |flag, cause| Err(Error::refused(flag, cause, "remove it, or pass --sampling off"));
    // Cargo itself passes this flag under LTO, but only for rlibs.
    if args.is_on("-Clinker-plugin-lto") && args.is_final() {
        return refuse(
            "-Clinker-plugin-lto",
            "gives the linker the bitcode that pgokit must sample",
        );
    }
    if args.has_llvm_option("sampled-instrumentation") {
        return refuse("LLVM's -sampled-instrumentation", "would sample the counters twice");
    }
    if args.has_llvm_option("conditional-counter-update") {
        return refuse(
            "LLVM's -conditional-counter-update",
            "changes the updates that are sampled",
        );
    }
    let has_debug_info =
        args.last("-Cdebuginfo").is_some_and(|level| !matches!(level, "0" | "none"));
    if has_debug_info && args.last("-Csplit-debuginfo") == Some("packed") {
        return refuse("split-debuginfo=packed", "needs .dwo files, which a sampled build lacks");
    }
    Ok(())
}
