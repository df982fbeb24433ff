//! pprof's profile: a protocol buffer in gzip. `profile.proto` numbers the fields.

use std::io::{self, Write};
use std::path::PathBuf;

use flate2::Compression;
use flate2::write::GzEncoder;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use pgokit_base::bytes::put_uleb128;

use crate::Annotation;

mod field {
    pub(super) const SAMPLE_TYPE: u8 = 1;
    pub(super) const SAMPLE: u8 = 2;
    pub(super) const MAPPING: u8 = 3;
    pub(super) const LOCATION: u8 = 4;
    pub(super) const FUNCTION: u8 = 5;
    pub(super) const STRING: u8 = 6;
    /// Of a location.
    pub(super) const LINE: u8 = 4;
}

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    /// A message of integers, each with the number of its field.
    fn of(fields: impl IntoIterator<Item = (u8, u64)>) -> Self {
        let mut message = Self::default();
        for (field, value) in fields {
            message.0.push(field << 3);
            put_uleb128(&mut message.0, value);
        }
        message
    }

    fn put(&mut self, field: u8, bytes: &[u8]) {
        self.0.push(field << 3 | 2);
        put_uleb128(&mut self.0, bytes.len() as u64);
        self.0.extend_from_slice(bytes);
    }
}

/// Writes the stacks of an annotation. `paths` says where each of its files is, where that is
/// known, and `program` names what was profiled.
pub fn pprof(
    annotation: &Annotation,
    paths: &[Option<PathBuf>],
    program: &str,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut strings = IndexSet::<String, RandomState>::from_iter([String::new()]);
    let mut string = |text: &str| strings.insert_full(text.to_owned()).0 as u64;
    let mut profile = Message::default();
    let unit = [(1, string(annotation.stacks.unit.name())), (2, string("count"))];
    profile.put(field::SAMPLE_TYPE, &Message::of(unit).0);
    // It has functions, files, lines and inlined frames, so that pprof looks for no binary.
    let mapping = [(1, 1), (5, string(program)), (7, 1), (8, 1), (9, 1), (10, 1)];
    profile.put(field::MAPPING, &Message::of(mapping).0);

    let known = HashMap::from_iter(annotation.functions.iter().map(|it| (&it.symbol, it)));
    let (mut functions, mut locations) = (HashMap::default(), HashMap::default());
    // For each frame: the lines of its location, innermost first; the location's id; and the frame
    // that called the outermost of those lines.
    let mut frames = Vec::<(Vec<(u64, u32)>, u64, Option<usize>)>::new();
    for frame in &annotation.stacks.frames {
        let known = known.get(&frame.symbol);
        let file = frame.at.or(known.map(|function| function.start)).map(|at| at.file);
        let new = functions.len() as u64 + 1;
        let function = *functions.entry((&frame.symbol, file)).or_insert(new);
        if function == new {
            let name = annotation.name(&frame.symbol);
            let path = file.map(|file| match paths.get(file) {
                Some(Some(path)) => path.to_string_lossy(),
                _ => String::from_utf8_lossy(&annotation.files[file].path),
            });
            let start = known.filter(|it| Some(it.start.file) == file).map(|it| it.start.line);
            let fields = [
                (1, function),
                (2, string(&name)),
                (3, string(&String::from_utf8_lossy(&frame.symbol))),
                (4, string(&path.unwrap_or_default())),
                (5, start.unwrap_or(0).into()),
            ];
            profile.put(field::FUNCTION, &Message::of(fields).0);
        }

        let (mut lines, mut caller) =
            (vec![(function, frame.at.map_or(0, |at| at.line))], frame.parent);
        if let Some(host) = frame.parent.filter(|_| frame.is_inlined) {
            lines.extend(&frames[host].0);
            caller = frames[host].2;
        }
        let new = locations.len() as u64 + 1;
        let id = *locations.entry(lines.clone()).or_insert(new);
        if id == new {
            let mut location = Message::of([(1, id), (2, 1)]);
            for &(function, line) in &lines {
                location.put(field::LINE, &Message::of([(1, function), (2, line.into())]).0);
            }
            profile.put(field::LOCATION, &location.0);
        }
        frames.push((lines, id, caller));

        if frame.weight > 0 {
            let stack = std::iter::successors(Some(frames.len() - 1), |&it| frames[it].2);
            let value = (2, frame.weight.min(i64::MAX as u64));
            profile.put(
                field::SAMPLE,
                &Message::of(stack.map(|it| (1, frames[it].1)).chain([value])).0,
            );
        }
    }
    strings.iter().for_each(|text| profile.put(field::STRING, text.as_bytes()));

    let mut gzip = GzEncoder::new(out, Compression::default());
    gzip.write_all(&profile.0)?;
    gzip.finish().map(drop)
}
