//! The parts of a class file that place an instruction in its source (The Java Virtual Machine
//! Specification, chapter 4).
//!
//! The version is not checked: a later one is read as long as its constants and opcodes are known.

use std::sync::Arc;

use pgokit_base::bytes::{ByteOrder, Cursor, ShortRead};

use super::bytecode;

pub(super) const MAGIC: [u8; 4] = [0xca, 0xfe, 0xba, 0xbe];

/// Why bytes are not a class file that can be read.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants and their fields")]
pub enum ClassError {
    #[error("it is not a class file")]
    WrongKind,

    #[error("it is cut short at offset {offset}, where {wanted} bytes are needed")]
    Truncated { offset: u64, wanted: u64 },

    #[error("it has {problem} at offset {offset}")]
    Corrupt { offset: u64, problem: &'static str },
}

impl From<ShortRead> for ClassError {
    fn from(ShortRead { offset, wanted, at_end_of_file, .. }: ShortRead) -> Self {
        if at_end_of_file {
            Self::Truncated { offset, wanted }
        } else {
            Self::Corrupt { offset, problem: "an attribute that is too short" }
        }
    }
}

/// A class's methods, with their instructions and line tables.
#[derive(Debug)]
pub struct Class {
    /// With slashes, as in `a/b/C$D`.
    pub(super) name: Arc<str>,
    source_file: Option<Arc<str>>,
    methods: Vec<Method>,
}

#[derive(Debug)]
pub(super) struct Method {
    // Shared, or a small file could have every method copy one long constant.
    name: Arc<str>,
    descriptor: Arc<str>,
    /// Index and opcode, by index.
    instructions: Vec<(u16, u8)>,
    /// First index and line, by index.
    lines: Vec<(u16, u16)>,
}

impl Class {
    /// Reads a whole class file.
    pub fn parse(bytes: &[u8]) -> Result<Self, ClassError> {
        let mut cursor = Cursor::new(bytes, ByteOrder::Big);
        if cursor.take(4)? != MAGIC {
            return Err(ClassError::WrongKind);
        }
        let _version = cursor.u32()?;
        let pool = Pool::parse(&mut cursor)?;
        let _flags = cursor.u16()?;
        let name = pool.class_name(&mut cursor)?;
        let _superclass = cursor.u16()?;
        let interfaces = cursor.u16()?;
        cursor.take(2 * u64::from(interfaces))?;
        for _field in 0..cursor.u16()? {
            let _flags_name_and_descriptor = cursor.take(6)?;
            pool.attributes(&mut cursor, "")?;
        }
        let methods = (0..cursor.u16()?).map(|_| Method::parse(&mut cursor, &pool));
        let methods = methods.collect::<Result<_, _>>()?;
        let source_file = pool.attributes(&mut cursor, "SourceFile")?.pop();
        let source_file = source_file.map(|mut body| pool.text(&mut body)).transpose()?;
        Ok(Self { name, source_file, methods })
    }

    /// The package's folder, and the name of the source file.
    pub fn source_path(&self) -> Option<String> {
        // Some compilers other than javac record a whole path.
        let file = self.source_file.as_ref()?.rsplit(['/', '\\']).next();
        let file = file.filter(|file| !file.is_empty())?;
        Some(match self.name.rsplit_once('/') {
            Some((package, _)) => format!("{package}/{file}"),
            None => file.to_owned(),
        })
    }

    /// Finds `name(descriptor)`, which cannot be split first: a name may hold parentheses too.
    pub(super) fn method(&self, signature: &str) -> Option<&Method> {
        self.methods.iter().find(|m| signature.strip_prefix(&*m.name) == Some(&m.descriptor))
    }
}

impl Method {
    fn parse(cursor: &mut Cursor, pool: &Pool) -> Result<Self, ClassError> {
        let _flags = cursor.u16()?;
        let (name, descriptor) = (pool.text(cursor)?, pool.text(cursor)?);
        let (mut instructions, mut lines) = (Vec::new(), Vec::new());
        if let Some(mut code) = pool.attributes(cursor, "Code")?.pop() {
            let _stack_and_locals = code.u32()?;
            let (length, offset) = (code.u32()?, code.offset());
            instructions = bytecode::instructions(code.take(length.into())?)
                .ok_or(ClassError::Corrupt { offset, problem: "invalid bytecode" })?;
            let handlers = code.u16()?;
            code.take(8 * u64::from(handlers))?;
            // There may be several tables, and their rows may come in any order.
            for mut table in pool.attributes(&mut code, "LineNumberTable")? {
                for _ in 0..table.u16()? {
                    lines.push((table.u16()?, table.u16()?));
                }
            }
            lines.sort_by_key(|&(start, _)| start);
        }
        Ok(Self { name, descriptor, instructions, lines })
    }

