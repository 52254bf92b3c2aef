//! A rocpd database. Its tables are as wide as those of schema 3, and its views look up as much,
//! which the benchmark needs.

use std::collections::BTreeSet;
use std::path::Path;

use rusqlite::{Connection, Result};

use super::{Dispatch, GpuTrace, Numbered, create_database};

/// Each process has its own set, and each of these also has an `id` and a `guid`.
const TABLES: [(&str, &str); 10] = [
    ("string", "string"),
    ("info_process", "pid, start, end, hostname DEFAULT 'node', command DEFAULT './app'"),
    ("info_thread", "tid"),
    ("info_agent", "absolute_index"),
    ("info_kernel_symbol", "display_name"),
    ("pmc_event", "event_id, value"),
    (
        "event",
        "category_id, stack_id, extdata, parent_stack_id DEFAULT 0, correlation_id DEFAULT 0, \
         call_stack DEFAULT '{}', line_info DEFAULT '{}'",
    ),
    ("region", "pid, tid, start, end, name_id, event_id, nid DEFAULT 1, extdata DEFAULT '{}'"),
    (
        "memory_copy",
        "pid, tid, start, end, name_id, event_id, stream_id, dst_agent_id, size, nid DEFAULT 1",
    ),
    (
        "kernel_dispatch",
        "pid, tid, start, end, kernel_id, event_id, stream_id, agent_id, dispatch_id, nid DEFAULT 1, \
         queue_id DEFAULT 1, private_segment_size DEFAULT 0, group_segment_size DEFAULT 0, \
         workgroup_size_x DEFAULT 64, workgroup_size_y DEFAULT 1, workgroup_size_z DEFAULT 1, \
         grid_size_x DEFAULT 1024, grid_size_y DEFAULT 1, grid_size_z DEFAULT 1, \
         region_name_id DEFAULT 1, extdata DEFAULT '{}'",
    ),
];

/// A view of `table`, with the columns that all three have, and then `columns`. Each of `lookups`
/// is an alias, its table and the column with its id.
fn view(name: &str, table: &str, columns: &str, lookups: &[(&str, &str, &str)]) -> String {
    let common =
        [("e", "event", "event_id"), ("p", "info_process", "pid"), ("t", "info_thread", "tid")];
    let join = |(alias, table, id): &(&str, &str, &str)| {
        format!(" JOIN rocpd_{table} {alias} ON {alias}.id = x.{id} AND {alias}.guid = x.guid")
    };
    let joins: String = common.iter().chain(lookups).map(join).collect();
    format!(
        "CREATE VIEW {name} AS SELECT x.guid, p.pid, t.tid, x.start, x.end, e.stack_id, \
         e.correlation_id AS corr_id, (SELECT string FROM rocpd_string c WHERE c.id = e.category_id \
         AND c.guid = e.guid) AS category, {columns} FROM rocpd_{table} x{joins};"
    )
}

fn views() -> String {
    let name = ("n", "string", "name_id");
    let kernel = [
        ("n", "info_kernel_symbol", "kernel_id"),
        ("a", "info_agent", "agent_id"),
        ("r", "string", "region_name_id"),
        ("q", "info_process", "pid"),
    ];
    let kernel_columns = "n.display_name AS name, x.stream_id, a.absolute_index AS agent_abs_index";
    let copy_columns = "n.string AS name, x.stream_id, x.size, 0 AS src_agent_abs_index, \
                        x.dst_agent_id AS dst_agent_abs_index";
    [
        view("regions", "region", "n.string AS name, e.extdata", &[name]),
        view("kernels", "kernel_dispatch", kernel_columns, &kernel),
        view("memory_copies", "memory_copy", copy_columns, &[name]),
        "CREATE VIEW processes AS SELECT * FROM rocpd_info_process;".into(),
    ]
    .concat()
}

