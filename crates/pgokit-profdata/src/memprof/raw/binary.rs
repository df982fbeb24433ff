//! The binary that wrote raw profiles, its libraries, and what they have said of their addresses.

use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use pgokit_base::ordered::lock;
use pgokit_base::symbol::without_late_suffixes;
use pgokit_binary::debug::{DebugInfo, SourceFrame};
use pgokit_binary::{Address, Binary, Error};

use crate::error::ReadError;
use crate::hash::NameHash;
use crate::model::memprof::{Frame, Set};

/// The files of the runtime's own allocation functions, which are no part of a context.
const RUNTIME_FILES: [&str; 3] =
    ["memprof_interceptors.cpp", "memprof_malloc_linux.cpp", "memprof_new_delete.cpp"];

/// Each module that was built with `-fmemory-profile` calls this as it starts.
const RUNTIME_START: &str = "__memprof_init";

/// What LLVM calls a function that has no name.
const UNNAMED: &[u8] = b"<invalid>";

/// The frames of one address, innermost first, each with its function's name.
pub(super) type NamedFrames = Arc<[(Frame, Vec<u8>)]>;

/// A binary and the libraries whose frames are wanted too. Threads share it.
pub struct ProfiledBinary {
    /// Every profile must list this one.
    pub(super) main: Module,
    pub(super) libraries: Vec<Module>,
}

/// One file with debug information. Each address is looked up once.
pub(super) struct Module {
    pub(super) path: PathBuf,
    build_id: Vec<u8>,
    debug_info: DebugInfo<'static>,
    known: Mutex<HashMap<Address, NamedFrames>>,
    /// Whether a profile has had its build id.
    is_listed: AtomicBool,
}

impl ProfiledBinary {
    /// Copies what it needs from a binary or its debug file, and from those of its libraries that
    /// were built with `-fmemory-profile` and can be found with their debug information.
    pub fn read(binary: &Binary) -> Result<Self, Error> {
        let mut this = Self { main: Module::read(binary)?, libraries: Vec::new() };
        this.add_libraries_of(binary);
        Ok(this)
    }

    /// Adds a library that [`Self::read`] cannot find, such as a plug-in, and those that it needs.
    pub fn add_library(&mut self, library: &Binary) -> Result<(), Error> {
        self.libraries.push(Module::read(library)?);
        self.add_libraries_of(library);
        Ok(())
    }

    /// The libraries that none of the raw profiles so far lists. One is left out if they list
    /// another file of its name.
    pub fn unlisted_libraries(&self) -> Vec<&Path> {
        if !self.main.is_listed.load(Relaxed) {
            return Vec::new();
        }
        let all = [&self.main].into_iter().chain(&self.libraries);
        let (mut covered, others): (Vec<_>, Vec<_>) =
            all.partition(|it| it.is_listed.load(Relaxed));
        let mut unlisted = Vec::new();
        for library in others {
            let name = library.path.file_name();
            if !covered
                .iter()
                .any(|it| it.build_id == library.build_id || it.path.file_name() == name)
            {
                covered.push(library);
                unlisted.push(&*library.path);
            }
        }
        unlisted
    }

    fn add_libraries_of(&mut self, binary: &Binary) {
        let found = binary.libraries_importing(RUNTIME_START);
        self.libraries.extend(found.into_iter().filter_map(|it| Module::read(&it).ok()));
    }
}

impl Module {
    fn read(binary: &Binary) -> Result<Self, Error> {
        let debug_info = binary.owned_debug_info()?.filter(DebugInfo::has_units).ok_or(
            Error::MissingSection {
                section: ".debug_info",
                advice: "name the unstripped binary, built with `-gmlt -fdebug-info-for-profiling`",
            },
        )?;
        let build_id = binary.build_id()?.map(Vec::from).ok_or(Error::MissingSection {
            section: ".note.gnu.build-id",
            advice: "link with `-Wl,--build-id`, and profile that binary",
        })?;
        let (known, is_listed) = Default::default();
        Ok(Self { path: binary.path().to_owned(), build_id, debug_info, known, is_listed })
    }

    pub(super) fn note_listed(&self) {
        self.is_listed.store(true, Relaxed);
    }

    pub(super) fn build_id(&self) -> &[u8] {
        &self.build_id
    }

    /// The place of each address. One that is not in the program's own source has no frames.
    pub(super) fn places(&self, addresses: &Set<Address>) -> Result<Vec<NamedFrames>, ReadError> {
        let mut known = lock(&self.known);
        let new = Vec::from_iter(addresses.iter().copied().filter(|at| !known.contains_key(at)));
        if !new.is_empty() {
            let frames =
                self.debug_info.frames(&new).map_err(|error| ReadError::Symbolization {
                    binary: self.path.display().to_string(),
                    cause: error.into(),
                })?;
            known.extend(new.into_iter().zip(frames.iter().map(|frames| place(frames))));
        }
        Ok(addresses.iter().map(|address| Arc::clone(&known[address])).collect())
    }
}

fn place(frames: &[SourceFrame]) -> NamedFrames {
    let is_program = |frame: &SourceFrame| {
        frame.function.is_some() && !RUNTIME_FILES.contains(&&*frame.file_name)
    };
    if !frames.first().is_some_and(is_program) {
        return NamedFrames::default();
    }
    let convert = |(index, source): (usize, &SourceFrame)| {
        let name = without_late_suffixes(source.function.as_deref().unwrap_or(UNNAMED));
        let frame = Frame {
            function: NameHash::of(name),
            line_offset: source.line.wrapping_sub(source.first_line),
            column: source.column,
            inlined: index + 1 < frames.len(),
        };
        (frame, name.to_vec())
    };
    frames.iter().enumerate().map(convert).collect()
}
