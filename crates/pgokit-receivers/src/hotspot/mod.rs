//! What HotSpot prints for `-XX:+PrintMethodData`, on standard output or in its XML log.
//!
//! `line` tells lines apart, `dump` gathers them into methods, and `convert` applies JVMCI's
//! rules once the whole dump has shown its row count and its hidden classes.

mod bytecode;
mod convert;
mod dump;
mod line;
mod names;

use std::num::NonZeroU64;

use pgokit_base::diagnostic::Diagnostic;

use crate::{Profile, Stale};

/// Why a dump cannot be read. The caller adds its path.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error("it holds no method data")]
    NoMethods,

    #[error("a site has {rows} types, so the JVM's width was not {width}")]
    TooNarrow { width: u32, rows: u32 },
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::NoMethods => {
                "run the JVM with -XX:+UnlockDiagnosticVMOptions -XX:+PrintMethodData and its JIT \
                 compiler on, and let it exit"
            }
            Self::TooNarrow { .. } => "correct the width",
        };
        Some(hint.into())
    }
}

/// Something that the profile leaves out, or had to assume.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Warning {
    #[error("the dump is cut off, and only its first {0} method(s) were read")]
    CutOff(usize),

    #[error("left out {count} damaged record(s), the first at line {line}")]
    Damaged { count: usize, line: usize },

    #[error("the dump does not show the JVM's -XX:TypeProfileWidth, so {0} is assumed")]
    WidthAssumed(u32),

    #[error(
        "the dump shows a width of {shown}, so the stated width of {stated} does not apply to it"
    )]
    WidthIgnored { shown: u32, stated: u32 },

    #[error("among the dumps in this file, {first} ({count} method(s) in all)")]
    Stale { count: usize, first: Stale },
}

impl Diagnostic for Warning {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::CutOff(_) => "let the JVM exit, and keep its output up to `Total MDO size`",
            Self::Damaged { .. } => {
                "if the program prints while it exits, use `pgokit types record`, which keeps the \
                 dump apart"
            }
            Self::WidthAssumed(_) => "state the width",
            Self::WidthIgnored { .. } | Self::Stale { .. } => return None,
        };
        Some(hint.into())
    }
}

/// Reads the dumps in `bytes`, each as one run. `width` is for those that do not show theirs.
pub fn read(bytes: &[u8], width: Option<u32>) -> Result<(Profile, Vec<Warning>), Error> {
    let (mut total, mut warnings, mut stale) = (Profile::default(), Vec::new(), Vec::new());
    let mut dumps = dump::Reader::new(bytes);
    for dump in &mut dumps {
        if !dump.is_whole {
            warnings.push(Warning::CutOff(dump.methods.len()));
        }
        let (profile, warning) = convert::profile(dump, width)?;
        warnings.extend(warning.filter(|warning| !warnings.contains(warning)));
        stale.extend(total.merge(profile, NonZeroU64::MIN));
    }
    if total.functions().next().is_none() {
        return Err(Error::NoMethods);
    }
    warnings.extend(dumps.damage().map(|(count, line)| Warning::Damaged { count, line }));
    if let Some(first) = stale.first() {
        warnings.push(Warning::Stale { count: stale.len(), first: first.clone() });
    }
    Ok((total, warnings))
}
