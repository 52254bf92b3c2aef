//! From the recorder, through a file, to what a reader is told about steps. A tick is a nanosecond.

use std::ffi::CStr;

use kp_analysis::findings::{self, Topic};
use kp_analysis::steps::window::{Choice, Edge};
use kp_analysis::steps::{Past, Steps};
use kp_analysis::terminal::{Options, Part, Report};
use kp_formats::kprof;
use kp_profile::{Kind, NodeId, Profile, Summary, Views};

use super::tests::{start, view};
use super::*;

const MS: u64 = 1_000_000;
const MIB: u64 = 1 << 20;

/// A program and its background thread.
struct Run {
    source: Source,
    thread: ThreadRecorder,
    now: u64,
    mark_due: u64,
}

impl Run {
    fn new() -> Run {
        let (source, thread) = start();
        Run { source: Source { has_history: true, ..source }, thread, now: 1, mark_due: 0 }
    }

    fn pass(&mut self, ticks: u64) {
        self.now += ticks;
        while self.mark_due < self.now {
            let gauges = Gauges { ticks: self.mark_due, ..Gauges::default() };
            self.mark_due = self.source.recorder.mark(self.mark_due, gauges);
        }
    }

    fn span(&mut self, kind: Kind, label: &CStr, body: impl FnOnce(&mut Run)) {
        let entered = self.thread.open(kind, label, self.now);
        body(self);
        self.thread.close(entered, self.now);
    }

    fn kernel(&mut self, label: &CStr, ticks: u64) {
        self.span(Kind::For, label, |run| run.pass(ticks));
    }

    /// 50 ms of set-up, and then the steps, each with a kernel of 1 ms and whatever `more` does.
    fn of_steps(steps: u64, mut more: impl FnMut(&mut Run, u64)) -> Run {
        let mut run = Run::new();
        run.kernel(c"set up", 50 * MS);
        for step in 1..=steps {
            run.span(Kind::Region, c"step", |run| {
                run.kernel(c"flux", MS);
                more(run, step);
            });
        }
        run
    }

    fn file(&self) -> Vec<u8> {
        let seconds = self.now as f64 * 1e-9;
        let mut profile =
            self.source.profile(Moment { ticks: self.now, seconds_per_tick: 1e-9, seconds });
        profile.process.seconds = seconds;
        let mut file = Vec::new();
        kprof::write(&mut file, &profile).unwrap();
        file
    }

    fn profile(&self) -> Profile {
        kprof::read(&self.file()).unwrap()
    }

    fn summary(&self) -> Summary {
        Summary::new(self.profile(), Views::FLAT)
    }

    fn window(&self, from: Option<Edge>, to: Option<Edge>) -> Result<Summary, String> {
        let choice = Choice { from, to, step_name: None };
        let mut summary = Summary::new(choice.apply(self.profile())?, Views::FLAT);
        choice.conclude(&mut summary).map(|()| summary)
    }
}

fn sentence(summary: &Summary) -> Option<String> {
    Some(Steps::of(summary, &Past::of(summary)?)?.sentence(summary))
}

fn trends(summary: &Summary) -> Vec<String> {
    let found = findings::find(summary).into_iter();
    found
        .filter(|it| matches!(it.topic, Topic::Drift | Topic::Growth | Topic::SlowSteps))
        .map(|it| it.text)
        .collect()
}

fn row(summary: &Summary, name: &str) -> Option<NodeId> {
    summary.flat.tree.iter().find(|(_, node)| &summary.names[node.name] == name).map(|(id, _)| id)
}

fn calls_and_seconds(summary: &Summary, name: &str) -> (u64, f64) {
    let stats = row(summary, name).map(|id| summary.flat.tree[id].stats).unwrap_or_default();
    (stats.calls, stats.seconds)
}

#[track_caller]
fn assert_one_trend(run: &Run, parts: &[&str]) {
    let found = trends(&run.summary());
    assert!(
        matches!(&found[..], [text] if parts.iter().all(|part| text.contains(part))),
        "{found:#?}"
    );
}

#[test]
fn quantiles_merged_over_ranks_are_within_four_per_cent() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..100 {
        let (mut all, mut sum) = (Vec::new(), Summary::default());
        for _ in 0..rng.usize(1..4) {
            let (mut run, least, doublings) = (Run::new(), rng.f64() * 25.0 + 5.0, rng.f64() * 8.0);
            for _ in 0..[1, 2, 3, 4, 9, 500][rng.usize(..6)] {
                all.push((least + rng.f64() * doublings).exp2() as u64);
                run.kernel(c"k", all[all.len() - 1]);
            }
            sum.merge(run.summary());
        }
        all.sort_unstable();
        for fraction in [0.5, 0.99] {
            let right = all[(all.len() as f64 * fraction).ceil() as usize - 1] as f64 * 1e-9;
            let found = sum.flat.tree.call_quantile(row(&sum, "k").unwrap(), fraction).unwrap();
            assert!((found / right - 1.0).abs() < 0.04, "{found} for {right}");
        }
    }
}

