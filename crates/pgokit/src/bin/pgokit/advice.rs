//! The hints that name commands and flags. The libraries know neither, so their errors and warnings
//! are recognised here by type. One that has no entry keeps its own hint.

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::inputs::Refusal;
use pgokit_base::kind::{Family, Kind, WrongKind};

/// The next step for someone at the command line.
pub(crate) fn hint(item: &dyn Diagnostic) -> Option<String> {
    let own = None.or_else(|| wrong_kind(item.find()?)).or_else(|| refusal(item.find()?));
    own.map(String::from).or_else(|| item.hint())
}

/// Names the commands that do read a file of that kind.
fn wrong_kind(error: &WrongKind) -> Option<&'static str> {
    Some(match (error.found, error.found.family()) {
        (Kind::PerfData, _) => {
            "convert it first: `pgokit perf2bolt PROGRAM -p FILE -o app.fdata` for BOLT, or \
             llvm-profgen for a compiler"
        }
        (Kind::Preaggregated, _) => {
            "convert it first: `pgokit perf2bolt PROGRAM -p FILE -o app.fdata`"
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
        (_, Some(Family::Bolt)) => "`pgokit merge-fdata`, `show` and `report` read it",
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
