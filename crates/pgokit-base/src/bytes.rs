//! Bounds-checked reading of binary data, in either byte order.

/// The order of the bytes in a stored integer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ByteOrder {
    /// Least significant byte first.
    Little,
    /// Most significant byte first.
    Big,
}

macro_rules! integer_codec {
    ($int:ident, $put:ident) => {
        impl ByteOrder {
            /// Decodes one integer.
            #[inline]
            pub fn $int(self, bytes: [u8; size_of::<$int>()]) -> $int {
                match self {
                    Self::Little => $int::from_le_bytes(bytes),
                    Self::Big => $int::from_be_bytes(bytes),
                }
            }

            /// Appends one integer to `out`.
            #[inline]
            pub fn $put(self, out: &mut Vec<u8>, value: $int) {
                out.extend_from_slice(&match self {
                    Self::Little => value.to_le_bytes(),
                    Self::Big => value.to_be_bytes(),
                });
            }
        }

        impl Cursor<'_> {
            /// Reads one integer.
            #[inline]
            pub fn $int(&mut self) -> Result<$int, ShortRead> {
                const SIZE: usize = size_of::<$int>();
                let bytes =
                    *self.rest.first_chunk::<SIZE>().ok_or_else(|| self.short(SIZE as u64))?;
                self.rest = &self.rest[SIZE..];
                Ok(self.order.$int(bytes))
            }
        }
    };
}

integer_codec!(u8, put_u8);
integer_codec!(u16, put_u16);
integer_codec!(u32, put_u32);
integer_codec!(u64, put_u64);

/// A read that asked for more bytes than were left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ShortRead {
    /// The part of the file that was being read.
    pub part: &'static str,
    /// The file offset of the read.
    pub offset: u64,
    /// How many bytes the read asked for.
    pub wanted: u64,
    /// How many bytes were left.
    pub left: u64,
    /// True if the file ended; false if only a section of known size did.
    pub at_end_of_file: bool,
}

impl ShortRead {
    /// If the file is merely cut short, the bytes that it needs at least and those that it has.
    pub fn truncation(self) -> Option<(u64, u64)> {
        let expected = self.offset.checked_add(self.wanted).filter(|_| self.at_end_of_file)?;
        Some((expected, self.offset + self.left))
    }
}

/// A position in a file's bytes. Nothing that it returns is allocated.
#[derive(Clone, Debug)]
pub struct Cursor<'a> {
    rest: &'a [u8],
    end: u64,
    order: ByteOrder,
    part: &'static str,
    whole_file: bool,
}

impl<'a> Cursor<'a> {
    /// Starts at the beginning of a whole file.
    pub fn new(file: &'a [u8], order: ByteOrder) -> Self {
        Self { rest: file, end: file.len() as u64, order, part: "header", whole_file: true }
    }

    /// Names the part of the file that follows, for error messages.
    pub fn enter(&mut self, part: &'static str) {
        self.part = part;
    }

    /// Changes the byte order of what follows.
    pub fn set_order(&mut self, order: ByteOrder) {
        self.order = order;
    }

    /// The byte order of what follows.
    #[inline]
    pub fn order(&self) -> ByteOrder {
        self.order
    }

    /// The file offset of the next byte.
    #[inline]
    pub fn offset(&self) -> u64 {
        self.end - self.rest.len() as u64
    }

    /// The bytes not read yet.
    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// Whether everything has been read.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    #[cold]
    fn short(&self, wanted: u64) -> ShortRead {
        ShortRead {
            part: self.part,
            offset: self.offset(),
            wanted,
            left: self.rest.len() as u64,
            at_end_of_file: self.whole_file,
        }
    }

