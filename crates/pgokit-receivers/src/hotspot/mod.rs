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

use memchr::memmem;

use crate::{Profile, Stale};

/// Why a dump cannot be read. The caller adds its path.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Error {
    #[error(
        "it holds no method data; run the JVM with -XX:+UnlockDiagnosticVMOptions \
         -XX:+PrintMethodData and its JIT compiler on, and let it exit"
    )]
    NoMethods,

    #[error("a site has {rows} types, so the JVM's width was not {width}; correct --width")]
    TooNarrow { width: u32, rows: u32 },
}

/// Something that the profile leaves out, or had to assume.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum Warning {
    #[error(
        "the dump is cut off, and only its first {0} method(s) were read; let the JVM exit, and \
         keep its output up to `Total MDO size`"
    )]
    CutOff(usize),

    #[error(
        "left out {count} damaged record(s), the first at line {line}; if the program prints \
         while it exits, use `pgokit types record`, which keeps the dump apart"
    )]
    Damaged { count: usize, line: usize },

    #[error(
        "the dump does not show the JVM's -XX:TypeProfileWidth, so {0} is assumed; state it with \
         --width"
    )]
    WidthAssumed(u32),

    #[error("the dump shows a width of {shown}, so --width {stated} does not apply to it")]
    WidthIgnored { shown: u32, stated: u32 },

    #[error("among the dumps in this file, {first} ({count} method(s) in all)")]
    Stale { count: usize, first: Stale },
}

/// Whether `bytes` hold a dump, or are a log that should.
pub fn recognise(bytes: &[u8]) -> bool {
    [line::OPENING, b"<hotspot_log "].iter().any(|mark| memmem::find(bytes, mark).is_some())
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
