//! Which events to count: those of the user's list that this machine can count together.

use kp_core::Run;
use kp_core::settings::{Present, Setting};
use kp_profile::text::quoted;

use crate::calls::{Event, EventSet, Papi, Result};

pub const EVENTS: Setting<String> = Setting::new(
    "PAPI_EVENTS",
    "",
    "The events to count, between commas. By default CPU time, instructions, cycles and floating-point work, where the machine has them.",
);
pub const MULTIPLEX: Setting<Present> = Setting::new(
    "PAPI_MULTIPLEX",
    "0",
    "Let more events than the processor has counters take turns; their counts are then estimates.",
);

/// As in PAPI's high-level interface: of each row, the first that can be counted.
const DEFAULTS: [&[&str]; 5] = [
    &["perf::TASK-CLOCK"],
    &["PAPI_TOT_INS"],
    &["PAPI_TOT_CYC"],
    &["PAPI_FP_INS", "PAPI_VEC_SP", "PAPI_VEC_DP"],
    &["PAPI_FP_OPS", "PAPI_SP_OPS", "PAPI_DP_OPS"],
];

#[derive(Default)]
pub struct Events {
    /// In the order of `events`, where those of one component are next to each other.
    pub names: Vec<String>,
    pub events: Vec<Event>,
    multiplex: bool,
}

impl Events {
    pub fn choose(papi: &Papi, run: &Run) -> Result<Events> {
        let multiplex = run.setting(&MULTIPLEX) == Some(Present(true));
        let mut chosen = Events { multiplex, ..Events::default() };
        let list = run.setting(&EVENTS).unwrap_or_default();
        let is_separator = |c: char| c == ',' || c == ';' || c.is_whitespace();
        let mut wanted = list.split(is_separator).filter(|name| !name.is_empty()).peekable();
        if wanted.peek().is_none() {
            for row in DEFAULTS {
                row.iter().find(|name| chosen.add(papi, name).is_ok());
            }
        }
        for name in wanted {
            if let Err(reason) = chosen.add(papi, name.trim_end_matches("=delta")) {
                run.advise(format!("the PAPI event {} is left out: {reason}.", quoted(name)));
            }
        }
        if chosen.events.is_empty() {
            return Err("it can count no event here. papi_avail and papi_native_avail list them, \
                        and /proc/sys/kernel/perf_event_paranoid must be 2 or less"
                .into());
        }
        Ok(chosen)
    }

    fn add(&mut self, papi: &Papi, name: &str) -> Result<()> {
        if name.ends_with("=instant") {
            return Err("an instant value does not add up over calls".into());
        }
        let event = papi.event(name)?;
        if self.events.contains(&event) {
            return Ok(());
        }
        let first = self.events.partition_point(|other| other.component < event.component);
        let end = self.events.partition_point(|other| other.component <= event.component);
        papi.close_all();
        papi.start(&[&self.events[first..end], &[event]].concat(), self.multiplex)?;
        papi.close_all();
        self.events.insert(end, event);
        self.names.insert(end, name.into());
        Ok(())
    }

    /// Starts counting on this thread.
    pub fn start(&self, papi: &Papi) -> Result<Vec<EventSet>> {
        papi.close_all();
        let components = self.events.chunk_by(|a, b| a.component == b.component);
        let sets: Result<_> = components.map(|events| papi.start(events, self.multiplex)).collect();
        sets.inspect_err(|_| papi.close_all())
    }
}
