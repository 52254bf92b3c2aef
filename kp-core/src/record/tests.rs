//! The recorder with invented ticks. A tick is one second.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use kp_profile::{Kind, NodeId, Profile, Stats, Summary, Views};

use super::tree::MAX_DEPTH;
use super::*;
use crate::event::{Allocation, Begin, DeepCopy, Device, Kernel, Space};

const SPANS: Kinds = Kinds::KERNELS.with(&[Kind::Region, Kind::Copy, Kind::Fence]);
const ALL: Recording = Recording { allocations: true, ..Recording::timed(SPANS) };
const HOST: Space = Space::named("Host");

pub(super) fn start() -> (Source, ThreadRecorder) {
    let recorder = Recorder::new(ALL);
    let source = Source {
        recorder,
        recording: ALL,
        columns: &[],
        has_device_times: false,
        has_history: false,
    };
    (source, new_thread(source))
}

fn new_thread(source: Source) -> ThreadRecorder {
    source.recorder.new_thread(Box::leak(Box::default()))
}

fn at(ticks: u64) -> Moment {
    Moment { ticks, seconds_per_tick: 1.0, seconds: ticks as f64 }
}

pub(super) fn view(label: &'static CStr, address: usize, bytes: u64) -> Allocation<'static> {
    Allocation { space: &HOST, label: label.into(), address, bytes }
}

impl ThreadRecorder {
    pub(super) fn open(&mut self, kind: Kind, label: &CStr, ticks: u64) -> Entered {
        let (label, device) = (label.into(), Device::new(0, u64::MAX));
        let kernel = Kernel { kind, label, device, fenced: false, sampled: false };
        let entered = self.enter(match kind {
            Kind::Region => Begin::Region(label),
            Kind::Fence => Begin::Fence { label, device, is_inner: false },
            _ => Begin::Kernel(&kernel),
        });
        entered.start(kind, || ticks);
        entered
    }

    pub(super) fn close(&mut self, entered: Entered, ticks: u64) {
        self.stop(
            entered,
            entered.node.map_or(Kind::For, |node| node.kind.unfolded()),
            ticks,
            false,
        );
        self.leave(entered);
    }

    fn kernel(&mut self, label: &CStr, from: u64, to: u64) {
        let entered = self.open(Kind::For, label, from);
        self.close(entered, to);
    }
}

fn stats(profile: &Profile) -> BTreeMap<String, Stats> {
    let path = |id| profile.tree.path(id, &profile.names).join("/");
    profile.tree.iter().map(|(id, node)| (path(id), node.stats)).collect()
}

/// Each place as `PATH CALLS SECONDS`.
fn outline(profile: &Profile) -> Vec<String> {
    stats(profile).iter().map(|(path, it)| format!("{path} {} {}", it.calls, it.seconds)).collect()
}

#[test]
fn a_place_has_the_count_sum_squares_and_extremes_of_its_calls() {
    let (source, mut thread) = start();
    let step = thread.open(Kind::Region, c"step", 1);
    thread.kernel(c"axpy", 2, 5);
    thread.kernel(c"axpy", 10, 14);
    thread.close(step, 21);
    thread.kernel(c"axpy", 30, 31);
    let profile = source.profile(at(100));
    assert_eq!(outline(&profile), ["axpy 1 1", "step 1 20", "step/axpy 2 7"]);
    let Stats { seconds_squared, min_seconds, max_seconds, .. } = stats(&profile)["step/axpy"];
    assert_eq!((seconds_squared, min_seconds, max_seconds), (25.0, 3.0, 4.0));
}

#[test]
fn a_clock_that_steps_back_gives_no_time_and_a_long_call_does_not_overflow() {
    let (source, mut thread) = start();
    thread.kernel(c"back", 10, 9);
    thread.kernel(c"long", 1, 1 + (1 << 40));
    let stats = stats(&source.profile(at(1 << 41)));
    assert_eq!((stats["back"].seconds, stats["long"].seconds_squared), (0.0, 2f64.powi(80)));
}

#[test]
fn an_open_span_counts_up_to_the_moment_of_the_profile() {
    let (source, mut thread) = start();
    thread.open(Kind::Region, c"step", 10);
    thread.kernel(c"k", 11, 12);
    thread.open(Kind::For, c"k", 20);
    let profile = source.profile(at(50));
    assert_eq!(outline(&profile), ["step 1 40", "step/k 2 31"]);
    let open: Vec<_> = profile.process.open.iter().map(|it| (&*it.name, it.seconds)).collect();
    assert_eq!(open, [("step", 40.0), ("k", 30.0)]);
}

#[test]
fn an_end_in_the_inbox_closes_its_span_in_a_profile() {
    let (source, _) = start();
    let inbox = &*Box::leak(Box::<Inbox>::default());
    source.recorder.new_thread(inbox).open(Kind::For, c"k", 10);
    assert!(inbox.post(RemoteEnd { kind: Kind::For, id: 1, ticks: 13 }, 1, |_| true));
    assert!(!inbox.post(RemoteEnd { kind: Kind::For, id: 1, ticks: 14 }, 1, |_| true));
    let profile = source.profile(at(50));
    assert_eq!((outline(&profile), profile.process.open), (vec!["k 1 3".into()], vec![]));
}

#[test]
fn threads_add_up_and_mangled_labels_get_their_names() {
    let (source, mut first) = start();
    first.kernel(c"4AxpyIdE", 1, 3);
    new_thread(source).kernel(c"4AxpyIdE", 2, 7);
    assert_eq!(outline(&source.profile(at(9))), ["Axpy<double> 2 7"]);
}

#[test]
fn what_begins_inside_a_fence_is_filed_beside_it() {
    let (source, mut thread) = start();
    let fence = thread.open(Kind::Fence, c"wait", 1);
    thread.kernel(c"k", 2, 3);
    thread.close(fence, 5);
    assert_eq!(outline(&source.profile(at(9))), ["k 1 1", "wait 1 4"]);
}

#[test]
fn each_tool_gets_only_what_it_asked_for_from_the_shared_tree() {
    let (source, mut thread) = start();
    let (destination, from) = (view(c"to", 64, 800), view(c"from", 1024, 800));
    let copy = thread.enter(Begin::Copy(&DeepCopy { destination, source: from }));
    copy.start(Kind::Copy, || 1);
    thread.kernel(c"k", 2, 4);
    thread.close(copy, 6);
    thread.change_memory(&destination, false);
    let whole = source.profile(at(9));
    assert_eq!(stats(&whole)[r#""to"="from" (Host->Host)"#].bytes, 800);
    assert_eq!((whole.tree.slots(), whole.memory.sites.len()), (3, 1));
    for (recording, expected) in
        [(Recording::timed(Kinds::KERNELS), "k 1 2"), (Recording::counted(Kinds::KERNELS), "k 1 0")]
    {
        let part = Source { recording, ..source }.profile(at(9));
        assert_eq!((outline(&part), part.memory.sites.len()), (vec![expected.into()], 0));
    }
}

#[test]
fn skipped_calls_are_estimated_from_the_samples_and_not_from_warm_up() {
    let (source, mut thread) = start();
    thread.kernel(c"k", 1, 101);
    thread.kernel(c"k", 101, 111);
    (0..3).for_each(|_| _ = thread.count(Kind::For, c"k".into()));
    assert_eq!(outline(&source.profile(at(200))), ["k 5 140"]);
    let sample = thread.open(Kind::For, c"k", 200);
    thread.stop(sample, Kind::For, 202, true);
    assert_eq!(outline(&source.profile(at(300))), ["k 6 118"]);
}

#[test]
fn a_column_holds_the_differences_of_a_running_count() {
    let (source, mut thread) = start();
    let columns = &*Box::leak(Box::new([Column::new("energy".into(), "J", 0.5)]));
    let (source, [energy]) = (Source { columns, ..source }, columns);
    let step = thread.open(Kind::Region, c"step", 1);
    energy.begin(thread.place_of(step.node.unwrap()), 100);
    let kernel = thread.open(Kind::For, c"k", 2);
    let place = thread.place_of(kernel.node.unwrap());
    energy.begin(place, 110);
    thread.close(kernel, 3);
    energy.end(place, 130, false);
    let Profile { tree, .. } = source.profile(at(9));
    // The region is open, and counts up to the latest reading.
    assert_eq!([1, 2].map(|id| tree.counter("energy", NodeId(id))), [15.0, 10.0]);
    assert_eq!(tree.unit("energy"), "J");
}

#[test]
fn regions_past_the_limit_on_depth_are_folded_and_flat_totals_stay_exact() {
    let (source, mut thread) = start();
    let depth = u64::from(MAX_DEPTH) + 50;
    let begin = |level| {
        let region = thread.open(Kind::Region, &CString::new(format!("r{level}")).unwrap(), level);
        thread.kernel(c"k", level, level + 1);
        region
    };
    let open: Vec<_> = (1..=depth).map(begin).collect();
    open.into_iter().rev().for_each(|region| thread.close(region, 1000));
    assert!(source.recorder.has_folded());
    let Summary { flat, names, .. } = Summary::new(source.profile(at(1000)), Views::FLAT);
    let flat: BTreeMap<_, _> =
        flat.tree.iter().map(|(_, it)| (&names[it.name], it.stats)).collect();
    assert_eq!((flat.len() as u64, flat["k"].calls), (depth + 1, depth));
    assert_eq!([flat["r1"].seconds, flat["r300"].seconds], [999.0, 700.0]);
}

#[test]
fn a_folded_region_inside_itself_has_its_time_once() {
    let (source, mut thread) = start();
    (0..MAX_DEPTH).for_each(|_| _ = thread.open(Kind::Region, c"outer", 1));
    let open = [10, 11, 12].map(|ticks| thread.open(Kind::Region, c"again", ticks));
    open.into_iter().rev().for_each(|region| thread.close(region, 20));
    assert!(outline(&source.profile(at(30))).last().unwrap().ends_with("/again 3 10"));
}

#[test]
fn the_collector_hands_out_only_what_is_new_or_changed_under_ids_that_last() {
    let (source, mut thread) = start();
    let mut collector = Collector::new(source);
    let mut look = || {
        let (changes, stamps) = collector.look(at(100));
        let places: Vec<_> = changes.new_places().map(|it| it.1.label.to_bytes()).collect();
        let rows: Vec<_> = changes.rows(stamps).map(|it| (it.place.0, it.stats.calls)).collect();
        (places.concat(), rows, changes.ledger.is_some())
    };
    thread.kernel(c"a", 1, 2);
    thread.kernel(c"b", 2, 3);
    assert_eq!(look(), (b"ab".into(), vec![(1, 1), (2, 1)], false));
    assert_eq!(look(), (vec![], vec![], false));
    thread.kernel(c"b", 3, 4);
    thread.open(Kind::Region, c"c", 5);
    thread.change_memory(&view(c"v", 64, 8), false);
    assert_eq!(look(), (b"c".into(), vec![(2, 2), (3, 1)], true));
    // An open span grows with no event.
    assert_eq!(look(), (vec![], vec![(3, 1)], false));
}

#[test]
fn a_peak_names_what_was_live_at_that_moment() {
    let (source, mut thread) = start();
    let [a, b, c] = [view(c"a", 64, 100), view(c"b", 128, 50), view(c"c", 192, 120)];
    for (allocation, is_free) in [(a, false), (b, false), (a, true), (b, true), (c, false)] {
        thread.change_memory(&allocation, is_free);
    }
    assert!(thread.change_memory(&view(c"never seen", 4096, 8), true).is_none());
    let Profile { memory, names, .. } = source.profile(at(1));
    let name = |site: u32| &names[memory.sites[site as usize].name];
    let holders = memory.spaces[0].holders.iter().map(|&(site, held)| (name(site), held.bytes));
    assert_eq!((memory.spaces[0].bytes, holders.collect()), (150, vec![("a", 100), ("b", 50)]));
}

#[test]
fn a_profile_of_a_busy_thread_has_whole_places_and_a_ledger_of_one_instant() {
    let (source, mut thread) = start();
    let done = AtomicBool::new(false);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            // Many more sites than are copied at once, of which one or two are live.
            for step in (1..).take_while(|_| !done.load(Relaxed)) {
                let label = CString::new(format!("r{}", step % 2000)).unwrap();
                let region = thread.open(Kind::Region, &label, 1);
                thread.change_memory(&view(c"v", step + 1, 1), false);
                thread.change_memory(&view(c"v", step, 1), true);
                thread.close(region, 2);
            }
        });
        let profiles = std::iter::repeat_with(|| source.profile(at(3)));
        let is_sound = |Profile { tree, names, memory, .. }: Profile| {
            let live: u64 = memory.sites.iter().map(|site| site.live.bytes).sum();
            tree.check(&names).and(memory.check(&tree, &names)).is_ok() && matches!(live, 1 | 2)
        };
        let all_sound = profiles.filter(|it| it.memory.sites.len() > 1).take(50).all(is_sound);
        done.store(true, Relaxed);
        assert!(all_sound);
    });
}
