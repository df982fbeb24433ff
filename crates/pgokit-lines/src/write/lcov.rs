//! lcov's tracefile, which `geninfo(1)` describes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use pgokit_base::symbol::split_file;
use pgokit_base::text::printable;

use crate::draft::{add, add_branch, branch_key, join, total};
use crate::{Annotation, Branch, Definition};

#[derive(Default)]
struct Record<'a> {
    functions: Vec<&'a Definition>,
    lines: BTreeMap<u32, u64>,
    branches: BTreeMap<u32, Vec<Branch>>,
}

/// Writes an annotation that has its definitions. `paths` says where each of its files is, and one
/// that has no path is left out.
pub fn lcov(
    annotation: &Annotation,
    paths: &[Option<PathBuf>],
    out: &mut dyn Write,
) -> io::Result<()> {
    let path = |file: usize| {
        let has_one_line =
            |path: &&Path| !path.as_os_str().as_encoded_bytes().iter().any(u8::is_ascii_control);
        paths.get(file)?.as_deref().filter(has_one_line)
    };
    let mut records = BTreeMap::<Option<&Path>, Record>::new();
    for definition in &annotation.definitions {
        records.entry(path(definition.start.file)).or_default().functions.push(definition);
        for &(at, count) in &definition.lines {
            let record = records.entry(path(at.file)).or_default();
            let sum = record.lines.entry(at.line).or_default();
            // A closure shares its first line with the code around it, which has that line's count.
            match at == definition.start {
                true => *sum = count.max(*sum),
                false => add(sum, count),
            }
        }
    }
    let branches = annotation.functions.iter().enumerate().flat_map(|(index, function)| {
        let lines = function.lines.iter();
        lines.flat_map(move |line| line.branches.iter().map(move |it| (index, line.at, it.clone())))
    });
    for (_, at, branch) in join(branches.collect(), branch_key, add_branch) {
        let record = records.entry(path(at.file)).or_default();
        if record.lines.contains_key(&at.line) {
            record.branches.entry(at.line).or_default().push(branch);
        }
    }
    for (path, record) in records.iter().filter(|(_, record)| !record.lines.is_empty()) {
        if let Some(path) = path {
            out.write_all(&[b"TN:\nSF:", path.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
            record.write(out)?;
        }
    }
    Ok(())
}

impl Record<'_> {
    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut used = BTreeSet::new();
        let names = Vec::from_iter(self.functions.iter().map(|function| {
            // A comma ends a field, and a name must be the only one of its file.
            let name = printable(split_file(&function.symbol).1).replace(',', ";");
            let is_new = !name.is_empty() && used.insert(name.clone());
            if is_new { name } else { format!("{name}@{}", function.start.line) }
        }));
        for (function, name) in self.functions.iter().zip(&names) {
            writeln!(out, "FN:{},{name}", function.start.line)?;
        }
        for (function, name) in self.functions.iter().zip(&names) {
            writeln!(out, "FNDA:{},{name}", function.entries)?;
        }
        let hit = self.functions.iter().filter(|function| function.entries > 0).count();
        writeln!(out, "FNF:{}\nFNH:{hit}", self.functions.len())?;

        let (mut found, mut hit) = (0, 0);
        for (line, branches) in &self.branches {
            for (block, branch) in branches.iter().enumerate() {
                let has_run = total(branch.arms.iter().map(|arm| arm.count)) > 0;
                for (index, arm) in branch.arms.iter().enumerate() {
                    let taken = if has_run { arm.count.to_string() } else { "-".to_owned() };
                    writeln!(out, "BRDA:{line},{block},{index},{taken}")?;
                    (found, hit) = (found + 1, hit + usize::from(arm.count > 0));
                }
            }
        }
        writeln!(out, "BRF:{found}\nBRH:{hit}")?;

        self.lines.iter().try_for_each(|(line, count)| writeln!(out, "DA:{line},{count}"))?;
        let hit = self.lines.values().filter(|&&count| count > 0).count();
        writeln!(out, "LF:{}\nLH:{hit}\nend_of_record", self.lines.len())
    }
}
