//! Reading the classes that a profile names, in one pass over the class path.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek};
use std::path::{Component, Path};

use super::Class;
use super::archive::{Archive, MAX_CLASS_SIZE, read_at_most};
use super::entries::Entry;

/// What the class path has for each name, spelled with dots: nothing, one class, or one for each
/// release in a multi-release jar. A file that cannot be read gives its place and the cause.
pub(super) type Classes = HashMap<String, Vec<Result<Class, String>>>;

struct Search<'a> {
    /// The profile's spelling of each class that is still to find, by its name with slashes.
    wanted: HashMap<String, &'a str>,
    classes: &'a mut Classes,
    /// The place and cause of each failure to open an archive.
    failures: Vec<String>,
}

/// Gives `classes` a row for each of `names`. Returns why any archive could not be searched.
pub(super) fn read(entries: &[Entry], names: BTreeSet<&str>, classes: &mut Classes) -> Vec<String> {
    classes.extend(names.iter().map(|&name| (name.to_owned(), Vec::new())));
    let names = names.into_iter().filter(|name| stays_inside(name));
    let wanted = names.map(|name| (name.replace('.', "/"), name)).collect();
    let mut search = Search { wanted, classes, failures: Vec::new() };
    for entry in entries {
        match entry {
            _ if search.wanted.is_empty() => break,
            Entry::Folder(folder) => search.folder(folder),
            Entry::Archive(path) => search.application(path),
        }
    }
    search.failures
}

/// Whether each part of a name is a plain file name, so that it cannot lead out of a folder.
fn stays_inside(name: &str) -> bool {
    name.split('.').all(|part| {
        let is_plain = matches!(Path::new(part).components().next(), Some(Component::Normal(_)));
        is_plain && !part.contains(['/', '\\', '\0'])
    })
}

impl Search<'_> {
    fn folder(&mut self, folder: &Path) {
        let mut found = Vec::new();
        for class in self.wanted.keys() {
            let path = folder.join(format!("{class}.class"));
            let bytes = match path.metadata() {
                Ok(metadata) if metadata.is_file() => {
                    File::open(&path).and_then(|file| read_at_most(file, MAX_CLASS_SIZE))
                }
                Err(error) if error.kind() == ErrorKind::PermissionDenied => Err(error),
                _ => continue,
            };
            found.push((class.clone(), parse(class, bytes, &path.display().to_string())));
        }
        self.keep(found);
    }

    /// An archive, and then the jars in it. No launcher nests them deeper.
    fn application(&mut self, path: &Path) {
        let place = path.display().to_string();
        let mut archive = match File::open(path).map(BufReader::new).and_then(Archive::new) {
            Ok(archive) => archive,
            Err(error) => return self.failures.push(format!("{place}: {error}")),
        };
        self.archive(&mut archive, &place);
        for jar in archive.libraries() {
            if self.wanted.is_empty() {
                break;
            }
            let place = format!("{place}!/{}", jar.name);
            match archive.open_library(&jar) {
                Ok(mut library) => self.archive(&mut library, &place),
                Err(error) => self.failures.push(format!("{place}: {error}")),
            }
        }
    }

    fn archive(&mut self, archive: &mut Archive<impl Read + Seek>, place: &str) {
        let members = archive.classes(|class| self.wanted.contains_key(class));
        let found = members.into_iter().map(|(class, member)| {
            let place = format!("{place}!/{}", member.name);
            let parsed = parse(&class, archive.read_class(&member), &place);
            (class, parsed)
        });
        self.keep(found.collect());
    }

    /// Ends the search for these classes, even the broken ones: a JVM would not look further.
    fn keep(&mut self, found: Vec<(String, Result<Class, String>)>) {
        let mut done = Vec::new();
        for (class, parsed) in found {
            if let Some(versions) = self.wanted.get(&class).and_then(|&n| self.classes.get_mut(n)) {
                versions.push(parsed);
            }
            done.push(class);
        }
        for class in done {
            self.wanted.remove(&class);
        }
    }
}

fn parse(name: &str, bytes: io::Result<Vec<u8>>, place: &str) -> Result<Class, String> {
    match bytes.and_then(|bytes| Class::parse(&bytes).map_err(io::Error::other)) {
        Ok(class) if *class.name == *name => Ok(class),
        Ok(class) => Err(format!("{place}: it holds the class {}", class.name)),
        Err(error) => Err(format!("{place}: {error}")),
    }
}
