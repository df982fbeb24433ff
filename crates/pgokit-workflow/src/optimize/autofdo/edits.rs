//! Fits a sample profile to today's sources, by its [notes](super::sources) on the recorded ones.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use pgokit_sampleprof::{Builder, Location, NameId, Profile, Samples};
use similar::{Algorithm, DiffTag};

use super::sources::{self, Notes, Text, suffix_in, suffix_of};

/// How many of the places where a changed function may start are compared with it.
const MOST_STARTS: usize = 16;

/// What has become of a line. The offset is today's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Line {
    Same(usize),
    /// Another line stands in its place. That takes its count, which may be wrong for it.
    Replaced(usize),
    Deleted,
}

/// The lines of each function that has changed.
#[derive(Default)]
pub(super) struct Edits {
    functions: HashMap<NameId, Vec<Line>>,
    /// The names that have the hash of another checkout's path, with those of this one.
    renamed: HashMap<NameId, Vec<u8>>,
}

impl Edits {
    pub(super) fn find(profile: &Profile, notes: &Notes) -> Self {
        let moves = HashMap::<_, _>::from_iter(notes.units.iter().filter_map(|(old, file)| {
            let is_same = |new: &Path| Path::new(old).canonicalize().is_ok_and(|old| old == new);
            let new = sources::find(file).filter(|new| !is_same(new))?;
            Some((suffix_of(old).into_bytes(), suffix_of(new.to_str()?)))
        }));
        let names = Vec::from_iter(profile.names.ids().map(|id| profile.names.get(id).bytes()));
        let mut taken = HashSet::<_>::from_iter(names.iter().map(|name| name.to_vec()));
        let (mut edits, mut files) = (Self::default(), HashMap::new());
        for (id, name) in profile.names.ids().zip(&names) {
            if let Some((old, new)) = suffix_in(name).and_then(|it| moves.get_key_value(it)) {
                let new = [&name[..name.len() - old.len()], new.as_bytes()].concat();
                edits.renamed.extend(taken.insert(new.clone()).then_some((id, new)));
            }
            let text = str::from_utf8(name).ok().and_then(|name| notes.functions.get(name));
            let Some(text) = text else { continue };
            let today =
                files.entry(&text.file).or_insert_with(|| sources::hashes_today(&text.file));
            let lines = today.as_ref().and_then(|today| compare(text, today));
            edits.functions.extend(lines.map(|lines| (id, lines)));
        }
        edits
    }

    /// Leads from the lines in a profile's `own` notes to those in the `common` ones. A line that
    /// has changed loses its samples, since another profile has those of the line in its place.
    pub(super) fn between(profile: &Profile, own: &Notes, common: &Notes) -> Self {
        let functions = profile.names.ids().filter_map(|id| {
            let name = profile.names.get(id).bytes();
            let name = str::from_utf8(&name).ok()?;
            let (old, new) =
                (&own.functions.get(name)?.hashes, &common.functions.get(name)?.hashes);
            let kept = |line| if let Line::Same(_) = line { line } else { Line::Deleted };
            (old != new).then(|| (id, align(old, new).into_iter().map(kept).collect()))
        });
        Self { functions: functions.collect(), ..Self::default() }
    }

    /// Whether the line at a place in a function is still there.
    pub(super) fn is_kept(&self, function: NameId, at: Location) -> bool {
        matches!(self.line(function, at), Line::Same(_))
    }

    /// Whether any line has taken its place.
    pub(super) fn has_heir(&self, function: NameId, at: Location) -> bool {
        self.line(function, at) != Line::Deleted
    }

    /// The name that today's build gives a function, if that is another.
    pub(super) fn new_name(&self, function: NameId) -> Option<&[u8]> {
        self.renamed.get(&function).map(Vec::as_slice)
    }

    fn line(&self, function: NameId, at: Location) -> Line {
        let offset = usize::from(at.offset);
        let lines = self.functions.get(&function);
        lines.and_then(|it| it.get(offset)).copied().unwrap_or(Line::Same(offset))
    }

    fn moved(&self, function: NameId, at: Location) -> Option<Location> {
        let (Line::Same(offset) | Line::Replaced(offset)) = self.line(function, at) else {
            return None;
        };
        Some(Location { offset: offset.try_into().ok()?, ..at })
    }

    /// The profile with its counts on today's lines, unless they are there already.
    pub(super) fn apply(&self, profile: &Profile) -> Option<Profile> {
        if self.functions.is_empty() && self.renamed.is_empty() || profile.names.has_hashes() {
            return None;
        }
        // All names differ, so each keeps its id.
        let mut builder = Builder::default();
        for id in profile.names.ids() {
            builder.name(self.new_name(id).unwrap_or(&profile.names.get(id).bytes()));
        }
        for function in &profile.functions {
            let (mut context, mut samples) = (function.context.clone(), function.samples.clone());
            for frame in context.iter_mut().rev().skip(1) {
                frame.at = self.moved(frame.name, frame.at).unwrap_or(frame.at);
            }
            self.move_samples(function.name(), &mut samples);
            builder.insert(context, samples);
        }
        let (symbols, origins) = (profile.symbols.clone(), profile.origins.clone());
        Some(Profile { symbols, origins, ..builder.finish(profile.traits) })
    }

