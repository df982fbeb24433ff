//! The log that `PGOKIT_LOG` asks for.

use std::io::Write;
use std::{env, process};

use env_logger::{Builder, Target};
use pgokit_base::phase::Phase;
use pgokit_base::text::printable;
use pgokit_workflow::process::shared_log_stream;

/// Starts the log, if it is wanted, and the phase that is the whole process.
///
/// # Safety
///
/// The process must have no other thread yet.
pub(crate) unsafe fn start() -> Option<Phase> {
    let filter = env::var("PGOKIT_LOG").ok().filter(|filter| !filter.is_empty())?;
    let mut builder = Builder::new();
    builder.parse_filters(&filter).format(|out, record| {
        let message = printable(record.args().to_string().as_bytes());
        writeln!(out, "pgokit[{}]: {message}", process::id())
    });
    // SAFETY: the caller has only this thread, and calls this once.
    if let Some(stream) = unsafe { shared_log_stream() } {
        builder.target(Target::Pipe(Box::new(stream)));
    }
    builder.try_init().ok()?;
    log::debug!("started as {:?}", Vec::from_iter(env::args_os()));
    Some(Phase::start("the whole command"))
}
