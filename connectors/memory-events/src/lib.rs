//! A log of every allocation and free, among the regions in which they happen.

use std::sync::Mutex;

use kp_core::output::Stream;
use kp_core::{
    Allocation, Balance, Clock, Connector, Finish, Info, Kind, Kinds, Label, Recording, Role,
    Start, lock,
};
use kp_formats::upstream::memory_log::{self, Change, EVENTS_HEADER};
use kp_usage::UsageFiles;

struct MemoryEvents {
    clock: Clock,
    files: Mutex<Files>,
}

struct Files {
    events: Stream,
    usage: UsageFiles,
}

kp_core::export!(MemoryEvents);

impl Connector for MemoryEvents {
    const INFO: Info = Info {
        name: "memory_events",
        about: "writes every allocation and free, and the size of each memory space.",
        role: Role::Observer,
        settings: &[],
    };

    type Thread = ();

    fn start(&Start { run, .. }: &Start) -> Option<MemoryEvents> {
        let events = Stream::new(run, run.file_stem(), ".mem_events".into(), EVENTS_HEADER.into());
        let files = Files { events, usage: UsageFiles::new(run) }.into();
        Some(MemoryEvents { clock: run.clock, files })
    }

    fn new_thread(&self) {}

    fn recording(&self) -> Recording {
        let regions = Kinds::NONE.with(&[Kind::Region]);
        Recording { allocations: true, balances: true, ..Recording::counted(regions) }
    }

    fn push_region(&self, _: &mut (), label: Label) {
        let row =
            |out: &mut _| memory_log::write_push(out, self.clock.nanoseconds(), &label.text());
        lock(&self.files).events.append(row);
    }

    fn pop_region(&self, _: &mut ()) {
        lock(&self.files).events.append(|out| memory_log::write_pop(out, self.clock.nanoseconds()));
    }

    fn balance(&self, _: &mut (), allocation: &Allocation, balance: Balance) {
        let Files { events, usage } = &mut *lock(&self.files);
        let (now, space) = usage.add(allocation.space, balance);
        let (Balance { is_free, bytes, .. }, label) = (balance, &allocation.label.text());
        let change = Change { is_free, address: allocation.address, bytes, space, label };
        events.append(|out| memory_log::write_change(out, now, &change));
    }

    fn flush(&self) {
        let mut files = lock(&self.files);
        files.events.flush();
        files.usage.flush();
    }

    fn finish(&self, _: Finish) {
        lock(&self.files).events.finish();
    }
}
