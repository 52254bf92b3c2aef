//! Times from the device's own clock, in place of fences.
//!
//! ```text
//! Waiting --the program uses a device--> OnTrial --a kernel's record matches--> Trusted
//!    '---------------------------------------'--> Off: fences, and one line with the reason
//! ```
//!
//! Kernels are fenced during the trial, since tracing can report success and then deliver nothing.

mod busy;
mod delivery;
mod source;

use std::sync::Mutex;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use kp_profile::{DeviceUse, Ending};
pub use source::{DeviceSink, DeviceSource, Occasion};

use self::delivery::{Delivery, Evidence};
use super::Fencing;
use super::layout::Chain;
use crate::event::{Device, MAX_DEVICE_STAGES, Work};
use crate::os::lock;
use crate::output::Run;

/// The trial fails after this many kernels in a row with no good record. An empty kernel has none.
const MAX_SILENT_KERNELS: u32 = 32;

const WAITING: u8 = 0;
const ON_TRIAL: u8 = 1;
const TRUSTED: u8 = 2;
const OFF: u8 = 3;

/// A source, or why there is none.
pub type Offer = Result<&'static dyn DeviceSource, String>;

pub struct DeviceTimes {
    run: &'static Run,
    source: Offer,
    sink: &'static dyn DeviceSink,
    state: AtomicU8,
    trial: Mutex<Trial>,
    delivery: Mutex<Delivery>,
    has_listeners: bool,
}

#[derive(Default)]
struct Trial {
    silent_kernels: u32,
    complaint: Evidence,
}

impl DeviceTimes {
    pub fn new(
        run: &'static Run,
        offer: Offer,
        chain: &Chain,
        sink: &'static dyn DeviceSink,
    ) -> DeviceTimes {
        let insists = chain.traits().find(|it| it.fencing != Fencing::NONE && !it.device_times);
        let source = offer.and_then(|source| match insists {
            Some(tool) => Err(format!("{} needs fences", tool.name)),
            None if chain.device_stages.len() > MAX_DEVICE_STAGES => {
                Err(format!("they reach at most {MAX_DEVICE_STAGES} parts of a chain"))
            }
            None => Ok(source),
        });
        let delivery = Delivery::new(chain, run.clock);
        let (has_listeners, state, trial) =
            (delivery.has_listeners(), WAITING.into(), Mutex::default());
        DeviceTimes { run, source, sink, state, trial, delivery: delivery.into(), has_listeners }
    }

    fn advance(&self, from: u8, to: u8) -> bool {
        self.state.compare_exchange(from, to, Relaxed, Relaxed).is_ok()
    }

    /// The program has begun to use a device. One that never does hears nothing of all this.
    pub fn start(&self, kokkos_fences_by_itself: bool) {
        if !self.advance(WAITING, ON_TRIAL) {
            return;
        }
        let attached = self.source.clone().and_then(|source| match kokkos_fences_by_itself {
            true => Err("this version of Kokkos fences every kernel by itself".into()),
            false => source.attach(self.run, self.sink),
        });
        attached.unwrap_or_else(|reason| self.give_up(&reason));
    }

    fn give_up(&self, reason: &str) {
        if self.advance(ON_TRIAL, OFF) {
            self.source.iter().for_each(|source| source.detach());
            self.run.advise(format!("no device times: {reason}. Kernels are timed on the host."));
        }
    }

    #[inline]
    pub fn is_trusted(&self) -> bool {
        self.state.load(Relaxed) == TRUSTED
    }

    /// Whether anyone will ask when a launch took place.
    #[inline]
    pub fn need_launch_times(&self) -> bool {
        self.has_listeners || !self.is_trusted()
    }

    /// Whether a kernel can do without fences.
    #[inline]
    pub fn cover(&self, device: Device) -> bool {
        self.is_trusted() && device.is_accelerator()
    }

    pub fn is_capturing(&self) -> bool {
        self.source.as_ref().is_ok_and(|source| source.is_capturing())
    }

    /// The device has been fenced before a kernel, so the last one's record is due.
    pub fn check(&self) {
        if self.state.load(Relaxed) != ON_TRIAL {
            return;
        }
        self.collect();
        let mut trial = lock(&self.trial);
        trial.silent_kernels += 1;
        let (has_failed, complaint) = (trial.silent_kernels > MAX_SILENT_KERNELS, trial.complaint);
        drop(trial);
        if has_failed {
            self.give_up(explain(complaint));
        }
    }

    pub fn deliver(&self, work: &[Work], lost: u64) {
        let on_trial = self.state.load(Relaxed) == ON_TRIAL;
        let evidence = lock(&self.delivery).deliver(work, lost, on_trial);
        let mut trial = lock(&self.trial);
        match evidence {
            Evidence::Kernel => _ = self.advance(ON_TRIAL, TRUSTED),
            Evidence::Transfer => trial.silent_kernels = 0,
            _ => trial.complaint = trial.complaint.max(evidence),
        }
    }

    fn attached(&self) -> Option<&'static dyn DeviceSource> {
        let is_attached = matches!(self.state.load(Relaxed), ON_TRIAL | TRUSTED);
        self.source.as_ref().ok().copied().filter(|_| is_attached)
    }

    pub fn collect(&self) {
        self.attached().inspect(|source| source.collect(Occasion::Running));
    }

    /// Takes in the last records.
    pub fn finish(&self, ending: Ending) {
        let Some(source) = self.attached() else { return };
        let is_finalized = ending == Ending::Finalized;
        source.collect(if is_finalized { Occasion::Finalize } else { Occasion::Exit });
        let complaint = lock(&self.trial).complaint;
        self.give_up(explain(complaint));
        source.detach();
    }

    /// `None` unless the times are trusted.
    pub fn totals(&self) -> Option<DeviceUse> {
        self.is_trusted().then(|| lock(&self.delivery).totals())
    }
}

fn explain(complaint: Evidence) -> &'static str {
    match complaint {
        Evidence::Unmatched => "the device's records match no launch",
        Evidence::Mistimed => "the device's clock does not agree with the host's",
        _ => "no record of a Kokkos kernel came from the device",
    }
}
