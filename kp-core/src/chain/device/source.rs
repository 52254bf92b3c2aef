//! Between the head of a chain and the library that talks to a vendor's runtime.

use crate::event::{Origin, Work};
use crate::output::Run;

/// No method panics. An error completes "no device times: ".
pub trait DeviceSource: Sync {
    /// Whether the process has a runtime that this source knows. It changes nothing.
    fn probe(&self) -> Result<(), String>;
    /// From now on it asks `sink` for the origin of each launch, and tells it of finished work.
    fn attach(&self, run: &'static Run, sink: &'static dyn DeviceSink) -> Result<(), String>;
    /// Delivers what has finished, and waits for nothing.
    fn collect(&self, occasion: Occasion);
    fn detach(&self);
    /// Whether a stream is being captured into a graph. It still tells after `detach`.
    fn is_capturing(&self) -> bool;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Occasion {
    Running,
    /// Work that has not finished by now is lost.
    Finalize,
    /// The vendor's runtime may be gone.
    Exit,
}

/// No method panics.
pub trait DeviceSink: Sync {
    /// Called on the thread that launches, during the launch. It takes no lock. `origin` is the
    /// default one, and is filled in where it will be kept.
    fn locate(&self, origin: &mut Origin);
    /// `lost` counts operations whose times will never be known.
    fn deliver(&self, work: &[Work], lost: u64);
}
