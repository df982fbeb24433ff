//! Reading the inputs of `perf2bolt` into one recording.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use pgokit_base::bytes::hex;
use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::input;
use pgokit_base::kind::Kind;
use pgokit_binary::code::Architecture;
use pgokit_bolt::binary::Binary;
use pgokit_bolt::recording::{Mode, Recording};
use pgokit_bolt::{perf, preagg};

use super::Args;
use crate::diagnostics::{self, Failure};

/// How compressed files start, and the programs that make them.
const COMPRESSORS: [(&[u8], &str); 4] =
    [(b"\x1f\x8b", "gzip"), (b"\x28\xb5\x2f\xfd", "zstd"), (b"\xfd7zXZ", "xz"), (b"BZh", "bzip2")];

/// The binary and the inputs. A shell pattern after `-p` puts inputs among the plain arguments.
pub(super) fn sort_out(args: &Args) -> Result<(&Path, Vec<PathBuf>), Failure> {
    let is_elf = |path: &&PathBuf| {
        let mut magic = [0; 4];
        path.is_file()
            && File::open(path).and_then(|mut file| file.read_exact(&mut magic)).is_ok()
            && magic == *b"\x7fELF"
    };
    let (binaries, others): (Vec<_>, Vec<_>) =
        args.files.iter().partition(|path| args.files.len() == 1 || is_elf(path));
    let [binary] = binaries[..] else {
        let message = format!("{} of the arguments are ELF files", binaries.len());
        return Err(Failure::new(message, "name the one binary that the profile is for"));
    };
    let listed = args.perfdata.iter().flat_map(|list| crate::merge_fdata::split_at_commas(list));
    Ok((binary, listed.chain(others.into_iter().cloned()).collect()))
}

pub(super) struct Reader<'a> {
    pub(super) args: &'a Args,
    pub(super) binary: &'a Binary,
    pub(super) binary_path: &'a Path,
    pub(super) recording: Recording,
    /// What was left unused, and so may explain an empty result, each with the remedy.
    pub(super) suspicions: Vec<(String, &'static str)>,
}

impl Reader<'_> {
    pub(super) fn add(&mut self, path: &Path) -> Result<(), Failure> {
        let mut source = perf::Input::open(path).map_err(|error| Failure::reading(path, error))?;
        if source.head().is_empty() {
            diagnostics::warning(format_args!("{}: the file is empty", path.display()));
            Ok(())
        } else if let Some((_, tool)) =
            COMPRESSORS.iter().find(|(magic, _)| source.head().starts_with(magic))
        {
            Err(Failure::new(
                format!("{}: compressed with {tool}", path.display()),
                format!("decompress it, or pipe `{tool} -dc` into `-p -`"),
            ))
        } else if !perf::is_perf_data(source.head()) {
            self.add_text(path, source)
        } else if self.args.pa {
            Err(Failure::new(
                format!("{}: a perf.data file, not pre-aggregated text", path.display()),
                "leave out --pa",
            ))
        } else {
            self.add_perf(path, &mut source)
        }
    }

    fn add_perf(&mut self, path: &Path, source: &mut perf::Input) -> Result<(), Failure> {
        let (args, program) = (self.args, self.binary.program());
        let binary = perf::Binary {
            path: self.binary_path,
            build_id: program.build_id(),
            segments: program.code_segments(),
        };
        let options = perf::Options {
            mode: args.mode(),
            pid: args.pid,
            ignore_build_id: args.ignore_build_id,
            ignore_interrupts: args.ignore_interrupt_lbr,
            max_samples: args.max_samples,
            skip_newest_of_32: self.binary.is_rewritten()
                && program.architecture() == Architecture::X86_64,
            threads: args.threads(),
        };
        let warnings = match perf::read(source, &binary, &options, &mut self.recording) {
            Ok(warnings) => warnings,
            // One host of a fleet may not have run the binary. If none did, the result is empty.
            Err(
                error @ (perf::Error::NotMapped { .. }
                | perf::Error::MappingLost { .. }
                | perf::Error::OtherLayout { .. }
                | perf::Error::NoSuchProcess { .. }),
            ) => {
                self.suspicions.push((format!("{}: {error}", path.display()), error.hint()));
                return Ok(());
            }
            Err(error) => {
                return Err(Failure::new(format!("{}: {error}", path.display()), error.hint()));
            }
        };
        for warning in warnings {
            diagnostics::warning(format_args!("{}: {warning}", path.display()));
            diagnostics::note(warning.hint());
        }
        Ok(())
    }

    fn add_text(&mut self, path: &Path, source: perf::Input) -> Result<(), Failure> {
        let (args, program) = (self.args, self.binary.program());
        if args.pid.is_some() || args.max_samples.is_some() {
            let message = format!(
                "{}: pre-aggregated text has no processes or samples to choose from",
                path.display()
            );
            return Err(Failure::new(message, "leave out --pid and --max-samples"));
        }
        let reader = preagg::Reader {
            mode: args.mode(),
            build_id: program.build_id(),
            ignore_build_id: args.ignore_build_id,
            segments: program.code_segments(),
        };
        let kind = Kind::of(source.head());
        if !matches!(kind, Kind::Preaggregated | Kind::Text) {
            return Err(kind
                .instead_of("a perf recording or pre-aggregated text")
                .in_file(path)
                .into());
        }
        let bytes = input::read_all(source).map_err(|error| Failure::reading(path, error))?;
        let inside_before = self.recording.samples_inside;
        let leftovers = (reader.read(&bytes, &mut self.recording))
            .map_err(|error| Failure::new(format!("{}: {error}", path.display()), error.hint()))?;

        if leftovers.other_mode > 0 {
            let (what, remedy) = match args.mode() {
                Mode::Branches => ("S records", "pass --ba to use them instead of branches"),
                Mode::Addresses => {
                    ("branch records", "leave out --ba to use them instead of S records")
                }
            };
            let message =
                format!("{}: {} {what} are not used", path.display(), leftovers.other_mode);
            self.suspicions.push((message, remedy));
        }
        if self.recording.samples_inside == inside_before
            && !leftovers.other_build_ids.is_empty()
            && !args.allow_empty
        {
            let message = format!(
                "{}: its addresses are in build id {}, but {} has {}",
                path.display(),
                Vec::from_iter(leftovers.other_build_ids).join(", "),
                self.binary_path.display(),
                program.build_id().map_or("none".to_owned(), hex),
            );
            return Err(Failure::new(
                message,
                "give the binary that was recorded, or pass --ignore-build-id",
            ));
        }
        Ok(())
    }
}
