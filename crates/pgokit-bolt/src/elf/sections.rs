//! Removes and adds sections, and keeps right the indexes by which the file refers to them.

use object::elf::{
    PT_LOAD, SHF_EXECINSTR, SHF_INFO_LINK, SHF_WRITE, SHT_NOBITS, SHT_NOTE, SHT_REL, SHT_RELA,
    SHT_SYMTAB,
};

use super::{Elf, HEADER_SIZE, SECTION_NAMES, SEGMENT_SIZE, Section, symbols};

impl Section {
    fn renumber(&mut self, new_indexes: &[Option<u32>]) {
        let new = |old: u32| new_indexes.get(old as usize).copied().flatten().unwrap_or(0);
        self.link = new(self.link);
        if matches!(self.kind, SHT_RELA | SHT_REL) || self.flags.contains(SHF_INFO_LINK) {
            self.info = new(self.info);
        }
    }
}

impl Elf {
    /// Removes sections that are not loaded, with their symbols and relocations.
    pub(crate) fn remove_sections(&mut self, is_doomed: impl Fn(&Section) -> bool) {
        let goes =
            |it: &Section| !it.is_loaded() && it.name != SECTION_NAMES.as_bytes() && is_doomed(it);
        let stays = |(index, section): (usize, &Section)| {
            let subject = self.sections.get(section.info as usize);
            let is_orphan = section.is_link_relocations() && subject.is_some_and(goes);
            index == 0 || !goes(section) && !is_orphan
        };
        let kept: Vec<_> = self.sections.iter().enumerate().map(stays).collect();
        if !kept.contains(&false) {
            return;
        }
        let mut numbers = 0..;
        let new_indexes: Vec<_> = kept.iter().map(|it| it.then(|| numbers.next())?).collect();
        // Relocations refer to symbols by index.
        if !self.sections.iter().zip(&kept).any(|(it, &kept)| kept && it.is_link_relocations()) {
            self.retain_symbols(|it| it.section().and_then(|it| kept.get(it)) != Some(&false));
        }
        let mut flags = kept.iter();
        self.sections.retain(|_| flags.next() == Some(&true));
        self.sections.iter_mut().for_each(|section| section.renumber(&new_indexes));
        self.for_symbol_tables(|table| symbols::renumber(table, &new_indexes));
    }

    /// Lists the read-only sections at the start by address, as they were before some moved. From
    /// that order patchelf tells which are in the way of another program header.
    pub(crate) fn sort_first_sections(&mut self) {
        let is_first =
            |it: &&Section| it.is_loaded() && !it.flags.intersects(SHF_WRITE | SHF_EXECINSTR);
        let count = self.sections.iter().skip(1).take_while(is_first).count();
        let mut sections = Vec::from_iter(self.sections.drain(..).enumerate());
        if let Some(first) = sections.get_mut(1..=count) {
            first.sort_by_key(|(_, section)| section.address);
        }
        let mut new_indexes = vec![None; sections.len()];
        for (new, (old, section)) in (0..).zip(sections) {
            new_indexes[old] = Some(new);
            self.sections.push(section);
        }
        self.sections.iter_mut().for_each(|section| section.renumber(&new_indexes));
        self.for_symbol_tables(|table| symbols::renumber(table, &new_indexes));
    }

    /// Replaces the sections of a kind with those of another form of the same link.
    pub(crate) fn take_sections(&mut self, other: &Self, is_wanted: impl Fn(&Section) -> bool) {
        self.remove_sections(&is_wanted);
        let (own_count, mut taken) = (self.sections.len(), Vec::new());
        let new_index = |section: &Section| {
            if !section.is_loaded() && is_wanted(section) {
                taken.push(section.clone());
                return Some((own_count + taken.len() - 1) as u32);
            }
            // A tool such as patchelf may have moved it.
            let named = || (0..).zip(&self.sections).filter(|(_, it)| it.name == section.name);
            let found = named().find(|(_, it)| it.address == section.address);
            Some(found.or_else(|| named().next())?.0)
        };
        let new_indexes: Vec<_> = other.sections.iter().map(new_index).collect();
        for mut section in taken {
            section.renumber(&new_indexes);
            if section.kind == SHT_SYMTAB {
                symbols::renumber(&mut section.bytes, &new_indexes);
            }
            // Relocations for a section that the build removed.
            if section.is_link_relocations() && section.info == 0 {
                section.name.clear();
            }
            self.sections.push(section);
        }
        self.remove_sections(|it| it.is_link_relocations() && it.name.is_empty());
    }

    /// GNU ld has a static program's own relocations name `.symtab`, which llvm-strip refuses.
    /// They use no symbols.
    pub(crate) fn detach_loaded_relocations(&mut self) {
        let table = self.sections.iter().position(|section| section.kind == SHT_SYMTAB);
        let loaded = self.sections.iter_mut().filter(|section| section.is_loaded());
        loaded.filter(|it| Some(it.link as usize) == table).for_each(|section| section.link = 0);
    }

    /// Drops what is loaded, apart from the notes, as `objcopy --only-keep-debug` does.
    pub(crate) fn make_debug_file(&mut self) {
        let mut end = HEADER_SIZE + SEGMENT_SIZE * self.segments.len() as u64;
        for section in self.sections.iter_mut().filter(|it| it.is_loaded() && it.kind != SHT_NOTE) {
            section.kind = SHT_NOBITS;
        }
        for index in 0..self.segments.len() {
            if self.segments[index].kind != PT_LOAD {
                continue;
            }
            let notes = self.sections.iter().filter(|section| section.is_loaded());
            let notes = notes.filter_map(|it| self.locate(it)).filter(|it| it.0 == index);
            let size = notes.map(|(_, range)| range.end).max().unwrap_or(0);
            let segment = &mut self.segments[index];
            let size = if segment.offset == 0 { size.max(end as usize) } else { size };
            segment.set_size(size as u64);
            if size > 0 && segment.offset != 0 {
                self.place_segment(index, end);
            }
            if size > 0 {
                end = self.segments[index].offset + size as u64;
            }
        }
        let holds_notes =
            |at| self.sections.iter().any(|it| it.kind == SHT_NOTE && it.address == at);
        for segment in self.segments.iter_mut().filter(|it| it.kind != PT_LOAD) {
            if segment.offset != self.segments_at && !holds_notes(segment.address) {
                segment.file_size = 0;
            }
        }
        self.appended.clear();
    }
}
