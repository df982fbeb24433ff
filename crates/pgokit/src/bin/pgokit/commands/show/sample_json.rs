//! `show --sample --format json`, which is llvm-profdata's JSON. docs/json.md lists its fields.

use std::io::{self, Write};

use pgokit_sampleprof::{Function, Location, NameId, Profile, Samples};
use serde::{Serialize, Serializer};

use crate::output::naming::Naming;

#[derive(Serialize)]
struct Instance {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    demangled: Option<String>,
    total: u64,
    /// Not of an inlined copy.
    #[serde(skip_serializing_if = "Option::is_none")]
    head: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    body: Vec<Place<u64>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    callsites: Vec<Place<[Instance; 1]>>,
}

#[derive(Serialize)]
struct Place<T> {
    line: u16,
    #[serde(skip_serializing_if = "Option::is_none")]
    discriminator: Option<u32>,
    samples: T,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    calls: Vec<Call>,
}

#[derive(Serialize)]
struct Call {
    function: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    demangled: Option<String>,
    samples: u64,
}

impl<T> Place<T> {
    fn new(at: Location, samples: T, calls: Vec<Call>) -> Self {
        let discriminator = Some(at.discriminator).filter(|&it| it != 0);
        Self { line: at.offset, discriminator, samples, calls }
    }
}

/// Holds one function in memory at a time.
pub(super) fn write(
    profile: &Profile,
    functions: &[&Function],
    naming: Naming,
    out: &mut dyn Write,
) -> io::Result<()> {
    let builder = Builder { profile, naming };
    let copies = (functions.iter())
        .map(|it| Instance { head: Some(it.samples.head), ..builder.copy(it.name(), &it.samples) });
    serde_json::Serializer::pretty(&mut *out).collect_seq(copies)?;
    writeln!(out)
}

struct Builder<'a> {
    profile: &'a Profile,
    naming: Naming,
}

impl Builder<'_> {
    fn spellings(&self, name: NameId) -> (String, Option<String>) {
        let symbol = self.profile.names.get(name).bytes();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        (text(&symbol), self.naming.demangle.then(|| text(&self.naming.shown(&symbol))))
    }

    fn copy(&self, name: NameId, samples: &Samples) -> Instance {
        let body = samples.lines.iter().map(|line| {
            let calls = samples.calls_at(line.at).into_iter().map(|call| {
                let (function, demangled) = self.spellings(call.name);
                Call { function, demangled, samples: call.count }
            });
            Place::new(line.at, line.count, calls.collect())
        });
        let mut callsites = Vec::new();
        for call in &samples.inlined {
            callsites.push(Place::new(call.at, [self.copy(call.name, &call.samples)], Vec::new()));
        }
        let (name, demangled) = self.spellings(name);
        Instance {
            name,
            demangled,
            total: samples.total,
            head: None,
            body: body.collect(),
            callsites,
        }
    }
}
