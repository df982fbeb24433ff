//! Which files a report is of, their kind, and what their readers have to say.

use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::{Boxed, Diagnostic, Message};
use pgokit_base::inputs::{self, Input, Skipped};
use pgokit_base::kind::{Family, Kind, WrongKind};
use pgokit_base::{input, text};

use crate::model::Report;

/// The kinds of profile that have an adapter.
#[derive(Clone, Copy, PartialEq, Eq)]
#[allow(missing_docs, reason = "each has the name of its module")]
pub enum ProfileKind {
    Instrumentation,
    Sample,
    Bolt,
    Types,
    Recording,
}

impl ProfileKind {
    /// `None` for a file that may be a damaged profile, of which its reader has more to say.
    fn of(kind: Kind) -> Result<Option<Self>, WrongKind> {
        Ok(Some(match (kind, kind.family()) {
            (Kind::Text | Kind::Unknown | Kind::CutShort | Kind::Empty, _) => return Ok(None),
            (_, Some(Family::Instrumentation)) => Self::Instrumentation,
            (_, Some(Family::MemProf)) => return Err(kind.instead_of("a profile of counts")),
            (_, Some(Family::Samples)) => Self::Sample,
            (Kind::Fdata | Kind::BoltYaml, _) => Self::Bolt,
            (Kind::PerfData, _) => Self::Recording,
            (_, Some(Family::Types)) => Self::Types,
            _ => return Err(kind.instead_of("a profile")),
        }))
    }

    fn name(self) -> &'static str {
        match self {
            Self::Instrumentation => "an instrumentation profile",
            Self::Sample => "a sample profile",
            Self::Bolt => "a profile for BOLT",
            Self::Types => "a type profile",
            Self::Recording => "a recording of perf",
        }
    }
}

/// The page's name is that of a profile.
#[derive(Debug, thiserror::Error)]
#[error("the page would replace one of its inputs")]
pub struct OutputIsInput;

impl Diagnostic for OutputIsInput {
    fn hint(&self) -> Option<String> {
        Some("give the page another name".into())
    }
}

/// The files of one report.
pub struct Inputs {
    /// Each has a weight of 1.
    pub files: Vec<Input>,
    /// What they all are.
    pub kind: ProfileKind,
    /// Their names. A page is made to be passed on, so this does not say where they lay.
    pub title: String,
}

impl Inputs {
    /// The files that `paths` name, without the earlier pages in their folders.
    pub fn find(
        paths: &[PathBuf],
        output: &Path,
        warn: &mut dyn FnMut(&dyn Diagnostic),
    ) -> Result<Self, Boxed> {
        if let Ok(real) = output.canonicalize()
            && paths.iter().any(|it| it.canonicalize().is_ok_and(|folder| real.starts_with(folder)))
            && real.metadata().is_ok_and(|file| file.len() > 0)
            && !is_page(&real)
        {
            return Err(OutputIsInput.in_file(output).into());
        }
        let named = paths.iter().map(Input::new);
        let are_recordings = paths.iter().all(|path| is_recorded_by_threads(path));
        let mut files = match are_recordings {
            true => named.collect(),
            false => inputs::files_under(named, output, &mut |warning| warn(&warning))?,
        };
        files.retain(|file| paths.contains(&file.path) || !is_page(&file.path));
        if files.is_empty() {
            return Err(inputs::Error::NoneFound.into());
        }
        let name = |path: &PathBuf| {
            text::printable(path.file_name().unwrap_or(path.as_os_str()).as_encoded_bytes())
        };
        let title = match paths {
            [first, _, _, ..] => format!("{} and {} more", name(first), paths.len() - 1),
            _ => Vec::from_iter(paths.iter().map(name)).join(" and "),
        };
        let kind = if are_recordings { ProfileKind::Recording } else { common_kind(&files, warn)? };
        Ok(Self { files, kind, title })
    }
}

