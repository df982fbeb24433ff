//! Handles to types, values and blocks.

use std::ffi::c_uint;
use std::hash::{Hash, Hasher};
use std::ptr;

use super::api::Ref;
use super::module::FUNCTION_INDEX;
use super::{Context, bytes, call, list};

/// Declares a handle, which is equal to another when both name the same object.
macro_rules! handle {
    ($name:ident) => {
        #[derive(Clone, Copy)]
        pub(crate) struct $name<'c> {
            pub(super) context: &'c Context<'c>,
            pub(super) raw: Ref,
        }

        impl PartialEq for $name<'_> {
            fn eq(&self, other: &Self) -> bool {
                self.raw == other.raw
            }
        }

        impl Eq for $name<'_> {}

        impl Hash for $name<'_> {
            fn hash<H: Hasher>(&self, state: &mut H) {
                self.raw.hash(state);
            }
        }
    };
}

handle!(Type);
handle!(Value);
handle!(Block);

/// Declares the members of a C enumeration that the transform tells apart.
macro_rules! enumeration {
    ($name:ident { $($member:ident = $number:literal,)* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum $name {
            $($member = $number,)*
            Other = 1000,
        }

        impl $name {
            fn from_c(number: c_uint) -> Self {
                match number {
                    $($number => Self::$member,)*
                    _ => Self::Other,
                }
            }
        }
    };
}

enumeration!(Kind {
    Function = 5,
    Variable = 8,
    Expression = 10,
    Array = 11,
    Struct = 12,
    Undef = 14,
    DataArray = 16,
    Integer = 18,
    InlineAsm = 23,
    Instruction = 24,
    Poison = 25,
});

enumeration!(Opcode {
    Ret = 1,
    Br = 2,
    Switch = 3,
    IndirectBr = 4,
    Invoke = 5,
    Unreachable = 7,
    Add = 8,
    Sub = 10,
    Mul = 12,
    UDiv = 14,
    And = 23,
    Alloca = 26,
    Load = 27,
    GetElementPtr = 29,
    Trunc = 30,
    ZExt = 31,
    SExt = 32,
    PtrToInt = 39,
    IntToPtr = 40,
    BitCast = 41,
    ICmp = 42,
    Phi = 44,
    Call = 45,
    Select = 46,
    AtomicRmw = 57,
    LandingPad = 59,
    CallBr = 67,
    Freeze = 68,
});

impl<'c> Type<'c> {
    pub(super) fn int(context: &'c Context<'c>, bits: u32) -> Self {
        Self { context, raw: call!(context, IntTypeInContext(context.raw, bits)) }
    }

    pub(crate) fn array(self, length: usize) -> Self {
        Self { raw: call!(self.context, ArrayType2(self.raw, length as u64)), ..self }
    }

    fn kind(self) -> c_uint {
        call!(self.context, GetTypeKind(self.raw))
    }

    /// The width of an integer type.
    pub(crate) fn bits(self) -> Option<u32> {
        (self.kind() == 8).then(|| call!(self.context, GetIntTypeWidth(self.raw)))
    }

    pub(super) fn is_void(self) -> bool {
        self.kind() == 0
    }

    pub(crate) fn is_pointer(self) -> bool {
        self.kind() == 12
    }

    pub(super) fn is_scalable(self) -> bool {
        self.kind() == 17
    }

    /// Whether values of this type have no form in memory: tokens, AMX tiles and targets' own.
    pub(crate) fn is_opaque(self) -> bool {
        matches!(self.kind(), 16 | 19 | 20)
    }

    pub(crate) fn constant(self, value: u64) -> Value<'c> {
        assert!(self.bits().is_some(), "not an integer type");
        Value { context: self.context, raw: call!(self.context, ConstInt(self.raw, value, 0)) }
    }

    pub(crate) fn poison(self) -> Value<'c> {
        Value { context: self.context, raw: call!(self.context, GetPoison(self.raw)) }
    }

    pub(crate) fn zero(self) -> Value<'c> {
        Value { context: self.context, raw: call!(self.context, ConstNull(self.raw)) }
    }
}

impl<'c> Value<'c> {
    pub(super) fn new(context: &'c Context<'c>, raw: Ref) -> Option<Self> {
        (!raw.is_null()).then_some(Self { context, raw })
    }

    pub(crate) fn kind(self) -> Kind {
        Kind::from_c(call!(self.context, GetValueKind(self.raw)))
    }

    pub(super) fn of_kind(self, kind: Kind) -> Ref {
        assert_eq!(self.kind(), kind);
        self.raw
    }

    pub(super) fn instruction(self) -> Ref {
        self.of_kind(Kind::Instruction)
    }

    /// The operation of an instruction or of a constant expression.
    pub(crate) fn opcode(self) -> Opcode {
        match self.kind() {
            Kind::Instruction => {
                Opcode::from_c(call!(self.context, GetInstructionOpcode(self.raw)))
            }
            Kind::Expression => Opcode::from_c(call!(self.context, GetConstOpcode(self.raw))),
            _ => Opcode::Other,
        }
    }

