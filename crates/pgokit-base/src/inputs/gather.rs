//! From paths, folders and lists to files.

use std::path::{Path, PathBuf};
use std::{fs, io};

use walkdir::{DirEntry, WalkDir};

use super::Input;
use crate::diagnostic::{Diagnostic, InFile};
use crate::input::{self, companion, is_standard_stream};
use crate::kind::{Kind, WrongKind};
use crate::output::is_temporary;
use crate::text::{self, os_string};

/// Why the inputs cannot be listed, or, for a link to nothing, why one is left out.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error("{place}: input weight must be a positive integer, in {text}")]
    Weight { place: String, text: String },

    #[error("{}: {cause}{origin}", path.display())]
    Unreadable { path: PathBuf, cause: io::Error, origin: String },

    #[error(transparent)]
    List(InFile<io::Error>),

    #[error(transparent)]
    NotAList(InFile<WrongKind>),

    #[error("{}: passed over, as a link to nothing", .0.display())]
    DanglingLink(PathBuf),

    #[error("no input files specified")]
    NoneSpecified,

    #[error("no input files found")]
    NoneFound,
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Weight { .. } => {
                "write WEIGHT,FILE with a weight of 1 or more, such as 3,a.profraw"
            }
            Self::Unreadable { .. } => "check the path, and that it can be read",
            Self::List(error) => return error.hint(),
            Self::NotAList(_) => "a list has one path on each line; name a profile as an input",
            Self::DanglingLink(_) => return None,
            Self::NoneSpecified => {
                "name at least one profile, or a folder or a list that holds one"
            }
            Self::NoneFound => "name a folder that holds profiles",
        };
        Some(hint.into())
    }
}

/// The files that `inputs` name, each folder replaced by what it holds apart from `output`.
pub fn files_under(
    inputs: impl IntoIterator<Item = Input>,
    output: &Path,
    warn: &mut dyn FnMut(Error),
) -> Result<Vec<Input>, Error> {
    let mut gatherer = Gatherer::new(output, warn);
    inputs.into_iter().try_for_each(|input| gatherer.add(input))?;
    gatherer.finish().map_err(|_| Error::NoneFound)
}

/// Collects files in the order that they are named, and a folder's in the order of their names.
pub struct Gatherer<'a> {
    files: Vec<Input>,
    output_as_given: &'a Path,
    /// The output, if it exists already.
    output: Option<PathBuf>,
    warn: &'a mut dyn FnMut(Error),
}

impl<'a> Gatherer<'a> {
    /// Starts with no files. `output` is left out of folders, so that it does not count twice.
    pub fn new(output: &'a Path, warn: &'a mut dyn FnMut(Error)) -> Self {
        Self {
            files: Vec::new(),
            output_as_given: output,
            output: output.canonicalize().ok(),
            warn,
        }
    }

    /// Adds a file, or all the files under a folder.
    pub fn add(&mut self, input: Input) -> Result<(), Error> {
        self.add_from(input, "")
    }

    /// Adds what a list names: `PATH` or `WEIGHT,PATH` on each line.
    pub fn add_list(&mut self, list: &Path) -> Result<(), Error> {
        let content = input::read(list).map_err(|error| Error::List(error.in_file(list)))?;
        let before = self.files.len();
        // A list of odd paths may look like a profile, so the kind only explains a failure.
        self.add_lines(list, &content).map_err(|error| match Kind::of(&content) {
            kind if kind.is_known() && self.files.len() == before => {
                Error::NotAList(kind.instead_of("a list of inputs").in_file(list))
            }
            _ => error,
        })
    }

    fn add_lines(&mut self, list: &Path, content: &[u8]) -> Result<(), Error> {
        for line in text::lines(content) {
            let place = format!("{}:{}", list.display(), line.number);
            let whole = Input::new(os_string(line.text));
            let comma = line.text.iter().position(|&byte| byte == b',');
            let is_number = |end| line.text[..end].trim_ascii().iter().all(u8::is_ascii_digit);
            // A comma may also be part of a path.
            let is_weighted = comma.is_some_and(|comma| is_number(comma) || !whole.path.exists());
            let input = if is_weighted { Input::weighted(line.text, &place)? } else { whole };
            self.add_from(input, &format!(" (listed at {place})"))?;
        }
        Ok(())
    }

    /// The files, of which there must be some.
    pub fn finish(mut self) -> Result<Vec<Input>, Error> {
        companion::pair_up(&mut self.files);
        if self.files.is_empty() { Err(Error::NoneSpecified) } else { Ok(self.files) }
    }

    fn add_from(&mut self, Input { path, weight }: Input, origin: &str) -> Result<(), Error> {
        let unreadable = |path: &Path, cause| Error::Unreadable {
            path: path.to_owned(),
            cause,
            origin: origin.to_owned(),
        };
        let is_folder = !is_standard_stream(&path)
            && match fs::metadata(&path) {
                Err(_) if companion::exists(&path) => false,
                other => other.map_err(|error| unreadable(&path, error))?.is_dir(),
            };
        if !is_folder {
            self.files.push(Input { path, weight });
            return Ok(());
        }
        for entry in WalkDir::new(&path).follow_links(true).sort_by_file_name() {
            match entry {
                Ok(entry) if !entry.file_type().is_file() || self.is_our_output(&entry) => {}
                Ok(entry) => self.files.push(Input { path: entry.into_path(), weight }),
                Err(error) => {
                    let path = error.path().unwrap_or(&path).to_owned();
                    // A link back to a folder that is being walked adds nothing new.
                    let Some(cause) = error.into_io_error() else { continue };
                    if !path.is_symlink() || path.exists() {
                        return Err(unreadable(&path, cause));
                    } else if path != self.output_as_given {
                        (self.warn)(Error::DanglingLink(path));
                    }
                }
            }
        }
        Ok(())
    }

    /// Whether a file in a folder is the result of an earlier run.
    fn is_our_output(&self, entry: &DirEntry) -> bool {
        is_temporary(entry.file_name())
            || self.output.as_ref().is_some_and(|output| {
                (entry.path_is_symlink() || output.file_name() == Some(entry.file_name()))
                    && entry.path().canonicalize().is_ok_and(|path| path == *output)
            })
    }
}
