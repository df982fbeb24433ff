//! How function names and hashes are shown.

use std::borrow::Cow;

use pgokit_sampleprof::{Frame, Names};
use serde_json::{Map, Value};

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

    /// A JSON object with `name`, and `demangled` if asked for, before the fields of `rest`.
    pub(crate) fn json(self, name: Option<&[u8]>, rest: Value) -> Value {
        let text = |name: &[u8]| Value::from(String::from_utf8_lossy(name));
        let mut object = Map::from_iter([("name".to_owned(), name.map_or(Value::Null, text))]);
        if self.demangle {
            let readable = name.map_or(Value::Null, |name| text(&self.shown(name)));
            object.insert("demangled".to_owned(), readable);
        }
        if let Value::Object(fields) = rest {
            object.extend(fields);
        }
        Value::Object(object)
    }
}

/// A hash in hexadecimal. JSON has it as a string, since many readers round large numbers.
pub(crate) fn hash(hash: u64) -> String {
    format!("{hash:#018x}")
}
