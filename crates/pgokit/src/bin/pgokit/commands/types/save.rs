//! `pgokit types save`, and the saved file that `record` writes too.

use std::fs::File;
use std::io::Read;
use std::num::{NonZeroU64, NonZeroUsize};
use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::kind::Kind;
use pgokit_base::output;
use pgokit_receivers::{Profile, load, store};

use super::inputs::{Inputs, Options};
use crate::output::diagnostics::{self, Failure};
use crate::output::files;

const EXAMPLES: &str = "\
Example:
  pgokit types save hosts/ -o app.types";

/// Merge type profiles into one saved file
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(super) struct Args {
    #[command(flatten)]
    inputs: Inputs,
    #[command(flatten)]
    destination: Destination,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub(super) struct Destination {
    /// Where to save the profile
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Add to what the file holds, if it exists
    #[arg(long)]
    update: bool,
    /// Keep only the N most frequent types of each site, and count the rest as not recorded
    #[arg(long, value_name = "N")]
    max_types: Option<NonZeroUsize>,
}

pub(super) fn run(args: &Args) -> Result<(), Failure> {
    let Destination { output, update, .. } = &args.destination;
    let files = args.inputs.files(output)?;
    let target = output::destination(output);
    if target.is_some() && files.iter().any(|file| output::destination(&file.path) == target) {
        let hint = match update {
            true => "leave it out of the inputs: --update reads it already",
            false => "save to another file, or leave it out of the inputs and pass --update",
        };
        return Err(Failure::new(format!("{}: it is an input too", output.display()), hint));
    }
    args.destination.save(args.options.loader()?.load(&files, &mut diagnostics::printer())?)
}

fn is_compressed(path: &Path) -> bool {
    let mut magic = [0; 4];
    File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
        && matches!(Kind::of(&magic), Kind::Gzip | Kind::Zstd)
}

impl Destination {
    /// What `--update` adds to.
    pub(super) fn existing(&self) -> Result<Profile, Failure> {
        let path = &self.output;
        if self.update && output::destination(path).is_none() {
            let message = format!("{}: --update cannot read it back", path.display());
            return Err(Failure::new(message, "name a regular file, in a folder that exists"));
        }
        if !self.update || !path.exists() {
            return Ok(Profile::default());
        }
        let bytes = files::read(path)?;
        match Kind::of(&bytes) {
            Kind::SavedTypes | Kind::Empty if is_compressed(path) => Err(Failure::new(
                format!("{}: it is compressed, and --update writes plain JSON", path.display()),
                "decompress it first, or give it to `types save` as an input and save to another file",
            )),
            Kind::SavedTypes => Ok(store::read(&bytes).map_err(|error| error.in_file(path))?),
            // A script may have made the file with `touch` or `mktemp`.
            Kind::Empty => Ok(Profile::default()),
            kind => Err(Failure::new(
                format!("{}: it is not a saved type profile, but {kind}", path.display()),
                "give --output another name",
            )),
        }
    }

    /// Fails now if [`Self::save`] is bound to, so that a long run is not wasted.
    pub(super) fn check(&self) -> Result<(), Failure> {
        self.existing()?;
        let path = &self.output;
        let is_stream = path.exists() && output::destination(path).is_none() && !path.is_dir();
        if is_stream {
            return Ok(());
        }
        output::stage(path, |_| Ok(())).map(drop).map_err(|e| files::write_failure(path, &e))
    }

    pub(super) fn save(&self, profile: Profile) -> Result<(), Failure> {
        // A file system with no locks goes without.
        let lock = self.update.then(|| output::update_lock(&self.output)).flatten();
        let _turn = lock.filter(|folder| folder.lock().is_ok());
        let mut total = self.existing()?;
        load::merge(
            &mut total,
            profile,
            NonZeroU64::MIN,
            &self.output,
            &mut diagnostics::printer(),
        );
        let holds_data = self.output.metadata().is_ok_and(|file| file.len() > 0);
        if total.functions().next().is_none() && holds_data && !self.update {
            let message = format!("{}: an empty profile would replace it", self.output.display());
            return Err(Failure::new(message, "see the warning above, or remove the file first"));
        }
        if let Some(most) = self.max_types {
            total.truncate(most.get());
        }
        files::write(&self.output, |out| store::write(&total, out))
    }
}
