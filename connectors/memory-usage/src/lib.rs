//! The size of each memory space over time.

use std::sync::Mutex;

use kp_core::{
    Allocation, Balance, Connector, Finish, Info, Kind, Kinds, Merging, Recording, Role, Start,
    Views, lock,
};
use kp_usage::UsageFiles;

struct MemoryUsage(Mutex<UsageFiles>);

kp_core::export!(MemoryUsage);

impl Connector for MemoryUsage {
    const INFO: Info = Info {
        name: "memory_usage",
        about: "writes the size of each memory space after every allocation and free.",
        role: Role::Observer,
        settings: &[],
    };

    const MERGING: Merging = Merging::Never;

    const FLUSHES: bool = true;
    const CALLS_OUT: bool = false;

    type Thread = ();

    fn start(start: &Start) -> Option<MemoryUsage> {
        Some(MemoryUsage(UsageFiles::new(start.run).into()))
    }

    fn new_thread(&self) {}

    fn recording(&self) -> Recording {
        let spans = Kinds::NONE.with(&[Kind::Region, Kind::Copy]);
        Recording { allocations: true, balances: true, ..Recording::counted(spans) }
    }

    fn balance(&self, _: &mut (), allocation: &Allocation, balance: Balance) {
        lock(&self.0).add(allocation.space, balance);
    }

    fn flush(&self) {
        lock(&self.0).flush();
    }

    fn views(&self) -> Option<Views> {
        Some(Views::TOP_DOWN)
    }

    fn finish(&self, finish: Finish) {
        lock(&self.0).finish(Some(finish.own));
    }
}