    fn move_samples(&self, function: NameId, samples: &mut Samples) {
        let moves = |at: &mut Location| self.moved(function, *at).map(|new| *at = new).is_some();
        samples.lines.retain_mut(|it| moves(&mut it.at));
        samples.calls.retain_mut(|it| moves(&mut it.at));
        samples.vtables.retain_mut(|it| moves(&mut it.at));
        samples.inlined.retain_mut(|it| moves(&mut it.at));
        samples.inlined.iter_mut().for_each(|it| self.move_samples(it.name, &mut it.samples));
    }
}

/// The notes for the sum of some profiles. If they were recorded from different versions of a
/// function, it gets the first that is still in the sources, or else the last.
pub(super) fn common_notes(all: &[Notes]) -> Notes {
    let (mut common, mut files) = (Notes::default(), HashMap::new());
    for notes in all {
        common.functions.retain(|name, text| {
            notes.functions.get(name).is_none_or(|other| other.hashes == text.hashes) || {
                let today = files.entry(text.file.clone());
                let today = today.or_insert_with(|| sources::hashes_today(&text.file));
                today.as_ref().is_some_and(|today| compare(text, today).is_none())
            }
        });
        common.add(notes.clone());
    }
    common
}

/// What has become of each line of a function, unless `file` still has it as it was.
fn compare(text: &Text, file: &[u32]) -> Option<Vec<Line>> {
    let old = &text.hashes[..];
    if old.is_empty() || file.windows(old.len()).any(|lines| lines == old) {
        return None;
    }
    let mut starts = Vec::from_iter((0..file.len()).filter(|&at| file[at] == old[0]));
    starts.sort_by_key(|at| (at + 1).abs_diff(text.line as usize));
    starts.truncate(MOST_STARTS);
    // If its first line has changed, it is where most of the others still stand.
    if starts.is_empty() {
        let in_place = |&at: &usize| old.iter().zip(&file[at..]).filter(|(a, b)| a == b).count();
        starts
            .extend((0..file.len()).max_by_key(in_place).filter(|at| 2 * in_place(at) > old.len()));
    }
    let same = |lines: &Vec<Line>| lines.iter().filter(|it| matches!(it, Line::Same(_))).count();
    let best = starts.iter().rev().map(|&at| align(old, &file[at..])).max_by_key(same);
    Some(best.unwrap_or_else(|| (0..old.len()).map(Line::Replaced).collect()))
}

/// `new` may go on past the function's end.
fn align(old: &[u32], new: &[u32]) -> Vec<Line> {
    let new = &new[..new.len().min(2 * old.len() + 100)];
    let mut lines = vec![Line::Deleted; old.len()];
    // A diff pairs up the common last lines first, and those of `new` are another function's.
    let new = Vec::from_iter(new.iter().copied().map(Some).chain([None]));
    let old = Vec::from_iter(old.iter().copied().map(Some));
    for operation in similar::capture_diff_slices(Algorithm::Myers, &old, &new) {
        let (tag, from, to) = operation.as_tag_tuple();
        let line = if tag == DiffTag::Equal { Line::Same } else { Line::Replaced };
        from.zip(to).for_each(|(from, to)| lines[from] = line(to));
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::Line::{Deleted, Replaced, Same};
    use super::*;

    #[test]
    fn lines_are_followed_through_an_edit() {
        let text = Text { file: String::new(), line: 1, hashes: vec![1, 2, 3, 4, 5] };
        let compared = |file: &[u32]| compare(&text, file);
        assert_eq!(compared(&[9, 9, 1, 2, 3, 4, 5]), None);
        let longer = [Same(0), Same(3), Same(4), Same(5), Same(6)];
        assert_eq!(compared(&[9, 1, 7, 7, 2, 3, 4, 5, 8, 5]).unwrap(), longer);
        let other = [Same(0), Deleted, Same(1), Replaced(2), Same(3)];
        assert_eq!(compared(&[8, 8, 1, 3, 7, 5]).unwrap(), other);
        let heading = [Replaced(0), Same(1), Same(2), Same(3), Same(4)];
        assert_eq!(compared(&[9, 9, 7, 2, 3, 4, 5]).unwrap(), heading);
        assert_eq!(compared(&[9]).unwrap(), [0, 1, 2, 3, 4].map(Replaced));
    }
}
