//! What `nsys export --type sqlite` writes.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use hashbrown::HashMap;
use kp_profile::text::decode;
use kp_profile::{NameId, Process};

use super::row::Row;
use super::sqlite::{Database, Query};
use super::trace::{ON_DEVICE, ON_HOST, OTHER_COPY, Operation, TO_DEVICE, TO_HOST, Trace};
use crate::join::{Launch, Work};
use crate::runs::Lifetime;
use crate::{Imported, Profiler};

const PROFILER: Profiler = Profiler {
    tool: "nsys",
    for_dispatches: "run nsys profile with --trace=cuda,nvtx, on a GPU",
    for_ranges: "run nsys profile with --trace=cuda,nvtx and \
                 KOKKOS_TOOLS_LIBS=libkp_nvtx_connector.so",
    for_launches: "they may have been launched before the recording began",
};

const RANGES: &str = "NVTX_EVENTS";
/// The driver's calls are here too.
const CALLS: &str = "CUPTI_ACTIVITY_KIND_RUNTIME";
const KERNELS: &str = "CUPTI_ACTIVITY_KIND_KERNEL";
const COPIES: &str = "CUPTI_ACTIVITY_KIND_MEMCPY";
const MEMSETS: &str = "CUPTI_ACTIVITY_KIND_MEMSET";
/// Unless told to trace a graph's nodes, `nsys` has one row here for each launch, and no kernels.
const GRAPHS: &str = "CUPTI_ACTIVITY_KIND_GRAPH_TRACE";

/// The `eventType` of a pushed range and of a started one.
const RANGE_TYPES: [u64; 2] = [59, 60];
/// A global id has a thread in its lowest 24 bits, and a process in the next 24.
const ID_BITS: u32 = 24;

pub fn wrote(database: &Database) -> Result<bool> {
    database.has("StringIds")
}

pub fn read(database: &Database) -> Result<Vec<Imported>> {
    database.expect(&[RANGES, CALLS, KERNELS, COPIES, MEMSETS, GRAPHS])?;
    let mut reader = Reader { database, traces: BTreeMap::new() };
    reader.ranges()?;
    reader.calls()?;
    reader.traces.values_mut().try_for_each(|(trace, _)| trace.close())?;
    reader.kernels()?;
    reader.copies()?;
    for (table, work, name) in
        [(MEMSETS, Work::Memset, "(memset)"), (GRAPHS, Work::Graph, "(CUDA graph)")]
    {
        reader.operations(table, &[], &[], |_, _| Ok((work, Name::Text(name.as_bytes()), 0)))?;
    }
    reader.finish()
}

struct Reader<'a> {
    database: &'a Database<'a>,
    /// By global id, each with the names that it has looked up in `StringIds`.
    traces: BTreeMap<u64, (Trace, HashMap<u64, NameId>)>,
}

enum Name<'a> {
    Text(&'a [u8]),
    Id(u64),
}

/// `StringIds` also holds all that the program printed, so it is not read whole.
fn intern(
    name: Name,
    (trace, known): &mut (Trace, HashMap<u64, NameId>),
    database: &Database,
) -> Result<NameId> {
    let id = match name {
        Name::Text(text) => return Ok(trace.places.name(text)),
        Name::Id(id) => id,
    };
    if let Some(&name) = known.get(&id) {
        return Ok(name);
    }
    let text = database.text("SELECT value FROM StringIds WHERE id = ?", [id.cast_signed()])?;
    let text = text.with_context(|| format!("its name, number {id}, is not in StringIds"))?;
    Ok(*known.entry(id).or_insert(trace.places.name(&text)))
}

fn process_and_thread(row: &Row, column: usize) -> Result<(u64, u64)> {
    let id = row.optional_id(column)?.unwrap_or(0);
    Ok((id >> ID_BITS, id % (1 << ID_BITS)))
}

/// `kind` is a `copyKind`. CUDA arrays count as device memory.
fn copy_name(kind: u64) -> &'static str {
    match kind {
        1 | 3 => TO_DEVICE,
        2 | 4 => TO_HOST,
        5..=8 => ON_DEVICE,
        9 => ON_HOST,
        10 => "memcpy (Device->Peer)",
        11 => "page migration (Host->Device)",
        12 => "page migration (Device->Host)",
        13 => "page migration (Device->Peer)",
        _ => OTHER_COPY,
    }
}

