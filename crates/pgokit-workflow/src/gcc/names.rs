//! The names that objects have in a profile, and which stored name an object goes by.

use std::path::{Component, Path, PathBuf};

use pgokit_base::text::os_string;

/// How GCC itself writes `..` in such a name.
const PARENT: &str = "^";

/// The path of a `.gcda` file from the folder `root`, in which the build started.
pub(crate) fn relative(path: &Path, root: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or(path.into());
    // The build may have deleted the folder again.
    let resolve = |it: &Path| Some(it.canonicalize().ok()?.join(path.strip_prefix(it).ok()?));
    let path = path.ancestors().skip(1).find_map(resolve).unwrap_or(path.clone());
    let shared = path.components().zip(root.components()).take_while(|(a, b)| a == b).count();
    let name = |part: Component| match part {
        Component::Normal(name) => PathBuf::from(name),
        _ => PARENT.into(),
    };
    let up = root.components().skip(shared).map(|_| PARENT.into());
    up.chain(path.components().skip(shared).map(name)).collect()
}

/// The parts of a name from its end. Under `-fprofile-generate=DIR`, GCC writes `#` for `/`, and
/// a command that compiles and links puts the program's name and a `-` before the source's.
fn parts(name: &Path) -> impl Iterator<Item = &[u8]> {
    name.as_os_str().as_encoded_bytes().rsplit(|byte| b"/#-".contains(byte))
}

/// What all names share that may stand for the same object.
pub(super) fn last_part(name: &Path) -> PathBuf {
    os_string(parts(name).next().unwrap_or_default()).into()
}

/// `wanted` itself, or else the one name that has the most of its end.
pub(super) fn closest<'a>(
    wanted: &Path,
    names: impl Iterator<Item = &'a Path>,
) -> Option<&'a Path> {
    // libtool compiles each source twice, and puts the object that runs in `.libs`.
    let plain = |name| parts(name).filter(|&part| part != b".libs");
    let likeness = |name: &'a Path| {
        let shared = plain(name).zip(plain(wanted)).take_while(|(a, b)| a == b).count();
        (name == wanted, shared, std::cmp::Reverse(plain(name).count()))
    };
    let mut ranked = Vec::from_iter(names.map(|name| (likeness(name), name)));
    ranked.sort_unstable();
    let (best, name) = ranked.pop()?;
    ranked.last().is_none_or(|(next, _)| *next < best).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_object_takes_the_one_name_that_ends_most_like_its_own() {
        let choose = |wanted: &str, names: &'static str| {
            closest(wanted.as_ref(), names.split(' ').map(Path::new)).and_then(Path::to_str)
        };
        assert_eq!(choose("a/x.gcda", "#p#a#x.gcda #p#b#x.gcda"), Some("#p#a#x.gcda"));
        assert_eq!(choose("x.gcda", "p/x.gcda p/a/x.gcda"), Some("p/x.gcda"));
        assert_eq!(choose("app-x.gcda", "counted-x.gcda"), Some("counted-x.gcda"));
        assert_eq!(choose("a/x.gcda", "a/.libs/x.gcda b/x.gcda"), Some("a/.libs/x.gcda"));
        assert_eq!(choose("c/x.gcda", "a/x.gcda b/x.gcda"), None);
    }

    #[test]
    fn a_name_stays_inside_its_folder() {
        let name = relative("/nowhere/build/x.gcda".as_ref(), "/nowhere/source".as_ref());
        assert_eq!(name, Path::new("^/build/x.gcda"));
    }
}
