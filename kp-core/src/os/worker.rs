//! Our own thread, and how a thread that may not allocate waits for it.
#![allow(unsafe_code)]

use std::ffi::c_void;
use std::io::{self, Write};
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::sync::{Condvar, Mutex};
use std::time::Duration;

use nix::sys::signal::SigSet;

use super::library::thread_local_bytes;
use super::process::read_short;
use super::signals::with_blocked;
use super::{lock, with_default_floats};

const STACK_BYTES: usize = 1 << 20;
const STEP: Duration = Duration::from_millis(1);
/// The steps that the worker may spend waiting for locks before it counts as stuck.
const PATIENCE: u32 = 2000;

static IS_WATCHED: AtomicBool = AtomicBool::new(false);
static LATEST_ID: AtomicI32 = AtomicI32::new(0);

/// A thread that takes none of the host's signals and is not tied to its caller's core.
pub struct Worker {
    body: Box<dyn Fn() + Send + Sync>,
    id: AtomicI32,
}

/// 0 if none has run.
pub fn latest_worker_id() -> i32 {
    LATEST_ID.load(Relaxed)
}

pub fn thread_id() -> i32 {
    // SAFETY: the call has no conditions.
    unsafe { libc::syscall(libc::SYS_gettid) as i32 }
}

pub fn is_main_thread() -> bool {
    thread_id().cast_unsigned() == std::process::id()
}

impl Worker {
    /// `body` must not panic.
    pub fn new(body: impl Fn() + Send + Sync + 'static) -> Worker {
        Worker { body: Box::new(body), id: 0.into() }
    }

    /// A thread of Rust's would free blocks of its parent's, and so come to need its parent's lock
    /// in `malloc`.
    pub fn spawn(&'static self) -> io::Result<()> {
        extern "C" fn run(worker: *mut c_void) -> *mut c_void {
            let every_core = [u8::MAX; 1024];
            // SAFETY: the worker lasts. The mask has the stated size, and the kernel narrows it to the
            // cores that the job has.
            let worker = unsafe {
                libc::sched_setaffinity(0, every_core.len(), every_core.as_ptr().cast());
                libc::prctl(libc::PR_SET_NAME, c"kp".as_ptr());
                &*worker.cast::<Worker>()
            };
            worker.id.store(thread_id(), SeqCst);
            LATEST_ID.store(thread_id(), Relaxed);
            with_default_floats(&worker.body);
            std::ptr::null_mut()
        }
        // The C library takes the program's thread-local data out of each thread's stack.
        let stack_bytes = STACK_BYTES + thread_local_bytes();
        // SAFETY: the attributes are initialized first, and `run` gets what it expects.
        let status = with_blocked(SigSet::all(), |_| unsafe {
            let (mut thread, mut attributes) = std::mem::zeroed();
            libc::pthread_attr_init(&mut attributes);
            libc::pthread_attr_setstacksize(&mut attributes, stack_bytes);
            libc::pthread_attr_setdetachstate(&mut attributes, libc::PTHREAD_CREATE_DETACHED);
            let this = std::ptr::from_ref(self).cast_mut().cast();
            let status = libc::pthread_create(&mut thread, &attributes, run, this);
            libc::pthread_attr_destroy(&mut attributes);
            status
        });
        if status == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(status)) }
    }

    /// Waits for as long as the worker works, however slow its disk. Returns false if it is stuck at
    /// a lock, which the caller may hold. Neither allocates nor locks.
    pub fn wait_while(&self, is_busy: impl Fn() -> bool) -> bool {
        IS_WATCHED.store(true, Relaxed);
        let mut steps_at_locks = 0;
        while is_busy() {
            let id = self.id.load(SeqCst);
            if steps_at_locks == PATIENCE || id == thread_id() {
                return false;
            }
            std::thread::sleep(STEP);
            steps_at_locks += u32::from(system_call_of(id).is_none_or(|it| it == libc::SYS_futex));
        }
        true
    }
}

/// The system call that a thread of this process waits in, or -1. `None` if Linux does not tell.
fn system_call_of(thread: i32) -> Option<libc::c_long> {
    let (mut path, mut text) = ([0; 48], [0; 256]);
    write!(&mut path[..], "/proc/self/task/{thread}/syscall").ok()?;
    let text = read_short(str::from_utf8(&path).ok()?.trim_end_matches('\0'), &mut text)?;
    Some(text.split(' ').next()?.parse().unwrap_or(-1))
}

/// How a [`super::BriefLock`] waits.
pub struct GiveWay;

impl spin::RelaxStrategy for GiveWay {
    fn relax() {
        if IS_WATCHED.load(Relaxed) {
            // A wait that `Worker::wait_while` can see.
            drop(Condvar::new().wait_timeout(lock(&Mutex::new(())), STEP));
        } else {
            std::thread::yield_now();
        }
    }
}
