//! LLVM value profiles.
