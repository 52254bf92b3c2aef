//! What in a profile is worth a change to the program, each with its evidence.

use hashbrown::HashSet;
use serde::Serialize;

use crate::headline::{mean_volume, per_rank};
use crate::sources::{Location, Locations};
use crate::steps::trends::Trends;
use crate::steps::{Past, Steps};
use crate::waiting::Wait;
use crate::{host, labels, machine, shorten};
use kp_profile::copy::{self, Volume, Volumes};
use kp_profile::memory::{Amount, Site};
use kp_profile::text::{counted, duration, percent, printable, size};
use kp_profile::{DEVICE_SECONDS, Kind, Node, NodeId, Summary};

/// Calls or allocations on each rank from which on something is taken to be in a loop.
const REPEATED: u64 = 100;
/// The share of the run that a cost in time must reach.
pub(crate) const MIN_PERCENT: f64 = 5.0;
/// About what a launch costs: on a device, with host threads, and with neither.
const LAUNCH_SECONDS: [f64; 3] = [10e-6, 2e-6, 0.1e-6];
const MIN_IMBALANCE_PERCENT: f64 = 20.0;
/// One interruption by the system can put a rank this far behind.
pub(crate) const MIN_LAG_SECONDS: f64 = 0.02;
const NAME_WIDTH: usize = 70;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Topic {
    Cores,
    Waiting,
    Threads,
    Imbalance,
    Drift,
    Growth,
    SlowSteps,
    ShortKernels,
    RepeatedCopies,
    Reallocation,
    Unlabelled,
}

#[derive(Clone, Debug, Serialize)]
pub struct Finding {
    pub topic: Topic,
    pub text: String,
}

/// At most one for each topic. Needs the flat view.
pub fn find(summary: &Summary) -> Vec<Finding> {
    let (ranks, volumes) = (summary.processes.max(1).into(), Volumes::of(summary));
    let wait = Wait::find(summary);
    let evidence = Evidence { summary, ranks, volumes, locations: Locations::of(summary) };
    let past = Past::of(summary);
    let steps = past.as_ref().and_then(|past| Steps::of(summary, past));
    let trends = past.as_ref().map(|past| Trends {
        summary,
        past,
        steps: steps.as_ref(),
        locations: &evidence.locations,
    });
    let findings = [
        (Topic::Cores, machine::crowding(summary)),
        (Topic::Waiting, wait.as_ref().map(Wait::text)),
        (Topic::Imbalance, evidence.imbalance(wait.as_ref())),
        (Topic::Threads, host::threads(summary)),
        (Topic::Drift, trends.as_ref().and_then(Trends::drift)),
        (Topic::Growth, trends.as_ref().and_then(Trends::growth)),
        (Topic::SlowSteps, trends.as_ref().and_then(Trends::slow_steps)),
        (Topic::ShortKernels, evidence.short_kernels()),
        (Topic::RepeatedCopies, evidence.repeated_copies()),
        (Topic::Reallocation, evidence.reallocation()),
        (Topic::Unlabelled, evidence.unlabelled()),
    ];
    findings.into_iter().filter_map(|(topic, text)| Some(Finding { topic, text: text? })).collect()
}

struct Evidence<'a> {
    summary: &'a Summary,
    ranks: u64,
    volumes: Volumes<'a>,
    locations: Locations<'a>,
}

/// Rows of the flat view that together take a share of the run worth speaking of.
struct Group<'a> {
    count: u64,
    calls: u64,
    volume: Volume,
    percent: f64,
    longest: &'a Node,
}

pub(crate) fn named(name: &str) -> String {
    format!("\"{}\"", shorten::fit(&printable(name), NAME_WIDTH))
}

