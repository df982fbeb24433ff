//! Profiles a program by counting its branches, in one training run.

use std::fs;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use object::{Object, ObjectSection};
use pgokit_base::output;

use super::counts::{Counts, Layout};
use super::tables::{self, Damaged, Tables};
use super::{Bolt, FOLDER, entries, fdata, runtime};
use crate::optimize::destination::Destination;
use crate::optimize::stage::Stage;
use crate::optimize::{Error, Optimizer, train, work};

const COUNTERS: &str = ".bolt.instr.counters";
const FLAGS: [&str; 3] = [
    "-instrument",
    // A counter on every branch.
    "-conservative-instrumentation",
    // Without this BOLT refuses a static program, for its own runtime's sake. Ours never reads it.
    "-instrumentation-sleep-time=1",
];

impl Optimizer {
    /// Returns an fdata file.
    pub(super) fn count_branches(
        &mut self,
        bolt: &Bolt,
        text: &str,
        pgo: &Stage,
    ) -> Result<PathBuf, Error> {
        self.runner.step("training for BOLT, with its instrumentation");
        let folder = self.work.path(FOLDER);
        let destination = Destination::of(&self.work)?;
        let stamp = getrandom::u64().map_err(|cause| Error::file(&folder)(cause.into()))?;
        let architecture = runtime::architecture_of(&pgo.program())?;
        let runtime = runtime::compile(&folder, architecture, &destination.paths(), stamp)?;

        let program = folder.join("instrumented");
        let mut command = Command::new(&bolt.tool.path);
        command.arg(pgo.program()).arg("-o").arg(&program).args(FLAGS).arg(entries::room_flag());
        command.arg("-runtime-instrumentation-lib").arg(from_any_folder(&runtime));
        self.run_bolt(&mut command, "instrument.log")?;
        work::remove_file(&runtime)?;

        let mut bytes = fs::read(&program).map_err(Error::file(&program))?;
        let unreadable = |cause: &str| {
            Error::new(
                format!("{}: {cause}", program.display()),
                "use a release of llvm-bolt that pgokit supports, or pass --no-bolt",
            )
        };
        let file = object::File::parse(&*bytes).map_err(|cause| unreadable(&cause.to_string()))?;
        let section = |name| {
            file.section_by_name(name).ok_or_else(|| unreadable(&format!("it has no {name}")))
        };
        let note = section(tables::SECTION)?.data().unwrap_or_default().to_vec();
        let tables = Tables::parse(&note).map_err(|Damaged(offset)| {
            unreadable(&format!("{} cannot be read at offset {offset}", tables::SECTION))
        })?;
        let layout = Layout::new(&tables, section(COUNTERS)?.address(), stamp);
        let found = runtime::entry_counter(&file).zip(runtime::start_patches(&file));
        let (routine, start) = found.ok_or_else(|| unreadable("it lacks pgokit's runtime"))?;
        for (offset, patch) in entries::patches(&file, &tables, routine).into_iter().chain(start) {
            bytes[offset as usize..][..patch.len()].copy_from_slice(&patch);
        }
        fs::write(&program, bytes).map_err(Error::file(&program))?;
        let stage =
            pgo.with_files(&self.work, &[(pgo.facts.places[0].clone(), program.clone())])?;
        work::remove_file(&program)?;

        let _opened = destination.open()?;
        let files: Vec<_> = destination.paths().into_iter().filter(|it| it.exists()).collect();
        files.iter().try_for_each(|file| layout.prepare(file))?;
        self.train_on(text, &stage, &[])?;
        let mut counts = Counts::default();
        files.iter().try_for_each(|file| layout.read(file, &mut counts))?;
        if counts.starts == 0 {
            return Err(train::never_ran(text, "the training run wrote no profile for BOLT"));
        }
        let profile = folder.join("counted.fdata");
        output::write(&profile, |out| fdata::write(&tables, &counts, out))
            .map_err(Error::file(&profile))?;
        Ok(profile)
    }
}

/// A relative path that leads to `absolute` wherever it starts, since the root is its own parent.
/// Older releases of llvm-bolt append even an absolute path to their library folder.
fn from_any_folder(absolute: &Path) -> PathBuf {
    const DEEPEST_FOLDER: usize = 32;
    let up = [Component::ParentDir; DEEPEST_FOLDER];
    up.into_iter().chain(absolute.components().skip(1)).collect()
}
