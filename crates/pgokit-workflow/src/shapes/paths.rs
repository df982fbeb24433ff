//! Names for source files that are the same in every checkout.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};
use std::{env, fs};

use md5::Digest;
use pgokit_base::text::os_string;
use pgokit_shapes::{Md5, Name};

/// No command shows a larger source file.
const MAX_HASHED: u64 = 32 << 20;

/// The variables that name Rust's folders, and where those are in a home folder by default.
const HOMES: [(&str, &str); 2] = [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")];

pub(super) struct Paths {
    /// Where the compiler ran.
    working: PathBuf,
    homes: Vec<(PathBuf, PathBuf)>,
    /// Whether each folder that was looked at is the root of a repository.
    roots: HashMap<PathBuf, bool>,
    /// Where the file of each portable name is.
    real: HashMap<Vec<u8>, PathBuf>,
    checksums: HashMap<Name, Option<Md5>>,
}

impl Paths {
    pub(super) fn new(working: PathBuf) -> Self {
        let homes = HOMES.into_iter().filter_map(|(variable, default)| {
            let folder = env::var_os(variable).map(PathBuf::from);
            Some((
                folder.or_else(|| Some(env::home_dir()?.join(default)))?,
                format!("${variable}").into(),
            ))
        });
        let (roots, real, checksums) = Default::default();
        Self { working, homes: homes.collect(), roots, real, checksums }
    }

    /// The path from a home of Rust's, from the root of a repository, or from the working folder.
    /// One that has nothing in common with the working folder, such as a system's header, stays whole.
    pub(super) fn portable(&mut self, directory: &[u8], file: &[u8]) -> Vec<u8> {
        let real = self.working.join(os_string(directory)).join(os_string(file));
        let path = normal(&real);
        let in_home = self
            .homes
            .iter()
            .find_map(|(home, name)| Some(name.join(path.strip_prefix(home).ok()?)));
        let portable = in_home.or_else(|| self.in_repository(&path)).unwrap_or_else(|| {
            let pairs = path.components().zip(self.working.components());
            match pairs.take_while(|(ours, theirs)| ours == theirs).count() {
                ..=1 => path,
                shared => {
                    let up = self.working.components().skip(shared).map(|_| Component::ParentDir);
                    up.chain(path.components().skip(shared)).collect()
                }
            }
        });
        let portable = portable.into_os_string().into_encoded_bytes();
        self.real.insert(portable.clone(), real);
        portable
    }

    /// The MD5 of the file that got this name. Compilers give one only with debug information.
    pub(super) fn checksum(&mut self, portable: &Name) -> Option<Md5> {
        *self.checksums.entry(portable.clone()).or_insert_with(|| {
            let path = self.real.get(&**portable)?;
            path.metadata()
                .ok()
                .filter(|it| it.is_file() && (1..=MAX_HASHED).contains(&it.len()))?;
            Some(md5::Md5::digest(fs::read(path).ok()?).into())
        })
    }

    /// The working folder's repository comes first, so that a submodule's files keep its name.
    fn in_repository(&mut self, path: &Path) -> Option<PathBuf> {
        let mut is_root = |folder: &&Path| {
            *self.roots.entry(folder.into()).or_insert_with(|| folder.join(".git").exists())
        };
        let own = self.working.ancestors().find(&mut is_root).filter(|root| path.starts_with(root));
        let root = own.or_else(|| path.ancestors().skip(1).find(&mut is_root))?;
        path.strip_prefix(root).ok().map(Path::to_owned)
    }
}

/// Without `.` and `..`.
fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::ParentDir => drop(normal.pop()),
            part => normal.push(part),
        }
    }
    normal
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn no_path_holds_the_place_of_the_checkout() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().to_str().unwrap();
        let portable = |directory: &str, file: &str| {
            let mut paths = Paths::new(folder.path().join("build"));
            paths.homes = vec![("/home/a/.cargo".into(), "$CARGO_HOME".into())];
            String::from_utf8(paths.portable(directory.as_bytes(), file.as_bytes())).unwrap()
        };
        assert_eq!(portable(root, "src/a.c"), "../src/a.c");
        assert_eq!(portable(".", "./b.h"), "b.h");
        assert_eq!(portable("", "/usr/include/a.h"), "/usr/include/a.h");
        assert_eq!(portable(root, "/home/a/.cargo/git/x.rs"), "$CARGO_HOME/git/x.rs");
        for repository in [".git", "lib/.git"] {
            std::fs::create_dir_all(folder.path().join(repository)).unwrap();
        }
        assert_eq!(portable("", "../src/a.c"), "src/a.c");
        assert_eq!(portable("", &format!("{root}/lib/z.c")), "lib/z.c");
    }
}
