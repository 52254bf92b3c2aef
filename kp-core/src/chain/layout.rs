//! A chain is stages, cut at its gates. Each stage has at most one recorder.
//!
//! ```text
//! logger ; filter ; timer ; stack ; papi
//! stage 0 |       | stage 1: one recorder, two views of it, and a tool that adds columns
//! ```

use std::sync::Mutex;

use super::sink::Lone;
use super::{Role, Tool, Traits};
use crate::os::Clock;
use crate::record::{Inbox, Recorder, Recording};

/// What the threads of a process share of its chain.
pub struct Chain {
    /// In the order of the list, each with its stage. A gate is the last of its own.
    pub tools: Vec<(&'static dyn Tool, u8)>,
    /// By stage.
    pub recorders: Vec<Option<&'static Recorder>>,
    /// The stages that have a tool with device times.
    pub device_stages: Vec<u8>,
    /// Held from a change of memory until the tools have heard its balance.
    pub(super) balance_order: Mutex<()>,
}

impl Chain {
    pub fn new(list: &[&'static dyn Tool], with_sources: bool) -> Chain {
        let (mut tools, mut recorders) = (Vec::new(), Vec::new());
        for stage in list.split_inclusive(|tool| tool.traits().role == Role::Gate) {
            tools.extend(stage.iter().map(|&tool| (tool, recorders.len() as u8)));
            let wanted = stage.iter().map(|tool| tool.traits().recording);
            let recording = wanted.fold(Recording::NONE, Recording::union);
            let recording = Recording { sources: with_sources && recording.profile, ..recording };
            recorders.push((recording != Recording::NONE).then(|| Recorder::new(recording)));
        }
        let with_device_times = tools.iter().filter(|(tool, _)| tool.traits().device_times);
        let mut device_stages: Vec<_> = with_device_times.map(|&(_, stage)| stage).collect();
        device_stages.dedup();
        Chain { tools, recorders, device_stages, balance_order: Mutex::default() }
    }

    pub fn traits(&self) -> impl Iterator<Item = &'static Traits> {
        self.tools.iter().map(|&(tool, _)| tool.traits())
    }

    /// `None` unless the chain is one recorder and its views.
    pub fn lone(&self, inbox: &'static Inbox, clock: Clock) -> Option<Lone> {
        let are_views = self.traits().all(|tool| tool.role == Role::View);
        Some(recording(self.recorders.first()?.filter(|_| are_views)?, inbox, clock))
    }
}

pub(super) fn recording(recorder: &'static Recorder, inbox: &'static Inbox, clock: Clock) -> Lone {
    let clock = if recorder.recording.time { clock } else { clock.stopped() };
    let recorder = recorder.new_thread(inbox).in_hooks();
    Lone { watch: recorder.watch(clock), recorder, clock, outermost: None }
}
