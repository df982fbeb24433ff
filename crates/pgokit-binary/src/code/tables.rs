//! Recognising x86-64 jump tables by their contents.
//!
//! Nothing records a table's length. It runs for as long as its entries lead into the
//! function or a fragment of it, and no further than the next table.

use super::FunctionId;
use super::image::Image;
use super::references::References;
use crate::Error;

const ENTRIES_PER_READ: u64 = 128;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Layout {
    /// 32-bit distances from the table's start.
    Distances,
    /// 64-bit addresses.
    Pointers,
}

impl Layout {
    pub(super) fn entry_size(self) -> u64 {
        match self {
            Self::Distances => 4,
            Self::Pointers => 8,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Table {
    pub(super) address: u64,
    pub(super) layout: Layout,
}

/// Reads tables on behalf of one function.
pub(super) struct TableReader<'a> {
    pub(super) image: &'a Image,
    pub(super) references: &'a References,
    pub(super) owner: FunctionId,
}

impl TableReader<'_> {
    /// The layout in which the data at `address` reads as a table of the function.
    pub(super) fn recognise(&self, address: u64) -> Result<Option<Layout>, Error> {
        for layout in [Layout::Distances, Layout::Pointers] {
            if self.is_table(Table { address, layout })? {
                return Ok(Some(layout));
            }
        }
        Ok(None)
    }

    /// An array of function pointers may hold the function's start, or its end, where the
    /// next function starts. So those two count as one piece of evidence, and two are needed.
    pub(super) fn is_table(&self, table: Table) -> Result<bool, Error> {
        let function = &self.image.functions[self.owner];
        let (mut inner, mut has_border) = (0, false);
        self.walk(table, u64::MAX, |target| {
            if target == function.address || target == function.end() {
                has_border = true;
            } else {
                inner += 1;
            }
            inner + usize::from(has_border) < 2
        })?;
        Ok(inner + usize::from(has_border) >= 2)
    }

    /// The targets of the entries that lie before the address `limit`.
    pub(super) fn targets(&self, table: Table, limit: u64) -> Result<Vec<u64>, Error> {
        let mut targets = Vec::new();
        self.walk(table, limit, |target| {
            targets.push(target);
            true
        })?;
        Ok(targets)
    }

    /// Passes plausible targets to `visit` for as long as it returns true.
    fn walk(
        &self,
        table: Table,
        limit: u64,
        mut visit: impl FnMut(u64) -> bool,
    ) -> Result<(), Error> {
        let Image { elf, symbols, functions, .. } = self.image;
        let relocated = match table.layout {
            Layout::Distances => &self.references.relocations.distances,
            Layout::Pointers => &self.references.relocations.pointers,
        };
        let is_relocated = |entry| !elf.has_relocations || relocated.binary_search(&entry).is_ok();
        let Some(section) = elf.section_at(table.address) else { return Ok(()) };
        if section.is_code() || !is_relocated(table.address) {
            return Ok(());
        }
        let object = symbols.at(table.address).map(|i| symbols.get(i).size).find(|&size| size != 0);
        let object_end = table.address.saturating_add(object.unwrap_or(u64::MAX));
        let limit = limit.min(section.end()).min(object_end);

        let size = table.layout.entry_size();
        let mut entry = table.address;
        loop {
            let bytes = elf.read_up_to(entry, (limit - entry).min(size * ENTRIES_PER_READ))?;
            if (bytes.len() as u64) < size {
                return Ok(());
            }
            for bytes in bytes.chunks_exact(size as usize) {
                let target = match table.layout {
                    Layout::Distances => {
                        table.address.wrapping_add(super::elf::u32_at(bytes, 0) as i32 as u64)
                    }
                    Layout::Pointers => super::elf::u64_at(bytes, 0),
                };
                let is_plausible = target == functions[self.owner].end()
                    || functions
                        .containing(target)
                        .is_some_and(|id| self.references.are_related(id, self.owner));
                if !is_plausible || !is_relocated(entry) || !visit(target) {
                    return Ok(());
                }
                entry += size;
            }
        }
    }
}
