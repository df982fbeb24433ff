//! Writing YAML profiles, laid out as BOLT lays them out.

use std::io::{self, Write};

use pgokit_perf::{Hits, Mode};

use super::{Block, Function, Profile};
use crate::count::stored;

impl Profile {
    /// Writes the profile.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let header = &self.header;
        writeln!(out, "---\nheader:\n  profile-version: 1")?;
        writeln!(out, "  binary-name:     {}", scalar(&header.binary_name))?;
        writeln!(out, "  binary-build-id: {}", scalar(&header.build_id))?;
        let flag = if header.mode == Mode::Branches { "lbr" } else { "sample" };
        writeln!(out, "  profile-flags:   [ {flag} ]")?;
        writeln!(out, "  profile-origin:  {}", scalar(&header.origin))?;
        writeln!(out, "  profile-events:  {}", scalar(&header.events))?;
        writeln!(out, "  dfs-order:       {}", header.dfs_order)?;
        writeln!(out, "  hash-func:       {}", scalar(&header.hash_function))?;
        writeln!(out, "functions:{}", if self.functions.is_empty() { "       []" } else { "" })?;
        self.functions.iter().try_for_each(|function| write_function(function, out))?;
        writeln!(out, "...")
    }
}

fn scalar(text: &str) -> String {
    pgokit_base::yaml::scalar(text.as_bytes())
}

/// Writes a field that is left out when it is zero.
fn optional(out: &mut dyn Write, label: &str, value: u64) -> io::Result<()> {
    if value == 0 { Ok(()) } else { writeln!(out, "{label}{}", stored(value)) }
}

fn write_function(function: &Function, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "  - name:            {}", scalar(&function.name))?;
    writeln!(out, "    fid:             {}", function.id)?;
    writeln!(out, "    hash:            {:#X}", function.hash)?;
    writeln!(out, "    exec:            {}", stored(function.executions))?;
    optional(out, "    extern:          ", function.external_entries)?;
    writeln!(out, "    nblocks:         {}", function.block_count)?;
    if !function.blocks.is_empty() {
        writeln!(out, "    blocks:")?;
    }
    function.blocks.iter().try_for_each(|block| write_block(block, out))
}

fn write_block(block: &Block, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "      - bid:             {}", block.index)?;
    writeln!(out, "        insns:           {}", block.instructions)?;
    if block.hash != 0 {
        writeln!(out, "        hash:            {:#X}", block.hash)?;
    }
    optional(out, "        exec:            ", block.executions)?;
    optional(out, "        events:          ", block.events)?;
    let calls = block.calls.iter().map(|call| {
        let entry = if call.entry == 0 { String::new() } else { format!(", disc: {}", call.entry) };
        (format!("off: {:#X}, fid: {}{entry}", call.offset, call.callee), call.hits)
    });
    write_list(out, "        calls:           ", calls)?;
    let successors = block.successors.iter().map(|&(index, hits)| (format!("bid: {index}"), hits));
    write_list(out, "        succ:            ", successors)
}

fn write_list(
    out: &mut dyn Write,
    label: &str,
    items: impl Iterator<Item = (String, Hits)>,
) -> io::Result<()> {
    let items: Vec<_> = items
        .map(|(what, hits)| (what, stored(hits.count), stored(hits.mispredicted)))
        .map(|(what, count, mispredicted)| match mispredicted {
            0 => format!("{{ {what}, cnt: {count} }}"),
            _ => format!("{{ {what}, cnt: {count}, mis: {mispredicted} }}"),
        })
        .collect();
    if items.is_empty() { Ok(()) } else { writeln!(out, "{label}[ {} ]", items.join(", ")) }
}