    /// Reads `len` bytes.
    #[inline]
    pub fn take(&mut self, len: u64) -> Result<&'a [u8], ShortRead> {
        let split = usize::try_from(len).ok().and_then(|len| self.rest.split_at_checked(len));
        let (taken, rest) = split.ok_or_else(|| self.short(len))?;
        self.rest = rest;
        Ok(taken)
    }

    /// Reads `count` 64-bit integers.
    #[inline]
    pub fn u64s(
        &mut self,
        count: u64,
    ) -> Result<impl ExactSizeIterator<Item = u64> + use<'a>, ShortRead> {
        let order = self.order;
        let (words, _) = self.take(count.saturating_mul(8))?.as_chunks();
        Ok(words.iter().map(move |word| order.u64(*word)))
    }

    /// Splits off the next `len` bytes, as a section that reads cannot leave.
    #[inline]
    pub fn section(&mut self, part: &'static str, len: u64) -> Result<Cursor<'a>, ShortRead> {
        let rest = self.take(len).map_err(|short| ShortRead { part, ..short })?;
        Ok(Cursor { rest, end: self.offset(), order: self.order, part, whole_file: false })
    }

    /// Skips any zero bytes.
    pub fn skip_zeros(&mut self) {
        let zeros = self.rest.iter().take_while(|&&byte| byte == 0).count();
        self.rest = &self.rest[zeros..];
    }

    /// Reads an unsigned LEB128 number. One that exceeds 64 bits gives `u64::MAX`.
    #[inline]
    pub fn uleb128(&mut self) -> Result<u64, ShortRead> {
        let (value, rest) = match self.rest {
            [a @ ..0x80, rest @ ..] => (u64::from(*a), rest),
            [a, b @ ..0x80, rest @ ..] => (u64::from(a & 0x7f) | u64::from(*b) << 7, rest),
            _ => return self.long_uleb128(),
        };
        self.rest = rest;
        Ok(value)
    }

    fn long_uleb128(&mut self) -> Result<u64, ShortRead> {
        let mut value = 0u128;
        for shift in (0..70).step_by(7) {
            let byte = self.u8()?;
            value |= u128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(u64::try_from(value).unwrap_or(u64::MAX));
            }
        }
        Ok(u64::MAX)
    }

    /// Reads a signed LEB128 number, wrapping at 64 bits.
    pub fn sleb128(&mut self) -> Result<i64, ShortRead> {
        let mut value = 0i128;
        for shift in (0..70).step_by(7) {
            let byte = self.u8()?;
            value |= i128::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok((value - (i128::from(byte & 0x40) << (shift + 1))) as i64);
            }
        }
        Ok(value as i64)
    }
}

/// Appends an unsigned LEB128 number to `out`.
#[inline]
pub fn put_uleb128(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

/// How many bytes bring `len` up to a multiple of eight.
#[inline]
pub fn padding(len: u64) -> u64 {
    len.wrapping_neg() % 8
}

/// Appends the zeros that follow a field of `len` bytes, up to a multiple of eight.
pub fn put_padding(out: &mut Vec<u8>, len: usize) {
    out.resize(out.len() + padding(len as u64) as usize, 0);
}

/// Spells bytes in lower-case hexadecimal, as build ids are shown.
pub fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn leb128_round_trips_and_saturates() {
        for value in [0, 127, 128, 624_485, u64::MAX] {
            let mut bytes = Vec::new();
            put_uleb128(&mut bytes, value);
            assert_eq!(Cursor::new(&bytes, ByteOrder::Little).uleb128(), Ok(value));
        }
        assert_eq!(Cursor::new(&[0xe5, 0x8e, 0x26], ByteOrder::Big).uleb128(), Ok(624_485));
        assert_eq!(Cursor::new(&[0xc0, 0xbb, 0x78], ByteOrder::Big).sleb128(), Ok(-123_456));
        assert_eq!(Cursor::new(&[0xff; 20], ByteOrder::Big).uleb128(), Ok(u64::MAX));
    }

    #[test]
    fn a_section_keeps_file_offsets_and_is_not_the_end_of_the_file() {
        let mut file = Cursor::new(&[0, 0, 1, 2, 3, 4], ByteOrder::Big);
        file.skip_zeros();
        let mut section = file.section("names", 3).unwrap();
        assert_eq!(section.u16(), Ok(0x0102));
        let expected =
            ShortRead { part: "names", offset: 4, wanted: 2, left: 1, at_end_of_file: false };
        assert_eq!(section.u16(), Err(expected));
        assert!(file.take(u64::MAX).unwrap_err().at_end_of_file);
    }
}
