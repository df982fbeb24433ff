//! Unpacks the data in a page.

use std::io::Read;

use base64::Engine;
use serde_json::Value;

use testkit::harness::Scratch;

pub(crate) struct Data {
    pub(crate) index: Value,
    /// One for each function.
    pub(crate) details: Vec<Value>,
}

impl Data {
    /// Runs `pgokit report` with these words.
    #[track_caller]
    pub(crate) fn of(scratch: &Scratch, words: &str) -> Self {
        scratch.run(&format!("report {words} -o page.html")).ok();
        let page = String::from_utf8(scratch.read("page.html")).unwrap();
        let blocks = |class: &str| -> Vec<Value> {
            let start = format!("<script type=\"text/plain\" class=\"{class}\">");
            page.split(&start).skip(1).map(|rest| unpack(rest.split('<').next().unwrap())).collect()
        };
        let details = blocks("details").into_iter().flat_map(|it| it.as_array().unwrap().clone());
        Self { index: blocks("index").remove(0), details: details.collect() }
    }

    /// The row of the first function with this name.
    #[track_caller]
    pub(crate) fn row(&self, name: &str) -> usize {
        let names = self.index["names"].as_array().unwrap();
        names.iter().position(|it| it == name).unwrap_or_else(|| panic!("no {name} in {names:?}"))
    }

    /// A function's `groups` or `flags` entry.
    pub(crate) fn coded(&self, field: &str, name: &str) -> &str {
        let code = self.index[field]["of"][self.row(name)].as_u64().unwrap();
        self.index[field]["names"][code as usize].as_str().unwrap()
    }

    /// The first section of a function whose title starts so.
    #[track_caller]
    pub(crate) fn section(&self, name: &str, title: &str) -> &Value {
        let sections = self.details[self.row(name)]["sections"].as_array().unwrap();
        let found = sections.iter().find(|it| it["title"].as_str().unwrap().starts_with(title));
        found.unwrap_or_else(|| panic!("no {title} in {sections:?}"))
    }

    pub(crate) fn fact(&self, label: &str) -> Option<&str> {
        self.index["facts"].as_array().unwrap().iter().find(|it| it[0] == label)?[1].as_str()
    }

    pub(crate) fn warning(&self, title: &str) -> Option<&str> {
        self.index["warnings"].as_array().unwrap().iter().find(|it| it["title"] == title)?["text"]
            .as_str()
    }
}

/// The label and the count of each bar.
pub(crate) fn bars(section: &Value) -> Vec<(&str, Option<u64>)> {
    let rows = section["rows"].as_array().unwrap().iter();
    rows.map(|row| (row["label"]["text"].as_str().unwrap(), number(&row["count"]))).collect()
}

/// A count that JavaScript would round is a string.
fn number(count: &Value) -> Option<u64> {
    count.as_u64().or_else(|| count.as_str()?.parse().ok())
}

fn unpack(text: &str) -> Value {
    let packed = base64::engine::general_purpose::STANDARD.decode(text).unwrap();
    let mut json = Vec::new();
    flate2::read::ZlibDecoder::new(&packed[..]).read_to_end(&mut json).unwrap();
    serde_json::from_slice(&json).unwrap()
}
