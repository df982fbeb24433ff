//! Making a function out of another, and calling it in that one's place.

use std::ffi::c_uint;
use std::ptr;

use super::api::Ref;
use super::module::FUNCTION_INDEX;
use super::{Block, Kind, Module, Opcode, Type, Value, c_string, call};

/// The index at which a function or a call keeps the attributes of its result. Those of its
/// parameters follow.
const RESULT_INDEX: c_uint = 0;

impl<'c> Module<'c> {
    /// Declares a function with the type, attributes and calling convention of `model`, and
    /// perhaps one more parameter at the end.
    pub(crate) fn add_function_like(
        &self,
        model: Value<'c>,
        name: Vec<u8>,
        extra: Option<Type<'c>>,
    ) -> Value<'c> {
        let (context, name) = (self.context, c_string(name));
        let own = model.parameters().into_iter().map(Value::ty);
        let types: Vec<_> = own.chain(extra).map(|ty| ty.raw).collect();
        let result = call!(context, GetReturnType(model.signature()));
        let ty = call!(context, FunctionType(result, types.as_ptr(), types.len() as c_uint, 0));
        let raw = call!(context, AddFunction(self.raw, name.as_ptr(), ty));
        call!(context, SetFunctionCallConv(raw, model.convention()));
        let alignment = call!(context, GetAlignment(model.raw));
        call!(context, SetAlignment(raw, alignment));
        if call!(context, HasPersonalityFn(model.raw)) != 0 {
            let personality = call!(context, GetPersonalityFn(model.raw));
            call!(context, SetPersonalityFn(raw, personality));
        }
        let function = Value { context, raw };
        function.copy_attributes(model, FUNCTION_INDEX);
        function.copy_value_attributes(model, model.parameters().len());
        function
    }
}

impl<'c> Value<'c> {
    pub(crate) fn parameters(self) -> Vec<Self> {
        let (context, raw) = (self.context, self.of_kind(Kind::Function));
        let parameter = |index| Self { context, raw: call!(context, GetParam(raw, index)) };
        (0..call!(context, CountParams(raw))).map(parameter).collect()
    }

    /// The arguments of a call or an invoke.
    pub(crate) fn arguments(self) -> Vec<Self> {
        let mut operands = self.operands();
        operands.truncate(call!(self.context, GetNumArgOperands(self.call())) as usize);
        operands
    }

    fn call(self) -> Ref {
        assert!(self.callee().is_some(), "not a call");
        self.raw
    }

    /// The function type of a function or of a call.
    pub(super) fn signature(self) -> Ref {
        match self.kind() {
            Kind::Function => call!(self.context, GlobalGetValueType(self.raw)),
            _ => call!(self.context, GetCalledFunctionType(self.call())),
        }
    }

    pub(super) fn convention(self) -> c_uint {
        match self.kind() {
            Kind::Function => call!(self.context, GetFunctionCallConv(self.raw)),
            _ => call!(self.context, GetInstructionCallConv(self.call())),
        }
    }

    /// Whether a function has a fixed number of parameters, and the convention `ccc` or `fastcc`.
    pub(crate) fn has_usual_convention(self) -> bool {
        matches!(self.convention(), 0 | 8)
            && call!(self.context, IsFunctionVarArg(self.signature())) == 0
    }

    /// Whether an instruction is a call that must reuse its caller's frame.
    pub(crate) fn is_must_tail(self) -> bool {
        self.opcode() == Opcode::Call && call!(self.context, GetTailCallKind(self.raw)) == 2
    }

    /// The function that an instruction calls, if it calls that as it is declared, and could call
    /// one with more parameters instead.
    pub(crate) fn direct_callee(self) -> Option<Self> {
        self.callee().filter(|&callee| {
            callee.kind() == Kind::Function
                && self.signature() == callee.signature()
                && self.convention() == callee.convention()
                && !self.is_must_tail()
                && call!(self.context, GetNumOperandBundles(self.raw)) == 0
        })
    }

