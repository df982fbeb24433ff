//! The user's C and C++ compilers: those in `CC` and `CXX`, or else `cc` and `c++`.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::text;
use serde::{Deserialize, Serialize};

use super::error::Error;
use super::gcc::{Gcc, OLDEST_GCC};
use super::search::{locate, releases_of, version_line};
use super::stand_in;
use super::version::indexed_version_for;

/// Programs that hide behind a compiler's name on `PATH`.
const LAUNCHERS: [&str; 4] = ["ccache", "sccache", "distcc", "icecc"];

/// What a GCC is called for C, and for C++.
const GCC_NAMES: [[&str; 2]; 2] = [["gcc", "g++"], ["cc", "c++"]];

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Compiler {
    /// It is absolute, since a build may change folder.
    pub(crate) program: PathBuf,
    /// The flags that the variable had after the compiler's name.
    pub(crate) flags: Vec<OsString>,
}

/// Two compilers whose counters and profiles go together.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Compilers {
    pub(crate) c: Compiler,
    pub(crate) cxx: Compiler,
    /// `None` for clang.
    #[serde(default)]
    pub(crate) gcc: Option<Gcc>,
    /// The default for one language, if it does not go with the other's compiler and was replaced.
    #[serde(default)]
    pub(crate) displaced: Option<(Language, Compiler)>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Language {
    C,
    Cxx,
}

/// Compilers go together if this is equal.
#[derive(PartialEq, Eq)]
enum Family {
    Clang { indexed_version: u32 },
    Gcc(Gcc),
}

/// Why there are no compilers to build with.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ChoiceError {
    #[error("no C compiler is on PATH")]
    NoCompiler,

    #[error("{variable} is {value:?}, {cause}")]
    Variable { variable: &'static str, value: OsString, program: PathBuf, cause: &'static str },

    #[error("{}: {cause}", program.display())]
    Unusable { program: PathBuf, cause: Error },

    #[error("{} and {} use different profile formats", c.display(), cxx.display())]
    Mismatch { c: PathBuf, cxx: PathBuf },

    #[error("{}: it is GCC {release}, and PGO needs GCC {OLDEST_GCC} or later", program.display())]
    OldGcc { program: PathBuf, release: String },
}

impl Diagnostic for ChoiceError {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NoCompiler => "set CC, or run: apt install gcc g++",
            Self::Variable { .. } => "set it to a GCC or a clang, such as clang-22, or unset it",
            Self::Unusable { .. } | Self::OldGcc { .. } => {
                "set CC and CXX to a recent GCC or clang; `pgokit doctor` lists those that are \
                 installed"
            }
            Self::Mismatch { .. } => {
                "set CC and CXX to one release of one compiler, or set only CC"
            }
        };
        Some(hint.into())
    }
}

impl Language {
    pub(crate) fn variable(self) -> &'static str {
        match self {
            Self::C => "CC",
            Self::Cxx => "CXX",
        }
    }

    fn other(self) -> Self {
        if self == Self::C { Self::Cxx } else { Self::C }
    }

    /// What a build uses when the variable is not set.
    fn default_compiler(self) -> Option<Compiler> {
        let names = if self == Self::C { ["cc", "gcc"] } else { ["c++", "g++"] };
        names.iter().find_map(|name| locate_compiler(name.as_ref())).map(Compiler::at)
    }
}

impl Compilers {
    /// The name and release, for the summary.
    pub(crate) fn name(&self) -> String {
        if let Some(gcc) = &self.gcc {
            return format!("GCC {}", gcc.release);
        }
        let line = version_line(&self.c.program, "--version").unwrap_or_default();
        match line.split_once("clang version ") {
            Some((vendor, rest)) => {
                let vendor = if vendor == "Apple " { vendor } else { "" };
                format!("{vendor}clang {}", rest.split(' ').next().unwrap_or_default())
            }
            None => line,
        }
    }

    pub(crate) fn is_gcc(&self) -> bool {
        self.gcc.is_some()
    }

    /// Refuses compilers that can build, but not with a profile.
    pub(crate) fn check_pgo(&self) -> Result<(), ChoiceError> {
        match self.gcc.as_ref().filter(|gcc| gcc.major() < OLDEST_GCC) {
            Some(Gcc { release, .. }) => Err(ChoiceError::OldGcc {
                program: self.c.program.clone(),
                release: release.clone(),
            }),
            None => Ok(()),
        }
    }

    /// Whether the environment names the C++ compiler, which must then match the C compiler.
    pub(crate) fn is_cxx_named() -> bool {
        env::var_os("CXX").is_some_and(|value| !value.is_empty())
    }

    /// Whether the environment names either.
    pub(crate) fn are_named() -> bool {
        Compiler::named().is_some()
    }

