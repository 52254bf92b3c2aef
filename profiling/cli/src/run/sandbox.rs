//! What a seccomp filter, which the program inherits from `kp`, would do to it.

#![allow(unsafe_code)]

use nix::sys::prctl::set_dumpable;
use nix::sys::wait::{WaitStatus, waitpid};
use nix::unistd::{ForkResult, fork};

/// Containers only refuse `perf_event_open`, but a service manager's filter may kill for it. A child
/// finds out.
pub fn kills_for_perf_events() -> bool {
    // SAFETY: this request takes no pointer.
    if unsafe { libc::prctl(libc::PR_GET_SECCOMP) } <= 0 {
        return false;
    }
    // SAFETY: the child makes only system calls.
    match unsafe { fork() } {
        Ok(ForkResult::Child) => {
            let _ = set_dumpable(false);
            // SAFETY: a null description is refused with an error.
            unsafe { libc::syscall(libc::SYS_perf_event_open, 0usize, 0, -1, -1, 0usize) };
            // SAFETY: ends the child without the parent's exit handlers.
            unsafe { libc::_exit(0) }
        }
        Ok(ForkResult::Parent { child }) => {
            matches!(waitpid(child, None), Ok(WaitStatus::Signaled(..)))
        }
        Err(_) => false,
    }
}
