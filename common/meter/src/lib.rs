//! A vendor's running counts, such as hardware events or energy, as counters of the call tree.
//!
//! The meter is read at both edges of each kernel, region, copy and section, and the difference
//! goes to that span. Like time, a span's count includes those of the spans inside it.

mod places;
mod report;

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use kp_core::{
    Column, Connector, Fencing, Finish, Info, Kind, Kinds, Place, Recording, Run, Section,
    SectionAction, Start, Views, lock,
};
use kp_profile::Summary;
pub use places::{find_library, stem_in};

pub trait Meter: Sized + Send + Sync + 'static {
    const INFO: Info;
    /// The unit of the columns, and what one step of a reading is in it.
    const UNIT: (&'static str, f64);
    /// Whether each thread has counts of its own.
    const IS_PER_THREAD: bool;
    const FLUSHES: bool = false;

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
    columns: Vec<Column>,
    /// By section id: the source and the reading at its start.
    sections: Mutex<HashMap<u32, (u64, Vec<i64>)>>,
    threads_seen: AtomicU64,
}

pub struct Thread<M: Meter> {
    meter: M::Thread,
    latest: Vec<i64>,
    /// Differs between threads whose readings cannot be compared.
    source: u64,
}

impl<M: Meter> Metered<M> {
    fn new_source(&self) -> u64 {
        self.threads_seen.fetch_add(u64::from(M::IS_PER_THREAD), Ordering::Relaxed)
    }

    #[inline]
    fn read<'a>(&'a self, thread: &'a mut Thread<M>) -> impl Iterator<Item = (&'a Column, i64)> {
        kp_core::os::uncancelled(|| self.meter.read(&mut thread.meter, &mut thread.latest));
        self.columns.iter().zip(thread.latest.iter().copied())
    }
}

impl<M: Meter> Connector for Metered<M> {
    const INFO: Info = M::INFO;
    const FLUSHES: bool = M::FLUSHES;
    /// Only a reading does, and that has its own guard.
    const CALLS_OUT: bool = false;

    type Thread = Thread<M>;

    fn start(&Start { run, .. }: &Start) -> Option<Self> {
        let (meter, (unit, scale)) = (M::find(run)?, M::UNIT);
        let columns = meter.names().iter().map(|it| Column::new(it.clone(), unit, scale)).collect();
        Some(Metered { meter, run, columns, sections: Mutex::default(), threads_seen: 0.into() })
    }

    fn new_thread(&self) -> Thread<M> {
        let latest = vec![0; self.columns.len()];
        Thread { meter: M::Thread::default(), latest, source: self.new_source() }
    }

    fn leave_thread(&self, thread: &mut Thread<M>) {
        self.meter.leave_thread(std::mem::take(&mut thread.meter));
        thread.source = self.new_source();
    }

    fn fencing(&self) -> Fencing {
        Fencing::ALL
    }

    fn recording(&self) -> Recording {
        Recording::timed(Kinds::KERNELS.with(&[Kind::Region, Kind::Copy, Kind::Section]))
    }

    fn columns(&self) -> &[Column] {
        &self.columns
    }

    fn enter(&self, thread: &mut Thread<M>, _: Kind, place: Place) {
        self.read(thread).for_each(|(column, reading)| column.begin(place, reading));
    }

    fn leave(&self, thread: &mut Thread<M>, _: Kind, place: Place, sampled: bool) {
        self.read(thread).for_each(|(column, reading)| column.end(place, reading, sampled));
    }

    fn section(&self, thread: &mut Thread<M>, action: SectionAction, section: &Section) {
        let source = thread.source;
        if action == SectionAction::Start {
            let start = self.read(thread).map(|(_, reading)| reading).collect();
            lock(&self.sections).insert(section.id, (source, start));
        } else if let (SectionAction::Stop, Some(place)) = (action, section.place) {
            let (readings, mut sections) = (self.read(thread), lock(&self.sections));
            match sections.remove(&section.id).filter(|start| start.0 == source) {
                Some((_, start)) => (readings.zip(start))
                    .for_each(|((column, now), was)| column.add(place, now.wrapping_sub(was))),
                None => self.run.warn("section across threads", || {
                    let name = kp_profile::text::quoted(&section.label.text());
                    format!("the section {name} stopped on another thread, so it has no counts")
                }),
            }
        }
    }

    fn flush(&self) {
        self.meter.flush();
    }

    fn views(&self) -> Option<Views> {
        Some(Views::FLAT)
    }

    fn finish(&self, finish: Finish) {
        self.meter.finish(finish.own);
        finish.for_report().inspect(|summary| finish.print(|out| report::write(out, summary)));
    }
}
