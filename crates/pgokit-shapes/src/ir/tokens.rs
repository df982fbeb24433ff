//! Cuts IR into tokens.

use memchr::memchr;

/// Names and strings are without their sigil and their quotes, and still have their escapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// A keyword, a type or a number.
    Word(&'a [u8]),
    /// A value, a block or a named type, after `%`.
    Local(&'a [u8]),
    /// After `@`.
    Global(&'a [u8]),
    /// After `!`.
    Metadata(&'a [u8]),
    String(&'a [u8]),
    /// A parenthesis with no space before it, which opens the arguments of a call or an attribute.
    Arguments,
    Mark(u8),
}

#[derive(Clone)]
pub(super) struct Tokens<'a>(pub(super) &'a [u8]);

/// Whether each byte may be in a word, or in a name that has no quotes.
static IN_NAME: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] =
            byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-' | b'+' | b'$' | b'#');
        byte += 1;
    }
    table
};

impl<'a> Tokens<'a> {
    fn name(&mut self) -> &'a [u8] {
        if let [b'"', inside @ ..] = self.0 {
            let end = memchr(b'"', inside).unwrap_or(inside.len());
            self.0 = inside.get(end + 1..).unwrap_or_default();
            return &inside[..end];
        }
        let end = self.0.iter().position(|&byte| !IN_NAME[usize::from(byte)]);
        let (name, rest) = self.0.split_at(end.unwrap_or(self.0.len()));
        self.0 = rest;
        name
    }
}

impl<'a> Iterator for Tokens<'a> {
    type Item = Token<'a>;

    fn next(&mut self) -> Option<Token<'a>> {
        let text = self.0.trim_ascii_start();
        let is_attached = text.len() == self.0.len();
        let (&first, rest) = text.split_first()?;
        let has_sigil = first != b'"' && !IN_NAME[usize::from(first)];
        self.0 = if has_sigil { rest } else { text };
        Some(match first {
            b'"' => Token::String(self.name()),
            _ if !has_sigil => Token::Word(self.name()),
            b'%' => Token::Local(self.name()),
            b'@' => Token::Global(self.name()),
            b'!' => Token::Metadata(self.name()),
            b'(' if is_attached => Token::Arguments,
            _ => Token::Mark(first),
        })
    }
}

impl Token<'_> {
    /// The low 64 bits of an integer constant.
    pub(super) fn integer(self) -> Option<i64> {
        match self {
            Self::Word(b"true") => Some(1),
            Self::Word(b"false") => Some(0),
            Self::Word([b'-', digits @ ..]) => decimal(digits).map(i64::wrapping_neg),
            Self::Word(digits) => decimal(digits),
            _ => None,
        }
    }

    /// The number of a metadata node.
    pub(super) fn node(self) -> Option<u32> {
        let Self::Metadata(digits) = self else { return None };
        decimal(digits)?.try_into().ok()
    }
}

fn decimal(digits: &[u8]) -> Option<i64> {
    let add = |sum: i64, digit: &u8| {
        digit.is_ascii_digit().then(|| sum.wrapping_mul(10).wrapping_add(i64::from(digit - b'0')))
    };
    digits.iter().try_fold(0, add).filter(|_| !digits.is_empty())
}

/// Undoes `\\` and escapes such as `\0A`.
pub(super) fn unescape(mut text: &[u8]) -> Vec<u8> {
    let digit = |byte: &u8| char::from(*byte).to_digit(16).unwrap_or(0) as u8;
    let mut plain = Vec::with_capacity(text.len());
    loop {
        let (byte, rest) = match text {
            [] => return plain,
            [b'\\', b'\\', rest @ ..] => (b'\\', rest),
            [b'\\', high, low, rest @ ..] => (digit(high) << 4 | digit(low), rest),
            [byte, rest @ ..] => (*byte, rest),
        };
        plain.push(byte);
        text = rest;
    }
}