#[test]
fn a_bucket_counts_past_its_sixteen_bits() {
    let mut run = Run::new();
    (0..140_000)
        .for_each(|call| run.kernel(c"k", if call < 70_100 { 100 } else { 200 + call % 999 }));
    let summary = run.summary();
    assert!(summary.flat.tree.median_call_seconds(NodeId(1)).unwrap() < 104e-9);
}

#[test]
fn a_week_takes_no_more_room_than_a_minute() {
    let size = |seconds: u64| {
        let mut rng = fastrand::Rng::with_seed(2);
        let labels: Vec<_> =
            (0..30).map(|number| std::ffi::CString::new(format!("k{number}")).unwrap()).collect();
        let ticks = seconds * 1000 * MS / 2000 / 30;
        let run = Run::of_steps(2000, |run, _| {
            labels.iter().for_each(|it| run.kernel(it, rng.u64(..2 * ticks)))
        });
        let marks = run.profile().history.unwrap().marks;
        let widest = marks.windows(2).map(|it| it[1] - it[0]).fold(0.0, f64::max);
        assert!(marks.len() <= 64 && widest < marks[marks.len() - 1] / 27.0, "{marks:?}");
        run.file().len()
    };
    assert!(size(7 * 86400) < size(60) * 6 / 5);
}

#[test]
fn steady_steps_are_told_and_get_no_finding() {
    let summary = Run::of_steps(500, |run, _| run.kernel(c"update", MS)).summary();
    assert_eq!(
        sentence(&summary).unwrap(),
        "Steps: 500 calls of \"step\", 2.00 ms a step (from the fourth on: median 2.00 ms, 90% from 2.00 ms to 2.00 ms, \
         slowest 2.00 ms), after 50.0 ms of start-up."
    );
    assert_eq!(trends(&summary), [""; 0]);
    let past = Past::of(&summary).unwrap();
    let steps = Steps::of(&summary, &past).unwrap();
    let mut parts: Vec<_> =
        steps.parts().iter().map(|it| &past.names[past.tree[it.0].name]).collect();
    parts.sort_unstable();
    assert_eq!(parts, ["flux", "update"]);
    let stretches = steps.stretches(16);
    assert_eq!(stretches.iter().map(|it| it.steps).sum::<u64>(), 500);
    assert!(
        stretches.len() <= 16
            && stretches.iter().all(|it| (it.seconds_per_step() - 2e-3).abs() < 1e-8)
    );
}

#[test]
fn with_no_region_the_steps_are_what_the_calls_are_multiples_of() {
    let mut run = Run::new();
    (0..40).for_each(|_| run.kernel(c"read", MS));
    run.kernel(c"force", 5 * MS);
    for step in 1..=300 {
        run.kernel(c"move", MS);
        (0..6).for_each(|_| run.kernel(c"pack", MS / 10));
        (step % 20 == 0).then(|| run.kernel(c"neighbours", 4 * MS));
        (step % 20 != 0).then(|| run.kernel(c"halo", 20 * MS / 19));
        run.kernel(c"force", 5 * MS);
        run.kernel(c"finish", MS);
    }
    let text = sentence(&run.summary()).unwrap();
    assert!(
        text.starts_with("Steps: 300 calls of \"move\", 8.80 ms a step")
            && text.ends_with("after 45.0 ms of start-up."),
        "{text}"
    );
}

#[test]
fn a_kernel_that_runs_many_times_in_each_step_does_not_mark_them() {
    for joins in [0, 9] {
        let mut run = Run::new();
        for _ in 0..40 {
            (0..14).for_each(|_| run.kernel(c"rotate", MS));
            (0..joins).for_each(|_| run.kernel(c"join", MS / 4));
            run.kernel(c"measure", MS / 10);
            run.pass(if joins == 0 { 100 * MS } else { 0 });
        }
        assert!(sentence(&run.summary()).unwrap().starts_with("Steps: 40 calls of \"measure\""));
    }
}

#[test]
fn a_loop_in_the_set_up_is_no_step() {
    let mut run = Run::new();
    (0..40).for_each(|_| run.kernel(c"read", MS));
    (0..3).for_each(|_| run.kernel(c"solve", 300 * MS));
    assert_eq!(sentence(&run.summary()), None);
}