    pub(crate) fn ty(self) -> Type<'c> {
        Type { context: self.context, raw: call!(self.context, TypeOf(self.raw)) }
    }

    pub(crate) fn name(self) -> Vec<u8> {
        let mut length = 0;
        let start = call!(self.context, GetValueName2(self.raw, &mut length));
        bytes(start, length)
    }

    /// The value of an integer constant of at most 64 bits.
    pub(crate) fn integer(self) -> Option<i64> {
        (self.kind() == Kind::Integer && self.ty().bits()? <= 64)
            .then(|| call!(self.context, ConstIntGetSExtValue(self.raw)))
    }

    pub(crate) fn assembly(self) -> Option<Vec<u8>> {
        (self.kind() == Kind::InlineAsm).then(|| {
            let mut length = 0;
            let start = call!(self.context, GetInlineAsmAsmString(self.raw, &mut length));
            bytes(start, length)
        })
    }

    fn operand_count(self) -> c_uint {
        match self.kind() {
            Kind::Instruction | Kind::Expression | Kind::Array | Kind::Struct => {
                call!(self.context, GetNumOperands(self.raw)).cast_unsigned()
            }
            _ => 0,
        }
    }

    /// The operands of an instruction, a constant expression, an array or a structure. A call's start
    /// with its arguments.
    pub(crate) fn operands(self) -> Vec<Self> {
        let operand =
            |index| Self { raw: call!(self.context, GetOperand(self.raw, index)), ..self };
        (0..self.operand_count()).map(operand).collect()
    }

    /// Replaces each operand for which `replacement` returns a value.
    pub(crate) fn map_operands(self, mut replacement: impl FnMut(Self) -> Option<Self>) {
        let raw = self.instruction();
        for (index, operand) in (0..).zip(self.operands()) {
            if let Some(value) = replacement(operand) {
                call!(self.context, SetOperand(raw, index, value.raw));
            }
        }
    }

    pub(crate) fn users(self) -> Vec<Self> {
        let context = self.context;
        list(call!(context, GetFirstUse(self.raw)), |raw| call!(context, GetNextUse(raw)))
            .map(|raw| Self { context, raw: call!(context, GetUser(raw)) })
            .collect()
    }

    pub(crate) fn replace_with(self, other: Self) {
        assert!(self.ty() == other.ty(), "a replacement of another type");
        call!(self.context, ReplaceAllUsesWith(self.raw, other.raw));
    }

    /// The block of an instruction.
    pub(crate) fn block(self) -> Option<Block<'c>> {
        let context = self.context;
        (self.kind() == Kind::Instruction)
            .then(|| Block { context, raw: call!(context, GetInstructionParent(self.raw)) })
    }

    /// The blocks of a function, its entry first.
    pub(crate) fn blocks(self) -> Vec<Block<'c>> {
        let context = self.context;
        let first = call!(context, GetFirstBasicBlock(self.of_kind(Kind::Function)));
        list(first, |raw| call!(context, GetNextBasicBlock(raw)))
            .map(|raw| Block { context, raw })
            .collect()
    }

    /// The instructions of a function.
    pub(crate) fn instructions(self) -> Vec<Self> {
        self.blocks().into_iter().flat_map(Block::instructions).collect()
    }

    /// Adds an empty block at the end of a function.
    pub(crate) fn append_block(self) -> Block<'c> {
        let (context, function) = (self.context, self.of_kind(Kind::Function));
        let raw = call!(context, AppendBasicBlockInContext(context.raw, function, c"".as_ptr()));
        Block { context, raw }
    }

    /// What a call or an invoke calls.
    pub(crate) fn callee(self) -> Option<Self> {
        matches!(self.opcode(), Opcode::Call | Opcode::Invoke | Opcode::CallBr)
            .then(|| Self { raw: call!(self.context, GetCalledValue(self.raw)), ..self })
    }

    /// Whether a function, or a call or the function that it names, has an attribute.
    pub(crate) fn has_attribute(self, name: &str) -> bool {
        let (context, kind) = (self.context, self.attribute_kind(name));
        if let Some(callee) = self.callee() {
            return !call!(context, GetCallSiteEnumAttribute(self.raw, FUNCTION_INDEX, kind))
                .is_null()
                || callee.kind() == Kind::Function && callee.has_attribute(name);
        }
        self.kind() == Kind::Function
            && !call!(context, GetEnumAttributeAtIndex(self.raw, FUNCTION_INDEX, kind)).is_null()
    }

    /// The values that a phi takes, each with the block that it comes from.
    pub(crate) fn incoming(self) -> Vec<(Self, Block<'c>)> {
        assert_eq!(self.opcode(), Opcode::Phi);
        let context = self.context;
        let block =
            |index| Block { context, raw: call!(context, GetIncomingBlock(self.raw, index)) };
        self.operands().into_iter().zip((0..).map(block)).collect()
    }

    /// The type in whose units the first index of a `getelementptr` counts.
    pub(crate) fn element_type(self) -> Type<'c> {
        assert_eq!(self.opcode(), Opcode::GetElementPtr);
        Type { context: self.context, raw: call!(self.context, GetGEPSourceElementType(self.raw)) }
    }

    /// The alignment of a stack slot, if this is one.
    pub(crate) fn slot_alignment(self) -> Option<u32> {
        (self.opcode() == Opcode::Alloca).then(|| call!(self.context, GetAlignment(self.raw)))
    }

    /// Erases an instruction that nothing uses.
    pub(crate) fn erase(self) {
        assert!(self.users().is_empty(), "an instruction in use");
        call!(self.context, InstructionEraseFromParent(self.instruction()));
    }

    pub(super) fn metadata_kind(self, name: &str) -> c_uint {
        let (context, length) = (self.context, name.len() as c_uint);
        call!(context, GetMDKindIDInContext(context.raw, name.as_ptr().cast(), length))
    }

    /// Attaches the metadata `!kind !{!"tag", values...}`.
    pub(super) fn annotate(self, kind: &str, tag: &str, values: &[Self]) {
        let context = self.context;
        let tag = call!(context, MDStringInContext2(context.raw, tag.as_ptr().cast(), tag.len()));
        let values = values.iter().map(|value| call!(context, ValueAsMetadata(value.raw)));
        let items: Vec<_> = [tag].into_iter().chain(values).collect();
        let node = call!(context, MDNodeInContext2(context.raw, items.as_ptr(), items.len()));
        self.set_metadata(kind, call!(context, MetadataAsValue(context.raw, node)));
    }

    fn set_metadata(self, kind: &str, node: Ref) {
        call!(self.context, SetMetadata(self.instruction(), self.metadata_kind(kind), node));
    }

    /// The weight that the source's hints give each target of a branch, if they give any.
    pub(crate) fn branch_weights(self) -> Vec<i64> {
        let context = self.context;
        let node = call!(context, GetMetadata(self.instruction(), self.metadata_kind("prof")));
        let count = if node.is_null() { 0 } else { call!(context, GetNumOperands(node)) };
        let item = |index| Self::new(context, call!(context, GetOperand(node, index)))?.integer();
        (0..count.cast_unsigned()).filter_map(item).map(|weight| weight & 0xffff_ffff).collect()
    }

    pub(crate) fn remove_metadata(self, kind: &str) {
        self.set_metadata(kind, ptr::null_mut());
    }

    pub(crate) fn has_location(self) -> bool {
        !call!(self.context, InstructionGetDebugLoc(self.instruction())).is_null()
    }
}

