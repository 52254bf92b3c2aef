//! Starts the library that samples the host.

use super::layout::Chain;
use crate::os::lasting::lasting;
use crate::output::Run;
use crate::record::Sampling;

pub trait HostSampler: Sync {
    /// It does not panic. An error completes "no host samples: ".
    fn start(&self, run: &'static Run) -> Result<Box<dyn Sampling>, String>;
}

/// The sampler, or why there is none.
pub type SamplerOffer = Result<&'static dyn HostSampler, String>;

/// The samples go to the first recorder that times a profile.
pub fn start(
    run: &'static Run,
    chain: &Chain,
    offer: SamplerOffer,
) -> Option<&'static dyn Sampling> {
    let mut recorders = chain.recorders.iter().flatten();
    let recorder = recorders.find(|it| it.recording.time && it.recording.profile)?;
    let started = run.leaving_out(|| offer?.start(run));
    let explain = |why| run.advise(format!("no host samples: {why}. All else is measured."));
    let sampling = &*lasting(started.map_err(explain).ok()?);
    Some(*recorder.sampling.get_or_init(|| sampling))
}
