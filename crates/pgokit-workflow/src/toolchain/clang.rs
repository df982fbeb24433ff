//! The user's C and C++ compilers, from `CC` and `CXX` or from `PATH`.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::text;
use serde::{Deserialize, Serialize};

use super::error::Error;
use super::search::{locate, releases_of};
use super::version::indexed_version_for;

/// The names under which pgokit stands in for the compilers.
pub(crate) const C_STAND_IN: &str = "pgokit-clang";
pub(crate) const CXX_STAND_IN: &str = "pgokit-clang++";

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Compiler {
    /// It is absolute, since a build may change folder.
    pub(crate) program: PathBuf,
    /// The flags that the variable had after the compiler's name.
    pub(crate) flags: Vec<OsString>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Compilers {
    pub(crate) c: Compiler,
    pub(crate) cxx: Compiler,
}

/// Why there are no compilers to build with.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ChoiceError {
    #[error("no clang is on PATH")]
    NoClang,

    #[error("{variable} is {value:?}, {cause}")]
    Variable { variable: &'static str, value: OsString, program: PathBuf, cause: &'static str },

    #[error("{}: {cause}", program.display())]
    Unusable { program: PathBuf, cause: Error },

    #[error("{} and {} use different profile formats", c.display(), cxx.display())]
    Mismatch { c: PathBuf, cxx: PathBuf },
}

impl Diagnostic for ChoiceError {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NoClang => "set CC, or run: apt install clang-22 libclang-rt-22-dev",
            Self::Variable { .. } => "set it to a clang, such as clang-22, or unset it",
            Self::Unusable { .. } => {
                "set CC and CXX to a clang; `pgokit doctor` lists those that are installed"
            }
            Self::Mismatch { .. } => "set CC and CXX to one release of clang, or set only CC",
        };
        Some(hint.into())
    }
}

impl Compilers {
    /// The name and release, for the summary.
    pub(crate) fn name(&self) -> String {
        self.c.program.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// Whether the environment names the C++ compiler, which must then match the C compiler.
    pub(crate) fn is_cxx_named() -> bool {
        env::var_os("CXX").is_some_and(|value| !value.is_empty())
    }

    /// Where only one is named, the other is the same clang.
    pub(crate) fn find() -> Result<Self, ChoiceError> {
        let c = Compiler::for_c()?;
        let cxx = Compiler::named_by("CXX")?.unwrap_or_else(|| c.in_mode("g++"));
        if c.profile_version()? != cxx.profile_version()? {
            return Err(ChoiceError::Mismatch { c: c.program, cxx: cxx.program });
        }
        Ok(Self { c, cxx })
    }
}

impl Compiler {
    /// The C compiler that a build uses, which has not been tried yet.
    fn for_c() -> Result<Self, ChoiceError> {
        if let Some(c) = Self::named_by("CC")? {
            return Ok(c);
        }
        let from_path =
            || Some(Self { program: releases_of("clang").into_iter().next()?, flags: vec![] });
        let cxx = Self::named_by("CXX")?;
        cxx.map(|cxx| cxx.in_mode("gcc")).or_else(from_path).ok_or(ChoiceError::NoClang)
    }

    /// The C compiler that a build uses, which may not exist or be a clang, and then the other clangs.
    pub(crate) fn candidates() -> Vec<PathBuf> {
        let chosen = match Self::for_c() {
            Ok(Self { program, .. }) | Err(ChoiceError::Variable { program, .. }) => Some(program),
            Err(_) => None,
        };
        let mut others = releases_of("clang");
        others.retain(|clang| Some(clang) != chosen.as_ref());
        chosen.into_iter().chain(others).collect()
    }

    /// A launcher before the compiler is dropped, since a cached object says nothing of the profile.
    fn named_by(variable: &'static str) -> Result<Option<Self>, ChoiceError> {
        let Some(value) = env::var_os(variable) else { return Ok(None) };
        let refuse = |program: &Path, cause| ChoiceError::Variable {
            variable,
            value: value.clone(),
            program: program.to_owned(),
            cause,
        };
        let mut words = vec![value.clone()];
        if !Path::new(&value).is_file() {
            let split = text::words(value.as_encoded_bytes());
            let split = split.ok_or_else(|| refuse(value.as_ref(), "with an open quote"))?;
            words = split.iter().map(|word| text::os_string(word)).collect();
        }
        let first_flag = words.iter().position(|word| word.as_encoded_bytes().starts_with(b"-"));
        let flags = words.split_off(first_flag.unwrap_or(words.len()));
        let Some(name) = words.pop().map(PathBuf::from) else { return Ok(None) };
        let program = locate(&name).ok_or_else(|| refuse(&name, "which is not on PATH"))?;
        if is_stand_in(&program) {
            return Err(refuse(&program, "which is pgokit's own stand-in for a compiler"));
        }
        Ok(Some(Self { program, flags }))
    }

    fn in_mode(&self, mode: &str) -> Self {
        // A language standard suits only the language that it was given for.
        let kept = self.flags.iter().filter(|flag| !flag.as_encoded_bytes().starts_with(b"-std="));
        let flags = [format!("--driver-mode={mode}").into()].into_iter().chain(kept.cloned());
        Self { program: self.program.clone(), flags: flags.collect() }
    }

    fn profile_version(&self) -> Result<u32, ChoiceError> {
        indexed_version_for(&self.program)
            .map_err(|cause| ChoiceError::Unusable { program: self.program.clone(), cause })
    }
}

pub(crate) fn is_stand_in(program: &Path) -> bool {
    program.file_name().is_some_and(|name| name == C_STAND_IN || name == CXX_STAND_IN)
}
