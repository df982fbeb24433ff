//! Turns Mach-O chained fixups back into addresses.
//!
//! With chained fixups, which recent Apple targets use, a pointer in the file is
//! a packed link in a list for the loader and not the address it stands for.

use object::read::macho::{Fixup, MachOFile64, Segment};
use object::{Endian, Endianness, Object, ObjectSegment};

/// Rewrites each pointer to the image itself in `contents`, a copy of the section
/// at `address`, as a plain link-time address.
pub(crate) fn resolve(
    binary: &MachOFile64<'_, Endianness>,
    address: u64,
    contents: &mut [u8],
) -> object::Result<()> {
    let endian = binary.endian();
    let text = binary.segments().find(|segment| segment.name() == Ok(Some("__TEXT")));
    let base = text.map_or(0, |segment| segment.address());

    let mut commands = binary.macho_load_commands()?;
    while let Some(command) = commands.next()? {
        let Some(command) = command.dyld_chained_fixups()? else { continue };
        let mut chains = command.chained_fixups(endian, binary.data())?.segments(endian)?;
        while let Some(chain) = chains.next()? {
            let Some(segment) = binary.segments().nth(chain.index() as usize) else { continue };
            let start = segment.macho_segment().vmaddr(endian);
            let mut fixups = chain.fixups(endian, base, segment.data()?);
            while let Some((offset, fixup)) = fixups.next()? {
                let at = usize::try_from(start.wrapping_add(offset).wrapping_sub(address)).ok();
                let slot = at.and_then(|at| contents.get_mut(at..)?.first_chunk_mut());
                if let (Some(slot), Fixup::Rebase(rebase)) = (slot, fixup) {
                    let target = base.wrapping_add(rebase.target_offset);
                    *slot = if endian.is_big_endian() {
                        target.to_be_bytes()
                    } else {
                        target.to_le_bytes()
                    };
                }
            }
        }
    }
    Ok(())
}
