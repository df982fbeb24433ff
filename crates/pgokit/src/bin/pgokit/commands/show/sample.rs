//! `show --sample`, in the words of llvm-profdata.

use std::io::{self, Write};
use std::path::Path;

use pgokit_profdata::NameHash;
use pgokit_sampleprof::{Format, Function, Location, Name, NameId, Profile, Samples, Target};

use super::{Args, ShowFormat, sample_json, text};
use crate::output::columns::{Columns, percent};
use crate::output::diagnostics::{self, Failure};
use crate::output::files;
use crate::output::naming::Naming;

const HOT_FUNCTIONS: Columns<4> = Columns([
    ("Total sample (%)", 1),
    ("Max sample", 24),
    ("Entry sample", 42),
    ("Function name", 58),
]);

pub(super) fn run(
    path: &Path,
    read: impl FnOnce() -> Result<Profile, Failure>,
    format: ShowFormat,
    args: &Args,
) -> Result<(), Failure> {
    if format == ShowFormat::Yaml {
        let message = "YAML output is not supported for sample profiles";
        return Err(Failure::new(message, "use --format json"));
    }
    let profile = read()?;
    if args.show_sec_info_only {
        return files::write(&args.output, |out| sections(&profile, out));
    }
    if args.hotness.is_given() {
        diagnostics::warning(
            "--profile-summary-cutoff-hot and --profile-summary-hot-count are ignored by \
             show --sample, whose hot functions are always those of 99% of the counts",
        );
    }
    let (naming, filter) = (args.naming(), args.function.as_deref());
    let filter = filter.filter(|_| args.has_filter() && !args.all_functions);
    let functions = match filter {
        Some(filter) => select(&profile, naming, filter),
        None => profile.functions.iter().collect(),
    };
    let missing = filter.filter(|_| functions.is_empty());
    if let Some(filter) = missing {
        diagnostics::warning(format_args!("{}: no function is named {filter}", path.display()));
        diagnostics::note("give the whole name; an inlined function is shown within its caller");
    }
    files::write(&args.output, |out| {
        if format == ShowFormat::Json {
            sample_json::write(&profile, &functions, naming, out)?;
        }
        let mut printer = Printer { profile: &profile, naming, out };
        if format == ShowFormat::Text {
            functions.iter().try_for_each(|function| printer.function(function))?;
            if missing.is_some() {
                printer.function(&Function { context: [].into(), samples: Samples::default() })?;
            }
        }
        if args.show_prof_sym_list {
            printer.symbols()?;
        }
        if args.detailed_summary {
            printer.summary()?;
        }
        if args.hot_func_list || args.topn > 0 {
            printer.hot_functions(if args.topn > 0 { args.topn } else { usize::MAX })?;
        }
        Ok(())
    })
}

/// A name selects every context of its function, and a context only itself.
fn select<'a>(profile: &'a Profile, naming: Naming, filter: &str) -> Vec<&'a Function> {
    let hash = Name::Hash(NameHash::of(filter.as_bytes()));
    let context = filter.strip_prefix('[').and_then(|it| it.strip_suffix(']')).unwrap_or(filter);
    let is_named = |function: &Function| {
        let name = profile.names.get(function.name());
        let symbol = name.bytes();
        // A demangled name may be given without its parameters.
        let is_shown = |rest: &[u8]| rest.is_empty() || naming.demangle && rest.starts_with(b"(");
        name == hash
            || *symbol == *filter.as_bytes()
            || naming.shown(&symbol).strip_prefix(filter.as_bytes()).is_some_and(is_shown)
    };
    let is_context = |function: &Function| {
        profile.context_text(&function.context) == context.as_bytes()
            || naming.context(&profile.names, &function.context) == context.as_bytes()
    };
    let is_wanted = |it: &&Function| is_named(it) || profile.traits.contexts && is_context(it);
    profile.functions.iter().filter(is_wanted).collect()
}

fn sections(profile: &Profile, out: &mut dyn Write) -> io::Result<()> {
    if profile.format != Some(Format::Extensible) {
        diagnostics::warning(
            "-show-sec-info-only is only supported for sample profile in extbinary format and is \
             ignored for other formats.",
        );
        return Ok(());
    }
    let (mut total, mut end) = (0, 0);
    for section in &profile.sections {
        let (name, flags) = (section.name(), section.flag_words().join(","));
        let (offset, size) = (u128::from(section.offset), u128::from(section.size));
        writeln!(out, "{name} - Offset: {offset}, Size: {size}, Flags: {{{flags}}}")?;
        (total, end) = (total + size, end.max(offset + size));
    }
    let header = profile.sections.first().map_or(0, |section| section.offset);
    writeln!(out, "Header Size: {header}\nTotal Sections Size: {total}\nFile Size: {end}")
}

struct Printer<'a> {
    profile: &'a Profile,
    naming: Naming,
    out: &'a mut dyn Write,
}

