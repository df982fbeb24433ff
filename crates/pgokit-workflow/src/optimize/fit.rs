//! Decides, from the reports of the build that used a stored profile, whether a repair could help.

use std::collections::HashSet;
use std::path::Path;

use pgokit_base::symbol::split_file;
use pgokit_profdata::{Function, Profile};
use pgokit_shapes::{Shape, Shapes};

use super::{Error, share};
use crate::lookups::{self, LineGroup};
use crate::shapes::outlines::Outlines;

pub(super) fn needs_repair(profile: &Profile, reports: &Path) -> Result<bool, Error> {
    let (shapes, unapplied) =
        (profile.shapes().unwrap_or_default(), share::unapplied(profile, reports)?);
    let ran = profile.functions_of_pass(false).filter(|it| it.total_count() > 0);
    let (lost, applied): (Vec<_>, Vec<_>) =
        ran.partition(|it| unapplied.contains(&(it.name().to_vec(), it.cfg_hash().0)));

    let outlines = Outlines::read(reports).map_err(Error::file(reports))?;
    let mut applied_shapes = applied.iter().filter_map(|it| shape_of(&shapes, it));
    if applied_shapes.any(|shape| outlines.has_rearranged(shape)) {
        return Ok(true);
    }

    // A record that no function could take is another program's, such as a test's.
    let unprofiled = Unprofiled::read(profile, reports)?;
    let has_main = applied.iter().any(|it| it.name() == MAIN);
    Ok(lost.iter().any(|function| match shape_of(&shapes, function) {
        Some(shape) => !shape.is_left_over && unprofiled.may_take(shape, has_main),
        None => unprofiled.has_hash(function.cfg_hash().0),
    }))
}

fn shape_of<'a>(shapes: &'a Shapes, function: &Function) -> Option<&'a Shape> {
    shapes.get(function.name(), function.cfg_hash(), function.counters().len())
}

const MAIN: &[u8] = b"main";

/// The functions that the compilers looked up, and that the profile has no record of.
#[derive(Default)]
struct Unprofiled {
    hashes: HashSet<u64>,
    /// The names of the files in which `main` is one.
    mains: HashSet<Vec<u8>>,
    has_others: bool,
    /// Lookups that cannot be told apart, and so may be of such functions.
    mingled: Vec<u8>,
}

impl Unprofiled {
    fn read(profile: &Profile, reports: &Path) -> Result<Self, Error> {
        let known: HashSet<_> =
            profile.functions().map(|it| (it.name(), it.cfg_hash().0)).collect();
        let mut all = Self::default();
        share::each_report(reports, |report, naming| {
            for group in lookups::groups(report) {
                match group {
                    LineGroup::One { symbol, hash, module } => {
                        if naming.names(symbol, module).any(|it| known.contains(&(&it[..], hash))) {
                            continue;
                        }
                        all.hashes.insert(hash);
                        if symbol == MAIN {
                            all.mains.insert(file_name(module).to_vec());
                        } else {
                            all.has_others = true;
                        }
                    }
                    LineGroup::Mingled(text) => all.mingled.extend(text),
                }
            }
        })?;
        Ok(all)
    }

    /// Without a shape, a record can only go to a function with its control flow.
    fn has_hash(&self, hash: u64) -> bool {
        self.hashes.contains(&hash)
            || memchr::memmem::find(&self.mingled, hash.to_string().as_bytes()).is_some()
    }

    /// `configure` and CMake compile small programs to try the compiler. So once one `main` has its
    /// counts, another is only taken for a function of its own file.
    fn may_take(&self, shape: &Shape, has_main: bool) -> bool {
        let line = shape.location.map(|id| &shape.locations[id as usize]);
        let file = split_file(&shape.name).0.or(line.map(|it| &*it.file)).filter(|_| has_main);
        self.has_others
            || !self.mingled.is_empty()
            || file.map_or(!self.mains.is_empty(), |file| self.mains.contains(file_name(file)))
    }
}

fn file_name(path: &[u8]) -> &[u8] {
    path.rsplit(|&byte| std::path::is_separator(byte.into())).next().unwrap_or(path)
}
