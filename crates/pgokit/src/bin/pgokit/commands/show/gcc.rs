//! `show` for GCC's profiles. They have no names, so a function goes by its object and its ident.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::io::{self, Write};
use std::path::Path;

use pgokit_base::input::Stream;
use pgokit_base::inputs::Input;
use pgokit_gcov::{self as gcov, Profile, Values, folder};
use serde::Serialize;

use super::{Args, ShowFormat};
use crate::output::diagnostics::{self, Failure};
use crate::output::files;

/// How many functions the text lists unless a flag says otherwise.
const LISTED: usize = 10;

/// These fields are a promise; docs/gcc.md lists them.
#[derive(Serialize)]
struct Json<'a> {
    kind: &'static str,
    summary: Summary,
    objects: Vec<Object<'a>>,
    functions: Vec<Function<'a>>,
}

#[derive(Serialize)]
struct Summary {
    objects: usize,
    functions: usize,
    total_count: u128,
    max_count: i64,
}

#[derive(Serialize)]
struct Object<'a> {
    name: Cow<'a, str>,
    compiler: String,
    runs: Option<u32>,
    sum_max: Option<u32>,
    functions: usize,
    total_count: u128,
}

#[derive(Serialize)]
struct Function<'a> {
    object: Cow<'a, str>,
    ident: u32,
    line_checksum: u32,
    cfg_checksum: u32,
    total_count: u128,
    max_count: i64,
    counters: Vec<Counters<'a>>,
}

#[derive(Serialize)]
struct Counters<'a> {
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    counts: Option<&'a [i64]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    sites: Option<Vec<Site<'a>>>,
}

#[derive(Serialize)]
struct Site<'a> {
    total: u64,
    /// Each value, and its count.
    values: &'a [(i64, i64)],
}

/// Whether `path` is a folder that holds any.
pub(super) fn is_folder(path: &Path) -> bool {
    let members = || folder::members(&[Input::new(path)], Path::new(""));
    path.is_dir() && members().is_ok_and(|members| !members.is_empty())
}

pub(super) fn run_on_folder(path: &Path, format: ShowFormat, args: &Args) -> Result<(), Failure> {
    let profile = folder::read(&[path.to_owned()], &mut diagnostics::printer());
    show(&profile.map_err(|error| Failure::of(&*error))?, format, args)
}

pub(super) fn run(
    path: &Path,
    stream: Stream,
    format: ShowFormat,
    args: &Args,
) -> Result<(), Failure> {
    let content = stream.read_whole().map_err(|error| Failure::reading(path, error))?;
    let profile = folder::parse(&content, path.file_name().unwrap_or_default().as_ref());
    show(&profile.map_err(|error| Failure::reading(path, error))?, format, args)
}

fn show(profile: &Profile, format: ShowFormat, args: &Args) -> Result<(), Failure> {
    if format == ShowFormat::Yaml || args.text {
        let message = "a profile of GCC's is shown as a summary or as JSON";
        return Err(Failure::new(message, "pass --all-functions --counts, or --format json"));
    }
    let mut json = Json::of(profile);
    let functions = &mut json.functions;
    if let Some(wanted) = args.function.as_deref().filter(|_| !args.all_functions) {
        functions.retain(|it| it.object.contains(wanted) || it.ident.to_string() == wanted);
    }
    let is_below = |it: &Function| it.max_count.max(0).cast_unsigned() < args.value_cutoff;
    functions.retain(|it| {
        is_below(it) == args.list_below_cutoff && (!args.covered || it.total_count > 0)
    });
    let is_chosen =
        args.all_functions || args.has_filter() || args.covered || args.list_below_cutoff;
    if args.topn > 0 || format == ShowFormat::Text && !is_chosen {
        functions.sort_by_key(|it| Reverse(it.max_count));
        functions.truncate(if args.topn > 0 { args.topn } else { LISTED });
    }
    match format {
        ShowFormat::Json => files::write_json(&args.output, &json),
        _ => files::write(&args.output, |out| text(&json, args.counts, out)),
    }
}

impl<'a> Json<'a> {
    fn of(profile: &'a Profile) -> Self {
        let (mut objects, mut functions) = (Vec::new(), Vec::new());
        for (name, unit) in &profile.units {
            objects.push(Object {
                name: name.to_string_lossy(),
                compiler: unit.version.to_string(),
                runs: unit.summary.map(|it| it.runs),
                sum_max: unit.summary.map(|it| it.sum_max),
                functions: unit.counted().count(),
                total_count: unit.total(),
            });
            functions.extend(unit.counted().map(|function| Function::of(name, function)));
        }
        let summary = Summary {
            objects: objects.len(),
            functions: functions.len(),
            total_count: objects.iter().map(|it| it.total_count).sum(),
            max_count: functions.iter().map(|it| it.max_count).max().unwrap_or(0),
        };
        Self { kind: "gcc", summary, objects, functions }
    }
}

impl<'a> Function<'a> {
    fn of(object: &'a Path, function: &'a gcov::Function) -> Self {
        let site = |it: &'a gcov::Site| Site { total: it.total.unsigned_abs(), values: &it.values };
        let counters = function.counters.iter().filter(|it| !it.values.is_empty()).map(|it| {
            let (counts, sites) = match &it.values {
                Values::Plain(counts) => (Some(&counts[..]), None),
                Values::Sites(sites) => (None, Some(sites.iter().map(site).collect())),
            };
            Counters { kind: it.kind.name(), counts, sites }
        });
        Self {
            object: object.to_string_lossy(),
            ident: function.ident,
            line_checksum: function.line_checksum,
            cfg_checksum: function.cfg_checksum,
            total_count: function.total(),
            max_count: function.max(),
            counters: counters.collect(),
        }
    }
}

fn text(json: &Json, with_counters: bool, out: &mut dyn Write) -> io::Result<()> {
    let mut compilers = Vec::from_iter(json.objects.iter().map(|it| &*it.compiler));
    compilers.sort_unstable();
    compilers.dedup();
    writeln!(out, "Profile for GCC, from {}", compilers.join(" and "))?;
    writeln!(out, "Total objects: {}", json.summary.objects)?;
    writeln!(out, "Total functions: {}", json.summary.functions)?;
    writeln!(out, "Total count: {}", json.summary.total_count)?;
    writeln!(out, "Maximum count: {}", json.summary.max_count)?;
    if let Some(runs) = json.objects.iter().filter_map(|it| it.runs).max() {
        writeln!(out, "Runs: {runs}")?;
    }
    writeln!(out, "Functions shown: {}", json.functions.len())?;
    for Function { object, ident, total_count, max_count, counters, .. } in &json.functions {
        writeln!(out, "  {object}, function {ident}: total = {total_count}, max = {max_count}")?;
        for Counters { kind, counts, sites } in counters.iter().filter(|_| with_counters) {
            counts.iter().try_for_each(|counts| writeln!(out, "    {kind}: {counts:?}"))?;
            for Site { total, values } in sites.iter().flatten() {
                let values = values.iter().map(|(value, count)| format!("{value}: {count}"));
                writeln!(
                    out,
                    "    {kind}: total = {total}, [{}]",
                    Vec::from_iter(values).join(", ")
                )?;
            }
        }
    }
    Ok(())
}
