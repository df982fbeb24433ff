//! Dumps from JDK 17, 21 and 25, as they were printed.

use std::fs;
use std::num::NonZeroU64;

use pgokit_receivers::{Branch, Certainty, SiteKind, Verdict};

use crate::{corpus, dump, jvmci, method, read, site, type_names};

const RELEASES: [u32; 3] = [17, 21, 25];

#[test]
fn every_stored_pair_agrees() {
    let mut pairs = 0;
    for entry in fs::read_dir(corpus().join("out")).unwrap() {
        let path = entry.unwrap().path();
        let file = path.file_name().unwrap().to_str().unwrap();
        let Some(name) = file.strip_suffix(".jvmci.tsv") else { continue };
        let profile = read(dump(name));
        assert!(jvmci::compare(&profile, &fs::read_to_string(&path).unwrap(), "") > 0);
        let width = name.rsplit_once("-w").unwrap().1.parse().ok();
        assert!(profile.sites().all(|(_, site)| site.width == width), "{name}");
        pairs += 1;
    }
    assert_eq!(pairs, 9);
}

#[test]
fn only_type_checks_before_25_that_are_full_or_have_failed_are_inexact() {
    for release in RELEASES {
        let [narrow, wide] = [2, 8].map(|w| read(dump(&format!("sites-jdk{release}-w{w}"))));
        let of_checks = if release < 25 { Certainty::Inexact } else { Certainty::Exact };
        for (name, kind, certainty) in [
            ("Sites::cast", SiteKind::Cast, of_checks),
            ("Sites::store", SiteKind::ArrayStore, of_checks),
            ("Sites::mega", SiteKind::Call, Certainty::Exact),
        ] {
            let found = site(&narrow, name);
            assert_eq!((found.kind, found.full, found.tally.certainty()), (kind, true, certainty));
        }
        assert_eq!(site(&narrow, "Sites::test").kind, SiteKind::InstanceOf);
        for (_, site) in wide.sites() {
            let has_failed = site.kind == SiteKind::InstanceOf;
            let certainty = if has_failed { of_checks } else { Certainty::Exact };
            assert_eq!((site.full, site.tally.certainty()), (false, certainty));
        }
    }
}

#[test]
fn the_known_shapes_get_their_verdicts() {
    for release in RELEASES {
        let profile = read(dump(&format!("sites-jdk{release}-w2")));
        let verdict = |name| Verdict::of(site(&profile, &format!("Sites::{name}")));
        let expected = [Verdict::Monomorphic, Verdict::Bimorphic, Verdict::CrowdedOut];
        assert_eq!(["mono", "bi", "late"].map(verdict), expected);
        let wide = read(dump(&format!("sites-jdk{release}-w8")));
        assert_eq!(Verdict::of(site(&wide, "Sites::mega")), Verdict::Megamorphic);
    }
}

#[test]
fn lambdas_are_numbered_alike_in_every_release() {
    for release in RELEASES {
        let profile = read(dump(&format!("sites-jdk{release}-w2")));
        let names = type_names(site(&profile, "Sites::lambda"));
        assert_eq!(names, ["Sites$$Lambda#1", "Sites$$Lambda#2"]);
    }
}

#[test]
fn invocations_and_branches_are_kept() {
    for release in RELEASES {
        let profile = read(dump(&format!("sites-jdk{release}-w2")));
        let test = method(&profile, "Sites::test");
        assert_eq!(test.invocations, Some(44960));
        let jump = Branch { index: 8, taken: 17881, not_taken: 0 };
        assert_eq!(test.branches, [Branch { index: 4, taken: 26823, not_taken: 17881 }, jump]);
    }
}

#[test]
fn one_class_file_has_the_same_fingerprints_in_every_release() {
    let mut total = read(dump("sites-jdk17-w2"));
    for name in ["sites-jdk21-w8", "sites-jdk25-w2"] {
        assert_eq!(total.merge(read(dump(name)), NonZeroU64::MIN), []);
    }
    assert!(total.functions().all(|function| function.fingerprint.is_some()));
    // Saved files hold fingerprints, so a change to this one would make them all stale.
    assert_eq!(method(&total, "Sites::main").fingerprint, Some(0xbfa9_f111_e5be_8657));
}
