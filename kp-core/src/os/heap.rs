//! Our share of a process whose memory is limited, as by `ulimit -v`. Rust aborts when an allocation
//! fails, so we stop growing well before one can.
#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize};

use super::process::spare_bytes;

/// Enough for a small report, in a process that has taken all the rest.
const RESERVE_BYTES: usize = 4 << 20;
const BYTES_BETWEEN_CHECKS: usize = 32 << 10;
/// What must be spare for each byte that we hold: tables double, and reports are made from copies.
const SPARE_TO_GROW: usize = 4;
const SPARE_TO_REPORT: usize = 2;
const ROOM_TO_SPARE: usize = 256 << 20;

static RESERVE: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
static GROWN_BYTES: AtomicUsize = AtomicUsize::new(0);
static IS_SHORT: AtomicBool = AtomicBool::new(false);

/// Does nothing where memory has no limit.
pub fn set_reserve_aside() {
    if RESERVE.load(Relaxed).is_null() && spare_bytes().is_some() {
        let (access, private) =
            (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: it is a new mapping, which is never touched.
        let reserve = unsafe { libc::mmap(null_mut(), RESERVE_BYTES, access, private, -1, 0) };
        RESERVE.store(if reserve == libc::MAP_FAILED { null_mut() } else { reserve }, Relaxed);
    }
}

/// Whether a table may keep about this much more. Once refused, it always is.
pub fn may_grow(bytes: usize) -> bool {
    if !is_short() {
        let before = GROWN_BYTES.fetch_add(bytes, Relaxed);
        let is_due = before % BYTES_BETWEEN_CHECKS + bytes >= BYTES_BETWEEN_CHECKS;
        if is_due && !has_spare(SPARE_TO_GROW) {
            IS_SHORT.store(true, Relaxed);
        }
    }
    !is_short()
}

/// The same for what can be done without. Its refusal lasts too, as asking reads a file.
pub fn may_spare(bytes: usize) -> bool {
    static IS_REFUSED: AtomicBool = AtomicBool::new(false);
    let is_limited = !RESERVE.load(Relaxed).is_null();
    let lacks_room = || spare_bytes().is_some_and(|spare| spare < (ROOM_TO_SPARE + bytes) as u64);
    if is_limited && !IS_REFUSED.load(Relaxed) && lacks_room() {
        IS_REFUSED.store(true, Relaxed);
    }
    !is_short() && !IS_REFUSED.load(Relaxed)
}

pub fn is_short() -> bool {
    IS_SHORT.load(Relaxed)
}

pub fn has_room_for_reports() -> bool {
    has_spare(SPARE_TO_REPORT)
}

/// What half of the reserve covers needs nothing spare.
fn has_spare(times_grown: usize) -> bool {
    let needed = GROWN_BYTES.load(Relaxed) * times_grown;
    needed <= RESERVE_BYTES / 2 || spare_bytes().is_none_or(|spare| spare >= needed as u64)
}

struct WithReserve;

/// Libraries of one chain free each other's memory. With the allocator fixed here, no connector
/// can bring another.
#[global_allocator]
static ALLOCATOR: WithReserve = WithReserve;

#[inline(always)]
fn retried(allocate: impl Fn() -> *mut u8) -> *mut u8 {
    #[cold]
    fn release_reserve() {
        let reserve = RESERVE.swap(null_mut(), Relaxed);
        // SAFETY: the mapping is ours, and the swap gives it to one caller.
        (!reserve.is_null()).then(|| unsafe { libc::munmap(reserve, RESERVE_BYTES) });
    }
    let block = allocate();
    if !block.is_null() {
        return block;
    }
    release_reserve();
    allocate()
}

// SAFETY: every block is the system allocator's, and a call that has failed may be repeated.
unsafe impl GlobalAlloc for WithReserve {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as the caller promises.
        retried(|| unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as the caller promises.
        retried(|| unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: as the caller promises.
        retried(|| unsafe { System.realloc(block, layout, size) })
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: as the caller promises.
        unsafe { System.dealloc(block, layout) }
    }
}
