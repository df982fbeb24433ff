//! Modules, and the functions and variables in them.

use std::ffi::c_uint;
use std::{mem, ptr};

use super::api::Ref;
use super::{Context, Kind, Type, Value, bytes, c_string, call, list, text};
use crate::Message;

/// The index at which a function keeps its own attributes.
pub(super) const FUNCTION_INDEX: c_uint = c_uint::MAX;
/// Makes the verifier return, instead of printing or aborting.
const RETURN_STATUS: c_uint = 2;

/// The linkages that the transform tells apart.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Linkage {
    External = 0,
    AvailableExternally = 1,
    LinkOnceOdr = 3,
    WeakOdr = 6,
    Appending = 7,
    Internal = 8,
    Private = 9,
    Common = 14,
}

pub(crate) struct Module<'c> {
    pub(super) context: &'c Context<'c>,
    pub(super) raw: Ref,
}

impl<'c> Module<'c> {
    /// Reads bitcode or textual IR.
    pub(crate) fn parse(context: &'c Context<'c>, source: &[u8]) -> Result<Self, String> {
        let (start, name) = (source.as_ptr().cast(), c"module".as_ptr());
        let buffer =
            call!(context, CreateMemoryBufferWithMemoryRangeCopy(start, source.len(), name));
        let (mut raw, mut message) = (ptr::null_mut(), ptr::null_mut());
        // This takes the buffer.
        if call!(context, ParseIRInContext(context.raw, buffer, &mut raw, &mut message)) != 0 {
            return Err(context.llvm.take_message(message));
        }
        Ok(Self { context, raw })
    }

    pub(crate) fn link(&self, other: Self) -> Result<(), String> {
        let failed = call!(self.context, LinkModules2(self.raw, other.raw)) != 0;
        mem::forget(other);
        if failed { Err(self.context.take_errors().unwrap_or_default()) } else { Ok(()) }
    }

    /// Adds the definitions in some textual IR, which names no target.
    pub(crate) fn link_text(&self, text: &str) -> Result<(), String> {
        let context = self.context;
        let other = Self::parse(context, text.as_bytes())?;
        let (triple, layout) =
            (call!(context, GetTarget(self.raw)), call!(context, GetDataLayoutStr(self.raw)));
        call!(context, SetTarget(other.raw, triple));
        call!(context, SetDataLayout(other.raw, layout));
        self.link(other)
    }

    /// Forgets the remarks so far that contain any of `words`.
    pub(crate) fn drop_remarks(&self, words: &[&str]) {
        self.context.diagnostics.messages.borrow_mut().retain(|message| {
            !matches!(message, Message::Remark(text) if words.iter().any(|word| text.contains(word)))
        });
    }

    pub(crate) fn verify(&self) -> Result<(), String> {
        let mut message = ptr::null_mut();
        let broken = call!(self.context, VerifyModule(self.raw, RETURN_STATUS, &mut message)) != 0;
        let message = self.context.llvm.take_message(message);
        if broken { Err(message.lines().take(3).collect::<Vec<_>>().join(" ")) } else { Ok(()) }
    }

    pub(crate) fn strip_debug_info(&self) {
        call!(self.context, StripModuleDebugInfo(self.raw));
    }

    pub(crate) fn bitcode(&self) -> Vec<u8> {
        self.take_buffer(call!(self.context, WriteBitcodeToMemoryBuffer(self.raw)))
    }

    pub(super) fn take_buffer(&self, buffer: Ref) -> Vec<u8> {
        let context = self.context;
        let content =
            bytes(call!(context, GetBufferStart(buffer)), call!(context, GetBufferSize(buffer)));
        call!(context, DisposeMemoryBuffer(buffer));
        content
    }

    pub(crate) fn triple(&self) -> String {
        text(call!(self.context, GetTarget(self.raw)))
    }

    /// The assembly outside all functions.
    pub(crate) fn assembly(&self) -> Vec<u8> {
        let mut length = 0;
        let start = call!(self.context, GetModuleInlineAsm(self.raw, &mut length));
        bytes(start, length)
    }

    pub(crate) fn set_assembly(&self, text: &str) {
        call!(self.context, SetModuleInlineAsm2(self.raw, text.as_ptr().cast(), text.len()));
    }

    /// The value of a numeric module flag.
    pub(crate) fn flag(&self, name: &str) -> Option<i64> {
        let context = self.context;
        let flag = call!(context, GetModuleFlag(self.raw, name.as_ptr().cast(), name.len()));
        let wrapped = (!flag.is_null()).then(|| call!(context, MetadataAsValue(context.raw, flag)));
        Value::new(context, call!(context, GetOperand(wrapped?, 0)))?.integer()
    }

