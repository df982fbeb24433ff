//! Source lines for Java sites, from the class files on a class path.

mod archive;
mod bytecode;
mod class_file;
mod entries;
mod error;
mod locate;
mod manifest;
mod search;

use std::collections::BTreeSet;
use std::ffi::OsStr;

pub use class_file::{Class, ClassError};
pub use error::{Error, Warning};

use crate::Profile;
use entries::Entry;
use search::Classes;

/// The folders and archives of a class path, and the classes read from them so far.
///
/// It holds no file open, since a class path may have more jars than a process has descriptors.
#[derive(Debug)]
pub struct Classpath {
    entries: Vec<Entry>,
    classes: Classes,
}

impl Classpath {
    /// Takes a list as `java -cp` does, and checks that each entry is a folder or an archive.
    pub fn open(list: &OsStr) -> Result<Self, Error> {
        Ok(Self { entries: entries::expand(list)?, classes: Classes::new() })
    }

    /// Gives Java sites their source lines. A site that gets none keeps any that it had.
    pub fn locate(&mut self, profile: &mut Profile) -> Vec<Warning> {
        let names = profile.functions().filter_map(locate::class_and_method);
        let unread = names.map(|(class, _)| class).filter(|&c| !self.classes.contains_key(c));
        let unread: BTreeSet<_> = unread.collect();
        let failures = search::read(&self.entries, unread, &mut self.classes);
        locate::sites(profile, &self.classes, failures)
    }
}
