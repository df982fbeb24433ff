//! `--tune`.
