//! Whether Linux's out-of-memory killer has struck. Its signal looks like any other SIGKILL.

use std::fs;

/// The kernel's counts of its victims. Each is `None` where it keeps none.
#[derive(Clone, Copy)]
pub(super) struct Kills {
    machine: Option<u64>,
    /// In this process's control group, and those below it.
    group: Option<u64>,
}

/// Whose process was killed.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Victim {
    None,
    Ours,
    /// One in another control group, which the command may or may not have started.
    Unknown,
}

impl Kills {
    pub(super) fn now() -> Self {
        let groups = fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let group = groups.lines().find_map(|line| line.strip_prefix("0::"));
        Self {
            machine: count_in("/proc/vmstat"),
            group: group.and_then(|it| count_in(&format!("/sys/fs/cgroup{it}/memory.events"))),
        }
    }

    /// `was_killed` is whether the command that ran in between ended by SIGKILL.
    pub(super) fn since(self, earlier: Self, was_killed: bool) -> Victim {
        if self.group > earlier.group {
            Victim::Ours
        } else if self.machine <= earlier.machine {
            Victim::None
        } else if was_killed || self.group.is_none() {
            Victim::Ours
        } else {
            Victim::Unknown
        }
    }
}

fn count_in(path: &str) -> Option<u64> {
    let text = fs::read_to_string(path).ok()?;
    text.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}

#[cfg(test)]
mod tests {
    use super::{Kills, Victim};

    #[test]
    fn a_kill_is_ours_unless_the_control_group_shows_otherwise() {
        let kills = |machine, group| Kills { machine: Some(machine), group };
        for (before, after, was_killed, expected) in [
            (kills(3, Some(1)), kills(3, Some(1)), true, Victim::None),
            (kills(3, Some(1)), kills(4, Some(2)), false, Victim::Ours),
            (kills(3, Some(1)), kills(4, Some(1)), true, Victim::Ours),
            (kills(3, Some(1)), kills(4, Some(1)), false, Victim::Unknown),
            (kills(3, None), kills(4, None), false, Victim::Ours),
        ] {
            assert_eq!(after.since(before, was_killed), expected);
        }
    }
}
