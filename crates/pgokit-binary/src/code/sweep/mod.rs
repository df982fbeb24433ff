//! Instructions as a disassembler finds them, from each symbol to the next.
