//! Paths that mean the same to a shell, quoted or not, and to the profile runtime.
//!
//! No quoting suits `{bin}`, `"{bin}"` and `sh -c '{bin}'` at once. So a path with any special
//! character is replaced by a temporary link that has none.

use std::collections::HashMap;
use std::env;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Error, place};

pub(super) fn as_plain(path: &Path) -> Option<&str> {
    path.to_str().filter(|text| text.chars().all(is_plain))
}

fn is_plain(character: char) -> bool {
    character.is_alphanumeric() || "/._-+".contains(character)
}

#[derive(Default)]
pub(super) struct Aliases(HashMap<PathBuf, (TempDir, String)>);

impl Aliases {
    /// A name for an absolute path, which lasts as long as `self`.
    pub(super) fn plain(&mut self, path: &Path) -> Result<String, Error> {
        if let Some(text) = as_plain(path).or(self.0.get(path).map(|(_, alias)| &**alias)) {
            return Ok(text.to_owned());
        }
        let temporary =
            Some(env::temp_dir()).filter(|it| it.is_absolute() && as_plain(it).is_some());
        let temporary = temporary.unwrap_or_else(|| "/tmp".into());
        let folder =
            TempDir::with_prefix_in("pgokit-", &temporary).map_err(Error::file(&temporary))?;
        let link = folder.path().join("at");
        // Where it can, the alias keeps the file's name and its neighbours.
        let alias = match path.parent().zip(path.file_name().and_then(|it| as_plain(it.as_ref()))) {
            Some((parent, name)) => place::symlink(parent, &link).map(|()| link.join(name))?,
            None => place::symlink(path, &link).map(|()| link)?,
        };
        let alias = alias.to_string_lossy().into_owned();
        self.0.insert(path.to_owned(), (folder, alias.clone()));
        Ok(alias)
    }
}
