//! `kp export`.

use std::collections::BTreeMap;
use std::path::Path;

use kp_profile::{Ending, Kind, NodeId};
use kp_tests::{Exec, MadeUp, Output, Tool, sample, tests_dir};
use serde_json::{Value, json};
use tempfile::TempDir;

type Row = BTreeMap<String, String>;

const ODD_LABELS: [&str; 9] =
    ["=1+1", "+x", "-x", "@SUM(A1)", " =2", "a,\"b\"\nc", "x;=3", "level 3", "</script><b>"];

/// Two ranks; the second takes three times as long for everything in `step`.
fn two_ranks() -> TempDir {
    let folder = TempDir::new().unwrap();
    for (rank, scale) in [(0, 1.0), (1, 3.0)] {
        let mut run = MadeUp::rank(rank, 20.0);
        let step = run.add(NodeId::ROOT, Kind::Region, "step", 2, 4.0 * scale);
        let axpy = run.add(step, Kind::For, "axpy", 4, 2.0 * scale);
        let copy = run.add(step, Kind::Copy, "copy", 1, 0.5 * scale);
        run.add(step, Kind::Fence, "wait", 1, 0.25 * scale);
        run.add(NodeId::ROOT, Kind::For, "axpy", 1, 1.0);
        run.add(NodeId::ROOT, Kind::Section, "all", 1, 15.0);
        run.0.tree[copy].stats.bytes = 5 << 30;
        [step, axpy].iter().for_each(|&id| run.0.tree.add_to_counter("cycles", id, 7.0));
        run.write(folder.path());
    }
    folder
}

fn odd_labels() -> TempDir {
    let (folder, mut run) = (TempDir::new().unwrap(), MadeUp::rank(0, 100.0));
    for (label, seconds) in ODD_LABELS.iter().zip((1..10).rev()) {
        run.add(NodeId::ROOT, Kind::For, label, 1, seconds.into());
    }
    run.write(folder.path());
    folder
}

fn export(format: &str, input: &Path) -> Output {
    Tool::none().run(Exec::kp(["export", "--format", format]).arg(input))
}

fn rows(format: &str, input: &Path) -> Vec<Row> {
    let text = export(format, input).stdout;
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
}

fn read_by_hatchet(input: &Path) -> Value {
    let export =
        Tool::none().run(Exec::kp(["export", "-f", "hatchet", "-o", "graph.json"]).arg(input));
    let reader = Exec::python("hatchet").arg(tests_dir().join("apps/hatchet_reader.py"));
    serde_json::from_str(&Tool::none().run(reader.arg(export.file("graph.json"))).stdout).unwrap()
}

#[test]
fn the_flat_csv_adds_up_a_name_over_places_and_ranks() {
    let text = export("csv", two_ranks().path()).stdout;
    let expected = [
        "name,kind,calls,seconds,self_seconds,percent,seconds_per_call,shortest_call_seconds,\
         longest_call_seconds,bytes,ranks,rank_min_seconds,rank_mean_seconds,rank_max_seconds,\
         slowest_rank,imbalance_percent,bytes_at_most,cycles,file,line,function",
        "all,section,2,30,30,75,15,15,15,,2,15,15,15,0,0,,0,,,",
        "step,region,4,16,6,40,4,2,6,,2,4,8,12,1,50,,14,,,",
        "axpy,for,10,10,10,25,1,0.5,1.5,,2,3,5,7,1,40,,14,,,",
        "copy,copy,2,2,2,5,1,0.5,1.5,10737418240,2,0.5,1,1.5,1,50,,0,,,",
        "wait,fence,2,1,1,2.5,0.5,0.25,0.75,,2,0.25,0.5,0.75,1,50,,0,,,",
    ];
    assert_eq!(text.lines().collect::<Vec<_>>(), expected);
}

