//! Counter files, and joining their passes.

use super::*;

fn pass(pid: u32, counters: &[(&'static str, f64)]) -> GpuTrace {
    let mut trace = GpuTrace::new(pid);
    (trace.counters, trace.traces_kernels) = (counters.to_vec(), false);
    trace
}

fn counter(profile: &Profile, name: &str, path: &str) -> f64 {
    let (id, _) = profile.tree.iter().find(|(id, _)| path_of(profile, *id) == path).unwrap();
    profile.tree.counter(name, id)
}

#[test]
fn passes_join_into_one_row_for_each_dispatch_and_count_as_one_run() {
    let mut first = pass(10, &[("WAVES", 1.0), ("BUSY", 0.5)]);
    first.push("step").kernel("a", 100).kernel("b", 200).kernel("a", 300).pop();
    // Other ids and another order, as when threads race.
    let mut second = pass(20, &[("FETCH", 2.0), ("BUSY", 9.0)]);
    second.mark("late").push("step").kernel("b", 201).kernel("a", 101).kernel("a", 301).pop();
    let output = import_folder(&folder(&[("pmc_10/node", &second), ("pmc_2/node", &first)]));

    let rows = rows(&output, ".counters.csv");
    assert_eq!(column(&rows, "Kokkos_Name"), ["a", "b", "a"]);
    assert_eq!(column(&rows, "WAVES"), ["100", "200", "300"]);
    assert_eq!(column(&rows, "FETCH"), ["202", "402", "602"]);
    assert_eq!(column(&rows, "BUSY"), ["50", "100", "150"]);
    let profile = profile(&output, ".kprof");
    let expected = [("step [region]", 1, 600), ("step/a [for]", 2, 400), ("step/b [for]", 1, 200)];
    assert_times(&profile, &expected);
    assert_eq!(counter(&profile, "FETCH", "step/a [for]"), 804.0);
    assert_eq!(counter(&profile, "FETCH", "step [region]"), 1206.0);
    assert_eq!(output.stderr, "");
}

#[test]
fn a_dispatch_that_one_pass_lacks_keeps_its_own_row() {
    let (mut first, mut second) = (pass(10, &[("WAVES", 1.0)]), pass(20, &[("FETCH", 1.0)]));
    first.kernel("only first", 1).kernel("a", 2);
    second.kernel("a", 3).kernel("only second", 4);
    let output = import_folder(&folder(&[("pmc_1", &first), ("pmc_2", &second)]));
    let rows = rows(&output, ".counters.csv");
    assert_eq!(column(&rows, "WAVES"), ["1", "2", ""]);
    assert_eq!(column(&rows, "FETCH"), ["", "3", "4"]);
    let expected = [("only first [for]", 1, 1), ("a [for]", 1, 2), ("only second [for]", 1, 4)];
    assert_times(&profile(&output, ".kprof"), &expected);
    assert!(output.stderr.contains("counter pass"), "{output}");
}

#[test]
fn a_kernel_trace_beside_the_counters_gives_the_streams_and_is_not_counted_twice() {
    let mut trace = pass(10, &[("WAVES", 1.0)]);
    trace.traces_kernels = true;
    trace.kernel("a", 10).stream = 5;
    let output = import(trace.kernel("a", 20));
    let profile = profile(&output, ".kprof");
    assert_eq!((times(&profile).len(), times(&profile)["(stream 5)/a [for]"]), (4, (1, 20)));
    assert_eq!(counter(&profile, "WAVES", "(stream 5)/a [for]"), 20.0);
    assert_eq!(rows(&output, ".kernels.csv").len(), 2);
}

#[test]
fn a_counter_that_is_not_a_number_stays_in_its_row_and_is_said_to_be_out_of_the_sums() {
    let output = import(pass(10, &[("RATIO", f64::NAN), ("WAVES", 1.0)]).kernel("a", 3));
    assert_eq!(column(&rows(&output, ".counters.csv"), "RATIO"), ["NaN"]);
    let profile = profile(&output, ".kprof");
    assert_eq!(profile.tree.counter_names().collect::<Vec<_>>(), ["WAVES", "device_seconds"]);
    assert!(output.stderr.contains("NaN or too large to add: 1 value of \"RATIO\";"), "{output}");
}

fn two_ranks(counter: &'static str, pids: [u32; 2]) -> [GpuTrace; 2] {
    [0, 1].map(|rank| {
        let mut trace = pass(pids[rank], &[(counter, 1.0)]);
        trace.agent = rank as u32;
        trace.kernel("a", 10 + rank as u64);
        trace
    })
}

#[test]
fn the_passes_of_each_rank_are_paired_in_the_order_of_their_process_ids() {
    let ([a, b], [c, d]) = (two_ranks("WAVES", [99, 100]), two_ranks("FETCH", [200, 201]));
    let all = [("pmc_1/n", &a), ("pmc_1/n", &b), ("pmc_2/n", &c), ("pmc_2/n", &d)];
    let output = import_folder(&folder(&all));
    assert_eq!(column(&rows(&output, "n-99.counters.csv"), "FETCH"), ["10"]);
    assert_eq!(column(&rows(&output, "n-100.counters.csv"), "FETCH"), ["11"]);
    assert_eq!(output.stderr, "");
    assert_refused(&try_import(&[folder(&all[..3]).path()]), &["counter pass 2", "not one run"]);
}

#[test]
fn ranks_that_seem_to_swap_their_gpus_get_a_warning() {
    let ([a, b], [c, d]) = (two_ranks("WAVES", [1, 2]), two_ranks("FETCH", [4, 3]));
    let all = [("pmc_1/n", &a), ("pmc_1/n", &b), ("pmc_2/n", &c), ("pmc_2/n", &d)];
    assert!(import_folder(&folder(&all)).stderr.contains("another GPU"));
}
