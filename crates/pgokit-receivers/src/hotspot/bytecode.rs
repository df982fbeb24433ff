//! A method's listing, and a fingerprint of it that is the same in every run and release.
//!
//! The listing is not the class file's: the interpreter rewrites an instruction once it has run,
//! and releases print operands differently. Fingerprints are saved, so what goes into one must
//! not change.

use std::sync::LazyLock;

use foldhash::HashMap;
use memchr::memchr;
use xxhash_rust::xxh3::xxh3_64;

use super::line::leading_number;
use crate::SiteKind;

/// The instructions of the JVM specification. `T` is any of `ilfd`, `R` any of those or `a`, `E`
/// any type of array element, and `N` a small number.
const MNEMONICS: &str = "nop aconst_null iconst_m1 Tconst_N bipush sipush ldc ldc_w ldc2_w Rload \
    Rload_w Rload_N Eaload Rstore Rstore_w Rstore_N Eastore pop pop2 dup dup_xN dup2 dup2_xN swap \
    Tadd Tsub Tmul Tdiv Trem Tneg Tshl Tshr Tushr Tand Tor Txor iinc iinc_w T2E lcmp Tcmpl Tcmpg \
    ifeq ifne iflt ifge ifgt ifle if_Rcmpeq if_Rcmpne if_icmplt if_icmpge if_icmpgt if_icmple \
    goto goto_w jsr jsr_w ret ret_w tableswitch lookupswitch Rreturn return getstatic putstatic \
    getfield putfield invokevirtual invokespecial invokestatic invokeinterface invokedynamic new \
    newarray anewarray arraylength athrow checkcast instanceof monitorenter monitorexit \
    multianewarray ifnull ifnonnull";

/// HotSpot's own instructions, after the one that each stands for.
const REWRITTEN: [(&str, &str); 9] = [
    ("aload_0", "fast_aload_0 nofast_aload_0 fast_Raccess_0"),
    ("iload", "fast_iload nofast_iload fast_iload2 fast_icaload"),
    ("getfield", "fast_Egetfield nofast_getfield"),
    ("putfield", "fast_Eputfield fast_zputfield nofast_putfield"),
    ("ldc", "fast_aldc"),
    ("ldc_w", "fast_aldc_w"),
    ("lookupswitch", "fast_linearswitch fast_binaryswitch"),
    ("invokevirtual", "invokehandle fast_invokevfinal"),
    ("return", "return_register_finalizer"),
];

/// Each spelling, with the mnemonic that it has in a class file.
static SPELLINGS: LazyLock<HashMap<Vec<u8>, String>> = LazyLock::new(|| {
    let all = |patterns: &'static str| patterns.split_whitespace().flat_map(expand);
    let plain = all(MNEMONICS).map(|name| (name.clone().into_bytes(), name));
    let rewritten = REWRITTEN.into_iter().flat_map(|(original, patterns)| {
        all(patterns).map(move |name| (name.into_bytes(), original.to_owned()))
    });
    plain.chain(rewritten).collect()
});

fn expand(pattern: &str) -> Vec<String> {
    let classes = [('T', "ilfd"), ('R', "ilfda"), ('E', "ilfdabcs"), ('N', "012345")];
    match classes.into_iter().find(|(class, _)| pattern.contains(*class)) {
        None => vec![pattern.to_owned()],
        Some((class, members)) => {
            let one = |member: char| expand(&pattern.replace(class, &member.to_string()));
            members.chars().flat_map(one).collect()
        }
    }
}

pub(super) struct Instruction<'a> {
    pub(super) index: u32,
    mnemonic: &'static str,
    /// Empty where it cannot be relied on.
    operand: &'a [u8],
}

impl<'a> Instruction<'a> {
    /// Reads what follows the bytecode index.
    pub(super) fn parse(index: u32, text: &'a [u8]) -> Option<Self> {
        let (spelling, operand) = text.split_at(memchr(b' ', text).unwrap_or(text.len()));
        let (mnemonic, operand) = (SPELLINGS.get(spelling)?.as_str(), operand.trim_ascii_start());
        let is_number = |text: &[u8]| text.iter().all(|byte| b"0123456789-.".contains(byte));
        let operand = match mnemonic {
            // JDK 21 prints some other constant.
            "invokedynamic" => &[],
            // Only later releases quote a string, and a class reads otherwise once it is loaded.
            "ldc" | "ldc_w" | "ldc2_w" if spelling.starts_with(b"fast") || !is_number(operand) => {
                &[]
            }
            // A place in the constant pool moves with any edit to the class.
            _ => match leading_number(operand) {
                Some((_, reference)) if reference.starts_with(b"<") => reference,
                _ => operand,
            },
        };
        Some(Self { index, mnemonic, operand })
    }

    /// What a record of types after this instruction is about.
    pub(super) fn site_kind(&self) -> Option<SiteKind> {
        match self.mnemonic {
            "invokevirtual" | "invokeinterface" | "invokespecial" => Some(SiteKind::Call),
            "checkcast" => Some(SiteKind::Cast),
            "instanceof" => Some(SiteKind::InstanceOf),
            "aastore" => Some(SiteKind::ArrayStore),
            _ => None,
        }
    }

    /// The method or class that it names, in the JVM's internal form.
    pub(super) fn target(&self) -> &'a [u8] {
        let inside = self.operand.strip_prefix(b"<").and_then(|rest| rest.strip_suffix(b">"));
        inside.unwrap_or_default()
    }

    /// The index of the next instruction, if this one may print a string over several lines.
    pub(super) fn end_of_string(&self) -> Option<u32> {
        match self.mnemonic {
            "ldc" => self.index.checked_add(2),
            "ldc_w" => self.index.checked_add(3),
            _ => None,
        }
    }
}

/// The instructions of one method so far.
#[derive(Default)]
pub(super) struct Listing {
    text: Vec<u8>,
}

impl Listing {
    pub(super) fn push(&mut self, instruction: &Instruction) {
        let Instruction { index, mnemonic, mut operand } = *instruction;
        self.text.extend(index.to_le_bytes());
        self.text.extend(mnemonic.as_bytes());
        // A hidden class names itself, with an address, to reach its own members.
        if let Some(at) = operand.windows(3).position(|bytes| bytes == b"+0x") {
            operand =
                &operand[memchr(b'.', &operand[at..]).map_or(operand.len(), |dot| at + dot)..];
        }
        // A field's type follows a slash in JDK 17 and 21, and a colon later.
        self.text.extend(operand.iter().map(|&byte| if byte == b':' { b'/' } else { byte }));
        self.text.push(b'\n');
    }

    /// Leaves the listing empty.
    pub(super) fn take_fingerprint(&mut self) -> Option<u64> {
        let hash = (!self.text.is_empty()).then(|| xxh3_64(&self.text));
        self.text.clear();
        hash
    }
}
