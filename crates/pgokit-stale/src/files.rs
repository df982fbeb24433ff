//! What has become of each source file and codegen unit.

use foldhash::{HashMap, HashSet};
use pgokit_profdata::Shape;

use crate::name::{MAX_PATH_DEPTH, Name, distinguishing_origins};
use crate::pairing::{Copies, Item};

/// Today's name of each file, where that is beyond doubt.
pub(crate) fn follow<'a>(
    pairs: &[(Copies, Copies)],
    old: &[Item<'a>],
    new: &[Item<'a>],
) -> HashMap<&'a str, &'a str> {
    // Each paired function votes, and so does a unit's twin. One dissent is enough.
    let paired = pairs.iter().filter_map(|(from, to)| match (&from[..], &to[..]) {
        (&[from], &[to]) => old[from].name.file.zip(new[to].name.file),
        _ => None,
    });
    let (old_units, new_units) = (units_by_contents(old), units_by_contents(new));
    let twins = old_units.iter().filter_map(|(contents, from)| from.zip(*new_units.get(contents)?));
    let (mut forward, mut backward) = (HashMap::default(), HashMap::default());
    for (from, to) in paired.chain(twins) {
        vote(&mut forward, from, to);
        vote(&mut backward, to, from);
    }

    // If a file with a closer path exists, it may be the voters that moved and not their file.
    let (old_files, new_files) = (files(old), files(new));
    let (old_origins, new_origins) = (origins(&old_files), origins(&new_files));
    let is_closest = |from, to| {
        distinguishing_origins(old_files[from], new_files[to])
            .is_none_or(|(from, to)| !new_origins.contains(&from) && !old_origins.contains(&to))
    };
    let elected = forward.into_iter().filter_map(|(from, to)| Some((from, to?)));
    elected.filter(|&(from, to)| backward[to] == Some(from) && is_closest(from, to)).collect()
}

/// Keeps `value` for `key` only while no other is offered.
fn vote<'a, K: Eq + std::hash::Hash>(
    votes: &mut HashMap<K, Option<&'a str>>,
    key: K,
    value: &'a str,
) {
    let vote = votes.entry(key).or_insert(Some(value));
    *vote = vote.filter(|&earlier| earlier == value);
}

/// A unit's crate, and what lasts of each of its local functions.
type Contents<'a> = (Option<&'a str>, Vec<(u128, Option<u128>, Shape)>);

/// Rust's codegen units, of which many hold nothing but copies of inline functions. Contents that
/// several units have name none.
fn units_by_contents<'a>(items: &[Item<'a>]) -> HashMap<Contents<'a>, Option<&'a str>> {
    let mut units = HashMap::<_, Contents>::default();
    for Item { name, shape, .. } in items.iter().filter(|item| item.name.is_rust()) {
        if let Some(unit) = name.file {
            let contents = units.entry(unit).or_insert((name.crate_name(), Vec::new()));
            contents.1.push((name.stem, name.instantiator, *shape));
        }
    }
    let mut by_contents = HashMap::default();
    for (unit, mut contents) in units {
        contents.1.sort_unstable();
        vote(&mut by_contents, contents, unit);
    }
    by_contents
}

/// Each file, with one of the names in it.
fn files<'a>(items: &[Item<'a>]) -> HashMap<&'a str, Name<'a>> {
    items.iter().filter_map(|item| Some((item.name.file?, item.name))).collect()
}

fn origins<'a>(files: &HashMap<&'a str, Name<'a>>) -> HashSet<Option<&'a str>> {
    files.values().flat_map(|name| (1..=MAX_PATH_DEPTH).map(|depth| name.origin(depth))).collect()
}
