//! The source lines of sites.

use crate::lines::LineSections;
use crate::{Address, Error};

/// For each group of addresses, the file and line of the first that has one.
pub(super) fn of(
    binary: &object::File<'_>,
    groups: impl Iterator<Item = [u64; 2]>,
) -> Result<Vec<Option<(String, u32)>>, Error> {
    let sections = LineSections::of(binary)?;
    let table = sections.table()?;
    let line =
        |address| Ok(table.at(Address(address))?.map(|(file, line)| (file.to_owned(), line)));
    let first = |group: [u64; 2]| group.into_iter().find_map(|address| line(address).transpose());
    groups.map(|group| first(group).transpose()).collect()
}
