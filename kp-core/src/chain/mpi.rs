//! Between the head of a chain and the library that sees the program's MPI calls.

use crate::event::MpiCall;
use crate::output::Run;

/// No method panics.
pub trait MpiSource: Sync {
    /// From now on it calls `hooks` around each MPI call.
    fn attach(&self, run: &'static Run, hooks: MpiHooks);
    /// Looks for modules that were loaded since. It may wait for the loader, so hold no lock.
    fn refresh(&self);
}

/// Both are safe at any time, on any thread.
#[derive(Clone, Copy)]
pub struct MpiHooks {
    /// Sets the id, which the caller keeps in its frame as Kokkos does a kernel's. It stays 0 for
    /// a call that is not timed.
    pub begin: fn(&'static MpiCall, &mut u64),
    pub end: fn(u64),
}
