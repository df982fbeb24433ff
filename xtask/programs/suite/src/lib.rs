//! The library that the test programs share. Each job takes a closure, so that every program also
//! has its own instances of generic code, as real tests do.

use bstr::ByteSlice;
use grep::regex::RegexMatcher;
use grep::searcher::{sinks::UTF8, Searcher};

const TEXT: &str = include_str!("lib.rs");

pub fn search(pattern: &str, mut found: impl FnMut(&str)) {
    let matcher = RegexMatcher::new(pattern).unwrap();
    let sink = UTF8(|_, line| {
        found(line);
        Ok(true)
    });
    Searcher::new().search_slice(matcher, TEXT.as_bytes(), sink).unwrap();
}

pub fn walk(pattern: &str, found: impl FnMut(&str)) {
    let mut types = ignore::types::TypesBuilder::new();
    let types = types.add_defaults().select("rust").build().unwrap();
    let mut walk = ignore::WalkBuilder::new("tests");
    walk.parents(false).types(types).max_depth(Some(pattern.len()));
    let paths: Vec<_> = walk.build().map(|it| it.unwrap().path().display().to_string()).collect();
    paths.iter().map(String::as_str).for_each(found);
}

pub fn json(pattern: &str, mut found: impl FnMut(&str)) {
    let text = serde_json::json!({ "pattern": pattern, "lines": Vec::from_iter(TEXT.lines()) });
    let value: serde_json::Value = serde_json::from_str(&text.to_string()).unwrap();
    value["lines"].as_array().unwrap().iter().for_each(|line| found(line.as_str().unwrap()));
}

pub fn wrap(pattern: &str, mut found: impl FnMut(&str)) {
    textwrap::wrap(TEXT, 20 + pattern.len()).iter().for_each(|line| found(line));
}

pub fn words(pattern: &str, found: impl FnMut(&str)) {
    TEXT.as_bytes().words().filter(|word| word.len() < pattern.len()).for_each(found);
}
