//! Turns debug locations into a function's list of source lines.

use foldhash::HashMap;

use super::module::Module;
use super::tokens::Token;
use crate::{Location, LocationId, Name};

type PathOf<'p> = &'p mut dyn FnMut(&[u8], &[u8]) -> Vec<u8>;

/// The source files of a module.
pub(super) struct Files<'p> {
    path: PathOf<'p>,
    by_scope: HashMap<u32, Name>,
    by_node: HashMap<u32, Name>,
}

impl<'p> Files<'p> {
    pub(super) fn new(path: PathOf<'p>) -> Self {
        Self { path, by_scope: HashMap::default(), by_node: HashMap::default() }
    }

    fn of_scope(&mut self, module: &Module, scope: u32) -> Name {
        let find = || {
            let Some(file) = module.field(scope, "file").and_then(Token::node) else {
                return Name::default();
            };
            let text = |key| module.text(file, key);
            let name = || (self.path)(&text("directory"), &text("filename")).into();
            self.by_node.entry(file).or_insert_with(name).clone()
        };
        self.by_scope.entry(scope).or_insert_with(find).clone()
    }
}

/// The lines of one function.
pub(super) struct Lines<'a, 'p> {
    module: &'a Module<'a>,
    files: &'a mut Files<'p>,
    pub(super) locations: Vec<Location>,
    by_node: HashMap<u32, Option<LocationId>>,
    by_line: HashMap<(Name, u32, Option<LocationId>), LocationId>,
    /// The calls that were inlined. Two on one line stay apart, since each copy counts by itself.
    calls: HashMap<u32, Option<LocationId>>,
}

impl<'a, 'p> Lines<'a, 'p> {
    pub(super) fn new(module: &'a Module<'a>, files: &'a mut Files<'p>) -> Self {
        let (by_node, by_line, calls) = Default::default();
        Self { module, files, locations: Vec::new(), by_node, by_line, calls }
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
            self.locations.push(Location { file, line, inlined_at });
            inlined_at = Some(self.locations.len() as LocationId - 1);
            self.calls.insert(node, inlined_at);
        }
        inlined_at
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
