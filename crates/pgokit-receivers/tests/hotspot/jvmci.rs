//! Comparing a profile with what `Oracle.java` got from JVMCI in the same run.

use pgokit_receivers::Profile;

/// Checks that both have the same sites in classes that start with `prefix`, and returns how many.
///
/// The allowed difference is in the names of hidden classes, where JVMCI has addresses.
#[track_caller]
pub(crate) fn compare(profile: &Profile, oracle: &str, prefix: &str) -> usize {
    let ours = profile.sites().filter(|(function, _)| function.name.starts_with(prefix));
    let ours = ours.map(|(function, site)| {
        let (tally, null_seen) = (&site.tally, site.null_seen.unwrap());
        assert!(tally.types().is_sorted_by(|a, b| a.count >= b.count));
        let types =
            tally.types().iter().map(|row| (row.name.clone(), tally.probability(row.count)));
        line(&function.name, site.index, null_seen, tally.not_recorded().unwrap(), types)
    });
    let theirs = oracle.lines().map(|text| {
        let fields: Vec<_> = text.split('\t').collect();
        let types = fields[4..].iter().map(|field| field.rsplit_once('=').unwrap());
        let types = types.map(|(name, share)| (source_name(name), share.parse().unwrap()));
        let (index, lost) = (fields[1].parse().unwrap(), fields[3].parse().unwrap());
        line(fields[0], index, fields[2] == "TRUE", lost, types)
    });
    let [ours, theirs] = [ours.collect::<Vec<_>>(), theirs.collect()].map(|mut lines| {
        lines.sort_by(|a, b| a.partial_cmp(b).unwrap());
        lines
    });
    for ((our_key, our_lost), (key, lost)) in ours.iter().zip(&theirs) {
        assert_eq!(our_key, key);
        // JVMCI subtracts the other probabilities from 1, which rounds differently.
        assert!((our_lost - lost).abs() < 1e-12, "{key}: {our_lost}, not {lost}");
    }
    assert_eq!(ours.len(), theirs.len());
    ours.len()
}

fn line(
    function: &str,
    index: u32,
    null_seen: bool,
    lost: f64,
    types: impl Iterator<Item = (String, f64)>,
) -> (String, f64) {
    let mut types: Vec<_> = types.map(|(name, share)| format!("{}={share}", stem(&name))).collect();
    types.sort();
    let (class, method) = function.split_once("::").unwrap();
    (format!("{}::{method} {index} {null_seen} {types:?}", stem(class)), lost)
}

fn stem(class: &str) -> &str {
    let marks = ["$$Lambda", "#", ".0x", "/0x"].iter().filter_map(|mark| class.find(mark));
    &class[..marks.min().unwrap_or(class.len())]
}

fn source_name(descriptor: &str) -> String {
    let primitives = ["Zboolean", "Bbyte", "Cchar", "Sshort", "Iint", "Jlong", "Ffloat", "Ddouble"];
    match descriptor.split_at(1) {
        ("[", element) => source_name(element) + "[]",
        ("L", class) => class.trim_end_matches(';').replace('/', "."),
        (code, _) => primitives.iter().find_map(|name| name.strip_prefix(code)).unwrap().into(),
    }
}
