//! The steps that do what a program does between hooks.

use super::Script;
use crate::values::{Label, Number};

impl Script {
    /// Puts a line in the host's log; see [`HostLog::timeline`](crate::HostLog::timeline). The tool does not see it.
    pub fn note(self, text: impl Into<Label>) -> Self {
        self.step("note", &[&text.into()])
    }

    /// Spins for at least this long. [`Output::measured`](crate::Output::measured) gives the real time under `name`.
    pub fn spin(self, name: impl Into<Label>, micros: impl Into<Number>) -> Self {
        self.step("spin", &[&name.into(), &micros.into()])
    }

    /// Measures `body`, hooks and all, under `name`: an upper bound for any time that a tool reports inside it.
    pub fn timed(self, name: impl Into<Label>, body: impl FnOnce(Self) -> Self) -> Self {
        self.step("timed", &[&name.into()]).block(body)
    }

    pub fn sleep(self, micros: impl Into<Number>) -> Self {
        self.step("sleep", &[&micros.into()])
    }

    pub fn hang(self) -> Self {
        self.step("hang", &[])
    }

    /// Queues work on the simulated device and returns at once. Only a fence waits for it.
    pub fn queue(self, micros: impl Into<Number>) -> Self {
        self.step("queue", &[&micros.into()])
    }

    /// Runs `body` on a new thread, which inherits the repeat counter.
    pub fn thread(self, body: impl FnOnce(Self) -> Self) -> Self {
        self.step("thread", &[]).block(body)
    }

    /// The same, on a stack of this size, or the least that the system allows.
    pub fn thread_with_stack(self, bytes: u64, body: impl FnOnce(Self) -> Self) -> Self {
        self.step("thread", &[&Number::from(bytes)]).block(body)
    }

    /// Runs `body` on a new thread with a `pthread_cancel` pending. It is a fault unless that takes effect just after.
    pub fn cancelled_thread(self, body: impl FnOnce(Self) -> Self) -> Self {
        self.thread(|script| script.step("cancelled", &[]).block(body))
    }

    /// Waits for the threads that this thread started. The automatic finalize does so too.
    pub fn join(self) -> Self {
        self.step("join", &[])
    }

    /// Waits until `parties` threads are at the barrier of this name. A barrier can be used again.
    pub fn barrier(mut self, name: &str, parties: u64) -> Self {
        let handle = self.handle(name);
        self.step("barrier", &[&handle, &Number::from(parties)])
    }

    /// Calls `exit`, with no finalize.
    pub fn exit(self, code: u8) -> Self {
        self.step("exit", &[&Number::from(u64::from(code))])
    }

    /// From now on this signal's handler calls `exit` with its number.
    pub fn exit_on(self, signal: i32) -> Self {
        self.step("exit_on", &[&Number::from(signal as u64)])
    }

    /// A handler of SIGTERM does that while this thread holds the lock of `malloc`.
    pub fn exit_in_malloc(self) -> Self {
        self.step("exit_in_malloc", &[])
    }

    /// Closes every descriptor from 3 on, and uses the numbers for a file. It is a fault if a tool then touches them.
    pub fn reuse_descriptors(self) -> Self {
        self.step("reuse_descriptors", &[])
    }

    /// Maps all that `ulimit -v` allows.
    pub fn take_all_memory(self) -> Self {
        self.step("take_all_memory", &[])
    }

    /// Has this many bytes resident during `body`.
    pub fn touch(self, bytes: u64, body: impl FnOnce(Self) -> Self) -> Self {
        self.step("touch", &[&Number::from(bytes)]).block(body)
    }

    pub fn shell(self, command: impl Into<Label>) -> Self {
        self.step("shell", &[&command.into()])
    }

    pub fn abort(self) -> Self {
        self.step("abort", &[])
    }

    pub fn segfault(self) -> Self {
        self.step("segfault", &[])
    }

    pub fn raise(self, signal: i32) -> Self {
        self.step("raise", &[&Number::from(signal as u64)])
    }

    /// The child runs `body` and calls `exit(0)`; the parent waits for it. Any other end of the child is a fault.
    pub fn fork(self, body: impl FnOnce(Self) -> Self) -> Self {
        self.step("fork", &[]).block(body)
    }

    pub fn chdir(self, dir: impl Into<Label>) -> Self {
        self.step("chdir", &[&dir.into()])
    }

    /// Prints through C's buffered stdout, with no newline added and no flush.
    pub fn print(self, text: impl Into<Label>) -> Self {
        self.step("print", &[&text.into()])
    }

    /// It is a fault if the host cannot make this many pthread keys.
    pub fn make_keys(self, count: u64) -> Self {
        self.step("make_keys", &[&Number::from(count)])
    }

    /// Keeps a number of `/proc/self/status`, such as `Threads`, for [`HostLog::status`](crate::HostLog::status).
    pub fn status(self, field: &str) -> Self {
        self.step("status", &[&Label::from(field)])
    }

    /// Calls `dlclose` on the library. Later hooks go nowhere.
    pub fn unload(self) -> Self {
        self.step("unload", &[])
    }

    /// For the whole script: it is a fault if a hook changes `errno` or the floating-point flags, traps or rounding.
    pub fn check_state(self) -> Self {
        self.before_loading(|script| script.step("check_state", &[]))
    }

    /// For the whole script: an invalid operation, a division by zero or an overflow raises SIGFPE.
    pub fn trap_floats(self) -> Self {
        self.before_loading(|script| script.step("trap_floats", &[]))
    }
}
