//! What the span stacks of a process share.

use std::collections::BTreeMap;
use std::sync::Mutex;
use std::sync::atomic::AtomicU32;

use super::host_samples::{self, SamplerOffer};
use super::last_state::Witness;
use super::layout::Chain;
use super::sections::Sections;
use super::{Fences, Fencing, Role, Tool};
use crate::event::Label;
use crate::os::lock;
use crate::os::usage::Counts;
use crate::output::Run;
use crate::output::settings::LINES;
use crate::record::{Inbox, Sampling};

/// A program that declares more keys than this is using them as a log.
const MAX_METADATA_KEYS: usize = 10_000;

pub struct Context {
    pub run: &'static Run,
    pub chain: Chain,
    pub fences: &'static Fences,
    /// What any of the tools needs.
    pub fencing: Fencing,
    pub sections: Sections,
    pub metadata: Mutex<BTreeMap<String, String>>,
    pub threads: boxcar::Vec<Presence>,
    pub witness: Witness,
    pub sampling: Option<&'static dyn Sampling>,
    pub counts_at_start: Counts,
}

/// What other threads see of one thread's stack. Only that thread writes the counts.
#[derive(Default)]
#[repr(align(128))]
pub struct Presence {
    /// The kernels, copies and fences on the stack.
    pub launches: AtomicU32,
    /// The copies that are open.
    pub copies: AtomicU32,
    pub inbox: Inbox,
}

impl Context {
    pub fn new(
        run: &'static Run,
        fences: &'static Fences,
        tools: &[&'static dyn Tool],
        sampler: Option<SamplerOffer>,
    ) -> Context {
        let chain = Chain::new(tools, run.is_on(&LINES));
        let sampling = sampler.and_then(|offer| host_samples::start(run, &chain, offer));
        let wish = |fencing| if run.global_fences() == Some(true) { Fencing::ALL } else { fencing };
        let wishes = chain.traits().filter(|it| it.role != Role::Gate).map(|it| wish(it.fencing));
        let fencing = wishes.fold(Fencing::NONE, Fencing::union);
        let (sections, metadata, threads) = Default::default();
        Context {
            run,
            chain,
            fences,
            fencing,
            sections,
            metadata,
            threads,
            witness: Witness::new(run),
            sampling,
            counts_at_start: run.leaving_out(Counts::now),
        }
    }

    pub fn declare(&self, key: Label, value: Label) {
        let (mut metadata, key) = (lock(&self.metadata), key.text());
        if metadata.len() < MAX_METADATA_KEYS || metadata.contains_key(&*key) {
            metadata.insert(key.into_owned(), value.text().into_owned());
        } else {
            let message = || format!("only {MAX_METADATA_KEYS} metadata keys are kept");
            self.run.warn("too much metadata", message);
        }
    }
}
