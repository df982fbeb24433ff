//! Finds a stored unit's functions in a compilation whose paths differ.
//!
//! GCC looks a function up by its ident, and that of a local function depends on the paths of its
//! source and object. So where a build uses absolute paths, as CMake does, GCC would find no
//! `static` function in the profile of another checkout.

use std::collections::{HashMap, HashSet};

use crate::notes::Note;
use crate::{Function, Unit};

/// A line checksum that implies a later line than this belongs to another name or file.
const LAST_LINE: u32 = 1 << 19;
const POLYNOMIAL: u32 = 0x04c1_1db7;

/// What is known of where a unit was built.
#[derive(Clone, Copy)]
pub enum Origin<'a> {
    /// Nothing.
    Unknown,
    /// In the folder `then`, which is `now` in this build.
    #[allow(missing_docs)]
    Known { then: &'a [u8], now: &'a [u8], is_same_object: bool },
}

/// For the functions of `unit` that are among `notes`, the old ident and the new one.
pub fn idents(unit: &Unit, notes: &[Note], origin: Origin) -> HashMap<u32, u32> {
    // Another object's function of the same name, such as `main`, need not be the same function.
    let trusts_names = !matches!(origin, Origin::Known { is_same_object: false, .. });
    let stored =
        HashSet::<_>::from_iter(unit.counted().map(|it| it.ident).filter(|_| trusts_names));
    let (kept, others): (Vec<_>, Vec<_>) = notes.iter().partition(|it| stored.contains(&it.ident));
    let mut found = HashMap::from_iter(kept.iter().map(|note| (note.ident, note.ident)));

    let mut by_shape = HashMap::<_, Vec<_>>::new();
    for function in unit.counted().filter(|function| !found.contains_key(&function.ident)) {
        by_shape.entry(function.cfg_checksum).or_default().push(function);
    }
    for note in &others {
        let Some(candidates) = by_shape.get_mut(&note.cfg_checksum) else { continue };
        let exact = candidates.iter().position(|it| it.line_checksum == note.line_checksum);
        if let Some(index) = exact.or_else(|| same_name_and_file(candidates, note, origin)) {
            found.insert(candidates.remove(index).ident, note.ident);
        }
    }
    // A build may reach its sources through a link, so that the folders do not explain their paths.
    let is_unexplained = match origin {
        Origin::Unknown => true,
        Origin::Known { then, now, .. } => trusts_names && then != now && found.len() == kept.len(),
    };
    if is_unexplained {
        found.extend(by_position(unit, notes, &found).unwrap_or_default());
    }
    found
}

/// The line checksum is a CRC that starts from the line, and takes in the file and the name. So
/// running it backwards over the right file and name gives a small number.
fn same_name_and_file(candidates: &[&Function], note: &Note, origin: Origin) -> Option<usize> {
    let old_file = match origin {
        Origin::Known { then, now, .. } => moved(note.file, now, then),
        Origin::Unknown => note.file.to_vec(),
    };
    let line = |checksum, file: &[u8]| undo(undo(checksum, note.name), file);
    let new_line = line(note.line_checksum, note.file);
    let old_lines = candidates.iter().map(|it| line(it.line_checksum, &old_file)).enumerate();
    let plausible = old_lines.filter(|&(_, line)| line <= LAST_LINE);
    plausible.min_by_key(|(_, line)| line.abs_diff(new_line)).map(|(index, _)| index)
}

/// Where `file` would be if the folder `from` were `to`. It may lie beside that folder too, as the
/// sources of a build folder do.
fn moved(file: &[u8], from: &[u8], to: &[u8]) -> Vec<u8> {
    let parent =
        |folder: &[u8]| folder.iter().rposition(|&byte| byte == b'/').filter(|&end| end > 0);
    match (file.strip_prefix(from), parent(from).zip(parent(to))) {
        (Some(rest @ [b'/', ..]), _) => [to, rest].concat(),
        (_, Some((from_end, to_end))) => moved(file, &from[..from_end], &to[..to_end]),
        _ => file.to_vec(),
    }
}

/// The CRC before it took in `text` and its final zero.
fn undo(mut crc: u32, text: &[u8]) -> u32 {
    for &byte in text.iter().chain(&[0]).rev() {
        for _ in 0..8 {
            crc = if crc & 1 == 1 { (crc ^ POLYNOMIAL) >> 1 | 1 << 31 } else { crc >> 1 };
        }
        crc ^= u32::from(byte) << 24;
    }
    crc
}

/// With no path to go by, the remaining functions pair up only if they have the same control
/// flows in the same order, and their file has moved.
fn by_position(unit: &Unit, notes: &[Note], found: &HashMap<u32, u32>) -> Option<Vec<(u32, u32)>> {
    let taken = HashSet::<_>::from_iter(found.values().copied());
    let lines = HashSet::<_>::from_iter(unit.counted().map(|it| it.line_checksum));
    let unmoved = notes.iter().filter(|note| lines.contains(&note.line_checksum));
    let unmoved = HashSet::<_>::from_iter(unmoved.map(|note| note.file));
    // The notes leave out functions that are defined only for inlining, so the unit may have more.
    let mut old = unit.counted().filter(|function| !found.contains_key(&function.ident));
    let has_moved = |file: &[u8]| {
        (file.starts_with(b"/") || file.starts_with(b"../")) && !unmoved.contains(file)
    };
    let new =
        Vec::from_iter(notes.iter().filter(|it| !taken.contains(&it.ident) && has_moved(it.file)));
    let shapes = HashSet::<_>::from_iter(new.iter().map(|note| note.cfg_checksum));
    let mut next = || old.find(|function| shapes.contains(&function.cfg_checksum));
    let pairs = new.iter().map(|note| {
        next().filter(|it| it.cfg_checksum == note.cfg_checksum).map(|it| (it.ident, note.ident))
    });
    let pairs = pairs.collect::<Option<_>>()?;
    next().is_none().then_some(pairs)
}
