//! The sampler: a gate that lets later tools time only a share of each kernel's calls.
//!
//! Each kernel, in each region, has a phase that turns by the golden ratio at every call, and a
//! call passes when the phase falls below the rate. That turn is in step with no period, so every
//! step of a cycle gets its share, and far more evenly than from random gaps.

use std::ffi::CStr;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::atomic::{AtomicU64, Ordering};

use kp_core::settings::{Percent, Setting};
use kp_core::{
    Connector, Finish, Gating, Info, Kernel, Kind, Label, LabelCache, Role, Start, Verdict,
};
use kp_profile::text::general;

const PERCENT: Setting<Percent> = Setting::new(
    "KOKKOS_TOOLS_SAMPLER_PROB",
    "",
    "The percentage of calls to pass. It wins over the skip; with neither, 10.",
);
const SKIP: Setting<u64> =
    Setting::new("KOKKOS_TOOLS_SAMPLER_SKIP", "", "With n, pass one call in n + 1.");
const SEED: Setting<u64> =
    Setting::new("KOKKOS_TOOLS_RANDOM_SEED", "0", "Another seed chooses other calls.");
const VERBOSE: Setting<bool> =
    Setting::new("KOKKOS_TOOLS_SAMPLER_VERBOSE", "0", "Say at the end how many calls passed.");

const DEFAULT_PERCENT: f64 = 10.0;
const GOLDEN_TURN: u64 = 0x9e37_79b9_7f4a_7c15;
/// These pass for themselves alone, so that warm-up is not multiplied and no kernel is missed.
const FIRST_CALLS: u8 = 3;

struct Sampler {
    percent: f64,
    /// The rate, as a share of the range of a phase.
    threshold: u64,
    seed: u64,
    /// The calls skipped and passed, if asked for.
    tally: Option<[AtomicU64; 2]>,
}

#[derive(Default)]
struct SamplerThread {
    /// Kernels and regions, each within its region.
    sites: LabelCache<Site>,
    regions: Vec<u32>,
    /// Open regions past the depth that reports tell apart.
    deeper: u64,
}

struct Site {
    label: &'static CStr,
    phase: u64,
    first_calls_left: u8,
    number: u32,
}

kp_core::export!(Sampler);

impl Sampler {
    #[inline(always)]
    fn site<'a>(
        &self,
        thread: &'a mut SamplerThread,
        kind: Kind,
        label: Label,
    ) -> Option<&'a mut Site> {
        let scope = u64::from(thread.regions.last().copied().unwrap_or(0)) | (kind as u64) << 32;
        let (seed, number) = (self.seed, thread.sites.len() as u32 + 1);
        thread.sites.get(scope, [label], move |[label]| {
            let mut hasher = DefaultHasher::new();
            (seed, label).hash(&mut hasher);
            Site { label, phase: hasher.finish(), first_calls_left: FIRST_CALLS, number }
        })
    }
}

impl Connector for Sampler {
    const INFO: Info = Info {
        name: "kokkos_sampler",
        about: "passes a share of each kernel's calls to the tools after it.",
        role: Role::Gate,
        settings: &[PERCENT.about, SKIP.about, SEED.about, VERBOSE.about],
    };

    const CALLS_OUT: bool = false;

    type Thread = SamplerThread;

    fn start(&Start { run, .. }: &Start) -> Option<Sampler> {
        let from_skip = run.setting(&SKIP).map(|skip| 100.0 / (skip as f64 + 1.0));
        let percent = run.setting(&PERCENT).map(|p| p.0).or(from_skip).unwrap_or(DEFAULT_PERCENT);
        Some(Sampler {
            percent,
            threshold: (percent / 100.0 * u64::MAX as f64) as u64,
            seed: run.setting(&SEED)?,
            tally: run.is_on(&VERBOSE).then(Default::default),
        })
    }

    fn gating(&self) -> Gating {
        Gating { filtered: false, sampled_percent: (self.percent < 100.0).then_some(self.percent) }
    }

    fn new_thread(&self) -> SamplerThread {
        SamplerThread::default()
    }

    #[inline]
    fn admit(&self, thread: &mut SamplerThread, kernel: &mut Kernel) -> Verdict {
        let site = self.site(thread, kernel.kind, kernel.label);
        let verdict = match site.inspect(|site| kernel.label = Label::lasting(site.label)) {
            Some(site) if site.first_calls_left > 0 => {
                site.first_calls_left -= 1;
                Verdict::Pass
            }
            Some(site) => {
                site.phase = site.phase.wrapping_add(GOLDEN_TURN);
                if site.phase <= self.threshold { Verdict::Sample } else { Verdict::Skip }
            }
            // Past the limit on names, every call looks like a first one.
            None => Verdict::Pass,
        };
        if let Some(tally) = &self.tally {
            tally[usize::from(verdict != Verdict::Skip)].fetch_add(1, Ordering::Relaxed);
        }
        verdict
    }

    fn push_region(&self, thread: &mut SamplerThread, label: Label) {
        if thread.regions.len() == kp_profile::MAX_DEPTH {
            thread.deeper += 1;
        } else {
            let number = self.site(thread, Kind::Region, label).map_or(0, |site| site.number);
            thread.regions.push(number);
        }
    }

    fn pop_region(&self, thread: &mut SamplerThread) {
        match thread.deeper {
            0 => _ = thread.regions.pop(),
            _ => thread.deeper -= 1,
        }
    }

    fn finish(&self, finish: Finish) {
        if let Some(tally) = &self.tally {
            let [skipped, passed] = tally.each_ref().map(|count| count.load(Ordering::Relaxed));
            let (all, rate) = (skipped + passed, general(self.percent));
            finish.run.say_once(format!(
                "the sampler passed {passed} of {all} calls, at a rate of {rate}%."
            ));
        }
    }
}
