//! A place where a thread finds its slot with two loads.
//!
//! Any thread may overwrite a shortcut at any time. That does no harm, as a thread takes only a
//! slot that names it as the owner, and only a slot's owner ever writes that name.
#![allow(unsafe_code)]

use std::ptr::{from_ref, null_mut};

use crate::os::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use crate::os::atomic::{AtomicBool, AtomicPtr, AtomicUsize, fence};

/// On a cache line of its own, as other threads read it.
#[repr(align(128))]
pub struct Owner(pub AtomicUsize);

/// Null, or a slot that lasts.
pub struct Shortcut<S>(pub(super) AtomicPtr<S>);

impl<S: AsRef<Owner> + Sync + 'static> Shortcut<S> {
    #[inline(always)]
    pub fn find(&self, thread: usize) -> Option<&'static S> {
        // SAFETY: only `claim` stores an address, and that of a slot that lasts.
        let slot = unsafe { self.0.load(Acquire).as_ref() }?;
        (slot.as_ref().0.load(Relaxed) == thread).then_some(slot)
    }

    /// Returns whether the shortcut was free. It does not stay taken once `closed` is set.
    pub fn claim(&self, slot: &'static S, closed: &AtomicBool) -> bool {
        let was_free = self.replace(null_mut(), from_ref(slot).cast_mut());
        fence(SeqCst);
        if closed.load(Relaxed) {
            self.release(slot);
        }
        was_free
    }

    pub fn release(&self, slot: &S) {
        self.replace(from_ref(slot).cast_mut(), null_mut());
    }

    /// Sets `closed`, and leaves each of `shortcuts` free.
    pub fn close(shortcuts: &[Self], closed: &AtomicBool) {
        closed.store(true, Relaxed);
        fence(SeqCst);
        shortcuts.iter().for_each(|shortcut| _ = shortcut.0.swap(null_mut(), SeqCst));
    }

    fn replace(&self, old: *mut S, new: *mut S) -> bool {
        self.0.compare_exchange(old, new, SeqCst, Relaxed).is_ok()
    }
}
