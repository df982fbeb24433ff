//! The frame descriptions of `.eh_frame`, which give the extent of functions.

use std::collections::HashMap;

use gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, Pointer, UnwindSection};

use super::elf::Elf;
use crate::Error;

#[derive(Clone, Copy)]
pub(super) struct Frame {
    pub(super) address: u64,
    pub(super) size: u64,
    /// The address of its exception table, or 0.
    pub(super) lsda: u64,
}

/// The frames by ascending address, one for each address.
pub(super) fn read(elf: &Elf) -> Result<Vec<Frame>, Error> {
    let Some(section) = elf.section_named(".eh_frame") else { return Ok(Vec::new()) };
    let mut frames = parse(&elf.contents(section)?, section.address)
        .map_err(|error| Error::Corrupt(format!("in .eh_frame: {error}")))?;
    frames.sort_by_key(|frame| (frame.address, frame.size == 0));
    frames.dedup_by_key(|frame| frame.address);
    Ok(frames)
}

fn parse(bytes: &[u8], address: u64) -> gimli::Result<Vec<Frame>> {
    let mut section = EhFrame::new(bytes, LittleEndian);
    section.set_address_size(8);
    let bases = BaseAddresses::default().set_eh_frame(address);
    let mut common = HashMap::new();
    let mut frames = Vec::new();
    let mut entries = section.entries(&bases);
    while let Some(entry) = entries.next()? {
        let partial = match entry {
            CieOrFde::Cie(cie) => {
                common.insert(cie.offset(), cie);
                continue;
            }
            CieOrFde::Fde(partial) => partial,
        };
        let fde = partial.parse(|section, bases, offset| match common.get(&offset.0) {
            Some(cie) => Ok(cie.clone()),
            None => section.cie_from_offset(bases, offset),
        })?;
        let lsda = match fde.lsda() {
            Some(Pointer::Direct(address)) => address,
            _ => 0,
        };
        frames.push(Frame { address: fde.initial_address(), size: fde.len(), lsda });
    }
    Ok(frames)
}
