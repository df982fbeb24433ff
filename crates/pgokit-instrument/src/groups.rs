//! Code that must stay in its section group.
//!
//! The linker keeps one module's copy of a group, and only code within the group may use its local
//! data. The sanitizers' coverage arrays are such data. Clang adds them after its own inlining.

use std::collections::HashSet;

use crate::llvm::{Kind, Linkage, Module, Value};

pub(crate) fn is_local(global: Value) -> bool {
    global.has_linkage(Linkage::Internal) || global.has_linkage(Linkage::Private)
}

/// The functions that use local data of their own group, and that the linker may discard with it.
pub(crate) fn bound_functions<'c>(module: &Module<'c>) -> HashSet<Value<'c>> {
    let mut bound = HashSet::new();
    for variable in module.variables().into_iter().filter(|&it| is_local(it) && it.has_group()) {
        let mut users = variable.users();
        while let Some(user) = users.pop() {
            if user.kind() == Kind::Expression {
                users.extend(user.users());
            }
            let function = user.block().map(|block| block.function());
            bound.extend(function.filter(|&it| !is_local(it) && it.is_in_group_of(variable)));
        }
    }
    bound
}

/// Keeps the [`bound_functions`] from being inlined.
pub(crate) fn hold_in_place(module: &Module) {
    for function in bound_functions(module) {
        function.remove_attribute("alwaysinline");
        function.add_attribute("noinline");
    }
}
