//! What several commands print or write: messages and their hints, names, numbers and files.

pub(crate) mod advice;
pub(crate) mod columns;
pub(crate) mod diagnostics;
pub(crate) mod files;
pub(crate) mod logging;
pub(crate) mod naming;
pub(crate) mod printf;
pub(crate) mod staleness;