    /// The attributes of a function or of a call.
    fn attributes(self, index: c_uint) -> Vec<Ref> {
        let (context, is_function) = (self.context, self.kind() == Kind::Function);
        let count = match is_function {
            true => call!(context, GetAttributeCountAtIndex(self.raw, index)),
            false => call!(context, GetCallSiteAttributeCount(self.call(), index)),
        };
        let mut found = vec![ptr::null_mut(); count as usize];
        match is_function {
            true => call!(context, GetAttributesAtIndex(self.raw, index, found.as_mut_ptr())),
            false => call!(context, GetCallSiteAttributes(self.raw, index, found.as_mut_ptr())),
        }
        found
    }

    fn add_attribute_at(self, index: c_uint, attribute: Ref) {
        match self.kind() {
            Kind::Function => call!(self.context, AddAttributeAtIndex(self.raw, index, attribute)),
            _ => call!(self.context, AddCallSiteAttribute(self.call(), index, attribute)),
        }
    }

    fn copy_attributes(self, from: Self, index: c_uint) {
        from.attributes(index).into_iter().for_each(|it| self.add_attribute_at(index, it));
    }

    /// Copies the attributes of the result and of the first `count` parameters.
    pub(super) fn copy_value_attributes(self, from: Self, count: usize) {
        (RESULT_INDEX..=count as c_uint).for_each(|index| self.copy_attributes(from, index));
    }

    /// Gives a call the attributes of another, less what they say about memory.
    pub(super) fn copy_call_attributes(self, from: Self) {
        self.copy_value_attributes(from, from.arguments().len());
        self.copy_attributes(from, FUNCTION_INDEX);
        let memory = self.attribute_kind("memory");
        call!(self.context, RemoveCallSiteEnumAttribute(self.call(), FUNCTION_INDEX, memory));
    }

    fn new_attribute(self, name: &str) -> Ref {
        call!(self.context, CreateEnumAttribute(self.context.raw, self.attribute_kind(name), 0))
    }

    pub(crate) fn add_attribute(self, name: &str) {
        self.add_attribute_at(FUNCTION_INDEX, self.new_attribute(name));
    }

    pub(crate) fn add_parameter_attribute(self, number: usize, name: &str) {
        self.add_attribute_at(number as c_uint + 1, self.new_attribute(name));
    }

    /// Whether any parameter of a function has an attribute.
    pub(crate) fn has_parameter_attribute(self, name: &str) -> bool {
        let (context, kind) = (self.context, self.attribute_kind(name));
        (1..=self.parameters().len() as c_uint)
            .any(|index| !call!(context, GetEnumAttributeAtIndex(self.raw, index, kind)).is_null())
    }

    pub(crate) fn has_string_attribute(self, name: &str) -> bool {
        let (raw, key) = (self.of_kind(Kind::Function), name.as_ptr().cast());
        let length = name.len() as c_uint;
        !call!(self.context, GetStringAttributeAtIndex(raw, FUNCTION_INDEX, key, length)).is_null()
    }

    /// Moves the blocks and the debug information of `from` into this function, which has none.
    pub(crate) fn take_body(self, from: Self) {
        let (context, raw) = (self.context, self.of_kind(Kind::Function));
        for block in from.blocks() {
            call!(context, RemoveBasicBlockFromParent(block.raw));
            call!(context, AppendExistingBasicBlock(raw, block.raw));
        }
        for (old, new) in from.parameters().into_iter().zip(self.parameters()) {
            old.replace_with(new);
        }
        let subprogram = call!(context, GetSubprogram(from.raw));
        if !subprogram.is_null() {
            call!(context, GlobalEraseMetadata(from.raw, self.metadata_kind("dbg")));
            call!(context, SetSubprogram(raw, subprogram));
        }
    }

    pub(crate) fn add_incoming(self, value: Self, from: Block<'c>) {
        assert_eq!(self.opcode(), Opcode::Phi);
        call!(self.context, AddIncoming(self.raw, &value.raw, &from.raw, 1));
    }
}

impl Block<'_> {
    /// Whether the program holds the block's address.
    pub(crate) fn is_address_taken(self) -> bool {
        self.value().users().into_iter().any(|user| user.kind() != Kind::Instruction)
    }
}
