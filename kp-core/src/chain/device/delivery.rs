//! Finished work on its way to the recorders and the tools.

use kp_profile::DeviceUse;

use super::busy::Busy;
use crate::chain::Tool;
use crate::chain::layout::Chain;
use crate::event::{DeviceWork, Inside, Operation, Origin, Work};
use crate::os::Clock;
use crate::record::DeviceRecorder;

/// How far the device's clock may be from the host's in a record that is believed.
const SLACK_NS: u64 = 5_000_000;

pub struct Delivery {
    /// Each stage's recorder, and its tools that hear events.
    stages: Vec<(DeviceRecorder, Vec<&'static dyn Tool>)>,
    clock: Clock,
    busy: Busy,
    lost: u64,
    unmatched: u64,
}

/// What a batch of work says for or against its source, the least telling first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Evidence {
    #[default]
    None,
    Unmatched,
    Mistimed,
    /// A copy or a fill has matched its launch.
    Transfer,
    Kernel,
}

impl Delivery {
    pub fn new(chain: &Chain, clock: Clock) -> Delivery {
        let stage = |(index, &number): (usize, &u8)| {
            let tools = chain.tools.iter().filter(|it| it.1 == number).map(|it| it.0);
            let listening = tools.filter(|tool| tool.traits().hears_device_work());
            let recorder = chain.recorders[usize::from(number)]?;
            Some((DeviceRecorder::new(recorder, index), listening.collect()))
        };
        let stages = chain.device_stages.iter().enumerate().filter_map(stage).collect();
        Delivery { stages, clock, busy: Busy::default(), lost: 0, unmatched: 0 }
    }

    pub fn has_listeners(&self) -> bool {
        self.stages.iter().any(|(_, tools)| !tools.is_empty())
    }

    /// Looks for evidence only `on_trial`.
    pub fn deliver(&mut self, batch: &[Work], lost: u64, on_trial: bool) -> Evidence {
        let (now_ticks, now_ns) = self.clock.anchor();
        let run_ticks = now_ticks.saturating_sub(self.clock.start_ticks()).max(1);
        let launch_ns = |origin: &Origin| {
            let age = u128::from(now_ticks.saturating_sub(origin.ticks)) * u128::from(now_ns);
            now_ns.saturating_sub((age / u128::from(run_ticks)) as u64)
        };
        let mut evidence = Evidence::None;
        self.lost += lost;
        for work in batch {
            self.busy.add(work.start_ns, work.end_ns);
            self.unmatched += u64::from(work.origin.known().is_none());
            for (recorder, tools) in &mut self.stages {
                let Some(label) = recorder.add(work) else { continue };
                for tool in tools {
                    let launch =
                        work.origin.known().map(|origin| (origin.thread, launch_ns(origin)));
                    tool.device_work(&DeviceWork { work, label, launch });
                }
            }
            if on_trial {
                evidence = evidence.max(weigh(work, work.origin.known().map(launch_ns), now_ns));
            }
        }
        evidence
    }

    pub fn totals(&self) -> DeviceUse {
        let busy_seconds = self.busy.nanoseconds as f64 * 1e-9;
        DeviceUse { busy_seconds, lost: self.lost, unmatched: self.unmatched }
    }
}

fn weigh(work: &Work, launch_ns: Option<u64>, now_ns: u64) -> Evidence {
    let Some(launch_ns) = launch_ns else { return Evidence::Unmatched };
    let is_kokkos = [work.origin, work.captured].iter().any(|it| it.inside == Inside::DeviceKernel);
    match work.operation {
        _ if work.start_ns + SLACK_NS < launch_ns || work.end_ns > now_ns + SLACK_NS => {
            Evidence::Mistimed
        }
        _ if !is_kokkos => Evidence::None,
        Operation::Kernel => Evidence::Kernel,
        Operation::Copy | Operation::Fill => Evidence::Transfer,
    }
}
