//! An opened binary, and its separate debug file.

mod libraries;
mod source;

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use object::{
    BinaryFormat, FileKind, Object, ObjectKind, ObjectSection, ObjectSymbol, ReadCache, ReadRef,
};
use pgokit_base::input::{Stream, check_limit};
use pgokit_base::kind::Kind;
use pgokit_base::text::os_string;

pub(crate) use self::source::Source;
use crate::debug::DebugInfo;
use crate::locate::{self, Search};
use crate::{Error, sections};

/// An ELF, Mach-O or PE program or shared library, or the debug file of one. Threads can share it.
pub struct Binary {
    path: PathBuf,
    search: Search,
    pub(crate) source: Arc<Source>,
    whole: OnceLock<Vec<u8>>,
    headers: OnceLock<Headers>,
    debug_file: OnceLock<Option<Box<Binary>>>,
}

/// What can be learnt without reading the whole file.
struct Headers {
    build_id: Option<Vec<u8>>,
    is_linked: bool,
    sections: Vec<String>,
    has_dwarf: bool,
    has_symbols: bool,
    /// The name and the CRC-32 that `.gnu_debuglink` gives the debug file.
    debug_link: Option<(PathBuf, u32)>,
}

impl Binary {
    /// Opens a file, which may be compressed, or a `.dSYM` bundle. A debug file is looked for in
    /// the usual places on this machine, if one is needed.
    pub fn open(path: &Path) -> Result<Self, Error> {
        Self::open_with(path, &Search::default())
    }

    /// Like [`Binary::open`], with other places to look in.
    pub fn open_with(path: &Path, search: &Search) -> Result<Self, Error> {
        let stream = Stream::open(&locate::inside_bundle(path)?).map_err(Error::Unreadable)?;
        check_kind(stream.head())?;
        Ok(Self::new(path, Source::new(stream).map_err(Error::Unreadable)?, search.clone()))
    }

    /// A file that is in memory, and has no debug file. Messages give `label` as its path.
    pub fn from_bytes(bytes: Vec<u8>, label: &Path) -> Result<Self, Error> {
        check_kind(&bytes)?;
        let binary = Self::new(label, Source::Memory(bytes), Search::default());
        Ok(Self { debug_file: None.into(), ..binary })
    }

    fn new(path: &Path, source: Source, search: Search) -> Self {
        let (whole, headers, debug_file) = Default::default();
        Self { path: path.to_owned(), search, source: Arc::new(source), whole, headers, debug_file }
    }

    /// The path that it was opened by.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The identifier that the linker gave it: its GNU build id, Mach-O UUID or CodeView GUID.
    pub fn build_id(&self) -> Result<Option<&[u8]>, Error> {
        Ok(self.headers()?.build_id.as_deref())
    }

    /// Whether it is a program or a shared library, and not an object that is yet to be linked.
    pub fn is_linked(&self) -> Result<bool, Error> {
        Ok(self.headers()?.is_linked)
    }

    /// Whether the file itself has a section of this name.
    pub fn has_section(&self, name: &str) -> Result<bool, Error> {
        Ok(self.headers()?.sections.iter().any(|section| section == name))
    }

