//! Stands in front of rustc and rustdoc, and treats the crates built for the target.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;
use std::process::Command;

use super::convert::{Converter, Recipe};
use super::crate_store::CrateStore;
use super::linker::{self, Request};
use super::rustc_args::RustcArgs;
use super::shapes::Recording;
use super::shims::{STAMP_VARIABLE, Settings, Shims};
use super::workers::Workers;
use super::{Error, apply, flags, runtime};
use crate::build_mode::BuildMode;
use crate::instrumentation::Instrumentation;
use crate::process;

/// `arguments` start with the compiler to run.
pub(super) fn rustc(shims: &Shims, arguments: &[OsString], workers: &Workers) -> Result<u8, Error> {
    let settings = &shims.settings;
    let mut command = match (&settings.wrapper, arguments.first()) {
        (Some(wrapper), _) => Command::new(wrapper),
        (None, first) => Command::new(first.map_or("rustc".as_ref(), OsString::as_os_str)),
    };
    let rest = arguments.get(settings.wrapper.is_none().into()..).unwrap_or_default();

    let args = RustcArgs::parse(arguments);
    if !settings.treats(&args) {
        return Ok(process::become_program(command.args(rest))?);
    }

    let status = match &settings.build_mode {
        BuildMode::Plain => {
            apply::check(&args)?;
            process::wait_for(command.args(rest))?
        }
        BuildMode::ForBolt(bolt) => {
            apply::check(&args)?;
            process::wait_for(command.args(apply::linking(Some(bolt), rest, &args)?))?
        }
        BuildMode::Apply(application) => {
            apply::check(&args)?;
            apply::compile(application, rest, &args, settings.llvm_release, command)?
        }
        BuildMode::Sample(sampled) => {
            apply::check(&args)?;
            super::sampled::compile(sampled, rest, &args, command)?
        }
        BuildMode::Instrument(instrumentation) => {
            instrument(shims, instrumentation, &args, command.args(rest))?;
            compile_instrumented(settings, &args, &mut command, workers)?
        }
    };
    if status == 0 {
        depend_on_stamp(settings, &args)?;
    }
    Ok(status)
}

fn compile_instrumented(
    settings: &Settings,
    args: &RustcArgs,
    command: &mut Command,
    workers: &Workers,
) -> Result<u8, Error> {
    let recipe = Recipe::of(settings, args);
    if settings.sampler.is_some() {
        CrateStore::create(args.out_dir(), &args.stem(), &recipe)?;
    }
    let recording = Recording::start(settings, args, command);
    let status = process::wait_for(command)?;
    let messages = linker::messages_file(args);
    show(&fs::read_to_string(&messages).unwrap_or_default());
    // There is one only after a sampled link.
    let _ = fs::remove_file(messages);
    if status != 0 {
        return Ok(status);
    }
    // No linker runs for a static library.
    if let Some(sampler) = &settings.sampler
        && args.lists("--crate-type", "staticlib")
        && args.lists("--emit", "link")
        && !args.is_on("--test")
    {
        let path = args.out_dir().join(format!("lib{}.a", args.stem()));
        let converter = Converter::new(sampler, &recipe)?;
        converter.static_library(&path, &recipe, &args.crate_folders(), workers)?;
        show(&converter.into_messages());
    }
    recording.into_iter().for_each(Recording::finish);
    Ok(0)
}

/// Cargo shows what a compiler prints. If that fails, there is nobody to tell.
fn show(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

/// rustdoc compiles and links doctests without Cargo's wrapper, but passes `-C` flags on.
pub(super) fn rustdoc(shims: &Shims, arguments: &[OsString]) -> Result<u8, Error> {
    let settings = &shims.settings;
    let mut command = Command::new(settings.rustdoc.as_deref().unwrap_or("rustdoc".as_ref()));
    command.args(arguments);
    let args = RustcArgs::parse(arguments);
    let libraries = args.all("--extern").filter_map(|library| library.split_once('='));
    let mut folders = libraries.filter_map(|(_, path)| Path::new(path).parent());
    if let BuildMode::Instrument(instrumentation) = &settings.build_mode
        && args.is_on("--test")
        && args.last("--target").is_some()
        && folders.any(|folder| settings.is_for_target(folder))
    {
        instrument(shims, instrumentation, &args, &mut command)?;
    }
    Ok(process::become_program(&mut command)?)
}

fn instrument(
    shims: &Shims,
    instrumentation: &Instrumentation,
    args: &RustcArgs,
    command: &mut Command,
) -> Result<(), Error> {
    command.args(flags::additions(instrumentation, args)?);
    let links = args.is_final() && args.supports_runtime();
    let runtime = links.then(|| runtime::object(instrumentation, args, shims.folder()));
    if let Some(Err(cause)) = &runtime {
        show(&format!("warning: {}: {cause}\n", crate::runtime::MISSING));
    }
    let runtime = runtime.and_then(Result::ok);
    if runtime.is_some() || shims.settings.sampler.is_some() && args.is_final() {
        let request = Request::of(&shims.settings, args, runtime);
        let mut flag = OsString::from("-Clinker=");
        flag.push(shims.linker(request.linker())?);
        request.send(command.arg(flag));
    }
    Ok(())
}

/// Cargo does not see the flags that a wrapper adds, but it does rebuild a crate when a variable
/// named in its dependency file changes.
fn depend_on_stamp(settings: &Settings, args: &RustcArgs) -> Result<(), Error> {
    if !args.lists("--emit", "dep-info") {
        return Ok(());
    }
    let path = args.out_dir().join(format!("{}.d", args.stem()));
    let line = format!("\n# env-dep:{STAMP_VARIABLE}={}\n", settings.stamp);
    let file = File::options().append(true).open(&path);
    file.and_then(|mut file| file.write_all(line.as_bytes())).map_err(Error::file(&path))
}
