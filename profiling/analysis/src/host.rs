//! The host's time outside kernels and copies by function, and the idle threads inside kernels.

use std::collections::BTreeMap;

use kp_profile::host::{Activity, Category, Idleness};
use kp_profile::text::{counted, duration, percent};
use kp_profile::{NodeId, Summary};

use crate::findings::{MIN_PERCENT, named};
use crate::labels;
use crate::sources::{Location, Locations};

/// From this idle share on, beyond what chance explains, a kernel is unbalanced.
const MIN_IDLE_SHARE: f64 = 0.25;
/// Fewer samples tell nothing of a kernel's threads.
const MIN_SAMPLES: f64 = 25.0;
/// Threads are far slower than one from this factor on.
const MIN_SLOWDOWN: f64 = 2.0;

/// Seconds are sums over ranks. A text that is not known is empty.
pub struct Row<'a> {
    pub place: NodeId,
    pub category: Category,
    pub function: &'a str,
    pub library: &'a str,
    pub caller: &'a str,
    /// Where the caller starts, if there is one, or else the function.
    pub location: Location<'a>,
    pub is_estimate: bool,
    pub seconds: f64,
}

/// The longest first.
pub fn rows(summary: &Summary) -> Vec<Row<'_>> {
    let text = |name: Option<_>| name.map_or("", |name| &summary.names[name]);
    let row = |(activity, &seconds): (&Activity, &f64)| {
        let &Activity { place, category, function, caller, is_estimate } = activity;
        let line = if caller.library.is_some() { caller.line } else { function.line };
        let (file, line) = (text(line.map(|it| it.0)), line.map(|it| it.1));
        Row {
            place,
            category,
            function: text(function.name),
            library: text(function.library),
            caller: text(caller.name.or(caller.library)),
            location: Location { file, line, ..Location::default() },
            is_estimate,
            seconds,
        }
    };
    let mut rows: Vec<_> = summary.host.activities.iter().map(row).collect();
    rows.sort_by(|a, b| b.seconds.total_cmp(&a.seconds).then_with(|| a.key().cmp(&b.key())));
    rows
}

impl Row<'_> {
    fn key(&self) -> impl Ord {
        (self.category, self.function, self.library, self.caller, self.place.0)
    }

    /// Whether the call tree has it as an entry of its own.
    pub fn is_timed_call(&self) -> bool {
        !self.is_estimate && matches!(self.category, Category::Mpi | Category::Fence)
    }

    /// `memcpy, from pack`
    pub fn description(&self) -> String {
        let mut text = match (self.function, self.library, self.category) {
            ("", "", Category::CoreWait) => "(waiting for a core)",
            ("", "", Category::Blocked) => "(brief waits)",
            ("", "", Category::System) => "(system calls and page faults)",
            ("", "", Category::Unsampled) => "(no samples)",
            ("", "", _) => "(code in no file)",
            (_, library, _) if library.starts_with("libkp_") => "(kp's own hooks)",
            ("", ..) => "(no symbol)",
            (function, ..) => function,
        }
        .to_owned();
        text.extend((!self.caller.is_empty()).then(|| format!(", from {}", self.caller)));
        text
    }
}

/// The host code of each library, the longest first.
pub fn libraries<'a>(rows: &[Row<'a>]) -> Vec<(&'a str, f64)> {
    let mut sums = BTreeMap::<_, f64>::new();
    let is_code = |row: &&Row| matches!(row.category, Category::Code | Category::System);
    for row in rows.iter().filter(is_code).filter(|row| !row.library.is_empty()) {
        *sums.entry(row.library).or_default() += row.seconds;
    }
    let mut sums = Vec::from_iter(sums);
    sums.sort_by(|a, b| b.1.total_cmp(&a.1));
    sums
}

pub struct Kernel<'a> {
    pub name: &'a str,
    pub location: Location<'a>,
    pub idleness: Idleness,
}

/// The OpenMP kernels with enough samples, by the time that their idle threads stand for.
pub fn idle_kernels(summary: &Summary) -> Vec<Kernel<'_>> {
    let locations = Locations::of(summary);
    let kernels = summary.flat.tree.iter().filter_map(|(_, node)| {
        let idleness = *summary.host.kernels.get(&(node.kind, node.name))?;
        let location = locations.at(node);
        let name = location.name(node.kind, &summary.names[node.name]);
        (samples(summary, &idleness) >= MIN_SAMPLES).then_some(Kernel { name, location, idleness })
    });
    let mut kernels: Vec<_> = kernels.collect();
    let lost = |it: &Kernel| it.idleness.share() * it.idleness.seconds;
    kernels.sort_by(|a, b| lost(b).total_cmp(&lost(a)));
    kernels
}