    fn values(&self, first: Ref, next: impl Fn(Ref) -> Ref) -> Vec<Value<'c>> {
        list(first, next).filter_map(|raw| Value::new(self.context, raw)).collect()
    }

    /// The functions that have bodies.
    pub(crate) fn definitions(&self) -> Vec<Value<'c>> {
        let first = call!(self.context, GetFirstFunction(self.raw));
        let mut functions = self.values(first, |raw| call!(self.context, GetNextFunction(raw)));
        functions.retain(|function| function.is_definition());
        functions
    }

    pub(crate) fn variables(&self) -> Vec<Value<'c>> {
        let first = call!(self.context, GetFirstGlobal(self.raw));
        self.values(first, |raw| call!(self.context, GetNextGlobal(raw)))
    }

    pub(crate) fn function(&self, name: &str) -> Option<Value<'c>> {
        let name = c_string(name);
        Value::new(self.context, call!(self.context, GetNamedFunction(self.raw, name.as_ptr())))
    }

    pub(crate) fn variable(&self, name: &str) -> Option<Value<'c>> {
        let name = c_string(name);
        Value::new(self.context, call!(self.context, GetNamedGlobal(self.raw, name.as_ptr())))
    }

    /// Adds a variable that only this module sees. LLVM makes the name unique.
    pub(crate) fn add_variable(&self, name: &str, initial: Value<'c>) -> Value<'c> {
        let (context, name) = (self.context, c_string(name));
        let raw = call!(context, AddGlobal(self.raw, initial.ty().raw, name.as_ptr()));
        call!(context, SetInitializer(raw, initial.raw));
        call!(context, SetLinkage(raw, Linkage::Internal as c_uint));
        Value { context, raw }
    }

    /// Like [`Self::add_variable`], for a table that never changes.
    pub(crate) fn add_table(&self, name: &str, ty: Type<'c>, items: &[Value<'c>]) -> Value<'c> {
        let table = self.add_variable(name, ty.array(items.len()).zero());
        table.fill_table(ty, items);
        table
    }

    /// The distance from byte `offset` of `base` to `target`, as a 32-bit constant. The linker
    /// works it out, so it needs no relocation when the program is loaded.
    pub(crate) fn distance(&self, base: Value<'c>, offset: i64, target: Value<'c>) -> Value<'c> {
        let (context, word) = (self.context, self.int(self.pointer_bits()));
        let [from, to] = [base, target].map(|it| call!(context, ConstPtrToInt(it.raw, word.raw)));
        let whole = call!(context, ConstSub(to, from));
        // LLVM would give a negative 32-bit constant to the assembler as an unsigned one.
        let (size, short) = (word.constant(offset.unsigned_abs()), self.int(32));
        let whole = match offset < 0 {
            true => call!(context, ConstAdd(whole, size.raw)),
            false => call!(context, ConstSub(whole, size.raw)),
        };
        Value { context, raw: call!(context, ConstTruncOrBitCast(whole, short.raw)) }
    }

    /// Puts a global in a section group of its own name, of which the linker keeps one.
    pub(crate) fn give_group(&self, global: Value<'c>) {
        let name = c_string(global.name());
        let group = call!(self.context, GetOrInsertComdat(self.raw, name.as_ptr()));
        call!(self.context, SetComdat(global.object(), group));
    }

    /// Puts a global alone in a section group that the linker never merges with another.
    pub(crate) fn give_own_group(&self, global: Value<'c>) {
        const NO_DEDUPLICATE: c_uint = 3;
        self.give_group(global);
        let group = call!(self.context, GetComdat(global.object()));
        call!(self.context, SetComdatSelectionKind(group, NO_DEDUPLICATE));
    }

    pub(crate) fn pointer(&self) -> Type<'c> {
        let context = self.context;
        Type { context, raw: call!(context, PointerTypeInContext(context.raw, 0)) }
    }

    pub(crate) fn int(&self, bits: u32) -> Type<'c> {
        Type::int(self.context, bits)
    }

    pub(crate) fn pointer_bits(&self) -> u32 {
        let layout = call!(self.context, GetModuleDataLayout(self.raw));
        8 * call!(self.context, PointerSize(layout))
    }

    /// The size of a type in bytes, unless it depends on the processor's vector length.
    pub(crate) fn fixed_size_of(&self, ty: Type<'c>) -> Option<u64> {
        let layout = call!(self.context, GetModuleDataLayout(self.raw));
        (!ty.is_scalable()).then(|| call!(self.context, ABISizeOfType(layout, ty.raw)))
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        call!(self.context, DisposeModule(self.raw));
    }
}

/// What only functions and variables have.
impl<'c> Value<'c> {
    fn object(self) -> Ref {
        assert!(matches!(self.kind(), Kind::Function | Kind::Variable), "not a global object");
        self.raw
    }

