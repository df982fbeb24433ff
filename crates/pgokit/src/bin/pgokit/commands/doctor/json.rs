//! The report as JSON. These fields are a promise; docs/json.md lists them.

use std::borrow::Cow;
use std::path::Path;

use pgokit_workflow::survey::{self, Kind, Survey};
use serde::Serialize;

/// serde refuses a path that is not UTF-8.
type PathText<'a> = Cow<'a, str>;

#[derive(Serialize)]
pub(super) struct Report<'a> {
    compilers: Vec<Compiler<'a>>,
    llvm_bolt: Vec<Bolt<'a>>,
    cargo: Option<Tool<'a>>,
    perf: Option<Tool<'a>>,
    java: Option<Tool<'a>>,
    optimize: Chosen<'a>,
    missing: Vec<Missing<'a>>,
}

#[derive(Serialize)]
struct Compiler<'a> {
    kind: &'static str,
    path: PathText<'a>,
    version: Option<&'a String>,
    problem: Option<&'a String>,
    llvm: Option<u32>,
    raw_version: Option<u32>,
    indexed_version: Option<u32>,
    runtime: bool,
    runtime_problem: Option<&'a String>,
    sampling: bool,
    sampling_problem: Option<&'a String>,
}

#[derive(Serialize)]
struct Bolt<'a> {
    path: PathText<'a>,
    llvm: Option<u32>,
    runtime: Option<PathText<'a>>,
}

#[derive(Serialize)]
struct Tool<'a> {
    path: PathText<'a>,
    version: &'a str,
    /// Only perf has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    branch_sampling: Option<bool>,
}

#[derive(Serialize)]
struct Chosen<'a> {
    c_compiler: Option<PathText<'a>>,
    /// The same, unless it is GCC.
    clang: Option<PathText<'a>>,
    llvm_bolt: Option<PathText<'a>>,
}

#[derive(Serialize)]
struct Missing<'a> {
    name: &'static str,
    path: Option<PathText<'a>>,
    needed_for: &'static str,
    remedy: &'a str,
}

pub(super) fn report<'a>(survey: &'a Survey, missing: &'a [survey::Missing]) -> Report<'a> {
    let tool = |tool: &'a Option<survey::Tool>, branch_sampling| {
        let survey::Tool { path, version } = tool.as_ref()?;
        Some(Tool { path: path.to_string_lossy(), version, branch_sampling })
    };
    let bolts = survey.bolts.iter().map(|bolt| Bolt {
        path: bolt.path.to_string_lossy(),
        llvm: bolt.llvm,
        runtime: bolt.runtime.as_deref().map(Path::to_string_lossy),
    });
    let missing = missing.iter().map(|item| Missing {
        name: item.name,
        path: item.path.as_deref().map(Path::to_string_lossy),
        needed_for: item.needed_for,
        remedy: &item.remedy,
    });
    let chosen = survey.c_compiler();
    Report {
        compilers: survey.compilers.iter().map(compiler).collect(),
        llvm_bolt: bolts.collect(),
        cargo: tool(&survey.cargo, None),
        perf: tool(&survey.perf, Some(survey.branch_sampling)),
        java: tool(&survey.java, None),
        optimize: Chosen {
            c_compiler: chosen.map(|it| it.path.to_string_lossy()),
            clang: chosen.filter(|it| it.kind == Kind::Clang).map(|it| it.path.to_string_lossy()),
            llvm_bolt: survey.chosen_bolt.as_deref().map(Path::to_string_lossy),
        },
        missing: missing.collect(),
    }
}

fn compiler(compiler: &survey::Compiler) -> Compiler<'_> {
    let can = compiler.abilities.as_ref().ok();
    Compiler {
        kind: compiler.kind.name(),
        path: compiler.path.to_string_lossy(),
        version: compiler.version.as_ref(),
        problem: compiler.abilities.as_ref().err(),
        llvm: can.and_then(|can| can.llvm),
        raw_version: can.and_then(|can| can.raw_version),
        indexed_version: can.and_then(|can| can.indexed_version),
        runtime: can.is_some_and(|can| can.runtime.is_ok()),
        runtime_problem: can.and_then(|can| can.runtime.as_ref().err()),
        sampling: can.is_some_and(|can| can.sampling.is_ok()),
        sampling_problem: can.and_then(|can| can.sampling.as_ref().err()),
    }
}
