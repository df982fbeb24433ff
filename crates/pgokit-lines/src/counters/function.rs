//! Puts the counts of one function's blocks on their lines.

use foldhash::HashMap;
use pgokit_profdata::{NameHash, Symbols, ValueKind};
use pgokit_shapes::{Block, Counter, LocationId, Name, Shape};

use super::Solved;
use super::runs::{self, Run};
use crate::builder::Builder;
use crate::draft::{Draft, Instance, add, total};
use crate::{Arm, Branch, Call, File, Function, Place, Target, When};

/// How many blocks are passed to find where a branch leads, or where code was moved from.
const MAX_STEPS: usize = 16;

/// An instance, and a line of it.
type Spot = (usize, Option<Place>);

struct Placer<'a> {
    solved: &'a Solved<'a>,
    /// That of each of the shape's locations.
    spots: Vec<Spot>,
    /// Those of each block.
    runs: Vec<Vec<Run>>,
    draft: Draft,
}

pub(super) fn draft(solved: &Solved, names: &Symbols, builder: &mut Builder) -> Draft {
    let mut placer = Placer::new(solved, builder);
    placer.count_blocks();
    placer.count_entries();
    placer.add_selects();
    placer.add_branches();
    placer.add_calls(names);
    placer.draft
}

/// The targets of the indirect call with this index, where they have names.
pub(super) fn targets_of<'a>(
    solved: &Solved<'a>,
    site: usize,
    names: &Symbols<'a>,
) -> impl Iterator<Item = (&'a [u8], u64)> {
    let values = solved.record.sites(ValueKind::CallTarget).nth(site).unwrap_or_default();
    values.iter().filter_map(|entry| Some((*names.get(&NameHash(entry.value))?, entry.count)))
}

