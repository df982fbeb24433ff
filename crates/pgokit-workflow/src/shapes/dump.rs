//! Has LLVM print each module once it has placed the counters, and reads what it printed.

use std::ffi::OsString;
use std::ops::Range;
use std::path::Path;
use std::{env, fs, io};

use memchr::memmem;
use pgokit_base::phase::Phase;
use pgokit_base::text::line_ranges;
use pgokit_shapes::{Error, Shapes};

use super::paths::Paths;

/// The first release of LLVM that can print to a folder.
pub(crate) const FOLDER_RELEASE: u32 = 18;

/// The options for those releases. The pass has two names in later ones, and is known by the second.
pub(crate) fn to_folder(folder: &Path) -> [OsString; 2] {
    ["-print-after=pgo-instr-gen,ctx-instr-gen".into(), folder_option(folder)]
}

pub(super) fn folder_option(folder: &Path) -> OsString {
    OsString::from_iter(["-ir-dump-directory=".as_ref(), folder.as_os_str()])
}

/// The options for earlier releases, which print to standard error. With `-print-after`, they would
/// make a system call for each word.
pub(crate) const TO_STANDARD_ERROR: [&str; 2] =
    ["-print-changed=quiet", "-filter-passes=pgo-instr-gen,PGOInstrumentationGen"];

/// Whether one of the user's own options for LLVM prints IR, and so would clash with these.
pub(crate) fn clashes(option: &str) -> bool {
    let option = option.trim_start_matches('-');
    let starts = ["print-after", "print-before", "print-changed", "filter-p", "ir-dump-directory"];
    starts.iter().any(|start| option.starts_with(start))
}

/// The shapes of every module in `folder`, which is then removed.
pub(crate) fn take_folder(folder: &Path) -> Result<Shapes, Error> {
    let read = || {
        let mut shapes = Shapes::default();
        for entry in fs::read_dir(folder)? {
            shapes.merge(parse(&fs::read(entry?.path())?)?);
        }
        Ok(shapes)
    };
    let shapes = read();
    match (fs::remove_dir_all(folder), shapes) {
        // The compiler had nothing to compile.
        (Err(error), _) if error.kind() == io::ErrorKind::NotFound => Ok(Shapes::default()),
        (_, shapes) => shapes,
    }
}

pub(crate) fn parse(ir: &[u8]) -> Result<Shapes, Error> {
    let _phase = Phase::start("reading shapes");
    let mut paths = Paths::new(env::current_dir()?);
    let mut shapes =
        pgokit_shapes::from_ir(ir, &mut |directory, file| paths.portable(directory, file))?;
    shapes.add_checksums(|file| paths.checksum(file));
    Ok(shapes)
}

/// Where the first module is, among all that a compiler printed. Its metadata comes last.
pub(crate) fn find_module(printed: &[u8]) -> Option<Range<usize>> {
    let start = memmem::find(printed, b"*** IR Dump After PGOInstrumentation")?;
    let text = &printed[start..];
    let is_metadata = |line: &Range<usize>| text[line.clone()].starts_with(b"!");
    let mut rest = line_ranges(text).skip_while(|line| !is_metadata(line));
    let next = rest.find(|line| !is_metadata(line) && !line.is_empty());
    Some(start..start + next.map_or(text.len(), |line| line.start))
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_module_is_told_from_the_messages_around_it() {
        let module = "*** IR Dump After PGOInstrumentationGen on [module] ***\n@a = 1\n\n\
                      !llvm.ident = !{!0}\n\n!0 = !{}\n";
        for (before, after) in [("", ""), ("a.c:1: warning: x\n", "warning: y\n!z\n")] {
            let printed = [before, module, after].concat();
            assert_eq!(&printed[super::find_module(printed.as_bytes()).unwrap()], module);
        }
        assert_eq!(super::find_module(b"a.c:1: error: x\n"), None);
    }
}
