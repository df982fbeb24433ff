//! A live profile of version 1, which `steps 1 library ./l.so fork 20 end 300 kill` left.

use pgokit::instr::Profile;

use crate::project::Project;

#[test]
fn version_1_opens_whole() {
    let counts = Project::new().merge("live-1.profraw.gz");
    assert_eq!((counts.of("step"), counts.of("library_step")), (322, 7));
    let expected = [("library_step".to_owned(), 7), ("step".to_owned(), 321)];
    assert_eq!(counts.targets("repeat"), expected.into());
}

/// `steps 1 write 20 kill` left both, the first in a release that had no companions.
#[test]
fn written_files_of_version_1_open_whole() {
    let project = Project::new();
    project.merge("written-1.profraw.gz").assert_steps(21);
    project.run("gzip -d paired-1*");
    project.merge("paired-1.profraw").assert_steps(21);
}

#[test]
fn a_cut_or_damaged_file_is_an_error() {
    let project = Project::new();
    project.run("gzip -d live-1.profraw.gz");
    let whole = project.0.read("live-1.profraw");
    let read = |bytes: &[u8]| Profile::read(project.0.write("changed", bytes).path("changed"));
    for length in [9, 100, 5000, 9000, 70_000, whole.len() - 1] {
        assert!(read(&whole[..length]).unwrap_err().to_string().contains("truncated"), "{length}");
    }
    // The version, and each size or place that the reader uses.
    for field in [1, 2, 5, 6, 7, 8, 9, 10, 13] {
        let mut bytes = whole.clone();
        bytes[8 * field..][..8].fill(0xff);
        assert!(read(&bytes).is_err(), "{field}");
    }
}
