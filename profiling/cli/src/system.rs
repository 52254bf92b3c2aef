//! Signals and `dlopen`: all that the standard library lacks.
#![allow(unsafe_code)]

use std::error::Error;
use std::mem::MaybeUninit;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;
use std::sync::OnceLock;

use libc::{c_int, pid_t, sighandler_t, sigset_t};

/// The actions that `kp` was started with, for the two signals whose action it changes.
static INHERITED: OnceLock<[(c_int, sighandler_t); 2]> = OnceLock::new();

/// Rust's runtime ignores SIGPIPE before `main`, and forgets what was set.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note_actions() {
        // Were SIGCHLD ignored, the exit status of a child would be lost.
        let ours = [(libc::SIGPIPE, libc::SIG_IGN), (libc::SIGCHLD, libc::SIG_DFL)];
        INHERITED.get_or_init(|| ours.map(|(signal, action)| (signal, set_action(signal, action))));
    }
    note_actions
};

fn set_action(signal: c_int, action: sighandler_t) -> sighandler_t {
    // SAFETY: callers pass SIG_DFL, SIG_IGN, or what this returned before.
    unsafe { libc::signal(signal, action) }
}

#[derive(Clone, Copy)]
pub struct Signals(sigset_t);

/// A signal that was taken from the queue.
pub struct Received(libc::siginfo_t);

impl Signals {
    pub fn all() -> Signals {
        let mut set = MaybeUninit::zeroed();
        // SAFETY: zeroes are a valid set, and the call only fills it.
        unsafe {
            libc::sigfillset(set.as_mut_ptr());
            Signals(set.assume_init())
        }
    }

    pub fn only(signal: c_int) -> Signals {
        let mut set = MaybeUninit::zeroed();
        // SAFETY: zeroes are the empty set, and the call only adds to it.
        unsafe {
            libc::sigaddset(set.as_mut_ptr(), signal);
            Signals(set.assume_init())
        }
    }

    /// Returns the mask as it was.
    pub fn block(self) -> Signals {
        self.change_mask(libc::SIG_BLOCK)
    }

    pub fn unblock(self) {
        self.change_mask(libc::SIG_UNBLOCK);
    }

    fn change_mask(self, how: c_int) -> Signals {
        let mut before = self;
        // SAFETY: both pointers are to live sets.
        unsafe { libc::pthread_sigmask(how, &self.0, &mut before.0) };
        before
    }

    /// Waits for one of them. Nothing if the process was stopped meanwhile.
    pub fn wait(self) -> Option<Received> {
        self.take_within(None)
    }

    /// One of them that is pending.
    pub fn take(self) -> Option<Received> {
        self.take_within(Some(&libc::timespec { tv_sec: 0, tv_nsec: 0 }))
    }

    fn take_within(self, limit: Option<&libc::timespec>) -> Option<Received> {
        let mut about = MaybeUninit::zeroed();
        let limit = limit.map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: the pointers are live or null, and zeroes are a valid `siginfo_t`.
        unsafe {
            let signal = libc::sigtimedwait(&self.0, about.as_mut_ptr(), limit);
            (signal > 0).then(|| Received(about.assume_init()))
        }
    }
}

impl Received {
    pub fn number(&self) -> c_int {
        self.0.si_signo
    }

    /// Nothing for the kernel.
    pub fn sender(&self) -> Option<u32> {
        let is_sent = matches!(self.0.si_code, libc::SI_USER | libc::SI_QUEUE | libc::SI_TKILL);
        // SAFETY: these codes fill in the sender.
        is_sent.then(|| unsafe { self.0.si_pid() } as u32)
    }

    pub fn pass_to(&self, pid: u32) {
        // SAFETY: a queued signal has a value, and neither call reads through a pointer.
        unsafe {
            match self.0.si_code {
                libc::SI_QUEUE => libc::sigqueue(pid as pid_t, self.number(), self.0.si_value()),
                _ => libc::kill(pid as pid_t, self.number()),
            }
        };
    }
}

pub fn is_pending(signal: c_int) -> bool {
    let mut pending = Signals::only(signal).0;
    // SAFETY: the pointers are to a live set.
    unsafe { libc::sigpending(&mut pending) == 0 && libc::sigismember(&pending, signal) == 1 }
}

pub fn is_in_our_group(pid: u32) -> bool {
    // SAFETY: neither call takes a pointer.
    unsafe { libc::getpgid(pid as pid_t) == libc::getpgrp() }
}

pub fn is_stopped(child: u32) -> bool {
    let mut about = MaybeUninit::<libc::siginfo_t>::zeroed();
    let flags = libc::WSTOPPED | libc::WNOHANG | libc::WNOWAIT;
    // SAFETY: the pointer is live, and zeroes are a valid `siginfo_t`.
    unsafe {
        libc::waitid(libc::P_PID, child, about.as_mut_ptr(), flags);
        about.assume_init().si_pid() != 0
    }
}

/// The command starts with this mask and the actions that `kp` was given, and dies with `kp`:
/// SIGKILL cannot be passed on.
pub fn start_with(mask: Signals, command: &mut Command) -> &mut Command {
    let actions = INHERITED.get().copied();
    let restore = move || {
        actions.iter().flatten().for_each(|&(signal, action)| _ = set_action(signal, action));
        mask.change_mask(libc::SIG_SETMASK);
        // SAFETY: takes no pointer.
        unsafe { libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) };
        Ok(())
    };
    // SAFETY: between fork and exec the closure makes only async-signal-safe calls.
    unsafe { command.pre_exec(restore) }
}

/// Has a blocked signal take its default effect on this process. It leaves no core file to
/// overwrite the program's.
pub fn suffer(signal: c_int) {
    set_action(signal, libc::SIG_DFL);
    // SAFETY: neither call takes a pointer.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0 as libc::c_ulong);
        libc::raise(signal);
    }
    Signals::only(signal).unblock();
    Signals::only(signal).block();
}

/// Whether the library has one of `symbols`. The error is the loader's.
pub fn library_exports(path: &Path, symbols: &[&str]) -> Result<bool, String> {
    // SAFETY: this runs the initializers of a library that the user has set up to be loaded.
    let library = unsafe { libloading::Library::new(path) };
    let library = library.map_err(|error| error.source().unwrap_or(&error).to_string())?;
    // SAFETY: the address is neither read nor called.
    let found = symbols.iter().any(|name| unsafe { library.get::<*const ()>(*name) }.is_ok());
    // Not every tool survives being unloaded.
    std::mem::forget(library);
    Ok(found)
}

/// Empty if it cannot be read.
pub fn host_name() -> String {
    std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_default().trim().into()
}
