//! A vendor's running counts, such as hardware events or energy, as counters of the call tree.
//!
//! The meter is read at both edges of each kernel, region, copy and section, and the difference
//! goes to that span. Like time, a span's count includes those of the spans inside it.

mod places;
mod report;
mod sections;
mod tally;

use std::ops::DerefMut;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use kp_core::{
    BriefLock, Connector, DeepCopy, Fencing, Finish, Info, Kernel, Kind, Label, Moment, Profile,
    Recorder, Recording, Run, Section, SectionAction, Start, ThreadRecorder, lock,
};
use kp_profile::{Summary, Views};
pub use places::{find_library, stem_in};
use sections::Sections;
use tally::{Sums, Tally};

pub trait Meter: Sized + Send + Sync + 'static {
    const INFO: Info;
    /// What one step of a reading is worth in the profile.
    const UNIT: f64;
    /// Whether each thread has counts of its own.
    const IS_PER_THREAD: bool;

    type Thread: Default + Send + 'static;

    /// `None` if there is nothing to measure; say why first.
    fn find(run: &'static Run) -> Option<Self>;

    /// The name of each count.
    fn names(&self) -> &[String];

    /// Brings `counts` up to date. A meter that fails leaves them as they are, and warns.
    fn read(&self, thread: &mut Self::Thread, counts: &mut [i64]);

    fn leave_thread(&self, _thread: Self::Thread) {}

    fn flush(&self) {}

    /// Gets this process's result, with its flat view. It must not call the vendor.
    fn finish(&self, _own: &Summary) {}
}

/// The connector for a meter.
pub struct Metered<M> {
    meter: M,
    run: &'static Run,
    is_sampled: bool,
    recorder: Recorder,
    tallies: Mutex<Vec<Arc<BriefLock<Tally>>>>,
    sections: Mutex<Sections>,
    threads_seen: AtomicU64,
}

pub struct Thread<M: Meter> {
    meter: M::Thread,
    /// Differs between threads whose readings cannot be compared.
    source: u64,
    recorder: ThreadRecorder,
    /// Only a snapshot ever competes for it.
    tally: Arc<BriefLock<Tally>>,
}

/// Keys for the spans that have no token. A kernel's token is never one of these.
const REGION: u64 = 1 << 62;
const COPY: u64 = REGION + 1;

impl<M: Meter> Metered<M> {
    fn new_source(&self) -> u64 {
        self.threads_seen.fetch_add(u64::from(M::IS_PER_THREAD), Ordering::Relaxed)
    }

    #[inline]
    fn read<'a>(&self, thread: &'a mut Thread<M>) -> impl DerefMut<Target = Tally> + use<'a, M> {
        let mut tally = thread.tally.lock();
        self.meter.read(&mut thread.meter, &mut tally.latest);
        tally
    }

    /// `record` begins the span in the recorder and returns its key. A reading takes long, so it
    /// comes before the clock starts and after it stops.
    #[inline]
    fn begin(
        &self,
        thread: &mut Thread<M>,
        sampled: bool,
        record: impl FnOnce(&mut ThreadRecorder) -> u64,
    ) -> u64 {
        let mut tally = thread.tally.lock();
        self.meter.read(&mut thread.meter, &mut tally.latest);
        let (_, outer) = thread.recorder.place();
        let key = record(&mut thread.recorder);
        let (_, node) = thread.recorder.place();
        tally.begin(key, (node != outer).then_some(node), sampled);
        key
    }
}

impl<M: Meter> Connector for Metered<M> {
    const INFO: Info = M::INFO;

    type Thread = Thread<M>;

    fn start(&Start { run, gating, .. }: &Start) -> Option<Self> {
        Some(Metered {
            meter: M::find(run)?,
            run,
            is_sampled: gating.sampled_percent.is_some(),
            recorder: Recorder::new(run, Recording::Time),
            tallies: Mutex::default(),
            sections: Mutex::default(),
            threads_seen: 0.into(),
        })
    }

    fn new_thread(&self) -> Thread<M> {
        let recorder = self.recorder.new_thread();
        let tally =
            Arc::new(BriefLock::new(Tally::new(recorder.place().0, self.meter.names().len())));
        lock(&self.tallies).push(tally.clone());
        Thread { meter: M::Thread::default(), source: self.new_source(), recorder, tally }
    }

    fn leave_thread(&self, thread: &mut Thread<M>) {
        self.meter.leave_thread(std::mem::take(&mut thread.meter));
        thread.source = self.new_source();
    }

    fn fencing(&self) -> Fencing {
        Fencing::ALL
    }

    fn begin_kernel(&self, thread: &mut Thread<M>, kernel: &Kernel) -> u64 {
        self.begin(thread, kernel.sampled, |recorder| recorder.begin_kernel(kernel))
    }

    fn end_kernel(&self, thread: &mut Thread<M>, _: Kind, token: u64) {
        thread.recorder.end_kernel(token);
        self.read(thread).end(token);
    }

    fn skip_kernel(&self, thread: &mut Thread<M>, kernel: &Kernel) {
        thread.recorder.skip_kernel(kernel);
    }

    fn push_region(&self, thread: &mut Thread<M>, label: Label) {
        self.begin(thread, false, |recorder| {
            recorder.push_region(label);
            REGION
        });
    }

    fn pop_region(&self, thread: &mut Thread<M>) {
        thread.recorder.pop_region();
        self.read(thread).end(REGION);
    }

    fn begin_copy(&self, thread: &mut Thread<M>, copy: &DeepCopy) {
        self.begin(thread, false, |recorder| {
            recorder.begin_copy(copy);
            COPY
        });
    }

    fn end_copy(&self, thread: &mut Thread<M>) {
        thread.recorder.end_copy();
        self.read(thread).end(COPY);
    }

    fn section(&self, thread: &mut Thread<M>, action: SectionAction, section: &Section) {
        let source = thread.source;
        if action == SectionAction::Start {
            let tally = self.read(thread);
            self.recorder.section(action, section);
            lock(&self.sections).start(section, source, &tally.latest);
        } else if action == SectionAction::Stop {
            self.recorder.section(action, section);
            let tally = self.read(thread);
            if !lock(&self.sections).stop(section, source, &tally.latest) {
                self.run.warn("section across threads", || {
                    let name = kp_profile::text::quoted(&section.label.text());
                    format!("the section {name} stopped on another thread, so it has no counts")
                });
            }
        }
    }

    fn position(&self, thread: &Thread<M>) -> Option<String> {
        thread.recorder.position()
    }

    fn flush(&self) {
        self.meter.flush();
    }

    fn profile(&self, now: &Moment) -> Option<Profile> {
        // Copied first, so that the recorder has every node that they name.
        let tallies: Vec<_> =
            lock(&self.tallies).iter().map(|tally| tally.lock().clone()).collect();
        Some(self.recorder.profile_with(now, |profile, node_at| {
            let mut sums = Sums::default();
            tallies.into_iter().for_each(|tally| sums.add(tally, node_at));
            sums.write(profile, self.meter.names(), M::UNIT, self.is_sampled);
            lock(&self.sections).write(profile, self.meter.names(), M::UNIT);
        }))
    }

    fn finish(&self, mut finish: Finish) {
        let own = finish.summary(Views::FLAT);
        self.meter.finish(&own);
        let Some(summary) = finish.for_report(own) else { return };
        finish.print(|out| report::write(out, &summary));
    }
}
