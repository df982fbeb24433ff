//! What is done to a file before and after llvm-bolt, so that its users see no difference but speed.
//!
//! ```text
//! link ─► as_asked ─► built: stripped, copied or appended to, as the build likes
//!   │                   │
//!   └───► for_bolt ◄────┤
//!            ▼          ▼
//!         prepare ─► llvm-bolt ─► finish ─► dress
//! ```

mod file_tables;
mod units;

use std::path::PathBuf;

use foldhash::HashSet;
use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::Xxh3;

use object::elf::SHT_NOTE;

use crate::elf::{Elf, Error, Section, Symbol, string_at};

const BOLT_NOTE: &str = ".note.bolt_info";
const DEBUG_LINK: &str = ".gnu_debuglink";

/// What a build asked a linker to leave out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[allow(missing_docs)]
pub enum Strip {
    Nothing,
    DebugInfo,
    All,
}

/// Removes what a link kept only for BOLT.
pub fn as_asked(link: &mut Elf, strip: Strip, keeps_relocations: bool) {
    link.remove_sections(|it| {
        it.is_link_relocations() && (!keeps_relocations || strip == Strip::All)
            || it.is_debug() && strip >= Strip::DebugInfo
            || it.is_symbols() && strip == Strip::All
    });
    // The linker keeps these symbols for the relocations.
    if !link.has_link_relocations() {
        let empty: Vec<_> = link.sections.iter().map(Section::is_empty).collect();
        link.retain_symbols(|it| {
            let marks_nothing = it.section().and_then(|index| empty.get(index)) == Some(&true);
            !(it.is_section || it.is_local && (marks_nothing || it.name.starts_with(b".L")))
        });
    }
}

/// Gives a built file the symbols and relocations of its link, and that one's DWARF or none.
pub fn for_bolt(built: &mut Elf, link: &Elf, with_debug_info: bool) {
    built.take_sections(link, |it| it.is_symbols() || it.is_link_relocations() || it.is_debug());
    built.remove_sections(|section| !with_debug_info && section.is_debug());
}

/// Whether any unit is in the 64-bit format, which BOLT would write as garbage.
pub fn has_64_bit_dwarf(mut file: Elf) -> Result<bool, Error> {
    file.decompress()?;
    Ok(units::has_64_bit(&file))
}

/// Makes a file one that llvm-bolt reads correctly.
pub fn prepare(file: &mut Elf) -> Result<(), Error> {
    file.appended.clear();
    file.decompress()?;
    file_tables::protect(file)
}

/// The `.dwo` files of a prepared file. llvm-bolt writes each anew, with `.dwo` added to its name.
pub fn split_units(file: &Elf) -> Result<Vec<(u64, PathBuf)>, Error> {
    let units = units::read(file)?.into_iter();
    Ok(units.filter_map(|unit| unit.split).map(|it| (it.id, it.path)).collect())
}

/// Makes the unit with each id name a `.dwo` file of this file name, in the same folder.
pub fn rename_split_units(file: &mut Elf, names: &[(u64, Vec<u8>)]) -> Result<(), Error> {
    units::rename(file, names)
}

/// Mends what llvm-bolt has made of `input`. `flags` are for the note that says how it was run,
/// in place of a command line with this machine's paths.
pub fn finish(output: &mut Elf, input: &Elf, flags: &str) -> Result<(), Error> {
    output.tidy_segments(input)?;
    output.sort_first_sections();
    output.detach_loaded_relocations();
    file_tables::restore(output);
    // BOLT moves the entries that these indexes point to, and leaves them as they were.
    let stale =
        [".debug_pubnames", ".debug_pubtypes", ".debug_gnu_pubnames", ".debug_gnu_pubtypes"];
    output.remove_sections(|it| stale.iter().any(|name| it.name == name.as_bytes()));
    if let Some(note) = output.growable(BOLT_NOTE) {
        const GOLD_VERSION: u32 = 4;
        let text = format!("command line: llvm-bolt {flags}");
        let header = [4, text.len() as u32, GOLD_VERSION].map(u32::to_le_bytes).concat();
        *note = [&header, &b"GNU\0"[..], text.as_bytes()].concat();
        note.resize(note.len().next_multiple_of(4), 0);
    }
    renew_build_id(output);
    Ok(())
}

/// A hash of what is loaded, which stripping does not change.
pub fn loaded_hash(file: &Elf) -> u64 {
    hash_of_loaded(file).digest()
}

fn hash_of_loaded(file: &Elf) -> Xxh3 {
    let mut hasher = Xxh3::new();
    file.loaded_sections().for_each(|bytes| hasher.update(bytes));
    hasher
}

/// BOLT flips one bit of the id, so that all its layouts of one program would share theirs.
fn renew_build_id(file: &mut Elf) {
    let mut hasher = hash_of_loaded(file);
    for part in file.build_id_mut().unwrap_or_default().chunks_mut(8) {
        hasher.update(part);
        part.copy_from_slice(&hasher.digest().to_le_bytes()[..part.len()]);
    }
}

/// Makes a finished file like the `built` one that it replaces: as stripped, as compressed, and
/// with the same data appended. `input` is what BOLT read.
pub fn dress(output: &mut Elf, built: &Elf, input: &Elf) -> Result<(), Error> {
    let is_bolts = |it: &Section| it.kind == SHT_NOTE && it.name.starts_with(b".note.bolt_");
    let has = |it: &Section| built.sections.iter().any(|other| other.name == it.name);
    output.remove_sections(|section| match section.is_debug() {
        true => !built.has_debug_info(),
        false => !has(section) && !is_bolts(section),
    });
    let kept: HashSet<_> = built.symbol_names().collect();
    let known: HashSet<_> = input.symbol_names().collect();
    // BOLT names a part of a function by adding to its name, as in `main.cold.0`.
    let is_kept = |symbol: Symbol| {
        let dots = memchr::memrchr_iter(b'.', symbol.name).map(|dot| &symbol.name[..dot]);
        let origin = [symbol.name].into_iter().chain(dots).find(|name| known.contains(name));
        !symbol.is_section && origin.is_none_or(|name| kept.contains(name))
    };
    output.retain_symbols(is_kept);
    // BOLT may have read another copy, to which the build added other sections.
    let present: HashSet<_> = output.sections.iter().map(|it| it.name.clone()).collect();
    output.take_sections(built, |it| {
        let is_new = !present.contains(&it.name) && !it.is_debug() && !it.is_link_relocations();
        is_new || it.name == DEBUG_LINK.as_bytes()
    });
    // This holds symbols with the old addresses.
    output.remove_sections(|section| section.name == b".gnu_debugdata");
    output.appended.clone_from(&built.appended);
    if built.is_debug_file() {
        output.make_debug_file();
    }
    built.compression().map_or(Ok(()), |compression| output.compress(compression))
}

/// The name of the separate debug file that a file refers to.
pub fn debug_link(file: &Elf) -> Option<&[u8]> {
    Some(string_at(file.content(DEBUG_LINK)?, 0))
}

/// Makes that reference fit a debug file with this content, or removes it.
pub fn set_debug_link(file: &mut Elf, debug_file: Option<&[u8]>) {
    let checksum = file.content_mut(DEBUG_LINK).and_then(|bytes| bytes.last_chunk_mut::<4>());
    match debug_file.zip(checksum) {
        Some((content, checksum)) => {
            let mut crc = flate2::Crc::new();
            crc.update(content);
            *checksum = crc.sum().to_le_bytes();
        }
        None => file.remove_sections(|section| section.name == DEBUG_LINK.as_bytes()),
    }
}
