//! The bars of a function's sites, for type profiles and for the value sites of instrumentation profiles.

use pgokit_receivers::{Certainty, Site, SiteKind, Source, Verdict};

use crate::model::{Bar, Label, Report, Section, counted};
use crate::warnings;

pub(crate) fn not_recorded(count: u64, certainty: Certainty) -> Bar {
    let text = match certainty {
        Certainty::Inexact => "not recorded (estimate)",
        Certainty::Exact | Certainty::Unknown => "not recorded",
    };
    let count = (certainty != Certainty::Unknown).then_some(count.into());
    Bar { label: Label::new(text, None), count, missing: true }
}

/// Gives the symbol of the function that a call target's name stands for.
type SymbolOf<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The sections of one function's sites. The two sites of a C++ virtual call go together.
pub(crate) fn sections(sites: &[Site], symbol_of: SymbolOf) -> Vec<Section> {
    let (vtables, calls): (Vec<_>, Vec<_>) =
        sites.iter().partition(|site| site.kind == SiteKind::Vtable);
    let executions = |sites: &[&Site]| Vec::from_iter(sites.iter().map(|it| it.tally.total()));
    let callers = calls_of_vtables(&executions(&calls), &executions(&vtables));
    let mut vtable_of = vec![None; calls.len()];
    let mut unpaired = Vec::new();
    for (vtable, call) in vtables.into_iter().zip(callers) {
        match call {
            Some(call) => vtable_of[call] = Some(vtable),
            None => unpaired.push(section(vtable, symbol_of)),
        }
    }
    let mut sections = Vec::new();
    for (call, vtable) in calls.into_iter().zip(vtable_of) {
        sections.extend(vtable.map(|_| Section::Group {
            title: format!("Virtual call at site {}", call.index),
            note: "One call, recorded by the method that it reached and by its receiver's type.",
            size: 2,
        }));
        sections.extend([call].into_iter().chain(vtable).map(|it| section(it, symbol_of)));
    }
    sections.append(&mut unpaired);
    sections
}

/// For each vtable site, the position of its call among `calls`, given how often each site ran.
///
/// A profile does not link the two, but has both in the order of the calls. Where some calls are not
/// virtual, a vtable goes with a call that ran as often, if that order leaves no choice.
fn calls_of_vtables<T: PartialEq>(calls: &[T], vtables: &[T]) -> Vec<Option<usize>> {
    if calls.len() == vtables.len() {
        return (0..calls.len()).map(Some).collect();
    }
    let (mut forwards, mut backwards) = (0..calls.len(), 0..calls.len());
    let first = vtables.iter().map(|count| forwards.find(|&call| calls[call] == *count));
    let last = vtables.iter().rev().map(|count| backwards.rfind(|&call| calls[call] == *count));
    let last = Vec::from_iter(last).into_iter().rev();
    first.zip(last).map(|(first, last)| first.filter(|_| first == last)).collect()
}

fn section(site: &Site, symbol_of: SymbolOf) -> Section {
    let (what, place) = match site.kind {
        SiteKind::Call => ("Receivers of the call", "bytecode"),
        SiteKind::Cast => ("Types in the cast", "bytecode"),
        SiteKind::InstanceOf => ("Types in the instanceof", "bytecode"),
        SiteKind::ArrayStore => ("Types in the array store", "bytecode"),
        SiteKind::Vtable => ("Receiver types", "site"),
        SiteKind::CallTarget => ("Call targets", "site"),
    };
    let verdict = Verdict::of(site);
    let notes = [
        site.target.clone(),
        site.location.as_ref().map(|it| format!("{}:{}", it.file, it.line)),
        Some(verdict.label().to_owned()),
        (site.null_seen == Some(true)).then(|| "null was seen".to_owned()),
        verdict.remedy(site).map(|remedy| format!("try {remedy}")),
    ];
    Section::Bars {
        title: format!("{what} at {place} {}", site.index),
        note: notes.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        rows: bars(site, symbol_of),
    }
}

/// A site's values, and then what it did not record.
pub(crate) fn bars(site: &Site, symbol_of: SymbolOf) -> Vec<Bar> {
    let tally = &site.tally;
    let types = tally.types().iter().map(|row| Bar {
        label: Label::new(
            &row.name,
            symbol_of(&row.name).filter(|_| site.kind == SiteKind::CallTarget),
        ),
        count: Some(row.count.into()),
        missing: false,
    });
    let unattributed = (tally.unattributed() > 0).then(|| Bar {
        label: Label::new("counted without a type", None),
        count: Some(tally.unattributed().into()),
        missing: true,
    });
    let mut lost = not_recorded(tally.missing(), tally.certainty());
    // HotSpot's figure is no estimate: it leaves out all that compiled code lost.
    if site.source == Source::HotSpot && tally.certainty() == Certainty::Inexact {
        lost.label = Label::new("not recorded (inexact, and may be far more)", None);
    }
    types.chain(unattributed).chain([lost]).collect()
}

/// Warns of the sites that had no room for their values.
pub(crate) fn warn_of_losses<'a>(
    report: &mut Report,
    sites: impl Iterator<Item = &'a Site> + Clone,
) {
    for (verdict, title) in
        [(Verdict::Evicted, warnings::EVICTED), (Verdict::CrowdedOut, "Types crowded out")]
    {
        let lossy: Vec<_> = sites.clone().filter(|site| Verdict::of(site) == verdict).collect();
        if !lossy.is_empty() {
            let remedy = lossy.iter().find_map(|site| verdict.remedy(site));
            let remedy = remedy.map(|it| format!(" Record again with {it}.")).unwrap_or_default();
            let sites = counted(lossy.len(), "site");
            report.warn(
                title,
                format!(
                    "{sites} ran out of room, so a frequent value may be missing there.{remedy}"
                ),
            );
        }
    }
}

pub(crate) fn flag(site: &Site) -> Option<&'static str> {
    match Verdict::of(site) {
        Verdict::Evicted => Some("evicted"),
        Verdict::CrowdedOut => Some("crowded out"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::calls_of_vtables;

    #[test]
    fn a_vtable_goes_with_a_call_only_if_no_other_could_be_its_own() {
        assert_eq!(calls_of_vtables(&[5, 7], &[5, 6]), [Some(0), Some(1)]);
        assert_eq!(calls_of_vtables(&[5, 9, 5], &[5, 5]), [Some(0), Some(2)]);
        assert_eq!(calls_of_vtables(&[5, 5, 7], &[5, 7]), [None, Some(2)]);
        assert_eq!(calls_of_vtables(&[5, 7], &[6]), [None]);
    }
}
