//! Merging against a plain model. Times are whole numbers, so that every sum is exact.

use std::collections::BTreeMap;

use kp_formats::upstream::dat;
use kp_profile::memory::Peak;
use kp_profile::{Summary, View, Views};
use proptest::collection::vec;
use proptest::prelude::*;

use super::*;

type Step = (Kind, &'static str);
/// A call with its whole path, and the time spent in it and in nothing inside it.
type Call = (Vec<Step>, u8);
/// For each path: the calls, then the sum, minimum and maximum over ranks, and the slowest rank.
type Figures = BTreeMap<Vec<(Kind, String)>, (u64, [f64; 3], u32)>;

fn jobs() -> impl Strategy<Value = Vec<Vec<Call>>> {
    let kind = prop::sample::select(&[Kind::Region, Kind::For][..]);
    let step = (kind, prop::sample::select(&["a", "b", "c"][..]));
    vec(vec((vec(step, 1..5), 0..4u8), 0..8), 1..7)
}

fn profile(number: usize, calls: &[Call]) -> Profile {
    let mut profile = rank(number as u32, 100.0 + calls.len() as f64);
    for (path, seconds) in calls {
        path.iter().fold(NodeId::ROOT, |parent, &(kind, name)| {
            add(&mut profile, (parent, kind, name), 1, f64::from(*seconds))
        });
    }
    let bytes = calls.len() as u64;
    profile.memory.spaces.push(Peak { name: "Host".into(), bytes, ..Peak::default() });
    profile
}

fn figures(summary: &Summary, view: &View) -> Figures {
    let row = |(id, node): (NodeId, &kp_profile::Node)| {
        let steps = view.tree.lineage(id).map(|node| (node.kind, summary.names[node.name].into()));
        let mut path: Vec<_> = steps.collect();
        path.reverse();
        let spread = view.spread(id);
        assert_eq!(spread.sum, node.stats.seconds);
        let times = [spread.sum, spread.min(summary.processes), spread.max];
        (path, (node.stats.calls, times, spread.max_rank))
    };
    view.tree.iter().map(row).collect()
}

/// `rows` gives the rows that one call adds to, and whether it adds its time to each.
fn model(job: &[Vec<Call>], rows: impl Fn(&[Step]) -> Vec<(Vec<Step>, bool)>) -> Figures {
    let mut table = BTreeMap::<_, (u64, BTreeMap<u32, f64>)>::new();
    for (calls, rank) in job.iter().zip(0..) {
        for (path, seconds) in calls {
            for (row, is_timed) in rows(path) {
                let key: Vec<_> = row.iter().map(|step| (step.0, step.1.to_owned())).collect();
                let (calls, times) = table.entry(key).or_default();
                *calls += 1;
                *times.entry(rank).or_default() += if is_timed { f64::from(*seconds) } else { 0.0 };
            }
        }
    }
    let row = |(calls, times): (u64, BTreeMap<u32, f64>)| {
        let all = (0..job.len() as u32).map(|rank| times.get(&rank).copied().unwrap_or(0.0));
        let max = all.clone().fold(0.0, f64::max);
        let slowest = *times.iter().find(|(_, time)| **time == max).unwrap().0;
        (calls, [all.clone().sum(), all.fold(f64::INFINITY, f64::min), max], slowest)
    };
    table.into_iter().map(|(path, sums)| (path, row(sums))).collect()
}

fn top_down(path: &[Step]) -> Vec<(Vec<Step>, bool)> {
    (1..=path.len()).map(|depth| (path[..depth].to_vec(), true)).collect()
}

fn flat(path: &[Step]) -> Vec<(Vec<Step>, bool)> {
    (0..path.len()).map(|at| (vec![path[at]], !path[..at].contains(&path[at]))).collect()
}

fn bottom_up(path: &[Step]) -> Vec<(Vec<Step>, bool)> {
    let callers = |end: usize| path[..=end].iter().rev().copied().collect::<Vec<_>>();
    let rows =
        |end| top_down(&callers(end)).into_iter().map(move |(row, _)| (row, end + 1 == path.len()));
    (0..path.len()).flat_map(rows).collect()
}

/// Merges pairs that `picks` chooses, so that both the order and the grouping vary.
fn merged(mut parts: Vec<Summary>, picks: &[usize]) -> Summary {
    for pick in picks.chunks(2).take(parts.len() - 1) {
        let other = parts.swap_remove(pick[0] % parts.len());
        let into = pick[1] % parts.len();
        parts[into].merge(other);
    }
    parts.remove(0)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_order_of_merging_gives_the_models_figures(job in jobs(), picks in vec(0..60usize, 12)) {
        let parts = job.iter().enumerate().map(|(rank, calls)| Summary::new(profile(rank, calls), Views::ALL));
        let summary = merged(parts.collect(), &picks);
        prop_assert_eq!(figures(&summary, &summary.top_down), model(&job, top_down));
        prop_assert_eq!(figures(&summary, &summary.flat), model(&job, flat));
        prop_assert_eq!(figures(&summary, &summary.bottom_up), model(&job, bottom_up));
        let most = job.iter().map(Vec::len).max().unwrap();
        let fullest = job.iter().position(|calls| calls.len() == most).unwrap() as u32;
        let peak = &summary.memory.spaces[0];
        prop_assert_eq!((peak.bytes, peak.spread.max_rank), (most as u64, fullest));
        prop_assert_eq!((summary.seconds.max_rank, summary.first.rank), (fullest, Some(0)));
    }

    #[test]
    fn the_flat_view_alone_keeps_the_totals_of_the_call_tree(job in jobs(), picks in vec(0..60usize, 12)) {
        let sum = |views| merged(job.iter().enumerate().map(|(rank, calls)| Summary::new(profile(rank, calls), views)).collect(), &picks);
        let (alone, tree) = (sum(Views::FLAT_ALONE), sum(Views::TOP_DOWN).top_down.tree);
        prop_assert_eq!(figures(&alone, &alone.flat), model(&job, flat));
        prop_assert_eq!(alone.kernel_seconds(), tree.seconds_in(Kind::is_kernel));
        prop_assert_eq!(alone.whole_seconds(), tree.seconds_in(Kind::is_structural).max(alone.seconds.sum));
    }

    #[test]
    fn timer_files_add_up_to_the_models_flat_view(job in jobs(), split in 0..7usize) {
        let mut sums = [dat::Sum::default(), dat::Sum::default()];
        for (rank, calls) in job.iter().enumerate() {
            let mut file = Vec::new();
            dat::write(&mut file, &Summary::new(profile(rank, calls), Views::FLAT)).unwrap();
            sums[usize::from(rank < split)].add(&file, Some(rank as u32)).unwrap();
        }
        let summary = merged(sums.map(|sum| sum.finish(Views::FLAT)).into(), &[0, 0]);
        prop_assert_eq!(summary.processes as usize, job.len());
        prop_assert_eq!(figures(&summary, &summary.flat), model(&job, flat));
    }
}
