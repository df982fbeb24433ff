//! The Linux kernel as the recorded binary.
//!
//! Every process shares the kernel, and no file is mapped for it. perf writes one record instead,
//! named `[kernel.kallsyms]_text`, with the address that this symbol had. All of the kernel's code
//! moves with it, so that address less the symbol's in vmlinux undoes KASLR.

use pgokit_binary::{Address, CodeSegment};

/// What perf calls the kernel. In its mapping, the name of a symbol follows.
pub(crate) const NAME: &[u8] = b"[kernel.kallsyms]";

/// The process id of the kernel's own records.
pub(crate) const PID: u32 = u32::MAX;

/// No program runs from here up, on x86-64 or AArch64.
pub(crate) const LOWEST_ADDRESS: u64 = 0xffff_0000_0000_0000;

/// The symbols that perf may give the kernel's place by.
const ANCHORS: [&str; 2] = ["_text", "_stext"];

/// Where vmlinux has the symbols that a recording places it by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Kernel {
    anchors: [Option<Address>; ANCHORS.len()],
}

impl Kernel {
    /// `None` unless the binary of these segments is linked at the kernel's addresses.
    pub fn detect(
        segments: &[CodeSegment],
        address_of_symbol: impl FnMut(&str) -> Option<Address>,
    ) -> Option<Self> {
        let is_kernel = segments.iter().any(|segment| segment.address.0 >= LOWEST_ADDRESS);
        is_kernel.then(|| Self { anchors: ANCHORS.map(address_of_symbol) })
    }

    /// How far the kernel was moved, if a mapping of this name and offset says so.
    pub fn slide_by_mapping(&self, name: &[u8], offset: u64) -> Option<u64> {
        self.slide(name.strip_prefix(NAME)?, offset)
    }

    /// The same, if `symbol` was at `address` and vmlinux has it too.
    pub(crate) fn slide(&self, symbol: &[u8], address: u64) -> Option<u64> {
        // To a user who may not see the kernel's addresses, they are all 0.
        let address = Some(address).filter(|&address| address >= LOWEST_ADDRESS)?;
        let index = ANCHORS.iter().position(|anchor| anchor.as_bytes() == symbol)?;
        Some(address.wrapping_sub(self.anchors[index]?.0))
    }
}

/// Whether an entry for the kernel's side of the table of build ids is the kernel's own. It has
/// the path of vmlinux if perf found that file. The others are modules and BPF programs.
pub(crate) fn is_image(path: &[u8]) -> bool {
    let name = path.rsplit(|&byte| byte == b'/').next().unwrap_or_default();
    let has = |part: &[u8]| memchr::memmem::find(name, part).is_some();
    path.starts_with(NAME) || !has(b".ko") && (name.len() < path.len() || has(b"vmlinux"))
}
