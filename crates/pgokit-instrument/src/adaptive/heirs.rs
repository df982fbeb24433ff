//! *Heirs*: functions that have no check at their entry, and take their weight from their caller.
//!
//! Counted code passes its weight to an heir as one more argument. If the heir is one segment, its
//! two copies are two functions, and uncounted code calls one that is exactly the plain function.
//! Otherwise uncounted code passes a weight of 0. The original symbol becomes a check and a jump,
//! for callers that cannot pass a weight.
//!
//! ```text
//! uncounted caller ─────────────────► f.uncounted
//! other modules, pointers ─► f: check ─┤
//! counted caller ─────── weight ────► f.counted
//! ```

use std::collections::HashMap;

use super::calls::is_repeated;
use super::entry::Entry;
use super::records::Records;
use crate::groups::is_local;
use crate::lanes;
use crate::llvm::{Builder, Linkage, Module, Type, Value};

pub(super) struct Heir<'c> {
    /// The original symbol, which has lost its body.
    pub(super) symbol: Value<'c>,
    /// Without this, uncounted code calls `weighted` too.
    pub(super) uncounted: Option<Value<'c>>,
    pub(super) weighted: Value<'c>,
    pub(super) records: Records<'c>,
    /// Whether it counts its first calls exactly, and adds its own floor after them.
    pub(super) starts_cold: bool,
    /// How deeply the loops of a call nest, with those of the heirs that it calls.
    pub(super) nesting: usize,
}

impl<'c> Heir<'c> {
    pub(super) fn floor_for_callers(&self) -> Option<Value<'c>> {
        (!self.starts_cold).then_some(self.records.data)
    }

    /// The function to call with a weight or with none, and its last argument.
    fn callee(
        &self,
        builder: &Builder<'c>,
        weight: Option<Value<'c>>,
    ) -> (Value<'c>, Option<Value<'c>>) {
        match (weight, self.uncounted) {
            (None, Some(uncounted)) => (uncounted, None),
            _ => {
                let weight = weight.unwrap_or(builder.int(64).zero());
                (self.weighted, Some(weight_argument(builder, self.weighted, weight)))
            }
        }
    }

    /// Replaces a call of the symbol.
    pub(super) fn redirect(&self, call: Value<'c>, weight: Option<Value<'c>>) {
        let builder = Builder::before(call);
        let (callee, extra) = self.callee(&builder, weight);
        call.replace_with(builder.call_like(call, callee, extra));
        call.erase();
    }
}

#[derive(Default)]
pub(super) struct Heirs<'c> {
    all: Vec<Heir<'c>>,
    of_symbol: HashMap<Value<'c>, usize>,
}

impl<'c> Heirs<'c> {
    pub(super) fn add(&mut self, heir: Heir<'c>) {
        // Callers in other groups may have to use those of another module.
        if is_repeated(heir.symbol) {
            let name = [heir.weighted.name(), b".floor".into()].concat();
            heir.records.data.set_name(&name);
            share(heir.records.data);
        }
        self.of_symbol.insert(heir.symbol, self.all.len());
        self.all.push(heir);
    }

    pub(super) fn called_by(&self, instruction: Value<'c>) -> Option<&Heir<'c>> {
        let index = *self.of_symbol.get(&instruction.callee()?)?;
        instruction.direct_callee().map(|_| &self.all[index])
    }

    /// Gives each symbol that is still needed its check. The others pass their names on.
    pub(super) fn finish(self, entry: &mut Entry<'_, 'c>) {
        for heir in self.all {
            let symbol = heir.symbol;
            if is_local(symbol) && symbol.users().is_empty() {
                let name = symbol.name();
                symbol.erase_function();
                heir.uncounted.unwrap_or(heir.weighted).set_name(&name);
                continue;
            }
            let [start, skip] = [(); 2].map(|()| symbol.append_block());
            let forward = |builder: &Builder<'c>, weight| {
                let (callee, extra) = heir.callee(builder, weight);
                builder.forward(symbol, callee, extra);
            };
            forward(&Builder::at_end(skip), None);
            let (builder, weight) = entry.check(start, skip, &heir.records);
            forward(&builder, Some(weight));
        }
    }
}

/// Declares a function that is to hold a copy of the body of `symbol`.
pub(super) fn declare<'c>(
    module: &Module<'c>,
    symbol: Value<'c>,
    suffix: &str,
    weight: Option<Type<'c>>,
) -> Value<'c> {
    let name = [symbol.name(), suffix.into()].concat();
    let function = module.add_function_like(symbol, name, weight);
    function.set_linkage(Linkage::Internal);
    function.remove_attribute("alwaysinline");
    if weight.is_some_and(Type::is_pointer) {
        function.add_parameter_attribute(symbol.parameters().len(), "nest");
    }
    function
}

/// On x86-64 a weight is passed as a `nest` pointer, in a register that no other argument uses.
pub(super) fn weight_type<'c>(module: &Module<'c>) -> Type<'c> {
    if lanes::is_x86_64(module) { module.pointer() } else { module.int(64) }
}

pub(super) fn weight_argument<'c>(
    builder: &Builder<'c>,
    callee: Value<'c>,
    weight: Value<'c>,
) -> Value<'c> {
    match callee.parameters().last().map(|last| last.ty()) {
        Some(ty) if ty.is_pointer() => builder.to_pointer(weight, ty),
        _ => weight,
    }
}

pub(super) fn weight_parameter<'c>(builder: &Builder<'c>, function: Value<'c>) -> Value<'c> {
    let wide = builder.int(64);
    function.parameters().last().map_or(wide.zero(), |&last| builder.to_int(last, wide))
}

/// Lets the linker keep one module's copy of a global.
pub(super) fn share(global: Value) {
    global.set_linkage(Linkage::LinkOnceOdr);
    global.hide();
}
