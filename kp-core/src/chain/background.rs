//! The thread that flushes streams and takes snapshots, so that a killed run leaves its results
//! behind. It also concludes a run whose program exits with no finalize.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use kp_profile::Ending;

use super::MpiSource;
use super::context::Context;
use super::profiles::{Instant, ToolProfile};
use super::schedule::Schedule;
use crate::os::worker::Worker;
use crate::os::{guard, lock, process};
use crate::output::settings::{SNAPSHOT_SECONDS, Seconds};
use crate::record::Gauges;

const FLUSH_SECONDS: f64 = 0.5;
/// The rings of host samples need more frequent looks.
const SAMPLES_SECONDS: f64 = 0.25;
/// The last state takes at most this part of a core, unless it would then be older than that.
const LAST_STATE_SHARE: f64 = 0.01;
const MAX_LAST_STATE_SECONDS: f64 = 5.0;
/// Every second tick, where samples make those twice as frequent.
const MIN_LAST_STATE_SECONDS: f64 = (SAMPLES_SECONDS + FLUSH_SECONDS) / 2.0;

/// What the thread needs of the run that it works for.
pub trait Employer: Sync {
    /// Whether the program's threads have ended. The thread must not keep alive a process whose main
    /// thread left through `pthread_exit`.
    fn is_deserted(&self) -> bool;
    fn conclude(&self, ending: Ending);
}

pub struct Background {
    context: &'static Context,
    mpi_source: Option<&'static dyn MpiSource>,
    fixed_interval: Option<f64>,
    schedule: Schedule,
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
    last_state_due: f64,
    mark_due: f64,
}

impl Background {
    pub fn new(
        context: &'static Context,
        mpi_source: Option<&'static dyn MpiSource>,
    ) -> Background {
        let run = context.run;
        let fixed_interval = run.setting(&SNAPSHOT_SECONDS).map(|Seconds(seconds)| match seconds {
            0.0 => f64::INFINITY,
            _ => seconds.max(0.001),
        });
        let profiles = ToolProfile::of_all(context);
        let files = profiles.iter().flatten().filter(|it| it.wants_snapshots()).count();
        let (launch, started) = (&run.launch, run.process.started_unix_seconds);
        let schedule = Schedule::new(launch.rank, launch.ranks, files, started);
        let due = fixed_interval.unwrap_or_else(|| schedule.next_snapshot(0.0, 0.0));
        let takes_snapshots = due.is_finite() && files > 0;
        takes_snapshots.then(|| context.witness.start(context));
        let has_regular_work = takes_snapshots
            || mpi_source.is_some()
            || context.sampling.is_some()
            || context.chain.traits().any(|it| it.flushes || it.device_times);
        let work =
            Work { profiles, due, last_state_due: schedule.last_state_seconds, mark_due: 0.0 }
                .into();
        let (worker, running, over, is_exiting, stopped) = Default::default();
        Background {
            context,
            mpi_source,
            fixed_interval,
            schedule,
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
            self.mpi_source.inspect(|source| source.refresh());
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
        self.context.sampling.inspect(|sampling| sampling.collect());
        self.context.chain.tools.iter().for_each(|(tool, _)| tool.flush());
    }

    /// A long snapshot does not hold up the streams.
    fn snapshot(&self, work: &mut Work, ending: Ending) {
        let flushed = Cell::new(self.elapsed());
        let meanwhile = || {
            if self.elapsed() >= flushed.get() + FLUSH_SECONDS / 2.0 {
                self.flush();
                flushed.set(self.elapsed());
            }
        };
        let now = Instant::now(self.context, ending);
        let profiles = work.profiles.iter_mut().flatten().filter(|it| it.wants_snapshots());
        profiles.for_each(|profile| profile.snapshot(&now, &meanwhile));
        self.flush();
    }

    /// Adds to the history of each recorder. Returns when that is next due.
    fn mark(&self) -> f64 {
        let Context { run, chain, fences, .. } = self.context;
        let device = fences.device_times.get().and_then(|times| times.totals());
        let high_water_kb = process::quick_high_water_kb();
        let (ticks, nanoseconds) = run.clock.anchor();
        let gauges = Gauges {
            ticks,
            high_water_kb,
            device_busy_seconds: device.map_or(0.0, |it| it.busy_seconds),
        };
        let timed = chain.recorders.iter().flatten().filter(|it| it.recording.time);
        timed.map(|it| it.mark(nanoseconds, gauges)).min().unwrap_or(u64::MAX) as f64 * 1e-9
    }

    /// Returns whether the run goes on.
    fn tick(&self, last: bool) -> bool {
        let elapsed = || self.elapsed();
        let goes_on = || !self.over.load(Ordering::SeqCst);
        let mut work = lock(&self.work);
        let longest = if self.context.sampling.is_some() { SAMPLES_SECONDS } else { FLUSH_SECONDS };
        let pause = if last { 0.0 } else { (work.due - elapsed()).clamp(0.0, longest) };
        let until = elapsed() + pause;
        loop {
            let pause = Duration::from_secs_f64((until.min(work.mark_due) - elapsed()).max(0.0));
            let waited = self.stopped.wait_timeout_while(work, pause, |_| goes_on());
            (work, _) = waited.unwrap_or_else(PoisonError::into_inner);
            if !goes_on() {
                return false;
            } else if elapsed() >= work.mark_due {
                work.mark_due = self.mark();
            }
            if elapsed() >= until {
                break;
            }
        }
        self.context.fences.device_times.get().inspect(|times| times.collect());
        self.flush();
        let began = elapsed();
        if began >= work.due || last && work.due.is_finite() {
            self.snapshot(&mut work, Ending::Partial);
            let (now, took) = (elapsed(), elapsed() - began);
            let in_turn = || self.schedule.next_snapshot(now, took);
            work.due = self.fixed_interval.map_or_else(in_turn, |interval| now + interval);
            work.last_state_due = 0.0;
        }
        let began = elapsed();
        if began >= work.last_state_due {
            self.context.witness.refresh(self.context);
            let by_cost = (elapsed() - began) / LAST_STATE_SHARE;
            let wait = by_cost.clamp(MIN_LAST_STATE_SECONDS, MAX_LAST_STATE_SECONDS);
            work.last_state_due = began + wait.max(self.schedule.last_state_seconds);
        }
        true
    }

    /// Waits for a snapshot that is under way; none follows.
    pub fn stop(&self) -> Vec<Option<ToolProfile>> {
        self.over.store(true, Ordering::SeqCst);
        let profiles = std::mem::take(&mut lock(&self.work).profiles);
        self.stopped.notify_all();
        profiles
    }
}
