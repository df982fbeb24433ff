//! A trace as the perf.data file that `perf record -e cycles:u -j any,u` would have written.

use std::fs::File;
use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};

use crate::{ScriptOptions, Trace};

/// Entries in a branch stack.
const DEPTH: usize = 32;
/// Taken branches between samples. Stacks then overlap by one entry, so no run is lost between.
const STRIDE: usize = DEPTH - 1;
const ENTRY_SIZE: usize = 24;
const SAMPLE_SIZE: usize = 48 + ENTRY_SIZE * DEPTH;
const SAMPLES_PER_ROUND: u64 = 512;
const HEADER_SIZE: u64 = 104;
/// An event's attributes, and the place of its list of ids.
const EVENT_SIZE: u64 = 128 + 16;

/// The process id and the thread id, both 4242.
const TASK: u64 = pair(4242, 4242);
const START_TIME: u64 = 1_000_000_000;
const PERIOD: u64 = 10_007;

/// In a call chain, it says that the frames of user space follow.
const USER_FRAMES: u64 = -512_i64 as u64;

const RECORD_COMM: u32 = 3;
const RECORD_SAMPLE: u32 = 9;
const RECORD_MMAP2: u32 = 10;
const RECORD_FINISHED_ROUND: u32 = 68;
const MISC_USER: u16 = 2;
const MISC_COMM_EXEC: u16 = 1 << 13;
const MISC_BUILD_ID_SIZE: u16 = 1 << 15;
const FEATURE_BUILD_ID: u32 = 2;
const FEATURE_ARCH: u32 = 6;
const FEATURE_BRANCH_STACK: u32 = 15;

/// How a trace is sampled.
#[derive(Clone, Copy, Debug, Default)]
pub struct PerfOptions {
    /// Whether branch entries carry their type, as with `-j any,save_type`.
    pub typed: bool,
    /// Draws stacks at random, from a fixed seed, until they fill this many million bytes.
    /// Otherwise the stacks cover the trace once, in order.
    pub random_megabytes: Option<u64>,
}

impl Trace {
    /// Writes the trace as 32-entry branch stacks. Only the program itself is mapped.
    pub fn write_perf_data(&self, path: impl AsRef<Path>, options: &PerfOptions) -> Result<()> {
        let path = path.as_ref();
        ensure!(self.branches.len() >= DEPTH, "the trace is shorter than one branch stack");
        File::create(path)
            .and_then(|file| {
                write_file(file, &event(options.typed, false), &[self], |out| {
                    out.write_all(&self.process_records(TASK, 0))?;
                    self.write_samples(out, options)
                })
            })
            .with_context(|| format!("cannot write {}", path.display()))
    }

    /// The exec, and the mapping of each executable segment, `slide` bytes higher than in the trace.
    fn process_records(&self, task: u64, slide: u64) -> Vec<u8> {
        let name = self.program.name.as_bytes();
        let sample_id = words(&[task, START_TIME]);
        // The kernel keeps 15 bytes of a command's name.
        let command = padded(&name[..name.len().min(15)], 8);
        let body = [&words(&[task])[..], &command, &sample_id];
        let mut records = record(RECORD_COMM, MISC_COMM_EXEC, &body);
        for segment in self.program.segments.iter().filter(|s| s.executable) {
            let pages = segment.pages();
            let start = pages.start.wrapping_add(self.bias) + slide;
            let place = words(&[task, start, pages.end - pages.start, segment.page_offset()]);
            // No device or inode; readable and executable; private.
            let file = words(&[0, 0, 0, pair(5, 2)]);
            let body = [&place[..], &file, &padded(name, 8), &sample_id];
            records.extend(record(RECORD_MMAP2, MISC_USER, &body));
        }
        records
    }

    fn write_samples(&self, out: &mut impl Write, options: &PerfOptions) -> io::Result<()> {
        // Newest first, so that any slice is a branch stack.
        let mut entries = Vec::with_capacity(self.branches.len() * ENTRY_SIZE);
        for branch in self.branches.iter().rev() {
            let prediction = if branch.mispredicted { 1 } else { 2 };
            let kind = if options.typed { branch.kind as u64 } else { 0 };
            let fields = [branch.from, branch.to, prediction | kind << 20];
            entries.extend(fields.map(u64::to_le_bytes).as_flattened());
        }
        let oldest = self.branches.len() - DEPTH;
        let starts: Box<dyn Iterator<Item = usize>> = match options.random_megabytes {
            Some(megabytes) => {
                let mut random = fastrand::Rng::with_seed(1);
                let samples = megabytes * 1_000_000 / SAMPLE_SIZE as u64;
                Box::new((0..samples).map(move |_| random.usize(..=oldest)))
            }
            None => Box::new((0..=oldest).rev().step_by(STRIDE)),
        };
        for (number, start) in (1..).zip(starts) {
            let ip = self.branches[self.branches.len() - 1 - start].to;
            let fields = words(&[ip, TASK, START_TIME + number * 1000, PERIOD, DEPTH as u64]);
            let stack = &entries[start * ENTRY_SIZE..][..DEPTH * ENTRY_SIZE];
            out.write_all(&record(RECORD_SAMPLE, MISC_USER, &[&fields, stack]))?;
            if number % SAMPLES_PER_ROUND == 0 {
                out.write_all(&record(RECORD_FINISHED_ROUND, 0, &[]))?;
            }
        }
        Ok(())
    }

