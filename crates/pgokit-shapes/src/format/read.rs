//! Decodes shapes. A list grows only as its items are read, so no length can ask for memory.

use pgokit_base::bytes::Cursor;

use super::{Column, HEADER_SIZE, MAGIC, MAX_RATIO, ORDER, VERSION, flag, unzigzag};
use crate::{
    Block, BlockId, Call, CfgHash, Counter, Error, Inlined, Location, LocationId, Md5, Name,
    Opcode, Shape, Shapes, Site, Successor,
};

const OUT_OF_RANGE: Error = Error::Corrupt("an index is out of range");

type Wanted<'a> = &'a dyn Fn(&[u8]) -> bool;

/// Adds the shapes of a chunk whose checksum is right. After an error, it has added none.
pub(super) fn chunk(chunk: &[u8], shapes: &mut Shapes, wanted: Wanted) -> Result<(), Error> {
    let version = Cursor::new(&chunk[MAGIC.len()..], ORDER).u32()?;
    if !(1..=VERSION).contains(&version) {
        return Err(Error::UnsupportedVersion(version));
    }
    let payload = &chunk[HEADER_SIZE..];
    let damaged = || Error::Corrupt("they cannot be decompressed");
    let (size, frames) = payload.split_first_chunk().ok_or_else(damaged)?;
    let size = ORDER.u64(*size);
    if size.div_ceil(MAX_RATIO) > payload.len() as u64 {
        return Err(Error::Corrupt("they claim more bytes than a chunk of their size may hold"));
    }
    let size = usize::try_from(size).map_err(|_| damaged())?;
    shapes.merge(content(&zstd::bulk::decompress(frames, size).map_err(|_| damaged())?, wanted)?);
    Ok(())
}

pub(super) fn content(content: &[u8], wanted: Wanted) -> Result<Shapes, Error> {
    let mut content = Cursor::new(content, ORDER).section("shapes", content.len() as u64)?;
    let mut column = || {
        let size = content.uleb128()?;
        content.section("column", size)
    };
    let columns = (0..super::COLUMNS).map(|_| column()).collect::<Result<_, _>>()?;
    let mut reader =
        Reader { columns, names: Vec::new(), last_location: 0, last_block: 0, is_skipping: false };
    let mut shapes = Shapes::default();
    for _ in 0..reader.number(Column::Lengths)? {
        reader.shape(wanted)?.into_iter().for_each(|shape| shapes.insert(shape));
    }
    if !content.is_empty() || !reader.columns.iter().all(Cursor::is_empty) {
        return Err(Error::Corrupt("bytes follow the last shape"));
    }
    Ok(shapes)
}

struct Reader<'a> {
    columns: Vec<Cursor<'a>>,
    /// Each name, and the last line that it had as a file.
    names: Vec<(Name, u32)>,
    last_location: LocationId,
    last_block: BlockId,
    /// Whether this shape is not wanted, so that its lists stay empty.
    is_skipping: bool,
}

