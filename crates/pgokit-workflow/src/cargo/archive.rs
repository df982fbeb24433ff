//! Reads and writes rlibs and static libraries.

use std::fs::File;
use std::path::Path;

use object::archive::MAGIC;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol, ReadCache, ReadRef};

use pgokit_base::kind::Kind;

use super::Error;

const HEADER_SIZE: usize = size_of::<object::archive::Header>();
/// How rustc's own objects end. Bitcode from a C compiler is left for the linker.
pub(super) const UNIT_SUFFIX: &str = ".rcgu.o";
/// Stands for the crate in the name of an object that was made from all crates.
pub(super) const LTO_STEM: &str = "lto";

fn is_bitcode(head: &[u8]) -> bool {
    Kind::of(head) == Kind::Bitcode
}

pub(super) struct Member<'a> {
    pub(super) name: String,
    pub(super) data: &'a [u8],
}

impl Member<'_> {
    /// The stem of the crate that this codegen unit belongs to.
    pub(super) fn crate_stem(&self) -> &str {
        self.name.split('.').next().unwrap_or_default()
    }
}

/// The members of an archive, less rustc's metadata.
pub(super) struct Contents<'a> {
    /// The codegen units that are bitcode.
    pub(super) bitcode: Vec<Member<'a>>,
    pub(super) native: Vec<Member<'a>>,
}

impl<'a> Contents<'a> {
    pub(super) fn parse(path: &Path, bytes: &'a [u8]) -> Result<Self, Error> {
        let damaged = |error| Error::damaged(path, error);
        let mut contents = Self { bitcode: Vec::new(), native: Vec::new() };
        for member in ArchiveFile::parse(bytes).map_err(damaged)?.members() {
            let member = member.map_err(damaged)?;
            let name = String::from_utf8_lossy(member.name()).into_owned();
            let data = member.data(bytes).map_err(damaged)?;
            if name.ends_with(UNIT_SUFFIX) && is_bitcode(data) {
                contents.bitcode.push(Member { name, data });
            } else if !name.starts_with("lib.rmeta") {
                contents.native.push(Member { name, data });
            }
        }
        Ok(contents)
    }
}

/// Whether a file is a codegen unit in bitcode, or an archive with one. Only headers are read,
/// since most of a link's bytes are the standard library's. The linker reports unreadable files.
pub(super) fn holds_bitcode(path: &Path) -> bool {
    let Ok(file) = File::open(path).map(ReadCache::new) else { return false };
    let is_bitcode = |offset| file.read_bytes_at(offset, 4).is_ok_and(is_bitcode);
    match ArchiveFile::parse(&file) {
        Ok(archive) => archive.members().map_while(Result::ok).any(|member| {
            member.name().ends_with(UNIT_SUFFIX.as_bytes()) && is_bitcode(member.file_range().0)
        }),
        Err(_) => is_bitcode(0),
    }
}

/// An archive in GNU's format, with a symbol index.
pub(super) fn build<'a>(members: impl IntoIterator<Item = Member<'a>>) -> Vec<u8> {
    // Each symbol comes with its member's offset in `body`.
    let (mut names, mut symbols, mut offsets, mut body) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for member in members {
        // What is not native code, such as a C compiler's bitcode, has no entries.
        let file = object::File::parse(member.data).ok();
        let defined = file
            .iter()
            .flat_map(|file| file.symbols())
            .filter(|it| it.is_global() && !it.is_undefined());
        for name in defined.filter_map(|symbol| symbol.name_bytes().ok()) {
            symbols.extend([name, b"\0"].concat());
            offsets.push(body.len());
        }
        append(&mut body, &format!("/{}", names.len()), member.data);
        names.extend(format!("{}/\n", member.name).bytes());
    }

    // Offsets take four bytes, unless the archive may be too large for that.
    let is_small = body.len() + names.len() + symbols.len() + 8 * offsets.len() < 1 << 31;
    let (index_name, width) = if is_small { ("/", 4) } else { ("/SYM64/", 8) };
    let index_size = width * (1 + offsets.len()) + symbols.len();
    let start = MAGIC.len()
        + 2 * HEADER_SIZE
        + index_size.next_multiple_of(2)
        + names.len().next_multiple_of(2);
    let numbers = [offsets.len()].into_iter().chain(offsets.iter().map(|offset| start + offset));
    let numbers =
        numbers.flat_map(|number| (number as u64).to_be_bytes().into_iter().skip(8 - width));

    let mut archive = MAGIC.to_vec();
    append(&mut archive, index_name, &Vec::from_iter(numbers.chain(symbols)));
    append(&mut archive, "//", &names);
    archive.extend(body);
    archive
}

/// The header has a name, a time, an owner, a group, a mode and a size.
fn append(archive: &mut Vec<u8>, name: &str, data: &[u8]) {
    archive.extend(
        format!("{name:16}{:<12}{:<6}{:<6}{:<8}{:<10}`\n", 0, 0, 0, 644, data.len()).bytes(),
    );
    archive.extend(data);
    archive.resize(archive.len().next_multiple_of(2), b'\n');
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_leads_to_the_member_that_defines_a_symbol() {
        let program = include_bytes!("../../../../testdata/bolt/demo-pie");
        let members = [("notes of odd length.txt", &b"odd"[..]), ("demo.o", program)];
        let bytes = build(members.map(|(name, data)| Member { name: name.to_owned(), data }));
        let native = Contents::parse("lib.a".as_ref(), &bytes).unwrap().native;
        assert_eq!(Vec::from_iter(native.iter().map(|it| (&*it.name, it.data))), members);

        let archive = ArchiveFile::parse(&*bytes).unwrap();
        let symbols = Vec::from_iter(archive.symbols().unwrap().unwrap().map(Result::unwrap));
        let main = symbols.iter().find(|symbol| symbol.name() == b"main").unwrap();
        assert_eq!(archive.member(main.offset()).unwrap().name(), b"demo.o");
        assert!(symbols.iter().all(|symbol| symbol.name() != b"helper"));
    }
}
