//! Single values, spelled as LLVM's YAML reader takes them.

use serde::Deserialize;

use crate::hash::NameHash;
use crate::model::memprof::block::Field;
use crate::model::memprof::function_hash;
use crate::names::SEPARATOR;

/// A decimal number, or one of another base after `0x`, `0b`, `0o` or `0`.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(try_from = "String", bound = "T: TryFrom<u64>")]
pub(super) struct Number<T>(pub(super) T);

impl<T: TryFrom<u64>> TryFrom<String> for Number<T> {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (digits, radix) = match text.as_bytes() {
            [b'0', b'x' | b'X', ..] => (&text[2..], 16),
            [b'0', b'b' | b'B', ..] => (&text[2..], 2),
            [b'0', b'o', ..] => (&text[2..], 8),
            [b'0', _, ..] => (&text[1..], 8),
            _ => (&text[..], 10),
        };
        let number = u64::from_str_radix(digits, radix).ok().and_then(|n| n.try_into().ok());
        let bits = 8 * size_of::<T>();
        number.map(Self).ok_or_else(|| format!("'{text}' is not an unsigned number of {bits} bits"))
    }
}

/// A function, by its name or by its hash in hexadecimal.
#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Function(pub(super) NameHash);

impl TryFrom<String> for Function {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.bytes().all(|byte| byte.is_ascii_digit()) {
            Err(format!("'{text}' is neither a function's name nor its hash after 0x"))
        } else if text.starts_with("0x") || text.starts_with("0X") {
            text.try_into().map(|Number(hash)| Self(NameHash(hash)))
        } else {
            Ok(Self(function_hash(text.as_bytes())))
        }
    }
}

/// The name of a symbol or a file.
#[derive(Default, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct Name(pub(super) Vec<u8>);

impl TryFrom<String> for Name {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        match text.as_bytes().contains(&SEPARATOR) {
            true => Err("a name holds the byte 1, which an indexed profile cannot"),
            false => Ok(Self(text.into_bytes())),
        }
    }
}

/// A key of a block.
#[derive(PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct FieldName(pub(super) Field);

impl TryFrom<String> for FieldName {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let field = Field::ALL.iter().find(|field| field.name() == text);
        field
            .map(|&field| Self(field))
            .ok_or_else(|| format!("a MemInfoBlock has no field '{text}'"))
    }
}
