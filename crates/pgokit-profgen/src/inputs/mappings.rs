//! Where a binary was mapped, as far as the text of `perf script` tells.
//!
//! Its samples do not say which process they are from. So the mappings of all processes are kept
//! side by side, and where two overlap, the later one holds.

use std::collections::BTreeMap;
use std::ops::Range;

use pgokit_base::bytes::hex;
use pgokit_base::text::printable;
use pgokit_binary::Address;
use pgokit_perf::{Kernel, OUTSIDE, Target};

use super::script::Mapping;
use crate::Options;

#[derive(Clone, Copy)]
struct Window {
    end: u64,
    /// What is added to an address to get the link-time one.
    shift: u64,
    pid: i64,
}

pub(super) struct Mappings<'a> {
    binary: Target<'a>,
    kernel: Option<Kernel>,
    options: &'a Options,
    names: Vec<Vec<u8>>,
    /// Disjoint, by their starts.
    windows: BTreeMap<u64, Window>,
    /// Whether any process has mapped the binary.
    pub(super) is_named: bool,
    /// The build id of another file of its name.
    pub(super) other_build: Option<String>,
}

impl<'a> Mappings<'a> {
    pub(super) fn new(binary: Target<'a>, kernel: Option<Kernel>, options: &'a Options) -> Self {
        let paths = [Some(binary.path.to_owned()), binary.path.canonicalize().ok()];
        let names = paths.iter().flatten().filter_map(|path| path.file_name());
        let names = names.map(|name| name.as_encoded_bytes().to_vec()).collect();
        let windows = BTreeMap::new();
        Self { binary, kernel, options, names, windows, is_named: false, other_build: None }
    }

    pub(super) fn add(&mut self, mapping: &Mapping) {
        if let Some(kernel) = self.kernel {
            return self.add_kernel(kernel, mapping);
        }
        let &Mapping { pid, start, size, file_offset, .. } = mapping;
        let end = start.saturating_add(size);
        let is_binary = self.is_binary(mapping);
        self.is_named |= is_binary;
        if !is_binary || self.options.pid.is_some_and(|wanted| i64::from(wanted) != pid) {
            return self.unmap(start..end, |window| window.pid == pid);
        }
        for segment in self.binary.segments {
            let from = segment.file_offset.max(file_offset);
            let to = segment.file_offset.saturating_add(segment.size);
            let to = to.min(file_offset.saturating_add(end - start));
            if from < to {
                let range = start + (from - file_offset)..start + (to - file_offset);
                let linked = segment.address.0.wrapping_add(from - segment.file_offset);
                let window =
                    Window { end: range.end, shift: linked.wrapping_sub(range.start), pid };
                self.unmap(range.clone(), |_| true);
                self.windows.insert(range.start, window);
            }
        }
    }

    /// Every process has the kernel. In its mapping, the offset is the address of a symbol.
    fn add_kernel(&mut self, kernel: Kernel, mapping: &Mapping) {
        let Some(slide) = kernel.slide_by_mapping(mapping.path, mapping.file_offset) else {
            return;
        };
        // The text does not say which process a sample is from.
        if self.options.pid.is_some() || !self.is_wanted(mapping, true) {
            return;
        }
        self.is_named = true;
        self.windows.clear();
        for segment in self.binary.segments {
            let start = segment.address.0.wrapping_add(slide);
            let (end, shift) = (start.saturating_add(segment.size), slide.wrapping_neg());
            self.windows.insert(start, Window { end, shift, pid: mapping.pid });
        }
    }

    fn is_binary(&mut self, mapping: &Mapping) -> bool {
        let name = mapping.path.rsplit(|&byte| byte == b'/').next();
        let has_name = self.names.iter().any(|ours| Some(&ours[..]) == name);
        self.is_wanted(mapping, has_name)
    }

    fn is_wanted(&mut self, mapping: &Mapping, has_name: bool) -> bool {
        let Some((recorded, own)) = mapping.build_id.zip(self.binary.build_id) else {
            return has_name;
        };
        // perf keeps 20 bytes.
        if recorded == hex(&own[..own.len().min(20)]).as_bytes() {
            return true;
        } else if has_name && !self.options.ignore_build_id {
            self.other_build = Some(printable(recorded));
        }
        has_name && self.options.ignore_build_id
    }

    fn unmap(&mut self, range: Range<u64>, applies: impl Fn(&Window) -> bool) {
        let near = self.windows.range(..range.end).rev().take_while(|(_, it)| it.end > range.start);
        let hit: Vec<_> = near.filter(|(_, it)| applies(it)).map(|(&at, &it)| (at, it)).collect();
        for (start, window) in hit {
            self.windows.remove(&start);
            if start < range.start {
                self.windows.insert(start, Window { end: range.start, ..window });
            }
            if range.end < window.end {
                self.windows.insert(range.end, window);
            }
        }
    }

    /// The link-time address of an address. Until the binary is mapped, it is taken to be one.
    pub(super) fn locate(&self, address: u64) -> Address {
        if !self.is_named {
            let mut segments = self.binary.segments.iter();
            let is_code = segments.any(|it| address.wrapping_sub(it.address.0) < it.size);
            return if is_code { Address(address) } else { OUTSIDE };
        }
        let window = self.windows.range(..=address).next_back().filter(|(_, it)| address < it.end);
        window.map_or(OUTSIDE, |(_, window)| Address(address.wrapping_add(window.shift)))
    }
}
