//! A log of every allocation and free, among the regions in which they happen.

use std::sync::Mutex;

use kp_core::output::Stream;
use kp_core::{
    Allocation, Balance, Connector, Finish, Info, Kind, Kinds, Label, Recording, Role, Run, Start,
    lock,
};
use kp_formats::upstream::memory_log::{self, Change, EVENTS_HEADER};
use kp_usage::UsageFiles;

struct MemoryEvents {
    run: &'static Run,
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

    const FLUSHES: bool = true;
    const CALLS_OUT: bool = false;

    /// Whether this tool writes the usage files. `memory_usage` writes the same ones, and more in them.
    type Thread = bool;

    fn start(&Start { run, .. }: &Start) -> Option<MemoryEvents> {
        let events = Stream::new(run, run.file_stem(), ".mem_events".into(), EVENTS_HEADER.into());
        let files = Files { events, usage: UsageFiles::new(run) }.into();
        Some(MemoryEvents { run, files })
    }

    fn new_thread(&self) -> bool {
        !self.run.has_tool("memory_usage")
    }

    fn recording(&self) -> Recording {
        let regions = Kinds::NONE.with(&[Kind::Region]);
        Recording { allocations: true, balances: true, ..Recording::counted(regions) }
    }

    fn push_region(&self, _: &mut bool, label: Label) {
        let row =
            |out: &mut _| memory_log::write_push(out, self.run.clock.nanoseconds(), &label.text());
        lock(&self.files).events.append(row);
    }

    fn pop_region(&self, _: &mut bool) {
        lock(&self.files)
            .events
            .append(|out| memory_log::write_pop(out, self.run.clock.nanoseconds()));
    }

    fn balance(&self, writes_usage: &mut bool, allocation: &Allocation, balance: Balance) {
        let Files { events, usage } = &mut *lock(&self.files);
        let name;
        let (now, space) = match *writes_usage {
            true => usage.add(allocation.space, balance),
            false => {
                name = allocation.space.name();
                (self.run.clock.nanoseconds(), &*name)
            }
        };
        let (Balance { is_free, bytes, .. }, label) = (balance, allocation.label.bytes());
        let change = Change { is_free, address: allocation.address, bytes, space, label };
        events.append(|out| memory_log::write_change(out, now, &change));
    }

    fn flush(&self) {
        let mut files = lock(&self.files);
        files.events.flush();
        files.usage.flush();
    }

    fn finish(&self, _: Finish) {
        let mut files = lock(&self.files);
        files.events.finish();
        files.usage.finish(None);
    }
}
