//! Native Image profiles.

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::kind::Kind;
use pgokit_receivers::iprof::{self, Warning};
use pgokit_receivers::{Branch, Site, SiteKind, Switch};

const SHAPES: &str = include_str!("../../../testdata/types/iprof/shapes.iprof");

fn edited(old: &str, new: &str) -> Vec<u8> {
    assert!(SHAPES.contains(old), "{old}");
    SHAPES.replacen(old, new, 1).into_bytes()
}

fn rows(site: &Site) -> Vec<(&str, u64)> {
    site.tally.types().iter().map(|row| (row.name.as_str(), row.count)).collect()
}

#[test]
fn contexts_add_up_by_innermost_frame() {
    let (profile, warnings) = iprof::read(SHAPES.as_bytes()).unwrap();
    assert_eq!(warnings, []);
    let [area, main] = profile.functions().collect::<Vec<_>>()[..] else { panic!("{profile:?}") };
    assert_eq!(area.name, "app.Main::area(Ljava/lang/Object;[[BLB;)I");
    assert_eq!(main.name, "app.Main::main([Ljava/lang/String;)V");
    assert_eq!((area.invocations, main.invocations), (Some(100), Some(1)));

    let [call, check] = &area.sites[..] else { panic!("{area:?}") };
    assert_eq!((call.index, call.kind), (4, SiteKind::Call));
    assert_eq!(rows(call), [("app.Main$Square", 70), ("app.Circle", 30)]);
    assert_eq!((call.tally.not_recorded(), call.null_seen, call.full), (None, None, false));
    assert_eq!((check.index, check.kind), (9, SiteKind::InstanceOf));
    assert_eq!(rows(check), [("java.lang.String[]", 7), ("byte[][]", 2), ("B", 1)]);
    assert_eq!(main.sites, []);

    assert_eq!(area.branches, [Branch { index: 12, taken: 15, not_taken: 85 }]);
    assert_eq!(main.branches, [Branch { index: 25, taken: 59, not_taken: 1 }]);
    assert_eq!(main.switches, [Switch { index: 30, counts: vec![1, 2, 3] }]);
}

#[test]
fn eight_types_in_one_context_fill_a_site() {
    let seven = "1, 1, 2, 1, 3, 1, 4, 1, 10, 1, 12, 1, 13, 1";
    for (records, full) in [(format!("[{seven}]"), false), (format!("[{seven}, 11, 1]"), true)] {
        let (profile, _) = iprof::read(&edited("[12, 60]", &records)).unwrap();
        let (_, site) = profile.sites().next().unwrap();
        assert_eq!((site.tally.types().len(), site.full), (8, full));
    }
}

#[test]
fn what_is_left_out_is_reported() {
    let (profile, warnings) = iprof::read(&edited("21:9<", "21:-2<")).unwrap();
    assert_eq!((profile.sites().count(), warnings), (1, vec![Warning::Synthetic(1)]));
    let (_, warnings) = iprof::read(br#"{"version":"1.0.0","types":[],"methods":[]}"#).unwrap();
    assert_eq!(warnings, [Warning::NoSites]);
}

#[test]
fn a_branch_is_left_out_unless_an_arm_is_the_next_instruction() {
    // Either arm could be the fall-through, by way of a `goto`.
    let (profile, _) = iprof::read(&edited("[6, 0, 59, 28,", "[6, 0, 59, 40,")).unwrap();
    assert_eq!(profile.functions().last().unwrap().branches, []);
}

#[test]
fn blank_name_tables_are_explained() {
    let file = br#"{"version": "1.0.0", "types": [{"id": -1, "name": ""}],
        "methods": [{"id": -1, "name": "", "signature": []}],
        "callCountProfiles": [{"ctx": "7:0", "records": [2]}]}"#;
    assert!(matches!(iprof::read(file), Err(iprof::Error::Nameless)));
}

#[test]
fn each_defect_is_named() {
    for (old, new, message) in [
        ("[12, 60]", "[99, 60]", "entry '21:4<20:9' names type 99, which is not listed"),
        ("[12, 60]", "[12, 60, 11]", "has 3 numbers, not a multiple of 2"),
        ("[12, 60]", "[12, -60]", "negative count -60"),
        ("[12, 60]", "[12, 0.5]", "line 32"),
        ("[40]", "[-40]", "in callCountProfiles, the entry '21:0' has the negative count"),
        ("[40]", "[]", "exactly one count"),
        ("31, 1, 10]", "31, 1]", "has 5 numbers, not a multiple of 3"),
        ("21:4<20:9", "21:4<98:9", "names method 98"),
        ("21:4<20:9", "21:4,20:9", "not method:bci"),
        ("[10, 0, 3]", "[10, 0, 97]", "method 20 names type 97"),
        ("[10, 0, 3]", "[10]", "method 20 lacks"),
        ("\"id\": 12", "\"id\": 11", "two types have the id 11"),
        ("\"methods\"", "\"other\"", "missing field `methods`"),
        ("1.1.0", "one", "its version is 'one'"),
    ] {
        let error = iprof::read(&edited(old, new)).unwrap_err().to_string();
        assert!(error.contains(message), "{new}: {error}");
    }
}

#[test]
fn the_version_is_checked_before_the_fields() {
    for (version, message) in [("0.2.0", "a newer GraalVM"), ("2.0.0", "update pgokit")] {
        let file = format!(r#"{{"types": [{{"typeName": "A"}}], "version": "{version}"}}"#);
        assert_eq!(Kind::of(file.as_bytes()), Kind::Iprof);
        let error = iprof::read(file.as_bytes()).unwrap_err();
        assert!(error.to_string().contains(version), "{error}");
        assert!(error.hint().unwrap().contains(message), "{error}");
    }
    for version in ["0.4.0", "1.0.0", "1.9.2"] {
        assert_eq!(iprof::read(&edited("1.1.0", version)).unwrap().0.sites().count(), 2);
    }
}

#[test]
fn every_truncation_is_called_one() {
    let whole = SHAPES.trim_end().as_bytes();
    for length in 0..whole.len() {
        let error = iprof::read(&whole[..length]).unwrap_err();
        assert!(matches!(error, iprof::Error::Truncated(_)), "{length}: {error}");
        assert!(length < 40 || Kind::of(&whole[..length]) == Kind::Iprof, "{length}");
    }
    assert_eq!(Kind::of(br#"{"version": "1.0.0", "types": "index.d.ts"}"#), Kind::Json);
}
