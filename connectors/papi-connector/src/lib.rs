//! The PAPI connector: hardware and software events for each kernel and region.

mod calls;
mod events;
mod regions_file;

use std::path::PathBuf;

use calls::{EventSet, INIT, Papi};
use events::{EVENTS, Events, MULTIPLEX};
use kp_core::os::with_default_floats;
use kp_core::settings::Setting;
use kp_core::{Info, Role, Run};
use kp_meter::{Meter, Metered};
use kp_profile::Summary;
use regions_file::{FOLDER, RegionsFile};

const ROOT: Setting<PathBuf> = Setting::new(
    "PAPI_ROOT",
    "",
    "Where PAPI is installed; it is searched before the loader's own path.",
);

const NAMES: [&str; 6] = [
    "libpapi.so",
    "libpapi.so.7.2",
    "libpapi.so.7.1",
    "libpapi.so.7.0",
    "libpapi.so.6.0",
    "libpapi.so.5",
];

struct Counters {
    run: &'static Run,
    papi: Papi,
    events: Events,
    is_read_as_integers: bool,
    file: RegionsFile,
}

kp_core::export!(Metered<Counters>);

impl Counters {
    fn open(run: &'static Run) -> calls::Result<Counters> {
        let library = kp_meter::find_library(run, INIT, &NAMES, &ROOT)?;
        let papi = Papi::new(&library).ok_or("it is older than version 5")?;
        let version = papi.init()?;
        let events = Events::choose(&papi, run)?;
        let is_read_as_integers = events.events.iter().all(|event| event.is_read_as_integer());
        Ok(Counters {
            run,
            papi,
            events,
            is_read_as_integers,
            file: RegionsFile::new(run, version),
        })
    }

    #[cold]
    fn start_thread(&self) -> Vec<EventSet> {
        let warn = |error: &String| {
            self.run.warn("thread without PAPI counts", || {
                format!("PAPI cannot count on a thread, whose counts stay 0: {error}")
            });
        };
        with_default_floats(|| self.events.start(&self.papi)).inspect_err(warn).unwrap_or_default()
    }

    #[inline]
    fn read_sets(&self, sets: &[EventSet], mut counts: &mut [i64]) {
        for set in sets {
            if let Err(error) = self.papi.read(set, counts) {
                self.run.warn("PAPI_read failed", || format!("PAPI_read failed: {error}"));
            }
            counts = &mut counts[set.len..];
        }
    }
}

impl Meter for Counters {
    const INFO: Info = Info {
        name: "papi_connector",
        about: "counts PAPI's events in each kernel and region.",
        role: Role::Timer,
        settings: &[EVENTS.about, MULTIPLEX.about, FOLDER.about, ROOT.about],
    };
    const UNIT: (&'static str, f64) = ("count", 1.0);
    const IS_PER_THREAD: bool = true;

    /// Started at the thread's first span.
    type Thread = Option<Vec<EventSet>>;

    fn find(run: &'static Run) -> Option<Counters> {
        Counters::open(run).inspect_err(|reason| run.advise(format!("PAPI is off: {reason}."))).ok()
    }

    fn names(&self) -> &[String] {
        &self.events.names
    }

    #[inline]
    fn read(&self, thread: &mut Self::Thread, counts: &mut [i64]) {
        let sets = thread.get_or_insert_with(|| self.start_thread());
        match self.is_read_as_integers {
            true => self.read_sets(sets, counts),
            false => with_default_floats(|| self.read_sets(sets, counts)),
        }
    }

    fn leave_thread(&self, thread: Self::Thread) {
        if thread.is_some_and(|sets| !sets.is_empty()) {
            self.papi.close_all();
            self.papi.forget_this_thread();
        }
    }

    fn finish(&self, own: &Summary) {
        self.file.write(own, &self.events);
    }
}
