//! Loading LLVM from several threads. This is a program of its own, since only the first load in
//! a process registers LLVM's targets.

use std::sync::Barrier;
use std::thread;

use pgokit_sampling::{Job, Llvm, OptLevel, Output, Sampling, Tuning, transform};

const THREADS: usize = 8;

#[test]
#[ignore = "needs llvm-22"]
fn threads_that_load_llvm_at_once_all_get_the_same_working_library() {
    let level = OptLevel::O0;
    let tuning =
        Tuning { level, vectorize_loops: false, vectorize_slp: false, unroll_loops: false };
    let (sampling, output) = (Sampling::Adaptive { seed: None }, Output::ExecutableObject);
    let job = Job { sampling, atomic: false, static_tls: false, tuning, output };

    let start = Barrier::new(THREADS);
    let object = || {
        start.wait();
        let llvm = Llvm::load("libLLVM.so.22.1".as_ref()).expect("LLVM 22");
        let module = br#"target triple = "x86_64-unknown-linux-gnu""#;
        transform(&llvm, &[module], &job).expect("an object")
    };
    let objects = thread::scope(|scope| {
        [(); THREADS].map(|()| scope.spawn(object)).map(|thread| thread.join().expect("a result"))
    });
    assert!(objects[0].starts_with(b"\x7fELF"));
    assert!(objects.iter().all(|object| *object == objects[0]));
}
