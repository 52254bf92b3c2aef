//! Keeps the MPI imports of all modules pointed at stubs.
//!
//! A module that is loaded later is nearly always entered through `dlsym`, so that is redirected
//! too, and looks for new modules first. The head's background thread finds the rest. `dlopen` will
//! not do: it searches by who called it, so nothing of ours can run after it.

use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use kp_core::os::{Errno, catch, each_loaded, is_forked_child};

use crate::imports::{Module, Slot};
use crate::stubs::{self, Callee, Route};
use crate::{HEAD, calls};

/// How often a module has been loaded, and unloaded.
type Changes = (u64, u64);

struct Known {
    changes: Changes,
    modules: usize,
    slots: Vec<(Slot, Callee)>,
}

/// Only taken under the loader's lock.
static KNOWN: Mutex<Known> = Mutex::new(Known { changes: (0, 0), modules: 0, slots: Vec::new() });
static REFRESHING: AtomicUsize = AtomicUsize::new(0);
static FORKING: AtomicUsize = AtomicUsize::new(0);
static HAS_GAPS: AtomicBool = AtomicBool::new(false);

/// Redirects the imports of new modules, and slots that the loader or another tool has written.
pub fn refresh() {
    let unless_forking = || {
        REFRESHING.fetch_add(1, SeqCst);
        let is_free = FORKING.load(SeqCst) == 0;
        is_free.then(|| catch(catch_up));
        REFRESHING.fetch_sub(1, SeqCst);
        is_free
    };
    Errno::of_this_thread().kept(|| retry(unless_forking));
}

/// Gives up in the end: the other side may be this thread, or need a lock that it holds.
fn retry(mut attempt: impl FnMut() -> bool) {
    const PATIENCE: Duration = Duration::from_millis(500);
    let mut began = None;
    while !is_forked_child()
        && !attempt()
        && began.get_or_insert_with(Instant::now).elapsed() < PATIENCE
    {
        std::thread::yield_now();
    }
}

fn catch_up() {
    const TRIES: usize = 64;
    let mut complete = None;
    for _ in 0..TRIES {
        let Some(Err(changes)) = while_none_loads(|known, now| known.update(now, complete)) else {
            break;
        };
        // The list has a module before the loader is done with it. `dladdr` waits for the loader.
        // SAFETY: all zeros is a valid `Dl_info`.
        unsafe { libc::dladdr(std::ptr::null(), &mut std::mem::zeroed()) };
        complete = Some(changes);
    }
    if let Some((run, _)) = HEAD.get().filter(|_| HAS_GAPS.swap(false, SeqCst)) {
        run.say_once("some MPI calls are not timed, as their imports cannot be redirected".into());
    }
}

/// `None` if this thread is in here already, as through a `malloc` that calls `dlsym`.
fn while_none_loads<R>(body: impl FnOnce(&mut Known, Changes) -> R) -> Option<R> {
    let (mut body, mut result) = (Some(body), None);
    each_loaded(&mut |first| {
        if let Some(body) = body.take()
            && let Ok(mut known) = KNOWN.try_lock()
        {
            result = catch(|| body(&mut known, (first.dlpi_adds, first.dlpi_subs)));
        }
    });
    result
}

impl Known {
    /// Declines if there are new modules, unless they are known to be `complete`.
    fn update(&mut self, now: Changes, complete: Option<Changes>) -> Result<(), Changes> {
        if now != self.changes {
            complete.filter(|&it| it == now).ok_or(now)?;
            if now.1 != self.changes.1 {
                self.modules = 0;
                self.slots.clear();
            }
            self.changes = now;
            // New modules come last.
            let mut count = 0;
            each_loaded(&mut |loaded| {
                count += 1;
                (count > self.modules).then(|| self.add(&Module::of(loaded)));
            });
            self.modules = count;
        }
        for &(slot, callee) in &self.slots {
            // SAFETY: no module has gone since the slots were listed.
            unsafe { redirect(slot, slot.read(), |target| Some(Route::to(callee, target))) };
        }
        Ok(())
    }

    fn add(&mut self, module: &Module) {
        let real_dlsym = libc::dlsym as *const () as usize;
        module.each_import(|name, slot| {
            let timed = calls::named(name).map(Callee::Timed);
            let Some(callee) = timed.or((name == b"dlsym").then_some(Callee::Dlsym)) else {
                return;
            };
            // SAFETY: the loader's lock is held.
            let content = unsafe { slot.read() };
            // A slot that is bound at its first call leads back into its module, and on to the loader.
            let route = |target| match callee {
                _ if !module.holds(target) => Some(Route::to(callee, target)),
                Callee::Timed(_) => Some(Route { callee, target, unbound: Some(slot) }),
                // It would lead to this very slot, in a program at a fixed address.
                Callee::Dlsym if module.holds(real_dlsym) => None,
                Callee::Dlsym => Some(Route::to(callee, real_dlsym)),
            };
            // SAFETY: as above.
            if !module.is_unset(content) && unsafe { redirect(slot, content, route) } {
                self.slots.push((slot, callee));
            }
        });
    }
}

/// Returns whether the slot is one to watch.
///
/// # Safety
/// The loader's lock is held, and the slot's module is loaded.
unsafe fn redirect(slot: Slot, content: usize, route: impl Fn(usize) -> Option<Route>) -> bool {
    if stubs::is_stub(content) {
        return true;
    }
    let Some(route) = route(content) else { return false };
    // SAFETY: as the caller promises.
    let is_done = route.stub().is_some_and(|stub| unsafe { slot.replace(content, stub) });
    HAS_GAPS.fetch_or(!is_done && route.callee != Callee::Dlsym, SeqCst);
    is_done
}

/// A child that was forked while we held the loader's lock could never load a library.
pub fn keep_apart_from_forks() {
    extern "C" fn before() {
        FORKING.fetch_add(1, SeqCst);
        retry(|| REFRESHING.load(SeqCst) == 0);
    }
    extern "C" fn after() {
        FORKING.fetch_sub(1, SeqCst);
    }
    // SAFETY: this library is never unloaded.
    unsafe { libc::pthread_atfork(Some(before), Some(after), None) };
}
