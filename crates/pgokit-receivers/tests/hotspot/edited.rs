//! Dumps that are cut off, mixed with other output, or changed to show a rare case.

use std::num::NonZeroU64;

use pgokit_base::kind::Kind;
use pgokit_receivers::hotspot::{self, Error, Warning};
use pgokit_receivers::{Certainty, Profile, Stale, Switch, Verdict, diff};

use crate::{dump, method, read, site, type_names};

const RULE: &str = "------------------------------------------------------------------------";

/// A whole dump of methods with these headings and listings.
fn made_up(methods: &[(&str, &str)]) -> String {
    let block = |(heading, listing): &(&str, &str)| {
        format!("{RULE}\n{heading}\n  interpreter_invocation_count: 9\n\n{listing}\n")
    };
    methods.iter().map(block).collect::<String>() + RULE + "\nTotal MDO size: 1 bytes\n"
}

/// The listing of one call, whose record does not show the width.
fn call(count: u64, rows: &[(&str, u64)]) -> String {
    let lines: String = rows.iter().map(|(name, n)| format!("  {name}({n} 0.50)\n")).collect();
    let record = format!("0 bci: 1 VirtualCallData count({count}) entries({})", rows.len());
    format!("0 aload_0\n1 invokevirtual 7 <A.f()V>\n{record}\n{lines}4 return")
}

#[track_caller]
fn replaced(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "{old}");
    text.replacen(old, new, 1)
}

#[test]
fn every_cut_gives_only_true_counts_and_a_warning() {
    let text = dump("sites-jdk17-w2");
    let (whole, end) = (read(&text), text.find("Total MDO size").unwrap());
    let mut most_sites = 0;
    for length in (0..3000).chain((3000..end).step_by(41)).chain([end]) {
        let Ok((part, warnings)) = hotspot::read(&text.as_bytes()[..length], Some(2)) else {
            assert!(length < 200);
            continue;
        };
        assert_eq!(warnings, [Warning::CutOff(part.functions().count())], "{length}");
        for cut in part.functions() {
            let original = whole.functions().find(|f| f.name == cut.name).unwrap();
            assert!(original.sites.starts_with(&cut.sites), "{length}");
            assert!(original.branches.starts_with(&cut.branches), "{length}");
            assert!([None, original.invocations].contains(&cut.invocations), "{length}");
            assert!([None, original.fingerprint].contains(&cut.fingerprint), "{length}");
        }
        assert!(part.sites().count() >= most_sites);
        most_sites = part.sites().count();
    }
    assert_eq!(most_sites, whole.sites().count());
}

#[test]
fn the_programs_own_output_changes_nothing() {
    let text = dump("sites-jdk25-w2");
    let noise =
        format!("[INFO] {RULE}\nat a::b(c)\n3 iadd\n'x'(1 0.5)\nTotal MDO size\nno newline");
    assert_eq!(read(format!("{noise}{}{noise}", &text[text.find(RULE).unwrap()..])), read(&text));

    let row = "'Sites$X'(";
    let (between, _) =
        hotspot::read(replaced(&text, row, &format!("tick\n{row}")).as_bytes(), None).unwrap();
    assert_eq!(between, read(&text));
}

#[test]
fn a_record_that_other_output_has_split_is_left_out_with_a_warning() {
    let text = dump("sites-jdk25-w2");
    let sites = read(&text).sites().count();
    let bi = text.find("static Sites::bi").unwrap();
    for place in ["'Sites$X'(3", "VirtualCall", "invokevirt", "static Sites:"] {
        let split = replaced(&text[bi..], place, &format!("{place}tick\n"));
        let (profile, warnings) =
            hotspot::read((text[..bi].to_owned() + &split).as_bytes(), None).unwrap();
        assert!(matches!(warnings[..], [Warning::Damaged { count: 1, .. }]), "{place}");
        assert_eq!(profile.sites().count(), sites - 1);
        assert_eq!(read(&text).merge(profile, NonZeroU64::MIN), [], "{place}");
    }
}

