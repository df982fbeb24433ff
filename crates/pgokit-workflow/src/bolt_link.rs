//! Changes a link so that BOLT can rewrite what it makes.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{fs, io};

use serde::{Deserialize, Serialize};

/// Keeps relocations in a program, which BOLT needs in order to move functions.
const EMIT_RELOCATIONS: &str = "--emit-relocs";

/// The file in [`BoltLink::notes`] whose presence says that the build meant to strip symbols.
const STRIP_MARK: &str = "strip";

/// The links of one build.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct BoltLink {
    /// An empty folder, in which the links leave word of what they kept only for BOLT.
    pub(crate) notes: PathBuf,
}

/// What rustc's arguments say of its link.
pub(crate) struct RustcLink {
    pub(crate) strips: bool,
    pub(crate) through_compiler: bool,
}

impl BoltLink {
    /// The arguments of a C compiler that links `_output`.
    pub(crate) fn for_compiler(
        &self,
        _output: &Path,
        arguments: &[OsString],
    ) -> io::Result<Vec<OsString>> {
        let mut words = arguments.to_vec();
        if keep_symbols(&mut words) {
            self.mark_stripped()?;
        }
        words.insert(0, format!("-Wl,{EMIT_RELOCATIONS}").into());
        Ok(words)
    }

    /// The arguments of a rustc that links.
    pub(crate) fn for_rustc(
        &self,
        link: &RustcLink,
        arguments: &[OsString],
    ) -> io::Result<Vec<OsString>> {
        let mut words = arguments.to_vec();
        for word in &mut words {
            if let Some(kept) = word.to_str().and_then(link_arg_keeping_symbols) {
                *word = kept.into();
                self.mark_stripped()?;
            }
        }
        if link.strips {
            words.push("-Cstrip=debuginfo".into());
            self.mark_stripped()?;
        }
        let prefix = if link.through_compiler { "-Wl," } else { "" };
        words.push(format!("-Clink-arg={prefix}{EMIT_RELOCATIONS}").into());
        Ok(words)
    }

    /// Whether the build meant to strip symbols.
    pub(crate) fn was_stripped(&self) -> bool {
        self.notes.join(STRIP_MARK).exists()
    }

    fn mark_stripped(&self) -> io::Result<()> {
        fs::write(self.notes.join(STRIP_MARK), "")
    }
}

/// Returns whether any argument would have stripped them.
fn keep_symbols(arguments: &mut [OsString]) -> bool {
    let (mut stripped, mut for_linker) = (false, false);
    for word in arguments {
        let kept = match for_linker {
            true => (word == "-s" || word == "--strip-all").then(|| "-S".to_owned()),
            false => word.to_str().and_then(keeping_symbols),
        };
        for_linker = word == "-Xlinker";
        if let Some(kept) = kept {
            (*word, stripped) = (kept.into(), true);
        }
    }
    stripped
}

/// Rewrites `link-arg=-s` and `link-args=… -s …`, with or without a `-C` attached.
fn link_arg_keeping_symbols(word: &str) -> Option<String> {
    let (before, after) = word.split_once("link-arg").or_else(|| word.split_once("link_arg"))?;
    let (plural, value) = after.split_once('=')?;
    let options: Vec<_> =
        value.split(' ').map(|option| (option, keeping_symbols(option))).collect();
    options.iter().any(|(_, kept)| kept.is_some()).then(|| {
        let options = options.iter().map(|(option, kept)| kept.as_deref().unwrap_or(option));
        format!("{before}link-arg{plural}={}", options.collect::<Vec<_>>().join(" "))
    })
}

/// If an argument of a link strips all symbols, one that strips only debug information.
fn keeping_symbols(argument: &str) -> Option<String> {
    let strips = |option: &str| matches!(option, "-s" | "--strip-all" | "-strip-all");
    match argument.strip_prefix("-Wl,") {
        None => (argument == "-s").then(|| "-Wl,-S".to_owned()),
        Some(options) => options.split(',').any(strips).then(|| {
            let options =
                options.split(',').map(|option| if strips(option) { "-S" } else { option });
            format!("-Wl,{}", options.collect::<Vec<_>>().join(","))
        }),
    }
}

#[cfg(test)]
mod tests {
    use super::keeping_symbols;

    #[test]
    fn each_spelling_of_strip_is_replaced() {
        assert_eq!(keeping_symbols("-s").unwrap(), "-Wl,-S");
        assert_eq!(keeping_symbols("-Wl,-O1,--strip-all,-z,now").unwrap(), "-Wl,-O1,-S,-z,now");
        for other in ["-shared", "-Wl,-soname,s", "-Wl,--strip-debug", "s"] {
            assert_eq!(keeping_symbols(other), None);
        }
    }
}
