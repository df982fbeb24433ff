//! The one convention for errors and warnings.
//!
//! `Display` says what is wrong, and [`Diagnostic::hint`] says what to do about it. Neither names a
//! flag of pgokit's, since a library's caller has none. Where a flag helps, the program recognises
//! the value by its type, with [`find`](trait.Diagnostic.html#method.find), and words its own hint.

use std::any::Any;
use std::fmt::{self, Debug, Display};
use std::io;
use std::path::PathBuf;

/// An error or a warning that is shown to a user.
pub trait Diagnostic: Display + Debug + Any + Send + Sync {
    /// The next step. By default it is that of the cause.
    fn hint(&self) -> Option<String> {
        self.inner()?.hint()
    }

    /// The diagnostic that this one wraps, if any.
    fn inner(&self) -> Option<&dyn Diagnostic> {
        None
    }

    /// Whether nothing is known to be wrong, so that "warning" would be too strong a word.
    fn is_note(&self) -> bool {
        false
    }

    /// Puts the name of the file before the message.
    fn in_file(self, path: impl Into<PathBuf>) -> InFile<Self>
    where
        Self: Sized,
    {
        InFile { path: path.into(), error: self }
    }
}

impl dyn Diagnostic {
    /// This diagnostic, or the first one inside it, that is a `T`.
    pub fn find<T: Diagnostic>(&self) -> Option<&T> {
        (self as &dyn Any).downcast_ref().or_else(|| self.inner()?.find())
    }
}

/// Any diagnostic, for code that only passes it on. `?` converts to it.
pub type Boxed = Box<dyn Diagnostic>;

impl<T: Diagnostic> From<T> for Boxed {
    fn from(diagnostic: T) -> Self {
        Box::new(diagnostic)
    }
}

/// A diagnostic about one file. Readers do not know the path, so their caller adds it.
#[derive(Debug)]
pub struct InFile<E> {
    /// The file.
    pub path: PathBuf,
    /// What is wrong with it.
    pub error: E,
}

impl<E: Display> Display for InFile<E> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}: {}", self.path.display(), self.error)
    }
}

impl<E: Diagnostic> std::error::Error for InFile<E> {}

impl<E: Diagnostic> Diagnostic for InFile<E> {
    fn inner(&self) -> Option<&dyn Diagnostic> {
        Some(&self.error)
    }

    fn is_note(&self) -> bool {
        self.error.is_note()
    }
}

/// A diagnostic that no caller needs to tell from others, and so needs no type of its own.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Message {
    message: String,
    hint: String,
}

impl Message {
    /// What is wrong, and what to do about it.
    pub fn new(message: impl Display, hint: impl Display) -> Self {
        Self { message: message.to_string(), hint: hint.to_string() }
    }

    /// The one that `error` was made from, which is how a hint passes through `Read` and `Write`.
    pub fn inside(error: &io::Error) -> Option<&Self> {
        error.get_ref()?.downcast_ref()
    }
}

impl Diagnostic for Message {
    fn hint(&self) -> Option<String> {
        Some(self.hint.clone())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrapper_keeps_the_hint_and_the_type_of_its_cause() {
        let error: Boxed = Message::new("cut short", "copy it again").in_file("a.profraw").into();
        assert_eq!(error.to_string(), "a.profraw: cut short");
        assert_eq!(error.hint().unwrap(), "copy it again");
        assert!(error.find::<Message>().is_some());
        assert!(error.find::<std::io::Error>().is_none());
    }
}
