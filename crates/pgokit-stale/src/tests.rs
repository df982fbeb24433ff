//! The rules of pairing, on profiles and builds that are made in code.

use pgokit_base::inputs::Input;
use pgokit_profdata::merge::{self, MergeOptions, Merged, OutputFormat};
use pgokit_profdata::{Build, Function, NameHash, Profile, ValueKind, Warning};
use proptest::prelude::*;

use crate::{Plan, Status};

/// A name, a CFG hash, and the lines of a text record that follow: counters, then any sites.
type Entry<'a> = (&'a str, u64, &'a str);

fn profile(entries: &[Entry]) -> Merged {
    let mut text = String::from(":ir\n");
    for (name, hash, rest) in entries {
        let counters = rest.split('|').next().unwrap_or_default().split_whitespace().count();
        let rest = rest.split([' ', '|']).filter(|word| !word.is_empty()).collect::<Vec<_>>();
        text += &format!("{name}\n{hash}\n{counters}\n{}\n\n", rest.join("\n"));
    }
    let profile = Profile::parse(text.as_bytes()).unwrap();
    Merged::from_profile(profile, "test".as_ref(), &mut |warning| panic!("{warning}"))
}

fn name(function: Function<'_>) -> &str {
    str::from_utf8(function.name()).unwrap()
}

/// The status of each of `old`, in that order, and the rebased profile.
fn rebase(old: &[Entry], new: &[Entry]) -> (Vec<String>, Merged) {
    let (stored, build) = (profile(old), Build::of_profile(profile(new).profile()));
    let plan = Plan::new(&stored, &build);
    let status = |&(wanted, hash, _): &Entry| {
        let mut statuses = plan.statuses();
        match statuses.find(|&(f, _)| name(f) == wanted && f.cfg_hash().0 == hash).unwrap().1 {
            Status::Renamed { name, .. } => String::from_utf8_lossy(name).into_owned(),
            other => format!("{other:?}"),
        }
    };
    (old.iter().map(status).collect(), plan.apply("test".as_ref(), &mut |w| panic!("{w}")))
}

fn statuses(old: &[Entry], new: &[Entry]) -> Vec<String> {
    rebase(old, new).0
}

fn records(merged: &Merged) -> Vec<(&str, &[u64])> {
    let mut records = Vec::from_iter(merged.profile().functions().map(|f| (name(f), f.counters())));
    records.sort_unstable();
    records
}

fn targets<'a>(merged: &'a Merged, caller: &str) -> Vec<(Option<&'a [u8]>, u64)> {
    let symbols = merged.profile().symbols();
    let caller = merged.profile().functions().find(|&f| name(f) == caller).unwrap();
    let values = caller.sites(ValueKind::CallTarget).flatten();
    values.map(|entry| (symbols.get(&NameHash(entry.value)).copied(), entry.count)).collect()
}

/// The legacy symbol of `app::ITEM`, after the prefix of a codegen unit.
fn legacy(unit: &str, item: &str, hash: u64) -> String {
    format!("{unit}_ZN3app{}{item}17h{hash:016x}E", item.len())
}

#[test]
fn a_record_moves_only_with_its_hash_and_counter_count() {
    let old = [("a.c;f", 1, "5 6"), ("a.c;g", 2, "7"), ("a.c;h", 3, "8"), ("a.c;i", 4, "9")];
    let new = [("b.c;f", 1, "0 0"), ("b.c;g", 9, "0"), ("b.c;h", 3, "0 0"), ("b.c;j", 4, "0")];
    let (statuses, rebased) = rebase(&old, &new);
    assert_eq!(statuses, ["b.c;f", "Changed", "Changed", "Gone"]);
    let expected = [("a.c;g", &[7][..]), ("a.c;h", &[8]), ("a.c;i", &[9]), ("b.c;f", &[5, 6])];
    assert_eq!(records(&rebased), expected);
}

#[test]
fn namesakes_are_told_apart_by_the_ends_of_their_paths() {
    let old = [("x/a/u.c;f", 1, "5"), ("x/b/u.c;f", 1, "6"), ("x/v.c;f", 1, "7")];
    let new = [("y/v.c;f", 1, "0"), ("y/b/u.c;f", 1, "0"), ("y/a/u.c;f", 1, "0")];
    assert_eq!(statuses(&old, &new), ["y/a/u.c;f", "y/b/u.c;f", "y/v.c;f"]);
}

