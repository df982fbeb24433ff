//! Compiles a crate of the plain or of the optimised build.

use std::ffi::OsString;
use std::process::Command;

use super::Error;
use super::rustc_args::RustcArgs;
use crate::build_mode::{self, Application};
use crate::lookups;
use crate::process::exit_code;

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
    mut command: Command,
) -> Result<u8, Error> {
    if application.for_bolt.is_some() && args.is_final() {
        let (arguments, stripped) = for_bolt(arguments, args);
        if stripped {
            application.mark_stripped().map_err(Error::file(&application.reports))?;
        }
        command.args(arguments);
    } else {
        command.args(arguments);
    }
    let mut flag = OsString::from("-Cprofile-use=");
    flag.push(&application.profile);
    command.arg(flag).args(lookups::LLVM_OPTIONS.map(|option| format!("-Cllvm-args={option}")));
    let status = lookups::record(&mut command, &application.reports);
    status
        .map(exit_code)
        .map_err(|cause| Error::Run { program: command.get_program().into(), cause })
}

/// The arguments of a link that keeps symbols and relocations, and whether it would have stripped.
fn for_bolt(arguments: &[OsString], args: &RustcArgs) -> (Vec<OsString>, bool) {
    let mut words = arguments.to_vec();
    let mut stripped = false;
    for word in &mut words {
        if let Some(kept) = word.to_str().and_then(keeping_symbols) {
            (*word, stripped) = (kept.into(), true);
        }
    }
    if args.last("-Cstrip") == Some("symbols") {
        words.push("-Cstrip=debuginfo".into());
        stripped = true;
    }
    let prefix = if args.links_through_compiler() { "-Wl," } else { "" };
    words.push(format!("-Clink-arg={prefix}{}", build_mode::EMIT_RELOCATIONS).into());
    (words, stripped)
}

/// Rewrites `link-arg=-s` and `link-args=… -s …`, with or without a `-C` attached.
fn keeping_symbols(word: &str) -> Option<String> {
    let (before, after) = word.split_once("link-arg").or_else(|| word.split_once("link_arg"))?;
    let (plural, value) = after.split_once('=')?;
    let options: Vec<_> =
        value.split(' ').map(|option| (option, build_mode::keeping_symbols(option))).collect();
    options.iter().any(|(_, kept)| kept.is_some()).then(|| {
        let options = options.iter().map(|(option, kept)| kept.as_deref().unwrap_or(option));
        format!("{before}link-arg{plural}={}", options.collect::<Vec<_>>().join(" "))
    })
}
