//! Unpacks the data in a page.

use serde_json::Value;

use crate::packed;
use testkit::harness::Scratch;

pub(crate) struct Data {
    pub(crate) index: Value,
    /// One for each function.
    pub(crate) details: Vec<Value>,
    /// One for each source file.
    pub(crate) files: Vec<Value>,
    pub(crate) flame: Option<Value>,
}

impl Data {
    /// Runs `pgokit report` with these words.
    #[track_caller]
    pub(crate) fn of(scratch: &Scratch, words: &str) -> Self {
        scratch.run(&format!("report {words} -o page.html")).ok();
        let page = scratch.read("page.html");
        let blocks = |class| packed::blocks(&page, class);
        let joined =
            |class| blocks(class).into_iter().flat_map(|it| it.as_array().unwrap().clone());
        let mut index = blocks("index").remove(0);
        index["names"] = joined("names").collect();
        let details = joined("details").collect();
        Self { index, details, files: blocks("file"), flame: blocks("flame").pop() }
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
