//! Profiles that released versions wrote, in `tests/released/`, still open whole.

use std::fs;
use std::path::PathBuf;

use kp_formats::kprof;
use kp_profile::memory::{Amount, Peak, Site};
use kp_profile::{Node, NodeId, Profile};
use kp_tests::{Exec, Tool, tests_dir};
use serde_json::{Value, json};

fn folder(name: &str) -> PathBuf {
    tests_dir().join("released/format-1").join(name)
}

fn files() -> Vec<PathBuf> {
    let entries = |dir: PathBuf| fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    let files: Vec<_> = entries(folder("")).flat_map(entries).collect();
    assert_eq!(files.len(), 7);
    files
}

/// Spells format 1 out field by field, so that it does not follow a change in how the model is serialized.
fn as_format_1(Profile { process, names, tree, memory, .. }: &Profile) -> Value {
    let row = |Node { parent, kind, name, stats: it, .. }: &Node| {
        let (kind, squared) = (kind.as_str(), it.seconds_squared);
        let (min, max) = (it.min_seconds, it.max_seconds);
        json!([parent.0, kind, name.0, it.calls, it.seconds, squared, min, max, it.bytes])
    };
    let ids = || [NodeId::ROOT].into_iter().chain(tree.iter().map(|(id, _)| id));
    let mut table = json!({ "nodes": Value::from_iter(ids().map(|id| row(&tree[id]))) });
    for counter in tree.counter_names() {
        table["counters"][counter] = ids().map(|id| tree.counter(counter, id)).collect();
    }
    let amount = |it: Amount| json!({ "count": it.count, "bytes": it.bytes });
    let site = |it: &Site| {
        json!({
            "space": it.space.0, "node": it.node.0, "name": it.name.0,
            "allocated": amount(it.allocated), "live": amount(it.live),
            "space_peak_bytes": it.space_peak_bytes,
        })
    };
    let peak = |it: &Peak| {
        let holders = it.holders.iter().map(|&(site, held)| json!([site, amount(held)]));
        json!({ "name": it.name, "bytes": it.bytes, "holders": Value::from_iter(holders) })
    };
    let open = process.open.iter().map(|it| {
        json!({
            "thread": it.thread, "kind": it.kind.as_str(), "name": it.name, "seconds": it.seconds,
        })
    });
    let process = json!({
        "id": process.id, "run_id": process.run_id, "tool": process.tool,
        "host": process.host, "pid": process.pid, "rank": process.rank, "ranks": process.ranks,
        "command": process.command, "metadata": process.metadata,
        "started_unix_seconds": process.started_unix_seconds, "seconds": process.seconds,
        "high_water_kb": process.high_water_kb,
        "ending": format!("{:?}", process.ending).to_lowercase(),
        "fences": process.fences, "missed_fences": process.missed_fences,
        "sampled_percent": process.sampled_percent,
        "filtered": process.filtered, "untimed": process.untimed, "open": Value::from_iter(open),
    });
    let memory = json!({
        "sites": Value::from_iter(memory.sites.iter().map(site)),
        "spaces": Value::from_iter(memory.spaces.iter().map(peak)),
        "families": Value::from_iter(memory.families.iter().map(peak)),
    });
    let names = Value::from_iter(names.iter());
    json!({ "kprof": 1, "process": process, "names": names, "tree": table, "memory": memory })
}

/// serde_json may read the last digit of a float wrong.
fn assert_same(found: &Value, raw: &Value, at: &str) {
    match (found, raw) {
        (Value::Object(found), Value::Object(raw)) => {
            assert_eq!(found.len(), raw.len(), "{at}: {found:?}");
            raw.iter().for_each(|(key, raw)| assert_same(&found[key], raw, &format!("{at}.{key}")));
        }
        (Value::Array(found), Value::Array(raw)) => {
            assert_eq!(found.len(), raw.len(), "{at}");
            (0..raw.len()).for_each(|i| assert_same(&found[i], &raw[i], &format!("{at}[{i}]")));
        }
        _ if found.is_f64() && raw.is_f64() => {
            let [found, raw] = [found, raw].map(|it| it.as_f64().unwrap());
            assert!((found - raw).abs() <= raw.abs() * 1e-15, "{at}: {found} for {raw}");
        }
        _ => assert_eq!(found, raw, "{at}"),
    }
}

fn assert_each_survives(load: impl Fn(&[u8]) -> Profile) {
    for file in files() {
        let bytes = fs::read(&file).unwrap();
        let raw = serde_json::from_slice(&bytes).unwrap();
        assert_same(&as_format_1(&load(&bytes)), &raw, &file.display().to_string());
    }
}

#[test]
fn every_field_of_a_format_1_profile_is_read() {
    assert_each_survives(|bytes| kprof::read(bytes).unwrap());
}

#[test]
fn a_format_1_profile_that_is_written_again_loses_nothing() {
    assert_each_survives(|bytes| {
        let mut written = Vec::new();
        kprof::write(&mut written, &kprof::read(bytes).unwrap()).unwrap();
        kprof::read(&written).unwrap()
    });
}

#[test]
fn kp_report_shows_the_figures_of_each_format_1_run() {
    for (name, figures) in [
        ("stack", &["73.0 us", "App::Tagged", "\"b\"=\"a\"", "wait", "78.1 KiB"][..]),
        ("sampled-timer", &["20.4 ms", "10%"]),
        ("ranks", &["3 ranks", "400 ms", "only on 1"]),
        ("counters", &["perf::PAGE-FAULTS", "7.30 k"]),
        ("killed", &["PARTIAL", "\"stuck\"", "CudaUVM", "1.00 MiB"]),
    ] {
        let output = Tool::none().run(Exec::kp(["report", "--view", "all"]).arg(folder(name)));
        for figure in figures {
            assert!(output.stdout.contains(figure), "{name}: {figure}\n{output}");
        }
    }
}

#[test]
fn kp_export_gives_the_calls_and_times_of_each_format_1_run() {
    for (name, label, calls, seconds) in [
        ("stack", "solve", "3", 0.000_014_048_33),
        ("sampled-timer", "axpy", "1000", 0.020_363_57),
        ("ranks", "common", "3", 0.420_349_9),
        ("counters", "steady", "200", 0.018_396_85),
        ("killed", "stuck", "1", 1.999_085),
    ] {
        let output = Tool::none().run(Exec::kp(["export"]).arg(folder(name)));
        let mut table = csv::Reader::from_reader(output.stdout.as_bytes());
        let heading = table.headers().unwrap().clone();
        let column = |name| heading.iter().position(|it| it == name).unwrap();
        let row = table.records().flatten().find(|row| &row[column("name")] == label).unwrap();
        assert_eq!(&row[column("calls")], calls, "{output}");
        let found: f64 = row[column("seconds")].parse().unwrap();
        assert!((found / seconds - 1.0).abs() < 1e-6, "{output}");
    }
}