    fn build_id_record(&self) -> Vec<u8> {
        let Some(id) = &self.program.build_id else { return Vec::new() };
        let id = &id[..id.len().min(20)];
        let mut field = [0; 24];
        field[..id.len()].copy_from_slice(id);
        field[20] = id.len() as u8;
        let name = padded(self.program.name.as_bytes(), 64);
        record(0, MISC_USER | MISC_BUILD_ID_SIZE, &[&(-1_i32).to_le_bytes()[..], &field, &name])
    }
}

/// Writes the samples that [`Trace::perf_script`] gives, for processes that take turns. Their ids
/// count from 1, and each has its program at another address.
pub fn write_processes(path: &Path, traces: &[&Trace], options: ScriptOptions) -> Result<()> {
    let (mut starts, mut samples) = (Vec::new(), Vec::new());
    for (trace, pid) in traces.iter().zip(1..) {
        let (task, slide, mut time) = (pair(pid, pid), u64::from(pid) << 40, START_TIME);
        starts.extend(trace.process_records(task, slide));
        trace.sample(options, |chain, branches| {
            time += 1000;
            let ip = branches[branches.len() - 1].to + slide;
            let mut fields = vec![ip, task, time, PERIOD];
            if options.call_stacks {
                fields.extend([chain.len() as u64 + 1, USER_FRAMES]);
                fields.extend(chain.iter().map(|address| address + slide));
            }
            fields.push(branches.len() as u64);
            fields.extend(branches.iter().rev().flat_map(|it| [it.from + slide, it.to + slide, 2]));
            samples.push((time, record(RECORD_SAMPLE, MISC_USER, &[&words(&fields)])));
        });
    }
    samples.sort_by_key(|(time, _)| *time);
    let write = |file| {
        write_file(file, &event(false, options.call_stacks), traces, |out| {
            out.write_all(&starts)?;
            samples.iter().try_for_each(|(_, sample)| out.write_all(sample))
        })
    };
    File::create(path).and_then(write).with_context(|| format!("cannot write {}", path.display()))
}

fn write_file(
    file: File,
    event: &[u8],
    traces: &[&Trace],
    records: impl FnOnce(&mut BufWriter<File>) -> io::Result<()>,
) -> io::Result<()> {
    let out = &mut BufWriter::with_capacity(1 << 20, file);
    out.write_all(&[0; HEADER_SIZE as usize])?;
    out.write_all(event)?;
    let start = out.stream_position()?;
    records(out)?;
    let end = out.stream_position()?;

    let features = features(traces);
    let mut at = end + 16 * features.len() as u64;
    for (_, body) in &features {
        out.write_all(&words(&[at, body.len() as u64]))?;
        at += body.len() as u64;
    }
    for (_, body) in &features {
        out.write_all(body)?;
    }

    out.rewind()?;
    out.write_all(b"PERFILE2")?;
    out.write_all(&words(&[HEADER_SIZE, EVENT_SIZE, HEADER_SIZE, EVENT_SIZE]))?;
    let present = features.iter().map(|(bit, _)| 1 << bit).sum();
    out.write_all(&words(&[start, end - start, 0, 0, present]))?;
    out.flush()
}

/// The sections after the records, in the order of their bits.
fn features(traces: &[&Trace]) -> Vec<(u32, Vec<u8>)> {
    let build_ids: Vec<_> = traces.iter().flat_map(|trace| trace.build_id_record()).collect();
    let mut features =
        Vec::from_iter((!build_ids.is_empty()).then_some((FEATURE_BUILD_ID, build_ids)));
    let arch = padded(traces[0].program.machine.name().as_bytes(), 64);
    features.push((FEATURE_ARCH, [&64_u32.to_le_bytes()[..], &arch].concat()));
    features.push((FEATURE_BRANCH_STACK, Vec::new()));
    features
}

/// A `perf_event_attr` for `cycles:u`, and an empty list of ids.
fn event(typed: bool, call_chains: bool) -> Vec<u8> {
    let mut fields = [0; EVENT_SIZE as usize / 8];
    fields[0] = pair(0, 128);
    fields[2] = PERIOD;
    // IP, TID, TIME, PERIOD and BRANCH_STACK, and CALLCHAIN.
    fields[3] = 0x907 | u64::from(call_chains) << 5;
    // inherit, exclude_kernel, exclude_hv, mmap, comm, task, sample_id_all, mmap2 and comm_exec.
    let flags = [1, 5, 6, 8, 9, 13, 18, 23, 24];
    fields[5] = flags.iter().map(|bit| 1 << bit).sum();
    // USER, ANY and TYPE_SAVE.
    fields[9] = 1 | 8 | u64::from(typed) << 16;
    words(&fields)
}

fn record(kind: u32, misc: u16, body: &[&[u8]]) -> Vec<u8> {
    let size = 8 + body.iter().map(|part| part.len()).sum::<usize>();
    let mut record = Vec::with_capacity(size);
    record.extend(pair(kind, u32::from(misc) | (size as u32) << 16).to_le_bytes());
    body.iter().for_each(|part| record.extend(*part));
    record
}

/// Two 32-bit fields as one word.
const fn pair(first: u32, second: u32) -> u64 {
    first as u64 | (second as u64) << 32
}

fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

/// `text`, then at least one zero, up to a multiple of `unit` bytes.
fn padded(text: &[u8], unit: usize) -> Vec<u8> {
    let mut padded = text.to_vec();
    padded.resize((text.len() + 1).next_multiple_of(unit), 0);
    padded
}
