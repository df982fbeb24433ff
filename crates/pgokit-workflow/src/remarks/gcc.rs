//! Reads what GCC's `-fsave-optimization-record` writes, which is gzipped JSON.

use std::io::{BufReader, Read};
use std::path::PathBuf;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Decision, Site};

/// The qualities of the counts that come from a profile, and not from a guess.
const MEASURED: [&str; 3] = ["precise", "adjusted", "afdo"];

/// The records within a scope are the steps of an analysis, and are not read.
#[derive(Deserialize)]
struct Record {
    kind: String,
    message: Vec<Piece>,
    location: Option<Location>,
    function: Option<String>,
    count: Option<Count>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Piece {
    Text(String),
    Function { symtab_node: String },
    Code { expr: Option<String>, stmt: Option<String> },
}

#[derive(Deserialize)]
struct Location {
    file: PathBuf,
    line: u32,
    column: u32,
}

#[derive(Deserialize)]
struct Count {
    value: f64,
    quality: String,
}

/// The decisions on code that ran.
pub(super) fn read(json: impl Read) -> serde_json::Result<Vec<Decision>> {
    let (IgnoredAny, IgnoredAny, records): (_, _, Vec<Record>) =
        serde_json::from_reader(BufReader::new(json))?;
    // The vectoriser gives its reason just before its verdict on a loop.
    let (mut decisions, mut reason) = (Vec::new(), None);
    for record in records {
        let (text, earlier) = (record.text(), reason.take());
        let (function, callee, refusal) = match (&*record.kind, &record.functions()[..]) {
            ("failure", [caller, callee, ..]) if text.contains("inlin") => {
                let reason = text.split_once(", ").map_or(&*text, |(_, reason)| reason);
                (caller.to_string(), Some(callee.to_string()), Some(reason.to_owned()))
            }
            // Under LTO, only a note tells of what the link has inlined.
            ("success" | "note", [callee, caller, ..]) if text.starts_with("Inlin") => {
                (caller.to_string(), Some(callee.to_string()), None)
            }
            ("failure", _) if text.starts_with("couldn't vectorize loop") => {
                let reason = earlier.unwrap_or_else(|| "the compiler gives no reason".into());
                (record.function.unwrap_or_default(), None, Some(reason))
            }
            ("success", _) if text.contains("loop vectorized") => {
                (record.function.unwrap_or_default(), None, None)
            }
            ("failure", _) => {
                let text = text.trim_start_matches("not vectorized");
                reason = Some(text.trim_start_matches([':', ',', ' ']).to_owned());
                continue;
            }
            _ => continue,
        };
        let count = record.count.filter(|it| MEASURED.contains(&&*it.quality) && it.value >= 1.0);
        if let (Some(Location { file, line: line @ 1.., column }), Some(count)) =
            (record.location, count)
        {
            let site = Site { file, line, column, callee };
            decisions.push(Decision { site, function, count: count.value as u64, refusal });
        }
    }
    Ok(decisions)
}

impl Record {
    /// The first line of its message, without the functions. Other lines are of other matters.
    fn text(&self) -> String {
        let pieces = self.message.iter().map(|piece| match piece {
            Piece::Text(text) => text,
            Piece::Function { .. } => "",
            Piece::Code { expr, stmt } => expr.as_ref().or(stmt.as_ref()).map_or("", |it| it),
        });
        String::from_iter(pieces).trim().lines().next().unwrap_or_default().to_owned()
    }

    /// The functions that it names. GCC writes each as `name/number`.
    fn functions(&self) -> Vec<String> {
        let nodes = self.message.iter().filter_map(|piece| match piece {
            Piece::Function { symtab_node: node } => {
                Some(node.rsplit_once('/').map_or(&**node, |(name, _)| name).to_owned())
            }
            _ => None,
        });
        nodes.collect()
    }
}
