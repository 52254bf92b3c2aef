//! A trace as Perfetto's trace processor reads it.

use std::collections::BTreeMap;
use std::path::Path;

use kp_tests::{Exec, Output, Tool, component, tests_dir};
use serde_json::Value;

pub const BOTH: &str = "perfetto_connector;chrome_tracing";
pub const ENDINGS: [&str; 2] = [".pftrace", ".trace.json"];

const PROBLEMS: &str = "select name, value from stats where value > 0 and \
    (severity != 'info' or name = 'tokenizer_skipped_packets' or name like 'misplaced%')";
const SLICES: &str = "select process.name, coalesce(thread.name, track.name), category, \
    slice.name, depth, ts, dur, \
    (select group_concat(substr(key, instr(key, '.') + 1) || '=' || display_value, ' ') \
     from (select * from args where arg_set_id = slice.arg_set_id order by key)) \
    from slice join track on track.id = track_id \
    left join thread_track on thread_track.id = track_id left join thread using (utid) \
    left join process_track on process_track.id = track_id \
    join process on process.upid = coalesce(thread.upid, process_track.upid) order by ts, depth";
const COUNTERS: &str = "select name, cast(value as int) from counter \
    join process_counter_track track on track.id = track_id order by ts";
const ARROWS: &str = "select slice_out.ts, slice_in.ts, slice_in.name from flow \
    join slice slice_out on slice_out.id = flow.slice_out \
    join slice slice_in on slice_in.id = flow.slice_in order by slice_out.ts";

#[derive(Debug)]
pub struct Slice {
    pub process: String,
    pub track: String,
    pub category: String,
    pub name: String,
    pub depth: usize,
    pub ns: i64,
    /// -1 if it never ended.
    pub duration: i64,
    pub args: String,
}

impl Slice {
    pub fn end(&self) -> i64 {
        self.ns + self.duration
    }

    pub fn holds(&self, inner: &Slice) -> bool {
        self.ns < inner.ns && inner.end() < self.end()
    }
}

pub struct Trace {
    /// In the order of time.
    pub slices: Vec<Slice>,
    pub counters: BTreeMap<String, Vec<i64>>,
    /// The time at each end, and the name of the slice that it points to.
    pub arrows: Vec<(i64, i64, String)>,
}

impl Trace {
    /// Fails the test if the reader has any complaint.
    pub fn load(path: &Path) -> Trace {
        let node = Exec::new("node").arg(tests_dir().join("readers/trace_processor.mjs"));
        let node = node.arg(component("perfetto").join("engine")).arg(path);
        let output = Tool::none().run(node.args([PROBLEMS, SLICES, ARROWS, COUNTERS]));
        let mut tables = output
            .stdout
            .lines()
            .map(|line| serde_json::from_str::<Vec<Vec<Value>>>(line).unwrap());
        let mut table = || tables.next().unwrap();
        assert_eq!(table(), Vec::<Vec<Value>>::new(), "in {}", path.display());
        let text = |cell: &Value| cell.as_str().unwrap_or_default().to_owned();
        let number = |cell: &Value| cell.as_i64().unwrap();
        let slice = |row: &Vec<Value>| Slice {
            process: text(&row[0]),
            track: text(&row[1]),
            category: text(&row[2]),
            name: text(&row[3]),
            depth: number(&row[4]) as usize,
            ns: number(&row[5]),
            duration: number(&row[6]),
            args: text(&row[7]),
        };
        let slices = table().iter().map(slice).collect();
        let arrow = |row: &Vec<Value>| (number(&row[0]), number(&row[1]), text(&row[2]));
        let arrows = table().iter().map(arrow).collect();
        let mut trace = Trace { slices, arrows, counters: [].into() };
        for row in table() {
            // For JSON, the reader adds the name of the value to that of the counter.
            let name = text(&row[0]).trim_end_matches(" bytes").to_owned();
            trace.counters.entry(name).or_default().push(number(&row[1]));
        }
        trace
    }

    /// Both files of a run under [`BOTH`].
    pub fn both(output: &Output) -> [Trace; 2] {
        ENDINGS.map(|ending| Trace::load(&output.file(ending)))
    }

    pub fn named(&self, name: &str) -> Vec<&Slice> {
        self.slices.iter().filter(|slice| slice.name == name).collect()
    }

    #[track_caller]
    pub fn only(&self, name: &str) -> &Slice {
        let found = self.named(name);
        assert_eq!(found.len(), 1, "{name}: {found:?}");
        found[0]
    }

    /// A track's slices as `category name`, with a dot for each level of nesting.
    pub fn outline(&self, track: &str) -> Vec<String> {
        let line =
            |slice: &Slice| format!("{}{} {}", ".".repeat(slice.depth), slice.category, slice.name);
        self.slices.iter().filter(|slice| slice.track == track).map(line).collect()
    }

    pub fn count_by<K: Ord>(&self, key: impl Fn(&Slice) -> Option<K>) -> BTreeMap<K, usize> {
        let mut counts = BTreeMap::new();
        self.slices.iter().filter_map(key).for_each(|key| *counts.entry(key).or_default() += 1);
        counts
    }
}
