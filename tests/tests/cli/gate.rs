//! `kp diff --fail-above` and `--fail-memory-above`.

use kp_profile::history::{Course, History, Packed, SoFar};
use kp_profile::memory::Peak;
use kp_profile::{Ending, Lengths, Machine, Usage};

use super::diff::{folders, sides};
use super::*;

const PASSED: i32 = 0;
const FAILED: i32 = 1;
const INCONCLUSIVE: i32 = 3;

/// The exit status and the messages.
fn gate(folder: &TempDir, flags: &str) -> (i32, String) {
    let output = try_kp(folder, &format!("diff old new {flags}"));
    (output.status.code().unwrap(), output.stderr)
}

fn status(folder: &TempDir, flags: &str) -> i32 {
    gate(folder, &format!("--fail-above {flags}")).0
}

/// Runs with these times of "axpy", each new one right after an old one.
fn alternated(old: &[f64], new: &[f64]) -> TempDir {
    let runs = |times: &[f64], first: u32| {
        let run = |(&seconds, turn): (_, u32)| flat_run(first + 2 * turn, 0, &[("axpy", seconds)]);
        times.iter().zip(0..).map(run).collect()
    };
    folders(runs(old, 100), runs(new, 101))
}

fn with_usage(mut run: MadeUp, usage: Usage) -> MadeUp {
    run.0.process.machine = Some(Machine { usage, ..Machine::default() });
    run
}

#[test]
fn a_figure_passes_or_fails_only_if_its_bounds_exclude_the_limit() {
    let folder = alternated(&[10.0; 5], &[10.8, 10.9, 11.0, 11.1, 11.2]);
    // The mean logarithm is 0.0952, with a standard error of 0.00643; Student's t is 2.132.
    assert_eq!(
        ["8.4%", "8.6%", "11.4%", "11.6%"].map(|limit| status(&folder, limit)),
        [FAILED, INCONCLUSIVE, INCONCLUSIVE, PASSED]
    );
    let (_, failure) = gate(&folder, "--fail-above 5%");
    assert_has(&failure, "kp: \"axpy\" is 10.0% slower (10.0 s to 11.0 s); the limit is 5%\n");
    assert!(failure.ends_with("kp: failed: 3 of 3 figures beyond the limit\n"), "{failure}");
    assert_has(&gate(&folder, "--fail-above 11%").1, "\"axpy\" changed by +8.5% to +11.5%");
}

#[test]
fn noisy_runs_are_inconclusive_and_as_many_as_advised_do_tell() {
    let noise = [9.0, 11.1, 10.0];
    let runs = |count| alternated(&vec![10.0; count], &noise.repeat(count)[..count]);
    let (status, text) = gate(&runs(3), "--fail-above 5%");
    // The logarithms scatter by 0.105, and (1.70 + 0.85) * 0.105 / sqrt(31) is just under 0.0488.
    assert_eq!(status, INCONCLUSIVE);
    assert_has(
        &text,
        "inconclusive: 3 of 3 figures may be on either side of the limit. About 31 runs a side",
    );
    assert_eq!(gate(&runs(31), "--fail-above 5%").0, PASSED);
    assert_has(&gate(&runs(3), "--fail-above 0.1%").1, "(more runs will hardly tell)");
}

#[test]
fn alternated_runs_are_paired_so_that_drift_cancels() {
    let (old, new) = ([10.0, 12.0, 14.0, 9.0], [11.0, 13.2, 15.5, 9.9]);
    assert_eq!(status(&alternated(&old, &new), "5%"), FAILED);
    assert_eq!(status(&alternated(&old, &[10.1, 12.0, 13.9, 9.0]), "5%"), PASSED);
    let runs = |ids: [u32; 4], times: [f64; 4]| {
        ids.into_iter().zip(times).map(|(id, it)| flat_run(100 * id, 0, &[("axpy", it)])).collect()
    };
    let either_first = folders(runs([1, 4, 5, 8], old), runs([2, 3, 6, 7], new));
    assert_eq!(status(&either_first, "5%"), FAILED);
    assert_has(&kp(&either_first, "diff old new"), "compared in pairs");
    let (status, text) =
        gate(&folders(runs([1, 2, 3, 4], old), runs([5, 6, 7, 8], new)), "--fail-above 5%");
    assert_eq!(status, INCONCLUSIVE);
    assert_has(&text, "did not take turns");
}

