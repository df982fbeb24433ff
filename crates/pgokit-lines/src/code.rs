//! A binary's functions, and the source lines of their addresses.

use std::ops::Range;
use std::time::SystemTime;

use foldhash::HashMap;
use pgokit_base::diagnostic::{Boxed, Diagnostic};
use pgokit_binary::code::sweep::{Instruction, Sweep};
use pgokit_binary::debug::functions::{Body, Functions, Position, UnitRef};
use pgokit_binary::{Address, Binary};

use crate::builder::Builder;
use crate::draft::Instance;
use crate::{Annotation, Error, File, Place, Symbol};

pub(crate) struct Code<'a> {
    pub(crate) sweep: Sweep,
    binary: &'a Binary,
    built: Option<SystemTime>,
    dwarf: Option<Functions>,
    files: HashMap<(UnitRef, u32), Option<usize>>,
}

/// What the debug information says of one function.
pub(crate) struct Described {
    /// One for each scope. None has a count yet.
    pub(crate) instances: Vec<Instance>,
    body: Body,
    files: HashMap<u32, Option<usize>>,
}

impl Described {
    /// The innermost instance at an address, and the line in it.
    pub(crate) fn at(&self, address: Address) -> (usize, Option<Place>) {
        self.body.at(address).map_or((0, None), |(scope, at)| (scope, self.place(at)))
    }

    /// The same for each row of the line table.
    pub(crate) fn rows(&self) -> impl Iterator<Item = (usize, Option<Place>)> {
        self.body.row_starts().map(|address| self.at(address))
    }

    /// The instance and the line at an address, and then those of each call that it was inlined at.
    pub(crate) fn chain(&self, address: Address) -> impl Iterator<Item = (usize, Option<Place>)> {
        std::iter::successors(Some(self.at(address)), |&(it, _)| self.instances[it].caller)
    }

    fn place(&self, Position { file, line, .. }: Position) -> Option<Place> {
        Some(Place { file: (*self.files.get(&file)?)?, line }).filter(|_| line != 0)
    }
}

impl<'a> Code<'a> {
    pub(crate) fn read(binary: &'a Binary) -> Result<Self, Boxed> {
        let unusable = |error: pgokit_binary::Error| error.in_file(binary.path());
        let sweep = Sweep::read(binary).map_err(unusable)?;
        let lowest = sweep.symbols().all().first().map(|symbol| symbol.address);
        let dwarf =
            Functions::open(binary, None, lowest.unwrap_or(Address(0))).map_err(unusable)?;
        let cause = if dwarf.is_some() { Error::Stripped } else { Error::NoDebugInfo };
        lowest.ok_or(cause.in_file(binary.path()))?;
        let built = binary.path().metadata().and_then(|it| it.modified()).ok();
        Ok(Self { sweep, binary, built, dwarf, files: HashMap::default() })
    }

    /// Blames the binary.
    pub(crate) fn error(&self, error: impl Diagnostic) -> Boxed {
        error.in_file(self.binary.path()).into()
    }

    /// Each function's symbol and addresses.
    pub(crate) fn functions(&self) -> impl Iterator<Item = (&[u8], Range<Address>)> {
        let symbols = self.sweep.symbols();
        let sized = symbols.all().iter().filter(|symbol| symbol.size > 0);
        sized.map(|it| {
            (symbols.name(it), it.address..Address(it.address.0.saturating_add(it.size.into())))
        })
    }

    /// The first symbol of the function that holds an address, and its addresses.
    pub(crate) fn function_at(&self, address: Address) -> Option<(&[u8], Range<Address>)> {
        let symbols = self.sweep.symbols();
        let before = &symbols.all()[..symbols.all().partition_point(|it| it.address <= address)];
        let start = before.iter().rfind(|symbol| symbol.size > 0)?.address;
        let symbol = symbols.at(start).iter().find(|it| address.0 - start.0 < it.size.into())?;
        Some((symbols.name(symbol), start..Address(start.0.saturating_add(symbol.size.into()))))
    }

