//! What the paths of `--use` are.

use std::path::{Path, PathBuf};

use pgokit_base::kind::{Family, Kind};
use pgokit_bolt::convert::kind_of;
use walkdir::WalkDir;

/// The files among some paths, and in the folders among them.
#[derive(Default)]
pub(super) struct Inputs {
    pub(super) recordings: Vec<PathBuf>,
    /// The programs and libraries that were recorded.
    pub(super) binaries: Vec<PathBuf>,
    /// Sample profiles, and whatever is none of these, for the merge to report.
    pub(super) profiles: Vec<PathBuf>,
    has_sample_profile: bool,
}

/// Whether `paths` hold recordings or sample profiles, and so are no profiles of counters.
pub fn are_samples(paths: &[PathBuf]) -> bool {
    let inputs = Inputs::sort(paths);
    inputs.has_sample_profile || !inputs.recordings.is_empty()
}

impl Inputs {
    pub(super) fn sort(paths: &[PathBuf]) -> Self {
        let mut inputs = Self::default();
        paths.iter().for_each(|path| inputs.add(path));
        inputs
    }

    fn add(&mut self, root: &Path) {
        let is_hidden = |name: &std::ffi::OsStr| name.as_encoded_bytes().starts_with(b".");
        let walk = WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
        let mut walk =
            walk.filter_entry(|entry| entry.depth() == 0 || !is_hidden(entry.file_name()));
        while let Some(entry) = walk.next() {
            let path = match entry {
                Ok(entry) => entry.into_path(),
                Err(error) => {
                    self.profiles.push(error.path().unwrap_or(root).into());
                    continue;
                }
            };
            match kind_of(&path) {
                Some(Kind::PerfData | Kind::Preaggregated) => {
                    // `perf record --threads` writes a folder.
                    if path.is_dir() {
                        walk.skip_current_dir();
                    }
                    self.recordings.push(path);
                }
                _ if path.is_dir() => {}
                Some(Kind::Elf) => self.binaries.push(path),
                kind => {
                    self.has_sample_profile |= kind.and_then(Kind::family) == Some(Family::Samples);
                    self.profiles.push(path);
                }
            }
        }
    }
}
