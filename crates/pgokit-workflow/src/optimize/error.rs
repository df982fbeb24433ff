//! Why a phase stopped.

use std::fmt::Display;
use std::io;
use std::path::Path;

use pgokit_base::diagnostic::Diagnostic;

use crate::toolchain::ChoiceError;
use crate::{cargo, cc};

/// Why a phase stopped.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
#[non_exhaustive]
pub struct Error {
    message: String,
    /// The next step, unless the message has it.
    pub hint: Option<String>,
    /// Whether a signal asked for the stop.
    pub is_interrupt: bool,
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        self.hint.clone()
    }
}

impl Error {
    /// A cause, and what to do about it.
    pub fn new(message: impl Display, hint: impl Display) -> Self {
        Self { hint: Some(hint.to_string()), ..Self::complete(message) }
    }

    pub(super) fn complete(message: impl Display) -> Self {
        Self { message: message.to_string(), hint: None, is_interrupt: false }
    }

    pub(super) fn interrupted() -> Self {
        Self { is_interrupt: true, ..Self::complete("interrupted") }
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
        Self::complete(error)
    }
}

impl From<ChoiceError> for Error {
    fn from(error: ChoiceError) -> Self {
        Self { hint: error.hint(), ..Self::complete(error) }
    }
}

impl From<cc::Error> for Error {
    fn from(error: cc::Error) -> Self {
        Self::complete(error)
    }
}
