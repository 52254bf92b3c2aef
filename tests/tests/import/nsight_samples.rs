//! Exports from real GPUs. The values are those of the samples' README, and of `nsys stats`.

use kp_profile::{Kind, Stats};
use kp_tests::{Nsys, sample};

use super::*;

const NOT_FROM_KOKKOS: &str = "(not from Kokkos)";
const MEMSET: &str = "(memset)";

struct Sample {
    path: PathBuf,
    output: Output,
    ranks: usize,
    /// The nodes of all ranks, each with its path of names.
    nodes: Vec<(Vec<String>, Kind, Stats)>,
}

impl Sample {
    fn import(name: &str) -> Option<Sample> {
        let path = sample(&format!("gpu/{name}.sqlite"))?;
        let (output, mut nodes) = (try_import(&[&path]).assert_ok(), Vec::new());
        let files = output.files(".kprof");
        for file in &files {
            let Profile { tree, names, .. } = kprof::read(&fs::read(file).unwrap()).unwrap();
            for (id, node) in tree.iter() {
                assert_eq!(tree.counter("device_seconds", id), node.stats.seconds);
                let path = tree.path(id, &names).into_iter().map(String::from).collect();
                nodes.push((path, node.kind, node.stats));
            }
        }
        Some(Sample { path, output, ranks: files.len(), nodes })
    }

    /// `wanted` is given a node's kind, its name and those of the ranges around it.
    fn sum(&self, wanted: impl Fn(Kind, &str, &[String]) -> bool) -> Stats {
        let mut sum = Stats::default();
        for (path, kind, stats) in &self.nodes {
            let (name, ranges) = path.split_last().unwrap();
            if wanted(*kind, name, ranges) {
                sum.add(stats);
            }
        }
        sum
    }

    /// Calls and nanoseconds.
    fn kernels(&self, wanted: impl Fn(&str, &[String]) -> bool) -> (u64, u64) {
        let sum = self
            .sum(|kind, name, ranges| kind.is_kernel() && name != MEMSET && wanted(name, ranges));
        (sum.calls, nanoseconds(sum.seconds))
    }

    fn kernels_in(&self, range: &str) -> (u64, u64) {
        self.kernels(|_, ranges| ranges.iter().any(|name| name == range))
    }

    /// Calls, bytes and nanoseconds.
    fn named(&self, wanted: &str) -> (u64, u64, u64) {
        let sum = self.sum(|_, name, _| name == wanted);
        (sum.calls, sum.bytes, nanoseconds(sum.seconds))
    }

    fn copies(&self, route: &str) -> (u64, u64, u64) {
        self.named(&format!("memcpy ({route})"))
    }

    /// NVIDIA's own summary, made from a copy, as `nsys` writes to the file.
    fn nsys_stats(&self, report: &str) -> Vec<Row> {
        let nsys =
            Exec::new(Nsys::folder().join("nsys")).args(["stats", "--quiet", "--format=csv"]);
        let tool = Tool::none().file("copy.sqlite", fs::read(&self.path).unwrap());
        let output = tool.run(nsys.args(["--report", report, "copy.sqlite"]));
        let mut reader = csv::Reader::from_reader(output.stdout.as_bytes());
        reader.deserialize().map(Result::unwrap).collect()
    }
}

fn nanoseconds(seconds: f64) -> u64 {
    (seconds * 1e9).round() as u64
}

#[test]
fn power_iteration_has_nested_ranges_and_a_device_that_runs_far_behind() {
    let Some(sample) = Sample::import("power-iteration-t4") else { return };
    assert_eq!(sample.kernels(|_, _| true), (3_689, 1_131_742_684));
    assert_eq!(sample.copies("Device->Host"), (89, 2_883_944, 322_040));
    assert_eq!(sample.kernels_in("Loop"), (3_677, 1_129_090_520));
    assert_eq!(sample.kernels_in("Compute 30"), (63, 23_914_563));
    let directly = sample.kernels(|_, ranges| ranges.last().unwrap() == "Compute 30");
    assert_eq!(directly, (45, 23_865_539));
    assert_eq!(sample.kernels_in("cub::DeviceReduce::Sum"), (1_130, 3_002_021));
    assert_eq!(sample.named("cub::DeviceReduce::Sum"), (565, 0, 3_002_021));
    // Were the driver's launches not found, 1,695 more would be here, with a warning.
    assert_eq!(sample.kernels_in(NOT_FROM_KOKKOS), (7, 2_640_324));
    assert_eq!(sample.output.stderr, "");
}