impl<'a> Placer<'a> {
    fn new(solved: &'a Solved, builder: &mut Builder) -> Self {
        let Solved { shape, record, .. } = *solved;
        let mut files = HashMap::default();
        let mut place = |path: &'a Name, line| {
            let file = *files.entry(path).or_insert_with(|| {
                let md5 = shape.checksums.iter().find(|it| it.0 == *path).map(|it| it.1);
                builder.file(File { path: path.clone(), md5, built: None })
            });
            (line != 0 && !path.is_empty()).then_some(Place { file, line })
        };
        let callees = HashMap::from_iter(shape.inlined.iter().map(|it| (it.call, it)));
        let mut instances = vec![Instance { symbol: shape.name.clone(), ..Instance::default() }];
        let (mut spots, mut by_call) = (Vec::<Spot>::new(), HashMap::default());
        for location in &shape.locations {
            let instance = location.inlined_at.map_or(0, |call| {
                *by_call.entry(call).or_insert_with(|| {
                    let callee = callees.get(&call);
                    instances.push(Instance {
                        caller: Some(spots[call as usize]),
                        symbol: callee.map_or(b"[inlined]"[..].into(), |it| it.name.clone()),
                        start: callee.and_then(|it| place(&it.file, it.line)),
                        ..Instance::default()
                    });
                    instances.len() - 1
                })
            });
            spots.push((instance, place(&location.file, location.line)));
        }
        instances[0].start = shape.location.and_then(|id| spots[id as usize].1);
        let function = Function {
            symbol: shape.name.clone(),
            cfg_hash: Some(record.cfg_hash().0),
            ..Function::default()
        };
        let draft = Draft { function, instances, ..Draft::default() };
        Self {
            solved,
            spots,
            runs: shape.blocks.iter().map(|block| runs::of(shape, block)).collect(),
            draft,
        }
    }

    fn shape(&self) -> &'a Shape {
        self.solved.shape
    }

    fn spot(&self, location: Option<LocationId>) -> Spot {
        location.map_or((0, None), |id| self.spots[id as usize])
    }

    /// The block in which the source has a run of block `id`.
    ///
    /// LLVM moves a computation down to the branch that uses its result. It then comes before lines
    /// that follow the branch, although its own line is above the branch.
    fn home(&self, id: usize, run: &Run) -> usize {
        let end = |block: usize, instance| {
            self.draft.lift(self.spot(self.shape().blocks[block].end), instance).flatten()
        };
        let above = |block: usize, (instance, at): Spot| {
            let mut sources = self.solved.executions.predecessors(block).map(|edge| edge.0);
            let source = sources.next().filter(|&first| sources.all(|it| it == first))?;
            let (at, branch) = (at?, end(source, instance)?);
            let goes_on = end(id, instance).is_none_or(|last| last >= branch);
            (at.file == branch.file && at.line < branch.line && goes_on).then_some(source)
        };
        let (instance, at) = self.spot(run.location);
        let step = |&block: &usize| self.draft.chain(instance, at).find_map(|it| above(block, it));
        let steps = if run.is_movable { MAX_STEPS } else { 1 };
        std::iter::successors(Some(id), step).take(steps).last().unwrap_or(id)
    }

    fn count_blocks(&mut self) {
        let blocks = &self.shape().blocks;
        let returns = |block: &Block| block.opcodes.last().is_some_and(|it| it.name() == "ret");
        let is_one_return =
            blocks.iter().filter(|block| block.successors.is_empty() && returns(block)).count()
                == 1;
        let mut groups = HashMap::<Spot, Option<usize>>::default();
        let counts = self.solved.executions.blocks();
        for (id, runs) in self.runs.iter().enumerate() {
            for run in runs {
                let (spot, home) = (self.spot(run.location), self.home(id, run));
                let weight = counts[id].saturating_mul(run.instructions);
                self.draft.count(spot.0, spot.1, counts[home], weight);
                // The only return runs as often as the entry.
                let group = Some(if is_one_return && returns(&blocks[home]) { 0 } else { home });
                let known = groups.entry(spot).or_insert(group);
                *known = known.filter(|_| *known == group);
            }
        }
        let start = (0, self.draft.instances[0].start);
        self.draft.count(start.0, start.1, 0, 0);
        groups.entry(start).or_insert(Some(0));
        for (spot, cell) in &mut self.draft.cells {
            cell.group = groups.get(spot).copied().flatten();
        }
    }

    /// An inlined copy is entered as often as its first block is, less the rounds of a loop of its
    /// own that starts there.
    fn count_entries(&mut self) {
        let executions = &self.solved.executions;
        let mut entries = vec![None; self.draft.instances.len()];
        // A function that never returned may lack the count of its entry.
        entries[0] =
            Some(executions.blocks()[0].max((self.solved.record.total_count() > 0).into()));
        let order = executions.order();
        let mut ranks = vec![0; self.runs.len()];
        order.iter().enumerate().for_each(|(rank, &block)| ranks[block] = rank);
        for id in order {
            for run in &self.runs[id] {
                let (instance, at) = self.spot(run.location);
                for (copy, _) in self.draft.chain(instance, at) {
                    if entries[copy].is_some() {
                        break;
                    }
                    let block = self.home(id, run);
                    let is_own_loop = |&(from, _): &(usize, u64)| {
                        let end = self.spot(self.shape().blocks[from].end);
                        ranks[from] >= ranks[block] && self.draft.lift(end, copy).is_some()
                    };
                    let rounds = executions.predecessors(block).filter(is_own_loop).map(|it| it.1);
                    entries[copy] = Some(executions.blocks()[block].saturating_sub(total(rounds)));
                }
            }
        }
        self.draft.function.entries = entries[0];
        self.draft.instances.iter_mut().zip(entries).for_each(|(it, count)| it.entries = count);
        self.draft.count_entries();
    }

    fn add_selects(&mut self) {
        for (counter, &taken) in self.shape().counters.iter().zip(self.solved.record.counters()) {
            let Counter::Select(site) = counter else { continue };
            let (instance, Some(at)) = self.spot(site.location) else { continue };
            let other = self.solved.executions.blocks()[site.block as usize].saturating_sub(taken);
            let arms = [(When::True, taken), (When::False, other)];
            let arms = arms.map(|(when, count)| Arm { when, to: None, count }).into();
            self.draft.branches.push((instance, at, Branch { arms, is_select: true }));
        }
    }

    fn add_branches(&mut self) {
        for (id, block) in self.shape().blocks.iter().enumerate() {
            let last = self.runs[id].last().filter(|_| !block.lines.is_empty());
            let (instance, Some(at)) = self.spot(last.map_or(block.end, |run| run.location)) else {
                continue;
            };
            let operation = block.opcodes.last().map_or("", |opcode| opcode.name());
            let (mut arms, mut indexes) = (Vec::<Arm>::new(), HashMap::default());
            let edges = block.successors.iter().zip(self.solved.executions.successors(id));
            for (position, (successor, &count)) in edges.enumerate() {
                let when = match (operation, position) {
                    ("br", 0) => When::True,
                    ("br", _) => When::False,
                    ("switch", _) => successor.case.map_or(When::Default, When::Case),
                    ("indirectbr" | "callbr", _) => When::Jump,
                    _ => break,
                };
                let index = *indexes.entry(successor.block).or_insert(arms.len());
                match arms.get_mut(index) {
                    Some(arm) => {
                        add(&mut arm.count, count);
                        if matches!(arm.when, When::Case(_)) {
                            arm.when = When::Jump;
                        }
                    }
                    None if block.successors.len() > 1 => {
                        let to = self.destination(successor.block as usize, instance, at);
                        arms.push(Arm { when, to, count });
                    }
                    None => {}
                }
            }
            if arms.len() > 1 {
                self.draft.branches.push((instance, at, Branch { arms, is_select: false }));
            }
        }
    }

    /// The first line of `instance` that runs from a block on, apart from code that was moved there.
    fn destination(&self, mut id: usize, instance: usize, branch: Place) -> Option<Place> {
        for _ in 0..MAX_STEPS {
            let block = &self.shape().blocks[id];
            let own = self.runs[id].iter().filter(|run| self.home(id, run) == id);
            let mut spots =
                own.filter_map(|run| Some(self.spots[run.location? as usize])).peekable();
            let has_code = spots.peek().is_some();
            // A jump on a line of its own, such as `break`, is a destination too.
            let jump = self
                .draft
                .lift(self.spot(block.end), instance)
                .flatten()
                .filter(|&it| it != branch);
            match (
                spots.find_map(|it| self.draft.lift(it, instance)?).or(jump),
                &block.successors[..],
            ) {
                (None, [next]) if !has_code => id = next.block as usize,
                (found, _) => return found,
            }
        }
        None
    }

    fn add_calls(&mut self, names: &Symbols) {
        let [targets, _, vtables] = &self.shape().value_sites;
        let sites = targets.iter().map(|site| (site.block as usize, site.instruction));
        let sites = HashMap::from_iter(sites.zip(0..));
        // A virtual call has the line of the load of its vtable, and follows it.
        let mut loads = HashMap::<_, Vec<usize>>::default();
        for (index, site) in vtables.iter().enumerate().rev() {
            loads.entry(site.location).or_default().push(index);
        }
        for (id, block) in self.shape().blocks.iter().enumerate() {
            let count = self.solved.executions.blocks()[id];
            for call in &block.calls {
                let (instance, Some(at)) = self.spot(call.location) else { continue };
                let mut found = Call { count, ..Call::default() };
                match (&call.callee, sites.get(&(id, call.instruction))) {
                    (_, Some(&site)) => {
                        let targets = targets_of(self.solved, site, names);
                        let targets =
                            targets.map(|(it, count)| Target { symbol: it.into(), count });
                        let is_before = |load: &mut usize| {
                            let load = vtables[*load];
                            (load.block as usize, load.instruction) <= (id, call.instruction)
                        };
                        found.vtable_site =
                            loads.get_mut(&call.location).and_then(|it| it.pop_if(is_before));
                        (found.is_indirect, found.target_site) = (true, Some(site));
                        found.targets.extend(targets);
                    }
                    (Some(name), _) if !name.starts_with(b"llvm.") => {
                        found.targets.push(Target { symbol: name.clone(), count });
                    }
                    // An intrinsic, or inline assembly.
                    _ => continue,
                }
                self.draft.calls.push((instance, at, found));
            }
        }
    }
}
