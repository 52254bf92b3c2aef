//! What keeps our work from showing in the host: panics, `errno`, cancellation and forks.
#![allow(unsafe_code)]

use std::panic::{self, AssertUnwindSafe};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};

use super::{lock, stack, with_default_floats, without_write_signals};

static FORKED: AtomicBool = AtomicBool::new(false);
static LAST_PANIC: Mutex<String> = Mutex::new(String::new());

/// Sets up this library's copy of Rust's runtime: each library of a chain has its own.
pub fn install(in_child: extern "C" fn()) {
    panic::set_hook(Box::new(|panic| *lock(&LAST_PANIC) = panic.to_string().replace('\n', " ")));
    stack::prepare_to_measure();
    // SAFETY: the C library forgets the handler if this library is unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
}

pub fn mark_forked_child() {
    FORKED.store(true, Ordering::Relaxed);
}

/// The child of a running profile has the parent's buffers and locks but not its threads, so there
/// the tools are off.
#[inline]
pub fn is_forked_child() -> bool {
    FORKED.load(Ordering::Relaxed)
}

/// `None` after a panic.
#[inline(always)]
pub fn catch<R>(body: impl FnOnce() -> R) -> Option<R> {
    panic::catch_unwind(AssertUnwindSafe(body)).ok()
}

/// The place and the message.
pub fn last_panic() -> String {
    lock(&LAST_PANIC).clone()
}

/// Where this thread's `errno` is.
#[derive(Clone, Copy)]
pub struct Errno(*mut libc::c_int);

impl Errno {
    pub fn of_this_thread() -> Errno {
        // SAFETY: the call has no conditions.
        Errno(unsafe { libc::__errno_location() })
    }

    #[inline(always)]
    pub fn kept<R>(self, body: impl FnOnce() -> R) -> R {
        // SAFETY: the address is valid while the thread lives, and `Errno` cannot leave it.
        let before = unsafe { *self.0 };
        let result = body();
        // SAFETY: as above.
        unsafe { *self.0 = before };
        result
    }
}

/// Most system calls act on a pending `pthread_cancel`, by an unwinding that would abort in our
/// frames. In here it stays pending.
#[inline(always)]
pub fn uncancelled<R>(body: impl FnOnce() -> R) -> R {
    const DISABLE: libc::c_int = 1;
    unsafe extern "C" {
        safe fn pthread_setcancelstate(state: libc::c_int, before: &mut libc::c_int)
        -> libc::c_int;
    }
    struct Restore(libc::c_int);
    impl Drop for Restore {
        #[inline(always)]
        fn drop(&mut self) {
            pthread_setcancelstate(self.0, &mut 0);
        }
    }
    let mut before = Restore(DISABLE);
    pthread_setcancelstate(DISABLE, &mut before.0);
    body()
}

/// Every guard at once, for work that is not on a hot path. `None` after a panic.
pub fn isolated<R>(body: impl FnOnce() -> R) -> Option<R> {
    let caught = || catch(|| stack::with_room(body));
    Errno::of_this_thread().kept(|| with_default_floats(|| without_write_signals(caught)))
}
