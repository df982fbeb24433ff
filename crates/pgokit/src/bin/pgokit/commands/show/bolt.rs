//! `show` for BOLT's profiles, which LLVM has no tool to show.

use std::io::{self, Write};
use std::path::Path;

use pgokit_base::input::Stream;
use pgokit_bolt::merge::{self, FunctionTotal, Merged};
use serde::Serialize;

use super::streamed::Streamed;
use super::{Args, ShowFormat};
use crate::output::diagnostics::{Failure, Warnings};
use crate::output::files;
use crate::output::naming::JsonName;

/// How many functions the text lists unless a flag says otherwise.
const LISTED: usize = 10;

/// These fields are a promise; docs/json.md lists them.
#[derive(Serialize)]
struct Json<'a> {
    kind: &'static str,
    format: &'static str,
    counted: &'static str,
    events: String,
    summary: Summary,
    functions: Streamed<'a, Function>,
}

#[derive(Serialize)]
struct Summary {
    functions: usize,
    total_count: u64,
}

#[derive(Serialize)]
struct Function {
    #[serde(flatten)]
    name: JsonName,
    count: u64,
    calls: Option<u64>,
}

pub(super) fn run(
    path: &Path,
    stream: Stream,
    format: ShowFormat,
    args: &Args,
) -> Result<(), Failure> {
    if format == ShowFormat::Yaml || args.text {
        let message = "a profile for BOLT is shown as a summary or as JSON";
        return Err(Failure::new(message, "`pgokit merge-fdata` prints the profile itself"));
    }
    let mut warnings = Warnings::default();
    let profile = merge::read(stream, path, &mut |warning| warnings.print(&warning))?;
    let mut functions = profile.totals();
    let total_count = functions.iter().fold(0, |sum, it| it.count.saturating_add(sum));
    let summary = Summary { functions: functions.len(), total_count };
    if args.has_filter() && !args.all_functions {
        functions.retain(|it| args.naming().matches(&it.name, args.function.as_deref()));
    }
    if args.topn > 0 {
        functions.truncate(args.topn);
    } else if format == ShowFormat::Text && !args.all_functions && !args.has_filter() {
        functions.truncate(LISTED);
    }
    if format == ShowFormat::Text {
        return files::write(&args.output, |out| text(&profile, &summary, &functions, args, out));
    }
    let function = |FunctionTotal { name, count, calls }| Function {
        name: args.naming().json(Some(&name)),
        count,
        calls,
    };
    let json = Json {
        kind: "bolt",
        format: if profile.is_yaml() { "yaml" } else { "fdata" },
        counted: if profile.has_branches() { "branches" } else { "samples" },
        events: String::from_utf8_lossy(&profile.events()).into_owned(),
        summary,
        functions: Streamed::new(functions.into_iter().map(function)),
    };
    files::write_json(&args.output, &json)
}

fn text(
    profile: &Merged,
    summary: &Summary,
    functions: &[FunctionTotal],
    args: &Args,
    out: &mut dyn Write,
) -> io::Result<()> {
    writeln!(out, "Profile for BOLT: {}", profile.kind())?;
    if let events @ [_, ..] = &profile.events()[..] {
        writeln!(out, "Events: {}", String::from_utf8_lossy(events))?;
    }
    let counted = if profile.has_branches() { "branches within functions" } else { "samples" };
    writeln!(out, "Total functions: {}", summary.functions)?;
    writeln!(out, "Total {counted}: {}", summary.total_count)?;
    writeln!(out, "Functions shown: {}", functions.len())?;
    for FunctionTotal { name, count, calls } in functions {
        write!(out, "  ")?;
        out.write_all(&args.naming().shown(name))?;
        match calls {
            Some(calls) => writeln!(out, ", branches = {count}, calls = {calls}")?,
            None => writeln!(out, ", samples = {count}")?,
        }
    }
    Ok(())
}
