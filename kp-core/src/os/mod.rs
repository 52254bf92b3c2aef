//! The calls into the C library and the processor. Nothing here prints.

pub(crate) mod barrier;
pub(crate) mod capture;
mod clock;
pub(crate) mod exceptions;
mod file;
mod floats;
pub(crate) mod guard;
pub(crate) mod heap;
pub(crate) mod lasting;
pub(crate) mod library;
pub(crate) mod mpi;
pub mod process;
mod shortcut;
pub(crate) mod signals;
pub(crate) mod slot;
pub(crate) mod stack;
pub mod streams;
pub(crate) mod threads;
pub(crate) mod unwind;
pub mod usage;
pub(crate) mod worker;

pub use clock::Clock;
pub use file::OwnFile;
pub use floats::with_default_floats;
pub use guard::{Errno, catch, is_forked_child, uncancelled};
pub use heap::may_grow;
pub use library::{
    Library, each_loaded, loader_counts, path_of, pin_this_library, this_library_path,
};
pub use signals::without_write_signals;
pub use threads::this_thread;
pub use unwind::build_id;
pub use worker::thread_id;

/// The lock-free parts take their atomics from here, so that a model checker can give them its own.
pub use std::sync::atomic;

/// A lock for hot paths that is seldom wanted by two threads. It costs one atomic operation where
/// a [`std::sync::Mutex`] costs two; a thread that must wait yields its core.
pub type BriefLock<T> = spin::mutex::SpinMutex<T, worker::GiveWay>;

/// Takes a lock even if a panic poisoned it: by then the tool that panicked is turned off.
pub fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