    /// The opcode of the instruction that starts at `index`, if one does.
    pub(super) fn opcode(&self, index: u32) -> Option<u8> {
        let row = self.instructions.binary_search_by_key(&index, |&(start, _)| start.into());
        Some(self.instructions[row.ok()?].1)
    }

    pub(super) fn has_lines(&self) -> bool {
        !self.lines.is_empty()
    }

    /// Of rows with one start, the first holds for that instruction and the last for those after
    /// it, as in HotSpot's stack traces.
    pub(super) fn line(&self, index: u32) -> Option<u32> {
        let before = self.lines.partition_point(|&(start, _)| u32::from(start) < index);
        let exact = self.lines.get(before).filter(|&&(start, _)| u32::from(start) == index);
        let &(_, line) = exact.or(self.lines[..before].last())?;
        (line > 0).then_some(line.into())
    }
}

enum Constant {
    Text(Arc<str>),
    Class { name: u16 },
    Other,
}

struct Pool(Vec<Constant>);

impl Pool {
    fn parse(cursor: &mut Cursor) -> Result<Self, ClassError> {
        let count = cursor.u16()?.into();
        // Constants are numbered from 1.
        let mut pool = vec![Constant::Other];
        while pool.len() < count {
            let offset = cursor.offset();
            let corrupt = |problem| ClassError::Corrupt { offset, problem };
            let constant = match cursor.u8()? {
                1 => {
                    let length = cursor.u16()?;
                    Constant::Text(crate::java::decode(cursor.take(length.into())?).into())
                }
                7 => Constant::Class { name: cursor.u16()? },
                tag => {
                    let size = match tag {
                        // String, MethodType, Module, Package
                        8 | 16 | 19 | 20 => 2,
                        // MethodHandle
                        15 => 3,
                        // Integer, Float, member references, NameAndType, dynamic constants
                        3 | 4 | 9..=12 | 17 | 18 => 4,
                        // Long and Double, which take two numbers each
                        5 | 6 => {
                            pool.push(Constant::Other);
                            8
                        }
                        _ => return Err(corrupt("an unknown kind of constant")),
                    };
                    cursor.take(size)?;
                    Constant::Other
                }
            };
            pool.push(constant);
        }
        Ok(Self(pool))
    }

    fn text_at(&self, number: u16, offset: u64) -> Result<Arc<str>, ClassError> {
        match self.0.get(usize::from(number)) {
            Some(Constant::Text(text)) => Ok(text.clone()),
            _ => Err(ClassError::Corrupt { offset, problem: "a bad reference to a name" }),
        }
    }

    fn text(&self, cursor: &mut Cursor) -> Result<Arc<str>, ClassError> {
        let offset = cursor.offset();
        self.text_at(cursor.u16()?, offset)
    }

    fn class_name(&self, cursor: &mut Cursor) -> Result<Arc<str>, ClassError> {
        let offset = cursor.offset();
        match self.0.get(usize::from(cursor.u16()?)) {
            Some(&Constant::Class { name }) => self.text_at(name, offset),
            _ => Err(ClassError::Corrupt { offset, problem: "a bad reference to a class" }),
        }
    }

    /// Passes over a list of attributes, and returns the bodies of those named `wanted`.
    fn attributes<'a>(
        &self,
        cursor: &mut Cursor<'a>,
        wanted: &str,
    ) -> Result<Vec<Cursor<'a>>, ClassError> {
        let mut bodies = Vec::new();
        for _ in 0..cursor.u16()? {
            let (name, length) = (self.text(cursor)?, cursor.u32()?);
            let body = cursor.section("attribute", length.into())?;
            bodies.extend((*name == *wanted).then_some(body));
        }
        Ok(bodies)
    }
}
