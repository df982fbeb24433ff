//! Which mapped file is taken for the binary.

use crate::builder::*;
use crate::*;

const OTHER_ID: [u8; 20] = [0xcd; 20];

/// A sample in `path`, whose build id is given in the mapping or in the list.
fn recorded(path: &'static str, id: &[u8], inline: bool) -> Builder {
    let mut builder = Builder::plain();
    builder.build_ids = if inline { vec![] } else { vec![(path, id.to_vec())] };
    builder.mmap2(path, [BASE, 0x3000, 0], 5, if inline { id } else { &[] }).hit(BASE + 0x700);
    builder
}

#[test]
fn a_build_id_outweighs_the_name() {
    for inline in [false, true] {
        for id in [&ID[..], &[1, 2, 3, 4, 5, 6, 7, 0], &[9; 32]] {
            let bytes = recorded("/opt/renamed", &id[..id.len().min(20)], inline).file();
            let binary = Target { build_id: Some(id), ..binary() };
            let (recording, warnings) =
                read_file(&bytes, &binary, &options(Mode::Addresses)).unwrap();
            assert_eq!((recording.samples_inside, warnings), (1, vec![]));
        }

        let mut builder = recorded(APP, &OTHER_ID, inline);
        let message = read(&builder.file(), Mode::Addresses).unwrap_err().to_string();
        assert!(message.contains(&"ab".repeat(20)) && message.contains(&"cd".repeat(20)));
        let ignoring = Options { ignore_build_id: true, ..options(Mode::Addresses) };
        assert_eq!(read_file(&builder.file(), &binary(), &ignoring).unwrap().0.samples_inside, 1);

        builder.mmap2("/new/app", [0x9000, 0x3000, 0], 5, &ID).hit(0x9710);
        let (recording, warnings) = read(&builder.file(), Mode::Addresses).unwrap();
        assert_eq!(addresses(&recording), [(0x1710, 1)]);
        assert!(matches!(warnings[..], [Warning::OtherBuild { .. }]));
    }
}

#[test]
fn a_path_with_two_build_ids_is_reported() {
    let mut builder = recorded(APP, &ID, false);
    builder.build_ids.push((APP, OTHER_ID.to_vec()));
    let (_, warnings) = read(&builder.file(), Mode::Addresses).unwrap();
    assert_eq!(warnings, [Warning::Replaced { file: APP.into() }]);
}

#[test]
fn without_a_build_id_the_name_decides() {
    let bytes = recorded("/opt/app (deleted)", &[], true).file();
    let (recording, warnings) = read(&bytes, Mode::Addresses).unwrap();
    assert_eq!(recording.samples_inside, 1);
    assert_eq!(warnings, [Warning::Unverified { file: APP.into() }]);
}

#[cfg(unix)]
#[test]
fn a_link_stands_for_its_target() {
    let folder = tempfile::tempdir().unwrap();
    let link = folder.path().join("libx.so");
    std::fs::write(folder.path().join("libx.so.1"), "").unwrap();
    std::os::unix::fs::symlink("libx.so.1", &link).unwrap();
    let bytes = recorded("/lib/libx.so.1", &[], true).file();
    let binary = Target { path: &link, ..binary() };
    assert_eq!(read_file(&bytes, &binary, &options(Mode::Addresses)).unwrap().0.samples_inside, 1);
}

#[test]
fn an_absent_binary_is_answered_with_the_busiest_files() {
    let mut builder = recorded("/opt/myapp", &OTHER_ID, false);
    builder.map("/lib/idle.so", 0x2_0000).map("/lib/z.so", 0x9000);
    builder.at(11, 200).fork_of(10).hit(0x9000).hit(0xa000);
    assert_eq!(
        read(&builder.file(), Mode::Addresses).unwrap_err().to_string(),
        format!(
            "app (build id {}) is not mapped in the recording; \
             the most sampled files are /lib/z.so, /opt/myapp (build id {})",
            pgokit_base::bytes::hex(&ID),
            pgokit_base::bytes::hex(&OTHER_ID),
        )
    );
}

#[test]
fn a_namesake_with_another_layout_is_named() {
    let mut builder = Builder::plain();
    builder.build_ids.clear();
    builder.mmap2(APP, [BASE, 0x1000, 0x10_0000], 5, &[]).hit(BASE + 0x700);
    assert_eq!(
        read(&builder.file(), Mode::Addresses).unwrap_err().to_string(),
        format!("{APP} was mapped with another layout than the binary of that name has")
    );
}

#[test]
fn a_mapping_that_perf_lost_is_reported_as_lost() {
    let mut builder = recorded("/lib/other.so", &OTHER_ID, false);
    let lost = builder.words(&[50, 7]);
    builder.record(2, 0, &lost).hit(0xffff_ffff_8100_0000);
    // Every sample is accounted for, so the loss explains nothing.
    assert!(matches!(read(&builder.file(), Mode::Addresses), Err(Error::NotMapped { .. })));
    let error = read(&builder.hit(0x9000).hit(0x9004).file(), Mode::Addresses).unwrap_err();
    assert!(matches!(error, Error::MappingLost { count: 7, unplaced: 2, .. }), "{error}");
}