impl Evidence<'_> {
    fn group(&self, belongs: impl Fn(&Node, &str) -> bool) -> Option<Group<'_>> {
        let tree = &self.summary.flat.tree;
        // A library's kernel takes no label, and the nodes of a graph have no launch to save.
        let is_launched_by_others = |id| {
            self.summary.device.processes > 0
                && tree.counter(DEVICE_SECONDS, id) > 0.0
                && tree.counter(kp_profile::LAUNCH_SECONDS, id) == 0.0
        };
        let rows = tree.iter().filter(|it| !is_launched_by_others(it.0)).map(|(_, node)| node);
        let rows: Vec<_> = rows.filter(|row| belongs(row, &self.summary.names[row.name])).collect();
        let seconds = rows.iter().map(|row| row.stats.seconds).sum();
        let group = Group {
            count: rows.len() as u64,
            calls: rows.iter().fold(0, |calls, row| row.stats.calls.saturating_add(calls)),
            volume: rows.iter().fold(Volume::Unstated, |sum, row| sum.plus(self.volumes.at(row))),
            percent: percent(seconds, self.summary.whole_seconds()).min(100.0),
            longest: rows.iter().max_by(|a, b| a.stats.seconds.total_cmp(&b.stats.seconds))?,
        };
        (group.percent >= MIN_PERCENT).then_some(group)
    }

    fn name(&self, node: &Node) -> String {
        self.locations.named(node.kind, node.name)
    }

    fn imbalance(&self, wait: Option<&Wait>) -> Option<String> {
        let Summary { flat, processes, .. } = self.summary;
        let lag = |id: NodeId| flat.spread(id).max - flat.spread(id).mean(*processes);
        let (id, kernel) = (flat.tree.iter())
            .filter(|(_, node)| node.kind.is_kernel())
            .filter(|(id, _)| {
                flat.spread(*id).imbalance_percent(*processes) >= MIN_IMBALANCE_PERCENT
            })
            .max_by(|a, b| lag(a.0).total_cmp(&lag(b.0)))?;
        if wait.and_then(Wait::culprit).is_some_and(|it| (it.0, it.1) == (kernel.kind, kernel.name))
        {
            return None;
        }
        let whole = self.summary.mean(self.summary.whole_seconds());
        let (spread, share) = (flat.spread(id), percent(lag(id), whole));
        // Snapshots are taken at different moments, which would pass for imbalance.
        (share >= MIN_PERCENT && lag(id) >= MIN_LAG_SECONDS && self.summary.partial == 0).then(|| {
            format!(
                "Imbalance: {} takes {} on rank {} and {} on average. The difference is {share:.0}% \
                 of the mean run time.",
                self.name(kernel),
                duration(spread.max),
                spread.max_rank,
                duration(spread.mean(*processes)),
            )
        })
    }

    fn launch_seconds(&self) -> f64 {
        let Summary { first, memory, .. } = self.summary;
        let [device, threads, serial] = LAUNCH_SECONDS;
        let back_end = first.metadata.get("Default Device").map_or("", String::as_str);
        let is_device =
            |name: &str| kp_profile::memory::family_of(name).is_some_and(|f| f != "HOST");
        if back_end.contains("Serial") {
            serial
        } else if self.summary.flat.tree.counter_names().any(|name| name == DEVICE_SECONDS)
            || memory.spaces.iter().any(|space| is_device(&space.name))
            || ["Cuda", "HIP", "SYCL", "Target", "ACC"].iter().any(|name| back_end.contains(name))
        {
            device
        } else {
            threads
        }
    }

    fn short_kernels(&self) -> Option<String> {
        let launch = self.launch_seconds();
        let short = self.group(|node, name| {
            node.kind.is_kernel()
                && !labels::is_from_kokkos(name)
                && node.stats.calls >= REPEATED * self.ranks
                && node.stats.seconds_per_call() < launch
        })?;
        Some(format!(
            "Short kernels: {} of {} that average under {}, about what a launch costs, take {:.0}% \
             of the run; most is {}, at {} a call. Fuse them or give each more work.",
            per_rank(self.summary, short.calls, "call"),
            counted(short.count, "kernel"),
            duration(launch),
            short.percent,
            self.name(short.longest),
            duration(short.longest.stats.seconds_per_call()),
        ))
    }

    fn repeated_copies(&self) -> Option<String> {
        let copies = self.group(|node, name| {
            node.kind == Kind::Copy
                && node.stats.calls >= REPEATED * self.ranks
                && copy::parts(name)
                    .is_some_and(|(_, from, to)| copy::moves_data(from) && from != to)
        })?;
        let moved = mean_volume(self.summary, copies.volume);
        Some(format!(
            "Repeated copies: {} between spaces {} {:.0}% of the run; most is {}, {}. Keep the \
             data in one space, or copy less often.",
            per_rank(self.summary, copies.calls, "transfer"),
            moved.map_or("take".into(), |volume| format!("move {volume} in")),
            copies.percent,
            shorten::fit(&printable(&self.summary.names[copies.longest.name]), NAME_WIDTH)
                + &self.locations.at(copies.longest).in_brackets(),
            per_rank(self.summary, copies.longest.stats.calls, "time"),
        ))
    }

    fn reallocation(&self) -> Option<String> {
        let Summary { memory, top_down, names, .. } = self.summary;
        let is_churned = |site: &&Site| {
            site.allocated.bytes > 0
                && !labels::is_from_kokkos(&names[site.name])
                && site.allocated.count.saturating_sub(site.live.count) >= REPEATED * self.ranks
        };
        // Many Views of one label that live side by side are freed too, but all are at the peak.
        let mut at_peak = vec![0u64; memory.sites.len()];
        for (site, held) in memory.spaces.iter().flat_map(|peak| &peak.holders) {
            at_peak[*site as usize] = held.count.saturating_mul(2 * self.ranks);
        }
        let sites = memory.sites.iter().zip(at_peak).filter(|(site, n)| site.allocated.count > *n);
        let sites: Vec<_> = sites.map(|(site, _)| site).filter(is_churned).collect();
        let worst = sites.iter().max_by_key(|site| site.allocated.bytes)?;
        let mut total = Amount::default();
        sites.iter().for_each(|site| total.add(site.allocated));
        let place = top_down.tree.lineage(worst.node).next();
        let churned: HashSet<_> = sites.iter().map(|site| &names[site.name]).collect();
        let initializing = self.group(|_, name| {
            let label = name
                .strip_prefix("Kokkos::View::initialization [")
                .and_then(|it| it.rsplit_once(']'));
            label.is_some_and(|(label, _)| churned.contains(label))
        });
        let cost =
            initializing.map(|it| format!(" Initializing takes {:.0}% of the run.", it.percent));
        Some(format!(
            "Allocation in a loop: {} allocated and freed {}, {} in all; most is {}{}, {}.{} \
             Allocate once and reuse.",
            if sites.len() == 1 {
                "1 View is".into()
            } else {
                format!("{} Views are", sites.len())
            },
            per_rank(self.summary, total.count, "time"),
            size(self.summary.mean(total.bytes as f64)),
            named(&names[worst.name]) + &Location::of(worst.source, names).in_brackets(),
            place.map_or(String::new(), |node| format!(" in {}", named(&names[node.name]))),
            per_rank(self.summary, worst.allocated.count, "time"),
            cost.unwrap_or_default(),
        ))
    }

    fn unlabelled(&self) -> Option<String> {
        let kernels = self.group(|node, name| {
            node.kind.is_kernel() && labels::is_type(name) && !labels::is_from_kokkos(name)
        })?;
        Some(format!(
            "Unlabelled kernels: {:.0}% of the run is in {} that only the functor's type names; \
             most is {}. Pass a label as the first argument.",
            kernels.percent,
            counted(kernels.count, "kernel"),
            self.name(kernels.longest),
        ))
    }
}
