//! Turns a dump's counts into the figures that JVMCI gives a compiler.

use super::dump::{Dump, RawSite};
use super::names::{self, Name};
use super::{Error, Warning};
use crate::{Certainty, Function, Language, Profile, Site, SiteKind, Source, Tally};

const DEFAULT_WIDTH: u32 = 2;
const MOST_ROWS: u32 = 8;
/// A count from here up is a small negative number, printed without its sign.
const NEGATIVE: u64 = 0xf000_0000;

pub(super) fn profile(
    dump: Dump,
    stated: Option<u32>,
) -> Result<(Profile, Option<Warning>), Error> {
    let (width, warning) = width(&dump, stated)?;
    let mut names = Vec::new();
    for method in &dump.methods {
        names.push(Name::of_method(&method.heading));
        let rows = method.sites.iter().flat_map(|site| &site.rows);
        names.extend(rows.map(|(name, _)| Name::of_type(name)));
    }
    // The loop below takes the names in the order of the one above.
    let mut names = names::spell(&names);
    let mut profile = Profile::default();
    for method in dump.methods {
        let named = Function::new(Language::Java, names.next().unwrap_or_default());
        let sites = method.sites.iter().filter_map(|raw| site(raw, &mut names, width));
        let (fingerprint, invocations) = (method.fingerprint, method.invocations);
        let mut function = Function { fingerprint, invocations, sites: sites.collect(), ..named };
        // Only its sites tell a merge that a method with no fingerprint may be other code.
        if fingerprint.is_some() || !function.sites.is_empty() {
            (function.branches, function.switches) = (method.branches, method.switches);
        }
        profile.insert(function);
    }
    Ok((profile, warning))
}

/// The JVM's row count: the one that the dump shows, or the stated one, or the likeliest.
fn width(dump: &Dump, stated: Option<u32>) -> Result<(u32, Option<Warning>), Error> {
    let sites = || dump.methods.iter().flat_map(|method| &method.sites);
    let rows = sites().map(|site| site.types.rows).max().unwrap_or(0);
    let shown = dump.width.filter(|&width| width >= rows).or((rows >= MOST_ROWS).then_some(rows));
    match (shown, stated) {
        (Some(shown), Some(stated)) if shown != stated => {
            Ok((shown, Some(Warning::WidthIgnored { shown, stated })))
        }
        (None, Some(width)) if width < rows => Err(Error::TooNarrow { width, rows }),
        (Some(width), _) | (None, Some(width)) => Ok((width, None)),
        (None, None) => {
            let width = rows.max(DEFAULT_WIDTH);
            let matters =
                |site: &RawSite| site.types.rows == width && rest(site) != (0, Certainty::Exact);
            Ok((width, sites().any(matters).then_some(Warning::WidthAssumed(width))))
        }
    }
}

/// The executions that are in no row, and whether they are all that a full site has lost.
///
/// Up to JDK 21, a type check's `count` goes down for each failure, and compiled code does not
/// count its overflow anywhere. A JVM built without JVMCI has only that count.
fn rest(site: &RawSite) -> (u64, Certainty) {
    match (site.kind, site.types.nonprofiled) {
        (SiteKind::Call, _) => (site.types.count, Certainty::Exact),
        (_, Some(nonprofiled)) => (nonprofiled, Certainty::Inexact),
        (_, None) if site.types.count >= NEGATIVE => (0, Certainty::Inexact),
        (_, None) => (site.types.count, Certainty::Exact),
    }
}

/// Takes one name for each row. JVMCI has no profile for a site whose rows count nothing.
fn site(raw: &RawSite, names: impl Iterator<Item = String>, width: u32) -> Option<Site> {
    let rows: Vec<_> = raw.rows.iter().zip(names).map(|(row, name)| (name, row.1)).collect();
    // Threads that race can give one class two rows, and JVMCI then sees room for another.
    let mut distinct: Vec<_> = rows.iter().map(|(name, _)| name).collect();
    distinct.sort_unstable();
    distinct.dedup();
    let (full, (rest, certainty)) = (raw.types.rows >= width, rest(raw));
    let (lost, unattributed) = if distinct.len() < width as usize { (0, rest) } else { (rest, 0) };
    // An old type check's count is its failures, whose types compiled code does not record.
    let certainty = if full || raw.types.count > 0 { certainty } else { Certainty::Exact };
    let tally = Tally::new(rows, lost, unattributed, certainty);
    (!tally.types().is_empty()).then_some(Site {
        index: raw.index,
        kind: raw.kind,
        target: names::target(&raw.target),
        source: Source::HotSpot,
        tally,
        null_seen: Some(raw.types.null_seen),
        width: Some(width),
        full,
        location: None,
    })
}
