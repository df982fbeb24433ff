//! Compiles a crate of the plain or of the optimised build.

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;
use std::process::Command;

use pgokit_base::symbol::Symbol;
use pgokit_profdata::Profile;

use super::Error;
use super::rustc_args::RustcArgs;
use crate::bolt_link::{BoltLink, RustcLink};
use crate::build_mode::Application;
use crate::lookups;
use crate::process::exit_code;
use crate::remarks::rustc::Recorder;
use crate::shapes::dump;
use crate::shapes::outlines::{self, Printing};

/// Refuses the user's own profile flags, which would apply beside or in place of pgokit's.
pub(super) fn check(args: &RustcArgs) -> Result<(), Error> {
    let flags = ["-Cprofile-use", "-Cprofile-generate", "-Cinstrument-coverage"];
    match flags.into_iter().find(|flag| args.is_on(flag)) {
        Some(flag) => Err(Error::refused(
            flag,
            "is among the rustflags, and `pgokit optimize` adds the profile flags itself",
            "remove it",
        )),
        None => Ok(()),
    }
}

/// Runs `command`, which has no arguments of rustc's yet, with those and the profile.
pub(super) fn compile(
    application: &Application,
    arguments: &[OsString],
    args: &RustcArgs,
    llvm_release: Option<u32>,
    mut command: Command,
) -> Result<u8, Error> {
    command.args(linking(application.for_bolt.as_ref(), arguments, args)?);
    let mut flag = OsString::from("-Cprofile-use=");
    flag.push(&application.profile);
    command.arg(flag).args(lookups::LLVM_OPTIONS.map(|option| format!("-Cllvm-args={option}")));
    let recorder = application.remarks.as_ref().map(|folder| {
        let has_lines = !matches!(args.last("-Cdebuginfo"), None | Some("0" | "none"));
        if args.last("-Csymbol-mangling-version").is_none()
            && has_legacy_symbols(&application.profile)
        {
            // Once it takes unstable flags, rustc mangles in another way by default.
            command.args(["-Zunstable-options", "-Csymbol-mangling-version=legacy"]);
        }
        Recorder::start(folder, has_lines, args.has_lto(), &mut command)
    });
    let recorder = recorder.transpose();
    let given = args.all("-Cllvm-args").flat_map(str::split_whitespace);
    // Its threads would mingle their modules on standard error.
    let release = llvm_release.filter(|&release| release >= dump::FOLDER_RELEASE);
    let printing = Printing::start(application, release, given);
    for option in printing.iter().flat_map(Printing::options) {
        command.arg(OsString::from_iter(["-Cllvm-args=".into(), option]));
    }
    let status = recorder.and_then(|recorder| {
        let mut compile = |messages: &mut dyn Write| {
            lookups::record(&mut command, &application.reports, messages)
        };
        outlines::around(printing, |messages| match recorder {
            Some(recorder) => recorder.run(messages, compile),
            None => compile(messages),
        })
    });
    status
        .map(exit_code)
        .map_err(|cause| Error::Run { program: command.get_program().into(), cause })
}

fn has_legacy_symbols(profile: &Path) -> bool {
    let is_legacy =
        |name| str::from_utf8(name).is_ok_and(|it| Symbol::split(it).legacy().is_some());
    let profile = Profile::read(profile).ok();
    profile.iter().flat_map(Profile::functions).any(|function| is_legacy(function.name()))
}

/// `arguments`, changed for BOLT if they link a program or a shared library.
pub(super) fn linking(
    for_bolt: Option<&BoltLink>,
    arguments: &[OsString],
    args: &RustcArgs,
) -> Result<Vec<OsString>, Error> {
    let Some(bolt) = for_bolt.filter(|_| args.is_final()) else { return Ok(arguments.to_vec()) };
    let link = RustcLink {
        strips: args.last("-Cstrip") == Some("symbols"),
        through_compiler: args.links_through_compiler(),
    };
    bolt.for_rustc(&link, arguments).map_err(Error::file(&bolt.notes))
}
