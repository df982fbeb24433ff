//! A quick pass over all the code, for what may be references between functions.
//!
//! Decoding a large program takes seconds. Looking for the byte patterns of jumps, calls
//! and address operands is far quicker, and errs only by finding too many. A hint is
//! checked, by decoding its source, when it bears on a function that was asked for.

use super::functions::Function;
use super::image::Image;
use super::relocations::is_inner;
use super::{Architecture, FunctionId, aarch64, x86};
use crate::Error;

const BYTES_PER_READ: u64 = 1 << 18;
/// Compilers start most functions at a multiple of this.
const ALIGNMENT: u64 = 16;
/// The bitmap of starts covers at most this much code.
const MAX_SPAN: u64 = 1 << 32;

/// Addresses, each with a function that may mention it. Sorted.
#[derive(Default)]
pub(super) struct Hints {
    /// Addresses inside other functions.
    pub(super) entries: Vec<(u64, FunctionId)>,
    /// Addresses of data.
    pub(super) tables: Vec<(u64, FunctionId)>,
}

/// The aligned function starts. Nearly every call goes to one, and a search would be slow.
struct Starts {
    first: u64,
    bits: Vec<u64>,
}

impl Starts {
    fn new(image: &Image) -> Self {
        let starts = || image.functions.ids().map(|id| image.functions[id].address);
        let first = starts().next().unwrap_or(0) / ALIGNMENT * ALIGNMENT;
        let mut bits = Vec::new();
        for offset in starts().map(|start| start - first).take_while(|&offset| offset < MAX_SPAN) {
            let slot = (offset / ALIGNMENT) as usize;
            bits.resize(slot / 64 + 1, 0);
            bits[slot / 64] |= u64::from(offset % ALIGNMENT == 0) << (slot % 64);
        }
        Self { first, bits }
    }

    fn has(&self, address: u64) -> bool {
        let slot = address.wrapping_sub(self.first) / ALIGNMENT;
        let word = usize::try_from(slot / 64).ok().and_then(|index| self.bits.get(index));
        address.is_multiple_of(ALIGNMENT) && word.is_some_and(|word| word >> (slot % 64) & 1 != 0)
    }
}

impl Hints {
    pub(super) fn gather(image: &Image) -> Result<Self, Error> {
        let mut hints = Self::default();
        let starts = Starts::new(image);
        let (mut window, mut window_start) = (Vec::new(), 0);
        for id in image.functions.ids() {
            let function = &image.functions[id];
            if !function.is_decodable() {
                continue;
            }
            if function.end() > window_start + window.len() as u64 {
                window_start = function.address;
                window = image.elf.read_up_to(window_start, function.size.max(BYTES_PER_READ))?;
            }
            let rest = window.get((function.address - window_start) as usize..).unwrap_or_default();
            let code = &rest[..rest.len().min(function.size as usize)];
            hints.add(image, &starts, (id, function), code);
        }
        for list in [&mut hints.entries, &mut hints.tables] {
            list.sort_unstable();
            list.dedup();
        }
        Ok(hints)
    }

    fn add(
        &mut self,
        image: &Image,
        starts: &Starts,
        (id, function): (FunctionId, &Function),
        code: &[u8],
    ) {
        let known_tables = self.tables.len();
        let mut mention = |target: u64, is_operand: bool| {
            if function.contains(target) || starts.has(target) {
                return;
            }
            match image.elf.section_at(target) {
                Some(section) if !section.is_code() && is_operand => self.tables.push((target, id)),
                Some(section) if section.is_code() && is_inner(image, target) => {
                    self.entries.push((target, id));
                }
                _ => {}
            }
        };
        let may_switch = match image.elf.architecture {
            Architecture::X86_64 => x86::scan::mentions(code, function.address, mention),
            Architecture::AArch64 => {
                aarch64::mentions(code, function.address).for_each(|to| mention(to, false));
                false
            }
        };
        // With relocations, a table needs no jump to be recognised.
        if !may_switch && !image.elf.has_relocations {
            self.tables.truncate(known_tables);
        }
    }
}
