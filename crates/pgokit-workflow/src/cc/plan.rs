//! What clang prints for `-###`.

use std::ffi::OsString;

use pgokit_base::text::os_string;

use super::job::Job;

const VERSION_LABEL: &str = "clang version ";

/// How the lines that follow the version start.
const BANNER: [&str; 7] = [
    "Target: ",
    "Thread model: ",
    "InstalledDir: ",
    "Build config: ",
    "Configuration file: ",
    "System configuration file directory: ",
    "User configuration file directory: ",
];

#[derive(Default)]
pub(super) struct Plan {
    /// The driver's exit status. If it is not 0, the driver would have run nothing.
    pub(super) status: u8,
    /// The lines that a real run prints only under `-v`.
    pub(super) banner: Vec<u8>,
    /// The driver's own warnings and errors.
    pub(super) messages: Vec<u8>,
    pub(super) jobs: Vec<Job>,
}

impl Plan {
    /// Returns `None` if a job is cut short.
    pub(super) fn parse(mut text: &[u8], status: u8) -> Option<Self> {
        let mut plan = Self { status, ..Self::default() };
        while let Some(line) = text.split_inclusive(|&byte| byte == b'\n').next() {
            if line.starts_with(b" \"") {
                plan.jobs.push(take_job(&mut text)?);
                continue;
            }
            text = &text[line.len()..];
            let words = String::from_utf8_lossy(line);
            let is_version = plan.banner.is_empty() && words.contains(VERSION_LABEL);
            if is_version || BANNER.iter().any(|start| words.starts_with(start)) {
                plan.banner.extend(line);
            } else if words.trim() != "(in-process)" {
                plan.messages.extend(line);
            }
        }
        Some(plan)
    }

    pub(super) fn is_from_clang(&self) -> bool {
        String::from_utf8_lossy(&self.banner).contains(VERSION_LABEL)
    }

    /// The major, minor and patch numbers.
    pub(super) fn version(&self) -> Option<(u32, u32, u32)> {
        let banner = String::from_utf8_lossy(&self.banner);
        let mut numbers = banner.split_once(VERSION_LABEL)?.1.split(|c: char| !c.is_ascii_digit());
        let mut next = || numbers.next()?.parse().ok();
        Some((next()?, next()?, next()?))
    }

    /// The target's triple.
    pub(super) fn target(&self) -> String {
        let banner = String::from_utf8_lossy(&self.banner);
        banner.lines().find_map(|line| line.strip_prefix(BANNER[0])).unwrap_or_default().to_owned()
    }

    pub(super) fn supports_runtime(&self) -> bool {
        pgokit_instrument::runtime::supports(&self.target())
    }

    /// The jobs in which clang places counters.
    pub(super) fn compilations(&self) -> impl Iterator<Item = &Job> {
        self.jobs.iter().filter(|job| self.is_compilation(job))
    }

    /// Under `-save-temps`, one job writes bitcode with no passes run, and the next instruments it.
    pub(super) fn is_compilation(&self, job: &Job) -> bool {
        let feeds = |next: &Job| {
            !std::ptr::eq(job, next) && next.generates_code() && next.source() == job.output()
        };
        job.generates_code() && !(job.has("-disable-llvm-passes") && self.jobs.iter().any(feeds))
    }
}

/// Each word is quoted, with a backslash before `"`, `\` and `$`. A word may hold a line break.
fn take_job(text: &mut &[u8]) -> Option<Job> {
    let mut words: Vec<OsString> = Vec::new();
    while let Some(rest) = text.strip_prefix(b" \"") {
        let (mut bytes, mut word) = (rest.iter(), Vec::new());
        loop {
            match *bytes.next()? {
                b'"' => break,
                b'\\' => word.push(*bytes.next()?),
                byte => word.push(byte),
            }
        }
        words.push(os_string(&word));
        *text = bytes.as_slice();
    }
    *text = text.strip_prefix(b"\n")?;
    let mut words = words.into_iter();
    Some(Job { program: words.next()?.into(), arguments: words.collect() })
}

#[cfg(test)]
mod tests {
    use super::Plan;

    const JOB: &str = " \"/bin/clang\" \"-cc1\" \"-DA=\\\"\\$\\\\\n \\\"\" \"\"\n";

    #[test]
    fn banner_messages_and_jobs_are_told_apart() {
        let banner = "Debian clang version 19.1.7 (3)\nTarget: x86_64-pc-linux-gnu\n";
        let warning = "clang: warning: -lm: 'linker' input unused\n";
        let text = format!("{banner}{warning} (in-process)\n{JOB}");
        let plan = Plan::parse(text.as_bytes(), 0).unwrap();
        assert_eq!(plan.version(), Some((19, 1, 7)));
        assert_eq!(plan.banner, banner.as_bytes());
        assert_eq!(plan.messages, warning.as_bytes());
        assert_eq!(plan.jobs[0].arguments, ["-cc1", "-DA=\"$\\\n \"", ""]);
    }

    #[test]
    fn a_job_that_is_cut_short_is_no_plan() {
        for length in 2..JOB.len() {
            assert!(Plan::parse(&JOB.as_bytes()[..length], 0).is_none(), "{length}");
        }
    }
}
