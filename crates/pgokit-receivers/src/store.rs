//! The saved file, which holds a whole [`Profile`] as JSON.
//!
//! These types are the format. They are apart from the model's, so that the model can change and
//! old files still load.

use std::collections::BTreeMap;
use std::io::{self, Write};

use pgokit_base::diagnostic::Diagnostic;
use serde::{Deserialize, Serialize};

use crate::{
    Branch, Certainty, Cut, Function, Language, Location, Profile, Site, SiteKind, Source, Switch,
    Tally,
};

const FORMAT: &str = "pgokit-types";
const VERSION: u64 = 1;

/// Why a saved file cannot be read. The caller adds its path.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A later pgokit wrote it.
    #[error("it has format version {0}, and this pgokit reads up to {VERSION}")]
    Newer(u64),
    /// It is cut off, or was edited.
    #[error("the saved profile is damaged ({0})")]
    Damaged(String),
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        let hint = match self {
            Self::Newer(_) => "update pgokit",
            Self::Damaged(_) => "restore it, or save its inputs again",
        };
        Some(hint.into())
    }
}

#[derive(Deserialize)]
struct Header {
    format: String,
    version: u64,
}

#[derive(Deserialize)]
struct Content {
    vtables: BTreeMap<String, String>,
    functions: Vec<SavedFunction>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedFunction {
    language: String,
    name: String,
    symbol: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    has_namesakes: bool,
    fingerprint: Option<String>,
    invocations: Option<u64>,
    sites: Vec<SavedSite>,
    branches: Vec<(u32, u64, u64)>,
    switches: Vec<(u32, Vec<u64>)>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedSite {
    index: u32,
    kind: String,
    target: Option<String>,
    source: String,
    types: Vec<(String, u64)>,
    lost: u64,
    cut: Option<(u64, usize)>,
    unattributed: u64,
    certainty: String,
    null_seen: Option<bool>,
    width: Option<u32>,
    full: bool,
    location: Option<(String, u32)>,
}

/// An enumeration with a fixed word for each member, in saved files and in JSON output.
pub trait Word: Copy + 'static {
    /// Every member.
    const ALL: &[Self];
    /// This member's word.
    fn word(self) -> &'static str;
}

macro_rules! words {
    ($($name:ident { $($member:ident: $word:literal),* })*) => {$(
        impl Word for $name {
            const ALL: &[Self] = &[$(Self::$member),*];

            fn word(self) -> &'static str {
                match self {
                    $(Self::$member => $word),*
                }
            }
        }
    )*};
}

words! {
    Language { Java: "java", Native: "native" }
    Source { HotSpot: "hotspot", NativeImage: "native-image", Llvm: "llvm" }
    Certainty { Exact: "exact", Inexact: "inexact", Unknown: "unknown" }
    SiteKind {
        Call: "call",
        Cast: "cast",
        InstanceOf: "instanceof",
        ArrayStore: "array-store",
        Vtable: "vtable",
        CallTarget: "call-target"
    }
}

fn member<T: Word>(word: &str) -> Result<T, Error> {
    let found = T::ALL.iter().copied().find(|member| member.word() == word);
    found.ok_or_else(|| Error::Damaged(format!("{word:?} is not a known word")))
}

/// Reads a saved file.
pub fn read(bytes: &[u8]) -> Result<Profile, Error> {
    let damaged = |error: serde_json::Error| Error::Damaged(error.to_string());
    // A later version may have any content, so the header is read by itself.
    match serde_json::from_slice(bytes).map_err(damaged)? {
        Header { format, .. } if format != FORMAT => {
            return Err(Error::Damaged(format!("its format is {format:?}")));
        }
        Header { version: VERSION, .. } => {}
        Header { version: 0, .. } => return Err(Error::Damaged("its version is 0".into())),
        Header { version, .. } => return Err(Error::Newer(version)),
    }
    let Content { vtables, functions } = serde_json::from_slice(bytes).map_err(damaged)?;
    let mut profile = Profile::default();
    for function in functions {
        profile.insert(function.load()?);
    }
    profile.name_vtables(vtables);
    Ok(profile)
}

/// Writes a profile, with one function on each line.
pub fn write(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    write!(out, r#"{{"format":"{FORMAT}","version":{VERSION},"vtables":"#)?;
    serde_json::to_writer(&mut *out, profile.vtables())?;
    out.write_all(br#","functions":["#)?;
    for (number, function) in profile.functions().enumerate() {
        out.write_all(if number == 0 { b"\n" } else { b",\n" })?;
        serde_json::to_writer(&mut *out, &SavedFunction::of(function))?;
    }
    out.write_all(b"\n]}\n")
}

impl SavedFunction {
    fn of(function: &Function) -> Self {
        let Function {
            language,
            name,
            symbol,
            has_namesakes,
            fingerprint,
            invocations,
            sites,
            branches,
            switches,
        } = function;
        Self {
            language: language.word().into(),
            name: name.clone(),
            symbol: symbol.clone(),
            has_namesakes: *has_namesakes,
            fingerprint: fingerprint.map(|hash| format!("{hash:#018x}")),
            invocations: *invocations,
            sites: sites.iter().map(SavedSite::of).collect(),
            branches: branches.iter().map(|b| (b.index, b.taken, b.not_taken)).collect(),
            switches: switches.iter().map(|switch| (switch.index, switch.counts.clone())).collect(),
        }
    }

    fn load(self) -> Result<Function, Error> {
        let hash = |text: String| {
            let hash = text.strip_prefix("0x").and_then(|hex| u64::from_str_radix(hex, 16).ok());
            hash.ok_or_else(|| Error::Damaged(format!("{text:?} is not a fingerprint")))
        };
        let branch = |(index, taken, not_taken)| Branch { index, taken, not_taken };
        let switch = |(index, counts)| Switch { index, counts };
        Ok(Function {
            language: member(&self.language)?,
            name: self.name,
            symbol: self.symbol,
            has_namesakes: self.has_namesakes,
            fingerprint: self.fingerprint.map(hash).transpose()?,
            invocations: self.invocations,
            sites: self.sites.into_iter().map(SavedSite::load).collect::<Result<_, _>>()?,
            branches: self.branches.into_iter().map(branch).collect(),
            switches: self.switches.into_iter().map(switch).collect(),
        })
    }
}

impl SavedSite {
    fn of(site: &Site) -> Self {
        let Site { index, kind, target, source, tally, null_seen, width, full, location } =
            site.clone();
        Self {
            index,
            kind: kind.word().into(),
            target,
            source: source.word().into(),
            types: tally.types().iter().map(|row| (row.name.clone(), row.count)).collect(),
            lost: tally.lost(),
            cut: Some(tally.cut())
                .filter(|&cut| cut != Cut::default())
                .map(|cut| (cut.count, cut.from)),
            unattributed: tally.unattributed(),
            certainty: tally.certainty().word().into(),
            null_seen,
            width,
            full,
            location: location.map(|Location { file, line }| (file, line)),
        }
    }

    fn load(self) -> Result<Site, Error> {
        Ok(Site {
            index: self.index,
            kind: member(&self.kind)?,
            target: self.target,
            source: member(&self.source)?,
            tally: Tally::new(self.types, self.lost, self.unattributed, member(&self.certainty)?)
                .with_cut(self.cut.map_or_else(Cut::default, |(count, from)| Cut { count, from })),
            null_seen: self.null_seen,
            width: self.width,
            full: self.full,
            location: self.location.map(|(file, line)| Location { file, line }),
        })
    }
}
