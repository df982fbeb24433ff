//! The hints that name commands and flags. The libraries know neither, so their errors and warnings
//! are recognised here by type. One that has no entry keeps its own hint.

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::inputs::Refusal;
use pgokit_base::kind::{Family, Kind, WrongKind};
use pgokit_binary::locate;
use pgokit_bolt::{Mode, convert, recorded};
use pgokit_perf as perf;
use pgokit_profdata::{self as profdata, CorrelationSource};
use pgokit_receivers::{classpath, hotspot, native};
use pgokit_report::OutputIsInput;
use pgokit_sampleprof as sampleprof;
use pgokit_workflow::{collect, toolchain};

/// The next step for someone at the command line.
pub(crate) fn hint(item: &dyn Diagnostic) -> Option<String> {
    let own = (item.find().and_then(wrong_kind))
        .or_else(|| refusal(item.find()?))
        .or_else(|| compiler(item.find()?))
        .or_else(|| collecting(item.find()?))
        .or_else(|| staleness(item.find()?))
        .or_else(|| lines(item.find()?))
        .or_else(|| receivers(item))
        .or_else(|| item.find::<OutputIsInput>().map(|_| "give another name to --output"))
        .or_else(|| locating(item.find()?))
        .or_else(|| binary(item.find()?))
        .or_else(|| recorded_binary(item.find()?))
        .or_else(|| recording(item.find()?))
        .or_else(|| recording_warning(item.find()?))
        .or_else(|| conversion(item.find()?))
        .or_else(|| reading(item.find()?))
        .or_else(|| warning(item.find()?))
        .or_else(|| reading_samples(item.find()?))
        .or_else(|| writing_samples(item.find()?))
        .or_else(|| sample_kinds(item.find()?))
        .or_else(|| sample_warning(item.find()?));
    own.map(String::from).or_else(|| item.hint())
}

/// Names the commands that do read a file of that kind.
fn wrong_kind(error: &WrongKind) -> Option<&'static str> {
    Some(match (error.found, error.found.family()) {
        (Kind::PerfData, _) => {
            "convert it first: `pgokit perf2bolt PROGRAM -p FILE -o app.fdata` for BOLT, or \
             `pgokit profgen --binary PROGRAM --perfdata FILE -o app.afdo` for a compiler"
        }
        (Kind::Preaggregated, _) => {
            "convert it first: `pgokit perf2bolt PROGRAM -p FILE -o app.fdata`"
        }
        (Kind::GcovCounts | Kind::GccBundle, _) => {
            "`pgokit merge`, `show` and `optimize --use` read GCC's profiles, apart from LLVM's"
        }
        (Kind::CompactSamples, _) => "convert it to text with llvm-profdata 16",
        (Kind::RawMemProf, _) => {
            "with --profiled-binary PROGRAM, `pgokit show --memory` prints it, and `pgokit merge` \
             makes an indexed profile of it"
        }
        (Kind::MemProfYaml, _) => {
            "`pgokit show --memory` prints it, and `pgokit merge` makes an indexed profile of it"
        }
        (_, Some(Family::Instrumentation)) => {
            "`pgokit merge`, `show`, `overlap` and `report` read it; leave out --sample for those"
        }
        (_, Some(Family::Samples)) => {
            "pass --sample to `pgokit merge`, `show` or `overlap`; `pgokit report` reads it too"
        }
        (_, Some(Family::Bolt)) => {
            "`pgokit merge-fdata`, `pgokit show` and `pgokit report` read it"
        }
        (_, Some(Family::Types)) => "`pgokit types show`, `types save` and `report` read it",
        _ => return None,
    })
}

fn refusal(refusal: &Refusal) -> Option<&'static str> {
    match refusal {
        Refusal::NoneValid(_) => None,
        Refusal::SomeInvalid(_) => {
            Some("nothing was written; --failure-mode=all merges the valid inputs")
        }
        Refusal::OverLimit(_) => {
            Some("nothing was written; see the warnings above, or raise --max-skipped")
        }
    }
}

