//! The kernel filter: a gate that keeps kernels by label, by region and by call number.

mod calls;
mod dialect;
mod patterns;

use std::collections::BTreeMap;
use std::ffi::CStr;
use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use kp_core::settings::Setting;
use kp_core::{
    Connector, Finish, Gating, Info, Kernel, Label, LabelCache, Role, Start, Verdict, lock,
};

use crate::calls::CallRange;
use crate::patterns::Patterns;

const FILE: Setting<PathBuf> = Setting::new(
    "KOKKOSP_KERNEL_FILTER",
    "",
    "A file of patterns, one a line. A kernel is kept if one matches its whole label.",
);
const INCLUDE: Setting<String> =
    Setting::new("KP_INCLUDE", "", "Keep the kernels whose whole label matches this pattern.");
const EXCLUDE: Setting<String> =
    Setting::new("KP_EXCLUDE", "", "Drop the kernels whose whole label matches this pattern.");
const REGION: Setting<String> =
    Setting::new("KP_REGION", "", "Keep only kernels inside a region that matches this pattern.");
const CALLS: Setting<CallRange> = Setting::new(
    "KP_CALLS",
    "",
    "Keep only these calls of each kernel, counted from 1: 100, or 10-20, or 11- to skip ten.",
);

struct Filter {
    include: Patterns,
    exclude: Patterns,
    region: Patterns,
    calls: Option<CallRange>,
    /// A kernel's calls are numbered across threads.
    counters: Mutex<BTreeMap<Vec<u8>, &'static AtomicU64>>,
}

#[derive(Default)]
struct FilterThread {
    kernels: LabelCache<(Choice, &'static CStr)>,
    regions: LabelCache<bool>,
    /// The regions that are open from the outermost matching one inward.
    depth_inside: u64,
}

#[derive(Clone, Copy)]
enum Choice {
    Keep,
    Drop,
    ByCall(&'static AtomicU64),
}

kp_core::export!(Filter);

impl Filter {
    #[cold]
    fn choose(&self, label: Label) -> Choice {
        let included = self.include.is_empty() || self.include.matches(label);
        match self.calls {
            _ if self.exclude.matches(label) || !included => Choice::Drop,
            None => Choice::Keep,
            Some(_) => {
                let mut counters = lock(&self.counters);
                let new = || &*Box::leak(Box::default());
                Choice::ByCall(counters.entry(label.bytes().to_vec()).or_insert_with(new))
            }
        }
    }

    #[inline(never)]
    fn count_call(&self, calls: &AtomicU64) -> bool {
        self.calls.is_none_or(|range| range.holds(calls.fetch_add(1, Ordering::Relaxed) + 1))
    }

    fn all_patterns(&self) -> [&Patterns; 3] {
        [&self.include, &self.exclude, &self.region]
    }
}

impl Connector for Filter {
    const INFO: Info = Info {
        name: "kernel_filter",
        about: "chooses the kernels that the tools after it see.",
        role: Role::Gate,
        settings: &[FILE.about, INCLUDE.about, EXCLUDE.about, REGION.about, CALLS.about],
    };

    const CALLS_OUT: bool = false;

    type Thread = FilterThread;

    fn start(&Start { run, .. }: &Start) -> Option<Filter> {
        let [mut include, exclude, region] =
            [INCLUDE, EXCLUDE, REGION].map(|setting| Patterns::from_setting(run, &setting));
        if let Some(path) = run.setting(&FILE)
            && let Err(cause) = include.add_file(&path)
        {
            run.advise(format!("{}={} is ignored: {cause}", FILE.about.name, path.display()));
        }
        let calls = run.setting(&CALLS);
        let filter = Filter { include, exclude, region, calls, counters: Mutex::default() };
        if !filter.gating().filtered {
            run.advise("the filter has no pattern, so every kernel passes. Set KP_INCLUDE.".into());
        }
        Some(filter)
    }

    fn gating(&self) -> Gating {
        let has_pattern = !self.all_patterns().into_iter().all(Patterns::is_empty);
        Gating { filtered: has_pattern || self.calls.is_some(), sampled_percent: None }
    }

    fn new_thread(&self) -> FilterThread {
        FilterThread::default()
    }

    #[inline]
    fn admit(&self, thread: &mut FilterThread, kernel: &mut Kernel) -> Verdict {
        if thread.depth_inside == 0 && !self.region.is_empty() {
            return Verdict::Drop;
        }
        let label = kernel.label;
        let known = thread.kernels.get(0, [label], move |[kept]| (self.choose(label), kept));
        let known = known.map(|&mut (choice, kept)| {
            kernel.label = Label::lasting(kept);
            choice
        });
        let kept = match known.unwrap_or_else(|| self.choose(label)) {
            Choice::Keep => true,
            Choice::Drop => false,
            Choice::ByCall(calls) => self.count_call(calls),
        };
        if kept { Verdict::Pass } else { Verdict::Drop }
    }

    fn push_region(&self, thread: &mut FilterThread, label: Label) {
        if !self.region.is_empty() {
            let known = thread.regions.get(0, [label], |_| self.region.matches(label)).copied();
            let matches = known.unwrap_or_else(|| self.region.matches(label));
            thread.depth_inside += u64::from(matches || thread.depth_inside > 0);
        }
    }

    fn pop_region(&self, thread: &mut FilterThread) {
        thread.depth_inside = thread.depth_inside.saturating_sub(1);
    }

    fn finish(&self, finish: Finish) {
        self.all_patterns().into_iter().for_each(Patterns::name_the_unmatched);
        let most = lock(&self.counters).values().map(|calls| calls.load(Ordering::Relaxed)).max();
        if let (Some(range), Some(most)) = (self.calls, most)
            && most < range.first
        {
            finish
                .run
                .advise(format!("KP_CALLS kept nothing: no kernel had more than {most} calls."));
        }
    }
}
