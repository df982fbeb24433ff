//! Puts the rebased profile together.

use std::path::Path;

use foldhash::{HashMap, HashSet};
use pgokit_profdata::merge::{Merged, NewRecord, Rename};
use pgokit_profdata::{self as profdata, CfgHash, NameHash};
use pgokit_shapes::{Shape, Shapes};

use crate::copies::Move;
use crate::plan::Plan;
use crate::references;
use crate::repair::Carried;
use crate::status::Outcome;

impl Plan<'_> {
    /// The profile for today's build, with that build's shapes. Records that cannot move stay, so
    /// that a later check still counts them as stale. Warnings give `label` as its path.
    pub fn apply(&self, label: &Path, warn: &mut dyn FnMut(profdata::Warning)) -> Merged {
        let Self { merged, build, sides, moves, repaired, .. } = self;
        let followed = [&moves[..self.identified], &repaired.moves].concat();
        let references = references::renames(merged.profile(), build, sides, &followed);

        let (mut removed, mut added) = (Vec::new(), Vec::new());
        for &(item, ref counted) in &repaired.records {
            let (built, mut sites) = (sides.built[item], counted.sites.clone());
            sites
                .iter_mut()
                .zip(built.sites)
                .for_each(|(all, count)| all.resize(count as usize, Vec::new()));
            added.push(NewRecord {
                name: sides.names[item],
                cfg_hash: built.cfg_hash,
                counters: counted.counters.clone(),
                sites,
            });
        }
        let mut hashes = Vec::from_iter(sides.functions.iter().map(|it| it.cfg_hash()));
        let mut used =
            HashSet::from_iter(sides.functions.iter().map(|it| (it.name(), it.cfg_hash())));
        let taken = sides
            .found
            .iter()
            .zip(&repaired.is_taken)
            .filter_map(|(&old, &taken)| old.filter(|_| taken));
        let in_the_way = HashSet::from_iter(
            taken.chain(
                repaired
                    .moves
                    .iter()
                    .flat_map(|it| it.from.clone())
                    .filter(|&old| sides.old[old].is_matched),
            ),
        );
        for (index, fate) in self.fates().iter().enumerate() {
            if matches!(repaired.old[index], Some(Carried::To { .. } | Carried::Inlined(_))) {
                removed.push(fate.function);
            } else if fate.outcome == Outcome::Lost && in_the_way.contains(&index) {
                // The compiler would take it for a function that it does not describe.
                let (name, own) = (fate.function.name(), hashes[index].0);
                let mut others = (1..).map(|step| CfgHash(own ^ step));
                hashes[index] =
                    others.find(|&hash| used.insert((name, hash))).unwrap_or(hashes[index]);
                removed.push(fate.function);
                added.push(NewRecord { cfg_hash: hashes[index], ..NewRecord::from(fate.function) });
            }
        }

        let renames = moves.iter().map(|Move { from, to }| Rename {
            from: from.iter().map(|&index| sides.functions[index]).collect(),
            to: to.iter().map(|&index| sides.names[index]).collect(),
        });
        let mut rebased = merged.replaced(&removed, &added).renamed(
            &Vec::from_iter(renames),
            &references,
            build,
            label,
            warn,
        );
        if self.has_shapes() != [false; 2] {
            rebased.clear_shapes();
            rebased.add_shapes(self.shapes_after(&hashes, &references));
        }
        rebased
    }

    /// The build's shapes, and the stored ones of the records that the build has none for.
    /// `hashes` has the hash that each old record is left with.
    fn shapes_after(&self, hashes: &[CfgHash], references: &HashMap<NameHash, &[u8]>) -> Shapes {
        // Whether counts are exact depends on where they came from, and not on today's build.
        let mut exact = HashMap::default();
        for (fate, shape) in self.fates().iter().zip(&self.shapes[0]) {
            let is_exact = fate.outcome == Outcome::Exact && shape.is_some_and(|it| it.is_exact);
            fate.heir.into_iter().for_each(|heir| *exact.entry(heir).or_insert(true) &= is_exact);
        }
        let mut shapes = Shapes::from_iter(self.shapes[1].iter().flatten().map(|&shape| {
            let is_exact = exact.get(&(&shape.name[..], shape.cfg_hash)) == Some(&true);
            Shape { is_exact, is_adaptive: shape.is_adaptive && !is_exact, ..shape.clone() }
        }));
        let mut names = Vec::from_iter(self.sides.functions.iter().map(|it| vec![it.name()]));
        for Move { from, to } in &self.moves {
            from.iter().for_each(|&old| {
                names[old] = to.iter().map(|&new| self.sides.names[new]).collect()
            });
        }
        let was_compared = !shapes.is_empty();
        for (index, shape) in self.shapes[0].iter().enumerate() {
            let is_replaced =
                matches!(self.repaired.old[index], Some(Carried::To { .. } | Carried::Inlined(_)));
            let Some(shape) = shape.filter(|_| !is_replaced) else { continue };
            for &name in &names[index] {
                if shapes.get(name, hashes[index], shape.counters.len()).is_none() {
                    let (name, cfg_hash) = (name.into(), hashes[index]);
                    let is_left_over = was_compared && self.fates()[index].outcome == Outcome::Lost;
                    let is_exact =
                        shape.is_exact && self.fates()[index].outcome != Outcome::Inferred;
                    let shape = Shape { name, cfg_hash, is_left_over, is_exact, ..shape.clone() };
                    shapes.insert(with_references(shape, references));
                }
            }
        }
        shapes
    }
}

fn with_references(mut shape: Shape, references: &HashMap<NameHash, &[u8]>) -> Shape {
    for block in &mut shape.blocks {
        let callees = block.calls.iter_mut().filter_map(|call| call.callee.as_mut());
        for name in callees.chain(&mut block.references) {
            references.get(&NameHash::of(name)).into_iter().for_each(|&new| *name = new.into());
        }
    }
    shape
}