#[test]
fn one_stalled_run_in_six_neither_hides_a_change_nor_makes_one() {
    let stalled = [10.0, 10.1, 30.0, 9.9, 10.0, 10.1];
    assert_eq!(status(&alternated(&stalled, &[11.0; 6]), "5%"), FAILED);
    assert_eq!(status(&alternated(&[10.0; 6], &stalled), "5%"), PASSED);
}

/// Five pairs of runs. The calls of "axpy" in each are given as so many of each length, the
/// shortest first.
fn with_calls(calls: impl Fn(bool, u32) -> Vec<(f64, u64)>) -> TempDir {
    let run = |is_new: bool, turn: u32| {
        let calls = calls(is_new, turn);
        let count = calls.iter().map(|it| it.1).sum();
        let seconds = calls.iter().map(|&(seconds, count)| seconds * count as f64).sum();
        let mut run = flat_run(100 + 2 * turn + u32::from(is_new), 0, &[]);
        let id = run.add(NodeId::ROOT, Kind::For, "axpy", count, seconds);
        run.0.process.seconds += seconds;
        let stats = &mut run.0.tree[id].stats;
        (stats.min_seconds, stats.max_seconds) = (calls[0].0, calls[calls.len() - 1].0);
        let lengths = Packed::new([(id, Lengths::of(count, calls))], true);
        let marks = vec![0.0, run.0.process.seconds];
        run.0.history =
            Some(History { marks, lengths, courses: Packed::new([], true), ..History::default() });
        run
    };
    let [old, new] = [false, true].map(|is_new| (0..5).map(|turn| run(is_new, turn)).collect());
    folders(old, new)
}

#[test]
fn the_typical_call_shows_what_stalls_or_a_slow_first_call_hide_in_the_total() {
    let usual = |is_new| if is_new { 0.011 } else { 0.01 };
    let stall = |is_new, turn| 0.02 * f64::from(1 + (turn + 2 * u32::from(is_new)) % 5);
    let stalled = with_calls(|is_new, turn| vec![(usual(is_new), 400), (stall(is_new, turn), 600)]);
    let warmed_up = with_calls(|is_new, _| vec![(usual(is_new), 1000), (100.0, 1)]);
    for folder in [stalled, warmed_up] {
        let (status, text) = gate(&folder, "--fail-above 5%");
        assert_eq!(status, FAILED);
        assert_has(&text, "kp: the typical call of \"axpy\" is ");
        assert_has(&text, "failed: 1 of 4 figures");
    }
}

#[test]
fn a_rare_slow_call_counts_through_the_total() {
    let folder = with_calls(|is_new, _| vec![(0.01, 999), (if is_new { 2.01 } else { 0.01 }, 1)]);
    let (_, text) = gate(&folder, "--fail-above 5%");
    assert_has(&text, "kp: \"axpy\" is 20.0% slower");
    assert_lacks(&text, "typical");
}

#[test]
fn fewer_and_longer_calls_or_a_shift_between_two_kinds_are_no_slowdown() {
    let fused = with_calls(|is_new, _| vec![if is_new { (0.02, 500) } else { (0.01, 1000) }]);
    let shifted = with_calls(|is_new, _| {
        let short = if is_new { 249 } else { 251 };
        vec![(0.001, short), (0.01, 1000 - short)]
    });
    assert_eq!([status(&fused, "5%"), status(&shifted, "5%")], [PASSED; 2]);
}

#[test]
fn growth_that_waiting_for_a_core_explains_is_not_established() {
    let answer = |seconds| {
        let usage =
            Usage { busy_running_seconds: 3.0, busy_core_wait_seconds: 1.0, ..Usage::default() };
        let runs = |ids: [u32; 3], it| {
            ids.map(|id| with_usage(flat_run(100 * id, 0, &[("axpy", it)]), usage))
        };
        status(&folders(runs([1, 3, 5], 10.0).into(), runs([2, 4, 6], seconds).into()), "5%")
    };
    assert_eq!([10.0, 13.0, 14.0].map(answer), [PASSED, INCONCLUSIVE, FAILED]);
}