#[test]
fn namesakes_follow_the_other_functions_of_their_files() {
    let old = [("a.c;f", 1, "5"), ("b.c;f", 1, "6"), ("a.c;only", 2, "1")];
    let new = [("c.c;f", 1, "0"), ("d.c;f", 1, "0"), ("d.c;only", 2, "0")];
    assert_eq!(statuses(&old, &new), ["d.c;f", "c.c;f", "d.c;only"]);
}

#[test]
fn nothing_moves_without_evidence() {
    let old = [("a.c;f", 1, "5"), ("b.c;f", 1, "6")];
    let new = [("c.c;f", 1, "0"), ("d.c;f", 1, "0")];
    let (both, rebased) = rebase(&old, &new);
    assert_eq!(both, ["Ambiguous(2)"; 2]);
    assert_eq!(records(&rebased), [("a.c;f", &[5][..]), ("b.c;f", &[6])]);
    assert_eq!(statuses(&old[..1], &new), ["Ambiguous(2)"]);
    assert_eq!(statuses(&old, &new[..1]), ["Ambiguous(1)"; 2]);
}

#[test]
fn a_changed_function_does_not_pass_for_its_namesake() {
    let old = [("a.c;f", 1, "5")];
    assert_eq!(statuses(&old, &[("a.c;f", 2, "0"), ("b.c;f", 1, "0")]), ["Changed"]);
    assert_eq!(statuses(&old, &[("src/a.c;f", 2, "0"), ("src/b.c;f", 1, "0")]), ["Changed"]);
    let old = [("a.c;f", 1, "5"), ("b.c;f", 2, "6")];
    assert_eq!(statuses(&old, &[("src/a.c;f", 2, "0")]), ["Changed"; 2]);
}

#[test]
fn a_function_that_has_its_record_takes_no_other() {
    let old = [("a.c;f", 1, "5"), ("b.c;f", 1, "6")];
    assert_eq!(statuses(&old, &[("a.c;f", 1, "0")]), ["Matched", "Gone"]);
}

#[test]
fn the_older_separator_is_found_by_newer_compilers_only() {
    assert_eq!(statuses(&[("a.c:f", 1, "5")], &[("a.c;f", 1, "0")]), ["Matched"]);
    assert_eq!(statuses(&[("a.c;f", 1, "5")], &[("a.c:f", 1, "0")]), ["a.c:f"]);
}

#[test]
fn hashed_suffixes_are_followed() {
    let old = [("_ZL1fv.__uniq.123", 1, "5"), ("g.llvm.45", 1, "6"), ("h.1", 1, "7")];
    let new = [("_ZL1fv.__uniq.987", 1, "0"), ("g.llvm.6", 1, "0"), ("h.2", 1, "0")];
    assert_eq!(statuses(&old, &new), ["_ZL1fv.__uniq.987", "g.llvm.6", "Gone"]);
}

#[test]
fn memprof_data_is_kept_and_its_renamed_functions_are_counted() {
    let (old, new) = (legacy("", "run", 1), legacy("", "run", 2));
    let yaml = format!("HeapProfileRecords: [ {{ GUID: {old} }}, {{ GUID: moved }} ]");
    let mut text = Vec::new();
    let counters = profile(&[(&old, 1, "5"), ("old/a.c;moved", 2, "5")]);
    counters.write(OutputFormat::Text, &mut text, &mut |w| panic!("{w}")).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let inputs = [("counters", text), ("heap", yaml.into_bytes())].map(|(name, content)| {
        std::fs::write(folder.path().join(name), content).unwrap();
        Input::new(folder.path().join(name))
    });
    let stored = merge::merge(&inputs, &MergeOptions::default(), drop).unwrap().merged;
    let build = Build::of_profile(profile(&[(&new, 1, "0"), ("a.c;moved", 2, "0")]).profile());

    let mut warnings = Vec::new();
    let rebased = Plan::new(&stored, &build).apply("test".as_ref(), &mut |w| warnings.push(w));
    assert!(rebased.profile().metadata().memprof.is_some());
    assert!(matches!(warnings[..], [Warning::MemProfNotRenamed { count: 1 }]), "{warnings:?}");
}

#[test]
fn legacy_instances_of_one_shape_move_only_if_their_counts_are_equal() {
    let [a, b, c, d] = [1, 2, 3, 4].map(|hash| legacy("", "push", hash));
    let new = [(&*c, 1, "0"), (&*d, 1, "0")];
    assert_eq!(statuses(&[(&a, 1, "5"), (&b, 1, "6")], &new), ["Ambiguous(2)"; 2]);
    let (_, rebased) = rebase(&[(&a, 1, "5"), (&b, 1, "5")], &new);
    assert_eq!(records(&rebased), [(&*c, &[5][..]), (&*d, &[5])]);
    assert_eq!(statuses(&[(&a, 1, "5"), (&b, 2, "6")], &[(&c, 2, "0"), (&d, 1, "0")]), [&*d, &*c]);
}

