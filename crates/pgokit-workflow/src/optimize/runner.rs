//! Runs the commands of one run, and tells the user what is happening.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};
use std::process::{self, Command, Stdio};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};
use std::{env, fs, thread};

use super::shell::Aliases;
use super::stage::Stage;
use super::timeline::Timeline;
use super::{Error, Event};
use crate::process::processes::{self, Process};
use crate::process::{Supervisor, terminate, watchdog};

/// How long a program has to end by itself, once the command that started it has.
const LINGER: Duration = Duration::from_secs(3);
/// How long it has to end when told to.
const SHUTDOWN: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(20);

/// Marks the processes of one run, however deep in a script they start.
const MARK_VARIABLE: &str = "PGOKIT_RUN";

pub(super) struct Runner {
    supervisor: Supervisor,
    pub(super) report: fn(Event),
    mark: String,
    warned: RefCell<Vec<String>>,
    pub(super) timeline: RefCell<Timeline>,
    pub(super) aliases: Aliases,
    /// When any command is ended, and fails with [`Error::OutOfTime`].
    pub(super) deadline: Option<Instant>,
}

pub(super) fn own_path() -> Result<PathBuf, Error> {
    env::current_exe().map_err(Error::file(Path::new("pgokit")))
}

/// A user's command. What it prints goes to standard error, which leaves the output to the summary.
pub(super) fn shell(text: &str, launcher: &[std::ffi::OsString]) -> Command {
    let mut words = launcher.iter().map(|word| word.as_os_str()).chain(["sh".as_ref()]);
    let mut command = Command::new(words.next().unwrap_or_default());
    command.args(words).args(["-c", "--", text]).stdout(io::stderr());
    // Only the first of several commands would get what a pipe holds.
    if !io::stdin().is_terminal() {
        command.stdin(Stdio::null());
    }
    command
}

/// Whether a user's command shows that it runs the program.
pub(super) fn names_program(command: &str) -> bool {
    command.contains("{bin}") || command.contains("PGOKIT_BIN")
}

/// The last line of a command's log, after a colon, or nothing.
pub(super) fn last_line(log: &Path) -> String {
    const LONGEST: usize = 300;
    let messages = fs::read(log).unwrap_or_default();
    let end = String::from_utf8_lossy(&messages[messages.len().saturating_sub(LONGEST)..]);
    end.lines().last().map(|line| format!(": {line}")).unwrap_or_default()
}

/// Whether a training command with this status has done its work. `timeout`, SIGHUP, SIGINT,
/// SIGKILL and SIGTERM are deliberate stops.
pub(super) fn has_trained(status: u8) -> bool {
    [0, 124, 129, 130, 137, 143].contains(&status)
}

impl Runner {
    pub(super) fn new(report: fn(Event)) -> Result<Self, Error> {
        let supervisor = Supervisor::new().map_err(|cause| {
            Error::new(format_args!("cannot catch signals: {cause}"), "raise the open-file limit")
        })?;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        let mark = format!("{}-{}", process::id(), now.as_nanos());
        Ok(Self {
            supervisor,
            report,
            mark,
            warned: RefCell::default(),
            timeline: RefCell::default(),
            aliases: Aliases::default(),
            deadline: None,
        })
    }

    pub(super) fn step(&self, text: impl Display) {
        self.timeline.borrow_mut().start(text.to_string());
        (self.report)(Event::Step(text.to_string()));
    }

    pub(super) fn note(&self, text: impl Display) {
        (self.report)(Event::Note(text.to_string()));
    }

    /// Each build and each timed run may find the same fault, which is reported once.
    pub(super) fn warn(&self, text: impl Display) {
        let (text, mut warned) = (text.to_string(), self.warned.borrow_mut());
        if !warned.contains(&text) {
            warned.push(text.clone());
            (self.report)(Event::Warning(text));
        }
    }

    pub(super) fn warnings(&self) -> Vec<String> {
        self.warned.borrow().clone()
    }

    pub(super) fn check_interrupt(&mut self) -> Result<(), Error> {
        if self.supervisor.interrupts() == 0 { Ok(()) } else { Err(Error::Interrupted(None)) }
    }

    /// Returns the command's status. After an interrupt, it stops all that the run has started.
    pub(super) fn run(&mut self, command: &mut Command) -> Result<u8, Error> {
        self.run_until(command, self.deadline, None)?.ok_or(Error::OutOfTime)
    }

    /// The same for a command that runs a stage. It is ended after `limit`, and then has no status.
    pub(super) fn run_within(
        &mut self,
        command: &mut Command,
        stage: &Stage,
        limit: Option<Duration>,
    ) -> Result<Option<u8>, Error> {
        let own = limit.map(|limit| Instant::now() + limit);
        let deadline = own.into_iter().chain(self.deadline).min();
        match self.run_until(command, deadline, Some(&stage.facts.places[0]))? {
            None if deadline != own => Err(Error::OutOfTime),
            status => Ok(status),
        }
    }

