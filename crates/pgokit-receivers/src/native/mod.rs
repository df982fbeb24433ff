//! LLVM value profiles: the vtables of C++ virtual calls, and the targets of indirect calls.

mod binary;
mod convert;
mod loss;
mod names;
mod type_name;
mod warning;

use std::path::Path;

use pgokit_profdata::ReadError;

pub use self::binary::InstrumentedProgram;
pub use self::convert::{Converted, convert};
pub use self::loss::{Limits, Loss};
pub use self::warning::Warning;
use crate::Profile;

/// Reads the sites that ran. `binary` supplies the names of vtables that the profile lacks;
/// [`InstrumentedProgram::locate`] adds source lines.
pub fn read(
    bytes: &[u8],
    binary: Option<&InstrumentedProgram>,
) -> Result<(Profile, Vec<Warning>), ReadError> {
    let llvm = pgokit_profdata::Profile::parse(bytes)?;
    let Converted { profile, warnings, .. } = convert(&llvm, binary);
    Ok((profile, warnings))
}

/// The same for a file, which may be a raw profile with a companion.
pub(crate) fn read_file(
    path: &Path,
    binary: Option<&InstrumentedProgram>,
) -> Result<(Profile, Vec<Warning>), ReadError> {
    let Converted { profile, warnings, .. } =
        convert(&pgokit_profdata::Profile::read(path)?, binary);
    Ok((profile, warnings))
}
