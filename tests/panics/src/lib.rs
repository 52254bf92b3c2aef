//! A tool with a bug in the hook that `PANIC_IN` names.

use kp_core::{Connector, Finish, Info, Kernel, Label, Role, Start};

struct Panics;

kp_core::export!(Panics);

fn reach(place: &str) {
    assert!(std::env::var("PANIC_IN").as_deref() != Ok(place), "a bug in {place}");
}

impl Connector for Panics {
    const INFO: Info = Info { name: "panics", about: "", role: Role::Observer, settings: &[] };

    type Thread = ();

    fn start(_: &Start) -> Option<Panics> {
        reach("start");
        Some(Panics)
    }

    fn new_thread(&self) {}

    fn begin_kernel(&self, _: &mut (), _: &Kernel) -> u64 {
        reach("kernel");
        0
    }

    fn push_region(&self, _: &mut (), _: Label) {
        reach("region");
    }

    fn finish(&self, _: Finish) {
        reach("finish");
    }
}