#[test]
fn two_ranks_keep_the_work_whose_launch_was_cut_off() {
    let Some(sample) = Sample::import("two-ranks-h100") else { return };
    assert_eq!((sample.ranks, sample.kernels(|_, _| true)), (2, (3_442, 44_829_522)));
    assert_eq!(sample.copies("Host->Device"), (450, 50_950_507_584, 1_841_630_798));
    assert_eq!(sample.copies("Device->Host"), (4, 18, 7_872));
    assert_eq!(sample.copies("Device->Device"), (450, 59_368_472_576, 39_203_544));
    assert_eq!(sample.kernels_in(NOT_FROM_KOKKOS), (1_810, 21_682_293));
    let lost = sample.sum(|kind, _, ranges| kind == Kind::Copy && ranges == [NOT_FROM_KOKKOS]);
    assert_eq!(lost.calls, 466);
    assert!(sample.output.stderr.contains("1810 of the dispatches and 466 of the copies"));
    assert_eq!(sample.kernels_in("aten::mm, op_id = 318133"), (1, 306_210));
    assert_eq!(sample.named(MEMSET), (22, 0, 29_216));
}

#[test]
fn saxpy_has_an_old_schema_and_launches_with_two_rows_that_count_once() {
    let Some(sample) = Sample::import("saxpy-mpi-a100") else { return };
    assert_eq!([sample.kernels(|_, _| true), sample.kernels_in("saxpy")], [(5, 88_573_480); 2]);
    assert_eq!(sample.named("saxpy"), (5, 0, 88_573_480));
    assert_eq!(sample.copies("Host->Device"), (10, 2_621_440_000, 186_001_123));
    assert_eq!(sample.copies("Device->Host"), (5, 1_310_720_000, 98_698_477));
    assert_eq!(sample.sum(|kind, _, ranges| kind == Kind::Copy && ranges.is_empty()).calls, 15);
}

#[test]
fn cloverleaf_has_no_table_of_ranges() {
    let Some(sample) = Sample::import("cloverleaf-a100") else { return };
    assert_eq!(sample.kernels(|_, _| true), (1_312, 294_404_540));
    assert_eq!(sample.copies("Host->Device"), (254, 225_065_752, 9_346_285));
    assert_eq!(sample.copies("Device->Host"), (25, 51_200, 44_638));
    let short = |short: &str| sample.kernels(|name, _| name.contains(&format!("::{short}<")));
    assert_eq!(short("par_ranged2d_kernel"), (331, 267_056_876));
    assert_eq!(short("par_reduce_kernel"), (13, 22_654_310));
    assert_eq!(short("par_ranged1d_kernel"), (968, 4_693_354));
    assert!(sample.output.stderr.contains("libkp_nvtx_connector.so"), "{}", sample.output);
}

fn number(row: &Row, column: &str) -> u64 {
    row[column].parse().unwrap()
}

#[test]
fn each_kernel_has_the_calls_and_times_that_nsys_stats_gives() {
    for name in ["power-iteration-t4", "two-ranks-h100", "saxpy-mpi-a100", "cloverleaf-a100"] {
        let Some(sample) = Sample::import(name) else { return };
        let rows = sample.nsys_stats("cuda_gpu_kern_sum");
        for row in &rows {
            let ours = sample.sum(|kind, name, _| kind.is_kernel() && name == row["Name"]);
            let [total, min, max] =
                [ours.seconds, ours.min_seconds, ours.max_seconds].map(nanoseconds);
            let theirs =
                ["Instances", "Total Time (ns)", "Min (ns)", "Max (ns)"].map(|c| number(row, c));
            assert_eq!([ours.calls, total, min, max], theirs, "{row:?}");
        }
        let calls: u64 = rows.iter().map(|row| number(row, "Instances")).sum();
        assert_eq!(sample.kernels(|_, _| true).0, calls);
    }
}

#[test]
fn each_range_has_the_kernels_that_nsys_stats_gives() {
    let Some(sample) = Sample::import("power-iteration-t4") else { return };
    let mut ranges = Times::new();
    for row in sample.nsys_stats("nvtx_kern_sum") {
        let label =
            row["NVTX Range"].split_once(':').map_or(NOT_FROM_KOKKOS, |(_domain, label)| label);
        let (calls, time) = ranges.entry(label.into()).or_default();
        (*calls, *time) =
            (*calls + number(&row, "Kern Inst"), *time + number(&row, "Total Time (ns)"));
    }
    assert!(ranges.len() > 100, "{ranges:?}");
    for (label, theirs) in ranges {
        assert_eq!(sample.kernels_in(&label), theirs, "{label}");
    }
}
