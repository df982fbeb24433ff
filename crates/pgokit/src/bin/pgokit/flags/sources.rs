//! The flags that say where source files are, for the commands that show them.

use std::path::{Path, PathBuf};

use pgokit_lines::Sources;

const SOURCE_FILES: &str = "Source files";

#[derive(Clone, Default, clap::Args)]
#[group(id = "sources", multiple = true)]
pub(crate) struct Args {
    /// Look for the project's source files in DIR too
    ///
    /// They are always looked for around the current folder, the binary and the profile.
    #[arg(long, value_name = "DIR", help_heading = SOURCE_FILES)]
    source_dir: Vec<PathBuf>,

    /// The source files that the build had under OLD are now under NEW
    #[arg(long, value_name = "OLD=NEW", value_parser = moved, help_heading = SOURCE_FILES)]
    source_map: Vec<(PathBuf, PathBuf)>,
}

impl Args {
    /// `inputs` are the binaries and the profiles.
    pub(crate) fn sources(&self, inputs: impl IntoIterator<Item: AsRef<Path>>) -> Sources {
        let mut sources = Sources::new(self.source_dir.clone(), self.source_map.clone());
        inputs.into_iter().for_each(|path| sources.look_near(path.as_ref()));
        sources
    }
}

fn moved(text: &str) -> Result<(PathBuf, PathBuf), &'static str> {
    let (old, new) = text.split_once('=').ok_or("write it as OLD=NEW, as in /build/app=.")?;
    Ok((old.into(), new.into()))
}
