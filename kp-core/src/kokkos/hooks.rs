//! The `kokkosp_*` hooks, declared once, and the two things made from that list: a library's
//! exports, and the table through which a third-party tool is called.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::ptr::null_mut;

use crate::os::Library;
use crate::os::lasting::lasting;

pub type DeviceInfo = c_void;
pub type FenceFunction = unsafe extern "C-unwind" fn(u32);

#[repr(C)]
pub struct Settings {
    pub requires_global_fencing: bool,
    pub reserved: [bool; 255],
}

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Interface {
    pub fence: Option<FenceFunction>,
    pub reserved: [usize; 31],
}

/// Calls `$then! { $head; hook(argument: type, ...); ... }`. The tuning hooks are left out
/// because their presence changes what Kokkos does.
#[doc(hidden)]
#[macro_export]
macro_rules! with_hooks {
    ($($then:ident)::+, $head:ident) => { $($then)::+! { $head;
        init_library(load_seq: i32, version: u64, count: u32, devices: *mut $crate::kokkos::DeviceInfo);
        finalize_library();
        request_tool_settings(count: u32, settings: *mut $crate::kokkos::Settings);
        provide_tool_programming_interface(count: u32, interface: $crate::kokkos::Interface);
        parse_args(count: i32, words: *mut *mut std::ffi::c_char);
        print_help(program: *mut std::ffi::c_char);
        begin_parallel_for(label: *const std::ffi::c_char, device: u32, id: *mut u64);
        begin_parallel_reduce(label: *const std::ffi::c_char, device: u32, id: *mut u64);
        begin_parallel_scan(label: *const std::ffi::c_char, device: u32, id: *mut u64);
        begin_single(label: *const std::ffi::c_char, device: u32, id: *mut u64);
        begin_fence(label: *const std::ffi::c_char, device: u32, id: *mut u64);
        end_parallel_for(id: u64);
        end_parallel_reduce(id: u64);
        end_parallel_scan(id: u64);
        end_single(id: u64);
        end_fence(id: u64);
        push_profile_region(label: *const std::ffi::c_char);
        pop_profile_region();
        allocate_data(space: $crate::Space, label: *const std::ffi::c_char, at: usize, bytes: u64);
        deallocate_data(space: $crate::Space, label: *const std::ffi::c_char, at: usize, bytes: u64);
        begin_deep_copy(
            to_space: $crate::Space, to_label: *const std::ffi::c_char, to: usize,
            from_space: $crate::Space, from_label: *const std::ffi::c_char, from: usize,
            bytes: u64
        );
        end_deep_copy();
        create_profile_section(label: *const std::ffi::c_char, id: *mut u32);
        start_profile_section(id: u32);
        stop_profile_section(id: u32);
        destroy_profile_section(id: u32);
        profile_event(label: *const std::ffi::c_char);
        dual_view_sync(label: *const std::ffi::c_char, at: usize, on_device: bool);
        dual_view_modify(label: *const std::ffi::c_char, at: usize, on_device: bool);
        declare_metadata(key: *const std::ffi::c_char, value: *const std::ffi::c_char);
    } };
}

#[doc(hidden)]
#[macro_export]
macro_rules! export_hooks {
    ($head:ident; $($hook:ident($($argument:ident: $type:ty),*);)*) => { $(
        #[unsafe(export_name = concat!("kokkosp_", stringify!($hook)))]
        unsafe extern "C-unwind" fn $hook($($argument: $type),*) {
            // SAFETY: the caller keeps Kokkos's side of the interface.
            unsafe { $head::$hook($($argument),*) }
        }
    )* };
}

/// Makes this crate a Kokkos tool library that runs the given [`crate::Connector`].
#[macro_export]
macro_rules! export {
    ($connector:ty) => {
        #[allow(unsafe_code)]
        const _: () = {
            use $crate::export_hooks;
            use $crate::kokkos::{Entry, head};

            $crate::with_hooks!(export_hooks, head);

            #[unsafe(export_name = "kp_link_v1")]
            extern "C" fn link_entry() -> &'static Entry {
                head::entry(Entry::of::<$connector>)
            }

            #[unsafe(no_mangle)]
            extern "C" fn kp_driver_join() {
                head::driver::join();
            }

            #[unsafe(no_mangle)]
            extern "C" fn kp_driver_leave() {
                head::driver::leave();
            }

            #[unsafe(no_mangle)]
            unsafe extern "C" fn kp_driver_push(label: *const ::std::ffi::c_char) -> usize {
                // SAFETY: the caller passes a C string.
                unsafe { head::driver::push(label) }
            }

            #[unsafe(no_mangle)]
            extern "C" fn kp_driver_pop(run: usize) {
                head::driver::pop(run);
            }

            #[used]
            #[unsafe(link_section = ".init_array")]
            static ON_LOAD: extern "C" fn() = {
                extern "C" fn on_load() {
                    head::entry(Entry::of::<$connector>);
                }
                on_load
            };

            // Unlike a handler from `atexit`, this runs after the program's own, which may finalize.
            #[used]
            #[unsafe(link_section = ".fini_array")]
            static AT_EXIT: extern "C" fn() = head::at_exit;
        };
    };
}

macro_rules! hook_table {
    ($name:ident; $($hook:ident($($argument:ident: $type:ty),*);)*) => {
        /// The hooks of a third-party tool. Calling one that it lacks does nothing.
        pub struct $name {
            $(pub(crate) $hook: Option<unsafe extern "C-unwind" fn($($type),*)>,)*
        }

        #[allow(clippy::too_many_arguments)]
        impl $name {
            pub fn of(library: &Library) -> $name {
                // SAFETY: a symbol with one of these names has this signature.
                unsafe { $name { $($hook: library.symbol(concat!("kokkosp_", stringify!($hook))),)* } }
            }

            pub fn is_empty(&self) -> bool {
                $(self.$hook.is_none())&&*
            }

            $(
                /// # Safety
                /// The arguments are such as Kokkos passes.
                #[inline]
                pub unsafe fn $hook(&self, $($argument: $type),*) {
                    if let Some(hook) = self.$hook {
                        // SAFETY: as this function's caller promises.
                        unsafe { hook($($argument),*) }
                    }
                }
            )*
        }
    };
}

with_hooks!(hook_table, Hooks);

/// The tool may write to the word, or keep it.
pub(super) fn word_for_tool(word: &CStr) -> *mut c_char {
    lasting::<[u8]>(word.to_bytes_with_nul().into()).as_mut_ptr().cast()
}

impl Hooks {
    /// Starts the tool as Kokkos does. Returns whether it wants global fences.
    pub fn start(&self, load_seq: usize, version: u64, fence: FenceFunction) -> bool {
        let mut settings = Settings { requires_global_fencing: true, reserved: [false; 255] };
        let interface = Interface { fence: Some(fence), reserved: [0; 31] };
        // SAFETY: these are the calls and the arguments of Kokkos's own start-up.
        unsafe {
            self.init_library(load_seq as i32, version, 0, null_mut());
            self.request_tool_settings(1, &mut settings);
            self.provide_tool_programming_interface(1, interface);
        }
        settings.requires_global_fencing
    }

    pub fn pass_arguments(&self, words: &[&CStr]) {
        let copies = words.iter().map(|word| word_for_tool(word));
        let argv = lasting(copies.chain([null_mut()]).collect::<Box<[_]>>());
        // SAFETY: there are that many C strings.
        unsafe { self.parse_args(words.len() as i32, argv.as_mut_ptr()) }
    }
}