impl Reader<'_> {
    /// Those of all domains, as a library's ranges nest in the program's.
    fn ranges(&mut self) -> Result<()> {
        let required = &["start", "end", "eventType", "globalTid", "text"];
        self.database.rows(Query { table: RANGES, required, optional: &["textId"] }, |row| {
            if RANGE_TYPES.contains(&row.id(2)?) {
                let (process, thread) = process_and_thread(row, 3)?;
                let process = self.traces.entry(process).or_default();
                let name = row.optional_id(5)?.map_or(Name::Text(row.text(4)?), Name::Id);
                let name = intern(name, process, self.database)?;
                process.0.timeline.add_range(name, None, thread, row.open_interval(0)?);
            }
            Ok(())
        })
    }

    fn calls(&mut self) -> Result<()> {
        let required = &["start", "end", "globalTid", "correlationId"];
        self.database.rows(Query { table: CALLS, required, optional: &[] }, |row| {
            if let Some(correlation) = row.optional_id(3)? {
                let (process, thread) = process_and_thread(row, 2)?;
                let (trace, _) = self.traces.entry(process).or_default();
                trace.timeline.add_call(correlation, thread, row.interval(0)?);
            }
            Ok(())
        })
    }

    fn kernels(&mut self) -> Result<()> {
        self.operations(KERNELS, &["demangledName"], &["graphNodeId"], |row, own| {
            let in_graph = row.optional_id(own + 1)?.is_some_and(|node| node != 0);
            Ok((if in_graph { Work::Graph } else { Work::Kernel }, Name::Id(row.id(own)?), 0))
        })
    }

    fn copies(&mut self) -> Result<()> {
        self.operations(COPIES, &["copyKind", "bytes"], &[], |row, own| {
            Ok((Work::Copy, Name::Text(copy_name(row.id(own)?).as_bytes()), row.size(own + 1)?))
        })
    }

    /// `describe` gives the work, the name and the bytes, and is told where the table's own columns
    /// begin.
    fn operations(
        &mut self,
        table: &str,
        required: &[&str],
        optional: &[&str],
        describe: impl Fn(&Row, usize) -> Result<(Work, Name<'static>, u64)>,
    ) -> Result<()> {
        let common = ["start", "end", "globalPid", "correlationId", "deviceId", "streamId"];
        let required = &[&common, required].concat();
        self.database.rows(Query { table, required, optional }, |row| {
            let process = self.traces.entry(process_and_thread(row, 2)?.0).or_default();
            let (work, name, bytes) = describe(row, common.len())?;
            let name = intern(name, process, self.database)?;
            // The driver moves pages of managed memory with no call of the program's.
            let launch = match row.optional_id(3)? {
                None | Some(0) => Launch::Outside,
                Some(correlation) => process.0.timeline.launch(correlation, None),
            };
            let (gpu, stream, interval) = (row.id(4)?, row.id(5)?, row.interval(0)?);
            process.0.add(Operation { work, name, launch, gpu, stream, interval, bytes }, "GPU");
            Ok(())
        })
    }

    fn finish(self) -> Result<Vec<Imported>> {
        let (mut began, mut host, mut programs) = (None, String::new(), HashMap::new());
        let about = |table, optional| Query { table, required: &[], optional };
        self.database.rows(about("TARGET_INFO_SESSION_START_TIME", &["utcEpochNs"]), |row| {
            began = row.optional_id(0)?;
            Ok(())
        })?;
        self.database.rows(about("TARGET_INFO_SYSTEM_ENV", &["name", "value"]), |row| {
            if row.text(0)? == b"Hostname" {
                host = decode(row.text(1)?).into();
            }
            Ok(())
        })?;
        self.database.rows(about("PROCESSES", &["globalPid", "name"]), |row| {
            programs.insert(process_and_thread(row, 0)?.0, decode(row.text(1)?).into_owned());
            Ok(())
        })?;

        // One recording is one run, so its processes share a lifetime.
        let last = self.traces.values().map(|(trace, _)| trace.span().1).max().unwrap_or(0);
        let lifetime = began.map(|start| Lifetime {
            clock: None,
            start,
            end: start.saturating_add_signed(last),
        });
        let finish = |(id, (trace, _)): (u64, (Trace, _))| {
            let (pid, began) = ((id % (1 << ID_BITS)) as u32, began.unwrap_or(0));
            let started = began.saturating_add_signed(trace.span().0);
            let process = Process {
                id: format!("{host}-{pid}-{started}"),
                host: host.clone(),
                pid,
                command: programs.remove(&id).into_iter().collect(),
                started_unix_seconds: if began > 0 { started as f64 * 1e-9 } else { 0.0 },
                ..Process::default()
            };
            trace.finish(&PROFILER, process, lifetime.clone())
        };
        Ok(self.traces.into_iter().filter_map(finish).collect())
    }
}
