//! The log on stdout, in order with what the program prints there.
//!
//! Lines that may wait do so in the buffer of C's `stdout`, so that whatever the program prints or
//! flushes next comes after them. That stream's lock also keeps our threads' lines apart.

use std::io::{self, Write};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use kp_core::Run;
use kp_core::os::streams::{Descriptor, flush_c_stdout};
use kp_core::os::without_write_signals;

use crate::c_stdout::{self, Locked};

/// A thread that holds the stream for longer may be waiting for the thread that logs.
const PATIENCE: Duration = Duration::from_millis(500);

/// The bytes of ours in the stream's buffer, unless the program has flushed it.
static WAITING_BYTES: AtomicUsize = AtomicUsize::new(0);

pub struct Stdout {
    run: &'static Run,
    /// Only then may lines wait: the program would flush them with no guard against signals.
    is_plain_file: AtomicBool,
    out_of_patience: AtomicBool,
    failed: AtomicBool,
}

impl Stdout {
    pub fn new(run: &'static Run) -> Stdout {
        /// The child would write them a second time.
        extern "C" fn flush_waiting_lines() {
            if WAITING_BYTES.load(Relaxed) > 0 {
                flush_c_stdout();
            }
        }
        c_stdout::before_each_fork(flush_waiting_lines);
        let is_plain_file = c_stdout::is_plain_file().into();
        Stdout { run, is_plain_file, out_of_patience: false.into(), failed: false.into() }
    }

    #[inline]
    pub fn put(&self, lines: &[u8], may_wait: bool) {
        if self.failed.load(Relaxed) {
            return;
        }
        let stream = Locked::try_new().or_else(|| self.wait_for_stream());
        if stream.is_some() && self.out_of_patience.load(Relaxed) {
            self.out_of_patience.store(false, Relaxed);
        }
        let result = match self.is_plain_file.load(Relaxed) {
            true => write(stream.as_ref(), lines, may_wait),
            false => without_write_signals(|| write(stream.as_ref(), lines, false)),
        };
        if let Err(error) = result {
            self.fail(&error);
        }
    }

    /// Writes the lines that wait, and notices if the program has sent its stdout elsewhere.
    pub fn flush(&self) {
        self.is_plain_file.store(c_stdout::is_plain_file(), Relaxed);
        if WAITING_BYTES.load(Relaxed) > 0 {
            self.put(&[], false);
        }
    }

    #[cold]
    fn wait_for_stream(&self) -> Option<Locked> {
        let start = Instant::now();
        while !self.out_of_patience.load(Relaxed) {
            // A sleep would starve beside a thread that logs without a pause.
            std::thread::yield_now();
            if let Some(stream) = Locked::try_new() {
                return Some(stream);
            }
            if start.elapsed() > PATIENCE {
                self.out_of_patience.store(true, Relaxed);
            }
        }
        None
    }

    #[cold]
    fn fail(&self, error: &io::Error) {
        self.failed.store(true, Relaxed);
        // A reader such as `head` has all that it wants.
        if error.kind() != io::ErrorKind::BrokenPipe {
            self.run.say_once(format!("the log ends here: cannot write to stdout: {error}"));
        }
    }
}

#[inline]
fn write(stream: Option<&Locked>, lines: &[u8], may_wait: bool) -> io::Result<()> {
    let mut unwritten = lines;
    if let Some(stream) = stream {
        let mut ours = WAITING_BYTES.load(Relaxed);
        if (may_wait || ours > 0) && stream.append(lines) {
            (ours, unwritten) = (ours + lines.len(), &[]);
            if may_wait {
                WAITING_BYTES.store(ours, Relaxed);
                return Ok(());
            }
        }
        WAITING_BYTES.store(0, Relaxed);
        let pending = stream.pending_bytes();
        if pending > 0 {
            let flushed = stream.flush();
            if flushed.is_err() && pending == ours {
                stream.forget_error();
            }
            flushed?;
        }
    }
    { Descriptor::STDOUT }.write_all(unwritten)
}