/// Ten seconds of warm-up, and then ten of `steps` steps.
fn warm_up_and_steps(id: u32, ranks: u32, steps: u64) -> Vec<MadeUp> {
    let rank = |rank| {
        let mut run = flat_run(id, rank, &[]);
        let place = run.add(NodeId::ROOT, Kind::For, "axpy", 1 + steps, 20.0);
        run.0.process.seconds = 20.0;
        let at = |(calls, seconds)| SoFar { calls, seconds, ..SoFar::default() };
        let so_far = [(0, 0.0), (1, 10.0), (1 + steps, 20.0)].map(at).into();
        let courses = Packed::new([(place, Course { so_far, pace: None }.into())], true);
        let marks = vec![0.0, 10.0, 20.0];
        run.0.history =
            Some(History { marks, courses, lengths: Packed::new([], true), ..History::default() });
        run
    };
    (0..ranks).map(rank).collect()
}

#[test]
fn windows_of_equal_length_are_compared_for_one_step() {
    let folder = folders(warm_up_and_steps(1, 1, 100), warm_up_and_steps(2, 1, 80));
    let (_, text) = gate(&folder, "--fail-above 5% --from 10s --step axpy");
    assert_has(&text, "\"axpy\" is 25.0% slower (100 ms to 125 ms)");
    assert_has(&kp(&folder, "diff old new --from 50% --step axpy"), "for one step of \"axpy\"");
    assert_refused(
        &try_kp(&folder, "diff old new --fail-memory-above 5% --from 10s --step axpy"),
        "windows",
    );

    let folder = folders(warm_up_and_steps(1, 1, 100), warm_up_and_steps(2, 2, 160));
    let text = kp(&folder, "scaling old new --from 10s --step axpy");
    assert_eq!(rows(&text, "Kernels"), ["100 ms 1.60x 80% axpy"]);
}

#[test]
fn among_many_entries_a_failure_needs_more_evidence() {
    let answer = |others: usize| {
        let names = Vec::from_iter((0..others).map(|number| format!("k{number}")));
        let run = |id, seconds| {
            let steady = names.iter().map(|name| (name.as_str(), 100.0 / others as f64));
            flat_run(id, 0, &Vec::from_iter(steady.chain([("axpy", seconds)])))
        };
        let new = [(2, 11.0), (4, 11.4), (6, 11.8), (8, 11.2), (10, 11.6)];
        let old = new.map(|(id, _)| run(id - 1, 10.0));
        status(
            &folders(old.into(), new.map(|(id, seconds)| run(id, seconds)).into()),
            "5% --min-share 0",
        )
    };
    // The growth is 10.5 standard errors. Chance gives that once in 4,300 tests.
    assert_eq!([answer(1), answer(200)], [FAILED, INCONCLUSIVE]);
}

#[test]
fn tiny_kernels_are_ignored_and_a_new_one_counts_in_the_totals() {
    let tiny = sides(&[&[("big", 10.0), ("tiny", 0.001)]], &[&[("big", 10.0), ("tiny", 0.002)]]);
    assert_eq!([status(&tiny, "5%"), status(&tiny, "5% --min-share 0")], [PASSED, FAILED]);
    let added = sides(&[&[("big", 10.0)]], &[&[("big", 10.0), ("extra", 1.0)]]);
    assert_eq!([status(&added, "5%"), status(&added, "10%")], [FAILED, PASSED]);
    assert_refused(&try_kp(&added, "diff old new --fail-above 5,5"), "expected a percentage");
}

