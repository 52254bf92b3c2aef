//! Keeps our writes and our thread away from the host's signals.
#![allow(unsafe_code)]

use nix::sys::signal::{SigSet, SigmaskHow, Signal};

use super::uncancelled;

/// `body` gets the mask from before.
pub(super) fn with_blocked<R>(signals: SigSet, body: impl FnOnce(&SigSet) -> R) -> R {
    struct Restore(SigSet);
    impl Drop for Restore {
        fn drop(&mut self) {
            let _ = self.0.thread_set_mask();
        }
    }
    let before = Restore(signals.thread_swap_mask(SigmaskHow::SIG_BLOCK).unwrap_or(signals));
    uncancelled(|| body(&before.0))
}

/// A write to a closed pipe, or past the limit on file size, fails in here and kills no one.
pub fn without_write_signals<R>(body: impl FnOnce() -> R) -> R {
    const SIGNALS: [Signal; 2] = [Signal::SIGPIPE, Signal::SIGXFSZ];
    with_blocked(SigSet::from_iter(SIGNALS), |before| {
        let result = body();
        // A signal that was blocked already is the host's, or an outer call's, to take.
        let ours = SigSet::from_iter(SIGNALS.into_iter().filter(|&it| !before.contains(it)));
        let at_once = libc::timespec { tv_sec: 0, tv_nsec: 0 };
        // SAFETY: with a zero timeout the call only takes what is pending.
        while unsafe { libc::sigtimedwait(ours.as_ref(), std::ptr::null_mut(), &at_once) } > 0 {}
        result
    })
}
