//! What a build needs of the machine that runs it.

use std::collections::BTreeSet;
use std::fs;

use memchr::memmem;
use object::{Architecture, Object};

use crate::optimize::Error;
use crate::optimize::libraries::Names;
use crate::optimize::stage::Stage;

/// Parts of the C runtime, which one compiler names in every link and another only when used.
const EVERYWHERE: [&str; 4] = ["libc.so", "libm.so", "libgcc_s.so", "ld-"];

#[derive(Default)]
pub(super) struct Needs {
    architectures: Vec<Architecture>,
    libraries: BTreeSet<String>,
    /// Whether it has C++ classes with virtual functions.
    pub(super) has_vtables: bool,
}

impl Needs {
    pub(super) fn of(stage: &Stage) -> Result<Self, Error> {
        let mut needs = Self::default();
        for (_, path) in stage.files() {
            let bytes = fs::read(&path).map_err(Error::file(&path))?;
            needs.has_vtables |= memmem::find(&bytes, b"_ZTV").is_some();
            let Ok(file) = object::File::parse(&*bytes) else { continue };
            needs.architectures.push(file.architecture());
            needs.libraries.extend(Names::of(&bytes).needed);
        }
        Ok(needs)
    }

    /// Why a machine that runs a build with the needs `usual` might not run this one.
    pub(super) fn beyond(&self, usual: &Self) -> Option<String> {
        if let Some(other) = self.architectures.iter().find(|it| !usual.architectures.contains(it))
        {
            return Some(format!("it is for {other:?}"));
        }
        let mut added = self.libraries.difference(&usual.libraries);
        let added = added.find(|name| !EVERYWHERE.iter().any(|start| name.starts_with(start)));
        added.map(|library| format!("it also needs {library}"))
    }
}
