//! A typed wrapper over the C API of a libLLVM that is loaded at run time. All of the crate's
//! `unsafe` code is here.
//!
//! Lifetimes keep every handle within its [`Context`], and each method checks the kind of value
//! that LLVM would cast without checking. One rule is left to callers, as it is in LLVM itself: a
//! handle is dead once its value is erased, its module is dropped, or passes have run.

mod api;
mod builder;
mod debug;
mod function;
mod machine;
mod module;
mod value;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::ffi::{CStr, CString, c_char, c_int, c_uint};
use std::ops::RangeInclusive;
use std::path::Path;
use std::rc::Rc;
use std::sync::{Mutex, PoisonError};

use libloading::Library;

pub(crate) use builder::{Builder, Predicate};
pub(crate) use machine::Machine;
pub(crate) use module::{Linkage, Module};
pub(crate) use value::{Block, Kind, Opcode, Type, Value};

use crate::{Error, Message};
use api::{Api, Ref};

/// The releases whose C API and pass names are known to fit.
pub const RELEASES: RangeInclusive<u32> = 19..=22;

/// The code generators to start, of those that the library has.
const TARGETS: [&str; 8] =
    ["X86", "AArch64", "ARM", "RISCV", "PowerPC", "SystemZ", "LoongArch", "Mips"];

/// Calls a function of the C API through a [`Context`].
macro_rules! call {
    ($context:expr, $name:ident($($argument:expr),*)) => {{
        let function = $context.llvm.api.$name;
        // SAFETY: the handles are live and of the kinds that the function takes, by the rules at
        // the top of this module, and other pointers are to data that outlives the call.
        unsafe { function($($argument),*) }
    }};
}
use call;

/// A loaded libLLVM. It stays in the process, since LLVM cannot be unloaded safely.
pub struct Llvm {
    api: Api,
    set_filtered_handler: Option<SetHandler>,
    /// Whether an option has asked for remarks. The vectoriser makes some without that.
    wants_remarks: bool,
    version: (u32, u32, u32),
}

/// `LLVMContext::setDiagnosticHandlerCallBack`. Through the C API, a handler gets the remarks of
/// every pass, and cannot tell which were asked for.
const SET_HANDLER: &[u8] =
    b"_ZN4llvm11LLVMContext28setDiagnosticHandlerCallBackEPFvPKNS_14DiagnosticInfoEPvES4_b\0";
type SetHandler = unsafe extern "C" fn(Ref, unsafe extern "C" fn(Ref, Ref), Ref, bool);

impl Llvm {
    /// Loads the library at `path`, which must be the one that the compiler itself uses.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let failed = |error: libloading::Error| Error::Load(error.to_string());
        // SAFETY: loading runs the library's initialisers, which the compiler runs as well.
        let library = &*Box::leak(Box::new(unsafe { Library::new(path) }.map_err(failed)?));

        let mut version = (0, 0, 0);
        type GetVersion = unsafe extern "C" fn(*mut c_uint, *mut c_uint, *mut c_uint);
        // SAFETY: that is the function's type in every release that has it.
        let get = *unsafe { library.get::<GetVersion>(b"LLVMGetVersion\0") }.map_err(failed)?;
        // SAFETY: it only writes the three numbers.
        unsafe { get(&mut version.0, &mut version.1, &mut version.2) };
        if !RELEASES.contains(&version.0) {
            return Err(Error::Version(version.0));
        }

        start_targets(library, get as usize);
        // SAFETY: the release is a supported one, and the library is never unloaded.
        let api = unsafe { Api::find(library) }.map_err(failed)?;
        // SAFETY: the name spells out the type.
        let set_filtered_handler = unsafe { library.get(SET_HANDLER) }.ok().map(|found| *found);
        Ok(Self { api, set_filtered_handler, wants_remarks: false, version })
    }

    /// Sets options such as those after clang's `-mllvm`, and ignores any that the library lacks.
    ///
    /// They last, and hold for the whole process. No transform may be running.
    pub fn set_options(&mut self, options: impl IntoIterator<Item = impl Into<Vec<u8>>>) {
        let words =
            Vec::from_iter([c"pgokit".into()].into_iter().chain(options.into_iter().map(c_string)));
        self.wants_remarks |= self.set_filtered_handler.is_some()
            && words.iter().any(|word: &CString| word.to_string_lossy().contains("-pass-remarks"));
        let words = Vec::from_iter(words.iter().map(|word| word.as_ptr()));
        // SAFETY: the strings outlive the call, and LLVM copies what it keeps.
        unsafe {
            (self.api.ParseCommandLineOptions)(words.len() as c_int, words.as_ptr(), c"".as_ptr())
        };
    }

    /// The major, minor and patch version.
    pub fn version(&self) -> (u32, u32, u32) {
        self.version
    }

    /// Copies and frees a string that LLVM allocated, if there is one.
    fn take_message(&self, message: *mut c_char) -> String {
        let text = text(message);
        // SAFETY: the caller owns the message, and freeing null does nothing.
        unsafe { (self.api.DisposeMessage)(message) };
        text
    }
}

