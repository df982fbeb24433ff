//! Adds a counter to each function that can run without reaching one of BOLT's.
//!
//! BOLT counts edges and calls. A function with neither, such as a comparison that `qsort` calls,
//! would look cold if its callers are outside the program. So BOLT leaves room after each
//! function, and code that calls the runtime is put there.

use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

use iced_x86::{Decoder, DecoderOptions, FlowControl};
use object::{Architecture, Object, ObjectSection, ObjectSymbol, SectionKind, SymbolKind};

use super::runtime::Patch;
use super::tables::Tables;

const ROOM: usize = 48;

/// The flag that has llvm-bolt leave the room. The first pattern in sorted order applies, and
/// BOLT's patches to the original code (`NAME.org.0`, `__BP_0`) must keep their sizes.
pub(super) fn room_flag() -> String {
    format!("-pad-funcs=(.*[.]org[.]0.*|__BP_.*):0,.+:{ROOM}")
}

/// Makes each such function call `routine`.
pub(super) fn patches(program: &object::File, tables: &Tables, routine: u64) -> Vec<Patch> {
    let code: Vec<_> = (program.sections())
        .filter(|section| section.kind() == SectionKind::Text)
        .filter_map(|it| Some((it.address(), it.file_range()?.0, it.data().ok()?)))
        .collect();
    let mut sizes = HashMap::new();
    for symbol in program.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text) {
        let size = sizes.entry(symbol.address()).or_insert(0);
        *size = symbol.size().max(*size);
    }

    let patch = |address: u64| {
        let (offset, old) = code.iter().find_map(|&(start, offset, bytes)| {
            let skipped = address.checked_sub(start)?;
            Some((
                offset + skipped,
                bytes.get(skipped as usize..)?.get(..*sizes.get(&address)? as usize)?,
            ))
        })?;
        let (body, room) = old.split_at(old.len().checked_sub(ROOM)?);
        if room.iter().any(|&byte| byte != room[0]) {
            return None;
        }
        let new = match program.architecture() {
            Architecture::X86_64 => x86_64(body, address, routine)?,
            _ => aarch64(body, address, routine)?,
        };
        (new.len() <= old.len()).then_some((offset, new))
    };
    uncounted(tables).filter_map(patch).collect()
}

/// The addresses of functions that are one block with no call, or a chain of conditional tail
/// calls that ends in such a block. Nothing jumps into the middle of these.
fn uncounted(tables: &Tables) -> impl Iterator<Item = u64> {
    let with_sites: BTreeSet<_> = tables.sites.iter().map(|site| site.function).collect();
    tables.functions.iter().filter_map(move |function| {
        let [entry] = &function.entries[..] else { return None };
        let is_counted = !function.edges.is_empty()
            || function.calls.iter().any(|call| call.block == entry.block)
            || with_sites.contains(tables.target_at(entry.address)?.function);
        (!is_counted).then_some(entry.address)
    })
}

/// Moves the first instructions to the room, to make way for a jump there.
///
/// ```text
/// before:  first…    rest…  room
/// after:   jmp stub  rest…  stub: call routine; first…; jmp rest
/// ```
fn x86_64(body: &[u8], address: u64, routine: u64) -> Option<Vec<u8>> {
    const JUMP: u8 = 0xe9;
    const CALL: u8 = 0xe8;
    const JUMP_SIZE: usize = 5;
    // Writes the distance from the end of `code` to `target` in one of its fields.
    let aim = |code: &mut [u8], field: Range<usize>, target: u64| {
        let distance = target.wrapping_sub(address + code.len() as u64) as i64;
        code.get_mut(field)?.copy_from_slice(&i32::try_from(distance).ok()?.to_le_bytes());
        Some(())
    };
    let branch = |code: &mut Vec<u8>, opcode: &[u8], target| {
        code.extend(opcode.iter().chain(&[0; 4]));
        let end = code.len();
        aim(code, end - 4..end, target)
    };

    let mut code = Vec::new();
    branch(&mut code, &[JUMP], address + body.len().max(JUMP_SIZE) as u64)?;
    code.extend(body.iter().skip(JUMP_SIZE));
    branch(&mut code, &[CALL], routine)?;
    let mut decoder = Decoder::with_ip(64, body, address, DecoderOptions::NONE);
    while decoder.position() < JUMP_SIZE.min(body.len()) {
        let start = decoder.position();
        let instruction = decoder.decode();
        match instruction.flow_control() {
            FlowControl::Next | FlowControl::Return => {
                let field =
                    code.len() + decoder.get_constant_offsets(&instruction).displacement_offset();
                code.extend(&body[start..decoder.position()]);
                if instruction.is_ip_rel_memory_operand() {
                    aim(&mut code, field..field + 4, instruction.ip_rel_memory_address())?;
                }
            }
            FlowControl::ConditionalBranch if instruction.is_jcc_short_or_near() => {
                let target = instruction.near_branch_target();
                if target < address + JUMP_SIZE as u64 {
                    return None;
                }
                // The decoder numbers the conditions as the processor does, but from 1.
                branch(&mut code, &[0x0f, 0x80 + instruction.condition_code() as u8 - 1], target)?;
            }
            _ => return None,
        }
    }
    branch(&mut code, &[JUMP], decoder.ip())?;
    Some(code)
}

/// Puts the call before the last instruction, the only way out: there are no conditional tail
/// calls here.
fn aarch64(body: &[u8], address: u64, routine: u64) -> Option<Vec<u8>> {
    const LINK_REGISTER: u32 = 30;
    let (start, &last) = body.split_last_chunk::<4>()?;
    let last = u32::from_le_bytes(last);
    // `ret` and `br`, with or without pointer authentication.
    if last & 0xffb0_0000 != 0xd610_0000 {
        return None;
    }
    let adrp_address = address + start.len() as u64 + 4;
    let pages = (routine >> 12).wrapping_sub(adrp_address >> 12) as u32;
    let added = [
        0xf81f_0ffe, // str x30, [sp, -16]!
        0x9000_0000 | (pages & 3) << 29 | (pages >> 2 & 0x7_ffff) << 5 | LINK_REGISTER, // adrp
        0x9100_0000 | (routine as u32 & 0xfff) << 10 | LINK_REGISTER << 5 | LINK_REGISTER, // add
        0xd63f_03c0, // blr x30
        0xf841_07fe, // ldr x30, [sp], 16
        last,
    ];
    Some([start, added.map(u32::to_le_bytes).as_flattened()].concat())
}
