//! Whether any process can still write to a file.

use std::io;
use std::path::Path;

/// Asks for a read lease, which Linux grants only if no process has the file open or mapped for
/// writing. That covers other users and containers, but it takes the file's owner or `CAP_LEASE`.
#[cfg(target_os = "linux")]
pub(super) fn is_held(path: &Path) -> io::Result<bool> {
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;

    /// Missing from the libc crate. It is the same on every architecture that Rust supports.
    const F_SETSIG: libc::c_int = 10;
    /// The magic numbers of NFS, SMB, SMB2, CIFS, FUSE, 9P, Ceph, Lustre, GPFS and AFS.
    const REMOTE: [u32; 10] = [
        0x6969,
        0x517b,
        0xfe53_4d42,
        0xff53_4d42,
        0x6573_5546,
        0x0102_1997,
        0x00c3_6400,
        0x0bd0_0bd0,
        0x4750_4653,
        0x5346_414f,
    ];

    let file = std::fs::File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path)?;
    // SAFETY: all zeros is a valid statfs, which the call only fills.
    let is_remote = unsafe {
        let mut system: libc::statfs = std::mem::zeroed();
        libc::fstatfs(file.as_raw_fd(), &raw mut system) == 0
            && REMOTE.contains(&(system.f_type as u32))
    };
    if is_remote {
        return Err(io::Error::other("writers on other machines cannot be seen"));
    }
    // SAFETY: the descriptor is open, and these commands take no pointers.
    let control = |command, value: libc::c_int| match unsafe {
        libc::fcntl(file.as_raw_fd(), command, value)
    } {
        -1 => Err(io::Error::last_os_error()),
        _ => Ok(()),
    };
    // A writer that comes during the lease raises a signal. The usual one would end this process.
    control(F_SETSIG, libc::SIGURG)?;
    match control(libc::F_SETLEASE, libc::F_RDLCK) {
        // Closing would not end the lease if a child that is being started shares the descriptor.
        Ok(()) => control(libc::F_SETLEASE, libc::F_UNLCK).map(|()| false),
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(true),
        Err(error) => Err(error),
    }
}

#[cfg(not(target_os = "linux"))]
pub(super) fn is_held(_: &Path) -> io::Result<bool> {
    Err(io::Error::other("only Linux says who has a file open"))
}
