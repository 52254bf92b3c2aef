//! One value for each thread, which a registry owns.
//!
//! Rust's thread-locals will not do: they are gone when an exit handler finalizes Kokkos, and in
//! a shared library each access is a call, which glibc before 2.39 makes slow once another library
//! with thread-locals is loaded. A thread key holds the value, and a table that is indexed by the
//! thread pointer is a shortcut to it.
#![allow(unsafe_code)]

use std::cell::{Cell, UnsafeCell};
use std::ffi::c_void;
use std::ptr::{from_ref, null, null_mut};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, compiler_fence};
use std::sync::{Mutex, OnceLock};

use super::guard::{self, Errno};
use super::lasting::lasting;
use super::lock;
use super::shortcut::{Owner, Shortcut};

pub trait Resident: Send + 'static {
    /// The thread is ending.
    fn leave(&mut self);
    /// A new thread takes over.
    fn reuse(&mut self);
    /// The value is never used again.
    fn panicked(&self);
}

/// What all registries of a library share, one after another.
pub struct Directory<T: 'static> {
    /// The first is for the first thread, which needs no arithmetic to find it. Any other thread
    /// has one that it may take; if that is taken, it uses the key.
    shortcuts: [Shortcut<Slot<T>>; 256],
    key: OnceLock<Option<libc::pthread_key_t>>,
}

impl<T: Resident> Directory<T> {
    pub const fn new() -> Self {
        let shortcuts = [const { Shortcut(AtomicPtr::new(null_mut())) }; 256];
        Directory { shortcuts, key: OnceLock::new() }
    }

    #[inline(always)]
    fn shortcuts_of(&self, thread: usize) -> [&Shortcut<Slot<T>>; 2] {
        [0, (thread as u32).wrapping_mul(0x9e37_79b9) >> 24].map(|at| &self.shortcuts[at as usize])
    }

    #[inline(always)]
    pub fn own_slot(&self) -> Option<&'static Slot<T>> {
        let thread = this_thread();
        let [first, own] = self.shortcuts_of(thread);
        first.find(thread).or_else(|| own.find(thread))
    }
}

/// Differs between threads that are alive, and is not 0.
#[inline(always)]
pub fn this_thread() -> usize {
    let pointer: usize;
    // SAFETY: each only reads where the processor's ABI keeps the thread pointer.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, fs:0", out(reg) pointer, options(nostack, readonly, preserves_flags));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mrs {}, tpidr_el0", out(reg) pointer, options(nostack, nomem, preserves_flags));
        #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
        {
            pointer = libc::pthread_self() as usize;
        }
    }
    pointer
}

/// The threads of one run.
pub struct Registry<T: 'static> {
    directory: &'static Directory<T>,
    key: libc::pthread_key_t,
    vacant: Mutex<Vec<&'static Slot<T>>>,
    occupied: AtomicUsize,
    closed: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Free,
    InHook,
    Broken,
}

#[repr(C)]
pub struct Slot<T: 'static> {
    owner: Owner,
    state: Cell<State>,
    errno: Cell<Errno>,
    value: UnsafeCell<T>,
    registry: &'static Registry<T>,
}

// SAFETY: other threads read only `owner`; the rest changes hands under a lock.
unsafe impl<T: Send> Sync for Slot<T> {}

impl<T> AsRef<Owner> for Slot<T> {
    #[inline(always)]
    fn as_ref(&self) -> &Owner {
        &self.owner
    }
}

impl<T: Resident> Registry<T> {
    /// `None` if the process has no thread keys left.
    pub fn new(directory: &'static Directory<T>) -> Option<Registry<T>> {
        let key = directory.key.get_or_init(|| {
            let mut key = 0;
            // SAFETY: the destructor only gets what `hold` stored, and the library is never unloaded.
            (unsafe { libc::pthread_key_create(&mut key, Some(Self::vacate)) } == 0).then_some(key)
        });
        let (vacant, occupied, closed) = Default::default();
        Some(Registry { directory, key: (*key)?, vacant, occupied, closed })
    }

    /// From now on [`Directory::own_slot`] finds none of these slots.
    pub fn close(&self) {
        Shortcut::close(&self.directory.shortcuts, &self.closed);
    }

    pub fn is_empty(&self) -> bool {
        self.occupied.load(SeqCst) == 0
    }