    /// Its DWARF, or that of its debug file. `None` if neither has any.
    pub fn debug_info(&self) -> Result<Option<DebugInfo<'_>>, Error> {
        let holder = self.holder(|headers| headers.has_dwarf)?;
        holder.map(|binary| DebugInfo::load(&binary.object()?, |bytes| bytes)).transpose()
    }

    /// A copy of [`Binary::debug_info`], which does not keep the rest of the file in memory.
    pub fn owned_debug_info(&self) -> Result<Option<DebugInfo<'static>>, Error> {
        let holder = self.holder(|headers| headers.has_dwarf)?;
        holder
            .map(|it| DebugInfo::load(&it.object()?, |bytes| bytes.into_owned().into()))
            .transpose()
    }

    /// The same binary, with `file` in place of the debug file that would be looked for.
    pub fn with_debug_file(self, file: Self) -> Self {
        Self { debug_file: Some(Box::new(file)).into(), ..self }
    }

    /// The file that has its DWARF: itself, its debug file or none.
    pub fn dwarf_file(&self) -> Result<Option<&Self>, Error> {
        self.holder(|headers| headers.has_dwarf)
    }

    /// The names in its ELF symbol table, or in that of its debug file. Other formats give none.
    pub fn elf_symbol_names(&self) -> Result<Vec<&[u8]>, Error> {
        let Some(holder) = self.symbol_file()? else { return Ok(Vec::new()) };
        let file = holder.object()?;
        let symbols = file.symbols().filter(|_| file.format() == BinaryFormat::Elf);
        symbols.map(|symbol| symbol.name_bytes().map_err(Error::object)).collect()
    }

    /// The file that has its symbol table: itself, its debug file or none.
    pub(crate) fn symbol_file(&self) -> Result<Option<&Self>, Error> {
        self.holder(|headers| headers.has_symbols)
    }

    /// The whole file, parsed.
    pub(crate) fn object(&self) -> Result<object::File<'_>, Error> {
        sections::parse(self.bytes()?)
    }

    fn bytes(&self) -> Result<&[u8], Error> {
        let length = match &*self.source {
            Source::Memory(bytes) => return Ok(bytes),
            Source::File { length, .. } => *length,
        };
        check_limit(length).map_err(Error::Unreadable)?;
        Ok(once(&self.whole, || self.source.read(0, length, "the file"))?)
    }

    fn headers(&self) -> Result<&Headers, Error> {
        once(&self.headers, || match &*self.source {
            Source::File { file, .. } if self.whole.get().is_none() => {
                Headers::read(&ReadCache::new(file))
            }
            _ => Headers::read(self.bytes()?),
        })
    }

    fn holder(&self, has: fn(&Headers) -> bool) -> Result<Option<&Self>, Error> {
        if has(self.headers()?) {
            return Ok(Some(self));
        }
        match once(&self.debug_file, || self.find_debug_file())? {
            Some(file) if has(file.headers()?) => Ok(Some(file)),
            _ => Ok(None),
        }
    }

    fn find_debug_file(&self) -> Result<Option<Box<Self>>, Error> {
        let Headers { build_id, debug_link, .. } = self.headers()?;
        let open = |path: PathBuf| {
            let accept = || {
                let file = Self::open(&path)?;
                let is_ours = match (build_id, debug_link) {
                    (Some(id), _) => file.build_id()? == Some(id),
                    (None, Some((_, expected))) => crc32(file.bytes()?) == *expected,
                    (None, None) => false,
                };
                Ok(is_ours.then(|| Box::new(file)))
            };
            accept().map_err(|error| Error::DebugFile { path, cause: Box::new(error) })
        };
        let link = debug_link.as_ref().map(|(name, _)| name.as_path());
        for path in self.search.candidates(&self.path, build_id.as_deref(), link) {
            if let Some(file) = open(path)? {
                return Ok(Some(file));
            }
        }
        let download = build_id.as_deref().map_or(Ok(None), |id| self.search.download(id))?;
        download.map_or(Ok(None), open)
    }
}

impl Headers {
    fn read<'a>(data: impl ReadRef<'a>) -> Result<Self, Error> {
        let file = sections::parse(data)?;
        let gnu = file.build_id().map_err(Error::object)?.map(Vec::from);
        let uuid = file.mach_uuid().map_err(Error::object)?.map(Vec::from);
        let guid = file.pdb_info().map_err(Error::object)?.map(|info| info.guid().to_vec());
        let link = file.gnu_debuglink().map_err(Error::object)?;
        Ok(Self {
            build_id: gnu.or(uuid).or(guid),
            is_linked: matches!(file.kind(), ObjectKind::Executable | ObjectKind::Dynamic),
            sections: file.sections().filter_map(|it| Some(it.name().ok()?.to_owned())).collect(),
            has_dwarf: file.section_by_name(".debug_info").is_some(),
            has_symbols: file.symbols().next().is_some(),
            debug_link: link.map(|(name, crc)| (os_string(name).into(), crc)),
        })
    }
}

fn check_kind(head: &[u8]) -> Result<(), Error> {
    match Kind::of(head) {
        Kind::Elf | Kind::MachO | Kind::Pe => Ok(()),
        // Such as a big-endian Mach-O file, or a COFF object, which gets an error of its own.
        Kind::Unknown if FileKind::parse(head).is_ok() => Ok(()),
        other => Err(Error::NotABinary(other)),
    }
}

fn crc32(bytes: &[u8]) -> u32 {
    let mut crc = flate2::Crc::new();
    crc.update(bytes);
    crc.sum()
}

/// The value in `cell`, which `make` supplies the first time that it succeeds.
fn once<T>(cell: &OnceLock<T>, make: impl FnOnce() -> Result<T, Error>) -> Result<&T, Error> {
    match cell.get() {
        Some(value) => Ok(value),
        None => make().map(|value| cell.get_or_init(|| value)),
    }
}
