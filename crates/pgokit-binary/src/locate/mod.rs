//! Finds separate debug files: by build id, by debug link, in `.dSYM` bundles and on debuginfod servers.

mod debuginfod;
mod dsym;
mod error;
#[cfg(test)]
mod tests;

use std::path::{Component, Path, PathBuf};

use pgokit_base::bytes::hex;

use self::debuginfod::Client;
pub(crate) use self::dsym::inside_bundle;
pub use self::error::Error;

/// Where distributions install debug files.
const SYSTEM_DIRECTORY: &str = "/usr/lib/debug";

/// Where to look, apart from the binary's own folder.
#[derive(Clone, Debug, Default)]
pub struct Search {
    /// Folders that hold `.build-id/ab/cdef.debug`. With none, `/usr/lib/debug` is used.
    pub directories: Vec<PathBuf>,
    /// Whether to go on to the download cache, and to each server in `DEBUGINFOD_URLS`.
    pub debuginfod: bool,
}

impl Search {
    /// The path of the debug file for `id`. The caller should check that the file has that id.
    pub fn by_build_id(&self, id: &[u8]) -> Result<PathBuf, Error> {
        self.find(id, self.client().as_ref())
    }

    fn find(&self, id: &[u8], client: Option<&Client>) -> Result<PathBuf, Error> {
        if id.is_empty() {
            return Err(Error::EmptyBuildId);
        }
        let mut tried = Vec::new();
        for path in self.build_id_paths(id) {
            if path.is_file() {
                return Ok(path);
            }
            tried.push(path.display().to_string());
        }
        let download = client.map_or(Ok(None), |client| client.fetch(&hex(id), &mut tried))?;
        download.ok_or(Error::NotFound { build_id: hex(id), tried })
    }

    /// The files on this machine that may be a binary's debug file, the likeliest first.
    pub(crate) fn candidates(
        &self,
        binary: &Path,
        id: Option<&[u8]>,
        link: Option<&Path>,
    ) -> Vec<PathBuf> {
        let mut paths = Vec::from_iter(id.into_iter().flat_map(|id| self.build_id_paths(id)));
        let real = binary.canonicalize().unwrap_or_else(|_| binary.to_owned());
        if let Some((folder, name)) = real.parent().zip(link.and_then(Path::file_name)) {
            let relative = folder.components().filter(|part| matches!(part, Component::Normal(_)));
            let relative = PathBuf::from_iter(relative);
            paths.extend([folder.join(name), folder.join(".debug").join(name)]);
            paths.extend(self.roots().map(|root| root.join(&relative).join(name)));
        }
        paths.retain(|path| path.is_file() && *path != real);
        paths.extend(Some(real.with_added_extension("dSYM")).filter(|bundle| bundle.is_dir()));
        paths
    }

    /// The debug file from a server, if servers are to be asked and one has it.
    pub(crate) fn download(&self, id: &[u8]) -> Result<Option<PathBuf>, Error> {
        self.client().map_or(Ok(None), |client| client.fetch(&hex(id), &mut Vec::new()))
    }

    fn client(&self) -> Option<Client> {
        self.debuginfod.then(|| Client::from_variables(|name| std::env::var_os(name)))
    }

    fn roots(&self) -> impl Iterator<Item = &Path> {
        let fallback = self.directories.is_empty().then_some(Path::new(SYSTEM_DIRECTORY));
        self.directories.iter().map(PathBuf::as_path).chain(fallback)
    }

    fn build_id_paths(&self, id: &[u8]) -> impl Iterator<Item = PathBuf> {
        let (head, tail) = id.split_at(id.len().min(1));
        let (folder, name) = (hex(head), hex(tail) + ".debug");
        self.roots().map(move |root| root.join(".build-id").join(&folder).join(&name))
    }
}
