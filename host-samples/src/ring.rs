//! One thread's perf event, and the ring that Linux writes its records to.
//!
//! The descriptor is closed at once: the mapping keeps the event alive, and nothing is left for the
//! program to close, inherit or run out of.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_void};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::ptr::null_mut;
use std::sync::Once;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};

use perf_event_open_sys::bindings as perf;

use crate::memory::page_bytes;
use crate::unwind::{REGISTERS, Registers};

/// 97 a second, so as not to keep step with a loop of the program's.
pub const PERIOD_NS: u64 = 1_000_000_000 / 97;
/// A ring holds about this many samples, which is nearly twice what comes between two looks.
const SAMPLES_IN_RING: usize = 42;
const MIN_RING_BYTES: usize = 32 << 10;
/// How many rings a process can ever show to its hooks. Each leaves a page behind.
const MAX_SHARED: usize = 64;

static SHARED: [AtomicUsize; MAX_SHARED] = [const { AtomicUsize::new(0) }; MAX_SHARED];

#[derive(Clone, Copy)]
pub struct Wish {
    pub bytes: usize,
    pub switches: bool,
    pub system_time: bool,
}

pub struct Ring {
    page: *mut perf::perf_event_mmap_page,
    bytes: usize,
    is_shared: bool,
}

// SAFETY: the mapping belongs to the value, and to no thread.
unsafe impl Send for Ring {}

pub enum Record<'a> {
    Sample {
        time: u64,
        in_system: bool,
        registers: Registers,
        stack: &'a [u8],
    },
    SwitchOut {
        time: u64,
        is_preempted: bool,
    },
    SwitchIn {
        time: u64,
    },
    Code {
        start: u64,
        bytes: u64,
        file_offset: u64,
        path: &'a [u8],
    },
    /// A thread or a child has started, or this thread has ended.
    Threads,
    Lost(u64),
}

fn open_event(thread: i32, wish: Wish) -> io::Result<OwnedFd> {
    let mut event = perf::perf_event_attr {
        type_: perf::PERF_TYPE_SOFTWARE,
        size: perf::PERF_ATTR_SIZE_VER5,
        config: perf::PERF_COUNT_SW_TASK_CLOCK.into(),
        sample_type: (perf::PERF_SAMPLE_TIME
            | perf::PERF_SAMPLE_REGS_USER
            | perf::PERF_SAMPLE_STACK_USER)
            .into(),
        sample_regs_user: REGISTERS,
        sample_stack_user: (wish.bytes / SAMPLES_IN_RING / 8 * 8) as u32,
        clockid: libc::CLOCK_MONOTONIC,
        ..Default::default()
    };
    event.__bindgen_anon_1.sample_period = PERIOD_NS;
    event.set_exclude_kernel((!wish.system_time).into());
    event.set_context_switch(wish.switches.into());
    event.set_exclude_hv(1);
    event.set_use_clockid(1);
    event.set_sample_id_all(1);
    event.set_mmap(1);
    event.set_task(1);
    let flags = perf::PERF_FLAG_FD_CLOEXEC.into();
    // SAFETY: the attributes are whole, and the descriptor is new.
    unsafe {
        match perf_event_open_sys::perf_event_open(&mut event, thread, -1, -1, flags) {
            ..0 => Err(io::Error::last_os_error()),
            descriptor => Ok(OwnedFd::from_raw_fd(descriptor)),
        }
    }
}

/// # Safety
/// With `MAP_FIXED`, the range is ours.
unsafe fn map_zeros(address: *mut c_void, bytes: usize, flags: i32) -> bool {
    let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: as the caller promises.
    unsafe { libc::mmap(address, bytes, libc::PROT_READ, flags, -1, 0) == address }
}

impl Ring {
    /// It is smaller than wished where locked memory is short.
    pub fn open(thread: i32, wish: Wish) -> io::Result<Ring> {
        let bytes = wish.bytes.max(page_bytes());
        let event = open_event(thread, wish)?;
        let (length, access) = (page_bytes() + bytes, libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: it is a new mapping.
        let page = unsafe {
            libc::mmap(null_mut(), length, access, libc::MAP_SHARED, event.as_raw_fd(), 0)
        };
        match page {
            libc::MAP_FAILED if wish.bytes > MIN_RING_BYTES => {
                Ring::open(thread, Wish { bytes: wish.bytes / 2, ..wish })
            }
            libc::MAP_FAILED => Err(io::ErrorKind::OutOfMemory.into()),
            _ => Ok(Ring { page: page.cast(), bytes, is_shared: false }),
        }
    }

    fn head(&self) -> &AtomicU64 {
        // SAFETY: the word is aligned and mapped, and Linux writes it whole.
        unsafe { AtomicU64::from_ptr(&raw mut (*self.page).data_head) }
    }

    fn tail(&self) -> &AtomicU64 {
        // SAFETY: as above.
        unsafe { AtomicU64::from_ptr(&raw mut (*self.page).data_tail) }
    }

    /// The count of bytes written, for a hook to read at any time. It is 0 once the ring has gone.
    pub fn share_head(&mut self) -> Option<&'static AtomicU64> {
        /// A child gets no rings, and may have been forked in the middle of a hook.
        extern "C" fn in_child() {
            let pages = SHARED.iter().map(|it| it.swap(0, Relaxed)).filter(|&page| page != 0);
            // SAFETY: the address is only a hint.
            pages.for_each(|page| _ = unsafe { map_zeros(page as *mut c_void, 1, 0) });
        }
        static HANDLER: Once = Once::new();
        // SAFETY: this library is never unloaded.
        HANDLER.call_once(|| _ = unsafe { libc::pthread_atfork(None, None, Some(in_child)) });
        let claim = |it: &AtomicUsize| it.compare_exchange(0, self.page.addr(), Relaxed, Relaxed);
        self.is_shared = SHARED.iter().any(|it| claim(it).is_ok());
        // SAFETY: the page of a shared ring stays readable for ever.
        self.is_shared.then(|| unsafe { &*std::ptr::from_ref(self.head()) })
    }

