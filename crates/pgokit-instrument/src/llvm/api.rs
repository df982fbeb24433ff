//! The part of LLVM's C API that the transform uses, as it is declared in `llvm-c`.

use std::ffi::{c_char, c_int, c_uint, c_void};

use libloading::Library;

/// Any of LLVM's opaque handles.
pub(super) type Ref = *mut c_void;
type Str = *const c_char;
/// A string that the caller must dispose of.
type Message = *mut c_char;
type Bool = c_int;
type Enum = c_uint;

macro_rules! api {
    ($($name:ident($($argument:ty),*) $(-> $result:ty)?;)*) => {
        #[allow(non_snake_case)]
        pub(super) struct Api {
            $(pub(super) $name: unsafe extern "C" fn($($argument),*) $(-> $result)?,)*
        }

        impl Api {
            /// # Safety
            /// `library` is a libLLVM of a supported release, and outlives the result.
            pub(super) unsafe fn find(library: &Library) -> Result<Self, libloading::Error> {
                Ok(Self {
                    // SAFETY: each type is the one that those releases declare for the name.
                    $($name: *unsafe {
                        library.get(concat!("LLVM", stringify!($name), "\0").as_bytes())?
                    },)*
                })
            }
        }
    };
}

api! {
    ContextCreate() -> Ref;
    ContextDispose(Ref);
    ContextSetDiagnosticHandler(Ref, unsafe extern "C" fn(Ref, Ref), Ref);
    ParseCommandLineOptions(c_int, *const Str, Str);
    GetDiagInfoDescription(Ref) -> Message;
    GetDiagInfoSeverity(Ref) -> Enum;
    DisposeMessage(Message);
    GetErrorMessage(Ref) -> Message;
    DisposeErrorMessage(Message);

    CreateMemoryBufferWithMemoryRangeCopy(Str, usize, Str) -> Ref;
    GetBufferStart(Ref) -> Str;
    GetBufferSize(Ref) -> usize;
    DisposeMemoryBuffer(Ref);
    ParseIRInContext(Ref, Ref, *mut Ref, *mut Message) -> Bool;
    WriteBitcodeToMemoryBuffer(Ref) -> Ref;
    LinkModules2(Ref, Ref) -> Bool;
    DisposeModule(Ref);
    VerifyModule(Ref, Enum, *mut Message) -> Bool;
    VerifyFunction(Ref, Enum) -> Bool;
    StripModuleDebugInfo(Ref) -> Bool;
    GetTarget(Ref) -> Str;
    SetTarget(Ref, Str);
    GetDataLayoutStr(Ref) -> Str;
    SetDataLayout(Ref, Str);
    GetModuleFlag(Ref, Str, usize) -> Ref;

    GetFirstFunction(Ref) -> Ref;
    GetNextFunction(Ref) -> Ref;
    GetNamedFunction(Ref, Str) -> Ref;
    DeleteFunction(Ref);
    GetFirstGlobal(Ref) -> Ref;
    GetNextGlobal(Ref) -> Ref;
    GetModuleInlineAsm(Ref, *mut usize) -> Str;
    SetModuleInlineAsm2(Ref, Str, usize);
    GetNamedGlobal(Ref, Str) -> Ref;
    AddGlobal(Ref, Ref, Str) -> Ref;
    IsDeclaration(Ref) -> Bool;
    GetInitializer(Ref) -> Ref;
    SetInitializer(Ref, Ref);
    IsGlobalConstant(Ref) -> Bool;
    SetGlobalConstant(Ref, Bool);
    GetLinkage(Ref) -> Enum;
    SetLinkage(Ref, Enum);
    GetSection(Ref) -> Str;
    GlobalGetValueType(Ref) -> Ref;
    GetComdat(Ref) -> Ref;
    SetComdat(Ref, Ref);
    GetOrInsertComdat(Ref, Str) -> Ref;
    SetComdatSelectionKind(Ref, Enum);
    GetEnumAttributeKindForName(Str, usize) -> c_uint;
    GetEnumAttributeAtIndex(Ref, c_uint, c_uint) -> Ref;
    GetCallSiteEnumAttribute(Ref, c_uint, c_uint) -> Ref;
    RemoveEnumAttributeAtIndex(Ref, c_uint, c_uint);
    GetStringAttributeAtIndex(Ref, c_uint, Str, c_uint) -> Ref;
    GetStringAttributeValue(Ref, *mut c_uint) -> Str;

    AddFunction(Ref, Str, Ref) -> Ref;
    SetValueName2(Ref, Str, usize);
    GetVisibility(Ref) -> Enum;
    SetVisibility(Ref, Enum);
    SetSection(Ref, Str);
    GetAlignment(Ref) -> c_uint;
    SetAlignment(Ref, c_uint);
    CountParams(Ref) -> c_uint;
    GetParam(Ref, c_uint) -> Ref;
    GetFunctionCallConv(Ref) -> c_uint;
    SetFunctionCallConv(Ref, c_uint);
    HasPersonalityFn(Ref) -> Bool;
    GetPersonalityFn(Ref) -> Ref;
    SetPersonalityFn(Ref, Ref);
    CreateEnumAttribute(Ref, c_uint, u64) -> Ref;
    GetAttributeCountAtIndex(Ref, c_uint) -> c_uint;
    GetAttributesAtIndex(Ref, c_uint, *mut Ref);
    AddAttributeAtIndex(Ref, c_uint, Ref);
    GetCallSiteAttributeCount(Ref, c_uint) -> c_uint;
    GetCallSiteAttributes(Ref, c_uint, *mut Ref);
    AddCallSiteAttribute(Ref, c_uint, Ref);
    RemoveCallSiteEnumAttribute(Ref, c_uint, c_uint);

    GetSubprogram(Ref) -> Ref;
    SetSubprogram(Ref, Ref);
    GlobalEraseMetadata(Ref, c_uint);
    ReplaceMDNodeOperandWith(Ref, c_uint, Ref);
    InstructionSetDebugLoc(Ref, Ref);
    CreateDIBuilder(Ref) -> Ref;
    DisposeDIBuilder(Ref);
    DIBuilderCreateFunction(
        Ref, Ref, Str, usize, Str, usize, Ref, c_uint, Ref, Bool, Bool, c_uint, Enum, Bool
    ) -> Ref;
    DIBuilderCreateLexicalBlockFile(Ref, Ref, Ref, c_uint) -> Ref;
    DIBuilderCreateDebugLocation(Ref, c_uint, c_uint, Ref, Ref) -> Ref;
    DISubprogramGetLine(Ref) -> c_uint;
    DIScopeGetFile(Ref) -> Ref;
    DILocationGetLine(Ref) -> c_uint;
    DILocationGetColumn(Ref) -> c_uint;
    DILocationGetScope(Ref) -> Ref;
    DILocationGetInlinedAt(Ref) -> Ref;

    FunctionType(Ref, *const Ref, c_uint, Bool) -> Ref;
    GetReturnType(Ref) -> Ref;
    IsFunctionVarArg(Ref) -> Bool;
    PointerTypeInContext(Ref, c_uint) -> Ref;
    ConstPtrToInt(Ref, Ref) -> Ref;
    ConstAdd(Ref, Ref) -> Ref;
    ConstSub(Ref, Ref) -> Ref;
    ConstTruncOrBitCast(Ref, Ref) -> Ref;
    IntTypeInContext(Ref, c_uint) -> Ref;
    ArrayType2(Ref, u64) -> Ref;
    GetTypeKind(Ref) -> Enum;
    GetIntTypeWidth(Ref) -> c_uint;
    TypeOf(Ref) -> Ref;
    ConstInt(Ref, u64, Bool) -> Ref;
    ConstNull(Ref) -> Ref;
    GetPoison(Ref) -> Ref;
    ConstArray2(Ref, *const Ref, u64) -> Ref;
    ConstIntGetSExtValue(Ref) -> i64;
    BlockAddress(Ref, Ref) -> Ref;
    GetInlineAsmAsmString(Ref, *mut usize) -> Str;
    GetModuleDataLayout(Ref) -> Ref;
    PointerSize(Ref) -> c_uint;
    ABISizeOfType(Ref, Ref) -> u64;

    GetValueKind(Ref) -> Enum;
    GetValueName2(Ref, *mut usize) -> Str;
    GetNumOperands(Ref) -> c_int;
    GetOperand(Ref, c_uint) -> Ref;
    SetOperand(Ref, c_uint, Ref);
    GetFirstUse(Ref) -> Ref;
    GetNextUse(Ref) -> Ref;
    GetUser(Ref) -> Ref;
    ReplaceAllUsesWith(Ref, Ref);

    GetMDKindIDInContext(Ref, Str, c_uint) -> c_uint;
    MDStringInContext2(Ref, Str, usize) -> Ref;
    MDNodeInContext2(Ref, *const Ref, usize) -> Ref;
    ValueAsMetadata(Ref) -> Ref;
    MetadataAsValue(Ref, Ref) -> Ref;
    GetMetadata(Ref, c_uint) -> Ref;
    SetMetadata(Ref, c_uint, Ref);
    InstructionGetDebugLoc(Ref) -> Ref;

    GetFirstBasicBlock(Ref) -> Ref;
    GetNextBasicBlock(Ref) -> Ref;
    GetBasicBlockParent(Ref) -> Ref;
    AppendBasicBlockInContext(Ref, Ref, Str) -> Ref;
    InsertBasicBlockInContext(Ref, Ref, Str) -> Ref;
    BasicBlockAsValue(Ref) -> Ref;
    GetFirstInstruction(Ref) -> Ref;
    GetNextInstruction(Ref) -> Ref;
    GetLastInstruction(Ref) -> Ref;
    GetInstructionParent(Ref) -> Ref;
    GetInstructionOpcode(Ref) -> Enum;
    GetConstOpcode(Ref) -> Enum;
    InstructionClone(Ref) -> Ref;
    InstructionRemoveFromParent(Ref);
    InstructionEraseFromParent(Ref);
    GetNumSuccessors(Ref) -> c_uint;
    GetSuccessor(Ref, c_uint) -> Ref;
    SetSuccessor(Ref, c_uint, Ref);
    SetVolatile(Ref, Bool);
    GetIncomingBlock(Ref, c_uint) -> Ref;
    AddIncoming(Ref, *const Ref, *const Ref, c_uint);
    RemoveBasicBlockFromParent(Ref);
    AppendExistingBasicBlock(Ref, Ref);
    GetNumArgOperands(Ref) -> c_uint;
    GetNumOperandBundles(Ref) -> c_uint;
    GetCalledFunctionType(Ref) -> Ref;
    GetInstructionCallConv(Ref) -> c_uint;
    SetInstructionCallConv(Ref, c_uint);
    GetTailCallKind(Ref) -> Enum;
    SetTailCallKind(Ref, Enum);
    GetCalledValue(Ref) -> Ref;
    GetGEPSourceElementType(Ref) -> Ref;

    CreateBuilderInContext(Ref) -> Ref;
    DisposeBuilder(Ref);
    PositionBuilderBefore(Ref, Ref);
    PositionBuilderAtEnd(Ref, Ref);
    SetCurrentDebugLocation2(Ref, Ref);
    InsertIntoBuilder(Ref, Ref);
    BuildAlloca(Ref, Ref, Str) -> Ref;
    BuildLoad2(Ref, Ref, Ref, Str) -> Ref;
    BuildStore(Ref, Ref, Ref) -> Ref;
    BuildGEP2(Ref, Ref, Ref, *const Ref, c_uint, Str) -> Ref;
    BuildBinOp(Ref, Enum, Ref, Ref, Str) -> Ref;
    BuildICmp(Ref, Enum, Ref, Ref, Str) -> Ref;
    BuildIntCast2(Ref, Ref, Ref, Bool, Str) -> Ref;
    BuildPtrToInt(Ref, Ref, Ref, Str) -> Ref;
    BuildFreeze(Ref, Ref, Str) -> Ref;
    BuildCall2(Ref, Ref, Ref, *const Ref, c_uint, Str) -> Ref;
    BuildInvoke2(Ref, Ref, Ref, *const Ref, c_uint, Ref, Ref, Str) -> Ref;
    BuildIntToPtr(Ref, Ref, Ref, Str) -> Ref;
    BuildPhi(Ref, Ref, Str) -> Ref;
    BuildRet(Ref, Ref) -> Ref;
    BuildRetVoid(Ref) -> Ref;
    BuildBr(Ref, Ref) -> Ref;
    BuildCondBr(Ref, Ref, Ref, Ref) -> Ref;
    BuildSwitch(Ref, Ref, Ref, c_uint) -> Ref;
    AddCase(Ref, Ref, Ref);

    GetTargetFromTriple(Str, *mut Ref, *mut Message) -> Bool;
    CreateTargetMachine(Ref, Str, Str, Str, Enum, Enum, Enum) -> Ref;
    DisposeTargetMachine(Ref);
    TargetMachineEmitToMemoryBuffer(Ref, Ref, Enum, *mut Message, *mut Ref) -> Bool;
    CreatePassBuilderOptions() -> Ref;
    DisposePassBuilderOptions(Ref);
    PassBuilderOptionsSetLoopVectorization(Ref, Bool);
    PassBuilderOptionsSetLoopInterleaving(Ref, Bool);
    PassBuilderOptionsSetSLPVectorization(Ref, Bool);
    PassBuilderOptionsSetLoopUnrolling(Ref, Bool);
    PassBuilderOptionsSetInlinerThreshold(Ref, c_int);
    RunPasses(Ref, Str, Ref, Ref) -> Ref;
}
