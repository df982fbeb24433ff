//! Where jar, war, zip and jmod files keep their classes.

use std::io::{self, Read, Seek};

use zip::ZipArchive;

use super::manifest::Manifest;

/// Far above any real class or manifest. An archive's own statement of a size is not trusted.
pub(super) const MAX_CLASS_SIZE: u64 = 64 << 20;
/// A jar within a jar is held in memory while it is searched.
const MAX_LIBRARY_SIZE: u64 = 512 << 20;

/// The folders of Spring Boot and web applications, which hold `classes/` and `lib/`.
pub(super) const APPLICATION_FOLDERS: [&str; 2] = ["BOOT-INF/", "WEB-INF/"];

pub(super) fn read_at_most(source: impl Read, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if source.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20)));
    }
    Ok(bytes)
}

pub(super) struct Archive<R> {
    zip: ZipArchive<R>,
    is_jmod: bool,
    pub(super) manifest: Manifest,
}

/// A file in an archive.
pub(super) struct Member {
    pub(super) name: String,
    index: usize,
}

impl<R: Read + Seek> Archive<R> {
    /// Anything may come before the zip data, as a jmod's header or a launch script does.
    pub(super) fn new(mut source: R) -> io::Result<Self> {
        let mut magic = Vec::new();
        source.by_ref().take(2).read_to_end(&mut magic)?;
        let mut zip = ZipArchive::new(source).map_err(io::Error::other)?;
        let is_manifest = |name: &[u8]| name.eq_ignore_ascii_case(b"META-INF/MANIFEST.MF");
        let index = zip.file_names_raw().position(is_manifest);
        let manifest = match index {
            Some(index) => Manifest::parse(&read_at_most(zip.by_index(index)?, MAX_CLASS_SIZE)?),
            None => Manifest::default(),
        };
        Ok(Self { zip, is_jmod: magic == b"JM", manifest })
    }

    /// Java takes every name as UTF-8, whatever the archive's flags say.
    fn names(&self) -> impl Iterator<Item = (usize, &str)> {
        let names = self.zip.file_names_raw().enumerate();
        names.filter_map(|(index, name)| Some((index, str::from_utf8(name).ok()?)))
    }

    /// The files of each class that is `wanted`, by its name with slashes. A multi-release jar may
    /// have several.
    pub(super) fn classes(&self, wanted: impl Fn(&str) -> bool) -> Vec<(String, Member)> {
        let classes = self.names().filter_map(|(index, name)| {
            let class = self.class_of(name).filter(|class| wanted(class))?;
            Some((class.to_owned(), Member { name: name.to_owned(), index }))
        });
        classes.collect()
    }

    fn class_of<'a>(&self, name: &'a str) -> Option<&'a str> {
        let name = name.strip_suffix(".class")?;
        if self.is_jmod {
            return name.strip_prefix("classes/");
        }
        let name = in_application(name, "classes/").unwrap_or(name);
        match name.strip_prefix("META-INF/versions/") {
            Some(rest) if self.manifest.multi_release => Some(rest.split_once('/')?.1),
            _ => Some(name),
        }
    }

    /// The jars that an application carries, in the archive's order.
    pub(super) fn libraries(&self) -> Vec<Member> {
        let is_library = |name| in_application(name, "lib/").is_some_and(|n| n.ends_with(".jar"));
        let names = self.names().filter(|&(_, name)| is_library(name));
        names.map(|(index, name)| Member { name: name.to_owned(), index }).collect()
    }

    pub(super) fn read_class(&mut self, member: &Member) -> io::Result<Vec<u8>> {
        read_at_most(self.zip.by_index(member.index)?, MAX_CLASS_SIZE)
    }

    pub(super) fn open_library(
        &mut self,
        jar: &Member,
    ) -> io::Result<Archive<io::Cursor<Vec<u8>>>> {
        let bytes = read_at_most(self.zip.by_index(jar.index)?, MAX_LIBRARY_SIZE)?;
        Archive::new(io::Cursor::new(bytes))
    }
}

fn in_application<'a>(name: &'a str, part: &str) -> Option<&'a str> {
    APPLICATION_FOLDERS.iter().find_map(|folder| name.strip_prefix(folder)?.strip_prefix(part))
}
