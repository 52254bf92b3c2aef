//! The thread that flushes streams and takes snapshots, so that a killed run leaves its results
//! behind. It also concludes a run whose program exits with no finalize.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use kp_profile::Ending;

use super::context::Context;
use super::profiles::{Instant, ToolProfile};
use crate::os::worker::Worker;
use crate::os::{guard, lock, process};
use crate::output::settings::{SNAPSHOT_SECONDS, Seconds};

const FLUSH_SECONDS: f64 = 0.5;
const MIN_SNAPSHOT_SECONDS: f64 = 2.0;
const MAX_SNAPSHOT_SECONDS: f64 = 60.0;
/// What all the ranks of a job together may ask of a shared file system.
const FILES_PER_SECOND: f64 = 100.0;

/// What the thread needs of the run that it works for.
pub trait Employer: Sync {
    /// Whether the program's threads have ended. The thread must not keep alive a process whose main
    /// thread left through `pthread_exit`.
    fn is_deserted(&self) -> bool;
    fn conclude(&self, ending: Ending);
}

pub struct Background {
    context: &'static Context,
    fixed_interval: Option<f64>,
    has_regular_work: bool,
    worker: OnceLock<Worker>,
    running: AtomicBool,
    over: AtomicBool,
    is_exiting: AtomicBool,
    /// It is held while the tools are called.
    work: Mutex<Work>,
    stopped: Condvar,
}

struct Work {
    profiles: Vec<Option<ToolProfile>>,
    /// The time of the next snapshot.
    due: f64,
}

impl Background {
    pub fn new(context: &'static Context) -> Background {
        let run = context.run;
        let fixed_interval = run.setting(&SNAPSHOT_SECONDS).map(|Seconds(seconds)| match seconds {
            0.0 => f64::INFINITY,
            _ => seconds.max(0.001),
        });
        // The ranks' first snapshots are spread out, and with them all later ones.
        let place = f64::from(run.launch.rank.unwrap_or(0)) / FILES_PER_SECOND;
        let due = fixed_interval.unwrap_or(MIN_SNAPSHOT_SECONDS + place);
        let profiles = ToolProfile::of_all(context);
        let has_regular_work = context.chain.traits().any(|it| it.flushes || it.device_times)
            || due.is_finite() && profiles.iter().flatten().any(ToolProfile::wants_snapshots);
        let work = Work { profiles, due }.into();
        let (worker, running, over, is_exiting, stopped) = Default::default();
        Background {
            context,
            fixed_interval,
            has_regular_work,
            worker,
            running,
            over,
            is_exiting,
            work,
            stopped,
        }
    }

    /// With no regular work, the thread is still needed at an exit once `malloc` takes locks.
    pub fn ensure_running(&'static self, employer: &'static dyn Employer) {
        let is_needed = || self.has_regular_work || process::has_several_threads();
        if self.running.load(Ordering::SeqCst)
            || !is_needed()
            || self.running.swap(true, Ordering::SeqCst)
        {
            return;
        }
        let lost = |why| {
            self.context.run.say_once(format!("a killed run will leave no profile: {why}"));
            self.running.store(false, Ordering::SeqCst);
        };
        let guarded = move || {
            guard::catch(|| self.work_for(employer)).unwrap_or_else(|| lost(guard::last_panic()))
        };
        if let Err(error) = self.worker.get_or_init(|| Worker::new(guarded)).spawn() {
            lost(format!("no thread: {error}"));
        }
    }

    fn work_for(&self, employer: &dyn Employer) {
        while self.tick(false) {
            if employer.is_deserted() {
                self.tick(true);
                self.running.store(false, Ordering::SeqCst);
                if employer.is_deserted() || self.running.swap(true, Ordering::SeqCst) {
                    return;
                }
            }
        }
        if self.is_exiting.load(Ordering::SeqCst) {
            // First what is least likely to need a lock that the exiting thread holds.
            let mut work = lock(&self.work);
            work.due.is_finite().then(|| self.snapshot(&mut work, Ending::Exited));
            drop(work);
            employer.conclude(Ending::Exited);
        }
        self.running.store(false, Ordering::SeqCst);
    }

    /// Has the thread, if there is one, conclude the run. Returns false if it got stuck.
    ///
    /// A signal handler may call `exit` in the middle of `malloc` or of a hook, so this thread must
    /// neither allocate nor lock.
    pub fn hand_over_at_exit(&self) -> bool {
        self.is_exiting.store(true, Ordering::SeqCst);
        self.over.store(true, Ordering::SeqCst);
        let is_busy = || {
            self.stopped.notify_all();
            self.running.load(Ordering::SeqCst)
        };
        self.worker.get().is_none_or(|worker| worker.wait_while(is_busy))
    }

    fn elapsed(&self) -> f64 {
        self.context.run.clock.nanoseconds() as f64 * 1e-9
    }

    fn flush(&self) {
        self.context.chain.tools.iter().for_each(|(tool, _)| tool.flush());
    }

    /// Returns the number of files. A long snapshot does not hold up the streams.
    fn snapshot(&self, work: &mut Work, ending: Ending) -> usize {
        let flushed = Cell::new(self.elapsed());
        let meanwhile = || {
            if self.elapsed() >= flushed.get() + FLUSH_SECONDS / 2.0 {
                self.flush();
                flushed.set(self.elapsed());
            }
        };
        let now = Instant::now(self.context, ending);
        let profiles = work.profiles.iter_mut().flatten().filter(|it| it.wants_snapshots());
        let files = profiles.map(|profile| profile.snapshot(&now, &meanwhile)).count();
        self.flush();
        files
    }

    /// Returns whether the run goes on.
    fn tick(&self, last: bool) -> bool {
        let elapsed = || self.elapsed();
        let goes_on = || !self.over.load(Ordering::SeqCst);
        let work = lock(&self.work);
        let pause = if last { 0.0 } else { (work.due - elapsed()).clamp(0.0, FLUSH_SECONDS) };
        let waited =
            self.stopped.wait_timeout_while(work, Duration::from_secs_f64(pause), |_| goes_on());
        let (mut work, _) = waited.unwrap_or_else(PoisonError::into_inner);
        if !goes_on() {
            return false;
        }
        self.context.fences.device_times.get().inspect(|times| times.collect());
        self.flush();
        let began = elapsed();
        if began >= work.due || last && work.due.is_finite() {
            let files = self.snapshot(&mut work, Ending::Partial);
            work.due = elapsed() + self.interval(began, elapsed() - began, files);
        }
        true
    }

    fn interval(&self, elapsed: f64, last_took: f64, files: usize) -> f64 {
        self.fixed_interval.unwrap_or_else(|| {
            let files = f64::from(self.context.run.launch.ranks.unwrap_or(1)) * files as f64;
            let by_age = (elapsed / 10.0).clamp(MIN_SNAPSHOT_SECONDS, MAX_SNAPSHOT_SECONDS);
            // A huge profile takes at most a twentieth of a core.
            by_age.max(files / FILES_PER_SECOND).max(last_took * 20.0)
        })
    }

    /// Waits for a snapshot that is under way; none follows.
    pub fn stop(&self) -> Vec<Option<ToolProfile>> {
        self.over.store(true, Ordering::SeqCst);
        let profiles = std::mem::take(&mut lock(&self.work).profiles);
        self.stopped.notify_all();
        profiles
    }
}
