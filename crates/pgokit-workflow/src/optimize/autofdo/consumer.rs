//! What each compiler needs in order to be sampled, and to apply a profile of samples.

use std::ffi::OsString;
use std::path::Path;

use pgokit_base::symbol::{Symbol, unique_suffix};
use pgokit_sampleprof::{Format, GccVersion, OutputFormat, Profile};

use crate::autofdo::{PLAIN_NAMES, UNIQUE_NAMES};
use crate::optimize::Error;
use crate::optimize::project::Project;
use crate::toolchain::Rustc;

/// Pseudo-probes mark the blocks themselves, where lines only approximate them.
const PROBES: &str = "-fpseudo-probe-for-profiling";
/// Gives debug information the symbols of functions, and tells apart the blocks of a line.
const LINES: &str = "-fdebug-info-for-profiling";
/// With `RUSTC_BOOTSTRAP`, rustc mangles in another way by default. Both builds name one.
const MANGLING: &str = "-Csymbol-mangling-version=v0";

/// The compiler that is to apply the profile.
pub(super) enum Consumer {
    Clang,
    Gcc(GccVersion),
    Rustc(Abilities),
}

/// What a rustc offers.
pub(super) struct Abilities {
    has_stable_flag: bool,
    /// Whether it is a nightly, or the user has set `RUSTC_BOOTSTRAP`.
    takes_unstable: bool,
    /// Its spelling of [`LINES`], if it may be used.
    lines_flag: Option<&'static str>,
}

impl Abilities {
    fn of(rustc: &Rustc) -> Self {
        let has_stable_flag =
            rustc.answer(&["-Chelp"]).is_ok_and(|it| it.contains("profile-sample-use"));
        let takes = |flag| rustc.answer(&[flag, "--print=sysroot"]).is_ok();
        let mut spellings = ["-Zdebug-info-for-profiling", "-Zdebuginfo-for-profiling"].into_iter();
        let takes_unstable = takes("-Zallow-features=");
        let lines_flag = spellings.find(|flag| takes_unstable && takes(flag));
        Self { has_stable_flag, takes_unstable, lines_flag }
    }
}

impl Consumer {
    pub(super) fn of(project: &Project) -> Result<Self, Error> {
        match project {
            Project::Cargo(project) => Ok(Self::Rustc(Abilities::of(project.rustc()))),
            Project::Command(project) => Ok((project.in_use().gcc.as_ref())
                .map_or(Self::Clang, |gcc| Self::Gcc(GccVersion::for_release(gcc.major())))),
            Project::Prebuilt(_) => {
                Err(Error::new("a finished program takes no PGO profile", "pass --build"))
            }
        }
    }

    pub(super) fn check(&self) -> Result<(), Error> {
        match self {
            Self::Rustc(Abilities { has_stable_flag: false, takes_unstable: false, .. }) => {
                Err(Error::new(
                    "this rustc applies a sample profile only with the unstable flag \
                     -Zprofile-sample-use",
                    "to allow that, use a nightly toolchain, as with `-- +nightly`, or set \
                     RUSTC_BOOTSTRAP=1; counters need neither, and gain much more for Rust",
                ))
            }
            _ => Ok(()),
        }
    }

    /// Whether rustc has the stable flag, and would refuse the unstable one by which it reports.
    pub(super) fn needs_unlocking(&self) -> bool {
        matches!(self, Self::Rustc(Abilities { takes_unstable: false, .. }))
    }

    pub(super) fn format(&self) -> OutputFormat {
        match *self {
            Self::Gcc(version) => OutputFormat::Gcc(version),
            Self::Clang | Self::Rustc(_) => OutputFormat::Extensible,
        }
    }

    /// Refuses a profile that was merged for another compiler.
    pub(super) fn check_format(&self, profile: &Profile, path: &Path) -> Result<(), Error> {
        let (cause, hint) = match (self, profile.format) {
            (Self::Rustc(_), _) if profile.traits.probes => {
                ("its counts are of clang's pseudo-probes", "give rustc a profile of its own build")
            }
            (Self::Gcc(wanted), Some(Format::Gcc(found))) if *wanted == found => return Ok(()),
            (Self::Clang | Self::Rustc(_), Some(Format::Extensible)) => return Ok(()),
            _ => ("it was merged for another compiler", "run every phase with the same compiler"),
        };
        Err(Error::new(format!("{}: {cause}", path.display()), hint))
    }

