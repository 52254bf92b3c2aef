//! The thread that flushes streams and takes snapshots, so that a killed run leaves its results
//! behind.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use kp_profile::Ending;

use super::context::Context;
use super::profiles::{Instant, ToolProfile};
use crate::os::{guard, lock, signals};
use crate::output::settings::{SNAPSHOT_SECONDS, Seconds};

const FLUSH_SECONDS: f64 = 0.5;
const MIN_SNAPSHOT_SECONDS: f64 = 2.0;
const MAX_SNAPSHOT_SECONDS: f64 = 60.0;
/// What all the ranks of a job together may ask of a shared file system.
const FILES_PER_SECOND: f64 = 100.0;

pub struct Background {
    context: &'static Context,
    fixed_interval: Option<f64>,
    running: AtomicBool,
    over: AtomicBool,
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
        let work = Work { profiles: ToolProfile::of_all(context), due }.into();
        let (running, over, stopped) = Default::default();
        Background { context, fixed_interval, running, over, work, stopped }
    }

    /// The thread ends once `deserted` says that the program's threads have: it must not keep
    /// alive a process whose main thread left through `pthread_exit`.
    pub fn ensure_running(&'static self, deserted: impl Fn() -> bool + Send + 'static) {
        if self.running.swap(true, Ordering::SeqCst) {
            return;
        }
        let work = move || {
            while self.tick(false) {
                if deserted() {
                    self.tick(true);
                    self.running.store(false, Ordering::SeqCst);
                    if deserted() || self.running.swap(true, Ordering::SeqCst) {
                        return;
                    }
                }
            }
        };
        let lost =
            |why| self.context.run.say_once(format!("a killed run will leave no profile: {why}"));
        let guarded = move || guard::catch(work).unwrap_or_else(|| lost(guard::last_panic()));
        if let Err(error) = signals::spawn_background("kp", guarded) {
            lost(format!("no thread: {error}"));
        }
    }

    /// Returns whether the run goes on.
    fn tick(&self, last: bool) -> bool {
        let elapsed = || self.context.run.clock.nanoseconds() as f64 * 1e-9;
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
        self.context.chain.tools.iter().for_each(|(tool, _)| tool.flush());
        let began = elapsed();
        if began >= work.due || last && work.due.is_finite() {
            let now = Instant::now(self.context, Ending::Partial);
            let files = work.profiles.iter_mut().flatten().map(|it| it.snapshot(&now)).count();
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
