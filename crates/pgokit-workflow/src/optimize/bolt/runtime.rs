//! Compiles `runtime.c` for one training run, and finds it in the instrumented program.

use std::path::{Path, PathBuf};
use std::{fs, io};

use object::{Architecture, Object, ObjectSection, SectionKind};
use pgokit_instrument::runtime::c_literal;

use crate::optimize::Error;
use crate::{runtime, toolchain};

const SOURCE: (&str, &str) = ("runtime.c", include_str!("runtime.c"));
const FLAGS: [&str; 9] = [
    "-c",
    "-O2",
    "-fPIC",
    "-ffreestanding",
    "-fno-stack-protector",
    "-fno-asynchronous-unwind-tables",
    "-fno-unwind-tables",
    "-fno-ident",
    "-mgeneral-regs-only",
];

/// New bytes for an offset in the program's file.
pub(super) type Patch = (u64, Vec<u8>);

/// Returns an object in `folder`. It counts in the first of `files` that has `stamp` at `region`.
pub(super) fn compile(
    folder: &Path,
    architecture: Architecture,
    files: &[PathBuf; 2],
    stamp: u64,
    region: u64,
) -> Result<PathBuf, Error> {
    let [private, shared] = files.each_ref().map(|path| c_literal(path));
    let settings = format!(
        "#define STAMP {stamp}U\n#define REGION {region}L\n#define PRIVATE_FILE {private}\n\
         #define SHARED_FILE {shared}\n"
    );
    let (target, flags): (_, &[_]) = match architecture {
        Architecture::X86_64 => ("x86_64-linux-gnu", &[]),
        Architecture::Aarch64 => ("aarch64-linux-gnu", &["-mno-outline-atomics"]),
        _ => {
            return Err(Error::new(
                "pgokit counts BOLT's branches only in x86-64 and AArch64 programs",
                "pass --bolt-profile with a profile of your own, or --no-bolt",
            ));
        }
    };
    let mut complaint = String::new();
    for mut compiler in toolchain::c_compilers(target) {
        let name = compiler.get_program().display().to_string();
        compiler.args(FLAGS).args(flags);
        match runtime::object_of(&[SOURCE], &settings, compiler, folder) {
            Ok(object) if architecture_of(&object)? == architecture => return Ok(object),
            Err(cause) if cause.kind() != io::ErrorKind::NotFound => {
                let cause = cause.to_string();
                complaint = format!(" ({name} said: {})", cause.lines().next().unwrap_or_default());
            }
            _ => {}
        }
    }
    Err(Error::new(
        format!("no C compiler builds the runtime that counts branches on {target}{complaint}"),
        "install clang, or a gcc for that target, or pass --no-bolt",
    ))
}

pub(super) fn architecture_of(path: &Path) -> Result<Architecture, Error> {
    let data = object::ReadCache::new(fs::File::open(path).map_err(Error::file(path))?);
    Ok(object::File::parse(&data).map_or(Architecture::Unknown, |file| file.architecture()))
}

/// The address of the routine that counts an entry into the function that calls it.
pub(super) fn entry_counter(program: &object::File) -> Option<u64> {
    after_mark(program, "pgokit: on entry").map(|(address, _)| address)
}

/// Makes the program begin in the runtime. BOLT does so only for some: not, in release 22, for
/// a static program.
pub(super) fn start_patches(program: &object::File) -> Option<[Patch; 2]> {
    const E_ENTRY: u64 = 24;
    let (word, offset) = after_mark(program, "pgokit: on start")?;
    let patches = [(offset, program.entry().wrapping_sub(word)), (E_ENTRY, word + 8)];
    Some(patches.map(|(offset, value)| (offset, value.to_le_bytes().to_vec())))
}

/// An address and a file offset. The runtime is the program's last code.
fn after_mark(program: &object::File, mark: &str) -> Option<(u64, u64)> {
    let code = program.sections().filter(|section| section.kind() == SectionKind::Text);
    let found = code.filter_map(|section| {
        let end =
            (memchr::memmem::rfind(section.data().ok()?, mark.as_bytes())? + mark.len()) as u64;
        Some((section.address() + end, section.file_range()?.0 + end))
    });
    found.max()
}
