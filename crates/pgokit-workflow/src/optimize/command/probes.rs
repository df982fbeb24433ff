//! Recognises the small programs with which a build system tries out the compiler.
//!
//! They must show what the user's compiler does. libtool, for one, learns from a probe how to read
//! the output of `nm`, and gives up if the object has the symbols of counters.

use std::path::Path;

use crate::cc::Description;

/// How the names of their files start: in autoconf and SCons, and in CMake.
const FILES: [&str; 3] = ["conftest", "libconftest", "cmTC_"];
/// How the names of their folders start: in CMake, Meson, SCons, Waf and FFmpeg.
const FOLDERS: [&str; 9] = [
    "CMakeTmp",
    "CMakeScratch",
    "CompilerId",
    "_CMakeLTOTest",
    "cmTC_",
    "meson-private",
    ".sconf_temp",
    ".conf_check_",
    "ffconf.",
];

/// `root` is where the build started. The folders above it mean nothing.
pub(super) fn is_probe(description: &Description, root: &Path) -> bool {
    let starts = |name: &std::ffi::OsStr, starts: &[&str]| {
        starts.iter().any(|start| name.as_encoded_bytes().starts_with(start.as_bytes()))
    };
    let is_probes = |path: &Path| {
        let path = std::path::absolute(path).unwrap_or(path.into());
        let path = path.strip_prefix(root).unwrap_or(&path);
        path.file_name().is_some_and(|name| starts(name, &FILES))
            || path.iter().rev().skip(1).any(|name| starts(name, &FOLDERS))
    };
    let objects = description.link.iter().flat_map(|link| &link.objects);
    description.outputs.iter().chain(objects).any(|path| is_probes(path))
}