    pub(super) fn flags_to_record(&self, has_unique_names: bool) -> Vec<OsString> {
        let flags = match self {
            Self::Clang if has_unique_names => vec!["-gline-tables-only", PROBES, UNIQUE_NAMES],
            Self::Clang => vec!["-gline-tables-only", PROBES, PLAIN_NAMES],
            Self::Gcc(_) => vec!["-g1"],
            Self::Rustc(rustc) => [MANGLING].into_iter().chain(rustc.lines_flag).collect(),
        };
        flags.into_iter().map(OsString::from).collect()
    }

    /// The build must name its functions and number its blocks as the recorded one did, and the
    /// profile shows how that was.
    pub(super) fn flags_to_apply(&self, profile: &Profile, path: &Path) -> Vec<OsString> {
        let (apply, mut flags) = match self {
            Self::Gcc(_) => ("-fauto-profile=", Vec::new()),
            Self::Clang => ("-fprofile-sample-use=", vec!["-fsample-profile-use-profi"]),
            Self::Rustc(Abilities { has_stable_flag, .. }) => {
                let apply = if *has_stable_flag {
                    "-Cprofile-sample-use="
                } else {
                    "-Zprofile-sample-use="
                };
                (apply, vec!["-Cllvm-args=-sample-profile-use-profi"])
            }
        };
        let is_flow_sensitive = profile.traits.flow_sensitive;
        // To apply a profile, LLVM would number the blocks of each line, and then find only the first.
        let is_unnumbered = !profile.traits.probes && !has_discriminators(profile);
        match self {
            Self::Gcc(_) => {}
            Self::Clang => {
                flags.push(if profile.traits.probes { PROBES } else { LINES });
                flags.push(if has_unique_names(profile) { UNIQUE_NAMES } else { PLAIN_NAMES });
                if is_flow_sensitive {
                    flags.extend(["-Xclang", "-mllvm", "-Xclang", "-enable-fs-discriminator"]);
                } else if is_unnumbered {
                    flags.extend(["-Xclang", "-mllvm", "-Xclang", "-no-discriminators"]);
                }
            }
            Self::Rustc(rustc) => {
                flags.extend(rustc.lines_flag);
                if is_flow_sensitive {
                    flags.push("-Cllvm-args=-enable-fs-discriminator");
                } else if is_unnumbered {
                    flags.push("-Cllvm-args=-no-discriminators");
                }
                flags.extend(match has_legacy_names(profile) {
                    true => &["-Zunstable-options", "-Csymbol-mangling-version=legacy"][..],
                    false => &[MANGLING],
                });
            }
        }
        let mut apply = OsString::from(apply);
        apply.push(path);
        flags.into_iter().map(OsString::from).chain([apply]).collect()
    }
}

/// A build with ordinary debug information has none.
fn has_discriminators(profile: &Profile) -> bool {
    let mut found = false;
    for function in &profile.functions {
        found |= function.context.iter().any(|frame| frame.at.discriminator != 0);
        function.samples.walk(&mut |samples| {
            found |= samples.lines.iter().any(|line| line.at.discriminator != 0)
                || samples.inlined.iter().any(|call| call.at.discriminator != 0);
        });
    }
    found
}

fn has_unique_names(profile: &Profile) -> bool {
    profile.names.ids().any(|id| unique_suffix(&profile.names.get(id).bytes()).is_some())
}

/// Whether most of the samples in Rust code are under legacy symbols. The standard library has
/// those of its own build.
fn has_legacy_names(profile: &Profile) -> bool {
    let (mut legacy, mut newer) = (0, 0);
    for function in &profile.functions {
        let name = profile.names.get(function.name()).bytes();
        let name = String::from_utf8_lossy(&name);
        let (symbol, total) = (Symbol::split(&name), u128::from(function.samples.total));
        match symbol.legacy() {
            Some(_) => legacy += total,
            None if symbol.is_rust() => newer += total,
            None => {}
        }
    }
    legacy > newer
}
