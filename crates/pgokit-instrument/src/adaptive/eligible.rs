//! Which functions can have a second copy of their body.

use super::body::calls_intrinsic;
use crate::llvm::{Opcode, Value};

/// Whether every instruction can be copied, and every value can pass from one copy to the other.
pub(super) fn can_be_copied(function: Value) -> bool {
    function.instructions().into_iter().all(|instruction| {
        // A second return from `setjmp` comes back to the copy of the first, with stale values.
        !instruction.has_attribute("returns_twice")
            && !instruction.has_attribute("noduplicate")
            && !calls_intrinsic(instruction, &["eh.sjlj.", "localescape"])
            && instruction.opcode() != Opcode::CallBr
            && !instruction.ty().is_opaque()
            && instruction.callee().and_then(Value::assembly).is_none_or(|text| repeatable(&text))
    })
}

/// Directives that define no name and emit nothing outside the function.
const HARMLESS_DIRECTIVES: [&str; 13] = [
    ".align",
    ".att_syntax",
    ".balign",
    ".byte",
    ".cfi_",
    ".endr",
    ".inst",
    ".intel_syntax",
    ".long",
    ".p2align",
    ".quad",
    ".rept",
    ".word",
];

/// Whether inline assembly means the same if it appears twice. A named label does not, and nor
/// does a record in another section.
fn repeatable(assembly: &[u8]) -> bool {
    let text = String::from_utf8_lossy(assembly);
    text.split(['\n', ';']).all(|statement| {
        let mut rest = statement.trim_start();
        loop {
            // `${:uid}` is a number that differs in each copy.
            let unique = rest.split_whitespace().next().is_some_and(|w| w.contains("${:uid}:"));
            let is_name = |c: char| c.is_alphanumeric() || "_.$\"".contains(c);
            let (word, after) = match rest.split_once("${:uid}") {
                Some(parts) if unique => parts,
                _ => rest.split_at(rest.find(|c| !is_name(c)).unwrap_or(rest.len())),
            };
            let after = after.trim_start();
            match after.strip_prefix(':') {
                Some(more) if unique || word.bytes().all(|byte| byte.is_ascii_digit()) => {
                    rest = more.trim_start();
                }
                Some(_) => return false,
                None if word.starts_with('.') => {
                    return HARMLESS_DIRECTIVES.iter().any(|harmless| word.starts_with(harmless));
                }
                None => return !after.starts_with('='),
            }
        }
    })
}

#[cfg(test)]
mod tests {
    use super::repeatable;

    #[test]
    fn assembly_that_defines_nothing_is_repeatable() {
        for text in [
            "",
            "movq %fs:0, ${0:q}",
            "1: dec $0; jnz 1b\n2:",
            ".Lspin${:uid}: pause\n jmp .Lspin${:uid}",
            ".p2align 4\n.byte 0x0f, 0x31",
        ] {
            assert!(repeatable(text.as_bytes()), "{text}");
        }
    }

    #[test]
    fn assembly_that_defines_a_name_or_a_record_is_not() {
        for text in [
            "nop\nhere: nop",
            "nop; .Lhere : nop",
            "1: there: nop",
            ".pushsection .table\n.quad 1f\n.popsection\n1:",
            ".macro twice\n.endm",
            "count = count + 1",
        ] {
            assert!(!repeatable(text.as_bytes()), "{text}");
        }
    }
}
