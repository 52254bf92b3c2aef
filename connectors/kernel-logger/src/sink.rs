//! Where the log goes. The lines of one event go out in one write.

use std::io::{ErrorKind, Write};

use kp_core::Run;
use kp_core::os::streams::{Descriptor, flush_c_stdout};
use kp_core::os::without_write_signals;
use kp_core::output::Stream;

/// A few milliseconds. The program may send its stdout elsewhere at any time.
const TICKS_BETWEEN_CHECKS: u64 = 1 << 22;

pub enum Sink {
    /// A plain file needs no guard against signals, which would cost three more system calls.
    Stdout {
        is_plain_file: bool,
        check_due: u64,
    },
    /// Not a memory map: that would leave padding after the last line of a crashed run, and a
    /// full disk or a truncation would kill the program with SIGBUS.
    File(Stream),
    Failed,
}

impl Sink {
    pub const STDOUT: Sink = Sink::Stdout { is_plain_file: false, check_due: 0 };

    /// `None` if no file can be made, which has been said.
    pub fn file(run: &'static Run) -> Option<Sink> {
        let rank = run.launch.rank.map_or(String::new(), |rank| format!("-rank{rank}"));
        let mut stream = Stream::new(run, run.file_stem() + &rank, ".log".into(), Vec::new());
        run.advise(format!("the log goes to {}", stream.finish()?.display()));
        Some(Sink::File(stream))
    }

    #[inline]
    pub fn put(&mut self, run: &Run, lines: &[u8]) {
        match self {
            Sink::Stdout { is_plain_file, check_due } => {
                let now = run.clock.now();
                if now >= *check_due {
                    *is_plain_file = Descriptor::STDOUT.is_plain_file();
                    *check_due = now + TICKS_BETWEEN_CHECKS;
                }
                let write = || {
                    flush_c_stdout();
                    { Descriptor::STDOUT }.write_all(lines)
                };
                if let Err(error) =
                    if *is_plain_file { write() } else { without_write_signals(write) }
                {
                    *self = Sink::Failed;
                    // A reader such as `head` has all that it wants.
                    if error.kind() != ErrorKind::BrokenPipe {
                        run.say_once(format!("the log ends here: cannot write to stdout: {error}"));
                    }
                }
            }
            Sink::File(stream) => {
                stream.append(|buffer| buffer.write_all(lines));
                stream.flush();
            }
            Sink::Failed => {}
        }
    }

    pub fn close(&mut self) {
        if let Sink::File(stream) = self {
            stream.finish();
        }
    }
}
