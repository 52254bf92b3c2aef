//! The private export through which the head starts our other libraries.
//!
//! They pass Rust values to each other, which is sound only if both hold the very same compiled
//! core. A type's id stands for the compiler, its options, and the version and features of every
//! crate below this one; the build script adds the sources and the flags.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::chain::{Connector, Info, Ours, Start, Tool};
use crate::os::Library;
use crate::os::library::path_of;

pub const SYMBOL: &str = "kp_link_v1";

/// Only `fingerprint` may be read before it is found to equal ours.
#[repr(C)]
pub struct Entry {
    fingerprint: u64,
    pub(super) info: &'static Info,
    pub(super) start: fn(&Start) -> Option<&'static dyn Tool>,
}

fn fingerprint() -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one((TypeId::of::<Entry>(), env!("KP_SOURCES")))
}

impl Entry {
    pub fn of<C: Connector>() -> Entry {
        let start = |start: &Start| {
            // Our thread and our exit handler need the code, even if Kokkos or Python unloads us.
            crate::os::library::pin_this_library();
            Ours::<C>::start(start)
        };
        Entry { fingerprint: fingerprint(), info: &C::INFO, start }
    }

    /// `None` for a library that is not ours.
    pub(super) fn find(library: &Library) -> Option<Result<&'static Entry, &'static str>> {
        // SAFETY: every release of `export!` gives the symbol this signature.
        let entry = unsafe { library.symbol::<extern "C" fn() -> *const Entry>(SYMBOL) }?;
        // A third-party tool that links one of ours shows its export too.
        let init = library.address("kokkosp_init_library")?;
        let entry = (path_of(init) == path_of(entry as usize)).then(|| entry())?;
        // SAFETY: an entry lasts, and starts with the fingerprint that vouches for the rest.
        let same = unsafe { (*entry.cast::<u64>() == fingerprint()).then(|| &*entry) };
        Some(same.ok_or("it comes from another build of kp than the first library"))
    }
}