impl Reader<'_> {
    fn number(&mut self, column: Column) -> Result<u64, Error> {
        Ok(self.columns[column as usize].uleb128()?)
    }

    /// `item` gets each index in turn.
    fn list<T>(
        &mut self,
        item: impl FnMut(&mut Self, u32) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        let length = narrow(self.number(Column::Lengths)?)?;
        self.items(length, item)
    }

    fn items<T>(
        &mut self,
        length: u32,
        mut item: impl FnMut(&mut Self, u32) -> Result<T, Error>,
    ) -> Result<Vec<T>, Error> {
        if self.is_skipping {
            return (0..length).try_for_each(|index| item(self, index).map(drop)).map(|()| vec![]);
        }
        let mut items = Vec::with_capacity(length.min(16) as usize);
        for index in 0..length {
            items.push(item(self, index)?);
        }
        Ok(items)
    }

    fn entry(&mut self, column: Column) -> Result<&mut (Name, u32), Error> {
        let number = narrow(self.number(column)?)? as usize;
        if number == 0 {
            let length = self.number(Column::Text)?;
            self.names.push((self.columns[Column::Text as usize].take(length)?.into(), 0));
        }
        let index = if number == 0 { self.names.len() } else { number } - 1;
        self.names.get_mut(index).ok_or(OUT_OF_RANGE)
    }

    fn name(&mut self) -> Result<Name, Error> {
        Ok(self.entry(Column::Names)?.0.clone())
    }

    fn location(&mut self) -> Result<Option<LocationId>, Error> {
        let Some(step) = self.number(Column::Locations)?.checked_sub(1) else { return Ok(None) };
        self.last_location = add(self.last_location, step)?;
        Ok(Some(self.last_location))
    }

    fn place(&mut self) -> Result<BlockId, Error> {
        self.last_block = add(self.last_block, self.number(Column::Sites)?)?;
        Ok(self.last_block)
    }

    fn shape(&mut self, wanted: Wanted) -> Result<Option<Shape>, Error> {
        let (name, flags) = (self.name()?, self.number(Column::Lengths)?);
        self.is_skipping = !wanted(&name);
        let has_origins = flags & flag::ORIGINS != 0;
        (self.last_location, self.last_block) = (0, 0);
        let sites = |reader: &mut Self| reader.list(|reader, _| reader.site());
        let shape = Shape {
            name,
            source_name: self.name()?,
            cfg_hash: CfgHash(self.columns[Column::Hashes as usize].u64()?),
            signature: self.columns[Column::Hashes as usize].u32()?,
            is_left_over: flags & flag::LEFT_OVER != 0,
            is_exact: flags & flag::EXACT != 0,
            is_adaptive: flags & flag::ADAPTIVE != 0,
            location: self.location()?,
            locations: self.list(Self::line)?,
            blocks: self.list(|reader, id| reader.block(id, flags & flag::LINES != 0))?,
            counters: self.list(|reader, _| reader.counter())?,
            value_sites: [sites(self)?, sites(self)?, sites(self)?],
            inlined: if has_origins { self.list(|reader, _| reader.inlined())? } else { vec![] },
            checksums: if has_origins { self.list(|reader, _| reader.checksum())? } else { vec![] },
        };
        match self.is_skipping {
            true => Ok(None),
            false if shape.is_valid() => Ok(Some(shape)),
            false => Err(OUT_OF_RANGE),
        }
    }

    fn inlined(&mut self) -> Result<Inlined, Error> {
        Ok(Inlined {
            call: self.location()?.ok_or(OUT_OF_RANGE)?,
            name: self.name()?,
            file: self.entry(Column::Files)?.0.clone(),
            line: narrow(self.number(Column::Lines)?)?,
        })
    }

    fn checksum(&mut self) -> Result<(Name, Md5), Error> {
        let (file, md5) = (self.name()?, self.name()?);
        Ok((file, (*md5).try_into().map_err(|_| Error::Corrupt("an MD5 has the wrong size"))?))
    }

    fn line(&mut self, id: LocationId) -> Result<Location, Error> {
        let (step, distance) = (self.number(Column::Lines)?, narrow(self.number(Column::Lines)?)?);
        let inlined_at = (distance != 0).then(|| id.wrapping_sub(distance));
        let (file, line) = self.entry(Column::Files)?;
        *line = add(*line, step)?;
        Ok(Location { file: file.clone(), line: *line, inlined_at })
    }

    fn block(&mut self, id: BlockId, has_lines: bool) -> Result<Block, Error> {
        let length = narrow(self.number(Column::Lengths)?)?;
        let bytes = self.columns[Column::Instructions as usize].take(u64::from(length) * 3)?;
        let instructions = if self.is_skipping { &[] } else { bytes.as_chunks().0 };
        let mut block = Block {
            opcodes: instructions.iter().map(|&[opcode, _, _]| Opcode(opcode)).collect(),
            details: instructions.iter().map(|&[_, low, high]| ORDER.u16([low, high])).collect(),
            successors: self.list(|reader, _| reader.successor(id))?,
            references: self.list(|reader, _| reader.name())?,
            ..Block::default()
        };
        if has_lines {
            block.lines = self.items(length, |reader, _| reader.location())?;
            block.sum_up_lines();
            block.calls = self.list(|reader, _| reader.call())?;
        } else {
            block.locations = self.list(|reader, _| reader.location()?.ok_or(OUT_OF_RANGE))?;
            block.calls = self.list(|reader, _| reader.call())?;
            block.end = self.location()?;
        }
        Ok(block)
    }

    fn successor(&mut self, from: BlockId) -> Result<Successor, Error> {
        let number = self.number(Column::Edges)?;
        let case = (number & 1 != 0).then(|| self.number(Column::Edges)).transpose()?;
        Ok(Successor { block: add(from, number >> 1)?, case: case.map(unzigzag) })
    }

    fn call(&mut self) -> Result<Call, Error> {
        let number = self.number(Column::Lengths)?;
        let callee = (number & 1 != 0).then(|| self.name()).transpose()?;
        Ok(Call { callee, instruction: narrow(number >> 1)?, location: self.location()? })
    }

    fn counter(&mut self) -> Result<Counter, Error> {
        Ok(match self.number(Column::Sites)? {
            0 => Counter::Block(self.place()?),
            1 => Counter::Select(self.site()?),
            edge => Counter::Edge { from: self.place()?, successor: narrow(edge - 2)? },
        })
    }

    fn site(&mut self) -> Result<Site, Error> {
        let (block, instruction) = (self.place()?, narrow(self.number(Column::Sites)?)?);
        Ok(Site { block, instruction, location: self.location()? })
    }
}

fn narrow(value: u64) -> Result<u32, Error> {
    value.try_into().map_err(|_| OUT_OF_RANGE)
}

fn add(base: u32, difference: u64) -> Result<u32, Error> {
    narrow(unzigzag(difference).saturating_add(base.into()).cast_unsigned())
}
