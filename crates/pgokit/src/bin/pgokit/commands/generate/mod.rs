//! `pgokit generate`.

mod reference;

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use clap_complete::{Generator, Shell};
use clap_mangen::Man;

use crate::output::diagnostics::Failure;
use crate::output::files;

const COMPLETIONS: [(Shell, &str, &str); 3] = [
    (Shell::Bash, "bash-completion/completions", "pgokit"),
    (Shell::Zsh, "zsh/site-functions", "_pgokit"),
    (Shell::Fish, "fish/vendor_completions.d", "pgokit.fish"),
];

const EXAMPLES: &str = "\
Example:
  pgokit generate ~/.local/share";

/// Write manual pages, and completions for bash, zsh and fish
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// The data folder to write under
    #[arg(required_unless_present = "markdown")]
    dir: Option<PathBuf>,

    /// Write the help of every command to FILE, as one Markdown page
    #[arg(long, value_name = "FILE")]
    markdown: Option<PathBuf>,
}

pub(crate) fn run(args: &Args, definition: clap::Command) -> Result<(), Failure> {
    let mut command = definition.bin_name("pgokit").disable_help_subcommand(true);
    command.build();
    if let Some(file) = &args.markdown {
        files::write(file, |out| reference::write(out, &command))?;
    }
    args.dir.as_ref().map_or(Ok(()), |dir| write_data_folder(dir, &command))
}

fn write_data_folder(dir: &Path, command: &clap::Command) -> Result<(), Failure> {
    let write = |folder: &str, name: &str, content: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
        let folder = dir.join(folder);
        fs::create_dir_all(&folder).map_err(|error| {
            Failure::new(
                format!("{}: {error}", folder.display()),
                "choose a folder that you can write to",
            )
        })?;
        files::write(&folder.join(name), content)
    };
    for page in [command].into_iter().chain(command.get_subcommands()) {
        let page = Man::new(page.clone());
        write("man/man1", &page.get_filename(), &|out| page.render(out))?;
    }
    for (shell, folder, name) in COMPLETIONS {
        write(folder, name, &|out| shell.try_generate(command, out))?;
    }
    Ok(())
}
