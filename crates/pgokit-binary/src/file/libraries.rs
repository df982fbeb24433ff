//! The shared libraries that an ELF file asks the loader for.

use std::collections::HashSet;
use std::env;
use std::path::{Path, PathBuf};

use object::elf::{DT_NEEDED, DT_RPATH, DT_RUNPATH};
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSymbol, ReadCache, ReadRef};
use pgokit_base::text::os_string;

use super::{Binary, Source};

/// Where a system keeps its own libraries. Each may also have a subfolder for the processor.
const SYSTEM_FOLDERS: [&str; 4] = ["/usr/local/lib", "/usr/local/lib64", "/usr/lib", "/usr/lib64"];
const PROCESSOR_FOLDERS: [&str; 3] = ["", "x86_64-linux-gnu", "aarch64-linux-gnu"];

/// Each name is tried in each folder, so a damaged file must not bring many of both.
const MAX_NAMES: usize = 4096;
const MAX_FOLDERS: usize = 1024;

/// What a file's dynamic table and symbols say.
#[derive(Default)]
struct Links {
    needed: Vec<PathBuf>,
    run_path: Vec<PathBuf>,
    has_import: bool,
}

impl Binary {
    /// The libraries that it needs, directly or not, and that import the symbol `import`.
    ///
    /// Each name is tried wherever the loader may have found it, and beside this file. So the
    /// result may hold other builds than those that ran, which only build ids can tell apart.
    pub fn libraries_importing(&self, import: &str) -> Vec<Self> {
        let variable = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let mut folders = Vec::from_iter(env::split_paths(&variable));
        folders.extend(self.path.parent().map(Path::to_owned));
        let system = SYSTEM_FOLDERS.map(|it| PROCESSOR_FOLDERS.map(|sub| Path::new(it).join(sub)));
        folders.extend(system.into_iter().flatten());

        let (mut found, mut seen) = (Vec::new(), HashSet::new());
        let mut askers = vec![self.links(import)];
        while let Some(Links { needed, run_path, .. }) = askers.pop() {
            for folder in run_path {
                if folders.len() < MAX_FOLDERS && !folders.contains(&folder) {
                    folders.push(folder);
                }
            }
            for name in needed.into_iter().take(MAX_NAMES) {
                // A name with a slash is a path, from the folder in which the program ran.
                let paths = folders.iter().map(|folder| folder.join(&name)).chain([name.clone()]);
                for path in paths.filter_map(|path| path.canonicalize().ok()) {
                    if path.is_file()
                        && seen.insert(path.clone())
                        && let Ok(library) = Self::open_with(&path, &self.search)
                    {
                        let links = library.links(import);
                        found.extend(links.has_import.then_some(library));
                        askers.push(links);
                    }
                }
            }
        }
        found
    }

    /// A file that the loader could not read either has none.
    fn links(&self, import: &str) -> Links {
        let path = self.path.canonicalize().unwrap_or_else(|_| self.path.clone());
        let origin = path.parent().unwrap_or(&path);
        let links = match &*self.source {
            Source::File { file, .. } => Links::read(&ReadCache::new(file), origin, import),
            Source::Memory(bytes) => Links::read(&bytes[..], origin, import),
        };
        links.unwrap_or_default()
    }
}

impl Links {
    fn read<'a>(data: impl ReadRef<'a>, origin: &Path, import: &str) -> Option<Self> {
        let file = ElfFile64::<Endianness, _>::parse(data).ok()?;
        let table = file.elf_dynamic_table().ok()?;
        let strings = |tag| {
            let entries = table.iter().filter(|entry| entry.tag == tag);
            Vec::from_iter(entries.filter_map(|entry| table.string(entry).ok()))
        };
        let folder = |text: &[u8]| match text
            .strip_prefix(b"$ORIGIN")
            .or_else(|| text.strip_prefix(b"${ORIGIN}"))
        {
            Some(rest) => os_string(&[origin.as_os_str().as_encoded_bytes(), rest].concat()),
            None => os_string(text),
        };
        let lists = [DT_RUNPATH, DT_RPATH].into_iter().flat_map(strings);
        let folders = lists.flat_map(|list| list.split(|&byte| byte == b':'));
        let mut imports = file.dynamic_symbols().filter(ObjectSymbol::is_undefined);
        Some(Self {
            needed: strings(DT_NEEDED).into_iter().map(|name| os_string(name).into()).collect(),
            run_path: folders.map(|text| folder(text).into()).collect(),
            has_import: imports.any(|symbol| symbol.name() == Ok(import)),
        })
    }
}