#[test]
fn a_kernel_that_grows_is_named_and_not_its_region() {
    let run = Run::of_steps(400, |run, step| run.kernel(c"search", step * MS / 40));
    assert_one_trend(&run, &["Drift: \"search\" takes 2.", "and 9.4"]);
    let run =
        Run::of_steps(400, |run, step| (0..=step / 40).for_each(|_| run.kernel(c"sweep", MS)));
    assert_one_trend(&run, &["Drift: \"sweep\" takes 1.00 ms", "Its calls in a step go from"]);
}

#[test]
fn warm_up_and_a_change_of_phase_are_no_drift() {
    let run =
        Run::of_steps(400, |run, step| run.kernel(c"k", if step == 1 { 300 * MS } else { MS }));
    assert_eq!(trends(&run.summary()), [""; 0]);
    let run = Run::of_steps(400, |run, step| {
        run.kernel(c"k", if step > 300 { 3 * MS / 2 } else { MS / 2 })
    });
    assert_eq!(trends(&run.summary()), [""; 0]);
}

#[test]
fn memory_that_each_step_keeps_is_found_and_what_it_frees_is_not() {
    let leak = |run: &mut Run, step| {
        _ = run.thread.change_memory(&view(c"log", step as usize, MIB), false)
    };
    assert_one_trend(&Run::of_steps(400, leak), &["Host memory grows by about 1.00 MiB a step"]);
    let run = Run::of_steps(400, |run, _| {
        for is_free in [false, true] {
            run.thread.change_memory(&view(c"scratch", 8, 100 * MIB), is_free);
            run.pass(MS);
        }
    });
    assert_eq!(trends(&run.summary()), [""; 0]);
}

#[test]
fn rare_slow_steps_get_their_cause_and_not_a_long_call_of_the_set_up() {
    let run = Run::of_steps(400, |run, step| {
        let ticks = if step == 200 { 41 * MS } else { 40 * MS };
        (step % 100 == 0 && step < 400)
            .then(|| run.span(Kind::Region, c"output", |run| run.kernel(c"pack", ticks)));
    });
    assert_one_trend(
        &run,
        &[
            "3 of 400 take over",
            "is step 200, at 42.0 ms",
            "The cause is \"pack\", with 3 long calls",
        ],
    );
    let run = Run::of_steps(400, |run, step| run.pass(if step == 77 { 60 * MS } else { 0 }));
    assert_one_trend(&run, &["1 of 400", "is step 77, at 61.0 ms", "No one kernel"]);
}

#[test]
fn the_late_steps_of_a_drift_are_not_the_cause_of_slow_ones() {
    let mut run = Run::new();
    for step in 1..=200 {
        run.span(Kind::Region, c"step", |run| run.kernel(c"search", 2 * MS + step * MS / 10));
        (step % 50 == 30).then(|| run.kernel(c"checkpoint", 150 * MS));
    }
    let found = trends(&run.summary());
    assert!(
        found.len() == 2 && found[1].contains("The cause is \"checkpoint\", with 4"),
        "{found:#?}"
    );
}

#[test]
fn windows_that_touch_add_up_to_the_whole() {
    let mut rng = fastrand::Rng::with_seed(3);
    let run = Run::of_steps(1000, |run, step| run.kernel(c"search", rng.u64(..step * MS / 100)));
    let whole = run.summary();
    let cuts = [
        (Edge::Percent(33.0), Edge::Percent(33.0)),
        (Edge::Seconds(0.02), Edge::Seconds(0.02)),
        (Edge::Step(499), Edge::Step(500)),
    ];
    for (to, from) in cuts {
        let parts = [run.window(None, Some(to)).unwrap(), run.window(Some(from), None).unwrap()];
        assert!((parts[0].seconds.sum + parts[1].seconds.sum - whole.seconds.sum).abs() < 1e-12);
        for name in ["set up", "step", "flux", "search"] {
            let [first, second, all] =
                [&parts[0], &parts[1], &whole].map(|it| calls_and_seconds(it, name));
            assert!(
                first.0 + second.0 == all.0 && (first.1 + second.1 - all.1).abs() < 1e-12,
                "{name}"
            );
        }
        for part in &parts {
            assert!((part.kernel_seconds() / part.seconds.sum - 1.0).abs() < 2e-3);
        }
    }
}

