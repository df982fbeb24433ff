//! Turns debug locations into a function's list of source lines.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::module::Module;
use super::tokens::Token;
use crate::{Inlined, Location, LocationId, Md5, Name, Shape};

/// Real blocks nest far less deeply. The limit ends a cycle.
const MAX_SCOPES: usize = 1000;

type PathOf<'p> = &'p mut dyn FnMut(&[u8], &[u8]) -> Vec<u8>;

/// The source files of a module.
pub(super) struct Files<'p> {
    path: PathOf<'p>,
    by_scope: HashMap<u32, Name>,
    by_node: HashMap<u32, Name>,
    checksums: HashMap<Name, Md5>,
}

impl<'p> Files<'p> {
    pub(super) fn new(path: PathOf<'p>) -> Self {
        let (by_scope, by_node, checksums) = Default::default();
        Self { path, by_scope, by_node, checksums }
    }

    fn of_scope(&mut self, module: &Module, scope: u32) -> Name {
        let find = || {
            let Some(file) = module.field(scope, "file").and_then(Token::node) else {
                return Name::default();
            };
            let text = |key| module.text(file, key);
            let name = || {
                let name = Name::from((self.path)(&text("directory"), &text("filename")));
                self.checksums.extend(md5(&text("checksum")).map(|md5| (name.clone(), md5)));
                name
            };
            self.by_node.entry(file).or_insert_with(name).clone()
        };
        self.by_scope.entry(scope).or_insert_with(find).clone()
    }
}

/// The other kinds of checksum have more digits.
fn md5(digits: &[u8]) -> Option<Md5> {
    let digits = str::from_utf8(digits).ok().filter(|it| it.len() == 32)?;
    u128::from_str_radix(digits, 16).ok().filter(|&it| it != 0).map(u128::to_be_bytes)
}

/// The lines of one function.
pub(super) struct Lines<'a, 'p> {
    module: &'a Module<'a>,
    files: &'a mut Files<'p>,
    locations: Vec<Location>,
    inlined: BTreeMap<LocationId, Inlined>,
    by_node: HashMap<u32, Option<LocationId>>,
    by_line: HashMap<(Name, u32, Option<LocationId>), LocationId>,
    /// The calls that were inlined. Two on one line stay apart, since each copy counts by itself.
    calls: HashMap<u32, Option<LocationId>>,
}

impl<'a, 'p> Lines<'a, 'p> {
    pub(super) fn new(module: &'a Module<'a>, files: &'a mut Files<'p>) -> Self {
        let (locations, inlined, by_node, by_line, calls) = Default::default();
        Self { module, files, locations, inlined, by_node, by_line, calls }
    }

    /// A shape that has only what is known of its source.
    pub(super) fn into_shape(self) -> Shape {
        let files = BTreeSet::from_iter(self.locations.iter().map(|it| &it.file));
        let with_checksum = |file: &Name| Some((file.clone(), *self.files.checksums.get(file)?));
        let checksums = files.into_iter().filter_map(with_checksum).collect();
        let inlined = self.inlined.into_values().collect();
        Shape { locations: self.locations, inlined, checksums, ..Shape::default() }
    }

    /// The line of a `DILocation` or of a `DISubprogram`. Code that the compiler made up has none.
    pub(super) fn locate(&mut self, node: Option<u32>) -> Option<LocationId> {
        let node = node?;
        if let Some(&known) = self.by_node.get(&node) {
            return known;
        }
        let (file, line, call) = self.parts(node);
        let found = (line != 0).then(|| {
            let inlined_at = self.call(call);
            self.name_callee(inlined_at, node);
            *self.by_line.entry((file.clone(), line, inlined_at)).or_insert_with(|| {
                self.locations.push(Location { file, line, inlined_at });
                self.locations.len() as LocationId - 1
            })
        });
        self.by_node.insert(node, found);
        found
    }

    fn call(&mut self, mut next: Option<u32>) -> Option<LocationId> {
        let mut new = Vec::new();
        while let Some(node) = next.filter(|node| !self.calls.contains_key(node)) {
            let (file, line, outer) = self.parts(node);
            self.calls.insert(node, None);
            new.push((node, file, line));
            next = outer;
        }
        let mut inlined_at = next.and_then(|node| self.calls[&node]);
        for (node, file, line) in new.into_iter().rev() {
            self.name_callee(inlined_at, node);
            self.locations.push(Location { file, line, inlined_at });
            inlined_at = Some(self.locations.len() as LocationId - 1);
            self.calls.insert(node, inlined_at);
        }
        inlined_at
    }

    /// Notes that `call` called the function which holds the location `node`.
    fn name_callee(&mut self, call: Option<LocationId>, node: u32) {
        let Some(call) = call.filter(|call| !self.inlined.contains_key(call)) else { return };
        let module = self.module;
        let scopes = std::iter::successors(Some(node), |&it| module.field(it, "scope")?.node());
        if let Some(function) = scopes.take(MAX_SCOPES).find(|&it| module.is_subprogram(it)) {
            let (file, line, _) = self.parts(function);
            let name = module.text(function, "name").into();
            self.inlined.insert(call, Inlined { call, name, file, line });
        }
    }

    /// The file, the line, and the call at which it was inlined.
    fn parts(&mut self, node: u32) -> (Name, u32, Option<u32>) {
        let (mut scope, mut line, mut call) = (node, 0, None);
        for (key, value) in self.module.fields(node) {
            match key {
                b"line" => line = value.integer().unwrap_or(0) as u32,
                b"scope" => scope = value.node().unwrap_or(node),
                // A subprogram has a file of its own, which follows its scope.
                b"file" => scope = node,
                b"inlinedAt" => call = value.node(),
                _ => {}
            }
        }
        (self.files.of_scope(self.module, scope), line, call)
    }
}
