//! Text profiles, for what the stored programs do not do.

use pgokit_base::kind::Kind;
use pgokit_receivers::Certainty::{Exact, Inexact, Unknown};
use pgokit_receivers::Profile;
use pgokit_receivers::SiteKind::{CallTarget, Vtable};
use pgokit_receivers::native::{self, Warning};

use crate::{rows, site};

/// A function `f` with these counters, and one site of each given kind.
fn read(counters: &[u64], sites: &[(u32, &[String])]) -> (Profile, Vec<Warning>) {
    let mut text = format!(":ir\nf\n1\n{}\n", counters.len());
    text.extend(counters.iter().map(|count| format!("{count}\n")));
    text += &format!("{}\n", sites.len());
    for (kind, values) in sites {
        text += &format!("{kind}\n1\n{}\n{}\n", values.len(), values.join("\n"));
    }
    assert_eq!(Kind::of(text.as_bytes()), Kind::TextProfile);
    native::read(text.as_bytes(), None).unwrap()
}

/// Values that were each seen ten times.
fn values(number: usize) -> Vec<String> {
    (0..number).map(|nth| format!("v{nth}:10")).collect()
}

#[test]
fn a_loss_is_claimed_only_where_counts_show_it() {
    for (counters, number, expected) in [
        (&[500, 9][..], 23, (false, 0, Exact)),
        (&[500, 9], 24, (true, 0, Unknown)),
        (&[500, 9], 30, (false, 0, Unknown)),
        (&[5000, 9], 255, (true, 0, Unknown)),
        (&[500], 24, (true, 260, Inexact)),
        (&[240], 24, (true, 0, Exact)),
        (&[100], 24, (true, 0, Unknown)),
        (&[500], 30, (true, 200, Inexact)),
        (&[300], 30, (false, 0, Exact)),
        (&[500], 8, (true, 420, Inexact)),
        (&[201], 20, (false, 0, Inexact)),
        (&[120], 3, (false, 0, Inexact)),
        (&[500], 1, (false, 0, Inexact)),
    ] {
        let (profile, warnings) = read(counters, &[(0, &values(number))]);
        let site = site(&profile, "f", CallTarget);
        let found = (site.full, site.tally.lost(), site.tally.certainty());
        assert_eq!(found, expected, "{counters:?}, {number} values");
        assert_eq!(warnings == [Warning::MaybeEvicted(1)], expected == (false, 0, Unknown));
    }
}

#[test]
fn a_call_with_room_counts_for_its_full_vtable_site() {
    let sizes = ["8:5".to_owned()];
    for (targets, expected) in [(vec!["g:400".into()], (160, Inexact)), (values(24), (0, Unknown))]
    {
        let (profile, _) = read(&[7, 9], &[(0, &targets), (1, &sizes), (2, &values(24))]);
        let site = site(&profile, "f", Vtable);
        assert_eq!((site.tally.lost(), site.tally.certainty()), expected);
        assert_eq!((site.index, profile.sites().count()), (2, 2));
    }
}

#[test]
fn distinct_targets_never_share_a_name() {
    let targets = [
        ("a.c;helper", "helper [a.c]"),
        ("b.c:helper", "helper [b.c]"),
        ("c.c;alone", "alone"),
        ("_ZN1AD0Ev", "A::~A() [_ZN1AD0Ev]"),
        ("_ZN1AD1Ev", "A::~A() [_ZN1AD1Ev]"),
        ("_RNvYNtC1c1ANtC1c1T1m", "<c::A as c::T>::m"),
        ("_RNvYNtC1c1ANtC1c1T1n", "<c::A as c::T>::n"),
        ("_RNvYNtC1c1BNtC1c1T1n", "c::B"),
        ("_ZTv0_n24_N1A1fEv", "virtual thunk to A::f()"),
        ("** External Symbol **", "<unknown 1>"),
        ("** External Symbol **", "<unknown 2>"),
    ];
    let counted = targets.iter().zip((1..=targets.len() as u64).rev());
    let values: Vec<_> = counted.clone().map(|((symbol, _), n)| format!("{symbol}:{n}")).collect();
    let (profile, warnings) = read(&[1, 1], &[(0, &values)]);
    let expected: Vec<_> = counted.map(|((_, name), count)| (*name, count)).collect();
    assert_eq!(rows(site(&profile, "f", CallTarget)), expected);
    assert_eq!(warnings, [Warning::UnknownAddresses(1)]);
}

#[test]
fn a_profile_without_sites_says_how_to_get_some() {
    let text = b"main\n# Func Hash:\n1\n1\n1\n";
    assert_eq!((Kind::of(text), Kind::of(b"main\n1\n")), (Kind::TextProfile, Kind::Text));
    assert_eq!(native::read(text, None).unwrap(), (Profile::default(), vec![Warning::NoSites]));
}