impl GpuTrace {
    /// Writes the database of one process or, as `rocpd merge` does, of several. With
    /// `names_ranges` a range's name is its label, as in later versions.
    pub fn write_rocpd(processes: &[&GpuTrace], names_ranges: bool, path: &Path) {
        create_database(path, |database| {
            for trace in processes {
                trace.fill_rocpd(database, names_ranges)?;
            }
            for (table, _) in TABLES {
                let part = |trace: &&GpuTrace| format!("SELECT * FROM rocpd_{table}_{}", trace.pid);
                let parts = processes.iter().map(part).collect::<Vec<_>>().join(" UNION ALL ");
                database.execute_batch(&format!("CREATE VIEW rocpd_{table} AS {parts}"))?;
            }
            database.execute_batch(&views())
        });
    }

    fn fill_rocpd(&self, database: &Connection, names_ranges: bool) -> Result<()> {
        let pid = self.pid;
        for (table, columns) in TABLES {
            database.execute_batch(&format!(
                "CREATE TABLE rocpd_{table}_{pid} (id INTEGER PRIMARY KEY, \
                 guid TEXT DEFAULT '{pid:08x}-0000-7000-8000-000000000000', {columns})"
            ))?;
        }
        // The values are those of the table's first columns.
        let insert = |table: &str, count: usize| {
            let columns = TABLES.iter().find(|(name, _)| *name == table).expect("a table").1;
            let columns = columns.split(", ").take(count).collect::<Vec<_>>().join(",");
            let marks = vec!["?"; count].join(",");
            database
                .prepare(&format!("INSERT INTO rocpd_{table}_{pid} ({columns}) VALUES ({marks})"))
        };
        let (mut strings, mut symbols) = (Numbered::default(), Numbered::default());
        let (mut threads, mut agents, mut first) = (BTreeSet::new(), BTreeSet::new(), self.now);
        let (mut events, mut regions) = (insert("event", 3)?, insert("region", 6)?);
        for (is_marker, rows) in [(false, &self.calls), (true, &self.markers)] {
            for (call, end) in rows.iter().filter(|(call, end)| call.start < *end) {
                let (category, name, extdata) = match is_marker {
                    false => ("HIP_RUNTIME_API_EXT", &*call.label, "{}".into()),
                    true => (
                        "MARKER_CORE_RANGE_API",
                        if names_ranges { &call.label } else { "roctxThreadRangeA" },
                        serde_json::json!({ "message": call.label }).to_string(),
                    ),
                };
                let event = events.insert((strings.id(category), call.id as i64, extdata))?;
                let (start, end) = (call.start as i64, *end as i64);
                regions.execute((pid, call.thread, start, end, strings.id(name), event))?;
                threads.insert(call.thread);
                first = first.min(call.start);
            }
        }
        for (table, rows) in [("kernel_dispatch", &self.kernels), ("memory_copy", &self.copies)] {
            let mut insert = insert(table, 9)?;
            for Dispatch { name, id, thread, agent, stream, start, end, bytes } in rows {
                let event = events.insert((strings.id(table), *id as i64, "{}"))?;
                let name = if table == "memory_copy" { strings.id(name) } else { symbols.id(name) };
                let (start, end) = (*start as i64, *end as i64);
                insert.execute((
                    pid,
                    thread,
                    start,
                    end,
                    name,
                    event,
                    stream,
                    agent,
                    *bytes as i64,
                ))?;
                threads.insert(*thread);
                agents.insert(*agent);
            }
        }
        let values = |table: &str, columns: &str, values: &str| {
            format!("INSERT INTO rocpd_{table}_{pid} (id, {columns}) VALUES ({values})")
        };
        for (table, column, ids) in
            [("info_thread", "tid", threads), ("info_agent", "absolute_index", agents)]
        {
            ids.iter().try_for_each(|id| {
                database.execute(&values(table, column, "?1, ?1"), [id]).map(drop)
            })?;
        }
        let lifetime = (pid, first as i64, self.now as i64);
        database.execute(&values("info_process", "pid, start, end", "?1, ?1, ?2, ?3"), lifetime)?;
        strings.write(database, &values("string", "string", "?, ?"))?;
        symbols.write(database, &values("info_kernel_symbol", "display_name", "?, ?"))
    }
}
