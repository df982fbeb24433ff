//! The model's rules, and the saved file, on seeded random profiles.

use std::num::NonZeroU64;

use fastrand::Rng;
use pgokit_base::kind::Kind;
use pgokit_receivers::store::{self, Word};
use pgokit_receivers::{
    Branch, Certainty, Function, Language, Location, Profile, Site, SiteKind, Source, Stale,
    Switch, Tally,
};

const VERSION_1: &[u8] = include_bytes!("../../../testdata/types/saved/version-1.json");
const CASES: u64 = 300;

fn count(random: &mut Rng) -> u64 {
    if random.u8(..40) == 0 { u64::MAX - random.u64(..3) } else { random.u64(..5) }
}

fn pick<T: Word>(random: &mut Rng) -> T {
    T::ALL[random.usize(..T::ALL.len())]
}

fn tally(random: &mut Rng) -> Tally {
    let rows: Vec<_> = (0..random.u8(..6))
        .map(|_| (format!("é\"{}", random.char('a'..'e')), count(random)))
        .collect();
    Tally::new(rows, count(random), count(random), pick(random))
}

/// Its few names and indexes collide often, and each name has one fingerprint.
fn profile(random: &mut Rng) -> Profile {
    let mut profile = Profile::default();
    for _ in 0..random.u8(..6) {
        let name = random.char('f'..'i');
        let mut function = Function::new(pick::<Language>(random), name.into());
        function.fingerprint = random.bool().then_some(name.into());
        let least = function.fingerprint.map_or(Source::NativeImage, |_| Source::HotSpot);
        function.invocations = random.bool().then(|| count(random));
        for _ in 0..random.u8(..4) {
            let index = random.u32(..3);
            function.sites.push(Site {
                index,
                kind: pick::<SiteKind>(random),
                target: random.bool().then(|| random.char('s'..'v').into()),
                // A HotSpot method with no fingerprint is one that a merge may drop.
                source: pick::<Source>(random).max(least),
                tally: tally(random),
                null_seen: random.bool().then(|| random.bool()),
                width: random.bool().then(|| random.u32(1..9)),
                full: random.bool(),
                location: random.bool().then(|| Location { file: "a.c".into(), line: index + 1 }),
            });
            function.branches.push(Branch {
                index,
                taken: count(random),
                not_taken: count(random),
            });
            function
                .switches
                .push(Switch { index, counts: vec![count(random); random.usize(..3)] });
        }
        profile.insert(function);
    }
    profile
}

fn sum(profiles: impl IntoIterator<Item = Profile>) -> Profile {
    let mut total = Profile::default();
    for profile in profiles {
        assert_eq!(total.merge(profile, NonZeroU64::MIN), []);
    }
    total
}

fn saved(profile: &Profile) -> Vec<u8> {
    let mut bytes = Vec::new();
    store::write(profile, &mut bytes).expect("room in memory");
    bytes
}

#[test]
fn types_are_sorted_and_probabilities_add_up() {
    for seed in 0..CASES {
        let tally = tally(&mut Rng::with_seed(seed));
        let types = tally.types();
        assert!(types.is_sorted_by(|a, b| (b.count, &a.name) < (a.count, &b.name)), "{tally:?}");
        assert!(types.iter().all(|row| row.count > 0));
        assert_eq!(tally.not_recorded().is_none(), tally.certainty() == Certainty::Unknown);
        let counts = types.iter().map(|row| row.count).chain([tally.lost(), tally.unattributed()]);
        let whole: f64 = counts.map(|count| tally.probability(count)).sum();
        assert!((whole - tally.total().min(1) as f64).abs() < 1e-9, "{tally:?}");
    }
}

#[test]
fn cutting_moves_the_rest_into_the_share_not_recorded() {
    let rows = [("c", 20), ("a", 25), ("b", 20), ("a", 25)].map(|(name, n)| (name.into(), n));
    let mut tally = Tally::new(rows, 10, 0, Certainty::Exact);
    tally.truncate(2);
    let kept: Vec<_> = tally.types().iter().map(|row| (&*row.name, row.count)).collect();
    assert_eq!(kept, [("a", 50), ("b", 20)]);
    assert_eq!(tally.not_recorded(), Some(0.3));
}

#[test]
fn merging_shards_equals_merging_directly_in_any_order() {
    for seed in 0..CASES {
        let random = &mut Rng::with_seed(seed);
        let [a, b, c, d] = [(); 4].map(|()| profile(random));
        let direct = sum([&a, &b, &c, &d].map(Profile::clone));
        assert_eq!(sum([sum([d, b]), sum([c, a])]), direct, "seed {seed}");
    }
}

#[test]
fn a_weight_equals_repetition() {
    for seed in 0..CASES {
        let one = profile(&mut Rng::with_seed(seed));
        let mut weighted = Profile::default();
        weighted.merge(one.clone(), NonZeroU64::new(3).unwrap());
        assert_eq!(weighted, sum(vec![one; 3]), "seed {seed}");
    }
}

#[test]
fn changed_code_replaces_earlier_counts_but_versions_in_one_run_stay_apart() {
    let run = |versions: &[(u64, u64)]| {
        let mut profile = Profile::default();
        for &(hash, calls) in versions {
            let function = Function::new(Language::Java, "A::f()V".into());
            profile.insert(Function {
                fingerprint: Some(hash),
                invocations: Some(calls),
                ..function
            });
        }
        profile
    };
    let mut total = run(&[(1, 10), (2, 20)]);
    assert_eq!(total.functions().count(), 2);
    let stale = total.merge(run(&[(2, 5), (3, 7)]), NonZeroU64::MIN);
    assert_eq!(stale, [Stale::Changed("A::f()V".into())]);
    assert_eq!(total, run(&[(2, 25), (3, 7)]));
}

#[test]
fn a_rust_function_is_followed_to_its_new_symbol_unless_that_is_a_guess() {
    let run = |functions: &[(char, u64, u64)]| {
        let mut profile = Profile::default();
        for &(digit, hash, calls) in functions {
            profile.insert(Function {
                symbol: Some(format!("_ZN1a1f17h000000000000000{digit}E")),
                fingerprint: Some(hash),
                invocations: Some(calls),
                ..Function::new(Language::Native, "a::f".into())
            });
        }
        profile
    };
    let mut total = sum([run(&[('1', 7, 10)]), run(&[('2', 7, 5)])]);
    assert_eq!(total, run(&[('2', 7, 15)]));
    assert_eq!(total.merge(run(&[('3', 8, 1)]), NonZeroU64::MIN), [Stale::Changed("a::f".into())]);
    assert_eq!(sum([total, run(&[('4', 8, 1), ('5', 8, 1)])]).functions().count(), 3);
}

#[test]
fn a_saved_profile_loads_back_whole() {
    for seed in 0..CASES {
        let profile = profile(&mut Rng::with_seed(seed));
        let bytes = saved(&profile);
        assert_eq!(Kind::of(&bytes), Kind::SavedTypes);
        assert_eq!(store::read(&bytes).unwrap(), profile, "seed {seed}");
    }
}

#[test]
fn a_file_of_version_1_still_loads_whole() {
    assert_eq!(saved(&store::read(VERSION_1).unwrap()), VERSION_1);
}

#[test]
fn every_truncation_of_a_saved_file_is_an_error() {
    for length in 0..VERSION_1.trim_ascii_end().len() {
        assert!(matches!(store::read(&VERSION_1[..length]), Err(store::Error::Damaged(_))));
    }
}
