//! Has rustc write its remarks.
//!
//! rustc keeps no records of LTO, which by default also runs among the codegen units of one crate.
//! That stage inlines across the units, and is the only one to vectorise. So:
//!
//! - LLVM is made to print what it inlines there. Those lines have no counts, and only correct the
//!   records of the first stage.
//! - The loops come from a compilation without LTO, since a printed line names no function.
//!
//! The flags include unstable ones and line tables, so the product is only good for its remarks.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempDir;

use super::commands::{files_in, keep, read_llvm};
use super::{Decision, Site, bare, lacks_definition, llvm};
use crate::process::{self, joined};

const PRINT_INLINING: &str = "-Cllvm-args=-pass-remarks=^inline$ -pass-remarks-missed=^inline$";
/// Threads would mingle the printed lines. Releases of rustc have different names for this.
const ONE_THREAD: [&str; 2] = ["no-parallel-backend", "no-parallel-llvm"];

/// The remarks of one compilation.
pub(crate) struct Recorder<'a> {
    folder: &'a Path,
    records: TempDir,
    /// Those of the compilation without LTO, if there was one.
    loops: Option<Vec<Decision>>,
}

impl<'a> Recorder<'a> {
    /// Adds the flags to `command`. With LTO, this compiles the crate once.
    pub(crate) fn start(
        folder: &'a Path,
        has_lines: bool,
        has_lto: bool,
        command: &mut Command,
    ) -> io::Result<Self> {
        command.env("RUSTC_BOOTSTRAP", "1").args((!has_lines).then_some("-Cdebuginfo=1"));
        let passes = llvm::PASSES.into_iter().chain([llvm::SAMPLE_LOADER]);
        command.args(passes.map(|pass| format!("-Cremark={pass}")));
        let loops = has_lto.then(|| loops_without_lto(folder, command)).transpose()?;
        if has_lto {
            let help = process::output(copy_of(command).arg("-Zhelp"))?.stdout;
            let help = String::from_utf8_lossy(&help);
            let flag = ONE_THREAD.into_iter().find(|flag| help.contains(flag));
            command.arg(PRINT_INLINING).args(flag.map(|flag| format!("-Z{flag}")));
        }
        let records = tempfile::tempdir_in(folder)?;
        command.arg(joined("-Zremark-dir=", records.path()));
        Ok(Self { folder, records, loops })
    }

    /// Has `run` run the command, and give its standard error to the writer. All but the remarks
    /// goes on to `messages`.
    pub(crate) fn run<T>(
        self,
        messages: &mut dyn Write,
        run: impl FnOnce(&mut dyn Write) -> io::Result<T>,
    ) -> io::Result<T> {
        let mut sieve = Sieve { messages, line: Vec::new(), printed: Vec::new() };
        let outcome = run(&mut sieve)?;
        sieve.messages.write_all(&sieve.line)?;
        let mut decisions = read_llvm(files_in(self.records.path()));
        if let Some(loops) = self.loops {
            decisions.retain(|it| it.site.callee.is_some());
            decisions.extend(loops);
        }
        decisions.extend(sieve.printed);
        keep(self.folder, decisions);
        Ok(outcome)
    }
}

/// The real compilation replaces the outputs, and reports any error. The link may fail only here.
fn loops_without_lto(folder: &Path, command: &Command) -> io::Result<Vec<Decision>> {
    let (records, mut command) = (tempfile::tempdir_in(folder)?, copy_of(command));
    command.args(["-Clto=off", "-Clinker-plugin-lto=no"]);
    command.arg(joined("-Zremark-dir=", records.path()));
    process::status(command.stdout(Stdio::null()).stderr(Stdio::null()))?;
    let mut decisions = read_llvm(files_in(records.path()));
    decisions.retain(|it| it.site.callee.is_none());
    Ok(decisions)
}

fn copy_of(command: &Command) -> Command {
    let mut copy = Command::new(command.get_program());
    copy.args(command.get_args());
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => copy.env(name, value),
            None => copy.env_remove(name),
        };
    }
    copy
}

/// Takes the printed remarks out of rustc's messages.
struct Sieve<'a> {
    messages: &'a mut dyn Write,
    line: Vec<u8>,
    printed: Vec<Decision>,
}

