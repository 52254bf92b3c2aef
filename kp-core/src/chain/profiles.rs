//! The profile of each tool that has one.

use kp_profile::{Ending, Process, Profile};

use super::context::Context;
use super::{Gating, Tool, Traits};
use crate::event::Kinds;
use crate::os::{lock, process};
use crate::output::ProfileFile;
use crate::record::{Moment, Source};

/// One instant of the process.
pub struct Instant {
    pub moment: Moment,
    pub process: Process,
}

impl Instant {
    pub fn now(context: &Context, ending: Ending) -> Instant {
        let mut now = Instant::in_brief(context, ending);
        now.process.machine = Some(context.counts_at_start.used_since());
        now
    }

    /// Without what takes a look at each thread.
    pub fn in_brief(context: &Context, ending: Ending) -> Instant {
        let clock = &context.run.clock;
        let (ticks, nanoseconds) = clock.anchor();
        let seconds = nanoseconds as f64 * 1e-9;
        let seconds_per_tick = seconds / ticks.saturating_sub(clock.start_ticks()).max(1) as f64;
        let device = context.fences.device_times.get().and_then(|times| times.totals());
        let (fences, missed_fences) = context.fences.counts();
        let left_out = context.run.left_out_seconds();
        let process = Process {
            metadata: lock(&context.metadata).clone(),
            started_unix_seconds: context.run.process.started_unix_seconds + left_out,
            seconds: (seconds - left_out).max(0.0),
            high_water_kb: process::high_water_kb(),
            ending,
            fences,
            missed_fences: if device.is_some() { 0 } else { missed_fences },
            device,
            ..context.run.description()
        };
        Instant { moment: Moment { ticks, seconds_per_tick, seconds: process.seconds }, process }
    }
}

pub struct ToolProfile {
    pub file: ProfileFile,
    tool: &'static dyn Tool,
    source: Source,
    gating: Gating,
}

impl ToolProfile {
    /// One entry for each tool of the chain.
    pub fn of_all(Context { run, chain, .. }: &Context) -> Vec<Option<ToolProfile>> {
        let mut gating = Gating::default();
        let of_tool = |&(tool, stage): &(&'static dyn Tool, u8)| {
            let traits = tool.traits();
            gating = gating.then(traits.gating);
            let recorder =
                chain.recorders[usize::from(stage)].filter(|_| traits.recording.profile)?;
            let Traits { recording, columns, .. } = *traits;
            let source =
                Source { recorder, recording, columns, has_device_times: false, has_history: true };
            Some(ToolProfile { file: ProfileFile::new(run, &traits.name), tool, source, gating })
        };
        chain.tools.iter().map(of_tool).collect()
    }

    fn process(&self, now: &Instant) -> Process {
        let mut process = Process { tool: self.tool.traits().name.clone(), ..now.process.clone() };
        if self.source.recording.time {
            Gating { filtered: process.filtered, sampled_percent: process.sampled_percent } =
                self.gating;
        } else {
            (process.untimed, process.fences, process.missed_fences) = (true, 0, 0);
        }
        process.device = process.device.filter(|_| self.tool.traits().device_times);
        process
    }

    fn source(&self, process: &Process) -> Source {
        Source { has_device_times: process.device.is_some(), ..self.source }
    }

    /// A profile with nothing but the process's own figures is not worth a thread.
    pub fn wants_snapshots(&self) -> bool {
        self.source.recording.spans != Kinds::NONE
    }

    pub fn snapshot(&mut self, now: &Instant, meanwhile: &dyn Fn()) {
        let process = self.process(now);
        self.file.snapshot(self.source(&process), now.moment, process, meanwhile);
    }

    /// Only one that `is_kept` needs a history.
    pub fn whole(&self, now: &Instant, is_kept: bool) -> Profile {
        let process = self.process(now);
        let mut profile =
            Source { has_history: is_kept, ..self.source(&process) }.profile(now.moment);
        profile.process = Process { open: profile.process.open, ..process };
        profile
    }
}