#[test]
fn a_window_from_the_second_step_has_none_of_the_first() {
    let run =
        Run::of_steps(5000, |run, step| run.kernel(c"k", if step == 1 { 100 * MS } else { MS }));
    let summary = run.window(Some(Edge::Step(2)), None).unwrap();
    let (calls, seconds) = calls_and_seconds(&summary, "k");
    assert!(calls > 4900 && (seconds / calls as f64 - 1e-3).abs() < 1e-6, "{calls} {seconds}");
    assert_eq!(row(&summary, "set up"), None);
    assert!(
        summary.notes[0]
            .starts_with("Window: from 268 ms to 10.1 s of 10.1 s. Its ends are up to 134 ms"),
        "{:?}",
        summary.notes
    );
    assert_eq!(summary.flat.tree.median_call_seconds(NodeId(1)), None);
    assert!(run.window(Some(Edge::Step(5001)), None).unwrap_err().contains("has 5000 steps"));
    assert!(
        run.window(Some(Edge::Percent(60.0)), Some(Edge::Percent(40.0)))
            .unwrap_err()
            .contains("--from is after --to")
    );
}

#[test]
fn a_damaged_history_costs_nothing_else() {
    let file = String::from_utf8(Run::of_steps(100, |_, _| ()).file()).unwrap();
    let mut rng = fastrand::Rng::with_seed(4);
    for (start, _) in file.match_indices("\"records\":\"") {
        let mut bytes = file.clone().into_bytes();
        bytes[start + 20..][..8].fill_with(|| rng.alphanumeric() as u8);
        let summary = Summary::new(kprof::read(&bytes).unwrap(), Views::FLAT);
        assert!(sentence(&summary).is_none() || summary.notes == [kp_profile::history::DAMAGED]);
        assert_eq!(calls_and_seconds(&summary, "flux").0, 100);
    }
}

/// Changes bytes behind the checksum, and numbers beside it.
fn mutated(file: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
    use base64::prelude::*;
    let mut json: serde_json::Value = serde_json::from_slice(file).unwrap();
    let history = &mut json["history"];
    let records = &mut history[["courses", "lengths"][usize::from(rng.u8(..4) == 0)]]["records"];
    let deflated = BASE64_STANDARD.decode(records.as_str().unwrap()).unwrap();
    let mut bytes = miniz_oxide::inflate::decompress_to_vec_zlib(&deflated).unwrap();
    for _ in 0..rng.u8(..4) {
        let at = rng.usize(..bytes.len());
        match rng.u8(..3) {
            0 => bytes[at] = rng.u8(..),
            1 => bytes[at] = 0,
            _ => {
                _ = bytes.splice(
                    at..=at,
                    [0xfe, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, 0xff, rng.u8(..2)],
                )
            }
        }
    }
    *records = BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(&bytes, 1)).into();
    let lists = ["/marks", "/courses/places", "/memory/0/readings/9"];
    let list = history.pointer_mut(lists[rng.usize(..3)]).unwrap().as_array_mut().unwrap();
    let [at, other] = [(); 2].map(|()| rng.usize(..list.len()));
    match rng.u8(..6) {
        0 => list[at] = list[other].clone(),
        1 => list[at] = u64::MAX.into(),
        2 => list.fill(0.into()),
        _ => {}
    }
    serde_json::to_vec(&json).unwrap()
}

#[test]
fn no_history_that_opens_can_break_a_view() {
    let rounds = std::env::var("KP_TEST_ROUNDS").map_or(500, |it| it.parse().unwrap());
    let file = Run::of_steps(300, |run, step| {
        run.kernel(c"search", step * MS / 40 + if step % 100 == 50 { 90 * MS } else { 0 });
        run.thread.change_memory(&view(c"log", step as usize, MIB), false);
    })
    .file();
    let (mut rng, mut with_steps) = (fastrand::Rng::with_seed(5), 0);
    for _ in 0..rounds {
        let Ok(profile) = kprof::read(&mutated(&file, &mut rng)) else { continue };
        let mut edge = || {
            [None, None, Some(Edge::Percent(rng.f64() * 100.0)), Some(Edge::Step(rng.u64(1..400)))]
                [rng.usize(..4)]
        };
        let choice =
            Choice { from: edge(), to: edge(), step_name: rng.bool().then(|| "search".into()) };
        let Ok(profile) = choice.apply(profile) else { continue };
        let mut summary = Summary::new(profile, Views::FLAT);
        let _ = choice.conclude(&mut summary);
        let report = Report::new(&summary, Options::default());
        report.write(&mut Vec::new(), &[Part::Overview, Part::Steps, Part::Flat]).unwrap();
        with_steps += u32::from(sentence(&summary).is_some());
    }
    assert!(with_steps > rounds / 10, "{with_steps}");
}
