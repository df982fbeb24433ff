//! Writes the table of LLVM's names for x86-64 opcodes.
//!
//! Encodings are enumerated and sorted into the decoder's opcodes and their variants.
//! llvm-mc then names a few of each, and all of those must get one name.

#[path = "../../crates/pgokit-binary/src/code/x86/variant.rs"]
mod variant;

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Result, bail};
use iced_x86::{Code, Decoder, DecoderOptions};

use crate::llvm_mc;
use crate::workspace::Workspace;
use variant::{VARIANTS, variant};

const TABLE: &str = "crates/pgokit-binary/src/code/x86/opcodes.txt";
const SAMPLES: usize = 4;

/// An opcode and its variant.
type Key = (usize, usize);

pub(crate) fn run() -> Result<()> {
    let samples = samples();
    let encodings: Vec<_> = samples.iter().map(|(_, bytes)| bytes.as_slice()).collect();
    // Enumeration never sets REX.B, so `pop %r15` cannot be mistaken for a sample by its operand.
    let names = llvm_mc::opcode_names(&["-triple=x86_64"], &encodings, &[0x41, 0x5f])?;

    let mut table = vec![[const { None }; VARIANTS]; Code::values().len()];
    for (((code, variant), bytes), name) in samples.iter().zip(names) {
        let Some(name) = name else { continue };
        let known = table[*code][*variant].get_or_insert_with(|| name.clone());
        if *known != name {
            bail!("{bytes:02x?} is {name}, but shares its decoder opcode with {known}");
        }
    }
    let text: String = table.iter().map(|names| line(names) + "\n").collect();
    fs::write(Workspace::locate()?.root.join(TABLE), text)?;
    println!("{} names written to {TABLE}", table.iter().flatten().flatten().count());
    Ok(())
}

/// The names' common stem, then the ending of each.
fn line(names: &[Option<String>]) -> String {
    let Some(last) = names.iter().rposition(Option::is_some) else { return String::new() };
    let mut stem = names[last].as_deref().unwrap_or_default();
    while !names.iter().flatten().all(|name| name.starts_with(stem)) {
        stem = &stem[..stem.len() - 1];
    }
    let endings = names[..=last].iter().map(|name| name.as_ref().map_or("-", |n| &n[stem.len()..]));
    let words =
        std::iter::once(stem).chain(endings).map(|word| if word.is_empty() { "." } else { word });
    words.collect::<Vec<_>>().join(" ")
}

fn samples() -> Vec<(Key, Vec<u8>)> {
    let mut found = BTreeMap::<Key, Vec<Vec<u8>>>::new();
    for (lead, is_evex) in leads() {
        // Many opcodes without operands are told apart by the whole of the ModRM byte.
        let operands: Vec<u8> = (0..=255u8)
            .filter(|modrm| modrm & 0xc7 == 0x04 || *modrm >= 0xc0 && (!is_evex || modrm & 7 == 2))
            .collect();
        let mut bytes = [&lead[..], &[0, 0, 0x18], &[0x10; 9]].concat();
        for opcode in 0..=255 {
            // These would lengthen the prefixes, not start an opcode.
            let is_prefix = matches!(opcode, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x62 | 0x64..=0x67)
                || matches!(opcode, 0x0f | 0xc4 | 0xc5 | 0xf0 | 0xf2 | 0xf3);
            if is_prefix && lead.iter().all(|byte| matches!(byte, 0x48 | 0x66 | 0x67 | 0xf2 | 0xf3))
            {
                continue;
            }
            for &modrm in &operands {
                bytes[lead.len()..][..2].copy_from_slice(&[opcode, modrm]);
                let decoded = Decoder::new(64, &bytes, DecoderOptions::NONE).decode();
                if decoded.is_invalid() {
                    continue;
                }
                let known = found.entry((decoded.code() as usize, variant(&decoded))).or_default();
                let encoding = &bytes[..decoded.len()];
                // Later leads repeat an opcode with prefixes that it ignores.
                let is_plainest = known
                    .first()
                    .is_none_or(|first| first.starts_with(&lead) && first.len() == encoding.len());
                if is_plainest && known.len() < SAMPLES && !known.iter().any(|old| old == encoding)
                {
                    known.push(encoding.to_vec());
                }
            }
        }
    }
    found
        .into_iter()
        .flat_map(|(key, all)| all.into_iter().map(move |bytes| (key, bytes)))
        .collect()
}

/// Everything that can precede an opcode byte, plainest first, and whether it is EVEX.
fn leads() -> Vec<(Vec<u8>, bool)> {
    let mut leads = Vec::new();
    let prefixes: [&[u8]; 7] =
        [&[], &[0x66], &[0xf3], &[0xf2], &[0x66, 0xf3], &[0x66, 0xf2], &[0x67]];
    for prefix in prefixes {
        for rex in [&[][..], &[0x48]] {
            for map in [&[][..], &[0x0f], &[0x0f, 0x38], &[0x0f, 0x3a]] {
                leads.push(([prefix, rex, map].concat(), false));
            }
        }
    }
    // W, then the implied prefix. The extra register is number 0, as it must be where unused.
    for fields in [0x78, 0xf8].into_iter().flat_map(|w| (0..4).map(move |prefix| w | prefix)) {
        for length in [0, 4] {
            leads.extend((1..=3).map(|map| (vec![0xc4, 0xe0 | map, fields | length], false)));
            leads.extend((8..=10).map(|map| (vec![0x8f, 0xe0 | map, fields | length], false)));
        }
        for map in [1, 2, 3, 5, 6] {
            for length_and_broadcast in [0x40, 0x20, 0x00, 0x50, 0x30, 0x10] {
                for masking in [0x08, 0x09, 0x89] {
                    let last = length_and_broadcast | masking;
                    leads.push((vec![0x62, 0xf0 | map, fields | 4, last], true));
                }
            }
        }
    }
    leads
}
