//! Finds a source among the files that a profile from another checkout names.
//!
//! A file and today's source must end alike. What comes before the common end is the old and the
//! new root, and the pair is as likely as the number of the profile's files that it explains:
//!
//! ```text
//! today           the profile     roots          files that exist under the new root
//! /b/x/util.c     /a/x/util.c     /a -> /b       x/util.c, util.c, main.c
//!                 /a/util.c       /a -> /b/x     util.c
//! ```

use std::path::{Path, PathBuf};

/// How many files are looked for on disk, of those with the source's name and of the others.
const SAMPLE: usize = 64;

/// The one of `files` that was `source`, which is absolute. `project` is a folder that holds it,
/// and that is taken to hold no other checkout.
pub(super) fn former_name<'a>(
    files: &'a [PathBuf],
    source: &Path,
    project: &Path,
    exists: &dyn Fn(&Path) -> bool,
) -> Option<&'a Path> {
    let (namesakes, others): (Vec<_>, Vec<_>) =
        files.iter().partition(|file| file.file_name() == source.file_name());
    let sample: Vec<_> = [&namesakes, &others]
        .into_iter()
        .flat_map(|all| all.iter().step_by(all.len().div_ceil(SAMPLE).max(1)))
        .collect();
    // The files explained, and then the length of the common end.
    let score = |file: &Path, today: &Path| {
        let (old, new) = roots(file, today);
        let rests = sample.iter().filter(|it| it.is_absolute() == file.is_absolute());
        let rests = rests.filter_map(|it| it.strip_prefix(old).ok());
        let explained = rests.filter(|rest| exists(&new.join(rest))).count();
        (explained, file.components().count() - old.components().count())
    };

    let mut scored: Vec<_> = namesakes.iter().map(|&file| (score(file, source), file)).collect();
    scored.sort();
    let (best, file) = scored.pop()?;
    if scored.last().is_some_and(|(second, _)| *second == best) {
        return None;
    }

    // A source that is new, or was never linked, must not take the counts of its namesake.
    let ends = file.ancestors().skip(1).filter_map(|root| file.strip_prefix(root).ok());
    let folders = source.ancestors().skip(1).take_while(|folder| folder.starts_with(project));
    let homes = folders.flat_map(|folder| ends.clone().map(move |end| folder.join(end)));
    let mut rivals =
        homes.filter(|home| home != source && home.starts_with(project) && exists(home));
    let is_better = |home: PathBuf| match score(file, &home) {
        // The old checkout may still be there, and ends most like itself.
        (explained, _) if home == *file => explained > best.0,
        score => score > best,
    };
    (!rivals.any(is_better)).then_some(file)
}

/// What is left of two paths without their common end.
pub(super) fn roots<'a>(mut old: &'a Path, mut new: &'a Path) -> (&'a Path, &'a Path) {
    while old.file_name().is_some()
        && old.file_name() == new.file_name()
        && let Some(parents) = old.parent().zip(new.parent())
    {
        (old, new) = parents;
    }
    (old, new)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What each of `today`'s files under /b was called. `elsewhere` exist too.
    fn former(files: &str, today: &str, elsewhere: &str) -> String {
        let files: Vec<_> = files.split(' ').map(PathBuf::from).collect();
        let sources: Vec<_> = today.split(' ').map(|name| Path::new("/b").join(name)).collect();
        let exists = |path: &Path| {
            sources.iter().any(|it| it == path) || elsewhere.split(' ').any(|it| path == it)
        };
        let name = |source: &PathBuf| {
            let found = former_name(&files, source, "/".as_ref(), &exists);
            found.map_or("-".into(), |it| it.display().to_string())
        };
        sources.iter().map(name).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn files_of_one_name_stay_apart_from_any_root() {
        for root in ["/a/", "/x/", "/ci/b/", "", "./", "../", "../../x/"] {
            let files = ["u.c", "x/u.c", "y/u.c", "x/x/u.c", "main.c"];
            let old = files.map(|file| format!("{root}{file}")).join(" ");
            assert_eq!(former(&old, &files.join(" "), ""), old);
            assert_eq!(former(&old, &files.join(" "), &old), old);
        }
    }

    #[test]
    fn a_new_file_takes_nothing_from_its_namesake() {
        assert_eq!(former("/a/x/u.c", "x/u.c y/u.c", ""), "/a/x/u.c -");
        assert_eq!(former("/b/x/u.c /b/m.c", "x/u.c y/u.c m.c", ""), "/b/x/u.c - /b/m.c");
        assert_eq!(former("/a/x/u.c /a/y/u.c", "z/u.c", ""), "-");
    }
}
