//! The space-time stack: the call tree from both ends, and who held the memory at its peak.

use std::sync::Mutex;

use kp_core::settings::{Percent, Present, Setting, Value};
use kp_core::{
    Connector, Fencing, Finish, Info, Kind, Kinds, Recording, Role, Run, Start, Views, lock,
};
use kp_formats::upstream::{stack, write_notes};
use kp_profile::text::quoted;

const THRESHOLD: Setting<Percent> = Setting::new(
    "KP_THRESHOLD",
    "0.1",
    "Hide entries below this percentage of the run. --kokkos-tools-args=NUMBER sets it too.",
);
const JSON: Setting<Present> =
    Setting::new("KOKKOS_PROFILE_EXPORT_JSON", "0", "Write noname.json in place of the text.");
const MEMORY_ONLY: Setting<bool> =
    Setting::new("KP_MEMORY_ONLY", "0", "Follow memory alone, with no timing and no fences.");

struct Stack {
    run: &'static Run,
    is_timed: bool,
    threshold: Mutex<f64>,
}

kp_core::export!(Stack);

impl Connector for Stack {
    const INFO: Info = Info {
        name: "space_time_stack",
        about: "reports the call tree, and the allocations at each memory space's peak.",
        role: Role::View,
        settings: &[THRESHOLD.about, JSON.about, MEMORY_ONLY.about],
    };

    const DEVICE_TIMES: bool = true;
    const MPI_CALLS: bool = true;

    type Thread = ();

    fn start(&Start { run, .. }: &Start) -> Option<Stack> {
        let Percent(threshold) = run.setting(&THRESHOLD)?;
        Some(Stack { run, is_timed: !run.is_on(&MEMORY_ONLY), threshold: threshold.into() })
    }

    fn new_thread(&self) {}

    fn fencing(&self) -> Fencing {
        if self.is_timed { Fencing::ALL } else { Fencing::NONE }
    }

    fn arguments(&self, words: &[String]) {
        // An option, and whatever follows it, is for another tool of the chain.
        let is_option = |word: &String| word.starts_with('-') && word.parse::<f64>().is_err();
        for word in words.iter().take_while(|word| !is_option(word)) {
            match Percent::parse(word) {
                Some(Percent(threshold)) => *lock(&self.threshold) = threshold,
                None => self.run.advise(format!(
                    "the threshold {} is ignored: it must be {}.",
                    quoted(word),
                    Percent::ACCEPTED
                )),
            }
        }
    }

    fn recording(&self) -> Recording {
        let spans = Kinds::KERNELS.with(&[Kind::Region, Kind::Copy, Kind::Fence]);
        let recording = match self.is_timed {
            true => Recording::timed(spans.with(&[Kind::Section])),
            false => Recording::counted(spans),
        };
        Recording { allocations: true, ..recording }
    }

    fn views(&self) -> Option<Views> {
        Some(Views { bottom_up_from_percent: Some(*lock(&self.threshold)), ..Views::TOP_DOWN })
    }

    fn finish(&self, finish: Finish) {
        let threshold = *lock(&self.threshold);
        let Some(summary) = finish.for_report() else { return };
        let saved = self.run.setting(&JSON) == Some(Present(true))
            && self
                .run
                .replace("noname.json", |out| stack::write_json(out, summary, threshold))
                .is_some();
        finish.print(|out| {
            if !saved {
                stack::write_text(out, summary, threshold)?;
            }
            write_notes(out, summary)
        });
    }
}
