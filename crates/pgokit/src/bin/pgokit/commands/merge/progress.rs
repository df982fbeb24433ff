//! A progress bar that appears on a terminal once a merge has taken a while.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressStyle};
use pgokit_base::diagnostic::Diagnostic;
use pgokit_base::inputs::Event;

use crate::output::diagnostics::Warnings;

const DELAY: Duration = Duration::from_millis(500);
const TEMPLATE: &str = "merging {wide_bar} {pos}/{len} files, {eta} left";

pub(super) struct Progress {
    /// When the bar is due; never, without a terminal.
    due: Option<Instant>,
    bar: Option<ProgressBar>,
    done: u64,
    total: u64,
}

impl Progress {
    pub(super) fn new(total: usize) -> Self {
        let due = io::stderr().is_terminal().then(|| Instant::now() + DELAY);
        Self { due, bar: None, done: 0, total: total as u64 }
    }

    /// Moves the bar on, or prints a warning.
    pub(super) fn follow(&mut self, event: Event<impl Diagnostic>, warnings: &mut Warnings) {
        match event {
            Event::InputDone => self.advance(),
            Event::Warning(warning) => self.pause(|| warnings.print(&warning)),
        }
    }

    fn advance(&mut self) {
        self.done += 1;
        if self.due.take_if(|due| *due <= Instant::now()).is_some() {
            let style =
                ProgressStyle::with_template(TEMPLATE).unwrap_or(ProgressStyle::default_bar());
            self.bar =
                Some(ProgressBar::new(self.total).with_style(style).with_position(self.done));
            self.bar.iter().for_each(ProgressBar::reset_eta);
        }
        if let Some(bar) = &self.bar {
            bar.set_position(self.done);
        }
    }

    /// Lets `print` write to the terminal without mixing with the bar.
    fn pause(&self, print: impl FnOnce()) {
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
    }
}
