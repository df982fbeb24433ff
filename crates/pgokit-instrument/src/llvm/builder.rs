//! Adding instructions.

use std::ffi::{c_char, c_uint};

use super::api::Ref;
use super::{Block, Context, Opcode, Type, Value, call};

const UNNAMED: *const c_char = c"".as_ptr();

/// The integer comparisons that the transform makes.
#[derive(Clone, Copy)]
pub(crate) enum Predicate {
    Equal = 32,
    NotEqual = 33,
    UnsignedAbove = 34,
    SignedBelow = 40,
}

/// A place at which to add instructions.
pub(crate) struct Builder<'c> {
    context: &'c Context<'c>,
    raw: Ref,
}

impl<'c> Builder<'c> {
    fn new(context: &'c Context<'c>) -> Self {
        Self { context, raw: call!(context, CreateBuilderInContext(context.raw)) }
    }

    /// New instructions take the source location of `instruction`.
    pub(crate) fn before(instruction: Value<'c>) -> Self {
        let builder = Self::new(instruction.context);
        let instruction = instruction.instruction();
        call!(builder.context, PositionBuilderBefore(builder.raw, instruction));
        builder
    }

    /// After an instruction that is not a terminator.
    pub(crate) fn after(instruction: Value<'c>) -> Self {
        let (context, raw) = (instruction.context, instruction.instruction());
        let next = Value::new(context, call!(context, GetNextInstruction(raw)));
        Self::before(next.expect("an instruction before the terminator"))
    }

    pub(crate) fn at_end(block: Block<'c>) -> Self {
        let builder = Self::new(block.context);
        call!(builder.context, PositionBuilderAtEnd(builder.raw, block.raw));
        builder
    }

    /// Gives new instructions the source location of `instruction`, or none.
    pub(crate) fn located_at(self, instruction: Option<Value<'c>>) -> Self {
        let location = instruction.map_or(std::ptr::null_mut(), |instruction| {
            let raw = instruction.instruction();
            call!(self.context, InstructionGetDebugLoc(raw))
        });
        call!(self.context, SetCurrentDebugLocation2(self.raw, location));
        self
    }

