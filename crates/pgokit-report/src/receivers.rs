//! The bars of one site, for type profiles and for the value sites of instrumentation profiles.

use pgokit_receivers::{Certainty, Site, SiteKind, Source, Verdict};

use crate::model::{Bar, Label, Section, counted};
use crate::{Report, warnings};

pub(crate) fn not_recorded(count: u64, certainty: Certainty) -> Bar {
    let text = match certainty {
        Certainty::Inexact => "not recorded (estimate)",
        Certainty::Exact | Certainty::Unknown => "not recorded",
    };
    let count = (certainty != Certainty::Unknown).then_some(count.into());
    Bar { label: Label::new(text, None), count, missing: true }
}

/// `symbol_of` gives the symbol of the function that a call target's name stands for.
pub(crate) fn section(site: &Site, symbol_of: &dyn Fn(&str) -> Option<String>) -> Section {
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
    Section::Bars {
        title: format!("{what} at {place} {}", site.index),
        note: notes.into_iter().flatten().collect::<Vec<_>>().join(" · "),
        rows: types.chain(unattributed).chain([lost]).collect(),
    }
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