#[test]
fn v0_instances_are_told_apart_by_their_arguments() {
    // The longer disambiguator also shifts the back-reference to the type.
    let old = [("_RINvCs1_3app1fNtB2_1ABc_E", 1, "5"), ("_RINvCs1_3app1fNtB2_1BBc_E", 1, "6")];
    let new = [("_RINvCs12_3app1fNtB2_1BBd_E", 1, "0"), ("_RINvCs12_3app1fNtB2_1ABd_E", 1, "0")];
    assert_eq!(statuses(&old, &new), [new[1].0, new[0].0]);
}

#[test]
fn two_versions_of_a_crate_are_not_confused() {
    let old = [("_RNvCs1_3dep1f", 1, "5"), ("_RNvCs2_3dep1f", 1, "6")];
    let (three, four) = (("_RNvCs3_3dep1f", 1, "0"), ("_RNvCs4_3dep1f", 1, "0"));
    assert_eq!(statuses(&old, &[three, four]), ["Ambiguous(2)"; 2]);
    assert_eq!(statuses(&old, &[three, old[1]]), [three.0, "Matched"]);
}

#[test]
fn copies_follow_their_units_or_else_share_their_sum() {
    let old = [0, 1, 2].map(|unit| legacy(&format!("app.1-cgu.{unit};"), "f", 1));
    let new = [0, 1, 2].map(|unit| legacy(&format!("app.2-cgu.{unit};"), "f", 2));
    let (was, is) = (legacy("app.1-cgu.0;", "g", 3), legacy("app.2-cgu.2;", "g", 4));
    let (_, rebased) = rebase(
        &[(&old[0], 1, "100"), (&old[1], 1, "20"), (&old[2], 1, "3"), (&was, 2, "1")],
        &[(&new[0], 1, "0"), (&new[1], 1, "0"), (&new[2], 1, "0"), (&is, 2, "0")],
    );
    let expected = [(&*new[0], &[12][..]), (&new[1], &[12]), (&new[2], &[100]), (&is, &[1])];
    assert_eq!(records(&rebased), expected);
}

#[test]
fn a_unit_of_nothing_but_copies_is_known_by_its_contents() {
    let in_unit = |unit, item, hash| legacy(&format!("app.{hash}-cgu.{unit};"), item, hash);
    let old = [(0, "f"), (1, "f"), (1, "g"), (2, "g")].map(|(unit, item)| in_unit(unit, item, 1));
    let new = [(2, "f"), (0, "f"), (0, "g"), (1, "g")].map(|(unit, item)| in_unit(unit, item, 2));
    let stored = old.iter().zip(["1", "20", "300", "4000"]).map(|(name, n)| (&name[..], 1, n));
    let built = new.each_ref().map(|name| (&name[..], 1, "0"));
    let (_, rebased) = rebase(&Vec::from_iter(stored), &built);
    let expected = [(&*new[1], &[20][..]), (&new[2], &[300]), (&new[3], &[4000]), (&new[0], &[1])];
    assert_eq!(records(&rebased), expected);
}

#[test]
fn each_crate_keeps_the_counts_of_its_own_instance() {
    let old = [("_RINvCs1_3dep1fhECs1_1a", 1, "500"), ("_RINvCs1_3dep1fhECs1_1b", 1, "0")];
    let new = [("_RINvCs2_3dep1fhECs2_1a", 1, "0"), ("_RINvCs2_3dep1fhECs2_1b", 1, "0")];
    assert_eq!(records(&rebase(&old, &new).1), [(new[0].0, &[500][..]), (new[1].0, &[0])]);
}

#[test]
fn repeated_rebasing_does_not_multiply_counts() {
    let copies = |build| [0, 1].map(|unit| legacy(&format!("app.{build}-cgu.{unit};"), "f", build));
    let first = copies(0);
    let mut stored = profile(&[(&first[0], 1, "9 | 1 1 1 1 8:9"), (&first[1], 1, "0 | 1 1 1 0")]);
    for names in (1..5).map(copies) {
        let today = profile(&names.each_ref().map(|name| (&name[..], 1, "0 | 1 1 1 0")));
        let build = Build::of_profile(today.profile());
        stored = Plan::new(&stored, &build).apply("test".as_ref(), &mut |w| panic!("{w}"));
        assert_eq!(records(&stored), [(&*names[0], &[5][..]), (&names[1], &[5])]);
        for function in stored.profile().functions() {
            let sizes = ValueKind::ALL.into_iter().flat_map(|kind| function.sites(kind)).flatten();
            assert_eq!(Vec::from_iter(sizes.map(|entry| (entry.value, entry.count))), [(8, 5)]);
        }
    }
}