    fn value(&self, raw: Ref) -> Value<'c> {
        Value { context: self.context, raw }
    }

    pub(crate) fn int(&self, bits: u32) -> Type<'c> {
        Type::int(self.context, bits)
    }

    /// Adds a copy of an instruction, with the same operands.
    pub(crate) fn copy(&self, instruction: Value<'c>) -> Value<'c> {
        let original = instruction.instruction();
        let raw = call!(self.context, InstructionClone(original));
        call!(self.context, InsertIntoBuilder(self.raw, raw));
        self.value(raw)
    }

    /// Moves an instruction here.
    pub(crate) fn take(&self, instruction: Value<'c>) {
        let raw = instruction.instruction();
        call!(self.context, InstructionRemoveFromParent(raw));
        call!(self.context, InsertIntoBuilder(self.raw, raw));
    }

    pub(crate) fn alloca(&self, ty: Type<'c>) -> Value<'c> {
        self.value(call!(self.context, BuildAlloca(self.raw, ty.raw, UNNAMED)))
    }

    pub(crate) fn load(&self, ty: Type<'c>, address: Value<'c>) -> Value<'c> {
        self.value(call!(self.context, BuildLoad2(self.raw, ty.raw, address.raw, UNNAMED)))
    }

    pub(crate) fn store(&self, value: Value<'c>, address: Value<'c>) {
        call!(self.context, BuildStore(self.raw, value.raw, address.raw));
    }

    /// A load that no pass removes or merges.
    pub(crate) fn volatile_load(&self, ty: Type<'c>, address: Value<'c>) -> Value<'c> {
        let load = self.load(ty, address);
        call!(self.context, SetVolatile(load.raw, 1));
        load
    }

    pub(crate) fn volatile_store(&self, value: Value<'c>, address: Value<'c>) -> Value<'c> {
        let store = call!(self.context, BuildStore(self.raw, value.raw, address.raw));
        call!(self.context, SetVolatile(store, 1));
        self.value(store)
    }

    /// The address of element `index` in an array of `ty`.
    pub(crate) fn element(&self, ty: Type<'c>, array: Value<'c>, index: Value<'c>) -> Value<'c> {
        self.value(call!(
            self.context,
            BuildGEP2(self.raw, ty.raw, array.raw, &index.raw, 1, UNNAMED)
        ))
    }

    pub(crate) fn binary(&self, opcode: Opcode, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        use Opcode::{Add, And, Mul, Sub, UDiv};
        assert!(matches!(opcode, Add | Sub | Mul | UDiv | And));
        let opcode = opcode as c_uint;
        self.value(call!(self.context, BuildBinOp(self.raw, opcode, left.raw, right.raw, UNNAMED)))
    }

    pub(crate) fn compare(&self, test: Predicate, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        let test = test as c_uint;
        self.value(call!(self.context, BuildICmp(self.raw, test, left.raw, right.raw, UNNAMED)))
    }

    /// Converts a pointer or an unsigned integer to an integer type.
    pub(crate) fn to_int(&self, value: Value<'c>, ty: Type<'c>) -> Value<'c> {
        self.value(if value.ty().is_pointer() {
            call!(self.context, BuildPtrToInt(self.raw, value.raw, ty.raw, UNNAMED))
        } else {
            call!(self.context, BuildIntCast2(self.raw, value.raw, ty.raw, 0, UNNAMED))
        })
    }

    pub(crate) fn to_pointer(&self, value: Value<'c>, ty: Type<'c>) -> Value<'c> {
        self.value(call!(self.context, BuildIntToPtr(self.raw, value.raw, ty.raw, UNNAMED)))
    }

    pub(crate) fn phi(&self, ty: Type<'c>) -> Value<'c> {
        self.value(call!(self.context, BuildPhi(self.raw, ty.raw, UNNAMED)))
    }

    /// Makes a value that may be poison safe to branch on.
    pub(crate) fn freeze(&self, value: Value<'c>) -> Value<'c> {
        self.value(call!(self.context, BuildFreeze(self.raw, value.raw, UNNAMED)))
    }

    pub(crate) fn call(&self, function: Value<'c>, arguments: &[Value<'c>]) -> Value<'c> {
        let (context, ty, raw) = (self.context, function.signature(), function.raw);
        let arguments: Vec<_> = arguments.iter().map(|argument| argument.raw).collect();
        let (start, count) = (arguments.as_ptr(), arguments.len() as c_uint);
        let made = call!(context, BuildCall2(self.raw, ty, raw, start, count, UNNAMED));
        call!(context, SetInstructionCallConv(made, function.convention()));
        self.value(made)
    }

    /// A call or an invoke like `model`, of another function, and perhaps with one more argument.
    pub(crate) fn call_like(
        &self,
        model: Value<'c>,
        function: Value<'c>,
        extra: Option<Value<'c>>,
    ) -> Value<'c> {
        let context = self.context;
        let arguments: Vec<_> = model.arguments().into_iter().chain(extra).collect();
        let made = match model.block().filter(|_| model.opcode() == Opcode::Invoke) {
            None => {
                let made = self.call(function, &arguments);
                let kind = call!(context, GetTailCallKind(model.raw));
                call!(context, SetTailCallKind(made.raw, kind));
                made
            }
            Some(block) => {
                let (ty, raw, ways) = (function.signature(), function.raw, block.successors());
                let (normal, unwind) = (ways[0].raw, ways[1].raw);
                let arguments: Vec<_> = arguments.iter().map(|argument| argument.raw).collect();
                let (start, count) = (arguments.as_ptr(), arguments.len() as c_uint);
                let made = call!(
                    context,
                    BuildInvoke2(self.raw, ty, raw, start, count, normal, unwind, UNNAMED)
                );
                call!(context, SetInstructionCallConv(made, function.convention()));
                self.value(made)
            }
        };
        made.copy_call_attributes(model);
        made
    }

    /// Ends a block of `caller` with a tail call that passes on its parameters, and perhaps one more.
    pub(crate) fn forward(&self, caller: Value<'c>, to: Value<'c>, extra: Option<Value<'c>>) {
        const TAIL: c_uint = 1;
        let (context, parameters) = (self.context, caller.parameters());
        let made = self.call(to, &Vec::from_iter(parameters.iter().copied().chain(extra)));
        made.copy_value_attributes(to, to.parameters().len());
        call!(context, SetTailCallKind(made.raw, TAIL));
        match made.ty().is_void() {
            true => call!(context, BuildRetVoid(self.raw)),
            false => call!(context, BuildRet(self.raw, made.raw)),
        };
    }

    pub(crate) fn jump(&self, target: Block<'c>) {
        call!(self.context, BuildBr(self.raw, target.raw));
    }

    /// Branches to the first target if `condition` holds. Each target comes with its weight.
    pub(crate) fn branch(&self, condition: Value<'c>, targets: [(Block<'c>, u32); 2]) {
        let context = self.context;
        let [(taken, _), (other, _)] = targets;
        let branch = call!(context, BuildCondBr(self.raw, condition.raw, taken.raw, other.raw));

        let weights = targets.map(|(_, weight)| self.int(32).constant(weight.into()));
        self.value(branch).annotate("prof", "branch_weights", &weights);
    }

    /// Jumps to the target whose index is `index`, or else to the first.
    pub(crate) fn switch(&self, index: Value<'c>, first: Block<'c>, others: &[Block<'c>]) {
        let count = others.len() as c_uint;
        let switch = call!(self.context, BuildSwitch(self.raw, index.raw, first.raw, count));
        for (case, target) in (1..).zip(others) {
            let case = index.ty().constant(case);
            call!(self.context, AddCase(switch, case.raw, target.raw));
        }
    }
}

impl Drop for Builder<'_> {
    fn drop(&mut self) {
        call!(self.context, DisposeBuilder(self.raw));
    }
}