impl<'c> Block<'c> {
    pub(crate) fn instructions(self) -> Vec<Value<'c>> {
        let context = self.context;
        let first = call!(context, GetFirstInstruction(self.raw));
        list(first, |raw| call!(context, GetNextInstruction(raw)))
            .map(|raw| Value { context, raw })
            .collect()
    }

    /// The last instruction of a finished block.
    pub(crate) fn terminator(self) -> Value<'c> {
        let last = Value::new(self.context, call!(self.context, GetLastInstruction(self.raw)));
        last.expect("a finished block")
    }

    /// The targets of the terminator, with repeats. An invoke's normal target is its first.
    pub(crate) fn successors(self) -> Vec<Self> {
        let (context, end) = (self.context, self.terminator().raw);
        let successor = |index| Self { context, raw: call!(context, GetSuccessor(end, index)) };
        (0..call!(context, GetNumSuccessors(end))).map(successor).collect()
    }

    /// Replaces each target of the terminator. The phis of those blocks are not updated.
    pub(crate) fn map_successors(self, mut replacement: impl FnMut(Self) -> Self) {
        let end = self.terminator().raw;
        for (index, successor) in (0..).zip(self.successors()) {
            let successor = replacement(successor);
            call!(self.context, SetSuccessor(end, index, successor.raw));
        }
    }

    pub(crate) fn function(self) -> Value<'c> {
        Value { context: self.context, raw: call!(self.context, GetBasicBlockParent(self.raw)) }
    }

    /// Says how often the block runs beside the other entries of an irreducible loop.
    pub(crate) fn set_header_weight(self, weight: u64) {
        let weight = Type::int(self.context, 64).constant(weight);
        self.terminator().annotate("irr_loop", "loop_header_weight", &[weight]);
    }

    /// The blocks that branch to this one.
    pub(crate) fn branches(self) -> Vec<Self> {
        self.value().users().into_iter().filter_map(Value::block).collect()
    }

    /// The block as a terminator's operand.
    pub(crate) fn value(self) -> Value<'c> {
        Value { context: self.context, raw: call!(self.context, BasicBlockAsValue(self.raw)) }
    }

    /// Adds an empty block before this one.
    pub(crate) fn insert_before(self) -> Self {
        let context = self.context;
        let raw = call!(context, InsertBasicBlockInContext(context.raw, self.raw, c"".as_ptr()));
        Self { context, raw }
    }

    /// Sends every branch to this block, and its address, to `other`.
    pub(crate) fn replace_with(self, other: Self) {
        self.value().replace_with(other.value());
    }

    pub(crate) fn address(self) -> Value<'c> {
        let function = self.function();
        Value { raw: call!(self.context, BlockAddress(function.raw, self.raw)), ..function }
    }
}
