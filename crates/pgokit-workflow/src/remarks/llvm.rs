//! Reads LLVM's optimisation records, which are a stream of YAML documents.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read};
use std::path::PathBuf;

use memchr::memmem;
use pgokit_base::yaml;
use serde::Deserialize;

use super::{Decision, Site};

/// The passes that decide.
pub(super) const PASSES: [&str; 2] = [INLINER, "loop-vectorize"];
const INLINER: &str = "inline";
/// Says how many samples each line got. rustc gives its records no hotness if it has a sample
/// profile, so these take its place.
pub(super) const SAMPLE_LOADER: &str = "sample-profile-impl";

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Record {
    pass: String,
    name: String,
    debug_loc: Option<Location>,
    function: String,
    hotness: Option<u64>,
    #[serde(default)]
    args: Vec<Argument>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Location {
    file: PathBuf,
    line: u32,
    column: u32,
}

/// A piece of the message.
#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Argument {
    callee: Option<String>,
    caller: Option<String>,
    num_samples: Option<String>,
    #[serde(alias = "Reason", alias = "Cost", alias = "Threshold", alias = "Location")]
    string: Option<String>,
}

/// The decisions on code that ran.
pub(super) fn read(records: impl Read) -> io::Result<Vec<Decision>> {
    let (mut input, mut reader) = (BufReader::new(records), Reader::default());
    let (mut document, mut start) = (Vec::new(), 0);
    while input.read_until(b'\n', &mut document)? != 0 {
        if &document[start..] == b"...\n" {
            reader.add(&document);
            document.clear();
        }
        start = document.len();
    }
    Ok(reader.decisions)
}

#[derive(Default)]
struct Reader {
    decisions: Vec<Decision>,
    /// The vectoriser gives its reasons before its verdict on a loop. The first is the cause.
    reason: Option<String>,
    /// The samples of the coldest line that those reasons name.
    reason_samples: Option<u64>,
    /// By file and line, the most samples that a copy of the line has in each function.
    samples: HashMap<(PathBuf, u32), HashMap<String, u64>>,
}

impl Reader {
    fn add(&mut self, document: &[u8]) {
        let Some((kind, record)) = parse(document, !self.samples.is_empty()) else { return };
        if record.pass == SAMPLE_LOADER {
            return self.note_samples(record);
        }
        let samples = self.samples_at(&record);
        let is_done = kind == b"--- !Passed";
        let callee = record.args.iter().find_map(|it| it.callee.clone());
        let text = message(&record.args);
        let refusal = if record.pass == INLINER {
            if callee.is_none() || kind == b"--- !Analysis" {
                return;
            }
            let reason = text.trim_start_matches(['\'', ':', ' ']);
            (!is_done).then(|| reason.trim_start_matches("because ").to_owned())
        } else {
            let reason = text.trim_start_matches("loop not vectorized: ");
            match &*record.name {
                "Vectorized" => {
                    self.reason = None;
                    None
                }
                "MissedDetails" | "Interleaved" => Some(
                    self.reason.take().unwrap_or_else(|| "the compiler gives no reason".into()),
                ),
                "VectorizationNotBeneficial" if kind == b"--- !Missed" => {
                    self.reason = None;
                    Some(reason.to_owned())
                }
                // These may follow a verdict.
                name if name.starts_with("Interleav") => return,
                _ => {
                    self.reason_samples = self.reason_samples.into_iter().chain(samples).min();
                    self.reason.get_or_insert_with(|| reason.to_owned());
                    return;
                }
            }
        };
        // A loop's own line often has no instruction, and what it is refused for is in its body.
        let samples = samples.or(self.reason_samples.take());
        let Some(count @ 1..) = record.hotness.or(samples) else { return };
        let Some(Location { file, line: line @ 1.., column }) = record.debug_loc else { return };
        let site = Site { file, line, column, callee: callee.filter(|_| record.pass == INLINER) };
        self.decisions.push(Decision { site, function: record.function, count, refusal });
    }

    fn note_samples(&mut self, record: Record) {
        let count = record.args.iter().find_map(|it| it.num_samples.as_ref()?.parse::<u64>().ok());
        if let (Some(Location { file, line, .. }), Some(count)) = (record.debug_loc, count) {
            let functions = self.samples.entry((file, line)).or_default();
            let most = functions.entry(record.function).or_default();
            *most = count.max(*most);
        }
    }

