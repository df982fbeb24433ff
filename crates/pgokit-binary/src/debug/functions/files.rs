//! The source files that a unit's line table lists.

use gimli::Reader;

use super::store::Unit;

/// A source file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceFile {
    /// With its folder and the compiler's working folder. A build may have made those relative.
    pub path: Vec<u8>,
    /// The hash of its content, which DWARF 5 has a place for.
    pub md5: Option<[u8; 16]>,
}

pub(super) fn find(unit: &Unit, number: u32) -> gimli::Result<Option<SourceFile>> {
    let unit = unit.get();
    let Some(table) = unit.line_program.as_ref().map(|program| program.header()) else {
        return Ok(None);
    };
    let Some(file) = table.file(number.into()) else { return Ok(None) };
    let text = |value| Ok::<_, gimli::Error>(unit.attr_string(value)?.to_slice()?.into_owned());
    let working = match &unit.comp_dir {
        Some(folder) => Some(folder.to_slice()?.into_owned()),
        None => table.directory(0).map(text).transpose()?,
    };
    // Folder 0 is the working folder.
    let folder = file.directory(table).filter(|_| file.directory_index() != 0);
    let parts = [working, folder.map(text).transpose()?, Some(text(file.path_name())?)];
    let mut path = Vec::new();
    for part in parts.into_iter().flatten() {
        if part.starts_with(b"/") {
            path.clear();
        } else if path.last().is_some_and(|&last| last != b'/') {
            path.push(b'/');
        }
        path.extend(part);
    }
    let md5 = Some(*file.md5()).filter(|md5| table.file_has_md5() && *md5 != [0; 16]);
    Ok(Some(SourceFile { path, md5 }))
}
