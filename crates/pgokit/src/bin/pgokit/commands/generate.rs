//! `pgokit generate`.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use clap_complete::{Generator, Shell};
use clap_mangen::Man;

use crate::output::diagnostics::Failure;
use crate::output::files;

const COMPLETIONS: [(Shell, &str, &str); 3] = [
    (Shell::Bash, "bash-completion/completions", "pgokit"),
    (Shell::Zsh, "zsh/site-functions", "_pgokit"),
    (Shell::Fish, "fish/vendor_completions.d", "pgokit.fish"),
];

/// Write the manual pages and the shell completions
#[derive(clap::Args)]
pub(crate) struct Args {
    /// The folder to write under, such as ~/.local/share
    dir: PathBuf,
}

pub(crate) fn run(args: &Args, definition: clap::Command) -> Result<(), Failure> {
    let write = |folder: &str, name: &str, content: &dyn Fn(&mut dyn Write) -> io::Result<()>| {
        let folder = args.dir.join(folder);
        fs::create_dir_all(&folder).map_err(|error| {
            Failure::new(
                format!("{}: {error}", folder.display()),
                "choose a folder that you can write to",
            )
        })?;
        files::write(&folder.join(name), content)
    };
    let mut command = definition.bin_name("pgokit").disable_help_subcommand(true);
    command.build();
    for page in [&command].into_iter().chain(command.get_subcommands()) {
        let page = Man::new(page.clone());
        write("man/man1", &page.get_filename(), &|out| page.render(out))?;
    }
    for (shell, folder, name) in COMPLETIONS {
        write(folder, name, &|out| shell.try_generate(&command, out))?;
    }
    Ok(())
}
