//! LLVM value profiles: the vtables of C++ virtual calls, and the targets of indirect calls.

mod binary;
mod convert;
mod loss;
mod names;
mod symbol;
mod warning;

use pgokit_base::diagnostic::Diagnostic;
use pgokit_profdata::ReadError;

pub use self::binary::{Binary, BinaryError, Fit};
pub use self::convert::{Converted, convert};
pub use self::loss::{Limits, Loss};
pub use self::warning::Warning;
use crate::Profile;

/// Raw profiles for each byte order and pointer size, and indexed ones.
const MAGICS: [&[u8]; 5] =
    [b"\x81rforpl\xff", b"\x81Rforpl\xff", b"\xfflprofr\x81", b"\xfflprofR\x81", b"\xfflprofi\x81"];

/// Why an LLVM profile cannot be read. The caller adds its path.
#[derive(Debug, thiserror::Error)]
#[error("{}; {}", .0, .0.hint().unwrap_or_default())]
pub struct Error(ReadError);

/// Whether this is a raw, indexed or text profile.
pub fn recognise(bytes: &[u8]) -> bool {
    // Text has no magic number, but starts with a flag, or has this comment after its first name.
    let mut lines = bytes[..bytes.len().min(4096)].split(|&byte| byte == b'\n').take(2);
    MAGICS.iter().any(|magic| bytes.starts_with(magic))
        || lines.any(|line| matches!(line.trim_ascii(), b":ir" | b":csir" | b"# Func Hash:"))
}

/// Whether a name in a profile is that of a Rust function.
pub(crate) fn is_rust_symbol(name: &str) -> bool {
    pgokit_binary::Symbol::split(name).is_rust()
}

/// Reads the sites that ran. `binary` supplies the names of vtables that the profile lacks;
/// [`Binary::locate`] adds source lines.
pub fn read(bytes: &[u8], binary: Option<&Binary>) -> Result<(Profile, Vec<Warning>), Error> {
    let llvm = pgokit_profdata::Profile::parse(bytes).map_err(Error)?;
    let Converted { profile, warnings, .. } = convert(&llvm, binary);
    Ok((profile, warnings))
}