impl Printer<'_> {
    fn name(&mut self, name: NameId) -> io::Result<()> {
        self.out.write_all(&self.naming.shown(&self.profile.names.get(name).bytes()))
    }

    fn function(&mut self, function: &Function) -> io::Result<()> {
        write!(self.out, "Function: ")?;
        self.out.write_all(&self.naming.context(&self.profile.names, &function.context))?;
        self.copy(&function.samples, "")
    }

    fn copy(&mut self, samples: &Samples, indent: &str) -> io::Result<()> {
        let Samples { total, head, checksum, lines, inlined, .. } = samples;
        write!(self.out, ": ")?;
        if *checksum != 0 {
            writeln!(self.out, "CFG checksum {checksum}")?;
        }
        writeln!(self.out, "{total}, {head}, {} sampled lines", lines.len())?;
        if lines.is_empty() {
            writeln!(self.out, "{indent}No samples collected in the function's body")?;
        } else {
            self.body(samples, indent)?;
        }
        if inlined.is_empty() {
            return writeln!(self.out, "{indent}No inlined callsites in this function");
        }
        writeln!(self.out, "{indent}Samples collected in inlined callsites {{")?;
        let deeper = format!("{indent}    ");
        for calls in inlined.chunk_by(|a, b| a.at == b.at) {
            for call in calls {
                write!(self.out, "{indent}  {}: inlined callee: ", call.at)?;
                self.name(call.name)?;
                self.copy(&call.samples, &deeper)?;
            }
            self.vtables(samples, calls[0].at, indent)?;
        }
        writeln!(self.out, "{indent}}}")
    }

    fn body(&mut self, samples: &Samples, indent: &str) -> io::Result<()> {
        writeln!(self.out, "{indent}Samples collected in the function's body {{")?;
        for line in &samples.lines {
            write!(self.out, "{indent}  {}: {}", line.at, line.count)?;
            for (nth, call) in samples.calls_at(line.at).iter().enumerate() {
                write!(self.out, "{}", if nth == 0 { ", calls: " } else { " " })?;
                self.target(call)?;
            }
            writeln!(self.out)?;
            self.vtables(samples, line.at, indent)?;
        }
        writeln!(self.out, "{indent}}}")
    }

    fn target(&mut self, target: &Target) -> io::Result<()> {
        self.name(target.name)?;
        write!(self.out, ":{}", target.count)
    }

    fn vtables(&mut self, samples: &Samples, at: Location, indent: &str) -> io::Result<()> {
        let vtables = samples.vtables_at(at);
        if vtables.is_empty() {
            return Ok(());
        }
        write!(self.out, "{indent}  {at}: vtables: ")?;
        for vtable in vtables {
            self.target(vtable)?;
            write!(self.out, " ")?;
        }
        writeln!(self.out)
    }

    fn symbols(&mut self) -> io::Result<()> {
        writeln!(self.out, "======== Dump profile symbol list ========")?;
        self.profile.symbols.iter().try_for_each(|symbol| {
            self.out.write_all(&self.naming.shown(symbol))?;
            writeln!(self.out)
        })
    }

    fn summary(&mut self) -> io::Result<()> {
        let summary = self.profile.summary();
        writeln!(self.out, "Total functions: {}", summary.functions)?;
        writeln!(self.out, "Maximum function count: {}", summary.max_function_count)?;
        // LLVM keeps this figure only for instrumentation, but prints it for samples too.
        writeln!(self.out, "Maximum internal block count: 0")?;
        writeln!(self.out, "Total number of blocks: {}", summary.lines)?;
        writeln!(self.out, "Total count: {}", summary.total_count)?;
        text::percentiles(&summary.percentiles, summary.lines, self.out)
    }

    fn hot_functions(&mut self, limit: usize) -> io::Result<()> {
        let (all, hot) = (&self.profile.functions, self.profile.hot_functions());
        let total: u128 = all.iter().map(|it| u128::from(it.samples.total)).sum();
        let hot_total: u128 = hot.functions.iter().map(|it| u128::from(it.0.samples.total)).sum();
        let (number, whole) = (hot.functions.len(), total.max(1) as f64);
        writeln!(
            self.out,
            "{number} out of {} functions with profile ({}) are considered hot functions \
             (max sample >= {}).",
            all.len(),
            percent((!all.is_empty()).then(|| number as f64 / all.len() as f64), 2),
            hot.threshold,
        )?;
        writeln!(
            self.out,
            "{hot_total} out of {total} profile counts ({}) are from hot functions.",
            percent(Some(hot_total as f64 / whole), 2),
        )?;
        HOT_FUNCTIONS.heading(self.out)?;
        for (Function { context, samples }, max) in hot.functions.into_iter().take(limit) {
            let cells = [
                format!("{} ({:.2}%)", samples.total, samples.total as f64 * 100.0 / whole).into(),
                max.to_string().into(),
                self.profile.entries(samples).to_string().into(),
                self.naming.context(&self.profile.names, context),
            ];
            HOT_FUNCTIONS.row(cells, self.out)?;
        }
        Ok(())
    }
}
