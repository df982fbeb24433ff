use std::fs;
use std::time::UNIX_EPOCH;

use md5::{Digest, Md5};
use tempfile::TempDir;

use super::*;

fn tree(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, content) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }
    folder
}

fn file(path: &str, content: Option<&[u8]>) -> File {
    let md5 = content.map(|content| Md5::digest(content).into());
    File { path: path.as_bytes().into(), md5, built: None }
}

fn near(folder: &TempDir) -> Sources {
    let mut sources = Sources::default();
    sources.look_near(&folder.path().join("app"));
    sources
}

#[test]
fn text_is_read_as_editors_save_it() {
    let saved: [&[u8]; 5] = [
        "a\né\n".as_bytes(),
        "\u{feff}a\r\né".as_bytes(),
        "a\ré\r".as_bytes(),
        b"a\n\xe9\n",
        b"\xff\xfea\0\r\0\n\0\xe9\0",
    ];
    for content in saved {
        let folder = tree(&[("a.c", content)]);
        let source = near(&folder).read(&file("a.c", Some(content))).unwrap();
        assert!(source.lines == ["a", "é"] && !source.is_changed, "{content:?}");
    }
}

#[test]
fn an_edit_is_noticed_and_other_line_ends_are_none() {
    let folder = tree(&[("a.c", b"a\r\nb\r\n")]);
    let read = |file: File| near(&folder).read(&file).unwrap();
    assert_eq!(read(file("a.c", Some(b"a\nb\n"))).caution(), None);
    assert!(read(file("a.c", Some(b"b\n"))).is_changed);
    assert!(read(File { built: Some(UNIX_EPOCH), ..file("a.c", None) }).is_newer);
}

#[test]
fn an_edit_is_noticed_if_the_build_was_in_another_folder() {
    let folder = tree(&[("code/a.c", b"new")]);
    assert!(near(&folder).read(&file("../code/a.c", Some(b"old"))).unwrap().is_changed);
}

#[test]
#[cfg(unix)]
fn a_moved_file_is_found_by_its_hash_or_where_the_user_says() {
    let folder = tree(&[("src/a.c", b"new"), ("a.c", b"other")]);
    let text = |sources: Sources, content: Option<&[u8]>| {
        sources.read(&file("/gone/app/src/a.c", content)).map(|source| source.lines.concat())
    };
    assert_eq!(text(near(&folder), Some(b"other")).unwrap(), "other");
    assert_eq!(text(near(&folder), Some(b"old")), Err(Absence::Missing));
    assert_eq!(text(near(&folder), None), Err(Absence::Missing));
    assert_eq!(text(Sources::new(vec![folder.path().into()], vec![]), None).unwrap(), "new");
    let moves = vec![("/gone/app".into(), folder.path().into())];
    assert_eq!(text(Sources::new(vec![], moves), Some(b"old")).unwrap(), "new");
}

#[test]
#[cfg(unix)]
fn only_source_code_is_read() {
    let folder = tree(&[("notes", b"private"), ("data.c", b"\x7fELF\0"), ("folder.c/a.c", b"")]);
    std::os::unix::fs::symlink("notes", folder.path().join("link.c")).unwrap();
    let _socket = std::os::unix::net::UnixListener::bind(folder.path().join("socket.c")).unwrap();
    fs::File::create(folder.path().join("huge.c")).unwrap().set_len(1 << 30).unwrap();
    for name in ["notes", "link.c", "data.c", "folder.c", "socket.c"] {
        for content in [None, Some(&b"a guess"[..])] {
            assert_eq!(near(&folder).read(&file(name, content)).unwrap_err(), Absence::NotSource);
        }
    }
    assert_eq!(near(&folder).read(&file("huge.c", None)).unwrap_err(), Absence::TooLarge);
    assert_eq!(near(&folder).read(&file("notes", Some(b"private"))).unwrap().lines, ["private"]);
}
