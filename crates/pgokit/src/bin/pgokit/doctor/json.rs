//! The report as JSON. These fields are a promise; docs/json.md lists them.

use std::path::Path;

use pgokit_workflow::survey::{Bolt, Compiler, Kind, Missing, Survey, Tool};
use serde_json::{Value, json};

pub(super) fn report(survey: &Survey) -> Value {
    let tool = |tool: &Tool| json!({ "path": path(&tool.path), "version": tool.version });
    let perf = |perf: &Tool| {
        let mut fields = tool(perf);
        fields["branch_sampling"] = survey.branch_sampling.into();
        fields
    };
    json!({
        "compilers": survey.compilers.iter().map(compiler).collect::<Value>(),
        "llvm_bolt": survey.bolts.iter().map(bolt).collect::<Value>(),
        "cargo": survey.cargo.as_ref().map(tool),
        "perf": survey.perf.as_ref().map(perf),
        "java": survey.java.as_ref().map(tool),
        "optimize": {
            "clang": survey.chosen(Kind::Clang).map(|clang| path(&clang.path)),
            "llvm_bolt": survey.chosen_bolt.as_deref().map(path),
        },
        "missing": survey.missing().iter().map(missing).collect::<Value>(),
    })
}

fn compiler(compiler: &Compiler) -> Value {
    let can = compiler.abilities.as_ref().ok();
    json!({
        "kind": compiler.kind.name(),
        "path": path(&compiler.path),
        "version": compiler.version,
        "problem": compiler.abilities.as_ref().err(),
        "llvm": can.and_then(|can| can.llvm),
        "raw_version": can.and_then(|can| can.raw_version),
        "indexed_version": can.and_then(|can| can.indexed_version),
        "runtime": can.is_some_and(|can| can.runtime.is_ok()),
        "runtime_problem": can.and_then(|can| can.runtime.as_ref().err()),
        "sampling": can.is_some_and(|can| can.sampling.is_ok()),
        "sampling_problem": can.and_then(|can| can.sampling.as_ref().err()),
    })
}

fn bolt(bolt: &Bolt) -> Value {
    json!({ "path": path(&bolt.path), "llvm": bolt.llvm, "runtime": bolt.runtime.as_deref().map(path) })
}

fn missing(missing: &Missing) -> Value {
    json!({
        "name": missing.name,
        "path": missing.path.as_deref().map(path),
        "needed_for": missing.needed_for,
        "remedy": missing.remedy,
    })
}

/// serde refuses a path that is not UTF-8.
fn path(path: &Path) -> Value {
    path.to_string_lossy().into()
}
