//! `kp export`.

use std::collections::BTreeMap;
use std::path::Path;

use kp_profile::{Ending, Kind, NodeId};
use kp_tests::{Exec, MadeUp, Output, Script, Tool, View, sample, tests_dir};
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
         slowest_rank,imbalance_percent,bytes_at_most,cycles,median_call_seconds,p99_call_seconds,file,line,function",
        "all,section,2,30,30,75,15,15,15,,2,15,15,15,0,0,,0,,,,,",
        "step,region,4,16,6,40,4,2,6,,2,4,8,12,1,50,,14,,,,,",
        "axpy,for,10,10,10,25,1,0.5,1.5,,2,3,5,7,1,40,,14,,,,,",
        "copy,copy,2,2,2,5,1,0.5,1.5,10737418240,2,0.5,1,1.5,1,50,,0,,,,,",
        "wait,fence,2,1,1,2.5,0.5,0.25,0.75,,2,0.25,0.5,0.75,1,50,,0,,,,,",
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

fn try_table(options: &str, inputs: &[&Path]) -> Output {
    Tool::none().try_run(Exec::kp(["export", "--table"]).args(options.split(' ')).args(inputs))
}

/// These columns of each row, joined by blanks.
fn table(options: &str, inputs: &[&Path], columns: &str) -> Vec<String> {
    let text = try_table(options, inputs).assert_ok().stdout;
    let cells = |row: Row| columns.split(' ').map(|it| &*row[it]).collect::<Vec<_>>().join(" ");
    csv::Reader::from_reader(text.as_bytes()).deserialize().map(|row| cells(row.unwrap())).collect()
}

/// A run of one kernel, which starts after that of [`two_ranks`].
fn later_run(id: &str, change: impl Fn(&mut MadeUp)) -> TempDir {
    let (folder, mut run) = (TempDir::new().unwrap(), MadeUp::rank(0, 2.0));
    let process = &mut run.0.process;
    (process.id, process.run_id) = (format!("later-{id}"), Some(id.into()));
    (process.command, process.started_unix_seconds) = (vec!["./other".into()], 100.0);
    let axpy = run.add(NodeId::ROOT, Kind::For, "axpy", 1, 1.0);
    run.0.tree.add_to_counter("joules", axpy, 3.0);
    change(&mut run);
    run.write(folder.path());
    folder
}

#[test]
fn a_table_has_the_rows_of_each_run_under_its_id_and_the_counters_of_all() {
    let (first, second) = (two_ranks(), later_run("second", |_| ()));
    let inputs = [first.path(), second.path()];
    let rows = table("time", &inputs, "run name seconds cycles joules");
    assert_eq!([&rows[2], &rows[5]], ["made-up axpy 10 14 ", "second axpy 1  3"]);
    assert_eq!(table("time --run latest", &inputs, "run name"), ["second axpy"]);
    assert_eq!(table("time --run all", &inputs, "run name seconds")[2], "all axpy 11");
}

#[test]
fn two_programs_under_one_id_keep_their_rows_apart() {
    let (first, second) = (two_ranks(), later_run("made-up", |_| ()));
    let rows = table("ranks", &[first.path(), second.path()], "run rank command");
    assert_eq!(rows, ["made-up 0 ./app", "made-up 1 ./app", "made-up#2 0 ./other"]);
}

#[test]
fn a_run_that_lacks_the_table_is_named_and_left_out() {
    let (timed, untimed) = (two_ranks(), later_run("bare", |run| run.0.process.untimed = true));
    let output = try_table("time", &[timed.path(), untimed.path()]).assert_ok();
    assert!(output.stderr.contains("run bare: left out, as this profile has no times"), "{output}");
    assert_eq!(output.stdout.lines().count(), 6);
    let none = try_table("host", &[timed.path(), untimed.path()]);
    assert!(none.status.code() == Some(2) && none.stdout.is_empty(), "{none}");
}

#[test]
fn each_rank_has_its_own_totals_and_rows() {
    let run = two_ranks();
    let columns = "rank seconds kernel_calls kernel_seconds copy_seconds mpi_seconds ending";
    let expected = ["0 20 5 3 0.5  finalized", "1 20 5 7 1.5  finalized"];
    assert_eq!(table("ranks", &[run.path()], columns), expected);
    let mut rows = table("tree --by-rank", &[run.path()], "path rank seconds");
    rows.retain(|row| row.starts_with("step/axpy"));
    assert_eq!(rows, ["step/axpy 0 2", "step/axpy 1 6"]);
}

#[test]
fn the_memory_table_tells_what_each_label_held_at_the_peak_and_at_the_end() {
    let [kept, big, small] = [("kept", 64, 100), ("big", 4096, 1000), ("small", 8192, 10)]
        .map(|(label, address, bytes)| View::new("Cuda", label, address, bytes));
    let script = Script::new().allocate(&kept).region("step", |s| {
        s.repeat(2, |s| s.allocate(&big).deallocate(&big)).allocate(&small).deallocate(&small)
    });
    let run = Tool::new("space_time_stack").env("KP_OUTPUT_DIR", ".").run(script);
    let columns = "space path name allocations allocated_bytes live_bytes bytes_at_peak peak_bytes";
    let expected = [
        "Cuda step big 2 2000 0 1000 1100",
        "Cuda  kept 1 100 100 100 1100",
        "Cuda step small 1 10 0 0 1100",
    ];
    assert_eq!(table("memory", &[run.dir()], columns), expected);
}

#[test]
fn json_has_each_label_as_it_is_and_the_type_of_each_column() {
    let table: Value = serde_json::from_str(&export("json", odd_labels().path()).stdout).unwrap();
    let names: Vec<_> = table["rows"].as_array().unwrap().iter().map(|row| &row[1]).collect();
    assert_eq!(names, ODD_LABELS);
    assert_eq!(table["columns"][1], json!({"name": "name", "type": "string"}));
    assert_eq!(table["columns"][3], json!({"name": "calls", "type": "integer"}));
}

#[test]
fn the_files_of_kokkos_tools_are_ranks_too() {
    let Some(file) = sample("kokkos-tools/dem-0.dat") else { return };
    let rows = table("ranks", &[&file], "run rank kernel_calls copy_seconds");
    assert_eq!(rows, [format!("{} 0 29687 ", file.display())]);
}
