//! The private exports through which the head starts our other libraries.
//!
//! They pass Rust values to each other, which is sound only if both hold the very same compiled
//! core. A type's id stands for the compiler, its options, and the version and features of every
//! crate below this one; the build script adds the sources and the flags.
#![allow(unsafe_code)]

use std::any::TypeId;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::chain::{Connector, Info, Ours, Start, Tool};
use crate::os::library::path_of;
use crate::os::{Library, guard};

pub const SYMBOL: &str = "kp_link_v1";

/// Only `fingerprint` may be read before it is found to equal ours.
#[repr(C)]
pub struct Entry {
    fingerprint: u64,
    pub(super) info: &'static Info,
    pub(super) start: fn(&Start) -> Option<&'static dyn Tool>,
}

fn fingerprint<T: 'static>() -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one((TypeId::of::<T>(), env!("KP_SOURCES")))
}

impl Entry {
    pub fn of<C: Connector>() -> Entry {
        let start = |start: &Start| {
            // Our thread and our exit handler need the code, even if Kokkos or Python unloads us.
            crate::os::library::pin_this_library();
            crate::os::heap::set_reserve_aside();
            Ours::<C>::start(start)
        };
        Entry { fingerprint: fingerprint::<Entry>(), info: &C::INFO, start }
    }

    /// `None` for a library that is not ours.
    pub(super) fn find(library: &Library) -> Option<Result<&'static Entry, &'static str>> {
        // SAFETY: every release of `export!` gives the symbol this signature.
        let entry = unsafe { library.symbol::<extern "C" fn() -> *const Entry>(SYMBOL) }?;
        // A third-party tool that links one of ours shows its export too.
        let init = library.address("kokkosp_init_library")?;
        let entry = (path_of(init) == path_of(entry as usize)).then(|| entry())?;
        // SAFETY: the library has given it as an entry.
        let same = unsafe { checked(entry) };
        Some(same.ok_or("it comes from another build of kp than the first library"))
    }
}

/// # Safety
/// `entry` lasts, and starts with the fingerprint that vouches for the rest.
unsafe fn checked<T>(entry: *const T) -> Option<&'static T> {
    // SAFETY: as the caller promises.
    unsafe { (*entry.cast::<u64>() == fingerprint::<T>()).then(|| &*entry) }
}

/// What an add-on exports: a library that is no tool, and that the head loads for one service.
/// `S` is the trait of that service.
#[repr(C)]
pub struct AddOn<S: ?Sized + 'static> {
    fingerprint: u64,
    service: &'static S,
}

impl<S: ?Sized> AddOn<S> {
    /// Sets up the library too, so it is called once.
    pub fn of(service: &'static S) -> Self {
        extern "C" fn in_child() {
            guard::mark_forked_child();
        }
        guard::install(in_child);
        AddOn { fingerprint: fingerprint::<Self>(), service }
    }

    pub(super) fn find(library: &Library) -> Result<&'static S, String> {
        // SAFETY: every release of `export_add_on!` gives the symbol this signature.
        let entry = unsafe {
            let export: Option<extern "C" fn() -> *const Self> = library.symbol("kp_add_on_v1");
            export.and_then(|export| checked(export()))
        };
        let foreign = "their library comes from another build of kp than the first library";
        entry.map(|entry| entry.service).ok_or(foreign.into())
    }
}

/// Makes this library an add-on, as in `export_add_on!(dyn DeviceSource, &SOURCE)`.
#[macro_export]
macro_rules! export_add_on {
    ($service:ty, $value:expr) => {
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        extern "C" fn kp_add_on_v1() -> *const $crate::kokkos::AddOn<$service> {
            static ENTRY: ::std::sync::OnceLock<$crate::kokkos::AddOn<$service>> =
                ::std::sync::OnceLock::new();
            ENTRY.get_or_init(|| $crate::kokkos::AddOn::<$service>::of($value))
        }
    };
}
