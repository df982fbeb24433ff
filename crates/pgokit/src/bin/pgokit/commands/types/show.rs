//! `pgokit types show`, and the text of a site.

use std::cmp::Reverse;
use std::io::{self, Write};
use std::num::NonZeroUsize;
use std::path::Path;

use pgokit_base::text::printable;
use pgokit_receivers::store::Word;
use pgokit_receivers::{Certainty, Function, Site, Source, Verdict};

use super::inputs::{Inputs, Options};
use super::{Format, json};
use crate::output::diagnostics::{self, Failure};
use crate::output::files;

const SITES_SHOWN: usize = 20;
pub(super) const TYPES_SHOWN: usize = 8;

const EXAMPLES: &str = "\
Example:
  pgokit types show app.types --classpath app.jar";

/// List the hottest call sites, with their types and a verdict on each
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[command(flatten)]
    inputs: Inputs,
    /// Show the N hottest sites; 0 is all [default: 20, or all in JSON]
    #[arg(long, alias = "top", value_name = "N")]
    topn: Option<usize>,
    /// Cut each site to its N most frequent types, and count the rest as not recorded
    #[arg(long, value_name = "N")]
    max_types: Option<NonZeroUsize>,
    /// How to print the sites
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    options: Options,
}

pub(super) fn run(args: &Args) -> Result<(), Failure> {
    let stdout = Path::new("-");
    let mut profile =
        args.options.loader()?.load(&args.inputs.files(stdout)?, &mut diagnostics::printer())?;
    if let Some(most) = args.max_types {
        profile.truncate(most.get());
    }
    let mut sites: Vec<_> = profile.sites().collect();
    sites.sort_by_cached_key(|(_, site)| Reverse(site.tally.total()));
    let count = sites.len();
    let default = if args.format == Format::Text { SITES_SHOWN } else { 0 };
    if let most @ 1.. = args.topn.unwrap_or(default) {
        sites.truncate(most);
    }

    if args.format == Format::Json {
        let sites = sites.iter().map(|(function, site)| json::Site::of(function, site));
        return files::write_json(stdout, &json::Sites { sites: sites.collect() });
    }
    let most_types = args.max_types.map_or(TYPES_SHOWN, NonZeroUsize::get);
    files::write(stdout, |out| {
        for (function, site) in &sites {
            heading(out, function, site)?;
            details(out, "", site, most_types)?;
            writeln!(out)?;
        }
        match sites.len() {
            0 => writeln!(out, "No site has recorded a type."),
            all if all == count => writeln!(out, "Sites: {count}."),
            some => writeln!(out, "Sites: the hottest {some} of {count}; --topn 0 shows all."),
        }
    })
}

pub(super) fn heading(out: &mut dyn Write, function: &Function, site: &Site) -> io::Result<()> {
    write!(out, "{} @{} ({})", printable(function.name.as_bytes()), site.index, site.kind.word())?;
    if let Some(location) = &site.location {
        write!(out, " at {}:{}", printable(location.file.as_bytes()), location.line)?;
    }
    writeln!(out)
}

/// The verdict after `label`, and then the types.
pub(super) fn details(
    out: &mut dyn Write,
    label: &str,
    site: &Site,
    most_types: usize,
) -> io::Result<()> {
    let (tally, verdict) = (&site.tally, Verdict::of(site));
    let null = if site.null_seen == Some(true) { ", null seen" } else { "" };
    write!(out, "  {label}count {}{null}: {}", tally.total(), verdict.label())?;
    if let Some(remedy) = verdict.remedy(site) {
        write!(out, "; try {remedy}")?;
    }
    writeln!(out)?;

    let mut row = |count: Option<u64>, name: &str| match count {
        Some(count) => writeln!(out, "  {:>7.1}%  {name}", 100.0 * tally.probability(count)),
        None => writeln!(out, "  {:>8}  {name}", "?"),
    };
    let (first, others) = tally.types().split_at(most_types.min(tally.types().len()));
    for seen in first {
        row(Some(seen.count), &printable(seen.name.as_bytes()))?;
    }
    if !others.is_empty() {
        let count = others.iter().fold(0, |sum, seen| seen.count.saturating_add(sum));
        row(Some(count), &format!("({} more)", others.len()))?;
    }
    if tally.unattributed() > 0 {
        row(Some(tally.unattributed()), "(counted without a type)")?;
    }
    match tally.certainty() {
        Certainty::Exact if tally.missing() == 0 => Ok(()),
        Certainty::Exact => row(Some(tally.missing()), "(not recorded)"),
        Certainty::Inexact if site.source == Source::HotSpot => {
            row(Some(tally.missing()), "(not recorded; inexact, and may be far more)")
        }
        Certainty::Inexact => row(Some(tally.missing()), "(not recorded; an estimate)"),
        Certainty::Unknown => row(None, "(not recorded; the shares above leave it out)"),
    }
}
