//! The library and the job that the tests start from.

use pgokit_instrument::{Job, Llvm, OptLevel, Output, Sampling, Tuning};

pub(crate) const ADAPTIVE: Sampling = Sampling::Adaptive { seed: None };

pub(crate) fn llvm() -> Llvm {
    Llvm::load("libLLVM.so.22.1".as_ref()).expect("LLVM 22")
}

pub(crate) fn job(sampling: Sampling) -> Job {
    let level = OptLevel::O0;
    let tuning =
        Tuning { level, vectorize_loops: false, vectorize_slp: false, unroll_loops: false };
    Job { sampling, atomic: false, tuning, strip_debug_info: false, output: Output::Bitcode }
}