#[test]
fn dumps_in_one_file_are_merged_as_runs() {
    let [first, second] = ["sites-jdk17-w2", "sites-jdk25-w8"].map(dump);
    let mut expected = read(&first);
    expected.merge(read(&second), NonZeroU64::MIN);
    assert_eq!(read(first.clone() + &second), expected);

    let changed = first.clone() + &replaced(&first, "1 iconst_2", "1 iconst_3");
    let (_, warnings) = hotspot::read(changed.as_bytes(), None).unwrap();
    assert_eq!(
        warnings,
        [Warning::Stale { count: 1, first: Stale::Changed("Sites::lambda$main$1(I)I".into()) }]
    );
}

#[test]
fn the_width_is_stated_only_where_the_dump_hides_it() {
    let hidden = made_up(&[("A::m()V", &call(4, &[("'B'", 3), ("'C'", 2), ("'D'", 1)]))]);
    let lost = |width| {
        let (profile, warnings) = hotspot::read(hidden.as_bytes(), width)?;
        Ok((site(&profile, "A::m").tally.not_recorded(), warnings))
    };
    assert_eq!(lost(None), Ok((Some(0.4), vec![Warning::WidthAssumed(3)])));
    assert_eq!(lost(Some(3)), Ok((Some(0.4), vec![])));
    assert_eq!(lost(Some(4)), Ok((Some(0.0), vec![])));
    assert_eq!(lost(Some(2)), Err(Error::TooNarrow { width: 2, rows: 3 }));

    let shown = dump("sites-jdk21-w8");
    let ignored = vec![Warning::WidthIgnored { shown: 8, stated: 5 }];
    assert_eq!(hotspot::read(shown.as_bytes(), Some(5)), Ok((read(&shown), ignored)));
}

#[test]
fn two_rows_of_one_class_are_added_up() {
    let text = made_up(&[("A::m()V", &call(90, &[("'B'", 6), ("'B'", 4)]))]);
    let (profile, _) = hotspot::read(text.as_bytes(), Some(2)).unwrap();
    let site = site(&profile, "A::m");
    let top = site.tally.probability(site.tally.types()[0].count);
    assert_eq!((top, site.tally.not_recorded()), (0.1, Some(0.0)));
    assert_eq!(Verdict::of(site), Verdict::CrowdedOut);
}

#[test]
fn rare_records_are_read() {
    let listing = "0 instanceof 8 <B>
        0 bci: 0 ReceiverTypeData trap/ x.Y::count(class_check) flags(3) count(4294967290) entries(1)
        {type array bool}[](6  inf)
        3 fast_linearswitch 43 2  0:28, 1:32
        32 bci: 3 MultiBranchData default_count(7) displacement(112)
        count(0) displacement(64)
        count(2) displacement(-88)
        28 return";
    let profile = read(made_up(&[("static final a.A::with spaces()V", listing)]));
    let site = site(&profile, "a.A::with spaces");
    assert_eq!((type_names(site), site.null_seen), (vec!["boolean[][]"], Some(true)));
    assert_eq!((site.tally.total(), site.tally.certainty()), (6, Certainty::Inexact));
    let switches = &method(&profile, "a.A::with spaces").switches;
    assert_eq!(switches, &[Switch { index: 3, counts: vec![7, 0, 2] }]);
}

#[test]
fn a_string_constant_can_hold_anything() {
    let with =
        |string: &str| read(made_up(&[("A::m()V", &format!("0 fast_aldc {string}\n2 areturn"))]));
    assert_eq!(with(&format!("a\n{RULE}\n7 iadd\nTotal MDO size\nb::c()")), with("\"plain\""));
}

