//! The JSON of an `.iprof` file. Monitor and sampling profiles have no place in the model.

use std::borrow::Cow;

use serde::Deserialize;

#[derive(Deserialize)]
pub(super) struct Header {
    pub(super) version: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct File<'a> {
    #[serde(borrow)]
    pub(super) types: Vec<Type<'a>>,
    pub(super) methods: Vec<Method<'a>>,
    /// Records are pairs of a type and its count.
    #[serde(default)]
    pub(super) virtual_invoke_profiles: Vec<Entry<'a>>,
    /// The same.
    #[serde(default)]
    pub(super) instanceof_profiles: Vec<Entry<'a>>,
    /// The record is one count.
    #[serde(default)]
    pub(super) call_count_profiles: Vec<Entry<'a>>,
    /// Records are triples of an arm's target, its number and its count.
    #[serde(default)]
    pub(super) conditional_profiles: Vec<Entry<'a>>,
}

#[derive(Deserialize)]
pub(super) struct Type<'a> {
    pub(super) id: i64,
    /// As from `Class.getName`.
    #[serde(borrow)]
    pub(super) name: Cow<'a, str>,
}

#[derive(Deserialize)]
pub(super) struct Method<'a> {
    pub(super) id: i64,
    #[serde(borrow)]
    pub(super) name: Cow<'a, str>,
    /// The types of the holder, the result and the parameters.
    pub(super) signature: Vec<i64>,
}

#[derive(Deserialize)]
pub(super) struct Entry<'a> {
    /// Frames of `method:bci`, joined by `<`, from the innermost outwards.
    #[serde(borrow)]
    pub(super) ctx: Cow<'a, str>,
    pub(super) records: Vec<i64>,
}
