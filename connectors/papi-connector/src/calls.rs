//! PAPI's low-level interface, which is the same from version 5 on.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char, c_int, c_ulong};
use std::sync::Mutex;

use kp_core::os::this_thread;
use kp_core::{Library, lock};

pub const INIT: &str = "PAPI_library_init";

const NO_SET: c_int = -1;
const INVALID_ARGUMENT: c_int = -1;

/// The sets that are counting, by thread. Only its own thread can stop one, so those of a run that
/// was finalized are still there when Kokkos is initialized again.
static RUNNING: Mutex<Vec<(usize, EventSet)>> = Mutex::new(Vec::new());

/// PAPI's own words for an error.
pub type Result<T> = std::result::Result<T, String>;

pub struct Papi {
    library_init: extern "C" fn(c_int) -> c_int,
    thread_init: extern "C" fn(unsafe extern "C" fn() -> c_ulong) -> c_int,
    unregister_thread: extern "C" fn() -> c_int,
    multiplex_init: extern "C" fn() -> c_int,
    strerror: extern "C" fn(c_int) -> *const c_char,
    event_name_to_code: unsafe extern "C" fn(*const c_char, &mut c_int) -> c_int,
    get_event_component: extern "C" fn(c_int) -> c_int,
    create_eventset: extern "C" fn(&mut c_int) -> c_int,
    assign_eventset_component: extern "C" fn(c_int, c_int) -> c_int,
    set_multiplex: extern "C" fn(c_int) -> c_int,
    add_event: extern "C" fn(c_int, c_int) -> c_int,
    start: extern "C" fn(c_int) -> c_int,
    read: unsafe extern "C" fn(c_int, *mut i64) -> c_int,
    stop: unsafe extern "C" fn(c_int, *mut i64) -> c_int,
    cleanup_eventset: extern "C" fn(c_int) -> c_int,
    destroy_eventset: extern "C" fn(&mut c_int) -> c_int,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Event {
    code: c_int,
    pub component: c_int,
}

impl Event {
    pub fn is_of_processor(self) -> bool {
        self.component == 0
    }

    /// PAPI may derive a preset, and another component may scale a count, in floating point.
    pub fn is_read_as_integer(self) -> bool {
        self.is_of_processor() && self.code >= 0
    }
}

/// Events of one component, which are being counted on the thread that started them.
#[derive(Clone, Copy)]
pub struct EventSet {
    handle: c_int,
    pub len: usize,
}

impl Papi {
    pub fn new(library: &Library) -> Option<Papi> {
        // SAFETY: papi.h gives these names these types.
        unsafe {
            Some(Papi {
                library_init: library.symbol(INIT)?,
                thread_init: library.symbol("PAPI_thread_init")?,
                unregister_thread: library.symbol("PAPI_unregister_thread")?,
                multiplex_init: library.symbol("PAPI_multiplex_init")?,
                strerror: library.symbol("PAPI_strerror")?,
                event_name_to_code: library.symbol("PAPI_event_name_to_code")?,
                get_event_component: library.symbol("PAPI_get_event_component")?,
                create_eventset: library.symbol("PAPI_create_eventset")?,
                assign_eventset_component: library.symbol("PAPI_assign_eventset_component")?,
                set_multiplex: library.symbol("PAPI_set_multiplex")?,
                add_event: library.symbol("PAPI_add_event")?,
                start: library.symbol("PAPI_start")?,
                read: library.symbol("PAPI_read")?,
                stop: library.symbol("PAPI_stop")?,
                cleanup_eventset: library.symbol("PAPI_cleanup_eventset")?,
                destroy_eventset: library.symbol("PAPI_destroy_eventset")?,
            })
        }
    }

    #[inline]
    fn check(&self, status: c_int) -> Result<c_int> {
        if status >= 0 { Ok(status) } else { Err(self.describe(status)) }
    }

    #[cold]
    fn describe(&self, status: c_int) -> String {
        let text = (self.strerror)(status);
        if text.is_null() {
            return format!("error {status}");
        }
        // SAFETY: PAPI's messages are C strings that it keeps.
        unsafe { CStr::from_ptr(text) }.to_string_lossy().into()
    }

    /// Returns PAPI's version.
    pub fn init(&self) -> Result<String> {
        // PAPI refuses, before it does anything, every version but its own, and will not tell it.
        let versions =
            (5..16).flat_map(|major| (0..16).map(move |minor| major << 24 | minor << 16));
        let mut answers = versions.map(|version| (self.library_init)(version));
        let answer = answers.find(|&answer| answer != INVALID_ARGUMENT);
        let version = self.check(answer.ok_or("it is older than version 5, or cannot start")?)?;
        self.check((self.thread_init)(libc::pthread_self))?;
        Ok(format!("{}.{}", version >> 24, version >> 16 & 0xff))
    }

    pub fn event(&self, name: &str) -> Result<Event> {
        let (name, mut code) = (CString::new(name).unwrap_or_default(), 0);
        // SAFETY: the name is a C string.
        self.check(unsafe { (self.event_name_to_code)(name.as_ptr(), &mut code) })?;
        Ok(Event { code, component: self.check((self.get_event_component)(code))? })
    }

    /// The events all belong to one component.
    pub fn start(&self, events: &[Event], multiplex: bool) -> Result<EventSet> {
        let mut set = EventSet { handle: NO_SET, len: events.len() };
        self.check((self.create_eventset)(&mut set.handle))?;
        let fill_and_start = || {
            if multiplex && events.iter().all(|event| event.is_of_processor()) {
                self.check((self.multiplex_init)())?;
                self.check((self.assign_eventset_component)(set.handle, 0))?;
                // This fails on a machine with no hardware counters, where nothing need take turns.
                (self.set_multiplex)(set.handle);
            }
            for event in events {
                self.check((self.add_event)(set.handle, event.code))?;
            }
            self.check((self.start)(set.handle))
        };
        match fill_and_start() {
            Ok(_) => {
                lock(&RUNNING).push((this_thread(), set));
                Ok(set)
            }
            Err(error) => {
                self.close(set);
                Err(error)
            }
        }
    }

    #[inline]
    pub fn read(&self, set: &EventSet, counts: &mut [i64]) -> Result<()> {
        // SAFETY: PAPI writes one count for each event of the set.
        self.check(unsafe { (self.read)(set.handle, counts[..set.len].as_mut_ptr()) }).map(drop)
    }

    /// Closes all the sets that this thread has started.
    pub fn close_all(&self) {
        let own: Vec<_> =
            lock(&RUNNING).extract_if(.., |(thread, _)| *thread == this_thread()).collect();
        own.into_iter().for_each(|(_, set)| self.close(set));
    }

    fn close(&self, mut set: EventSet) {
        // SAFETY: as in `read`.
        unsafe { (self.stop)(set.handle, vec![0; set.len].as_mut_ptr()) };
        (self.cleanup_eventset)(set.handle);
        (self.destroy_eventset)(&mut set.handle);
    }

    pub fn forget_this_thread(&self) {
        (self.unregister_thread)();
    }
}
