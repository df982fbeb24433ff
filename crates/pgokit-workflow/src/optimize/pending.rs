//! What the builds with GCC and Cargo, and BOLT, do not provide yet.

use std::path::PathBuf;

use super::{Optimizer, work};
use crate::toolchain::Compilers;

pub(super) trait PendingCompilers {
    fn named(_: &str) -> Result<Compilers, pgokit_base::diagnostic::Message> {
        Err(pgokit_base::diagnostic::Message::new("--compiler is not ready", "set CC"))
    }
    fn others(&self) -> Vec<Compilers> {
        Vec::new()
    }
    fn is_gcc(&self) -> bool {
        false
    }
}
impl PendingCompilers for Compilers {}

pub(super) trait PendingOptimizer {
    fn merged_profile(&self) -> PathBuf;
}
impl PendingOptimizer for Optimizer {
    fn merged_profile(&self) -> PathBuf {
        self.work.path(work::MERGED)
    }
}
