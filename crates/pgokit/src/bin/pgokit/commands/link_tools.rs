//! `pgokit link-tools`.

use std::env::consts::EXE_SUFFIX;
use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::flags::tool_names::TOOL_NAMES;
use crate::output::diagnostics::Failure;
use crate::output::files;

const EXAMPLES: &str = "\
Example:
  pgokit link-tools ~/.local/pgokit";

/// Make links through which pgokit stands in for LLVM's tools
///
/// The links are named llvm-profdata, llvm-profgen, perf2bolt and merge-fdata. When pgokit is
/// called by a name that contains one of those, it behaves as that tool. A file in DIR that is not
/// a link to pgokit is never replaced.
///
/// See docs/compatibility.md.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The folder for the links, which is made if it does not exist
    dir: PathBuf,
}

pub(crate) fn run(args: &Args) -> Result<(), Failure> {
    let failed = |path: &Path, error: io::Error| {
        Failure::new(
            format!("{}: {error}", path.display()),
            "choose a folder that you can write to",
        )
    };
    let program = std::env::current_exe().map_err(|error| {
        Failure::new(format!("cannot find pgokit's own path: {error}"), "make the links with ln -s")
    })?;
    fs::create_dir_all(&args.dir).map_err(|error| failed(&args.dir, error))?;

    let links = TOOL_NAMES.map(|name| args.dir.join(format!("{name}{EXE_SUFFIX}")));
    let is_ours =
        |link: &Path| fs::read_link(link).is_ok_and(|to| to.file_name() == program.file_name());
    if let Some(other) = links.iter().find(|link| link.symlink_metadata().is_ok() && !is_ours(link))
    {
        let message = format!("{} exists, and is not a link to pgokit", other.display());
        return Err(Failure::new(message, "remove it, or choose another folder"));
    }
    for link in &links {
        if is_ours(link) {
            fs::remove_file(link).map_err(|error| failed(link, error))?;
        }
        make_link(&program, link).map_err(|error| failed(link, error))?;
    }
    files::write("-".as_ref(), |out| {
        links
            .iter()
            .try_for_each(|link| writeln!(out, "{} -> {}", link.display(), program.display()))
    })
}

fn make_link(program: &Path, link: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(program, link);
    #[cfg(not(unix))]
    return fs::hard_link(program, link);
}
