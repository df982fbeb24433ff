//! The flags with which every command reads a sample profile.

use std::path::Path;

use clap::ValueEnum;
use pgokit_base::input::Buffer;
use pgokit_sampleprof::{Profile, ReadOptions};

use crate::output::diagnostics::Failure;

/// The heading in a command's help.
pub(crate) const SAMPLES: &str = "Sample profiles";

#[derive(clap::Args)]
#[group(skip)]
pub(crate) struct Reading {
    /// Keep the bits of flow-sensitive discriminators up to this pass
    #[arg(long, value_name = "PASS", default_value = "PassLast", help_heading = SAMPLES)]
    fs_discriminator_pass: Pass,

    /// The inputs in the text and older binary formats have flow-sensitive discriminators
    #[arg(long, help_heading = SAMPLES)]
    profile_isfs: bool,
}

#[derive(Clone, Copy, ValueEnum)]
#[value(rename_all = "verbatim")]
enum Pass {
    Base,
    Pass1,
    Pass2,
    Pass3,
    #[value(name = "PassLast")]
    Last,
}

impl Reading {
    pub(crate) fn options(&self) -> ReadOptions {
        // The base has 8 bits, and each pass has 6.
        let unused_bits = 6 * (Pass::Last as u32 - self.fs_discriminator_pass as u32);
        ReadOptions {
            discriminator_mask: u32::MAX >> unused_bits,
            flow_sensitive: self.profile_isfs,
        }
    }

    /// Frees the content before the profile is used.
    pub(crate) fn parse(&self, path: &Path, content: Buffer) -> Result<Profile, Failure> {
        Profile::parse(&content, self.options()).map_err(|error| Failure::reading(path, error))
    }

    pub(crate) fn read(&self, path: &Path) -> Result<Profile, Failure> {
        Profile::read(path, self.options()).map_err(|error| Failure::reading(path, error))
    }
}
