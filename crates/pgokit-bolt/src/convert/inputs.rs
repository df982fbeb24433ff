//! Reading the inputs into one recording, by BOLT's rules.

use std::path::Path;

use pgokit_base::bytes::hex;
use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::input::Stream;
use pgokit_base::kind::Kind;
use pgokit_binary::code::Architecture;
use pgokit_perf::{Hits, Mode, Recording, Target, Trace, preagg};

use super::error::{Mismatch, Warning};
use super::options::Options;
use crate::recorded::RecordedProgram;

/// The lowest address that BOLT takes for the kernel's.
const KERNEL_START: u64 = 0xffff_8000_0000_0000;

pub(super) struct Reader<'a> {
    pub(super) options: &'a Options,
    pub(super) binary: &'a RecordedProgram,
    pub(super) binary_path: &'a Path,
    pub(super) warn: &'a mut dyn FnMut(Warning),
    pub(super) recording: Recording,
    /// The traces of the latest perf.data, which `recording` lacks. It is often the only input.
    pub(super) traces: Vec<(Trace, Hits)>,
    /// What was left unused, and so may explain an empty result.
    pub(super) unused: Vec<Boxed>,
}

impl Reader<'_> {
    pub(super) fn add(&mut self, path: &Path) -> Result<(), Boxed> {
        let input = pgokit_perf::open(path)?;
        match input.kind() {
            Kind::Empty => (self.warn)(Warning::EmptyInput(path.to_owned())),
            Kind::PerfData if self.options.text_only => return Err(Mismatch::NotText.into()),
            Kind::PerfData => self.add_perf_data(path, input)?,
            Kind::Preaggregated | Kind::Text => self.add_text(path, input)?,
            other => {
                return Err(other.instead_of("a perf recording or pre-aggregated text").into());
            }
        }
        Ok(())
    }

    fn add_perf_data(&mut self, path: &Path, mut input: Stream) -> Result<(), Boxed> {
        let Options { mode, pid, ignore_build_id, max_samples, threads, .. } = *self.options;
        let program = self.binary.program();
        let (build_id, segments) = (program.build_id(), program.code_segments());
        let target = Target { path: self.binary_path, build_id, segments };
        let options = pgokit_perf::Options {
            kernel: self.binary.kernel(),
            pid,
            ignore_build_id,
            max_samples,
            threads,
            highest_address: if self.options.keep_interrupts { u64::MAX } else { KERNEL_START - 1 },
            // A trace that never ran would go unnoticed in code that is not decoded.
            skip_newest_of_32: self.binary.is_rewritten()
                && program.architecture() == Architecture::X86_64,
            ..pgokit_perf::Options::new(mode)
        };
        self.recording.add_traces(std::mem::take(&mut self.traces));
        match self.recording.list_perf_data(&mut input, &target, &options) {
            Ok((traces, summary)) => {
                self.traces = traces;
                if mode == Mode::Addresses {
                    // BOLT's profiles keep the colon that `perf script` adds.
                    self.recording.events.extend(summary.events.into_iter().map(|name| name + ":"));
                }
                for warning in summary.warnings {
                    (self.warn)(Warning::Input(warning.in_file(path).into()));
                }
            }
            // One host of a fleet may not have run the binary. If none did, the result is empty.
            Err(error) if error.is_absence() => self.unused.push(error.in_file(path).into()),
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }

    fn add_text(&mut self, path: &Path, input: Stream) -> Result<(), Boxed> {
        let Options { mode, pid, ignore_build_id, max_samples, allow_empty, .. } = *self.options;
        if pid.is_some() || max_samples.is_some() {
            return Err(Mismatch::NoSamplesToChoose.into());
        }
        let program = self.binary.program();
        let (build_id, segments) = (program.build_id(), program.code_segments());
        let reader = preagg::Reader { mode, build_id, ignore_build_id, segments };
        let inside_before = self.recording.samples_inside;
        let leftovers = reader.read_stream(input, &mut self.recording)?;

        if let count @ 1.. = leftovers.other_mode {
            self.unused.push(Mismatch::OtherMode { count, mode }.in_file(path).into());
        }
        let adds_nothing = self.recording.samples_inside == inside_before;
        if adds_nothing && !leftovers.other_build_ids.is_empty() && !allow_empty {
            return Err(Box::new(Mismatch::BuildId {
                recorded: Vec::from_iter(leftovers.other_build_ids).join(", "),
                binary: self.binary_path.to_owned(),
                expected: build_id.map_or("none".to_owned(), hex),
            }));
        }
        Ok(())
    }
}
