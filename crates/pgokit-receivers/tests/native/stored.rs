//! Profiles of programs whose distributions are known by construction.

use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::kind::{Family, Kind};
use pgokit_receivers::SiteKind::{CallTarget, Vtable};
use pgokit_receivers::native::{self, Warning};
use pgokit_receivers::{Profile, Verdict};

use crate::{rows, site, testdata};

fn read(name: &str) -> (Profile, Vec<Warning>) {
    let bytes = std::fs::read(testdata(name)).unwrap();
    assert_eq!(Kind::of(&bytes).family(), Some(Family::Instrumentation), "{name}");
    native::read(&bytes, None).unwrap()
}

#[test]
fn cpp_gives_its_classes_and_targets() {
    for name in ["cpp/default.profraw", "cpp/cap255.profraw", "cpp/with-names.profdata"] {
        let (profile, warnings) = read(name);
        assert_eq!((profile.functions().count(), warnings), (4, vec![]), "{name}");
        let classes = site(&profile, "mixed(Shape*)", Vtable);
        let local = "(anonymous namespace)::Local";
        assert_eq!(
            rows(classes),
            [("A", 50_000), ("SubA", 20_000), (local, 10_000), ("B", 10_000), ("Multi", 10_000)]
        );
        assert_eq!((classes.full, classes.tally.not_recorded()), (false, Some(0.0)));
        assert_eq!(
            rows(site(&profile, "mixed(Shape*)", CallTarget)),
            [
                ("A::area() const", 70_000),
                ("(anonymous namespace)::Local::area() const", 10_000),
                ("B::area() const", 10_000),
                ("non-virtual thunk to Multi::area() const", 10_000),
            ]
        );

        let two = profile.functions().find(|f| f.name == "two(Shape*, Shape*, bool)").unwrap();
        assert_eq!(two.symbol.as_deref(), Some("_Z3twoP5ShapeS0_b"));
        assert_eq!((two.fingerprint, two.invocations), (Some(0x0772_e684_842b_0f02), None));
        let vtables: Vec<_> = two.sites[2..].iter().map(|site| (site.index, rows(site))).collect();
        assert_eq!(vtables, [(2, vec![("A", 100_000)]), (3, vec![("B", 25_000)])]);
    }
}

#[test]
fn the_forty_type_site_evicts_unless_the_limit_is_raised() {
    for kind in [Vtable, CallTarget] {
        for name in ["cpp/default.profraw", "cpp/with-names.profdata"] {
            let (profile, _) = read(name);
            let wide = site(&profile, "wide(Shape*)", kind);
            assert_eq!((Verdict::of(wide), wide.width), (Verdict::Evicted, Some(24)));
            assert_eq!(wide.tally.not_recorded(), Some(0.42499));
            assert_eq!(wide.tally.certainty(), pgokit_receivers::Certainty::Inexact);
            assert_eq!(wide.tally.probability(wide.tally.types()[0].count), 0.025);
        }
        let (profile, _) = read("cpp/cap255.profraw");
        let wide = site(&profile, "wide(Shape*)", kind);
        assert_eq!((wide.full, wide.tally.not_recorded()), (false, Some(0.0)));
        assert_eq!(rows(wide).iter().map(|row| row.1).collect::<Vec<_>>(), [2500; 40]);
    }
}

#[test]
fn nameless_vtables_stay_apart() {
    let (profile, warnings) = read("cpp/no-names.profdata");
    assert_eq!(warnings, [Warning::NamelessVtables(29)]);
    let classes = rows(site(&profile, "mixed(Shape*)", Vtable));
    assert_eq!(classes.len(), 5);
    assert_eq!(classes[0].0, rows(site(&profile, "mono(Shape*)", Vtable))[0].0);
}

#[test]
fn rust_v0_gives_each_type() {
    let (profile, warnings) = read("rust/v0.profraw");
    assert_eq!(warnings, []);
    for function in ["sites::mixed", "sites::defaulted"] {
        assert_eq!(
            rows(site(&profile, function, CallTarget)),
            [
                ("sites::A", 40_000),
                ("sites::B", 20_000),
                ("sites::Twin", 20_000),
                ("sites::Wrap<u32>", 10_000),
                ("sites::Wrap<u8>", 10_000),
            ]
        );
    }
}

#[test]
fn legacy_rust_keeps_apart_what_it_cannot_name() {
    let (profile, warnings) = read("rust/legacy.profraw");
    assert_eq!(warnings, [Warning::LegacyMangling(7)]);
    assert_eq!(
        rows(site(&profile, "sites::mixed", CallTarget))[2..],
        [
            ("sites::Twin", 20_000),
            ("sites::Wrap<T> [h5ea0a35b55ffb1c7]", 10_000),
            ("sites::Wrap<T> [he81cd7da8b60a6d1]", 10_000),
        ]
    );
    let defaulted = rows(site(&profile, "sites::defaulted", CallTarget));
    assert_eq!(defaulted.len(), 5);
    assert_eq!(defaulted[0], ("sites::Shape::sides [h7af7fecbf98850a9]", 40_000));
}

#[test]
fn damage_gives_an_error_or_a_sound_profile() {
    let mut random = fastrand::Rng::with_seed(1);
    for name in ["cpp/default.profraw", "cpp/with-names.profdata", "rust/legacy.profraw"] {
        let whole = std::fs::read(testdata(name)).unwrap();
        let error = native::read(&whole[..200], None).unwrap_err();
        let error = format!("{error}; {}", error.hint().unwrap());
        assert!(error.contains("truncated") && error.contains("copy it again"), "{error}");
        for _ in 0..300 {
            let mut bytes = whole.clone();
            bytes[random.usize(..whole.len())] = random.u8(..);
            for bytes in [&bytes[..], &whole[..random.usize(..whole.len())]] {
                let Ok((profile, _)) = native::read(bytes, None) else { continue };
                assert!(profile.sites().all(|(_, site)| site.full || site.tally.lost() == 0));
            }
        }
    }
}