    fn run_until(
        &mut self,
        command: &mut Command,
        deadline: Option<Instant>,
        program: Option<&Path>,
    ) -> Result<Option<u8>, Error> {
        self.check_interrupt()?;
        if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Ok(None);
        }
        let setting = format!("{MARK_VARIABLE}={}", self.mark);
        let is_ours =
            |it: &Process| it.has_setting(&setting) || program.is_some_and(|place| it.runs(place));
        let mut run = || self.supervisor.run(command.env(MARK_VARIABLE, &self.mark));
        let (status, is_late) = match deadline {
            Some(deadline) => watchdog::until(deadline, &is_ours, run),
            None => (run(), false),
        };
        if self.supervisor.interrupts() > 0 {
            // A compiler that ran on would write its object after the tree has been tidied.
            let find = || processes::find(|process| process.has_setting(&setting));
            find().iter().for_each(|process| terminate(process.id));
            self.wait_until_gone(&find, SHUTDOWN);
            return Err(Error::Interrupted(None));
        }
        status.map(|status| (!is_late).then_some(status)).map_err(|cause| {
            let message = format!("cannot run {}: {cause}", command.get_program().display());
            Error::new(message, "check that it is installed and on PATH")
        })
    }

    /// Runs a command that must end with status 0. `what` is the subject of "failed".
    pub(super) fn succeed(
        &mut self,
        command: &mut Command,
        what: &str,
        hint: &str,
    ) -> Result<(), Error> {
        match self.run(command)? {
            0 => Ok(()),
            status => Err(Error::new(format!("{what} failed with status {status}"), hint)),
        }
    }

    /// A user's command that runs a stage's program, under `launcher` if that has any words.
    pub(super) fn workload(
        &mut self,
        text: &str,
        stage: &Stage,
        launcher: &[std::ffi::OsString],
    ) -> Result<Command, Error> {
        if let Some(step) = self.timeline.get_mut().current() {
            step.runs_program = true;
        }
        let path = self.aliases.plain(&stage.facts.invoked)?;
        let mut command = shell(&text.replace("{bin}", &path), launcher);
        command.env("PGOKIT_BIN", &stage.facts.invoked);
        Ok(command)
    }

    /// Waits for the processes that still run a stage's files, and stops those that stay.
    pub(super) fn stop_stragglers(&mut self, stage: &Stage) -> Result<(), Error> {
        let setting = format!("{MARK_VARIABLE}={}", self.mark);
        let places = &stage.facts.places;
        let counts_in =
            stage.facts.instrumentation.as_ref().map_or(&[][..], |it| &it.training_files);
        // A server that sets its title overwrites its environment, so the mark alone will not do.
        let is_program = |process: &Process| {
            process.runs(&places[0])
                || process.maps_any(counts_in)
                || process.has_setting(&setting) && process.maps_any(places)
        };
        let find = || processes::find(is_program);
        // A script in the background may be about to run the program.
        let is_training = !counts_in.is_empty();
        let find_any =
            || processes::find(|it| is_program(it) || is_training && it.has_setting(&setting));
        if self.wait_until_gone(&find_any, LINGER) || find().is_empty() {
            return self.check_interrupt();
        }
        self.note("the command has ended and the program still runs, so it is sent SIGTERM");
        // A server stops its own workers.
        let all = find();
        let is_leader = |process: &&Process| !all.iter().any(|it| Some(it.id) == process.parent());
        all.iter().filter(is_leader).for_each(|process| terminate(process.id));
        let leaders: Vec<_> = all.iter().filter(is_leader).map(|process| process.id).collect();
        let find_leaders = || find().into_iter().filter(|it| leaders.contains(&it.id)).collect();
        if self.wait_until_gone(&find_leaders, SHUTDOWN) && !self.wait_until_gone(&find, LINGER) {
            find().iter().for_each(|process| terminate(process.id));
            self.wait_until_gone(&find, SHUTDOWN);
        }
        self.check_interrupt()?;
        find().first().map_or(Ok(()), |process| {
            Err(Error::new(
                format!("process {} still runs the program, and ignores SIGTERM", process.id),
                "stop it, and make the command end the program before it ends itself",
            ))
        })
    }

    /// Gives up at the limit, or at a new interrupt.
    fn wait_until_gone(&mut self, find: &dyn Fn() -> Vec<Process>, limit: Duration) -> bool {
        let (start, interrupts) = (Instant::now(), self.supervisor.interrupts());
        while !find().is_empty() {
            if start.elapsed() > limit || self.supervisor.interrupts() > interrupts {
                return false;
            }
            thread::sleep(POLL);
        }
        true
    }
}