    /// `clang`, or else its newest release on `PATH`.
    pub(crate) fn first_clang() -> Option<Self> {
        Self::named(releases_of("clang").first()?.to_str()?).ok()
    }

    /// Those that the build would use by itself, as far as they go together.
    pub(crate) fn find() -> Result<Self, ChoiceError> {
        match (Compiler::named_by("CC")?, Compiler::named_by("CXX")?) {
            (Some(c), Some(cxx)) => match c.family()? {
                family if family == cxx.family()? => Ok(Self::of(Language::C, c, cxx, family)),
                _ => Err(ChoiceError::Mismatch { c: c.program, cxx: cxx.program }),
            },
            (Some(c), None) => Self::around(Language::C, c),
            (None, Some(cxx)) => Self::around(Language::Cxx, cxx),
            (None, None) => Self::around(Language::C, Compiler::by_default()?),
        }
    }

    /// As if `CC` were `value`, and `CXX` not set.
    pub(crate) fn named(value: &str) -> Result<Self, ChoiceError> {
        let c = Compiler::from_value("CC", value.as_ref())?.ok_or(ChoiceError::NoCompiler)?;
        Self::around(Language::C, c).map(|it| Self { displaced: None, ..it })
    }

    /// The newest usable compilers of the other family, if they make code for the same machines.
    pub(crate) fn others(&self) -> Vec<Self> {
        let architecture = |it: &Self| {
            let target = version_line(&it.c.program, "-dumpmachine")?;
            let mut parts = target.split('-');
            Some([parts.next()?, parts.next_back()?].map(str::to_owned))
        };
        // A flag in the variable, or a script such as musl-gcc, may choose the target too.
        let is_wrapped = self.c.program.to_string_lossy().contains("musl");
        if !self.c.flags.is_empty() || is_wrapped {
            return Vec::new();
        }
        let programs = releases_of(if self.is_gcc() { "clang" } else { "gcc" });
        let found = programs.iter().filter_map(|program| Self::named(program.to_str()?).ok());
        let ours = architecture(self);
        let usable = found.filter(|it| {
            it.is_gcc() != self.is_gcc() && it.check_pgo().is_ok() && architecture(it) == ours
        });
        let mut usable = Vec::from_iter(usable.map(|it| (release_in(&it.name()), it)));
        usable.sort_by_key(|(release, _)| std::cmp::Reverse(*release));
        Vec::from_iter(usable.into_iter().map(|(_, it)| it).find(Self::links_counters))
    }

    /// Distributions put clang's profile runtime in a package of its own.
    fn links_counters(&self) -> bool {
        let Ok(scratch) = tempfile::tempdir() else { return false };
        let mut command = std::process::Command::new(&self.c.program);
        command.args(["-fprofile-generate", "-shared", "-xc", "/dev/null", "-o"]);
        crate::process::answer(command.arg(scratch.path().join("probe")), "the compiler").is_ok()
    }

    pub(crate) fn get(&self, language: Language) -> &Compiler {
        if language == Language::C { &self.c } else { &self.cxx }
    }

    /// Completes a pair with the other language's default, or else with `given`'s own companion.
    fn around(language: Language, given: Compiler) -> Result<Self, ChoiceError> {
        let (family, other) = (given.family()?, language.other());
        let fits = |it: &Compiler| it.family().is_ok_and(|found| found == family);
        let default = other.default_compiler();
        if let Some(default) = default.clone().filter(|it| given.flags.is_empty() && fits(it)) {
            return Ok(Self::of(language, given, default, family));
        }
        // A language standard suits only the language that it was given for.
        let mut flags = given.flags.clone();
        flags.retain(|flag| !flag.as_encoded_bytes().starts_with(b"-std="));
        let program = match family {
            Family::Gcc(_) => given.siblings(language).find(fits).map(|it| it.program),
            Family::Clang { .. } => {
                let mode = if other == Language::C { "gcc" } else { "g++" };
                flags.insert(0, format!("--driver-mode={mode}").into());
                None
            }
        };
        let companion = Compiler { program: program.unwrap_or(given.program.clone()), flags };
        // With flags such as a target, the default could not have been part of the same program.
        let displaced = default.filter(|_| given.flags.is_empty()).map(|it| (other, it));
        Ok(Self { displaced, ..Self::of(language, given, companion, family) })
    }

    fn of(language: Language, given: Compiler, other: Compiler, family: Family) -> Self {
        let (c, cxx) = if language == Language::C { (given, other) } else { (other, given) };
        let gcc = if let Family::Gcc(gcc) = family { Some(gcc) } else { None };
        Self { c, cxx, gcc, displaced: None }
    }
}

fn release_in(name: &str) -> Option<u32> {
    name.rsplit(' ').next()?.split('.').next()?.parse().ok()
}

