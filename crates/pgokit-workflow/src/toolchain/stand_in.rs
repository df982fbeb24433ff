//! Recognises the links to pgokit that `optimize` gives a build in place of its compilers.

use std::path::Path;

/// The folder of such links has both of these files.
pub(crate) const SETTINGS: &str = "settings.json";
/// Locked for the length of a build, which thus ends even if pgokit is killed.
pub(crate) const LOCK: &str = "session.lock";
/// The folder inside it whose links go on `PATH`.
pub(crate) const ON_PATH: &str = "path";

/// The folder of the settings, if `program`, an absolute path, is a stand-in.
pub(crate) fn folder_of(program: &Path) -> Option<&Path> {
    let parent = program.parent()?;
    let folder = if parent.ends_with(ON_PATH) { parent.parent()? } else { parent };
    [LOCK, SETTINGS].iter().all(|name| folder.join(name).is_file()).then_some(folder)
}
