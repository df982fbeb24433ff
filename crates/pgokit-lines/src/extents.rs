//! Where a binary's functions are in the source.

use std::collections::BTreeMap;

use pgokit_base::diagnostic::Boxed;
use pgokit_base::symbol::without_late_suffixes;
use pgokit_binary::{Address, Binary};
use pgokit_profgen::function_of_symbol;

use crate::builder::Builder;
use crate::code::Code;
use crate::{Accuracy, File, Options, Place, Symbol, Unit};

/// The lines of functions, inlined or not, by the debug information.
pub struct Extents {
    /// The files that a [`Place`] may refer to.
    pub files: Vec<File>,
    /// By the name that a sample profile has: where each function of that name starts, and the
    /// last of its lines that has code. Line tables alone do not say where one starts.
    pub functions: BTreeMap<Symbol, BTreeMap<Place, u32>>,
    /// The name and the start of each function or piece of one that has an address.
    pub code: Vec<(Symbol, Place, Address)>,
}

impl Extents {
    /// Reads the functions whose names are `wanted`, with all that was inlined into them.
    pub fn of(binary: &Binary, wanted: &dyn Fn(&[u8]) -> bool) -> Result<Self, Boxed> {
        let mut code = Code::read(binary)?;
        let mut builder = Builder::new(Accuracy::Samples, Unit::Samples, Options::default());
        let all = code.functions().map(|(symbol, range)| (function_of_symbol(symbol), range));
        let chosen = all.filter(|it| wanted(it.0)).map(|(name, range)| (Symbol::from(name), range));
        let mut functions = BTreeMap::<Symbol, BTreeMap<Place, u32>>::new();
        let mut placed = Vec::new();
        for (own, range) in Vec::from_iter(chosen) {
            functions.entry(own.clone()).or_default();
            let Some(described) = code.describe(&range, &mut builder)? else { continue };
            let instances = &described.instances;
            let start = instances.first().and_then(|it| it.start);
            placed.extend(start.map(|start| (own.clone(), start, range.start)));
            let mut lasts = vec![0; instances.len()];
            for (index, at) in described.rows().chain(instances.iter().filter_map(|it| it.caller)) {
                let at =
                    at.filter(|at| instances[index].start.is_some_and(|it| it.file == at.file));
                lasts[index] = lasts[index].max(at.map_or(0, |at| at.line));
            }
            for (index, (instance, last)) in instances.iter().zip(lasts).enumerate() {
                let Some(start) = instance.start else { continue };
                // DWARF may have only the name in the source.
                let names = [without_late_suffixes(&instance.symbol)].into_iter();
                for name in names.chain((index == 0).then_some(&*own)) {
                    let known = functions.entry(name.into()).or_default().entry(start).or_default();
                    *known = last.max(start.line).max(*known);
                }
            }
        }
        Ok(Self { files: builder.finish().files, functions, code: placed })
    }
}
