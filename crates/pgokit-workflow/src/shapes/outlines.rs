//! Notes the [`Outline`] of each function that a build applies a stored profile to.
//!
//! The compiler prints its IR at the point where an instrumented build would place the counters. So
//! the build that uses a profile also shows whether the counts still mean what they did.

use std::collections::HashMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use pgokit_shapes::{Error, Outline, Shape};
use tempfile::TempDir;

use super::{dump, logged};
use crate::build_mode::Application;

const EXTENSION: &str = "outlines";

/// The printing of one compiler.
pub(crate) struct Printing {
    folder: TempDir,
    reports: PathBuf,
}

impl Printing {
    /// `None` if no outlines are wanted, or if LLVM's `release` or the user's `options` forbid them.
    pub(crate) fn start(
        application: &Application,
        release: Option<u32>,
        mut options: impl Iterator<Item = impl AsRef<str>>,
    ) -> Option<Self> {
        if !application.notes_outlines
            || release? < dump::FOLDER_RELEASE
            || options.any(|option| dump::clashes(option.as_ref()))
        {
            return None;
        }
        // rustc splits the option at spaces.
        let is_one_word = |path: &PathBuf| !path.to_string_lossy().contains(char::is_whitespace);
        let parent =
            [application.reports.clone(), env::temp_dir()].into_iter().find(is_one_word)?;
        let folder = tempfile::Builder::new().prefix("pgokit-ir-").tempdir_in(&parent);
        Some(Self { folder: logged(&parent, folder)?, reports: application.reports.clone() })
    }

    /// The options for LLVM.
    pub(crate) fn options(&self) -> [OsString; 2] {
        ["-print-before=pgo-instr-use".into(), dump::folder_option(self.folder.path())]
    }

    /// Leaves the outlines among the reports, once the compiler has ended.
    pub(crate) fn finish(self) {
        let keep = || -> Result<(), Error> {
            let mut all = Vec::new();
            for entry in fs::read_dir(self.folder.path())? {
                let outlines = pgokit_shapes::outlines_from_ir(&fs::read(entry?.path())?)?;
                all.extend(outlines.into_iter().map(|it| (it.symbol, it.blocks)));
            }
            let name = Path::new(self.folder.path().file_name().unwrap_or_default());
            let text = serde_json::to_vec(&all).map_err(io::Error::from)?;
            Ok(fs::write(self.reports.join(name.with_extension(EXTENSION)), text)?)
        };
        logged(self.folder.path(), keep());
    }
}

/// The outlines of one build, by symbol.
pub(crate) struct Outlines(HashMap<u64, Vec<Outline>>);

impl Outlines {
    pub(crate) fn read(reports: &Path) -> io::Result<Self> {
        let mut all = HashMap::<_, Vec<_>>::new();
        for entry in fs::read_dir(reports)? {
            let path = entry?.path();
            if path.extension().is_some_and(|it| it == EXTENSION) {
                let list = serde_json::from_slice::<Vec<(u64, Vec<u64>)>>(&fs::read(&path)?);
                for (symbol, blocks) in logged(&path, list).unwrap_or_default() {
                    all.entry(symbol).or_default().push(Outline { symbol, blocks });
                }
            }
        }
        Ok(Self(all))
    }

    /// Whether the build has the function of `shape` with its blocks in other places. Several files
    /// may use one symbol, and then none of their functions must be in order.
    pub(crate) fn has_rearranged(&self, shape: &Shape) -> bool {
        let stored = Outline::of(shape);
        let today = self.0.get(&stored.symbol);
        today.is_some_and(|all| all.iter().all(|it| stored.is_rearranged_in(it)))
    }
}
