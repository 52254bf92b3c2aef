//! C's `stdout`, which the program prints through too.
#![allow(unsafe_code)]

use std::ffi::{c_int, c_void};
use std::io;

use libc::FILE;

unsafe extern "C" {
    static mut stdout: *mut FILE;
    fn ftrylockfile(stream: *mut FILE) -> c_int;
    fn funlockfile(stream: *mut FILE);
    fn fwrite_unlocked(data: *const c_void, size: usize, count: usize, stream: *mut FILE) -> usize;
    fn fflush_unlocked(stream: *mut FILE) -> c_int;
    fn fwide(stream: *mut FILE, mode: c_int) -> c_int;
    fn __fpending(stream: *mut FILE) -> usize;
    fn __fbufsize(stream: *mut FILE) -> usize;
}

/// The least that a buffer will hold once the first use has made it.
const FIRST_BUFFER_BYTES: usize = 512;

/// The stream, while this thread holds its lock.
pub struct Locked(*mut FILE);

impl Locked {
    #[inline]
    pub fn try_new() -> Option<Locked> {
        // SAFETY: the C library keeps `stdout` valid, also once it is closed.
        unsafe { (ftrylockfile(stdout) == 0).then(|| Locked(stdout)) }
    }

    #[inline]
    pub fn pending_bytes(&self) -> usize {
        // SAFETY: the stream is valid and locked.
        unsafe { __fpending(self.0) }
    }

    /// Adds `bytes` to the buffer if they fit: it must not write a part of them.
    #[inline]
    pub fn append(&self, bytes: &[u8]) -> bool {
        // SAFETY: the stream is valid and locked, and `bytes` has the stated length.
        unsafe {
            let size = match __fbufsize(self.0) {
                0 => FIRST_BUFFER_BYTES,
                size => size,
            };
            self.pending_bytes() + bytes.len() < size
                && fwide(self.0, 0) <= 0
                && fwrite_unlocked(bytes.as_ptr().cast(), bytes.len(), 1, self.0) == 1
        }
    }

    #[inline]
    pub fn flush(&self) -> io::Result<()> {
        // SAFETY: the stream is valid and locked.
        match unsafe { fflush_unlocked(self.0) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Programs check the stream's error flag as they exit.
    pub fn forget_error(&self) {
        // SAFETY: the stream is valid, and its lock can be taken twice.
        unsafe { libc::clearerr(self.0) };
    }
}

impl Drop for Locked {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this thread locked the stream.
        unsafe { funlockfile(self.0) };
    }
}

/// Whether stdout is a file with no limit on its size, so that no write can raise a signal.
pub fn is_plain_file() -> bool {
    // SAFETY: all zeros is a valid `stat`, and the call only fills it in.
    unsafe {
        let mut status = std::mem::zeroed();
        libc::fstat(libc::STDOUT_FILENO, &mut status) == 0
            && status.st_mode & libc::S_IFMT == libc::S_IFREG
            && !kp_core::os::process::limits_file_size()
    }
}

pub fn before_each_fork(handler: extern "C" fn()) {
    // SAFETY: the library is never unloaded.
    unsafe { libc::pthread_atfork(Some(handler), None, None) };
}
