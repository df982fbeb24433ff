//! The records that change what a process has mapped.

use pgokit_base::bytes::{Cursor, ShortRead};

use crate::format::{BUILD_ID_SIZE, RecordHeader, kind, misc, until_nul};
use crate::kernel;
use crate::objects::Objects;
use crate::timeline::Action;

const PROT_EXEC: u32 = 4;

/// The pid and effect of an `MMAP`, `MMAP2`, `COMM` or `FORK` record, if it has one.
pub(crate) fn parse(
    header: RecordHeader,
    mut body: Cursor,
    objects: &mut Objects,
) -> Result<Option<(u32, Action)>, ShortRead> {
    let (pid, second) = (body.u32()?, body.u32()?);
    let action = match header.kind {
        _ if header.is_guest() => None,
        kind::COMM => (header.misc & misc::COMM_EXEC != 0).then_some(Action::Exec),
        // A new thread shares its process's mappings.
        kind::FORK if pid == second => None,
        // perf describes a running process as a fork, and then lists all its mappings.
        kind::FORK if header.misc & misc::FORK_EXEC != 0 => Some(Action::Exec),
        kind::FORK => Some(Action::Fork { parent: second }),
        _ => mapping(header, body, objects)?,
    };
    Ok(action.map(|action| (pid, action)))
}

fn mapping(
    header: RecordHeader,
    mut body: Cursor,
    objects: &mut Objects,
) -> Result<Option<Action>, ShortRead> {
    let (start, size, file_offset) = (body.u64()?, body.u64()?, body.u64()?);
    let mut executable = header.misc & misc::MMAP_DATA == 0;
    let mut build_id: &[u8] = &[];
    if header.kind == kind::MMAP2 {
        let identity = body.take(24)?;
        if header.misc & misc::MMAP_BUILD_ID != 0 {
            build_id = &identity[4..][..BUILD_ID_SIZE.min(identity[0].into())];
        }
        let (protection, _flags) = (body.u32()?, body.u32()?);
        // Some writers leave the protection out.
        executable &= protection == 0 || protection & PROT_EXEC != 0;
    }
    if header.is_kernel() {
        // The others are modules. The field of the file offset holds the symbol's address.
        return Ok(until_nul(body.rest()).strip_prefix(kernel::NAME).map(|symbol| {
            Action::Kernel {
                symbol: symbol.into(),
                address: file_offset,
                object: objects.intern(kernel::NAME, build_id),
            }
        }));
    }
    // Nothing runs in other mappings, and they may show the same file pages elsewhere.
    Ok((executable && size > 0).then(|| Action::Map {
        range: start..start.saturating_add(size),
        file_offset,
        object: objects.intern(body.rest(), build_id),
    }))
}
