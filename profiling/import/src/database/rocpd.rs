//! The rocpd database of rocprofv3. The layout of its tables varies, so we read its views.
//!
//! Each process has a set of tables whose names end in its UUID. In the views, `stack_id` is what
//! the CSV files call the correlation id.

use anyhow::{Context, Result, anyhow, ensure};
use hashbrown::HashMap;
use kp_profile::text::{decode, quoted};
use kp_profile::{NameId, Process};

use super::row::Row;
use super::sqlite::{Database, Query, identifier};
use super::trace::{ON_DEVICE, ON_HOST, OTHER_COPY, Operation, TO_DEVICE, TO_HOST, Trace};
use crate::Imported;
use crate::join::Work;
use crate::rocprof::{Event, PROFILER};
use crate::runs::Lifetime;

const KERNEL_TABLE: &str = "rocpd_kernel_dispatch";
const VIEWS: [&str; 4] = ["processes", "regions", "kernels", "memory_copies"];

pub fn is(database: &Database) -> Result<bool> {
    database.has(KERNEL_TABLE)
}

pub fn read(database: &Database) -> Result<Vec<Imported>> {
    for view in VIEWS {
        ensure!(database.has(view)?, "a rocpd database, but it lacks the view {view}");
    }
    database.expect(&["rocpd_region", KERNEL_TABLE, "rocpd_memory_copy"])?;
    let tables = database.tables()?;
    let uuids: Vec<_> = tables.iter().filter_map(|name| name.strip_prefix(KERNEL_TABLE)).collect();
    if uuids.len() < 2 {
        return Ok(read_process(database)?.into_iter().collect());
    }
    // The views of a merged database join unions of all processes' tables, in a time that grows
    // with the square of their number. Copies of them can be pointed at one process at a time.
    VIEWS.into_iter().try_for_each(|view| database.copy_view(view))?;
    let mut processes = Vec::new();
    for uuid in uuids {
        for table in &tables {
            if let Some(union) = table.strip_suffix(uuid) {
                database.shadow(union, &format!("SELECT * FROM main.{}", identifier(table)))?;
            }
        }
        processes.extend(read_process(database)?);
    }
    processes.sort_by(|a, b| {
        let (a, b) = (&a.profile.process, &b.profile.process);
        natord::compare(&a.host, &b.host).then(a.pid.cmp(&b.pid))
    });
    Ok(processes)
}

fn read_process(database: &Database) -> Result<Option<Imported>> {
    let mut trace = Trace::default();
    read_regions(database, &mut trace)?;
    trace.close()?;
    read_kernels(database, &mut trace)?;
    read_copies(database, &mut trace)?;
    let (process, lifetime) = read_identity(database)?;
    let Some(mut imported) = trace.finish(&PROFILER, process, lifetime) else { return Ok(None) };
    imported.tally.has_unread_counters = database.has("rocpd_pmc_event")?
        && database.number("SELECT 1 FROM rocpd_pmc_event", [])?.is_some();
    Ok(Some(imported))
}

fn read_regions(database: &Database, trace: &mut Trace) -> Result<()> {
    let mut labels = HashMap::<Vec<u8>, NameId>::new();
    let required = &["start", "end", "tid", "stack_id", "category", "name", "extdata"];
    database.rows(Query { table: "regions", required, optional: &[] }, |row| {
        let ((start, end), thread, id) = (row.interval(0)?, row.id(2)?, row.id(3)?);
        match Event::of(row.text(4)?) {
            Event::Call => trace.timeline.add_call(id, thread, (start, end)),
            Event::Range => {
                let (name, extdata) = (row.text(5)?, row.text(6)?);
                // Early versions name a range after the ROCTX function.
                let label = if !name.starts_with(b"roctx") {
                    trace.places.name(name)
                } else if let Some(&label) = labels.get(extdata) {
                    label
                } else {
                    let label = trace.places.name(&message_in(extdata, database)?);
                    *labels.entry_ref(extdata).or_insert(label)
                };
                trace.timeline.add_range(label, Some(id), thread, (start, Some(end)));
            }
            Event::Other => {}
        }
        Ok(())
    })
}

fn message_in(extdata: &[u8], database: &Database) -> Result<Vec<u8>> {
    let sql = "SELECT CAST(json_extract(CAST(? AS TEXT), '$.message') AS TEXT)";
    let message = database.text(sql, [extdata]).map(Option::unwrap_or_default);
    message.map_err(|_| anyhow!("extdata is {}, not JSON", quoted(&decode(extdata))))
}

const OPERATION: [&str; 6] = ["start", "end", "tid", "stack_id", "stream_id", "name"];
const NAME: usize = 5;
/// Where a view's own columns begin.
const OWN: usize = OPERATION.len();

/// `agent` is the column with the GPU.
fn add(
    trace: &mut Trace,
    row: &Row,
    work: Work,
    name: &[u8],
    agent: usize,
    bytes: u64,
) -> Result<()> {
    let operation = Operation {
        work,
        name: trace.places.name(name),
        launch: trace.timeline.launch(row.id(3)?, row.optional_id(2)?),
        gpu: row.optional_id(agent)?.unwrap_or(0),
        stream: row.optional_id(4)?.unwrap_or(0),
        interval: row.interval(0)?,
        bytes,
    };
    trace.add(operation, "Agent");
    Ok(())
}

fn read_kernels(database: &Database, trace: &mut Trace) -> Result<()> {
    let query = Query { table: "kernels", required: &OPERATION, optional: &["agent_abs_index"] };
    database.rows(query, |row| add(trace, row, Work::Kernel, row.text(NAME)?, OWN, 0))
}

fn read_copies(database: &Database, trace: &mut Trace) -> Result<()> {
    let required = &[&OPERATION[..], &["size"]].concat();
    let optional = &["src_agent_abs_index", "dst_agent_abs_index"];
    let (size, source, destination) = (OWN, OWN + 1, OWN + 2);
    database.rows(Query { table: "memory_copies", required, optional }, |row| {
        let (name, gpu) = match row.text(NAME)? {
            b"MEMORY_COPY_HOST_TO_DEVICE" => (TO_DEVICE, destination),
            b"MEMORY_COPY_DEVICE_TO_HOST" => (TO_HOST, source),
            b"MEMORY_COPY_DEVICE_TO_DEVICE" => (ON_DEVICE, source),
            b"MEMORY_COPY_HOST_TO_HOST" => (ON_HOST, source),
            _ => (OTHER_COPY, source),
        };
        add(trace, row, Work::Copy, name.as_bytes(), gpu, row.size(size)?)
    })
}

fn read_identity(database: &Database) -> Result<(Process, Option<Lifetime>)> {
    let mut identity = None;
    let (required, optional) = (&["guid", "pid"], &["hostname", "command", "start", "end"]);
    database.rows(Query { table: "processes", required, optional }, |row| {
        // Correlation ids repeat between processes, so the rows of two must never be joined.
        ensure!(identity.is_none(), "a second process in one set of tables");
        let text = |column| row.text(column).map(|text| decode(text).into_owned());
        let process = Process {
            id: text(0)?,
            pid: row.id(1)? as u32,
            host: text(2)?,
            command: Some(text(3)?).filter(|line| !line.is_empty()).into_iter().collect(),
            ..Process::default()
        };
        let (clock, times) =
            (Some(process.host.clone()), row.optional_id(4)?.zip(row.optional_id(5)?));
        let times = times.filter(|(start, end)| start < end);
        identity = Some((process, times.map(|(start, end)| Lifetime { clock, start, end })));
        Ok(())
    })?;
    identity.context("it has no process; rocprofv3 may not have finished writing it")
}
