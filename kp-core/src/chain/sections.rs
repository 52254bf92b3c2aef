//! Profile sections, which may overlap anything and may stop on another thread.

use std::cell::Cell;
use std::ffi::CString;
use std::sync::{Arc, Mutex};

use kp_profile::text::quoted;

use super::context::Context;
use super::sink::Sink;
use crate::event::{Label, Place, SectionAction};
use crate::os::lock;

#[derive(Default)]
pub struct Sections(Mutex<Table>);

#[derive(Default)]
struct Table {
    /// A section's own lock is held until every tool has heard of a change.
    by_id: Vec<Arc<Mutex<Option<SectionState>>>>,
    free_ids: Vec<u32>,
}

pub struct SectionState {
    pub id: u32,
    pub label: CString,
    /// By tool.
    pub tokens: Vec<Cell<u64>>,
    /// By stage.
    pub places: Vec<Option<Place>>,
    started: Option<u64>,
}

impl Sections {
    pub fn create(&self, context: &Context, label: Label, sink: &mut impl Sink) -> u32 {
        let (id, entry) = {
            let Table { by_id, free_ids } = &mut *lock(&self.0);
            let id = free_ids.pop().unwrap_or(by_id.len() as u32);
            by_id.resize_with(by_id.len().max(id as usize + 1), Arc::default);
            (id, by_id[id as usize].clone())
        };
        let tokens = vec![Cell::new(0); context.chain.tools.len()];
        let (label, places) = (label.as_c_str().into(), vec![None; context.chain.recorders.len()]);
        let mut entry = lock(&entry);
        let state = entry.insert(SectionState { id, label, tokens, places, started: None });
        sink.section(SectionAction::Create, state);
        id
    }

    pub fn apply(
        &self,
        context: &Context,
        action: SectionAction,
        id: u32,
        fence: impl Fn(),
        sink: &mut impl Sink,
    ) {
        let entry = lock(&self.0).by_id.get(id as usize).cloned().unwrap_or_default();
        let mut entry = lock(&entry);
        let Some(state) = &mut *entry else {
            let message = || format!("there is no section with the id {id}; ignored");
            return context.run.warn("unknown section", message);
        };
        match (action, state.started.is_some()) {
            (SectionAction::Start, false) => {
                fence();
                sink.section(action, state);
                state.record(context);
            }
            (SectionAction::Stop | SectionAction::Destroy, true) => {
                fence();
                state.record(context);
                sink.section(SectionAction::Stop, state);
            }
            (SectionAction::Destroy, false) => {}
            (_, is_running) => context.run.warn("unbalanced section", || {
                let name = quoted(&Label::from(&*state.label).text());
                let fault = if is_running { "started twice" } else { "stopped while not running" };
                format!("the section {name} was {fault}; ignored")
            }),
        }
        if action == SectionAction::Destroy {
            sink.section(action, state);
            *entry = None;
            lock(&self.0).free_ids.push(id);
        }
    }

    pub fn running(&self) -> Vec<u32> {
        let entries = lock(&self.0).by_id.clone();
        let running = |state: &SectionState| state.started.map(|_| state.id);
        entries.iter().filter_map(|entry| lock(entry).as_ref().and_then(running)).collect()
    }
}

impl SectionState {
    /// Starts the section, or stops it if it is running.
    fn record(&mut self, context: &Context) {
        let (now, started) = (context.run.clock.now(), self.started);
        self.started = started.is_none().then_some(now);
        for (recorder, known) in context.chain.recorders.iter().zip(&mut self.places) {
            let Some(recorder) = recorder else { continue };
            *known = recorder.section(self.label.as_c_str().into(), started, now);
        }
    }
}
