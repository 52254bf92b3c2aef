//! `kp import`, against only reading the same CSV records or database rows.

use std::cell::OnceCell;
use std::fs;
use std::hint::black_box;
use std::path::Path;
use std::rc::Rc;
use std::time::Instant;

use kp_tests::{Exec, GpuTrace, Tool};
use rusqlite::{Connection, OpenFlags};
use tempfile::TempDir;

use crate::Options;
use crate::probe::{Build, Failure, finish};
use crate::row::Row;

const DISPATCHES: u64 = 1_000_000;
const DATABASE: &str = "trace.sqlite";

/// A time-step loop of 20 regions with 10 kernels each, on two streams.
fn trace(options: &Options) -> GpuTrace {
    let mut trace = GpuTrace::new(4242);
    for region in (0..options.scaled(DISPATCHES).div_ceil(10)).map(|count| count % 20) {
        trace.push(&format!("Solver::stage_{region}")).stream = 1 + region as u32 % 2;
        for kernel in 0..10 {
            trace.kernel(&format!("Solver::stage_{region}::update_{kernel}"), 200 + 10 * kernel);
        }
        trace.pop();
    }
    trace
}

fn read_records(folder: &Path) -> csv::Result<()> {
    let mut record = csv::ByteRecord::new();
    for file in fs::read_dir(folder)? {
        let mut reader =
            csv::ReaderBuilder::new().buffer_capacity(128 << 10).from_path(file?.path())?;
        while reader.read_byte_record(&mut record)? {}
    }
    Ok(())
}

/// Fetches each cell of each table, as `SELECT *` does for its caller.
fn select_all(folder: &Path) -> rusqlite::Result<()> {
    let database = Connection::open_with_flags(
        folder.join(DATABASE),
        OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
    )?;
    let mut tables = database.prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?;
    for table in tables.query_map([], |row| row.get::<_, String>(0))? {
        let mut select = database.prepare(&format!("SELECT * FROM {}", table?))?;
        let (columns, mut rows) = (select.column_count(), select.query([])?);
        while let Some(row) = rows.next()? {
            (0..columns)
                .try_for_each(|column| row.get_ref(column).map(|cell| _ = black_box(cell)))?;
        }
    }
    Ok(())
}

fn row<E: ToString + 'static>(
    name: &str,
    write: fn(&GpuTrace, &Path),
    read: fn(&Path) -> Result<(), E>,
) -> Row {
    let files = Rc::new(OnceCell::new());
    let folder = move |options: &Options| {
        let write = || {
            let folder = TempDir::new().expect("a folder for the trace");
            write(&trace(options), folder.path());
            folder
        };
        files.get_or_init(write).path().to_owned()
    };
    let same_folder = folder.clone();
    let import = move |options: &Options| {
        let kp = Exec::new(Build::Ours.find("kp", options)?).arg("import").arg(folder(options));
        Ok(finish(Tool::none(), kp, options)?.elapsed.as_secs_f64())
    };
    let read = move |options: &Options| {
        let (folder, start) = (same_folder(options), Instant::now());
        read(&folder).map_err(|error| Failure::Broke(error.to_string()))?;
        Ok(start.elapsed().as_secs_f64())
    };
    Row::new(name, "s", import).per("x read", read).must(2.0)
}

pub fn rows() -> Vec<Row> {
    vec![
        row("kp import CSV", GpuTrace::write, read_records),
        row(
            "kp import Nsight",
            |trace, folder| GpuTrace::write_nsight(&[trace], 0, &folder.join(DATABASE)),
            select_all,
        ),
        row(
            "kp import rocpd",
            |trace, folder| GpuTrace::write_rocpd(&[trace], false, &folder.join(DATABASE)),
            select_all,
        ),
    ]
}
