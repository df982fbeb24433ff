//! The processes of this machine. Without `/proc` none are found.

use std::fs;
use std::path::{Path, PathBuf};

pub(crate) struct Process {
    pub(crate) id: u32,
}

/// A process that has ended, or that is another user's, has none of the properties.
pub(crate) fn find(is_wanted: impl Fn(&Process) -> bool) -> Vec<Process> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    ids.map(|id| Process { id }).filter(is_wanted).collect()
}

impl Process {
    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(format!("/proc/{}/{name}", self.id)).unwrap_or_default()
    }

    /// Whether it started with this `NAME=VALUE` in its environment.
    pub(crate) fn has_setting(&self, setting: &str) -> bool {
        self.has_variable(|it| it == setting.as_bytes())
    }

    pub(super) fn has_variable(&self, is_wanted: impl Fn(&[u8]) -> bool) -> bool {
        self.read("environ").split(|&byte| byte == 0).any(is_wanted)
    }

    /// Whether its program is the file that is now at `place`, and not an earlier one.
    pub(crate) fn runs(&self, place: &Path) -> bool {
        fs::read_link(format!("/proc/{}/exe", self.id)).is_ok_and(|program| program == place)
    }

    pub(crate) fn maps_any(&self, places: &[PathBuf]) -> bool {
        let is_place = |line: &[u8]| {
            places.iter().any(|place| line.ends_with(place.as_os_str().as_encoded_bytes()))
        };
        !places.is_empty() && self.read("maps").split(|&byte| byte == b'\n').any(is_place)
    }

    pub(crate) fn parent(&self) -> Option<u32> {
        let status = String::from_utf8_lossy(&self.read("status")).into_owned();
        status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().parse().ok()
    }
}
