//! Keeps the process's last state on disk: what a killed process cannot write at its end.
//!
//! Memory can grow in an instant, and that is when a process is killed. So a new peak is written
//! before the allocation's hook returns. All else waits for the background thread.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicU64};

use kp_profile::{Ending, Functions, LAST_STATE_SOURCE, LastState, Process, Profile};

use super::context::Context;
use super::profiles::Instant;
use super::schedule;
use crate::os::{guard, heap, lock};
use crate::output::{LastStateFile, Run};
use crate::record::Balance;

/// How many sites and open spans to list, until the record fits its slot.
const LIMITS: [usize; 4] = [32, 12, 3, 0];
/// A peak that has grown by this fraction is always written, from [`FIRST_PEAK_BYTES`] on.
const GROWTH_DIVISOR: u64 = 12;
const FIRST_PEAK_BYTES: u64 = 1 << 20;
/// Smaller steps are written while this much time is left for them. The background thread refills it.
const SPARE_NS: i64 = 2_000_000;
const SPARE_NS_PER_REFRESH: i64 = 200_000;
/// The ranks of a larger job share that.
const MAX_RANKS_WITH_FULL_SPARE: u32 = 256;

pub struct Witness {
    /// `None` while it is off.
    file: Mutex<Option<LastStateFile>>,
    /// By space. Those past the last share its place.
    written_peaks: [AtomicU64; 16],
    spare_ns: AtomicI64,
    spare_divisor: i64,
}

impl Witness {
    pub fn new(run: &Run) -> Witness {
        let ranks = schedule::least_ranks(run.launch.rank, run.launch.ranks);
        let spare_divisor = i64::from(ranks.div_ceil(MAX_RANKS_WITH_FULL_SPARE));
        let (file, written_peaks) = Default::default();
        Witness { file, written_peaks, spare_ns: (SPARE_NS / spare_divisor).into(), spare_divisor }
    }

    pub fn start(&self, context: &Context) {
        *lock(&self.file) = Some(LastStateFile::new(context.run));
        self.write(context, &Functions::default());
    }

    /// For the background thread.
    pub fn refresh(&self, context: &Context) {
        self.write(context, &context.sampling.map(|it| it.standing_stack()).unwrap_or_default());
        let spare = self.spare_ns.load(Relaxed) + SPARE_NS_PER_REFRESH / self.spare_divisor;
        self.spare_ns.store(spare.min(SPARE_NS / self.spare_divisor), Relaxed);
    }

    #[inline(never)]
    pub fn on_new_peak(&self, context: &Context, balance: Balance) {
        let written =
            &self.written_peaks[usize::from(balance.space).min(self.written_peaks.len() - 1)];
        let known = written.load(Relaxed);
        let has_grown = balance.peak_bytes.saturating_sub(known) > known / GROWTH_DIVISOR;
        if balance.peak_bytes >= FIRST_PEAK_BYTES && (has_grown || self.spare_ns.load(Relaxed) > 0)
        {
            written.fetch_max(balance.peak_bytes, Relaxed);
            let began = context.run.clock.nanoseconds();
            guard::isolated(|| self.write(context, &Functions::default()));
            let took = (context.run.clock.nanoseconds() - began).cast_signed();
            self.spare_ns.fetch_sub(if has_grown { 0 } else { took }, Relaxed);
        }
    }

    fn write(&self, context: &Context, stack: &Functions) {
        if let Some(file) = lock(&self.file).as_mut().filter(|_| !heap::is_short()) {
            LIMITS.iter().any(|&limit| file.write(&glance(context, stack, limit)));
        }
    }

    /// The final profiles tell all.
    pub fn stop(&self) {
        lock(&self.file).take().iter_mut().for_each(LastStateFile::clear);
    }
}

fn glance(context: &Context, stack: &Functions, limit: usize) -> Profile {
    let Instant { moment, process } = Instant::in_brief(context, Ending::Partial);
    let recorders = || context.chain.recorders.iter().flatten().filter(|it| it.recording.profile);
    let of_spans = recorders().find(|it| it.recording.time).or(recorders().next());
    let mut last = LastState { seconds: process.seconds, ..LastState::default() };
    let open = of_spans.map(|it| it.glance_at_spans(moment, limit, &mut last)).unwrap_or_default();
    last.stack = if limit > 3 { stack.clone() } else { Functions::default() };
    let short = |word: &String| word.chars().take(8 * limit + 8).collect();
    let mut profile = Profile::default();
    let of_memory = recorders().find(|it| it.recording.allocations);
    last.allocation = of_memory.and_then(|it| it.glance_at_memory(limit, &mut profile));
    profile.process = Process {
        tool: LAST_STATE_SOURCE.into(),
        command: process.command.iter().take(limit + 1).map(short).collect(),
        metadata: Default::default(),
        untimed: true,
        open,
        device: None,
        last: Some(last),
        ..process
    };
    profile
}
