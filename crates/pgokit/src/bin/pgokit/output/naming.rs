//! How function names and hashes are shown.

use std::borrow::Cow;

use pgokit_sampleprof::{Frame, Names};
use serde::Serialize;

/// Whether to demangle.
#[derive(Clone, Copy)]
pub(crate) struct Naming {
    pub(crate) demangle: bool,
}

impl Naming {
    fn demangled(self, name: &[u8]) -> Option<String> {
        self.demangle.then(|| pgokit_binary::demangle(name)).flatten()
    }

    /// The name as text output shows it.
    pub(crate) fn shown(self, name: &[u8]) -> Cow<'_, [u8]> {
        self.demangled(name).map_or(name.into(), |readable| readable.into_bytes().into())
    }

    /// A function of a sample profile as text output shows it, after its callers if it has any.
    pub(crate) fn context(self, names: &Names, context: &[Frame]) -> Vec<u8> {
        let mut text = Vec::new();
        for (nth, frame) in (1..).zip(context) {
            text.extend_from_slice(&self.shown(&names.get(frame.name).bytes()));
            if nth < context.len() {
                text.extend(format!(":{} @ ", frame.at).bytes());
            }
        }
        text
    }

    /// Whether `--function` selects the name, in its own spelling or as it is shown.
    pub(crate) fn matches(self, name: &[u8], filter: Option<&str>) -> bool {
        let Some(filter) = filter.filter(|filter| !filter.is_empty()) else { return false };
        let contains =
            |text: &[u8]| text.windows(filter.len()).any(|part| part == filter.as_bytes());
        contains(name) || self.demangled(name).is_some_and(|readable| readable.contains(filter))
    }

    /// The fields that name something in JSON. `None` is a name that is not known.
    pub(crate) fn json(self, name: Option<&[u8]>) -> JsonName {
        let text = |name: &[u8]| String::from_utf8_lossy(name).into_owned();
        let demangled = self.demangle.then(|| name.map(|name| text(&self.shown(name))));
        JsonName { name: name.map(text), demangled }
    }
}

/// To be flattened into an object.
#[derive(Serialize)]
pub(crate) struct JsonName {
    name: Option<String>,
    /// Only if asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    demangled: Option<Option<String>>,
}

/// A hash in hexadecimal. JSON has it as a string, since many readers round large numbers.
pub(crate) fn hash(hash: u64) -> String {
    format!("{hash:#018x}")
}
