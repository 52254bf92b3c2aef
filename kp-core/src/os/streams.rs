//! The host's standard streams.
#![allow(unsafe_code)]

use std::ffi::c_int;
use std::io::{self, Write};
use std::os::fd::RawFd;

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    fn ftrylockfile(stream: *mut libc::FILE) -> c_int;
    fn funlockfile(stream: *mut libc::FILE);
}

/// Sends out what the program has printed, so that our text comes after it. A thread that holds
/// the stream may be waiting for us, so this does not wait for that thread.
pub fn flush_c_stdout() {
    // SAFETY: the C library keeps `stdout` valid, also once it is closed.
    unsafe {
        if ftrylockfile(stdout) == 0 {
            libc::fflush(stdout);
            funlockfile(stdout);
        }
    }
}

/// A descriptor of the host's, written with no buffer and no lock.
#[derive(Clone, Copy)]
pub struct Descriptor(RawFd);

impl Descriptor {
    pub const STDOUT: Descriptor = Descriptor(libc::STDOUT_FILENO);
    pub const STDERR: Descriptor = Descriptor(libc::STDERR_FILENO);

    /// Whether it is a file with no limit on its size, so that no write can raise a signal.
    pub fn is_plain_file(self) -> bool {
        // SAFETY: all zeros is a valid `stat`, and the call only fills it in.
        let mode = unsafe {
            let mut status = std::mem::zeroed();
            libc::fstat(self.0, &mut status);
            status.st_mode
        };
        mode & libc::S_IFMT == libc::S_IFREG && !super::process::limits_file_size()
    }
}

impl Write for Descriptor {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        loop {
            // SAFETY: the buffer has the stated length.
            let written = unsafe { libc::write(self.0, bytes.as_ptr().cast(), bytes.len()) };
            match usize::try_from(written).map_err(|_| io::Error::last_os_error()) {
                // Launchers often leave the stream non-blocking.
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => {
                    let mut wanted = libc::pollfd { fd: self.0, events: libc::POLLOUT, revents: 0 };
                    // SAFETY: there is one entry.
                    unsafe { libc::poll(&mut wanted, 1, -1) };
                }
                result => return result,
            }
        }
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