    pub(crate) fn is_definition(self) -> bool {
        matches!(self.kind(), Kind::Function | Kind::Variable)
            && call!(self.context, IsDeclaration(self.raw)) == 0
    }

    pub(crate) fn initializer(self) -> Option<Self> {
        let raw = self.of_kind(Kind::Variable);
        Self::new(self.context, call!(self.context, GetInitializer(raw)))
    }

    /// The items of an array of addresses that nothing can change or replace.
    pub(crate) fn constant_items(self) -> Option<Vec<Self>> {
        let is_fixed = self.kind() == Kind::Variable
            && call!(self.context, IsGlobalConstant(self.raw)) != 0
            && [Linkage::Internal, Linkage::Private, Linkage::LinkOnceOdr]
                .iter()
                .any(|&it| self.has_linkage(it));
        let array = is_fixed.then(|| self.initializer()).flatten()?;
        (array.kind() == Kind::Array).then(|| array.operands())
    }

    pub(crate) fn has_linkage(self, linkage: Linkage) -> bool {
        call!(self.context, GetLinkage(self.object())) == linkage as c_uint
    }

    pub(crate) fn set_linkage(self, linkage: Linkage) {
        call!(self.context, SetLinkage(self.object(), linkage as c_uint));
    }

    /// Makes an array variable a constant, with these items.
    pub(crate) fn fill_table(self, ty: Type<'c>, items: &[Self]) {
        let (context, table) = (self.context, self.of_kind(Kind::Variable));
        let items: Vec<_> = items.iter().map(|item| item.raw).collect();
        let raw = call!(context, ConstArray2(ty.raw, items.as_ptr(), items.len() as u64));
        call!(context, SetInitializer(table, raw));
        call!(context, SetGlobalConstant(table, 1));
    }

    pub(crate) fn set_name(self, name: &[u8]) {
        call!(self.context, SetValueName2(self.object(), name.as_ptr().cast(), name.len()));
    }

    /// Whether its visibility is hidden or protected, so that no other library can replace it.
    pub(crate) fn is_hidden(self) -> bool {
        call!(self.context, GetVisibility(self.object())) != 0
    }

    pub(crate) fn hide(self) {
        call!(self.context, SetVisibility(self.object(), 1));
    }

    pub(crate) fn set_alignment(self, bytes: u32) {
        call!(self.context, SetAlignment(self.object(), bytes));
    }

    pub(crate) fn set_section(self, name: &str) {
        let name = c_string(name);
        call!(self.context, SetSection(self.object(), name.as_ptr()));
    }

    pub(crate) fn section(self) -> String {
        text(call!(self.context, GetSection(self.object())))
    }

    pub(crate) fn has_group(self) -> bool {
        !call!(self.context, GetComdat(self.object())).is_null()
    }

    pub(crate) fn is_in_group_of(self, other: Self) -> bool {
        let [own, others] = [self, other].map(|it| call!(self.context, GetComdat(it.object())));
        !own.is_null() && own == others
    }

    /// Makes the linker keep or discard this global together with `other`.
    pub(crate) fn join_group_of(self, other: Self) {
        let group = call!(self.context, GetComdat(other.object()));
        call!(self.context, SetComdat(self.object(), group));
    }

    pub(super) fn attribute_kind(self, name: &str) -> c_uint {
        call!(self.context, GetEnumAttributeKindForName(name.as_ptr().cast(), name.len()))
    }

    pub(crate) fn remove_attribute(self, name: &str) {
        let (raw, kind) = (self.of_kind(Kind::Function), self.attribute_kind(name));
        call!(self.context, RemoveEnumAttributeAtIndex(raw, FUNCTION_INDEX, kind));
    }

    /// The value of a function's attribute such as `target-cpu`, or nothing.
    pub(crate) fn string_attribute(self, name: &str) -> Vec<u8> {
        let (context, raw) = (self.context, self.of_kind(Kind::Function));
        let (key, mut length) = (name.as_ptr().cast(), name.len() as c_uint);
        let attribute = call!(context, GetStringAttributeAtIndex(raw, FUNCTION_INDEX, key, length));
        if attribute.is_null() {
            return Vec::new();
        }
        let start = call!(context, GetStringAttributeValue(attribute, &mut length));
        bytes(start, length as usize)
    }

    pub(crate) fn is_valid_function(self) -> bool {
        call!(self.context, VerifyFunction(self.of_kind(Kind::Function), RETURN_STATUS)) == 0
    }

    /// Erases a function that nothing refers to.
    pub(crate) fn erase_function(self) {
        assert!(self.users().is_empty(), "a function in use");
        call!(self.context, DeleteFunction(self.of_kind(Kind::Function)));
    }
}
