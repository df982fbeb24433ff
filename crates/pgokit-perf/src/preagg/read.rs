//! Reading pre-aggregated text.

use std::collections::BTreeSet;

use pgokit_base::bytes::hex;
use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_base::input::{Buffer, Stream};
use pgokit_base::text::{self, Line, printable, quote};
use pgokit_binary::{Address, CodeSegment};

use super::{NOTHING, OTHER_FUNCTION, SOME_RETURN};
use crate::{Hits, Mode, OUTSIDE, Origin, Recording, Trace};

/// How many other objects' build ids are remembered for a message.
const MAX_OTHER_IDS: usize = 4;
/// How much of an input is checked before the rest is read.
const OPENING_SIZE: usize = 16 << 10;

/// A line that is not a record.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: expected {expected}, found {found}")]
pub struct Error {
    line: usize,
    expected: &'static str,
    found: String,
}

impl Diagnostic for Error {
    fn hint(&self) -> Option<String> {
        Some("give a perf.data file, or pre-aggregated records such as 'T 4f0 500 52a 7'".into())
    }
}

/// What a file held that did not go into the recording.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Leftovers {
    /// The number of records that belong to the other [`Mode`].
    pub other_mode: usize,
    /// Some build ids of other objects.
    pub other_build_ids: BTreeSet<String>,
}

/// Reads records of one binary.
pub struct Reader<'a> {
    /// Which records to use.
    pub mode: Mode,
    /// The binary's build id.
    pub build_id: Option<&'a [u8]>,
    /// Whether an address is the binary's whichever build id it has.
    pub ignore_build_id: bool,
    /// The binary's code.
    pub segments: &'a [CodeSegment],
}

impl Reader<'_> {
    /// Adds an input's records to `recording`. Other text is refused by its first lines.
    pub fn read_stream(
        &self,
        input: Stream,
        recording: &mut Recording,
    ) -> Result<Leftovers, Boxed> {
        Ok(self.read(&self.load(input)?, recording)?)
    }

    /// The text of an input, unless its first lines are no records.
    pub fn load(&self, mut input: Stream) -> Result<Buffer, Boxed> {
        let opening = input.peek(OPENING_SIZE)?;
        let end = memchr::memrchr2(b'\n', b'\r', opening).unwrap_or(opening.len());
        self.read(&opening[..end], &mut Recording::default())?;
        Ok(input.read_whole()?)
    }

    /// Adds the records of a decoded text to `recording`.
    pub fn read(&self, bytes: &[u8], recording: &mut Recording) -> Result<Leftovers, Error> {
        let own_id = self.build_id.map(hex);
        let mut leftovers = Leftovers::default();
        let mut declared_id = None;
        for line in text::lines(bytes) {
            if let Some(id) = declaration(line.text) {
                declared_id = Some(id);
                continue;
            }
            let mut fields = Fields {
                line,
                rest: line.text,
                own_id: own_id.as_deref(),
                declared_id,
                ignore_build_id: self.ignore_build_id,
                other_ids: &mut leftovers.other_build_ids,
            };
            let (count, inside) = match (fields.record()?, self.mode) {
                (Record::Event(name), _) => {
                    recording.events.insert(printable(name));
                    continue;
                }
                (Record::Sample(address, count), Mode::Addresses) => {
                    if self.holds(address) {
                        let sum = recording.addresses.entry(address).or_default();
                        *sum = sum.saturating_add(count);
                    }
                    (count, self.holds(address))
                }
                (Record::Trace(trace, hits), Mode::Branches) => {
                    recording.traces.entry(trace).or_default().add(hits);
                    let source = trace.origin.address();
                    (hits.count, self.holds(trace.start) || source.is_some_and(|at| self.holds(at)))
                }
                _ => {
                    leftovers.other_mode += 1;
                    continue;
                }
            };
            recording.samples = recording.samples.saturating_add(count);
            if inside {
                recording.samples_inside = recording.samples_inside.saturating_add(count);
            }
        }
        Ok(leftovers)
    }

    fn holds(&self, address: Address) -> bool {
        address != OUTSIDE
            && self.segments.iter().any(|s| address.0.wrapping_sub(s.address.0) < s.size)
    }
}

/// The build id that a line declares.
fn declaration(line: &[u8]) -> Option<&str> {
    let id = line.strip_suffix(b":0 X:0 0 0")?.strip_prefix(b"B ")?;
    str::from_utf8(id).ok().filter(|_| !id.is_empty() && id.iter().all(u8::is_ascii_hexdigit))
}

enum Record<'a> {
    Event(&'a [u8]),
    Sample(Address, u64),
    Trace(Trace, Hits),
}