fn compiler(error: &toolchain::Error) -> Option<&'static str> {
    use toolchain::Error::*;
    Some(match error {
        Failed(_) => "repair it, or pass --indexed-version",
        Unrecognised(_) => "name a clang or rustc, or pass --indexed-version",
        TooNew(_) => {
            "update pgokit, or pass --indexed-version 14 and watch for the compiler's warnings about \
             mismatched data"
        }
        Undecided => "pass --indexed-version",
        Scratch(_) => "set TMPDIR, or pass --indexed-version",
        _ => return None,
    })
}

fn collecting(error: &collect::Error) -> Option<&'static str> {
    use collect::Error::*;
    Some(match error {
        RejectedIsWatched(_) => "give --rejected another folder",
        Journal(_) => "finish with the release that wrote it, by running it with --once",
        NeedsRecovery(_) => "give the folder to --recover in place of --watch",
        NothingToRecover(_) => {
            "to add the profiles in it to the output, give it to --watch, with --once"
        }
        _ => return None,
    })
}

fn staleness(warning: &pgokit_stale::Warning) -> Option<&'static str> {
    use pgokit_stale::Warning::*;
    Some(match warning {
        TooNew(_) => "`pgokit rebase` writes a version that it reads",
        OtherPass(_) => {
            "to cover them, give both the ordinary and the context-sensitive build to --binary"
        }
        Mangling { .. } => return None,
    })
}

fn lines(error: &pgokit_lines::Error) -> Option<&'static str> {
    matches!(error, pgokit_lines::Error::NoShapes).then_some(
        "build with `pgokit cc -- clang ...` or `pgokit cargo build` in place of \
         -fprofile-generate, and run it again; if it was built so, name it with --binary",
    )
}

fn receivers(item: &dyn Diagnostic) -> Option<&'static str> {
    if let Some(error) = item.find() {
        return Some(match error {
            classpath::Error::Unreadable { .. } => "correct it, or take it out of --classpath",
            classpath::Error::Corrupt { .. } => {
                "build or fetch it again, or take it out of --classpath"
            }
            classpath::Error::WrongKind { .. } => "take it out of --classpath",
            classpath::Error::LoneClass { .. } => {
                "give --classpath the folder in which its package starts"
            }
        });
    }
    Some(match (item.find(), item.find(), item.find()) {
        (Some(hotspot::Error::TooNarrow { .. }), ..) => "correct --width",
        (_, Some(hotspot::Warning::WidthAssumed(_)), _) => "state it with --width",
        (.., Some(native::Warning::NamelessVtables(_))) => {
            "merge with --keep-vtable-symbols, or pass --binary with the instrumented program"
        }
        _ => return None,
    })
}

fn locating(error: &locate::Error) -> Option<&'static str> {
    matches!(error, locate::Error::NotFound { .. }).then_some(
        "add a --debug-file-directory, or name the binary with --debug-info or --binary-file",
    )
}

fn binary(error: &pgokit_binary::Error) -> Option<&'static str> {
    matches!(error, pgokit_binary::Error::UnsupportedDebugInfo).then_some(
        "on Windows build with `-mllvm -profile-correlate=binary` and pass --binary-file",
    )
}

fn recorded_binary(error: &recorded::Error) -> Option<&'static str> {
    matches!(error, recorded::Error::Stripped).then_some(
        "give the unstripped binary, find its debug file with --debug-file-directory or \
         --debuginfod, or pass --allow-stripped",
    )
}

fn recording(error: &perf::Error) -> Option<&'static str> {
    use perf::Error::*;
    Some(match error {
        CallStacks => "record with `-j any,u` in place of `--call-graph lbr`, or use --ba",
        NoBranchStacks => "record with `perf record -j any,u`, or use --ba to read plain samples",
        WrongBuildId { .. } => {
            "pass the binary that was recorded, or --ignore-build-id if its code is the same"
        }
        NoSuchProcess { .. } => "pass another --pid, or none to use every process",
        _ => return None,
    })
}

