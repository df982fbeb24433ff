//! Notes the [`Outline`] of each function that a build applies a stored profile to.
//!
//! The compiler prints its IR at the point where an instrumented build would place the counters. So
//! the build that uses a profile also shows whether the counts still mean what they did.

use std::collections::HashMap;
use std::ffi::OsString;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use pgokit_shapes::{Error, Outline, Shape};
use tempfile::TempDir;

use super::dump;
use crate::build_mode::Application;
use crate::logged;

const EXTENSION: &str = "outlines";

/// The printing of one compiler.
pub(crate) struct Printing {
    folder: TempDir,
    reports: PathBuf,
    /// If not, it prints among its messages.
    uses_folder: bool,
}

/// Runs a compiler, which `run` gives the place for its messages, and notes what it has printed.
pub(crate) fn around<T>(printing: Option<Printing>, run: impl FnOnce(&mut dyn Write) -> T) -> T {
    let mut printed = Vec::new();
    let result = match &printing {
        Some(printing) if !printing.uses_folder => run(&mut printed),
        _ => run(&mut io::stderr()),
    };
    let mut modules = Vec::new();
    while let Some(module) = dump::find_module(&printed) {
        modules.push(printed.drain(module).collect());
    }
    // There is nowhere to report a failure of standard error itself.
    let _ = io::stderr().write_all(&printed);
    if let Some(printing) = printing {
        logged(&printing.reports, printing.keep(modules));
    }
    result
}

impl Printing {
    /// `None` if no outlines are wanted, if LLVM's `release` is unknown, or if the user's `options` clash.
    pub(crate) fn start(
        application: &Application,
        release: Option<u32>,
        mut options: impl Iterator<Item = impl AsRef<str>>,
    ) -> Option<Self> {
        let uses_folder = release? >= dump::FOLDER_RELEASE;
        if !application.notes_outlines || options.any(|option| dump::clashes(option.as_ref())) {
            return None;
        }
        // rustc splits the option at spaces.
        let is_one_word = |path: &PathBuf| !path.to_string_lossy().contains(char::is_whitespace);
        let parent =
            [application.reports.clone(), env::temp_dir()].into_iter().find(is_one_word)?;
        let folder = tempfile::Builder::new().prefix("pgokit-ir-").tempdir_in(&parent);
        Some(Self {
            folder: logged(&parent, folder)?,
            reports: application.reports.clone(),
            uses_folder,
        })
    }

    /// The options for LLVM.
    pub(crate) fn options(&self) -> [OsString; 2] {
        match self.uses_folder {
            true => ["-print-before=pgo-instr-use".into(), dump::folder_option(self.folder.path())],
            false => ["-print-changed=quiet", "-filter-passes=pgo-instr-use,PGOInstrumentationUse"]
                .map(OsString::from),
        }
    }

    /// Leaves the outlines of `modules`, and of those in the folder, among the reports.
    fn keep(&self, modules: Vec<Vec<u8>>) -> Result<(), Error> {
        let files = fs::read_dir(self.folder.path())?.map(|entry| fs::read(entry?.path()));
        let mut all = Vec::new();
        for module in files.chain(modules.into_iter().map(Ok)) {
            let outlines = pgokit_shapes::outlines_from_ir(&module?)?;
            all.extend(outlines.into_iter().map(|it| (it.symbol, it.blocks)));
        }
        let name = Path::new(self.folder.path().file_name().unwrap_or_default());
        let text = serde_json::to_vec(&all).map_err(io::Error::from)?;
        Ok(fs::write(self.reports.join(name.with_extension(EXTENSION)), text)?)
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
