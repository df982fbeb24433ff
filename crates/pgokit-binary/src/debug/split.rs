//! The `.dwo` files into which `-gsplit-dwarf` moves the descriptions of functions.

use std::borrow::Cow;
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;

use addr2line::{LookupContinuation, LookupResult, SplitDwarfLoad};
use gimli::{DwarfSections, DwoId, RunTimeEndian};
use object::Object;
use pgokit_base::input;
use pgokit_base::text::os_string;

use super::entries::Reader;
use crate::{Error, sections};

type Sections = DwarfSections<Cow<'static, [u8]>>;

/// The files that have been read, by the id of their compilation unit.
#[derive(Default)]
pub(crate) struct SplitUnits(HashMap<DwoId, Sections>);

impl SplitUnits {
    /// Reads the file that a look-up asks for, from where the compiler wrote it.
    pub(crate) fn add(&mut self, wanted: &SplitDwarfLoad<Reader>) -> Result<(), Error> {
        if let Entry::Vacant(entry) = self.0.entry(wanted.dwo_id) {
            let parts = [wanted.comp_dir, wanted.path].into_iter().flatten();
            let path: PathBuf = parts.map(|part| os_string(part.slice())).collect();
            let failure =
                |cause: String| Error::SplitUnit { path: path.display().to_string(), cause };
            let file = input::read(&path).map_err(|error| failure(error.to_string()))?;
            entry.insert(parse(&file, wanted.dwo_id).map_err(failure)?);
        }
        Ok(())
    }

    /// Carries a look-up to its end.
    pub(crate) fn finish<'a, L>(&'a self, mut lookup: LookupResult<L>) -> L::Output
    where
        L: LookupContinuation<Buf = Reader<'a>>,
    {
        loop {
            lookup = match lookup {
                LookupResult::Output(output) => return output,
                LookupResult::Load { load, continuation } => {
                    continuation.resume(self.0.get(&load.dwo_id).map(|sections| {
                        let mut dwarf = borrow(sections);
                        dwarf.make_dwo(&load.parent);
                        Arc::new(dwarf)
                    }))
                }
            };
        }
    }
}

fn borrow(sections: &Sections) -> gimli::Dwarf<Reader<'_>> {
    sections.borrow(|bytes| Reader::new(bytes, RunTimeEndian::Little))
}

fn parse(file: &[u8], id: DwoId) -> Result<Sections, String> {
    let object = object::File::parse(file).map_err(|error| error.to_string())?;
    let sections = DwarfSections::load(|id| {
        let section = id.dwo_name().and_then(|name| object.section_by_name(name));
        let bytes = section.map_or(Ok(Cow::default()), |section| sections::contents(&section));
        bytes.map(|bytes| Cow::Owned(bytes.into_owned())).map_err(|error| error.to_string())
    })?;
    let mut dwarf = borrow(&sections);
    dwarf.file_type = gimli::DwarfFileType::Dwo;
    let mut units = dwarf.units().map_while(|header| dwarf.unit(header.ok()?).ok());
    match units.any(|unit| unit.dwo_id == Some(id)) {
        true => Ok(sections),
        false => Err("it is damaged, or of another build".to_owned()),
    }
}