#[test]
fn the_tree_csv_lists_each_place_after_its_parent() {
    let rows = rows("tree-csv", two_ranks().path());
    let places: Vec<_> =
        rows.iter().map(|row| format!("{} {}", row["path"], row["seconds"])).collect();
    assert_eq!(
        places,
        ["all 30", "step 16", "step/axpy 8", "step/copy 2", "step/wait 1", "axpy 2"]
    );
    assert_eq!((&rows[2]["parent_id"], rows[5]["parent_id"].as_str()), (&rows[1]["id"], "0"));
}

#[test]
fn no_label_becomes_a_formula_or_breaks_a_row() {
    let guarded = ODD_LABELS[..5].iter().map(|label| format!("'{label}"));
    let expected: Vec<_> =
        guarded.chain(ODD_LABELS[5..].iter().map(|&label| label.into())).collect();
    for (format, column) in [("csv", "name"), ("tree-csv", "name"), ("tree-csv", "path")] {
        let cells = rows(format, odd_labels().path()).into_iter().map(|row| row[column].clone());
        assert_eq!(cells.collect::<Vec<_>>(), expected);
    }
}

#[test]
fn folded_stacks_count_each_nanosecond_once() {
    let expected = "step 6000000000\nstep;axpy 8000000000\nstep;copy 2000000000\naxpy 2000000000\n";
    assert_eq!(export("folded", two_ranks().path()).stdout, expected);
}

#[test]
fn a_label_is_one_frame_of_a_folded_stack() {
    let text = export("folded", odd_labels().path()).stdout;
    let expected = ["a,\"b\"\\nc 4000000000", "x:=3 3000000000", "level_3 2000000000"];
    assert_eq!(text.lines().collect::<Vec<_>>()[5..8], expected);
}

#[test]
fn hatchet_reads_the_tree_with_its_metrics() {
    let read = read_by_hatchet(two_ranks().path());
    let axpy = json!({
        "name": "axpy", "type": "for", "time (inc)": 8.0, "time": 8.0, "calls": 8, "bytes": 0,
        "rank max (inc)": 6.0, "cycles (inc)": 14.0,
    });
    assert_eq!(read["rows"]["(program)/step/axpy"], axpy);
    assert_eq!(read["rows"]["(program)/step"]["time"], 6.0);
    assert_eq!(read["rows"].as_object().unwrap().len(), 5);
    assert_eq!(read["total_from_own_times"], 40.0);
}

#[test]
fn hatchet_gets_odd_labels_as_they_are() {
    let read = read_by_hatchet(odd_labels().path());
    for label in ODD_LABELS {
        assert_eq!(read["rows"][format!("(program)/{label}")]["name"], label);
    }
}

#[test]
fn hatchet_adds_a_real_application_up_to_its_run_time() {
    let run = Tool::new("space_time_stack").env("KP_OUTPUT_DIR", ".").run(Exec::dem(200, 5));
    let read = read_by_hatchet(run.dir());
    let seconds = run.json(".kprof")["process"]["seconds"].as_f64().unwrap();
    assert!((read["total_from_own_times"].as_f64().unwrap() / seconds - 1.0).abs() < 1e-6);
    assert!(read["tree"].as_str().unwrap().contains("ArborX::"));
}

#[test]
fn a_flat_file_gives_its_kernels_without_counting_their_regions_again() {
    let Some(file) = sample("kokkos-tools/dem-0.dat") else { return };
    let kernels: Vec<_> =
        rows("csv", &file).into_iter().filter(|row| row["kind"] != "region").collect();
    let sum = |column| kernels.iter().map(|row| row[column].parse::<f64>().unwrap()).sum::<f64>();
    assert_eq!(sum("calls"), 29_687.0);
    let text = export("folded", &file).stdout;
    let counts = text.lines().map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap());
    assert!((counts.sum::<f64>() * 1e-9 - sum("seconds")).abs() < 1e-6);
}

#[test]
fn caveats_go_to_standard_error() {
    let (folder, mut run) = (TempDir::new().unwrap(), MadeUp::rank(0, 1.0));
    run.0.process.ending = Ending::Partial;
    run.write(folder.path());
    let output = export("csv", folder.path());
    assert!(output.stderr.contains("PARTIAL") && output.stdout.lines().count() == 1, "{output}");
}