/// Starts the code generators of `library`, once. `identity` is an address within it.
///
/// LLVM adds them to a list that has no lock, and two threads at once can tie that into a loop.
fn start_targets(library: &Library, identity: usize) {
    static STARTED: Mutex<BTreeSet<usize>> = Mutex::new(BTreeSet::new());
    let mut started = STARTED.lock().unwrap_or_else(PoisonError::into_inner);
    if !started.insert(identity) {
        return;
    }
    for target in TARGETS {
        for part in ["TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"] {
            let name = format!("LLVMInitialize{target}{part}");
            // SAFETY: each initialiser takes and returns nothing, and no other thread can use this
            // library before the lock is released.
            unsafe {
                if let Ok(start) = library.get::<unsafe extern "C" fn()>(name.as_bytes()) {
                    start();
                }
            }
        }
    }
}

/// The owner of some modules and of everything in them. It belongs to one thread.
pub(crate) struct Context<'l> {
    llvm: &'l Llvm,
    raw: Ref,
    /// LLVM holds the address of this.
    diagnostics: Rc<Diagnostics<'l>>,
}

/// Without a handler, LLVM prints an error and ends the process.
struct Diagnostics<'l> {
    llvm: &'l Llvm,
    errors: RefCell<Vec<String>>,
    messages: RefCell<Vec<Message>>,
}

impl<'l> Context<'l> {
    pub(crate) fn new(llvm: &'l Llvm) -> Self {
        let diagnostics =
            Rc::new(Diagnostics { llvm, errors: RefCell::default(), messages: RefCell::default() });
        let address = Rc::as_ptr(&diagnostics).cast_mut().cast();
        let raw = call!(diagnostics, ContextCreate());
        match llvm.set_filtered_handler {
            // SAFETY: a C handle to a context is its address.
            Some(set_handler) => unsafe { set_handler(raw, keep, address, true) },
            None => call!(diagnostics, ContextSetDiagnosticHandler(raw, keep, address)),
        }
        Self { llvm, raw, diagnostics }
    }

    /// The warnings and remarks since the last call.
    pub(crate) fn take_messages(&self) -> Vec<Message> {
        self.diagnostics.messages.take()
    }

    /// The errors reported since the last call, if any.
    fn take_errors(&self) -> Option<String> {
        let errors = self.diagnostics.errors.take();
        (!errors.is_empty()).then(|| errors.join("; "))
    }
}

impl Drop for Context<'_> {
    fn drop(&mut self) {
        call!(self, ContextDispose(self.raw));
    }
}

unsafe extern "C" fn keep(diagnostic: Ref, diagnostics: Ref) {
    const ERROR: c_uint = 0;
    const WARNING: c_uint = 1;
    // SAFETY: this is the address that `Context::new` gave, and that context is still alive.
    let diagnostics = unsafe { &*diagnostics.cast::<Diagnostics>() };
    let text =
        || diagnostics.llvm.take_message(call!(diagnostics, GetDiagInfoDescription(diagnostic)));
    match call!(diagnostics, GetDiagInfoSeverity(diagnostic)) {
        ERROR => diagnostics.errors.borrow_mut().push(text()),
        WARNING => diagnostics.messages.borrow_mut().push(Message::Warning(text())),
        _ if diagnostics.llvm.wants_remarks => {
            diagnostics.messages.borrow_mut().push(Message::Remark(text()));
        }
        _ => {}
    }
}

/// Copies a string that LLVM returned. Null is the empty string.
fn text(string: *const c_char) -> String {
    if string.is_null() {
        return String::new();
    }
    // SAFETY: LLVM's strings without a length end with a zero.
    unsafe { CStr::from_ptr(string) }.to_string_lossy().trim_end().to_owned()
}

/// Copies bytes that LLVM returned with their length.
fn bytes(start: *const c_char, length: usize) -> Vec<u8> {
    if length == 0 {
        return Vec::new();
    }
    // SAFETY: LLVM has just said that this many bytes are there.
    unsafe { std::slice::from_raw_parts(start.cast(), length) }.to_vec()
}

/// A name for LLVM. No name that the transform uses holds a zero.
fn c_string(name: impl Into<Vec<u8>>) -> CString {
    CString::new(name).unwrap_or_default()
}

/// Walks one of LLVM's lists, to its end at null.
fn list(first: Ref, next: impl Fn(Ref) -> Ref) -> impl Iterator<Item = Ref> {
    let some = |raw: Ref| (!raw.is_null()).then_some(raw);
    std::iter::successors(some(first), move |&raw| some(next(raw)))
}