/// The part of a line that is still to be read.
struct Fields<'a, 'r> {
    line: Line<'a>,
    rest: &'a [u8],
    own_id: Option<&'r str>,
    /// The build id of the addresses that have none of their own.
    declared_id: Option<&'a str>,
    ignore_build_id: bool,
    other_ids: &'r mut BTreeSet<String>,
}

impl<'a> Fields<'a, '_> {
    fn record(&mut self) -> Result<Record<'a>, Error> {
        let letter = self.expect("one of the letters T R B F f r S E", |word| match word {
            [letter] if b"TRBFfrSE".contains(letter) => Some(*letter),
            _ => None,
        })?;
        let record = match letter {
            b'E' => Record::Event(self.expect("an event's name", Some)?),
            b'S' => Record::Sample(self.address()?, self.count()?),
            _ => self.trace(letter)?,
        };
        match self.word() {
            None => Ok(record),
            extra => Err(self.unexpected("the end of the line", extra)),
        }
    }

    fn trace(&mut self, letter: u8) -> Result<Record<'a>, Error> {
        let origin = match letter {
            b'F' => Origin::Unknown,
            b'f' => Origin::OtherFunction,
            b'r' => Origin::Return(OUTSIDE),
            _ => match self.address()? {
                Address(NOTHING | OTHER_FUNCTION) if letter == b'R' => Origin::Return(OUTSIDE),
                Address(NOTHING) => Origin::Unknown,
                Address(OTHER_FUNCTION) => Origin::OtherFunction,
                Address(SOME_RETURN) => Origin::Return(OUTSIDE),
                address if letter == b'R' => Origin::Return(address),
                address => Origin::Branch(address),
            },
        };
        let start = self.address()?;
        let end = if letter == b'B' {
            None
        } else {
            Some(self.address()?).filter(|end| end.0 != NOTHING)
        };
        let count = self.count()?;
        // After LLVM 22, T and R records may count mispredictions too.
        let has_more = b"TR".contains(&letter) && !self.at_end();
        let mispredicted = if letter == b'B' || has_more { self.count()? } else { 0 };
        Ok(Record::Trace(Trace { origin, start, end }, Hits { count, mispredicted }))
    }

    fn at_end(&self) -> bool {
        self.rest.trim_ascii_start().first().is_none_or(|&next| next == b'#')
    }

    fn word(&mut self) -> Option<&'a [u8]> {
        let rest = Some(self.rest.trim_ascii_start()).filter(|_| !self.at_end())?;
        let word;
        (word, self.rest) =
            rest.split_at(rest.iter().position(u8::is_ascii_whitespace).unwrap_or(rest.len()));
        Some(word)
    }

    fn unexpected(&self, expected: &'static str, found: Option<&[u8]>) -> Error {
        Error {
            line: self.line.number,
            expected,
            found: found.map_or("the end of the line".to_owned(), quote),
        }
    }

    fn expect<T>(
        &mut self,
        expected: &'static str,
        parse: impl FnOnce(&'a [u8]) -> Option<T>,
    ) -> Result<T, Error> {
        let word = self.word();
        word.and_then(parse).ok_or_else(|| self.unexpected(expected, word))
    }

    fn count(&mut self) -> Result<u64, Error> {
        self.expect("a decimal count from 0 to 2^64 - 1", |word| {
            str::from_utf8(word).ok()?.parse().ok()
        })
    }

    fn address(&mut self) -> Result<Address, Error> {
        let (object, address) = self.expect("a hexadecimal address", |word| {
            let word = str::from_utf8(word).ok()?;
            let (object, number) =
                word.rsplit_once(':').map_or((None, word), |(id, n)| (Some(id), n));
            let address = match number {
                "-1" => NOTHING,
                "-2" => OTHER_FUNCTION,
                "-3" => SOME_RETURN,
                _ => {
                    let digits =
                        number.strip_prefix("0x").or(number.strip_prefix("0X")).unwrap_or(number);
                    u64::from_str_radix(digits, 16).ok()?
                }
            };
            (object != Some("")).then_some((object, address))
        })?;
        let ours =
            address >= SOME_RETURN || object.or(self.declared_id).is_none_or(|id| self.is_own(id));
        Ok(if ours { Address(address) } else { OUTSIDE })
    }

    fn is_own(&mut self, id: &str) -> bool {
        if id.eq_ignore_ascii_case("X") {
            return false;
        }
        // perf pads a short build id with zeros.
        let same =
            |own: &str| id.trim_end_matches('0').eq_ignore_ascii_case(own.trim_end_matches('0'));
        let own = self.ignore_build_id || self.own_id.is_some_and(same);
        if !own && self.other_ids.len() < MAX_OTHER_IDS && !self.other_ids.contains(id) {
            self.other_ids.insert(printable(id.as_bytes()));
        }
        own
    }
}
