//! The user's C and C++ compilers, from `CC` and `CXX` or from `PATH`.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pgokit_base::text;
use serde::{Deserialize, Serialize};

use super::shim;
use crate::optimize::Error;
use crate::{toolchain, tools};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Compiler {
    pub(super) program: PathBuf,
    /// The flags that the variable had after the compiler's name.
    pub(super) flags: Vec<OsString>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Compilers {
    pub(super) c: Compiler,
    pub(super) cxx: Compiler,
}

impl Compilers {
    /// Where only one is named, the other is the same clang.
    pub(super) fn find() -> Result<Self, Error> {
        let (c, cxx) = match (named_by("CC")?, named_by("CXX")?) {
            (Some(c), Some(cxx)) => (c, cxx),
            (None, Some(cxx)) => (cxx.in_mode("gcc"), cxx),
            (c, None) => {
                let c = c.map_or_else(from_path, Ok)?;
                (c.clone(), c.in_mode("g++"))
            }
        };
        let [c_version, cxx_version] = [&c, &cxx].map(Compiler::profile_version);
        if c_version? != cxx_version? {
            let (c, cxx) = (c.program.display(), cxx.program.display());
            let message = format!("{c} and {cxx} use different profile formats");
            return Err(Error::new(
                message,
                "set CC and CXX to one release of clang, or set only CC",
            ));
        }
        Ok(Self { c, cxx })
    }
}

impl Compiler {
    fn in_mode(&self, mode: &str) -> Self {
        // A language standard suits only the language that it was given for.
        let kept = self.flags.iter().filter(|flag| !flag.as_encoded_bytes().starts_with(b"-std="));
        let flags = [format!("--driver-mode={mode}").into()].into_iter().chain(kept.cloned());
        Self { program: self.program.clone(), flags: flags.collect() }
    }

    fn profile_version(&self) -> Result<u32, Error> {
        toolchain::indexed_version_for(&self.program).map_err(|error| {
            let cause = error.to_string();
            // The rest is advice for `pgokit merge`.
            let cause = cause.rsplit_once("; ").map_or(&*cause, |(cause, _)| cause);
            let hint = "set CC and CXX to a clang; `pgokit doctor` lists those that are installed";
            Error::new(format!("{}: {cause}", self.program.display()), hint)
        })
    }
}

fn from_path() -> Result<Compiler, Error> {
    let program = tools::releases_of("clang").into_iter().next().ok_or_else(|| {
        Error::new("no clang is on PATH", "set CC, or run: apt install clang-22 libclang-rt-22-dev")
    })?;
    Ok(Compiler { program, flags: Vec::new() })
}

/// A launcher before the compiler is dropped, since a cached object says nothing of the profile.
fn named_by(variable: &str) -> Result<Option<Compiler>, Error> {
    let Some(value) = env::var_os(variable) else { return Ok(None) };
    let refuse = |cause| {
        let message = format!("{variable} is {value:?}, {cause}");
        Error::new(message, "set it to a clang, such as clang-22, or unset it")
    };
    let mut words = vec![value.clone()];
    if !Path::new(&value).is_file() {
        let split =
            text::words(value.as_encoded_bytes()).ok_or_else(|| refuse("with an open quote"))?;
        words = split.iter().map(|word| text::os_string(word)).collect();
    }
    let first_flag = words.iter().position(|word| word.as_encoded_bytes().starts_with(b"-"));
    let flags = words.split_off(first_flag.unwrap_or(words.len()));
    let Some(name) = words.pop().map(PathBuf::from) else { return Ok(None) };
    // The build may change folder. A link is not followed, since clang reads its own name.
    let path = if name.components().count() == 1 { tools::on_path(&name) } else { Some(name) };
    let program = path.and_then(|path| std::path::absolute(path).ok());
    let program = program.ok_or_else(|| refuse("which is not on PATH"))?;
    if shim::is_shim(&program) {
        return Err(refuse("which is pgokit's own stand-in for a compiler"));
    }
    Ok(Some(Compiler { program, flags }))
}
