//! Loading LLVM from several threads. This is a program of its own, since only the first load in
//! a process registers LLVM's targets.

mod setup;

use std::sync::Barrier;
use std::thread;

use pgokit_instrument::{Earlier, Job, Output, transform};

use setup::{ADAPTIVE, job, llvm};

const THREADS: usize = 8;

#[test]
#[ignore = "needs llvm-22"]
fn threads_that_load_llvm_at_once_all_get_the_same_working_library() {
    let job = Job { output: Output::Object, ..job(ADAPTIVE) };
    let start = Barrier::new(THREADS);
    let object = || {
        start.wait();
        let module = br#"target triple = "x86_64-unknown-linux-gnu""#;
        transform(&llvm(), &[module], &job, &Earlier::default()).expect("an object").bytes
    };
    let objects = thread::scope(|scope| {
        [(); THREADS].map(|()| scope.spawn(object)).map(|thread| thread.join().expect("a result"))
    });
    assert!(objects[0].starts_with(b"\x7fELF"));
    assert!(objects.iter().all(|object| *object == objects[0]));
}
