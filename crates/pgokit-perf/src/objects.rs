//! The files that were mapped, and which of them are the binary.

use std::collections::BTreeSet;
use std::path::Path;

use foldhash::HashMap;
use pgokit_base::bytes::{Cursor, ShortRead, hex};
use pgokit_base::text::printable;

use crate::format::{BUILD_ID_SIZE, RecordHeader, misc, until_nul};
use crate::{Error, Options, Target, Warning, kernel};

/// How many warnings about single files are worth reading.
const MAX_WARNINGS: usize = 5;

/// perf's note of one file's build id.
pub(crate) struct BuildIdEntry {
    path: Vec<u8>,
    id: Vec<u8>,
}

impl BuildIdEntry {
    pub(crate) fn parse(header: RecordHeader, mut body: Cursor) -> Result<Option<Self>, ShortRead> {
        let (_pid, id, size) = (body.u32()?, body.take(BUILD_ID_SIZE as u64)?, body.take(4)?[0]);
        let size = if header.misc & misc::BUILD_ID_SIZE != 0 { size.into() } else { id.len() };
        let id = id[..size.min(id.len())].to_vec();
        let usable = !header.is_guest() && !significant(&id).is_empty();
        let path = clean(body.rest());
        let path = if header.is_kernel() && kernel::is_image(path) { kernel::NAME } else { path };
        Ok(usable.then(|| Self { path: path.to_vec(), id }))
    }
}

/// The part of a build id that survives recording: perf cuts long ones and pads short ones.
fn significant(id: &[u8]) -> &[u8] {
    let id = &id[..id.len().min(BUILD_ID_SIZE)];
    &id[..id.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)]
}

fn clean(path: &[u8]) -> &[u8] {
    let path = until_nul(path);
    path.strip_suffix(b" (deleted)").unwrap_or(path)
}

/// An index into [`Objects`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct ObjectId(usize);

#[derive(Clone, PartialEq, Eq, Hash)]
struct Object {
    path: Vec<u8>,
    /// From the mapping itself, or empty.
    id: Vec<u8>,
}

/// What is listed for one path. Two ids are enough to judge it.
#[derive(Default)]
struct Listed {
    has_wanted: bool,
    other: Option<Vec<u8>>,
}

enum Verdict<'a> {
    Same,
    /// Its path is listed with the binary's build id, and with another.
    Ambiguous,
    SameName,
    OtherBuild(&'a [u8]),
    Unrelated,
}

pub(crate) struct Objects {
    /// The binary's file name, then that of the file it links to, then what perf calls a kernel.
    names: Vec<Vec<u8>>,
    build_id: Option<Vec<u8>>,
    ignore_build_id: bool,
    list: Vec<Object>,
    index: HashMap<Object, ObjectId>,
    listed: HashMap<Vec<u8>, Listed>,
}

impl Objects {
    pub(crate) fn new(binary: &Target, options: &Options) -> Self {
        let name = |path: &Path| Some(path.file_name()?.as_encoded_bytes().to_vec());
        // The kernel reports a path with its links resolved.
        let target = binary.path.canonicalize().ok().and_then(|path| name(&path));
        let kernel = options.kernel.map(|_| kernel::NAME.to_vec());
        Self {
            names: name(binary.path).into_iter().chain(target).chain(kernel).collect(),
            build_id: binary.build_id.filter(|id| !significant(id).is_empty()).map(<[u8]>::to_vec),
            ignore_build_id: options.ignore_build_id,
            list: Vec::new(),
            index: HashMap::default(),
            listed: HashMap::default(),
        }
    }

    pub(crate) fn intern(&mut self, path: &[u8], id: &[u8]) -> ObjectId {
        let id = if significant(id).is_empty() { Vec::new() } else { id.to_vec() };
        *self.index.entry(Object { path: clean(path).to_vec(), id }).or_insert_with_key(|object| {
            self.list.push(object.clone());
            ObjectId(self.list.len() - 1)
        })
    }