    /// A line that was inlined after the samples were placed has those of its own function.
    fn samples_at(&self, record: &Record) -> Option<u64> {
        let Location { file, line, .. } = record.debug_loc.as_ref()?;
        let functions = self.samples.get(&(file.clone(), *line))?;
        let only = || functions.values().next().filter(|_| functions.len() == 1);
        functions.get(&record.function).or_else(only).copied()
    }
}

/// A document's first line and its record. Most are of code that never ran, and are not parsed.
fn parse(document: &[u8], has_samples: bool) -> Option<(&[u8], Record)> {
    const HOTNESS: &[u8] = b"\nHotness:";
    let is_wanted = match memmem::find(document, HOTNESS) {
        Some(at) => !document[at + HOTNESS.len()..].trim_ascii_start().starts_with(b"0"),
        None => has_samples || memmem::find(document, SAMPLE_LOADER.as_bytes()).is_some(),
    };
    if !is_wanted {
        return None;
    }
    let (kind, rest) = document.split_at(memchr::memchr(b'\n', document)?);
    let record: Record = serde_saphyr::from_slice_with_options(rest, yaml::reader_options())
        .inspect_err(|error| log::debug!("a remark is passed over: {error}"))
        .ok()?;
    (PASSES.contains(&&*record.pass) || record.pass == SAMPLE_LOADER).then_some((kind, record))
}

/// All of a message, or what follows the caller's name.
fn message(arguments: &[Argument]) -> String {
    let start = arguments.iter().position(|it| it.caller.is_some()).map_or(0, |at| at + 1);
    let text: String = arguments[start..].iter().filter_map(|it| it.string.as_deref()).collect();
    text.replace('\n', ". ").replace(".. ", ". ")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn record(kind: &str, pass: &str, name: &str, count: u64, arguments: &str) -> String {
        format!(
            "--- !{kind}\nPass: {pass}\nName: {name}\nDebugLoc: {{ File: 'a b.c', Line: 3,\n  \
             Column: 9 }}\nFunction: on\nHotness:   {count}\nArgs:\n{arguments}...\n"
        )
    }

    fn refusals(records: &[String]) -> Vec<Option<String>> {
        read(records.concat().as_bytes()).unwrap().into_iter().map(|it| it.refusal).collect()
    }

    #[test]
    fn a_call_that_ran_has_its_callee_and_its_reason() {
        let arguments = "  - String: ''''\n  - Callee: y\n  - String: ''' not inlined into '''\n  \
            - Caller: on\n    DebugLoc: { File: a.c, Line: 1, Column: 0 }\n  \
            - String: ''' because too costly to inline '\n  - String: '(cost='\n  - Cost: '300'\n  \
            - String: ')'\n";
        let records =
            [0, 70].map(|count| record("Missed", "inline", "TooCostly", count, arguments));
        let expected = Decision {
            site: Site { file: "a b.c".into(), line: 3, column: 9, callee: Some("y".into()) },
            function: "on".into(),
            count: 70,
            refusal: Some("too costly to inline (cost=300)".into()),
        };
        assert_eq!(read(records.concat().as_bytes()).unwrap(), [expected]);
    }

    #[test]
    fn each_loop_has_its_own_first_reason() {
        let says = |kind, name, text| {
            record(kind, "loop-vectorize", name, 5, &format!("  - String: '{text}'\n"))
        };
        let records = [
            says("Analysis", "CantVectorizeLibcall", "loop not vectorized: a call"),
            says("Analysis", "CantVectorizeInstruction", "loop not vectorized: another"),
            says("Missed", "MissedDetails", "loop not vectorized"),
            says("Missed", "VectorizationNotBeneficial", "no gain"),
            says("Missed", "InterleavingNotBeneficial", "no gain either"),
            says("Analysis", "VectorizationNotBeneficial", "little gain"),
            says("Passed", "Interleaved", "interleaved loop"),
            says("Passed", "Vectorized", "vectorized loop"),
        ];
        let expected = [Some("a call"), Some("no gain"), Some("little gain"), None];
        assert_eq!(refusals(&records), expected.map(|it| it.map(String::from)));
    }
}