/// Looks past a launcher that has the compiler's name.
pub(crate) fn locate_compiler(name: &Path) -> Option<PathBuf> {
    let is_launcher = |path: &PathBuf| {
        path.canonicalize().is_ok_and(|it| LAUNCHERS.iter().any(|name| it.ends_with(name)))
    };
    let first = locate(name)?;
    if !is_launcher(&first) {
        return Some(first);
    }
    let later = which::which_all(name.file_name()?).ok()?.find(|path| !is_launcher(path));
    Some(later.and_then(|path| locate(&path)).unwrap_or(first))
}

impl Compiler {
    fn at(program: PathBuf) -> Self {
        Self { program, flags: Vec::new() }
    }

    /// The C compiler when no variable names one. Some systems have only a clang with a number.
    fn by_default() -> Result<Self, ChoiceError> {
        let clang = || releases_of("clang").into_iter().next().map(Self::at);
        Language::C.default_compiler().or_else(clang).ok_or(ChoiceError::NoCompiler)
    }

    /// The compiler that a variable names, which may not exist or be a clang, and then the clangs.
    pub(crate) fn candidates() -> Vec<PathBuf> {
        let named = Self::named();
        let mut others = releases_of("clang");
        others.retain(|clang| Some(clang) != named.as_ref());
        named.into_iter().chain(others).collect()
    }

    /// The compiler that a build uses, which may not exist, and then every other GCC and clang.
    pub(crate) fn installed() -> Vec<PathBuf> {
        let chosen = Self::named().or_else(|| Some(Self::by_default().ok()?.program));
        let mut gccs = Vec::from_iter(chosen.iter().cloned().chain(releases_of("gcc")));
        // `cc`, `gcc` and `gcc-12` are often one program.
        let mut seen = std::collections::HashSet::new();
        gccs.retain(|path| seen.insert(path.canonicalize().unwrap_or(path.clone())));
        let clangs = releases_of("clang").into_iter().filter(|it| Some(it) != chosen.as_ref());
        gccs.into_iter().chain(clangs).collect()
    }

    fn named() -> Option<PathBuf> {
        ["CC", "CXX"].into_iter().find_map(|variable| match Self::named_by(variable) {
            Ok(Some(Self { program, .. })) | Err(ChoiceError::Variable { program, .. }) => {
                Some(program)
            }
            _ => None,
        })
    }

    fn named_by(variable: &'static str) -> Result<Option<Self>, ChoiceError> {
        env::var_os(variable).map_or(Ok(None), |value| Self::from_value(variable, &value))
    }

    /// A launcher before the compiler is dropped, since a cached object says nothing of the profile.
    fn from_value(variable: &'static str, value: &OsStr) -> Result<Option<Self>, ChoiceError> {
        let refuse = |program: &Path, cause| ChoiceError::Variable {
            variable,
            value: value.to_owned(),
            program: program.to_owned(),
            cause,
        };
        let mut words = vec![value.to_owned()];
        if !Path::new(&value).is_file() {
            let split = text::words(value.as_encoded_bytes());
            let split = split.ok_or_else(|| refuse(value.as_ref(), "with an open quote"))?;
            words = split.iter().map(|word| text::os_string(word)).collect();
        }
        let first_flag = words.iter().position(|word| word.as_encoded_bytes().starts_with(b"-"));
        let flags = words.split_off(first_flag.unwrap_or(words.len()));
        let Some(name) = words.pop().map(PathBuf::from) else { return Ok(None) };
        let program =
            locate_compiler(&name).ok_or_else(|| refuse(&name, "which is not on PATH"))?;
        if stand_in::folder_of(&program).is_some() {
            return Err(refuse(&program, "which is pgokit's own stand-in for a compiler"));
        }
        Ok(Some(Self { program, flags }))
    }

    /// What the same GCC may be called for the other language, beside it or what it links to.
    fn siblings(&self, language: Language) -> impl Iterator<Item = Self> {
        let (from, to) = if language == Language::C { (0, 1) } else { (1, 0) };
        let sibling = move |program: PathBuf| {
            let name = program.file_name()?.to_str()?;
            let renamed = GCC_NAMES.iter().find_map(|names| {
                let (before, after) = name.rsplit_once(names[from])?;
                Some(format!("{before}{}{after}", names[to]))
            });
            Some(Self::at(program.with_file_name(renamed?)))
        };
        [self.program.clone()].into_iter().chain(self.program.canonicalize()).filter_map(sibling)
    }

    fn family(&self) -> Result<Family, ChoiceError> {
        let family = match indexed_version_for(&self.program) {
            Err(Error::Gcc) => Gcc::ask(&self.program).map(Family::Gcc),
            other => other.map(|indexed_version| Family::Clang { indexed_version }),
        };
        family.map_err(|cause| ChoiceError::Unusable { program: self.program.clone(), cause })
    }
}
