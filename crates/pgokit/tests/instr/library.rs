//! The public library, as a dependent crate uses it.

use pgokit::ErrorKind;
use pgokit::instr::{Format, Merge, Profile, ValueKind};

use testkit::harness::{Scratch, corpus, corpus_bytes};

#[test]
fn a_profile_is_read_inspected_and_written() {
    let profile = Profile::read(corpus("clang-22/c-ir.profraw")).unwrap();
    assert!(profile.is_ir() && profile.warnings().is_empty());
    assert_eq!(profile.binary_ids().map(<[u8]>::len).collect::<Vec<_>>(), [20]);
    let find = |name: &[u8]| profile.functions().find(|function| function.name() == name).unwrap();
    let main = find(b"main");
    assert_eq!(
        (main.cfg_hash(), main.counters(), main.bitmap()),
        (356_538_120_464_580_791, &[100, 1, 1, 0, 0, 34][..], &[][..])
    );
    let targets = main.value_sites(ValueKind::CallTarget).next().unwrap();
    assert_eq!((targets[2].value, targets[2].count), (find(b"negate").name_hash(), 28));

    let scratch = Scratch::new();
    assert!(profile.write(scratch.path("out"), Format::IndexedVersion(13)).unwrap().is_empty());
    assert_eq!(scratch.read("out"), corpus_bytes("clang-22/c-ir.profdata"));
    assert!(profile.write_to(Vec::new(), Format::IndexedVersion(7)).unwrap()[0].hint().is_some());
    assert_eq!(
        profile.write_to(Vec::new(), Format::IndexedVersion(6)).unwrap_err().kind(),
        ErrorKind::InvalidArgument
    );
}

#[test]
fn a_merge_fails_on_a_bad_input_unless_told_to_skip_it() {
    let scratch = Scratch::new();
    let bad = scratch.write("bad", &corpus_bytes("clang-22/c-ir.profraw")[..300]).path("bad");
    let merge = Merge::new().input(corpus("clang-22/c-ir.profraw")).input(&bad).threads(2);
    let error = merge.run().unwrap_err();
    assert_eq!((error.kind(), error.path()), (ErrorKind::Truncated, Some(bad.as_path())));

    let merge = merge.skip_invalid(true).sparse(true).keep_vtable_names(true);
    let profile = merge.run().unwrap();
    assert_eq!(
        (profile.functions().len(), profile.warnings()[0].skipped_input()),
        (7, Some(bad.as_path()))
    );
    assert_eq!(
        merge.clone().weighted_input("x", 0).run().unwrap_err().kind(),
        ErrorKind::InvalidArgument
    );
    assert_eq!(
        merge.input(corpus("clang-22/c-fe.profraw")).run().unwrap_err().kind(),
        ErrorKind::Incompatible
    );
}
