//! A log of every allocation and free, among the regions in which they happen.

use std::sync::Mutex;

use kp_core::output::{Stream, UsageFiles};
use kp_core::{
    Allocation, Balance, Clock, Connector, Finish, Info, Label, Moment, Profile, Recorder,
    Recording, Role, Start, ThreadRecorder, lock,
};
use kp_formats::upstream::memory_log::{self, Change, EVENTS_HEADER};

struct MemoryEvents {
    clock: Clock,
    recorder: Recorder,
    files: Mutex<Files>,
}

struct Files {
    events: Stream,
    usage: UsageFiles,
}

impl Files {
    #[inline]
    fn add(&mut self, is_free: bool, allocation: &Allocation, balance: Balance) {
        let (now, space) = self.usage.add(allocation.space, balance);
        let (address, bytes, label) = (allocation.address, balance.bytes, &allocation.label.text());
        let change = Change { is_free, address, bytes, space, label };
        self.events.append(|out| memory_log::write_change(out, now, &change));
    }
}

kp_core::export!(MemoryEvents);

impl Connector for MemoryEvents {
    const INFO: Info = Info {
        name: "memory_events",
        about: "writes every allocation and free, and the size of each memory space.",
        role: Role::Observer,
        settings: &[],
    };

    type Thread = ThreadRecorder;

    fn start(&Start { run, .. }: &Start) -> Option<MemoryEvents> {
        let events = Stream::new(run, run.file_stem(), ".mem_events".into(), EVENTS_HEADER.into());
        let files = Files { events, usage: UsageFiles::new(run) }.into();
        Some(MemoryEvents {
            clock: run.clock,
            recorder: Recorder::new(run, Recording::Memory),
            files,
        })
    }

    fn new_thread(&self) -> ThreadRecorder {
        self.recorder.new_thread()
    }

    fn push_region(&self, thread: &mut ThreadRecorder, label: Label) {
        thread.push_region(label);
        let row =
            |out: &mut _| memory_log::write_push(out, self.clock.nanoseconds(), &label.text());
        lock(&self.files).events.append(row);
    }

    fn pop_region(&self, thread: &mut ThreadRecorder) {
        thread.pop_region();
        lock(&self.files).events.append(|out| memory_log::write_pop(out, self.clock.nanoseconds()));
    }

    fn position(&self, thread: &ThreadRecorder) -> Option<String> {
        thread.position()
    }

    fn allocate(&self, thread: &mut ThreadRecorder, allocation: &Allocation) {
        lock(&self.files).add(false, allocation, thread.allocate(allocation));
    }

    fn deallocate(&self, thread: &mut ThreadRecorder, allocation: &Allocation) {
        let mut files = lock(&self.files);
        if let Some(balance) = thread.deallocate(allocation) {
            files.add(true, allocation, balance);
        }
    }

    fn flush(&self) {
        let mut files = lock(&self.files);
        files.events.flush();
        files.usage.flush();
    }

    fn profile(&self, now: &Moment) -> Option<Profile> {
        Some(self.recorder.profile(now))
    }

    fn finish(&self, _: Finish) {
        lock(&self.files).events.finish();
    }
}
