//! What pgokit does to the compilations of one build.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::instrumentation::Instrumentation;

/// Keeps relocations in a program, which BOLT needs in order to move functions.
pub(crate) const EMIT_RELOCATIONS: &str = "--emit-relocs";

/// The file in [`Application::reports`] whose presence says that the build meant to strip symbols.
pub(crate) const STRIP_MARK: &str = "strip";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) enum BuildMode {
    /// Nothing, but no object is shared with a build of another kind.
    Plain,
    Instrument(Instrumentation),
    Apply(Application),
}

/// A build with a profile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Application {
    /// No earlier build had this path, so that no cache can stand in for the compiler.
    pub(crate) profile: PathBuf,
    /// The folder that receives the compilers' [lookups](crate::lookups).
    pub(crate) reports: PathBuf,
    /// The file name of the program to link for BOLT, or an empty one for any program.
    pub(crate) for_bolt: Option<String>,
}

impl Application {
    /// Leaves word that BOLT is to remove the symbols which the link has kept for it.
    pub(crate) fn mark_stripped(&self) -> std::io::Result<()> {
        std::fs::write(self.reports.join(STRIP_MARK), "")
    }
}

/// If an argument of a link strips all symbols, one that strips only debug information.
pub(crate) fn keeping_symbols(argument: &str) -> Option<String> {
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
