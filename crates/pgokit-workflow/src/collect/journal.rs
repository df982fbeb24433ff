//! Replacing the output and deleting the files that it now counts, as if in one step.
//!
//! ```text
//! write the journal ─► replace the output ─► delete the batch ─► delete the journal
//! ```
//!
//! The journal has the output's digest from before and after. So a run that finds one can tell from
//! the output itself whether the batch has been counted.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use pgokit_base::output;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::error::{Error, at};
use super::folder::{DropFolder, sync_folder};

/// Later releases must still read a journal that starts so.
const HEADER: &str = "pgokit-collect 1";

/// Stands for the content of an output. A missing one is like an empty one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Digest(u128);

impl Digest {
    /// That of a file as it is now.
    pub(super) fn of(path: &Path) -> Result<Self, Error> {
        let mut hasher = Xxh3::new();
        match File::open(path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            file => {
                let (mut file, mut buffer) = (file.map_err(at(path))?, vec![0; 1 << 16]);
                while let count @ 1.. = file.read(&mut buffer).map_err(at(path))? {
                    hasher.update(&buffer[..count]);
                }
            }
        }
        Ok(Self(hasher.digest128()))
    }
}

impl DropFolder {
    /// Makes `content`, which counts all that was taken, the output. If the output is no longer what
    /// that was added to, nothing changes and the result is false.
    pub(super) fn commit(
        &self,
        output: &Path,
        before: Digest,
        content: &[u8],
    ) -> Result<bool, Error> {
        let staged = output::stage(output, |out| out.write_all(content)).map_err(at(output))?;
        if Digest::of(output)? != before {
            return Ok(false);
        }
        self.sync();
        let entry = format!("{HEADER} {:032x} {:032x}\n", before.0, xxh3_128(content));
        output::write(&self.journal, |out| out.write_all(entry.as_bytes()))
            .map_err(at(&self.journal))?;
        self.sync();
        staged.commit().map_err(at(output))?;
        self.complete(output).map(|()| true)
    }

    /// Finishes or forgets a commit that was cut short.
    pub(super) fn recover(&self, output: &Path) -> Result<(), Error> {
        let entry = match fs::read(&self.journal) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(()),
            other => other.map_err(at(&self.journal))?,
        };
        let [before, after] = parse(&entry).ok_or_else(|| Error::Journal(self.journal.clone()))?;
        match Digest::of(output)? {
            now if now == after => self.complete(output),
            now if now == before || self.claimed()?.is_empty() => self.close_journal(),
            _ => Err(Error::OutputChanged { output: output.to_owned(), batch: self.batch.clone() }),
        }
    }

    fn complete(&self, output: &Path) -> Result<(), Error> {
        output::destination(output)
            .as_deref()
            .and_then(Path::parent)
            .into_iter()
            .for_each(sync_folder);
        self.discard()?;
        self.sync();
        self.close_journal()
    }

    /// It must be gone for good before the batch gains a file that it does not speak of.
    fn close_journal(&self) -> Result<(), Error> {
        fs::remove_file(&self.journal).map_err(at(&self.journal))?;
        self.sync();
        Ok(())
    }
}

fn parse(entry: &[u8]) -> Option<[Digest; 2]> {
    let digests = std::str::from_utf8(entry).ok()?.strip_prefix(HEADER)?.strip_prefix(' ')?;
    let (before, after) = digests.trim_end().split_once(' ')?;
    let digest = |text| u128::from_str_radix(text, 16).ok().map(Digest);
    Some([digest(before)?, digest(after)?])
}
