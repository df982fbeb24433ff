//! Records the shapes of an instrumented build, and brings them to its profiles.
//!
//! ```text
//! compiler ─► dump of its IR ─► shapes in the object ─► in the program ─┬─► named by the user ─┐
//!                                                                       └─► cache, by build id ┴─► merge
//! ```
//!
//! The compiler does its usual work, and only prints more. A build never fails for want of shapes:
//! what went wrong is logged, and the command that needs them says that they are missing.

mod cache;
pub(crate) mod dump;
pub(crate) mod outlines;
mod paths;

use std::fs::File;
use std::io;
use std::path::Path;

use pgokit_base::diagnostic::{Boxed, Diagnostic, Message};
use pgokit_instrument::Sampling;
use pgokit_profdata::merge::Merged;
use pgokit_shapes::{Shapes, Stored, container};

pub(crate) use self::cache::remember;

/// Where a merged profile gets shapes, besides from its inputs.
#[derive(Clone, Default)]
pub struct Sources {
    given: Stored,
    /// Whether it is to have none at all.
    none: bool,
}

impl Sources {
    /// The programs, libraries and archives that the user named, each of which must have shapes.
    pub fn named(binaries: &[impl AsRef<Path>], none: bool) -> Result<Self, Boxed> {
        let mut given = Stored::default();
        for path in binaries.iter().map(AsRef::as_ref) {
            let stored = container::stored_in(path).map_err(|error| error.in_file(path))?;
            if stored.is_empty() {
                let hint = "give a program as `pgokit cc` or `pgokit cargo` built it, before any \
                            llvm-strip; they record shapes for ELF targets";
                return Err(Message::new("it has no shapes", hint).in_file(path).into());
            }
            given.merge(stored);
        }
        Ok(Self { given, none })
    }

    /// The files of a build, of which some may have no shapes.
    pub fn built(binaries: impl Iterator<Item = impl AsRef<Path>>) -> Self {
        let mut given = Stored::default();
        for path in binaries {
            given.merge(
                crate::logged(path.as_ref(), container::stored_in(path.as_ref()))
                    .unwrap_or_default(),
            );
        }
        Self { given, none: false }
    }

    /// Gives `merged` these shapes, and those of the programs that wrote it if they were linked here.
    pub fn apply(&self, merged: &mut Merged) {
        if self.none {
            return merged.clear_shapes();
        }
        let remembered = cache::recall(&merged.profile().metadata().binary_ids);
        merged.add_shapes(remembered);
        merged.add_shapes(self.given.clone());
    }

    /// The same for a profile that a compiler may read. Its sampled counts are also settled.
    pub fn prepare(&self, merged: &mut Merged) {
        self.apply(merged);
        pgokit_stale::settle(merged);
    }
}

/// A training run whose build could record no shapes.
#[derive(Debug, thiserror::Error)]
#[error("the build recorded no shapes, so the profile cannot follow a function that is edited")]
pub(crate) struct NoneRecorded;

impl Diagnostic for NoneRecorded {
    fn hint(&self) -> Option<String> {
        let hint = "they need an ELF target, rustc 1.78 or later, and no option that makes LLVM \
                    print IR; PGOKIT_LOG=debug shows any other cause";
        Some(hint.into())
    }

    fn is_note(&self) -> bool {
        true
    }
}

/// Notes in each shape how its build counts.
pub(crate) fn mark(shapes: &mut Shapes, sampling: Option<Sampling>) {
    shapes.set_counting(sampling.is_none(), matches!(sampling, Some(Sampling::Adaptive { .. })));
}

/// Whether the objects of a target are ELF, in which shapes have a place.
pub(crate) fn suits_target(triple: &str) -> bool {
    ["-linux", "bsd", "-fuchsia", "-illumos", "-solaris"].iter().any(|os| triple.contains(os))
}

/// Adds encoded shapes to an ELF or bitcode file. Any other file stays as it is.
pub(crate) fn attach(path: &Path, shapes: &[u8]) -> io::Result<()> {
    if shapes.is_empty() || !path.is_file() {
        return Ok(());
    }
    container::attach(&mut File::options().read(true).write(true).open(path)?, shapes).map(drop)
}
