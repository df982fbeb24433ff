//! Gives each object of a build a profile of its own.
//!
//! GCC names a profile after its object, so two objects of one name would share one: those of
//! `a/x.c` and `b/x.c` in one command, or an `x.o` that a later command replaces. Each compilation
//! therefore claims its name in a folder that lasts for the build. Objects of one name are made one
//! after the other, so every build gives them the same numbers.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use pgokit_base::text::os_string;
use xxhash_rust::xxh3::{Xxh3, xxh3_128};

use super::pass::Job;

/// The flags that make one source into different programs, with a value in the next word.
const WITH_VALUES: [&str; 7] = ["-D", "-U", "-I", "-include", "-imacros", "-iquote", "-isystem"];
/// The starts of other such flags.
const PREFIXES: [&str; 7] = ["-O", "-m", "-std", "-fpic", "-fPIC", "-fpie", "-fPIE"];

/// Which of the build's objects of its name `job` makes, from 1. A repeat keeps its number.
pub(super) fn claim(job: &Job, folder: &Path) -> io::Result<usize> {
    let name = std::path::absolute(job.profile_path())?;
    let name = super::names::relative(&name, "/".as_ref());
    fs::create_dir_all(folder)?;
    let path = folder.join(format!("{:032x}", xxh3_128(name.as_os_str().as_encoded_bytes())));
    let mut file = File::options().read(true).append(true).create(true).open(path)?;
    file.lock()?;
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    let (earlier, own) = (bytes.as_chunks().0, identity(job));
    match earlier.iter().position(|it| *it == own) {
        Some(index) => Ok(index + 1),
        None => file.write_all(&own).map(|()| earlier.len() + 1),
    }
}

/// A hash of the source's path and text, and of the flags that change its meaning.
fn identity(job: &Job) -> [u8; 16] {
    let extension = job.value("-dumpbase-ext").unwrap_or_default().as_encoded_bytes();
    let mut hash = Xxh3::new();
    for pair in job.arguments.windows(2) {
        let (flag, word) = (&pair[0], pair[1].as_encoded_bytes());
        let is_source = !extension.is_empty() && word.ends_with(extension);
        // Under -save-temps, the preprocessor has run by itself.
        if flag == "-fpreprocessed" || (is_source && flag != "-dumpbase" && flag != "-dumpbase-ext")
        {
            let path = Path::new(&pair[1]);
            hash.update(path.canonicalize().unwrap_or_default().as_os_str().as_encoded_bytes());
            // A pipe can be read only once.
            hash.update(&path.is_file().then(|| fs::read(path).ok()).flatten().unwrap_or_default());
        }
        if WITH_VALUES.iter().any(|it| flag == it)
            || PREFIXES.iter().any(|it| word.starts_with(it.as_bytes()))
        {
            hash.update(
                &[flag.as_encoded_bytes().get(..2).unwrap_or_default(), word, b"\0"].concat(),
            );
        }
    }
    hash.digest128().to_le_bytes()
}

/// `x.gcda` for the first object, `x.2.gcda` for the second, and so on.
pub(super) fn numbered(name: &Path, extension: &[u8], number: usize) -> PathBuf {
    let name = name.as_os_str().as_encoded_bytes();
    let (stem, extension) = name.split_at(name.strip_suffix(extension).unwrap_or(name).len());
    let number = if number > 1 { format!(".{number}") } else { String::new() };
    os_string(&[stem, number.as_bytes(), extension].concat()).into()
}
