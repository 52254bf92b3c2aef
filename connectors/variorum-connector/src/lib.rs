//! The Variorum connector: the node's energy during each kernel and region.
//!
//! Variorum gives power. On Intel processors that is the mean since the reading before, so each
//! reading is taken to hold for the time since then, whichever thread made that one.

mod calls;
mod power;

use std::io::Write;
use std::path::PathBuf;
use std::sync::Mutex;

use calls::{SINCE_0_6, Variorum};
use kp_core::os::with_default_floats;
use kp_core::output::Stream;
use kp_core::settings::Setting;
use kp_core::{Info, Role, Run, lock};
use kp_meter::{Meter, Metered};

const OUTPUT_PATH: Setting<PathBuf> = Setting::new(
    "VARIORUM_OUTPUT_PATH",
    "",
    "A folder in which to keep every reading, as one line of JSON.",
);
const ROOT: Setting<PathBuf> = Setting::new(
    "VARIORUM_ROOT",
    "",
    "Where Variorum is installed; it is searched before the loader's own path.",
);

struct Energy {
    run: &'static Run,
    names: [String; 1],
    node: Mutex<Node>,
}

struct Node {
    variorum: Variorum,
    log: Option<Stream>,
    /// When the last good reading was made, in nanoseconds.
    read_at: u64,
    microjoules: f64,
}

kp_core::export!(Metered<Energy>);

impl Node {
    /// Returns whether there was a reading. If not, the next one covers the gap.
    fn advance(&mut self, run: &Run) -> bool {
        let watts = self.variorum.with_power_json(|json| {
            if let Some(log) = &mut self.log {
                log.append(|out| {
                    json.split(|&byte| byte == b'\n')
                        .for_each(|line| out.extend(line.trim_ascii()));
                    writeln!(out)
                });
            }
            power::watts(json)
        });
        if let Some(watts) = watts {
            let before = std::mem::replace(&mut self.read_at, run.clock.nanoseconds());
            self.microjoules += watts * (self.read_at - before) as f64 * 1e-3;
        }
        watts.is_some()
    }
}

fn open_log(run: &'static Run) -> Option<Stream> {
    let stem = format!("variorum-output-mpi-rank-{}", run.launch.rank.unwrap_or(0));
    let stem = kp_meter::stem_in(run, &run.setting(&OUTPUT_PATH)?, stem);
    Some(Stream::new(run, stem, "-json.txt".into(), Vec::new()))
}

impl Energy {
    fn open(run: &'static Run) -> Result<Energy, String> {
        let library = kp_meter::find_library(run, SINCE_0_6, &["libvariorum.so"], &ROOT)?;
        let variorum =
            Variorum::new(&library).ok_or("it has no function that gives power as JSON")?;
        let mut node = Node { variorum, log: open_log(run), read_at: 0, microjoules: 0.0 };
        if !node.advance(run) {
            return Err(
                "it cannot read this node's power. On Intel processors it needs access to \
                        /dev/cpu/*/msr or msr_safe"
                    .into(),
            );
        }
        Ok(Energy { run, names: ["node joules".into()], node: node.into() })
    }
}

impl Meter for Energy {
    const INFO: Info = Info {
        name: "variorum_connector",
        about: "measures the node's energy during each kernel and region.",
        role: Role::Timer,
        settings: &[OUTPUT_PATH.about, ROOT.about],
    };
    const UNIT: (&'static str, f64) = ("J", 1e-6);
    const IS_PER_THREAD: bool = false;
    const FLUSHES: bool = true;

    type Thread = ();

    fn find(run: &'static Run) -> Option<Energy> {
        let explain = |reason: &String| run.advise(format!("Variorum is off: {reason}."));
        Energy::open(run).inspect_err(explain).ok()
    }

    fn names(&self) -> &[String] {
        &self.names
    }

    fn read(&self, _: &mut (), counts: &mut [i64]) {
        with_default_floats(|| {
            let mut node = lock(&self.node);
            if !node.advance(self.run) {
                self.run.warn("Variorum gave no reading", || {
                    "Variorum gave no reading; that energy goes to a later kernel or region".into()
                });
            }
            counts.fill(node.microjoules as i64);
        });
    }

    fn flush(&self) {
        lock(&self.node).log.iter_mut().for_each(Stream::flush);
    }

    fn finish(&self, _: &kp_profile::Summary) {
        lock(&self.node).log.as_mut().map(Stream::finish);
    }
}
