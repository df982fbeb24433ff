//! Reading the command line, and the flags that several commands share.

pub(crate) mod arguments;
pub(crate) mod cli;
pub(crate) mod debug_files;
pub(crate) mod format;
pub(crate) mod hotness;
pub(crate) mod indexed_version;
pub(crate) mod instrumentation;
pub(crate) mod response_file;
pub(crate) mod sample_flags;
pub(crate) mod sources;
pub(crate) mod tool_names;
pub(crate) mod unbuilt;