#[test]
fn a_function_that_changes_files_does_not_take_its_neighbours_along() {
    let old = [("a.c;f", 1, "5"), ("b.c;f", 1, "6"), ("b.c;g", 2, "7")];
    let new = [("src/a.c;f", 1, "0"), ("src/b.c;f", 1, "0"), ("src/a.c;g", 2, "0")];
    assert_eq!(statuses(&old, &new), ["src/a.c;f", "src/b.c;f", "src/a.c;g"]);
}

#[test]
fn call_targets_follow_even_a_changed_function() {
    let calls = "9 | 1 0 1 3 a.c;f:5 a.c;g:3 a.c;h:1";
    let old = [("main", 1, calls), ("a.c;f", 1, "5"), ("a.c;g", 1, "3"), ("a.c;h", 1, "1")];
    let new = [("main", 1, "0 | 1 0 1 0"), ("b.c;f", 1, "0"), ("b.c;g", 2, "0")];
    let (_, rebased) = rebase(&old, &new);
    let caller = rebased.profile().functions().find(|&f| name(f) == "main").unwrap();
    let hashes = caller.sites(ValueKind::CallTarget).flatten().map(|e| (e.value, e.count));
    let expected = [("b.c;f", 5), ("b.c;g", 3), ("a.c;h", 1)];
    let expected = expected.map(|(name, count)| (NameHash::of(name.as_bytes()).0, count));
    assert_eq!(Vec::from_iter(hashes), expected);
}

#[test]
fn an_ambiguous_call_target_keeps_its_name() {
    let old = [("main", 1, "9 | 1 0 1 1 a.c;f:5"), ("a.c;f", 1, "5")];
    let new = [("main", 1, "0 | 1 0 1 0"), ("b.c;f", 1, "0"), ("c.c;f", 1, "0")];
    assert_eq!(targets(&rebase(&old, &new).1, "main"), [(Some(&b"a.c;f"[..]), 5)]);
}

/// Few names and shapes, so that most functions have rivals.
fn program() -> impl Strategy<Value = Vec<(String, u64, String)>> {
    let file = prop::sample::select(vec!["", "a.c;", "s/a.c;", "b.c;", "p.1-cgu.0;", "p.2-cgu.1;"]);
    let symbol = prop_oneof![
        Just("f".to_owned()),
        (0..3u64).prop_map(|hash| legacy("", "f", hash)),
        (0..3).prop_map(|hash| format!("_RNvCs{hash}_3app1f")),
    ];
    let name = (file, symbol).prop_map(|(file, symbol)| format!("{file}{symbol}"));
    prop::collection::btree_map((name, 1..3u64), 0..3u64, 1..12).prop_map(|functions| {
        functions.into_iter().map(|((name, hash), count)| (name, hash, count.to_string())).collect()
    })
}

fn entries(program: &[(String, u64, String)]) -> Vec<Entry<'_>> {
    program.iter().map(|(name, hash, counts)| (&name[..], *hash, &counts[..])).collect()
}

proptest! {
    #[test]
    fn what_is_called_renamed_matches_afterwards(old in program(), new in program()) {
        let (old, new) = (entries(&old), entries(&new));
        let (statuses, rebased) = rebase(&old, &new);
        let build = Build::of_profile(profile(&new).profile());
        let plan = Plan::new(&rebased, &build);
        for (&(_, hash, _), status) in old.iter().zip(&statuses).filter(|(_, f)| f.contains('f')) {
            let mut now = plan.statuses().filter(|&(f, _)| name(f) == status && f.cfg_hash().0 == hash);
            prop_assert_eq!(now.next().map(|(_, status)| status), Some(Status::Matched));
        }
    }

    #[test]
    fn a_profile_of_the_same_build_is_unchanged(program in program()) {
        let program = entries(&program);
        let (statuses, rebased) = rebase(&program, &program);
        prop_assert!(statuses.iter().all(|status| status == "Matched"));
        let stored = profile(&program);
        prop_assert_eq!(records(&rebased), records(&stored));
    }

    #[test]
    fn the_order_of_records_is_no_evidence(old in program(), new in program()) {
        let (mut old, mut new) = (entries(&old), entries(&new));
        let (_, forwards) = rebase(&old, &new);
        old.reverse();
        new.reverse();
        let (_, backwards) = rebase(&old, &new);
        prop_assert_eq!(records(&forwards), records(&backwards));
    }
}