    pub fn own_slot(&self) -> Option<&'static Slot<T>> {
        // SAFETY: the key holds null or a lasting slot, which may be one of an earlier run.
        let slot = unsafe { libc::pthread_getspecific(self.key).cast::<Slot<T>>().as_ref() }?;
        std::ptr::eq(slot.registry, self).then_some(slot)
    }

    fn hold(&self, slot: Option<&'static Slot<T>>) {
        // SAFETY: the key is never deleted.
        unsafe { libc::pthread_setspecific(self.key, slot.map_or(null(), from_ref).cast()) };
    }

    /// Gives a slot to this thread, which has none.
    pub fn occupy(&'static self, make: impl FnOnce() -> T) {
        let (used, errno) = (lock(&self.vacant).pop(), Errno::of_this_thread());
        let slot = used.unwrap_or_else(|| {
            let (owner, state, value) = (Owner(0.into()), State::Free.into(), make().into());
            lasting(Box::new(Slot { owner, state, errno: errno.into(), value, registry: self }))
        });
        let thread = this_thread();
        slot.errno.set(errno);
        slot.owner.0.store(thread, Relaxed);
        self.hold(Some(slot));
        self.directory.shortcuts_of(thread).iter().any(|it| it.claim(slot, &self.closed));
        self.occupied.fetch_add(1, SeqCst);
        used.inspect(|slot| slot.enter(T::reuse));
    }

    unsafe extern "C" fn vacate(pointer: *mut c_void) {
        // SAFETY: the C library passes what `hold` stored.
        let slot = unsafe { &*pointer.cast::<Slot<T>>() };
        let registry = slot.registry;
        if guard::is_forked_child() || registry.closed.load(SeqCst) {
            return;
        }
        guard::isolated(|| {
            // The key is cleared by now; a hook that `leave` causes must find the slot in use.
            registry.hold(Some(slot));
            slot.enter(T::leave);
            let thread = slot.owner.0.swap(0, Relaxed);
            registry.directory.shortcuts_of(thread).iter().for_each(|it| it.release(slot));
            registry.hold(None);
            if slot.state() == State::Free {
                lock(&registry.vacant).push(slot);
            }
            registry.occupied.fetch_sub(1, SeqCst);
        });
    }
}

impl<T: Resident> Slot<T> {
    #[inline(always)]
    pub fn state(&self) -> State {
        self.state.get()
    }

    /// `None` unless the slot is free.
    #[inline(always)]
    pub fn peek<R>(&self, look: impl FnOnce(&T) -> R) -> Option<R> {
        // SAFETY: this thread owns the slot, and is not inside `enter`.
        (self.state() == State::Free).then(|| look(unsafe { &*self.value.get() }))
    }

    /// Runs `body` on the value, and keeps a panic and a change to `errno` from the host. Does
    /// nothing unless the slot is free.
    #[inline(always)]
    pub fn enter(&self, body: impl FnOnce(&mut T)) {
        if self.state() != State::Free {
            return;
        }
        self.state.set(State::InHook);
        // A signal handler may call a hook too.
        compiler_fence(SeqCst);
        self.errno.get().kept(
            #[inline(always)]
            || {
                let done = guard::catch(
                    #[inline(always)]
                    // SAFETY: this thread owns the slot, and `state` keeps the borrow unique.
                    || body(unsafe { &mut *self.value.get() }),
                );
                compiler_fence(SeqCst);
                if done.is_some() { self.state.set(State::Free) } else { self.break_off() }
            },
        );
    }

    #[cold]
    #[inline(never)]
    fn break_off(&self) {
        self.state.set(State::Broken);
        // SAFETY: the borrow has ended, and none follows.
        guard::isolated(|| unsafe { &*self.value.get() }.panicked());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Counts its panics.
    struct Value(&'static AtomicUsize);

    impl Resident for Value {
        fn leave(&mut self) {}
        fn reuse(&mut self) {}
        fn panicked(&self) {
            self.0.fetch_add(1, Relaxed);
        }
    }

    #[test]
    fn a_slot_is_not_entered_twice_nor_again_after_a_panic() {
        static DIRECTORY: Directory<Value> = Directory::new();
        static PANICS: AtomicUsize = AtomicUsize::new(0);
        lasting(Box::new(Registry::new(&DIRECTORY).unwrap())).occupy(|| Value(&PANICS));
        let (slot, mut entries) = (DIRECTORY.own_slot().unwrap(), 0);
        slot.enter(|_| {
            entries += 1;
            slot.enter(|_| entries += 10);
            panic!("in a hook");
        });
        slot.enter(|_| entries += 100);
        assert_eq!((entries, PANICS.load(Relaxed)), (1, 1));
    }
}
