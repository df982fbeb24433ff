//! The report for people.

use std::io::{self, Write};
use std::path::Path;

use pgokit_workflow::survey::{Compiler, Kind, Survey};

pub(super) fn write(out: &mut dyn Write, survey: &Survey) -> io::Result<()> {
    writeln!(out, "Compilers")?;
    if survey.compilers.is_empty() {
        writeln!(out, "  none")?;
    }
    survey.compilers.iter().try_for_each(|found| compiler(out, found))?;
    tools(out, survey)?;

    writeln!(out, "\npgokit optimize will use")?;
    writeln!(out, "  C compiler: {}", or_none(survey.c_compiler().map(|it| &*it.path)))?;
    writeln!(out, "  llvm-bolt: {}", or_none(survey.chosen_bolt.as_deref()))?;

    let missing = survey.missing();
    writeln!(out, "\n{}", if missing.is_empty() { "Nothing is missing." } else { "Missing" })?;
    missing.iter().try_for_each(|item| {
        let owner = item.path.as_ref().map(|path| format!(" of {}", path.display()));
        writeln!(out, "  {}{}", item.name, owner.unwrap_or_default())?;
        writeln!(out, "    needed for: {}\n    remedy: {}", item.needed_for, item.remedy)
    })
}

fn compiler(out: &mut dyn Write, compiler: &Compiler) -> io::Result<()> {
    let version = compiler.version.as_deref().unwrap_or("no version");
    writeln!(out, "  {}: {version}", compiler.path.display())?;
    let can = match &compiler.abilities {
        Ok(can) => can,
        Err(problem) => return writeln!(out, "    unusable: {problem}"),
    };
    let [llvm, raw, indexed] = [can.llvm, can.raw_version, can.indexed_version].map(number);
    match compiler.kind {
        Kind::Gcc => writeln!(out, "    writes and reads .gcda files"),
        _ => writeln!(
            out,
            "    LLVM {llvm}, writes raw version {raw}, reads indexed version {indexed}"
        ),
    }?;
    let checks =
        [("profile runtime links", &can.runtime), ("sampled instrumentation", &can.sampling)];
    checks.into_iter().try_for_each(|(label, outcome)| match outcome {
        Ok(()) => writeln!(out, "    {label}: yes"),
        Err(problem) => writeln!(out, "    {label}: no ({problem})"),
    })
}

fn tools(out: &mut dyn Write, survey: &Survey) -> io::Result<()> {
    writeln!(out, "\nTools")?;
    for (name, tool) in [("cargo", &survey.cargo), ("java", &survey.java), ("perf", &survey.perf)] {
        match tool {
            Some(tool) => writeln!(out, "  {}: {}", tool.path.display(), tool.version),
            None => writeln!(out, "  {name}: none that runs"),
        }?;
    }
    if survey.perf.is_some() {
        writeln!(
            out,
            "    samples branches: {}",
            if survey.branch_sampling { "yes" } else { "no" }
        )?;
    }
    if survey.bolts.is_empty() {
        writeln!(out, "  llvm-bolt: none that runs")?;
    }
    survey.bolts.iter().try_for_each(|bolt| {
        writeln!(out, "  {}: LLVM {}", bolt.path.display(), number(bolt.llvm))?;
        writeln!(out, "    instrumentation runtime: {}", or_none(bolt.runtime.as_deref()))
    })
}

fn number(number: Option<u32>) -> String {
    number.map_or_else(|| "unknown".into(), |number| number.to_string())
}

fn or_none(path: Option<&Path>) -> String {
    path.map_or_else(|| "none".into(), |path| path.display().to_string())
}
