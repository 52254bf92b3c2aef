//! The rocpd database of rocprofv3. Its tables' names and layouts vary, so we read its views.
//!
//! There, `stack_id` is what the CSV files call the correlation id, and `guid` names the process.

use anyhow::{Result, anyhow, ensure};
use hashbrown::HashMap;
use kp_profile::text::{decode, quoted};
use kp_profile::{NameId, Process};

use super::row::Row;
use super::sqlite::{Database, Query};
use super::trace::{ON_DEVICE, ON_HOST, OTHER_COPY, Operation, TO_DEVICE, TO_HOST, Trace};
use crate::Imported;
use crate::join::Work;
use crate::rocprof::{Event, PROFILER};
use crate::runs::Lifetime;

pub fn is(database: &Database) -> Result<bool> {
    database.has("rocpd_kernel_dispatch")
}

pub fn read(database: &Database) -> Result<Vec<Imported>> {
    for view in ["processes", "regions", "kernels"] {
        ensure!(database.has(view)?, "a rocpd database, but it lacks the view {view}");
    }
    database.expect(&["rocpd_region", "rocpd_kernel_dispatch", "rocpd_memory_copy"])?;
    let mut reader = Reader { database, processes: HashMap::new() };
    reader.regions()?;
    reader.processes.values_mut().try_for_each(|process| process.trace.close())?;
    reader.kernels()?;
    reader.copies()?;
    reader.finish()
}

struct Reader<'a> {
    database: &'a Database<'a>,
    /// By `guid`. Only a merged database has several.
    processes: HashMap<Vec<u8>, Rows>,
}

#[derive(Default)]
struct Rows {
    trace: Trace,
    /// By `extdata`.
    labels: HashMap<Vec<u8>, NameId>,
}

impl Rows {
    /// Early versions name a range after the ROCTX function, and keep its label in `extdata`.
    fn label(&mut self, name: &[u8], extdata: &[u8], database: &Database) -> Result<NameId> {
        if !name.starts_with(b"roctx") {
            return Ok(self.trace.places.name(name));
        } else if let Some(&label) = self.labels.get(extdata) {
            return Ok(label);
        }
        let sql = "SELECT CAST(json_extract(CAST(? AS TEXT), '$.message') AS TEXT)";
        let label = database.text(sql, [extdata]);
        let label =
            label.map_err(|_| anyhow!("extdata is {}, not JSON", quoted(&decode(extdata))))?;
        let label = self.trace.places.name(&label.unwrap_or_default());
        Ok(*self.labels.entry_ref(extdata).or_insert(label))
    }

    /// The row begins with [`COMMON`], and then the stream.
    fn add(&mut self, row: &Row, work: Work, name: &[u8], gpu: usize, bytes: u64) -> Result<()> {
        let operation = Operation {
            work,
            name: self.trace.places.name(name),
            launch: self.trace.timeline.launch(row.id(4)?, row.optional_id(3)?),
            gpu: row.optional_id(gpu)?.unwrap_or(0),
            stream: row.optional_id(6)?.unwrap_or(0),
            interval: row.interval(0)?,
            bytes,
        };
        self.trace.add(operation, "Agent");
        Ok(())
    }
}

const COMMON: [&str; 6] = ["start", "end", "guid", "tid", "stack_id", "name"];

impl Reader<'_> {
    fn rows(
        &mut self,
        table: &str,
        required: &[&str],
        optional: &[&str],
        visit: impl Fn(&mut Rows, &Row) -> Result<()>,
    ) -> Result<()> {
        let required = &[&COMMON, required].concat();
        self.database.rows(Query { table, required, optional }, |row| {
            visit(self.processes.entry_ref(row.text(2)?).or_default(), row)
        })
    }

    fn regions(&mut self) -> Result<()> {
        let database = self.database;
        self.rows("regions", &["category", "extdata"], &[], |process, row| {
            let ((start, end), thread, id) = (row.interval(0)?, row.id(3)?, row.id(4)?);
            match Event::of(row.text(6)?) {
                Event::Call => process.trace.timeline.add_call(id, thread, (start, end)),
                Event::Range => {
                    let label = process.label(row.text(5)?, row.text(7)?, database)?;
                    process.trace.timeline.add_range(label, Some(id), thread, (start, Some(end)));
                }
                Event::Other => {}
            }
            Ok(())
        })
    }

    fn kernels(&mut self) -> Result<()> {
        self.rows("kernels", &["stream_id"], &["agent_abs_index"], |process, row| {
            process.add(row, Work::Kernel, row.text(5)?, 7, 0)
        })
    }

    fn copies(&mut self) -> Result<()> {
        let agents = &["src_agent_abs_index", "dst_agent_abs_index"];
        self.rows("memory_copies", &["stream_id", "size"], agents, |process, row| {
            let (name, gpu) = match row.text(5)? {
                b"MEMORY_COPY_HOST_TO_DEVICE" => (TO_DEVICE, 9),
                b"MEMORY_COPY_DEVICE_TO_HOST" => (TO_HOST, 8),
                b"MEMORY_COPY_DEVICE_TO_DEVICE" => (ON_DEVICE, 8),
                b"MEMORY_COPY_HOST_TO_HOST" => (ON_HOST, 8),
                _ => (OTHER_COPY, 8),
            };
            process.add(row, Work::Copy, name.as_bytes(), gpu, row.size(7)?)
        })
    }

    fn finish(mut self) -> Result<Vec<Imported>> {
        let (database, mut all) = (self.database, Vec::new());
        let has_counters = database.has("rocpd_pmc_event")?
            && database.number("SELECT 1 FROM rocpd_pmc_event", [])?.is_some();
        let (required, optional) = (&["guid", "pid"], &["hostname", "command", "start", "end"]);
        database.rows(Query { table: "processes", required, optional }, |row| {
            let Some(Rows { trace, .. }) = self.processes.remove(row.text(0)?) else {
                return Ok(());
            };
            let text = |column| row.text(column).map(|text| decode(text).into_owned());
            let process = Process {
                id: text(0)?,
                pid: row.id(1)? as u32,
                host: text(2)?,
                command: Some(text(3)?).filter(|line| !line.is_empty()).into_iter().collect(),
                ..Process::default()
            };
            let (clock, times) =
                (Some(process.host.clone()), (row.optional_id(4)?, row.optional_id(5)?));
            let lifetime = times.0.zip(times.1).map(|(start, end)| Lifetime { clock, start, end });
            all.extend(trace.finish(&PROFILER, process, lifetime));
            Ok(())
        })?;
        if let Some(guid) = self.processes.keys().min() {
            return Err(anyhow!(
                "the process {} is not in the view processes",
                quoted(&decode(guid))
            ));
        }
        all.iter_mut().for_each(|process| process.tally.has_unread_counters = has_counters);
        all.sort_by(|a, b| {
            let (a, b) = (&a.profile.process, &b.profile.process);
            natord::compare(&a.host, &b.host).then(a.pid.cmp(&b.pid))
        });
        Ok(all)
    }
}
