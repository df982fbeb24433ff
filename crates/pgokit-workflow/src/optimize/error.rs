//! Why a phase stopped.

use std::fmt::Display;
use std::io;
use std::path::Path;

use pgokit_base::diagnostic::{Boxed, Diagnostic, Message};

use crate::{cargo, cc};

/// Why a phase stopped.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Something went wrong.
    #[error("{0}")]
    Failed(Boxed),
    /// A signal asked for the stop. The text says how to use what was done before it.
    #[error("interrupted")]
    Interrupted(Option<String>),
    /// A command was ended because the budget of a search was spent.
    #[error("out of time")]
    OutOfTime,
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        match self {
            Self::Failed(cause) => cause.hint(),
            Self::Interrupted(hint) => hint.clone(),
            Self::OutOfTime => Some("raise --tune-budget".into()),
        }
    }

    fn inner(&self) -> Option<&dyn Diagnostic> {
        if let Self::Failed(cause) = self { Some(&**cause) } else { None }
    }
}

impl Error {
    /// A cause, and what to do about it.
    pub fn new(message: impl Display, hint: impl Display) -> Self {
        Self::of(Message::new(message, hint))
    }

    pub(super) fn of(cause: impl Diagnostic) -> Self {
        Self::Failed(cause.into())
    }

    pub(super) fn file(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| {
            let hint = "check the path, its permissions and the free space";
            Self::new(format_args!("{}: {cause}", path.display()), hint)
        }
    }
}

impl From<cargo::Error> for Error {
    fn from(error: cargo::Error) -> Self {
        Self::of(error)
    }
}

impl From<cc::Error> for Error {
    fn from(error: cc::Error) -> Self {
        Self::of(error)
    }
}
