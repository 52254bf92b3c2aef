//! What a seccomp filter, which the program inherits from `kp`, would do to it.

#![allow(unsafe_code)]

use std::io::{Read, Write, pipe};

use nix::sys::prctl::set_dumpable;
use nix::unistd::{ForkResult, fork};

/// Containers only refuse `perf_event_open`, but a service manager's filter may kill for it. A child
/// finds out, and tells through a pipe, as its status is lost where SIGCHLD is ignored.
pub fn kills_for_perf_events() -> bool {
    // SAFETY: this request takes no pointer.
    if unsafe { libc::prctl(libc::PR_GET_SECCOMP) } <= 0 {
        return false;
    }
    let Ok((mut answer, mut survived)) = pipe() else { return false };
    // SAFETY: the child makes only system calls.
    match unsafe { fork() } {
        Ok(ForkResult::Child) => {
            let _ = set_dumpable(false);
            // SAFETY: a null description is refused with an error.
            unsafe { libc::syscall(libc::SYS_perf_event_open, 0usize, 0, -1, -1, 0usize) };
            let _ = survived.write_all(b"!");
            // SAFETY: ends the child without the parent's exit handlers.
            unsafe { libc::_exit(0) }
        }
        Ok(ForkResult::Parent { child }) => {
            drop(survived);
            let is_dead = answer.read_exact(&mut [0]).is_err();
            let _ = nix::sys::wait::waitpid(child, None);
            is_dead
        }
        Err(_) => false,
    }
}