    /// Notes a build id, and says whether that changes which known files are the binary.
    pub(crate) fn add_build_id(&mut self, entry: &BuildIdEntry) -> bool {
        let object = self.index.get(&Object { path: entry.path.clone(), id: Vec::new() }).copied();
        let before = object.map(|object| self.is_binary(object));
        let wanted = self.is_wanted(&entry.id);
        let listed = self.listed.entry(entry.path.clone()).or_default();
        if wanted {
            listed.has_wanted = true;
        } else {
            listed.other.get_or_insert_with(|| entry.id.clone());
        }
        before != object.map(|object| self.is_binary(object))
    }

    fn is_wanted(&self, id: &[u8]) -> bool {
        self.build_id.as_deref().is_some_and(|wanted| significant(wanted) == significant(id))
    }

    fn verdict<'a>(&'a self, object: &'a Object) -> Verdict<'a> {
        let (same, other) = if object.id.is_empty() {
            let listed = self.listed.get(&object.path);
            listed.map_or((false, None), |listed| (listed.has_wanted, listed.other.as_deref()))
        } else if self.is_wanted(&object.id) {
            (true, None)
        } else {
            (false, Some(&object.id[..]))
        };
        let name = object.path.rsplit(|&byte| byte == b'/').next();
        match other {
            None if same => Verdict::Same,
            Some(_) if same => Verdict::Ambiguous,
            _ if !self.names.iter().any(|ours| Some(&ours[..]) == name) => Verdict::Unrelated,
            Some(id) if self.build_id.is_some() && !self.ignore_build_id => Verdict::OtherBuild(id),
            _ => Verdict::SameName,
        }
    }

    pub(crate) fn is_binary(&self, object: ObjectId) -> bool {
        !matches!(self.verdict(&self.list[object.0]), Verdict::OtherBuild(_) | Verdict::Unrelated)
    }

    pub(crate) fn is_namesake(&self, object: ObjectId) -> bool {
        matches!(self.verdict(&self.list[object.0]), Verdict::SameName)
    }

    pub(crate) fn is_anonymous(&self, object: ObjectId) -> bool {
        matches!(&self.list[object.0].path[..], b"//anon" | b"/anon_hugepage")
    }

    /// A file's path and build id, for a message.
    pub(crate) fn describe(&self, object: ObjectId) -> String {
        let Object { path, id } = &self.list[object.0];
        let listed = || self.listed.get(path)?.other.as_deref();
        with_id(path, Some(&id[..]).filter(|id| !id.is_empty()).or_else(listed))
    }

    pub(crate) fn describe_binary(&self) -> String {
        with_id(self.names.first().map_or(b"the binary", Vec::as_slice), self.build_id.as_deref())
    }

    /// Refuses a recording of another build, and warns of doubtful matches.
    pub(crate) fn check(&self) -> Result<Vec<Warning>, Error> {
        let verdicts = || self.list.iter().map(|object| (object, self.verdict(object)));
        let confirmed =
            verdicts().any(|(_, verdict)| matches!(verdict, Verdict::Same | Verdict::Ambiguous));
        let mut warnings = Vec::new();
        let mut seen = BTreeSet::new();
        for (object, verdict) in verdicts() {
            let file = printable(&object.path);
            let warning = match verdict {
                Verdict::OtherBuild(id) if !confirmed => {
                    let expected = hex(self.build_id.as_deref().unwrap_or_default());
                    return Err(Error::WrongBuildId { file, recorded: hex(id), expected });
                }
                Verdict::OtherBuild(id) => Warning::OtherBuild { file, recorded: hex(id) },
                Verdict::Ambiguous if !self.ignore_build_id => Warning::Replaced { file },
                Verdict::SameName if !self.ignore_build_id => Warning::Unverified { file },
                _ => continue,
            };
            if warnings.len() < MAX_WARNINGS && seen.insert(&object.path) {
                warnings.push(warning);
            }
        }
        Ok(warnings)
    }
}

fn with_id(path: &[u8], id: Option<&[u8]>) -> String {
    printable(path) + &id.map_or_else(String::new, |id| format!(" (build id {})", hex(id)))
}
