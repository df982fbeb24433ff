//! `pgokit types diff`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pgokit_base::inputs::Input;
use pgokit_receivers::diff::{Change, changes};

use super::inputs::{Options, files_of};
use super::{Format, json, show};
use crate::output::diagnostics::{self, Failure};
use crate::output::files;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Gate {
    /// A site has more than two types, and had at most two or was not there
    Megamorphic,
}

const EXAMPLES: &str = "\
Example:
  pgokit types diff baseline.types app.types --fail-on megamorphic";

/// List the call sites whose verdict or dominant type has changed
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    /// The earlier profile, of any kind, or a folder of them
    old: PathBuf,
    /// The later profile or folder
    new: PathBuf,
    /// Exit with 1 if this change is found
    #[arg(long, value_enum, value_name = "CHANGE")]
    fail_on: Option<Gate>,
    /// Leave out sites that ran fewer than N times in both profiles
    #[arg(long, value_name = "N", default_value_t = 0)]
    min_count: u64,
    /// How to print the changes
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    #[command(flatten)]
    options: Options,
}

pub(super) fn run(args: &Args) -> Result<(), Failure> {
    let (stdout, mut loader) = (Path::new("-"), args.options.loader()?);
    let warn = &mut diagnostics::printer();
    let mut load = |path| loader.load(&files_of(Input::new(path), stdout)?, warn);
    let (mut old, mut new) = (load(&args.old)?, load(&args.new)?);
    old.name_vtables(new.vtables().clone());
    new.name_vtables(old.vtables().clone());
    let mut changes = changes(&old, &new);
    changes.retain(|change| change.count() >= args.min_count);

    let printed = match args.format {
        Format::Text => files::write(stdout, |out| text(out, &changes)),
        Format::Json => {
            let objects = changes.iter().map(|change| {
                let [old, new] = [change.old, change.new]
                    .map(|side| side.map(|(f, site)| json::Site::of(f, site)));
                json::Change { old, new, became_megamorphic: change.became_megamorphic() }
            });
            files::write_json(stdout, &json::Changes { changes: objects.collect() })
        }
    };
    // A gate must fail even if nobody reads its report.
    if args.fail_on == Some(Gate::Megamorphic) {
        let path = args.new.display();
        if new.sites().next().is_none() {
            let hint = "check --filter, and that the program ran long enough to be profiled";
            return Err(Failure::new(format!("{path}: it has no site to check"), hint));
        }
        if let count @ 1.. = changes.iter().filter(|change| change.became_megamorphic()).count() {
            return Err(Failure::new(
                format!("{path}: sites that became megamorphic: {count}"),
                "if that is intended, make it the baseline; --filter and --min-count narrow the check",
            ));
        }
    }
    printed
}

fn text(out: &mut dyn Write, changes: &[Change]) -> io::Result<()> {
    for change in changes {
        let Some((function, site)) = change.new.or(change.old) else { continue };
        show::heading(out, function, site)?;
        for (label, side) in [("old: ", change.old), ("new: ", change.new)] {
            match side {
                Some((_, site)) => {
                    show::details(out, label, site, show::TYPES_SHOWN)?;
                }
                None => writeln!(out, "  {label}not in the profile")?,
            }
        }
        writeln!(out)?;
    }
    writeln!(out, "Sites that changed shape: {}.", changes.len())
}
