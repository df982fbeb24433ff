//! Puts shapes in what a compiler or a linker wrote, and finds them there.
//!
//! An ELF file has them in a section that is not loaded, which any linker carries along. Bitcode
//! has them in a block that LLVM skips, and that a linker drops.

mod bitcode;
mod elf;

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use object::elf::ELFMAG;
use object::read::archive::ArchiveFile;
use object::{FileKind, Object, ObjectSection, ReadCache, ReadRef};
use pgokit_base::text::os_string;

pub use self::elf::rename_section;
use crate::{Error, Shapes, Stored};

/// The name of the section.
pub const SECTION: &str = ".pgokit.shapes";

/// Adds encoded shapes to those of an ELF or bitcode file. Returns false for any other content.
pub fn attach(file: &mut (impl Read + Write + Seek), shapes: &[u8]) -> io::Result<bool> {
    let mut magic = Vec::new();
    file.rewind()?;
    file.take(4).read_to_end(&mut magic)?;
    match &magic[..] {
        magic if magic == ELFMAG => elf::add_to_section(file, shapes)?,
        bitcode::MAGIC => {
            file.seek(SeekFrom::End(0))?;
            file.write_all(&bitcode::block(shapes)?)?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

/// The lines to put at the end of assembly for an ELF target.
pub fn assembly(shapes: &[u8]) -> String {
    let mut text = format!("\t.section\t{SECTION},\"\",%progbits\n");
    for row in shapes.chunks(32) {
        text += &format!("\t.byte\t{}\n", Vec::from_iter(row.iter().map(u8::to_string)).join(","));
    }
    text
}

/// The shapes of a program, a library, an object or an archive. It may have none.
pub fn read_binary(path: &Path) -> Result<Shapes, Error> {
    stored_in(path)?.decode()
}

/// The same, not yet decoded.
pub fn stored_in(path: &Path) -> Result<Stored, Error> {
    find(path, true)
}

/// Those that a linker would lose: the shapes in bitcode, be it a file or a member of an archive.
pub fn stored_in_bitcode(path: &Path) -> Result<Stored, Error> {
    find(path, false)
}

fn find(path: &Path, in_sections: bool) -> Result<Stored, Error> {
    let open = |path: &Path| -> Result<_, Error> {
        // Opening a pipe would wait for a writer.
        if !path.metadata()?.is_file() {
            return Err(Error::NotBinary);
        }
        Ok(ReadCache::new(File::open(path)?))
    };
    let file = open(path)?;
    let Ok(archive) = ArchiveFile::parse(&file) else { return in_object(&file, in_sections) };
    let mut stored = Stored::default();
    for member in archive.members() {
        let member = member.map_err(|_| Error::NotBinary)?;
        let found = if member.is_thin() {
            in_object(&open(&path.with_file_name(os_string(member.name())))?, in_sections)
        } else {
            let (offset, size) = member.file_range();
            in_object(file.range(offset, size), in_sections)
        };
        match found {
            Err(Error::NotBinary) => {}
            found => stored.merge(found?),
        }
    }
    Ok(stored)
}

fn in_object<'a>(data: impl ReadRef<'a>, in_sections: bool) -> Result<Stored, Error> {
    if data.read_bytes_at(0, 4) == Ok(bitcode::MAGIC) {
        return bitcode::find(data);
    }
    let kind = FileKind::parse(data).map_err(|_| Error::NotBinary)?;
    if !in_sections || !matches!(kind, FileKind::Elf32 | FileKind::Elf64) {
        return Ok(Stored::default());
    }
    let file = object::File::parse(data).map_err(|_| Error::NotBinary)?;
    let mut stored = Stored::default();
    for section in file.sections().filter(|section| section.name() == Ok(SECTION)) {
        let bytes = section.data().map_err(|_| Error::Corrupt("their section is cut short"))?;
        stored.merge(Stored::parse(bytes)?);
    }
    Ok(stored)
}
