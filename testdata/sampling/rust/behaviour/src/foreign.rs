use std::ffi::{c_char, c_int, c_void, CString};
use std::sync::atomic::{AtomicU64, Ordering};

use crate::{step, sum};

extern "C" {
    static set_by_c_constructor: u64;
    fn apply(step: extern "C" fn(u64) -> u64, n: u64) -> u64;
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> Option<extern "C" fn(u64) -> u64>;
}

static CONSTRUCTED: AtomicU64 = AtomicU64::new(0);

#[used]
#[link_section = ".init_array"]
static CONSTRUCTOR: extern "C" fn() = {
    extern "C" fn construct() {
        if std::env::args().nth(1).as_deref() == Some("constructor") {
            CONSTRUCTED.store(sum(step), Ordering::Relaxed);
        }
    }
    construct
};

pub fn constructor() -> u64 {
    let value = CONSTRUCTED.load(Ordering::Relaxed);
    assert_ne!(value, 0);
    value
}

pub fn c() -> u64 {
    extern "C" fn callback(n: u64) -> u64 {
        step(n)
    }
    assert_eq!(unsafe { set_by_c_constructor }, 42);
    sum(|n| unsafe { apply(callback, n) })
}

pub fn load(path: &str) -> u64 {
    const RTLD_NOW: c_int = 2;
    let library = unsafe { dlopen(CString::new(path).unwrap().as_ptr(), RTLD_NOW) };
    assert!(!library.is_null(), "cannot load {path}");
    let entry = unsafe { dlsym(library, c"plugin_entry".as_ptr()) }.unwrap();
    let other = std::thread::spawn(move || sum(|n| entry(n + 1)));
    sum(|n| entry(n)).rotate_left(3) ^ other.join().unwrap()
}
