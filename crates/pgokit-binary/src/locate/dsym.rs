//! Finds the debug file inside a macOS `.dSYM` bundle.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::Error;

/// Returns the file to read for `path`: the one object in it if it is a `.dSYM`
/// bundle, and otherwise `path` itself.
pub(crate) fn inside_bundle(path: &Path) -> Result<PathBuf, Error> {
    if path.extension().is_none_or(|extension| extension != "dSYM") || !path.is_dir() {
        return Ok(path.to_owned());
    }
    let objects = objects(path).map_err(Error::UnreadableBundle)?;
    match <[PathBuf; 1]>::try_from(objects) {
        Ok([object]) => Ok(object),
        Err(objects) => Err(Error::AmbiguousBundle(objects.len())),
    }
}

fn objects(bundle: &Path) -> io::Result<Vec<PathBuf>> {
    let mut objects = Vec::new();
    for entry in fs::read_dir(bundle.join("Contents/Resources/DWARF"))? {
        let entry = entry?;
        // Finder and tar leave `.DS_Store` and `._name` files beside the object.
        let hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        if !hidden && entry.path().is_file() {
            objects.push(entry.path());
        }
    }
    Ok(objects)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bundle_must_hold_one_object() {
        let folder = tempfile::tempdir().unwrap();
        let bundle = folder.path().join("app.dSYM/");
        fs::create_dir(&bundle).unwrap();
        assert!(matches!(inside_bundle(&bundle), Err(Error::UnreadableBundle(_))));

        let inside = bundle.join("Contents/Resources/DWARF");
        fs::create_dir_all(&inside).unwrap();
        fs::write(inside.join(".DS_Store"), "").unwrap();
        assert!(matches!(inside_bundle(&bundle), Err(Error::AmbiguousBundle(0))));

        fs::write(inside.join("app"), "").unwrap();
        assert_eq!(inside_bundle(&bundle).unwrap(), inside.join("app"));
        assert_eq!(inside_bundle(&inside.join("app")).unwrap(), inside.join("app"));

        fs::write(inside.join("other"), "").unwrap();
        assert!(matches!(inside_bundle(&bundle), Err(Error::AmbiguousBundle(2))));
    }
}
