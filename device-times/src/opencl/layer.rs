//! The layer that OpenCL's loader puts between the program and the driver, if `OPENCL_LAYERS` names
//! this library. It turns on profiling in each queue, and shows each command to [`super::watch`].

use std::ffi::{CStr, c_char, c_void};
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::driver::{DRIVER, Driver, Handle, Status};
use super::{Command, new_queue, watch};

const INVALID_VALUE: Status = -30;
const LAYER_API_VERSION: u32 = 0x4240;
const QUEUE_PROPERTIES: u64 = 0x1093;
const PROFILING: u64 = 1 << 1;

/// The places in `cl_icd_dispatch` of what is replaced.
const CREATE_QUEUE: usize = 9;
const ENQUEUE_KERNEL: usize = 59;
const EXTENSION_ADDRESS: usize = 107;
const CREATE_QUEUE_WITH_PROPERTIES: usize = 123;

/// Each function below passes its call on to the address in `NEXT`.
macro_rules! replacements {
    ($($name:ident($($argument:ident: $type:ty),*) -> $result:ty = |$next:ident| $body:expr;)*) => { $(
        mod $name {
            use super::*;

            pub static NEXT: AtomicUsize = AtomicUsize::new(0);
            type Function = unsafe extern "C" fn($($type),*) -> $result;

            /// Returns what to call in place of `next`. A second driver's function is left alone.
            pub fn replace(next: usize) -> usize {
                let first = NEXT.compare_exchange(0, next, Relaxed, Relaxed).err().unwrap_or(next);
                if next != 0 && first == next { call as Function as usize } else { next }
            }

            unsafe extern "C" fn call($($argument: $type),*) -> $result {
                // SAFETY: `replace` has stored a function of this signature, whose arguments these are.
                unsafe {
                    let $next = std::mem::transmute::<usize, Function>(NEXT.load(Relaxed));
                    $body
                }
            }
        }
    )* };
}

replacements! {
    create_queue(context: Handle, device: Handle, flags: u64, status: *mut Status) -> Handle =
        |next| new_queue(next(context, device, flags | PROFILING, status), device);
    create_queue_with(context: Handle, device: Handle, list: *const u64, status: *mut Status) -> Handle =
        |next| new_queue(next(context, device, with_profiling(list).as_ptr(), status), device);
    kernel(
        queue: Handle, kernel: Handle, rank: u32, offset: usize, global: usize, local: usize,
        waits: u32, list: usize, event: *mut Handle
    ) -> Status = |next| watch(queue, Command::Kernel(kernel), event, |event| {
        next(queue, kernel, rank, offset, global, local, waits, list, event)
    });
    copy(
        queue: Handle, blocks: u32, to: usize, from: usize, bytes: usize,
        waits: u32, list: usize, event: *mut Handle
    ) -> Status = |next| watch(queue, Command::Copy(bytes), event, |event| {
        next(queue, blocks, to, from, bytes, waits, list, event)
    });
    fill(
        queue: Handle, to: usize, pattern: usize, pattern_bytes: usize, bytes: usize,
        waits: u32, list: usize, event: *mut Handle
    ) -> Status = |next| watch(queue, Command::Fill(bytes), event, |event| {
        next(queue, to, pattern, pattern_bytes, bytes, waits, list, event)
    });
    extension_address(platform: Handle, name: *const c_char) -> usize = |next| {
        // SYCL copies and fills through Intel's extension, which is not in the table.
        match (next(platform, name), name.as_ref().map(|_| CStr::from_ptr(name).to_bytes())) {
            (address, Some(b"clEnqueueMemcpyINTEL")) => copy::replace(address),
            (address, Some(b"clEnqueueMemFillINTEL")) => fill::replace(address),
            (address, _) => address,
        }
    };
}

/// # Safety
/// `list` is null, or pairs of a key and a value that a 0 ends.
unsafe fn with_profiling(mut list: *const u64) -> Vec<u64> {
    let mut properties = vec![QUEUE_PROPERTIES, PROFILING];
    // SAFETY: as the caller promises.
    unsafe {
        while let Some(&key) = list.as_ref().filter(|&&key| key != 0) {
            match key {
                QUEUE_PROPERTIES => properties[1] |= *list.add(1),
                _ => properties.extend([key, *list.add(1)]),
            }
            list = list.add(2);
        }
    }
    properties.push(0);
    properties
}

/// # Safety
/// The arguments are such as OpenCL's loader passes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetLayerInfo(
    name: u32,
    size: usize,
    value: *mut c_void,
    true_size: *mut usize,
) -> Status {
    if name != LAYER_API_VERSION || !value.is_null() && size < size_of::<u32>() {
        return INVALID_VALUE;
    }
    // SAFETY: each is null or has room.
    unsafe {
        if !value.is_null() {
            value.cast::<u32>().write(100);
        }
        if !true_size.is_null() {
            true_size.write(size_of::<u32>());
        }
    }
    0
}

/// # Safety
/// The arguments are such as OpenCL's loader passes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clInitLayer(
    count: u32,
    next: *const usize,
    own_count: *mut u32,
    own: *mut *const usize,
) -> Status {
    static TABLE: OnceLock<Vec<usize>> = OnceLock::new();
    let is_valid = !next.is_null() && !own_count.is_null() && !own.is_null();
    // A second loader in the process would have its calls sent to the first one's drivers.
    if !is_valid || count as usize <= CREATE_QUEUE_WITH_PROPERTIES || TABLE.get().is_some() {
        return INVALID_VALUE;
    }
    // SAFETY: the loader's table has `count` functions.
    let mut table = unsafe { std::slice::from_raw_parts(next, count as usize) }.to_vec();
    // SAFETY: as above.
    let Some(driver) = (unsafe { Driver::of(&table) }) else { return INVALID_VALUE };
    DRIVER.get_or_init(|| driver);
    // The loader unloads its layers at exit, while threads of the driver may still call them.
    kp_core::os::pin_this_library();
    let replacements = [
        (CREATE_QUEUE, create_queue::replace as fn(usize) -> usize),
        (CREATE_QUEUE_WITH_PROPERTIES, create_queue_with::replace),
        (ENQUEUE_KERNEL, kernel::replace),
        (EXTENSION_ADDRESS, extension_address::replace),
    ];
    replacements.iter().for_each(|&(at, replace)| table[at] = replace(table[at]));
    // SAFETY: both are places to write.
    unsafe { (*own_count, *own) = (count, TABLE.get_or_init(|| table).as_ptr()) };
    0
}
