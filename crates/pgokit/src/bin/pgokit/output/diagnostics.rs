//! Errors, warnings and notes on standard error.

use std::collections::HashSet;
use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use anstyle::{AnsiColor, Style};
use clap::error::ContextValue;
use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::text::printable_lines;

use crate::output::advice;

/// Why a command stopped.
pub(crate) enum Failure {
    /// Something went wrong, and what to do about it.
    Error { message: String, hint: Option<String> },
    /// The command line was wrong, or asked for help.
    Usage(clap::Error),
    /// The reader of the output has gone, which is no error.
    ClosedPipe,
}

impl Failure {
    pub(crate) fn new(message: impl Display, hint: impl Display) -> Self {
        Self::Error { message: message.to_string(), hint: Some(hint.to_string()) }
    }

    /// A library's error, with the hint that suits the command line.
    pub(crate) fn of(error: &dyn Diagnostic) -> Self {
        Self::Error { message: error.to_string(), hint: advice::hint(error) }
    }

    /// The same, for an error that does not name its file.
    pub(crate) fn reading(path: &Path, error: impl Diagnostic) -> Self {
        error.in_file(path).into()
    }
}

impl<E: Into<Boxed>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::of(&*error.into())
    }
}

fn print(label: &str, colour: AnsiColor, message: impl Display) {
    let style = Style::new().bold().fg_color(Some(colour.into()));
    // Messages hold paths and names, which may hold escape codes.
    let message = printable_lines(&message.to_string());
    let line = format!("{style}{label}:{style:#} {message}\n");
    // There is nowhere to report a failure of standard error itself.
    let _ = anstream::stderr().write_all(line.as_bytes());
}

pub(crate) fn error(message: &str, hint: Option<&str>) {
    print("error", AnsiColor::Red, message);
    hint.into_iter().for_each(note);
}

/// Prints a library's error, which does not end the command.
pub(crate) fn report(item: &dyn Diagnostic) {
    error(&item.to_string(), advice::hint(item).as_deref());
}

/// Prints help, or what is wrong with the command line.
pub(crate) fn usage(error: &clap::Error) {
    let quotes_controls = error.context().any(
        |(_, value)| matches!(value, ContextValue::String(text) if text.contains(char::is_control)),
    );
    // Nothing is left to try if even this cannot be printed.
    let _ = match quotes_controls {
        // clap's colours cannot be told from the escape codes in an argument, so both go.
        true => anstream::stderr().write_all(printable_lines(&error.to_string()).as_bytes()),
        false => error.print(),
    };
}

pub(crate) fn warning(message: impl Display) {
    print("warning", AnsiColor::Magenta, message);
}

pub(crate) fn note(message: impl Display) {
    print("note", AnsiColor::Cyan, message);
}

/// Announces a phase among the output of the tools that it runs.
pub(crate) fn step(message: impl Display) {
    print("pgokit", AnsiColor::Green, message);
}

/// Prints the library's warnings, giving each piece of advice once.
#[derive(Default)]
pub(crate) struct Warnings {
    advised: HashSet<String>,
}

impl Warnings {
    pub(crate) fn print(&mut self, item: &dyn Diagnostic) {
        if item.is_note() {
            note(item)
        } else {
            warning(item)
        }
        advice::hint(item)
            .filter(|hint| self.advised.insert(hint.clone()))
            .into_iter()
            .for_each(note);
    }
}

/// The same, as the callback that a library takes.
pub(crate) fn printer() -> impl FnMut(&dyn Diagnostic) {
    let mut warnings = Warnings::default();
    move |item| warnings.print(item)
}