#[test]
fn a_fingerprint_follows_the_code_and_not_its_rewriting() {
    let of = |listing| method(&read(made_up(&[("A::m()V", listing)])), "A::m").fingerprint.unwrap();
    let original = of("0 aload_0\n1 getfield 7 <A.x/I>\n4 ldc 70000\n6 return");
    assert_eq!(original, of("0 fast_iaccess_0\n1 fast_igetfield 9 <A.x:I>\n4 ldc 70000\n6 return"));
    assert_ne!(original, of("0 aload_0\n1 getfield 7 <A.y/I>\n4 ldc 70000\n6 return"));
    assert_ne!(original, of("0 aload_1\n1 getfield 7 <A.x/I>\n4 ldc 70000\n6 return"));
    assert_ne!(original, of("0 aload_0\n1 getfield 7 <A.x/I>\n4 ldc 70001\n6 return"));
}

/// A run in which `A::m` calls the lambda at 0x20, and perhaps an earlier one exists.
fn lambda_run(with_earlier: bool) -> Profile {
    let many = call(0, &[("'B'", 3), ("'C'", 2), ("'D'", 1)]);
    let caller = call(0, &[("'A$$Lambda+0x20'", 5)]);
    let mut methods = vec![("A$$Lambda/0x20::run()V", many.as_str()), ("A::m()V", &caller)];
    methods.extend(with_earlier.then_some(("A$$Lambda/0x10::run()V", "0 return")));
    read(made_up(&methods))
}

#[test]
fn a_lambda_whose_number_moved_is_neither_stale_nor_a_change() {
    let (mut old, new) = (lambda_run(false), lambda_run(true));
    assert_eq!(type_names(site(&old, "A::m")), ["A$$Lambda#1"]);
    assert_eq!(type_names(site(&new, "A::m")), ["A$$Lambda#2"]);
    assert!(diff::changes(&old, &new).is_empty());
    assert_eq!(old.merge(new, NonZeroU64::MIN), []);
    assert_eq!(old.functions().count(), 4);
}

#[test]
fn a_partial_listing_is_never_mixed_with_a_whole_one() {
    let whole = made_up(&[("A::m()V", &call(0, &[("'B'", 5)]))]);
    let (part, _) =
        hotspot::read(&whole.as_bytes()[..whole.find("4 return").unwrap()], None).unwrap();
    for [mut total, later] in [[read(&whole), part.clone()], [part, read(&whole)]] {
        assert_eq!(total.merge(later, NonZeroU64::MIN), [Stale::Unverified("A::m()V".into())]);
        assert_eq!(total, read(&whole));
    }
}

#[test]
fn the_sites_of_an_edited_method_are_compared_by_what_they_call() {
    let run = |calls: &[(&str, usize)]| {
        let listing = calls.iter().enumerate().map(|(nth, (callee, types))| {
            let rows: String =
                ["B", "C", "D"][..*types].iter().map(|t| format!("'{t}'(1 0)\n")).collect();
            let (at, record) = (3 * nth, format!("VirtualCallData count(0) entries({types})"));
            format!("{at} invokevirtual 7 <p/T.{callee}()V>\n0 bci: {at} {record}\n{rows}")
        });
        hotspot::read(made_up(&[("A::m()V", &listing.collect::<String>())]).as_bytes(), Some(8))
            .unwrap()
            .0
    };
    let worse = |old: &Profile, new: &Profile| -> Vec<_> {
        let changes = diff::changes(old, new).into_iter().filter(diff::Change::became_megamorphic);
        changes.map(|change| change.new.unwrap().1.target.clone().unwrap()).collect()
    };
    let old = run(&[("a", 3), ("b", 1)]);
    assert!(worse(&old, &run(&[("c", 1), ("a", 1), ("a", 3), ("b", 1)])).is_empty());
    assert_eq!(worse(&old, &run(&[("b", 3), ("a", 1)])), ["p.T::b()V"]);
}

#[test]
fn a_log_with_no_dump_is_an_error() {
    let log = b"<hotspot_log version='160 1'>\n<tty>\n";
    assert_eq!(Kind::of(log), Kind::HotSpotDump);
    assert_eq!(hotspot::read(log, None), Err(Error::NoMethods));
}
