//! Groups functions that have no scope by the file that a binary's DWARF gives them.

use foldhash::{HashMap, HashSet};
use pgokit_base::diagnostic::{Diagnostic, InFile};
use pgokit_binary::code::Program;
use pgokit_binary::debug::LineTable;
use pgokit_binary::{Binary, Error};

use crate::model::Report;
use crate::names;

impl Report {
    /// Groups by the files of a binary. One that has none to give changes nothing.
    pub(crate) fn group_by_files_of(&mut self, binary: &Binary) -> Result<(), InFile<Error>> {
        let mut group = || {
            let program = match Program::read(binary) {
                Err(error) if error.is_unsupported_code() => return Ok(()),
                program => program?,
            };
            if let Some(info) = binary.debug_info()? {
                self.group_by_files(&program, &info.lines()?);
            }
            Ok(())
        };
        group().map_err(|error: Error| error.in_file(binary.path()))
    }

    pub(crate) fn group_by_files(&mut self, program: &Program, lines: &LineTable) {
        let addresses: HashMap<_, _> =
            program.functions().map(|id| (program.name(id), program.address(id))).collect();
        let global = self.functions.iter().enumerate().filter(|(_, it)| it.group == names::GLOBAL);
        let units = Vec::from_iter(global.filter_map(|(row, function)| {
            Some((row, lines.unit_at(*addresses.get(function.symbol.as_bytes())?)?))
        }));
        self.put_in_files(units);
    }

    /// Gives the functions in these rows their files, unless they have a group already.
    pub(crate) fn put_in_files<'a>(&mut self, files: impl IntoIterator<Item = (usize, &'a [u8])>) {
        let groups: HashSet<_> = self.functions.iter().map(|it| &*it.group).collect();
        let files =
            files.into_iter().filter(|&(row, _)| self.functions[row].group == names::GLOBAL);
        let files = Vec::from_iter(files.map(|(row, path)| {
            // The file's static functions have its path from LLVM, and its last part from ELF.
            let path = names::symbol_text(path);
            let file =
                path.rsplit('/').next().filter(|_| !groups.contains(&*path)).unwrap_or(&path);
            (row, file.to_owned())
        }));
        for (row, file) in files {
            let function = &mut self.functions[row];
            function
                .plain
                .get_or_insert_with(|| Box::new((function.name.clone(), function.group.clone())));
            names::put_in_file(function, &file);
        }
    }
}