    pub fn written(&self) -> u64 {
        self.head().load(Acquire)
    }

    /// Whether nothing has happened since the last read.
    pub fn is_read(&self) -> bool {
        self.written() == self.tail().load(Relaxed)
    }

    /// Hands out the records up to `written`, each with the count of bytes at its end.
    pub fn read(&mut self, written: u64, mut take: impl FnMut(Record, u64)) {
        let (mut at, mut record) = (self.tail().load(Relaxed), Vec::new());
        while at < written {
            self.copy(at, 8, &mut record);
            let length = usize::from(u16::from_ne_bytes([record[6], record[7]]));
            self.copy(at, length.clamp(8, self.bytes), &mut record);
            at += record.len() as u64;
            parse(&record).into_iter().for_each(|record| take(record, at));
        }
        self.tail().store(written, Release);
    }

    fn copy(&self, from: u64, length: usize, to: &mut Vec<u8>) {
        let start = from as usize % self.bytes;
        let first = length.min(self.bytes - start);
        to.clear();
        for (start, length) in [(start, first), (0, length - first)] {
            // SAFETY: it lies in the ring, between the tail and the head, where Linux does not write.
            to.extend_from_slice(unsafe {
                std::slice::from_raw_parts(self.page.cast::<u8>().add(page_bytes() + start), length)
            });
        }
    }
}

impl Drop for Ring {
    fn drop(&mut self) {
        let (page, length) = (self.page.cast::<c_void>(), page_bytes() + self.bytes);
        // SAFETY: the mapping is ours. A hook finds the first page readable at every instant.
        unsafe {
            if !self.is_shared {
                libc::munmap(page, length);
            } else if map_zeros(page, length, libc::MAP_FIXED) {
                libc::munmap(page.byte_add(page_bytes()), self.bytes);
            }
        }
    }
}

fn parse(record: &[u8]) -> Option<Record<'_>> {
    let word = |at: usize| Some(u64::from_ne_bytes(*record.get(8 * at..)?.first_chunk()?));
    let kind = u32::from_ne_bytes(*record.first_chunk()?);
    let flags = u32::from(u16::from_ne_bytes([record[4], record[5]]));
    Some(match kind {
        perf::PERF_RECORD_SAMPLE => {
            // The time, the registers' ABI, the registers, the stack's size, the stack, its used size.
            let count = REGISTERS.count_ones() as usize;
            word(2).filter(|&abi| abi != 0)?;
            let registers = Registers::of_sample(|at| word(3 + at))?;
            let size = word(3 + count)? as usize;
            let used = word(4 + count + size / 8).unwrap_or(0) as usize;
            let stack = record.get(8 * (4 + count)..)?.get(..used.min(size))?;
            let mode = flags & perf::PERF_RECORD_MISC_CPUMODE_MASK;
            let in_system = mode == perf::PERF_RECORD_MISC_KERNEL;
            Record::Sample { time: word(1)?, in_system, registers, stack }
        }
        perf::PERF_RECORD_SWITCH if flags & perf::PERF_RECORD_MISC_SWITCH_OUT != 0 => {
            let is_preempted = flags & perf::PERF_RECORD_MISC_SWITCH_OUT_PREEMPT != 0;
            Record::SwitchOut { time: word(1)?, is_preempted }
        }
        perf::PERF_RECORD_SWITCH => Record::SwitchIn { time: word(1)? },
        perf::PERF_RECORD_MMAP => {
            let path = CStr::from_bytes_until_nul(record.get(40..)?).ok()?.to_bytes();
            Record::Code { start: word(2)?, bytes: word(3)?, file_offset: word(4)?, path }
        }
        perf::PERF_RECORD_FORK | perf::PERF_RECORD_EXIT => Record::Threads,
        perf::PERF_RECORD_LOST => Record::Lost(word(2)?),
        _ => return None,
    })
}

/// The clock of the records.
pub fn now() -> u64 {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the call only fills in the struct.
    unsafe { libc::clock_gettime(libc::CLOCK_MONOTONIC, &mut time) };
    time.tv_sec as u64 * 1_000_000_000 + time.tv_nsec as u64
}

pub fn can_share() -> bool {
    SHARED[MAX_SHARED - 1].load(Relaxed) == 0
}