fn samples(summary: &Summary, kernel: &Idleness) -> f64 {
    kernel.thread_seconds / summary.host.period_seconds
}

/// How far chance may move an idle share: twice its standard deviation at most.
pub fn margin(summary: &Summary, kernel: &Idleness) -> f64 {
    2.0 * (kernel.work_seconds / summary.host.period_seconds).max(1.0).sqrt()
        / samples(summary, kernel)
}

/// What a reader must know of the samples.
pub fn notes(summary: &Summary) -> Vec<String> {
    let host = &summary.host;
    let (some, all) = (host.processes, summary.processes);
    let notes = [
        Some(format!(
            "Figures with ~ are estimates, from {:.0} samples in each second of processor time.",
            1.0 / host.period_seconds
        )),
        (some < all).then(|| format!("Only {some} of {all} ranks have samples.")),
        (host.threads > 1).then(|| {
            format!("They are sums over up to {} threads that call Kokkos.", host.threads)
        }),
        host.lacks_system_time.then(|| {
            "Time in the system gives no samples, so it has no function, and in a kernel it counts \
             as idle. For those, as root: sysctl kernel.perf_event_paranoid=1"
                .into()
        }),
        (summary.first.filtered || summary.first.sampled_percent.is_some())
            .then(|| "Kernels that were not timed count as host code here.".into()),
        (host.lost > 0)
            .then(|| format!("{} came too fast to be kept.", counted(host.lost, "record"))),
    ];
    notes.into_iter().flatten().filter(|_| some > 0).collect()
}

/// The finding for threads that cost more than they give or, failing that, for those that idle.
pub(crate) fn threads(summary: &Summary) -> Option<String> {
    // Skipped calls have a time and no samples, and lost records would pass for idleness.
    let is_sound = summary.first.sampled_percent.is_none() && summary.host.lost == 0;
    let kernels = Some(idle_kernels(summary)).filter(|_| is_sound)?;
    slower_than_one(summary).or_else(|| unbalanced(summary, &kernels))
}

fn slower_than_one(summary: &Summary) -> Option<String> {
    let (host, usage) = (&summary.host, &summary.machine.usage);
    let sum = |part: fn(&Idleness) -> f64| host.kernels.values().map(part).sum::<f64>();
    let (seconds, work) = (sum(|it| it.seconds), sum(|it| it.work_seconds));
    let doubtful = host.kernels.values().map(|it| it.doubtful_seconds).fold(0.0, f64::max);
    let chance = 2.0 * (host.period_seconds + (work * host.period_seconds).sqrt());
    // One thread might have to wait for its core as these did.
    let alone = (work + doubtful + chance) / (1.0 - usage.core_wait_share());
    let share = percent(seconds, summary.whole_seconds());
    (seconds >= MIN_SLOWDOWN * alone && share >= 4.0 * MIN_PERCENT).then(|| {
        format!(
            "Slower than one thread: OpenMP kernels take {} on {} threads, for at most ~{} of work. \
             The threads mostly wait for each other. Give each a core of its own, or try \
             OMP_NUM_THREADS=1.",
            duration(summary.mean(seconds)),
            host.team,
            duration(summary.mean(work + doubtful + chance)),
        )
    })
}

fn unbalanced(summary: &Summary, kernels: &[Kernel]) -> Option<String> {
    let Kernel { name, location, idleness: kernel } =
        kernels.iter().find(|Kernel { name, idleness: kernel, .. }| {
            let doubt = margin(summary, kernel) + kernel.doubtful_seconds / kernel.thread_seconds;
            kernel.share() - doubt >= MIN_IDLE_SHARE && !labels::is_from_kokkos(name)
        })?;
    let lost = percent(kernel.share() * kernel.seconds, summary.whole_seconds());
    (lost >= MIN_PERCENT).then(|| {
        format!(
            "Idle threads: the {} threads are idle for ~{:.0}% of {}, which costs ~{lost:.0}% of \
             the run. Give it more iterations, or spread uneven ones with \
             Kokkos::Schedule<Kokkos::Dynamic>.",
            summary.host.team,
            100.0 * kernel.share(),
            named(name) + &location.in_brackets(),
        )
    })
}