/// `perf record --threads` writes a folder, which is one recording.
fn is_recorded_by_threads(path: &Path) -> bool {
    let data = path.join("data");
    data.is_file() && input::kind_of(&data).is_ok_and(|kind| kind == Kind::PerfData)
}

fn is_page(path: &Path) -> bool {
    path.is_file() && input::Stream::open(path).is_ok_and(|stream| stream.kind() == Kind::Html)
}

fn common_kind(
    files: &[Input],
    warn: &mut dyn FnMut(&dyn Diagnostic),
) -> Result<ProfileKind, Boxed> {
    use ProfileKind::{Instrumentation, Types};
    let (mut found, mut has_content) = (None::<(&PathBuf, ProfileKind)>, false);
    let mut skipped = Skipped::<Boxed>::default();
    for Input { path, .. } in files {
        if input::is_standard_stream(path) || path.metadata().is_ok_and(|it| !it.is_file()) {
            let cause = "a report reads its inputs twice, and this is no file";
            return Err(Message::new(cause, "save the profile to a file first")
                .in_file(path)
                .into());
        }
        let kind = input::kind_of(path).map_err(|error| Boxed::from(error.in_file(path)));
        has_content |= !matches!(kind, Ok(Kind::Empty));
        let kind = kind.and_then(|kind| Ok(ProfileKind::of(kind).map_err(|it| it.in_file(path))?));
        let kind = kind.unwrap_or_else(|error| {
            skipped.add(error, false);
            None
        });
        let Some(kind) = kind.filter(|_| !skipped.has_invalid()) else { continue };
        found = match (found, kind) {
            // The types of C++ and Rust are in instrumentation profiles.
            (None, _) | (Some((_, Instrumentation)), Types) => Some((path, kind)),
            (Some((_, Types)), Instrumentation) => found,
            (Some((_, first)), _) if first == kind => found,
            (Some(first), _) => {
                let [a, b] = [first, (path, kind)]
                    .map(|(path, kind)| format!("{} is {}", path.display(), kind.name()));
                return Err(
                    Message::new(format!("{a}, but {b}"), "make a report of each kind").into()
                );
            }
        };
    }
    skipped.settle(files.len(), warn)?;
    if let (false, [first, ..]) = (has_content, files) {
        return Err(Message::new("it is empty", "collect the profile again")
            .in_file(&first.path)
            .into());
    }
    Ok(found.map_or(Instrumentation, |(_, kind)| kind))
}

/// Keeps what readers say for the page, which is seen without the terminal.
pub struct Remarks {
    texts: Vec<String>,
    hint_of: fn(&dyn Diagnostic) -> Option<String>,
}

impl Remarks {
    const SHOWN: usize = 5;

    /// `hint_of` gives the next step for a warning.
    pub fn new(hint_of: fn(&dyn Diagnostic) -> Option<String>) -> Self {
        Self { texts: Vec::new(), hint_of }
    }

    /// Keeps a warning with its hint.
    pub fn add(&mut self, warning: &dyn Diagnostic) {
        self.add_text(match (self.hint_of)(warning) {
            Some(hint) => format!("{warning}; {hint}"),
            None => warning.to_string(),
        });
    }

    /// Keeps a warning that includes its own next step.
    pub fn add_text(&mut self, text: String) {
        self.texts.push(text);
    }

    /// All of them, for the terminal when no page can be made.
    pub fn texts(&self) -> &[String] {
        &self.texts
    }

    /// Adds the first few to the report's warnings.
    pub fn put_in(self, report: &mut Report) {
        const TITLE: &str = "From reading the inputs";
        self.texts.iter().take(Self::SHOWN).for_each(|text| report.warn(TITLE, text));
        if let more @ 1.. = self.texts.len().saturating_sub(Self::SHOWN) {
            report.warn(TITLE, format!("And {more} more like these, which a merge lists."));
        }
    }
}
