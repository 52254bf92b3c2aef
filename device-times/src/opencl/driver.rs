//! The calls that the layer makes of its own.

use std::ffi::{CStr, CString, c_void};
use std::mem::transmute;
use std::ptr::null_mut;
use std::sync::OnceLock;

pub type Handle = usize;
pub type Status = i32;

const FUNCTION_NAME: u32 = 0x1190;
const EXECUTION_STATUS: u32 = 0x11d3;
const QUEUED: u32 = 0x1280;
const START: u32 = 0x1282;
const END: u32 = 0x1283;

type GetInfo = unsafe extern "C" fn(Handle, u32, usize, *mut c_void, *mut usize) -> Status;
type Count = unsafe extern "C" fn(Handle) -> Status;

pub static DRIVER: OnceLock<Driver> = OnceLock::new();

pub struct Driver {
    kernel_info: GetInfo,
    event_info: GetInfo,
    retain: Count,
    release: Count,
    profiling_info: GetInfo,
}

/// A reference of ours to an event.
pub struct Event(Handle, &'static Driver);

/// By the device's clock.
#[derive(Clone, Copy)]
pub struct Times {
    pub queued: u64,
    pub start: u64,
    pub end: u64,
}

impl Driver {
    /// # Safety
    /// `table` is a `cl_icd_dispatch`.
    pub unsafe fn of(table: &[usize]) -> Option<Driver> {
        // SAFETY: these are the functions' places and signatures.
        unsafe {
            let info = |at: usize| transmute::<usize, Option<GetInfo>>(table[at]);
            let count = |at: usize| transmute::<usize, Option<Count>>(table[at]);
            Some(Driver {
                kernel_info: info(39)?,
                event_info: info(42)?,
                retain: count(43)?,
                release: count(44)?,
                profiling_info: info(45)?,
            })
        }
    }

    /// # Safety
    /// `event` is an event. Unless `is_shared`, the caller gives up its reference.
    pub unsafe fn keep(&'static self, event: Handle, is_shared: bool) -> Event {
        // SAFETY: as the caller promises.
        is_shared.then(|| unsafe { (self.retain)(event) });
        Event(event, self)
    }

    /// # Safety
    /// `kernel` is a kernel.
    pub unsafe fn name_of(&self, kernel: Handle) -> CString {
        let mut size = 0;
        // SAFETY: the first call gives the size, and the second has that much room.
        let name = unsafe {
            (self.kernel_info)(kernel, FUNCTION_NAME, 0, null_mut(), &mut size);
            let mut name = vec![0u8; size];
            (self.kernel_info)(kernel, FUNCTION_NAME, size, name.as_mut_ptr().cast(), null_mut());
            name
        };
        CStr::from_bytes_until_nul(&name).unwrap_or_default().into()
    }
}

impl Event {
    fn get<T: Default>(&self, get: GetInfo, what: u32) -> Option<T> {
        let mut value = T::default();
        // SAFETY: the event is retained, and the driver writes no more than the size.
        let status =
            unsafe { get(self.0, what, size_of::<T>(), (&raw mut value).cast(), null_mut()) };
        (status == 0).then_some(value)
    }

    /// True also if it has failed.
    pub fn is_over(&self) -> bool {
        self.get::<i32>(self.1.event_info, EXECUTION_STATUS).is_none_or(|status| status <= 0)
    }

    pub fn times(&self) -> Option<Times> {
        let [queued, start, end] =
            [QUEUED, START, END].map(|it| self.get(self.1.profiling_info, it));
        Some(Times { queued: queued?, start: start?, end: end? }).filter(|it| it.start <= it.end)
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the reference is ours.
        unsafe { (self.1.release)(self.0) };
    }
}
