//! Sample profiles (AutoFDO and CSSPGO) from what Linux perf recorded.