    pub(crate) fn instructions(&self, code: &Range<Address>) -> Result<Vec<Instruction>, Boxed> {
        self.sweep.decode(code).map_err(|error| self.error(error))
    }

    /// `None` if no compilation unit covers the function.
    pub(crate) fn describe(
        &mut self,
        code: &Range<Address>,
        builder: &mut Builder,
    ) -> Result<Option<Described>, Boxed> {
        let found = self.dwarf.as_mut().map_or(Ok(None), |dwarf| dwarf.body_at(code));
        let found = found.map_err(|error| self.error(error))?;
        let Some((unit, body)) = found else { return Ok(None) };
        let calls = body.scopes.iter().filter_map(|scope| scope.caller);
        let positions = body.row_starts().filter_map(|address| body.at(address)).chain(calls);
        // A scope is taken to be in the file of its first line, since it may be declared in a unit
        // that numbers files differently.
        let (mut files, mut homes) = (HashMap::default(), vec![None; body.scopes.len()]);
        for (scope, at) in positions.filter(|(_, at)| at.line != 0) {
            let file = self.file(unit, at.file, builder)?;
            files.insert(at.file, file);
            homes[scope] = homes[scope].or(file);
        }
        let mut described = Described { instances: Vec::new(), body, files };
        let instances = described.body.scopes.iter().zip(homes).map(|(scope, home)| Instance {
            caller: scope.caller.map(|(caller, at)| (caller, described.place(at))),
            symbol: Symbol::clone(&scope.name),
            start: home
                .zip(scope.first_line)
                .map(|(file, line)| Place { file, line })
                .filter(|it| it.line != 0),
            ..Instance::default()
        });
        described.instances = instances.collect();
        Ok(Some(described))
    }

    fn file(
        &mut self,
        unit: UnitRef,
        number: u32,
        builder: &mut Builder,
    ) -> Result<Option<usize>, Boxed> {
        if let Some(&known) = self.files.get(&(unit, number)) {
            return Ok(known);
        }
        let file = self.dwarf.as_ref().map_or(Ok(None), |dwarf| dwarf.file(unit, number));
        let file = file.map_err(|error| self.error(error))?;
        let index = file.map(|file| {
            let built = self.built.filter(|_| file.md5.is_none());
            builder.file(File { path: without_dots(&file.path).into(), md5: file.md5, built })
        });
        self.files.insert((unit, number), index);
        Ok(index)
    }

    /// Why no function could be placed.
    pub(crate) fn cause(&self, otherwise: Error) -> Error {
        if self.dwarf.is_some() { otherwise } else { Error::NoDebugInfo }
    }

    /// Fails with `otherwise` if no function could be placed, unless a better cause is known.
    pub(crate) fn finish(
        mut self,
        builder: Builder,
        otherwise: Error,
    ) -> Result<Annotation, Boxed> {
        match self.dwarf.as_mut().and_then(|dwarf| dwarf.take_missing().pop()) {
            _ if !builder.has_failed() => Ok(builder.finish()),
            Some(missing) => Err(self.error(missing)),
            None => Err(self.error(self.cause(otherwise))),
        }
    }
}

/// One file has one name, by whichever way each unit reached it.
fn without_dots(path: &[u8]) -> Vec<u8> {
    let mut parts = Vec::<&[u8]>::new();
    for (index, part) in path.split(|&byte| byte == b'/').enumerate() {
        match (part, parts.last().copied()) {
            (b".", _) => {}
            (b"", _) if index > 0 => {}
            (b"..", Some(last)) if !matches!(last, b".." | b"") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join(&b'/')
}

#[cfg(test)]
mod tests {
    #[test]
    fn dots_leave_a_path_unless_they_lead_out_of_it() {
        for (path, plain) in [("/a/./b/../c.h", "/a/c.h"), ("./a//b", "a/b"), ("a/../../b", "../b")]
        {
            assert_eq!(super::without_dots(path.as_bytes()), plain.as_bytes());
        }
    }
}