fn recording_warning(warning: &perf::Warning) -> Option<&'static str> {
    matches!(warning, perf::Warning::OtherBuild { .. })
        .then_some("use --ignore-build-id if its code is the same")
}

fn conversion(mismatch: &convert::Mismatch) -> Option<&'static str> {
    use convert::Mismatch::*;
    Some(match mismatch {
        NotText => "leave out --pa",
        NoSamplesToChoose => "leave out --pid and --max-samples",
        BuildId { .. } => "give the binary that was recorded, or pass --ignore-build-id",
        OtherMode { mode: Mode::Branches, .. } => "pass --ba to use them instead of branches",
        OtherMode { .. } => "leave out --ba to use them instead of S records",
    })
}

fn reading(error: &profdata::ReadError) -> Option<&'static str> {
    use profdata::ReadError::*;
    Some(match error {
        NoMemProf => "leave out --memory, or give a profile of -fmemory-profile",
        Yaml(_) => "correct it; `show --memory` prints an indexed profile in this form",
        NeedsProfiledBinary(_) => "pass --profiled-binary, with the unstripped binary",
        NeedsCorrelation(CorrelationSource::DebugInfo) => {
            "pass --debug-info to merge, with the unstripped binary"
        }
        NeedsCorrelation(CorrelationSource::Binary) => {
            "pass --binary-file to merge, with the unstripped binary"
        }
        AbsurdCounter { .. } => {
            "--drop-corrupt-records leaves out just that function; a data race is the usual cause, \
             and -fprofile-update=atomic prevents it"
        }
        _ => return None,
    })
}

fn warning(warning: &profdata::Warning) -> Option<&'static str> {
    use profdata::Warning::*;
    Some(match warning {
        NotHeld { .. } => {
            "they are left out; --for-compiler or --indexed-version can choose a later version"
        }
        NeedsMemProf4 { .. } => "--memprof-version=4 keeps them, for clang 22 or later",
        MemProfInText => "write an indexed profile, which `show --memory` prints as YAML",
        UnnamedInText { .. } => {
            "write an indexed profile, or pass --keep-vtable-symbols if they are vtables"
        }
        VersionGuessed => "pass --for-compiler to be sure",
        _ => return None,
    })
}

fn reading_samples(error: &sampleprof::ReadError) -> Option<&'static str> {
    matches!(error, sampleprof::ReadError::TooDeep { .. }).then_some(
        "flatten it with llvm-profdata merge --sample --convert-sample-profile-layout=flat",
    )
}

fn writing_samples(error: &sampleprof::WriteError) -> Option<&'static str> {
    use sampleprof::WriteError::*;
    Some(match error {
        NeedsExtensible(_) | NameInText(_) => "write it with --extbinary",
        SplitContexts => "add --convert-sample-profile-layout=nest, or leave out --split-layout",
        TooLarge(_) => "raise --output-size-limit",
        Compression => "leave out --compress-all-sections",
        _ => return None,
    })
}

fn sample_kinds(conflict: &sampleprof::KindConflict) -> Option<&'static str> {
    (!conflict.of_probes).then_some(
        "keep the kinds apart, or first take away the contexts with \
         merge --sample --convert-sample-profile-layout=nest",
    )
}

fn sample_warning(warning: &sampleprof::Warning) -> Option<&'static str> {
    use sampleprof::Warning::*;
    Some(match warning {
        SymbolsLost => {
            "--extbinary keeps it, and --drop-profile-symbol-list leaves it out without this warning"
        }
        VtablesLost => "--text and --extbinary-write-vtable-type-prof keep them",
        TraitLost(_) | HashesAsText => "give the compiler an --extbinary profile",
        PartialLost => "--extbinary with --gen-partial-profile marks it",
        _ => return None,
    })
}