#[test]
fn one_run_a_side_is_taken_as_it_is_unless_it_waited_for_a_core() {
    let answer = |seconds, busy_core_wait_seconds| {
        let usage =
            Usage { busy_running_seconds: 10.0, busy_core_wait_seconds, ..Usage::default() };
        let old = with_usage(flat_run(1, 0, &[("axpy", 10.0)]), usage);
        gate(&folders(vec![old], vec![flat_run(2, 0, &[("axpy", seconds)])]), "--fail-above 5%")
    };
    assert_eq!([10.0, 11.0].map(|seconds| answer(seconds, 0.1).0), [PASSED, FAILED]);
    assert_has(&answer(10.0, 0.1).1, "one run a side does not show the noise");
    assert_eq!(
        [10.0, 11.0, 30.0].map(|it| answer(it, 10.0).0),
        [INCONCLUSIVE, INCONCLUSIVE, FAILED]
    );
    assert_has(&answer(10.0, 10.0).1, "waited for a core for up to 50% of their time");
}

#[test]
fn memory_is_gated_by_space_and_as_resident() {
    let run = |resident_mib: u64, spaces: &[(&str, u64)]| {
        let mut run = flat_run(1, 0, &[("axpy", resident_mib as f64)]);
        run.0.process.high_water_kb = resident_mib << 10;
        let peak = |&(name, mib): &(&str, u64)| Peak {
            name: name.into(),
            bytes: mib << 20,
            ..Peak::default()
        };
        run.0.memory.spaces = spaces.iter().map(peak).collect();
        run
    };
    let against = |new, limit: &str| {
        let old = run(500, &[("Cuda", 100), ("Host", 400)]);
        gate(&folders(vec![old], vec![new]), &format!("--fail-memory-above {limit}"))
    };
    let grown = || run(500, &[("Cuda", 120), ("Host", 300)]);
    assert_eq!([against(grown(), "19%").0, against(grown(), "20%").0], [FAILED, PASSED]);
    assert_has(
        &against(grown(), "5%").1,
        "memory in \"Cuda\" is 20.0% higher (100 MiB to 120 MiB)",
    );
    let (_, resident) = against(run(750, &[]), "5%");
    assert_has(&resident, "resident memory is 50.0% higher");
    assert_lacks(&resident, "slower");
    assert_has(
        &against(run(500, &[("CudaUVM", 50)]), "5%").1,
        "\"CudaUVM\" is new (0 B to 50.0 MiB)",
    );

    let mut unknown = run(0, &[]);
    unknown.0.process.tool = "kernel_timer".into();
    assert_has(&against(unknown, "5%").1, "needs the peak memory of every run");
}

#[test]
fn runs_that_differ_in_ranks_threads_or_filter_are_gated_only_on_request() {
    let run = |rank| flat_run(1, rank, &[("axpy", 1.0)]);
    let threaded = |threads, busy_threads| {
        with_usage(run(0), Usage { threads, busy_threads, ..Usage::default() })
    };
    let filtered = |kernel| {
        let mut run = flat_run(1, 0, &[(kernel, 1.0)]);
        run.0.process.filtered = true;
        run
    };
    for (old, new, cause) in [
        (run(0), vec![run(0), run(1)], "ranks (1 and 2)"),
        (threaded(3, 1), vec![threaded(6, 4)], "threads (1 and 4)"),
        (run(0), vec![filtered("axpy")], "the filter"),
        (filtered("axpy"), vec![filtered("dot")], "the kernels that the filter kept"),
    ] {
        let (folder, cause) = (folders(vec![old], new), format!("runs differ in {cause}"));
        assert_refused(&try_kp(&folder, "diff old new --fail-above 5%"), &cause);
        assert_eq!(status(&folder, "5% --allow-mismatch"), PASSED);
        assert_has(&kp(&folder, "diff old new"), &cause);
    }
    let idle_helper = folders(vec![threaded(2, 2)], vec![threaded(3, 2)]);
    assert_eq!(status(&idle_helper, "5%"), PASSED);
}

#[test]
fn a_killed_run_cannot_pass() {
    let mut killed = flat_run(1, 0, &[("axpy", 1.0)]);
    killed.0.process.ending = Ending::Partial;
    let folder = folders(vec![flat_run(1, 0, &[("axpy", 10.0)])], vec![killed]);
    assert_refused(&try_kp(&folder, "diff old new --fail-above 5%"), "needs whole runs");
    assert_has(&kp(&folder, "diff old new"), "PARTIAL");
}
