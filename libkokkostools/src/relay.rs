//! The functions that Kokkos calls in place of a tool's hooks.
//!
//! Kokkos starts a tool only if its callbacks are set before `Kokkos::initialize`, and only if it
//! was built with libdl. So a relay starts its tool when Kokkos has not. A hook has no argument
//! that says which tool it is for, so each tool has a number, and each number its own relays.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};

use kp_core::Library;
use kp_core::kokkos::DeviceInfo;
use kp_core::kokkos::Hooks;
use kp_core::os::process::command_line;

/// What the header knows of the program's own Kokkos.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Host {
    interface_version: u64,
    is_initialized: extern "C" fn() -> bool,
    fence: extern "C-unwind" fn(u32),
}

struct Tool {
    library: Library,
    hooks: Hooks,
    config: CString,
    host: Host,
    claimed: AtomicBool,
    running: AtomicBool,
}

impl Tool {
    /// Equal requests share a number, so that a program may ask any number of times.
    fn identity(&self) -> (String, &CStr, usize) {
        (self.library.identity(), &self.config, self.host.fence as usize)
    }

    /// Nobody waits for this: an event that comes meanwhile is dropped.
    #[cold]
    fn start(&self) {
        if self.claimed.swap(true, Ordering::AcqRel) {
            return;
        }
        self.hooks.start(0, self.host.interface_version, self.host.fence);
        if !self.config.is_empty() {
            let program = command_line().into_iter().next().unwrap_or_default();
            self.hooks.pass_arguments(&[&CString::new(program).unwrap_or_default(), &self.config]);
        }
        self.running.store(true, Ordering::Release);
    }

    /// Kokkos sends events while it initializes, and may then put another tool in this one's place.
    #[cold]
    fn start_late(&self) -> bool {
        if (self.host.is_initialized)() {
            self.start();
        }
        self.running.load(Ordering::Acquire)
    }
}

static TOOLS: [OnceLock<Tool>; RELAYS.len()] = [const { OnceLock::new() }; RELAYS.len()];

/// Returns the tool's number.
pub fn add(library: Library, config: &CStr, host: Host) -> Result<usize, String> {
    let hooks = Hooks::of(&library);
    if hooks.is_empty() {
        return Err("it has no Kokkos Tools hooks".into());
    }
    let (claimed, running) = (false.into(), false.into());
    let mut tool = Tool { library, hooks, config: config.into(), host, claimed, running };
    for (number, place) in TOOLS.iter().enumerate() {
        match place.set(tool) {
            Err(ours) if place.get().map(Tool::identity) != Some(ours.identity()) => tool = ours,
            _ => return Ok(number),
        }
    }
    Err(format!("a program may ask for at most {} different tools and settings", TOOLS.len()))
}

pub fn hook(number: usize, name: &str) -> Option<*const ()> {
    let tool = TOOLS.get(number)?.get()?;
    let is_wanted =
        name == "init_library" || tool.library.address(&format!("kokkosp_{name}")).is_some();
    RELAYS[number](name).filter(|_| is_wanted)
}

extern "C-unwind" fn start<const NUMBER: usize>(_: i32, _: u64, _: u32, _: *mut DeviceInfo) {
    TOOLS[NUMBER].get().inspect(|tool| tool.start());
}

#[inline(always)]
fn running(number: usize) -> Option<&'static Tool> {
    TOOLS[number].get().filter(|tool| tool.running.load(Ordering::Acquire) || tool.start_late())
}

macro_rules! define_relay {
    ($relay:ident; $init:ident $_:tt; $($hook:ident($($argument:ident: $type:ty),*);)*) => {
        fn $relay<const NUMBER: usize>(name: &str) -> Option<*const ()> {
            $(unsafe extern "C-unwind" fn $hook<const NUMBER: usize>($($argument: $type),*) {
                if let Some(tool) = running(NUMBER) {
                    // SAFETY: the caller keeps Kokkos's side of the interface.
                    unsafe { tool.hooks.$hook($($argument),*) }
                }
            })*
            let relays = [
                (stringify!($init), start::<NUMBER> as *const ()),
                $((stringify!($hook), $hook::<NUMBER> as *const ()),)*
            ];
            relays.iter().find(|(hook, _)| *hook == name).map(|&(_, relay)| relay)
        }
    };
}

kp_core::with_hooks!(define_relay, relay);

macro_rules! numbered {
    ($($number:literal)*) => { [$(relay::<$number>),*] };
}

type FindRelay = fn(&str) -> Option<*const ()>;

const RELAYS: [FindRelay; 32] = numbered!(
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
);
