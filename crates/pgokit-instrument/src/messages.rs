//! What LLVM says while it optimises a sampled module and generates its code.

use std::collections::HashSet;
use std::fmt;

/// A warning, or a remark that an option asked for. The text starts with its place, if it has one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Message {
    Warning(String),
    Remark(String),
}

impl fmt::Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Warning(text) => write!(formatter, "warning: {text}"),
            Self::Remark(text) => write!(formatter, "note: {text}"),
        }
    }
}

/// Leaves out repeats, and the remarks that only sampling has caused: those on its helpers, and
/// those on the counted copy of a loop whose uncounted copy is vectorised.
pub(crate) fn about_the_program(mut messages: Vec<Message>) -> Vec<Message> {
    let place = |text: &str, event| Some(text.split_once(event)?.0.to_owned());
    let vectorised: HashSet<_> = (messages.iter())
        .filter_map(|(Message::Warning(text) | Message::Remark(text))| {
            place(text, "vectorized loop")
        })
        .collect();
    let mut seen = HashSet::new();
    messages.retain(|message| {
        let is_ours = matches!(message, Message::Remark(text) if text.contains("'pgokit.")
            || place(text, "loop not vectorized").is_some_and(|place| vectorised.contains(&place)));
        !is_ours && seen.insert(message.clone())
    });
    messages
}
