//! Samples from the text of `perf script`.

use std::io::BufReader;

use pgokit_base::bytes::hex;
use pgokit_base::diagnostic::Boxed;
use pgokit_base::input::Stream;
use pgokit_perf::OUTSIDE;

use super::Subject;
use super::mappings::Mappings;
use super::script::{self, Event, Unknown};
use crate::contexts::Unwinder;
use crate::counts::add;
use crate::program::Result;
use crate::{Error, Options, Warning};

pub(super) fn read(
    stream: Stream,
    subjects: &mut [Subject],
    options: &Options,
    warn: &mut dyn FnMut(Boxed),
) -> Result<()> {
    let readers = subjects.iter();
    let readers = readers.map(|it| {
        (Mappings::new(it.target(), it.kernel, options), Unwinder::new(&it.program, options))
    });
    let mut readers: Vec<_> = readers.collect();
    let (mut samples, mut frames, mut stack) = (0, Vec::new(), Vec::new());
    let unknown = script::parse(BufReader::with_capacity(1 << 18, stream), |event| match event {
        Event::Mapping(mapping) => readers.iter_mut().for_each(|(it, _)| it.add(&mapping)),
        Event::Sample { chain, branches, count } => {
            add(&mut samples, count);
            for (mappings, unwinder) in &mut readers {
                frames.clear();
                frames.extend(chain.iter().map(|&address| mappings.locate(address)));
                stack.clear();
                stack.extend(
                    branches.iter().map(|it| (mappings.locate(it.0), mappings.locate(it.1))),
                );
                stack.retain(|&branch| branch != (OUTSIDE, OUTSIDE));
                unwinder.add(&frames, &stack, count);
            }
        }
    })?;
    if samples == 0 {
        return Err(Error::NoStacksInText.into());
    } else if let Unknown { count: count @ 1.., first } = unknown {
        warn(Warning::UnknownLines { count, first }.into());
    }

    let mut all = Vec::new();
    for ((mappings, unwinder), subject) in readers.into_iter().zip(&*subjects) {
        match mappings {
            Mappings { is_named: true, .. } => {}
            Mappings { other_build: Some(recorded), .. } => {
                let expected = hex(subject.target().build_id.unwrap_or_default());
                return Err(Error::OtherBuild { recorded, expected }.into());
            }
            // Link-time addresses say neither which process nor which binary they are of.
            _ if options.pid.is_some() => return Err(Error::NoProcesses.into()),
            _ if subjects.len() > 1 => {
                all.push(Default::default());
                continue;
            }
            _ => warn(Warning::Unmapped { binary: subject.path.display().to_string() }.into()),
        }
        all.push(unwinder.finish()?);
    }
    for (subject, gathered) in subjects.iter_mut().zip(all) {
        subject.gathered.add(gathered);
        add(&mut subject.gathered.recording.samples, samples);
    }
    Ok(())
}