impl Write for Sieve<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.line.extend(piece);
            if !piece.ends_with(b"\n") {
                continue;
            }
            match self.line.strip_prefix(b"remark: ") {
                Some(remark) => self.printed.extend(parse(&String::from_utf8_lossy(remark))),
                None => self.messages.write_all(&self.line)?,
            }
            self.line.clear();
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.messages.flush()
    }
}

/// Reads `a.rs:3:9: 'g' not inlined into 'f' because REASON`, or the like. Its count is 0.
fn parse(remark: &str) -> Option<Decision> {
    let (place, text) = remark.trim_end().split_once(": '")?;
    let [column, line, file] = Vec::from_iter(place.rsplitn(3, ':'))[..] else { return None };
    let [callee, verdict, caller, reason] = Vec::from_iter(text.splitn(4, '\''))[..] else {
        return None;
    };
    let reason = reason.trim_start_matches([':', ' ']).trim_start_matches("because ");
    let (line, column) = (line.parse().ok()?, column.parse().ok()?);
    Some(Decision {
        site: Site { file: file.into(), line, column, callee: Some(callee.into()) },
        function: caller.into(),
        count: 0,
        refusal: (verdict != " inlined into ").then(|| reason.into()),
    })
}

/// Corrects refusals by what LTO printed of the same calls, and drops all that was printed.
pub(super) fn correct(decisions: &mut Vec<Decision>) {
    // LTO may run in another crate's folder, where the file has another path.
    let call_of = |site: &Site| (site.line, site.column, site.callee.as_deref().map(bare));
    // Each call is there with its function, and without: LTO may have inlined that function too.
    let mut printed = HashMap::<_, Option<String>>::new();
    for Decision { site, function, refusal, .. } in decisions.extract_if(.., |it| it.count == 0) {
        for function in [Some(bare(&function)), None] {
            // Of several copies of a call, it is the hot ones that are inlined.
            let known = printed.entry((call_of(&site), function)).or_insert(refusal.clone());
            *known = known.take().and(refusal.clone());
        }
    }
    if printed.is_empty() {
        return;
    }
    let mut changed = HashSet::new();
    // A success is not kept as one, since no record follows the callee's own calls to the caller.
    decisions.retain_mut(|Decision { site, function, refusal, .. }| {
        let find = |function| printed.get(&(call_of(site), function));
        let last = find(Some(bare(function))).or_else(|| find(None));
        let Some((first, last)) = refusal.as_ref().zip(last) else { return true };
        if last.is_none() && lacks_definition(first) {
            changed.insert(bare(function));
        }
        refusal.clone_from(last);
        last.is_some()
    });
    // Without LTO, a loop may have had a call that it does not really have.
    decisions.retain(|it| {
        let blames_call = it.refusal.as_ref().is_some_and(|reason| reason.contains("call"));
        !(it.site.callee.is_none() && blames_call && changed.contains(&bare(&it.function)))
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn printed_lines_correct_the_records_and_messages_pass() {
        let text = "{\"artifact\":1}\nremark: b/a.rs:1:2: 'g' inlined into 'f.llvm.7' with (cost=5)\n\
            remark: a.rs:2:2: 'g' not inlined into 'f' because too costly\n\
            remark: a.rs:5:2: 'g' inlined into 'caller_of_f' with (cost=5)\n\
            remark: a.rs:9:2: 'cold' not inlined into 'f' because too costly\n";
        let mut messages = Vec::new();
        let mut sieve = Sieve { messages: &mut messages, line: Vec::new(), printed: Vec::new() };
        text.as_bytes().chunks(7).for_each(|piece| sieve.write_all(piece).unwrap());
        let recorded = |line, callee: Option<&str>, reason: &str| Decision {
            site: Site { file: "a.rs".into(), line, column: 2, callee: callee.map(Into::into) },
            function: "f".into(),
            count: 5,
            refusal: Some(reason.into()),
        };
        let mut decisions = sieve.printed;
        decisions
            .extend([1, 2, 5].map(|it| recorded(it, Some("g"), "its definition is unavailable")));
        decisions.extend([recorded(3, None, "a call"), recorded(4, None, "a dependence")]);
        correct(&mut decisions);
        let found =
            Vec::from_iter(decisions.iter().map(|it| (it.site.line, it.refusal.as_deref())));
        assert_eq!(found, [(2, Some("too costly")), (4, Some("a dependence"))]);
        assert_eq!(messages, b"{\"artifact\":1}\n");
    }
}
