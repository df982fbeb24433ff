//! Source locations for a copy of a function.

use std::collections::HashMap;
use std::ptr;

use super::api::Ref;
use super::{Context, Kind, Module, Value, call};

/// The first operands of a subprogram: its file, scope, two names, type, unit and declaration.
const SHARED_OPERANDS: u32 = 7;

impl<'c> Module<'c> {
    /// Gives `copy` a subprogram like that of `original`, and moves the locations of its
    /// instructions into that. Two functions cannot share one, and the C API cannot clone one.
    pub(crate) fn describe_copy(&self, copy: Value<'c>, original: Value<'c>) {
        let context = self.context;
        let old = call!(context, GetSubprogram(original.of_kind(Kind::Function)));
        if old.is_null() {
            return;
        }
        let builder = call!(context, CreateDIBuilder(self.raw));
        let (line, none, name) =
            (call!(context, DISubprogramGetLine(old)), ptr::null_mut(), c"".as_ptr());
        let subprogram = call!(
            context,
            DIBuilderCreateFunction(
                builder, none, name, 0, name, 0, none, line, none, 1, 1, line, 0, 1
            )
        );
        let [from, to] =
            [old, subprogram].map(|it| call!(context, MetadataAsValue(context.raw, it)));
        for index in 0..SHARED_OPERANDS {
            let operand = call!(context, GetOperand(from, index));
            if !operand.is_null() {
                let operand = call!(context, ValueAsMetadata(operand));
                call!(context, ReplaceMDNodeOperandWith(to, index, operand));
            }
        }
        call!(context, SetSubprogram(copy.of_kind(Kind::Function), subprogram));

        let scopes = [(call!(context, DIScopeGetFile(subprogram)), subprogram)].into();
        let mut mover = Mover { context, builder, subprogram, scopes };
        for instruction in copy.instructions() {
            let location = call!(context, InstructionGetDebugLoc(instruction.raw));
            if !location.is_null() {
                call!(context, InstructionSetDebugLoc(instruction.raw, mover.moved(location)));
            }
        }
        call!(context, DisposeDIBuilder(builder));
    }
}

struct Mover<'c> {
    context: &'c Context<'c>,
    builder: Ref,
    subprogram: Ref,
    /// The scope for the function's own lines in each file.
    scopes: HashMap<Ref, Ref>,
}

impl Mover<'_> {
    /// Only the outermost of a chain of inlined calls is in the function's own scope.
    fn moved(&mut self, location: Ref) -> Ref {
        let context = self.context;
        let mut scope = call!(context, DILocationGetScope(location));
        let mut caller = call!(context, DILocationGetInlinedAt(location));
        if caller.is_null() {
            let file = call!(context, DIScopeGetFile(scope));
            scope = *self.scopes.entry(file).or_insert_with(|| {
                call!(
                    context,
                    DIBuilderCreateLexicalBlockFile(self.builder, self.subprogram, file, 0)
                )
            });
        } else {
            caller = self.moved(caller);
        }
        let line = call!(context, DILocationGetLine(location));
        let column = call!(context, DILocationGetColumn(location));
        call!(context, DIBuilderCreateDebugLocation(context.raw, line, column, scope, caller))
    }
}
