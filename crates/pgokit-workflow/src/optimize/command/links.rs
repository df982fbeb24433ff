//! Checks that a program is made of what its build compiled.

use std::collections::BTreeSet;
use std::path::Path;
use std::time::SystemTime;

use super::journal::{self, Entry};
use crate::optimize::runner::Runner;
use crate::optimize::{Error, Kind, place};

/// Where libraries lie that no project builds.
const SYSTEM_FOLDERS: [&str; 6] = ["/usr", "/lib", "/lib64", "/opt", "/nix", "/gnu"];

/// A build that has ended well.
pub(super) struct Build<'a> {
    pub(super) kind: Kind,
    pub(super) program: &'a Path,
    pub(super) entries: &'a [Entry],
    pub(super) start: SystemTime,
    /// The working folder.
    pub(super) here: &'a Path,
    /// The folder in which GCC is installed, with its own libraries.
    pub(super) toolchain: Option<&'a Path>,
    /// Whether the user's own command has removed all that it can make again.
    pub(super) is_cleaned: bool,
}

impl Build<'_> {
    /// Returns the inputs that no profile reaches.
    pub(super) fn check(&self, runner: &Runner) -> Result<Vec<String>, Error> {
        let Self { entries, here, .. } = *self;
        let program = place::resolved(self.program);
        let links: Vec<_> = entries.iter().filter_map(|entry| entry.link.as_ref()).collect();
        if !program.exists() {
            let made = links.iter().map(|link| Path::new(&link.output)).filter(|it| it.is_file());
            let made = list(made, here).map(|list| format!("; it linked {list}"));
            return Err(Error::new(
                format!("the build did not make {}", self.program.display()),
                format!("give --bin the path of the program{}", made.unwrap_or_default()),
            ));
        }
        if entries.iter().all(|entry| entry.optimised.is_empty()) {
            let hint = format!(
                "if it names a compiler itself, set CC to that one; or else {PASS_THEM_ON}"
            );
            return Err(Error::new("the build compiled nothing with $CC or $CXX", hint));
        }
        if !entries.iter().any(|entry| entry.optimised.contains(&true)) {
            runner.warn(
                "nothing was compiled with optimisation, so a profile can do little; add -O2, or \
                 -DCMAKE_BUILD_TYPE=Release",
            );
        }

        // A program that the build copies or renames could come from any of the links.
        let is_traced = links.iter().any(|link| link.output == program);
        let links = links.iter().filter(|it| !is_traced || it.shared || it.output == program);
        let mut objects =
            BTreeSet::from_iter(links.clone().flat_map(|it| &it.objects).map(Path::new));
        // Such as the `libasan_preinit.o` that GCC adds.
        objects.retain(|path| path.starts_with(here) || !is_in_compiler(path));
        let libraries = links.flat_map(|link| &link.libraries).map(Path::new);
        let libraries = BTreeSet::from_iter(libraries.filter(|path| self.is_projects(path)));
        self.check_inputs(&objects, &libraries, runner)
    }

    fn is_projects(&self, library: &Path) -> bool {
        let is_compilers = is_in_compiler(library)
            || self.toolchain.is_some_and(|folder| library.starts_with(folder));
        library.starts_with(self.here)
            || !is_compilers && !SYSTEM_FOLDERS.iter().any(|folder| library.starts_with(folder))
    }

    fn check_inputs(
        &self,
        objects: &BTreeSet<&Path>,
        libraries: &BTreeSet<&Path>,
        runner: &Runner,
    ) -> Result<Vec<String>, Error> {
        let here = self.here;
        let is_stale = |path: &&Path| place::modified(path).is_some_and(|time| time < self.start);
        match list(objects.iter().copied().filter(is_stale), here) {
            None => {}
            Some(list) if self.is_cleaned => {
                runner.warn(format_args!(
                    "no profile reaches {list}, which the build does not compile"
                ));
            }
            Some(list) => {
                return Err(Error::new(
                    format!("the build linked {list} without compiling that again"),
                    "give --clean a command that removes the objects, or `true` if they are prebuilt",
                ));
            }
        }
        if let Some(list) = list(libraries.iter().copied().filter(is_stale), here) {
            runner.warn(format_args!(
                "the build linked {list} without making that again; unless it is prebuilt, give \
                 --clean a command that removes it"
            ));
        }
        let mut uncounted =
            Vec::from_iter(list(objects.union(libraries).copied().filter(is_stale), here));
        if self.kind == Kind::Instrumented {
            let ours = BTreeSet::from_iter(self.entries.iter().flat_map(Entry::outputs));
            let new = objects.union(libraries).copied().filter(|it| it.is_file() && !is_stale(it));
            let foreign = new.filter(|path| !ours.contains(path) && !journal::names_counters(path));
            if let Some(list) = list(foreign, here) {
                runner.warn(format_args!(
                    "no profile reaches {list}, which the build made without $CC or $CXX; {PASS_THEM_ON}"
                ));
                uncounted.push(list);
            }
        }
        Ok(uncounted)
    }
}

fn is_in_compiler(path: &Path) -> bool {
    ["/lib/clang/", "/lib/gcc/"].iter().any(|part| path.to_string_lossy().contains(part))
}

const PASS_THEM_ON: &str = "pass them on, as in 'make CC=\"$CC\" CXX=\"$CXX\"'; CMake and Meson read \
                            them only when they configure a new folder, so let the command configure one";

/// A few of `paths` for a message, or `None` if there are none.
fn list<'a>(paths: impl Iterator<Item = &'a Path>, here: &Path) -> Option<String> {
    const SHOWN: usize = 3;
    let paths: BTreeSet<_> = paths.map(|path| path.strip_prefix(here).unwrap_or(path)).collect();
    let names: Vec<_> = paths.iter().take(SHOWN).map(|path| path.to_string_lossy()).collect();
    match paths.len() {
        0 => None,
        1..=SHOWN => Some(names.join(", ")),
        count => Some(format!("{} and {} more", names.join(", "), count - SHOWN)),
    }
}
