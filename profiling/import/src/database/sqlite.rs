//! An SQLite file that is only read, with its columns found by name.

use std::cell::Cell;
use std::fs::File;
use std::path::Path;

use anyhow::{Context, Error, Result, anyhow, ensure};
use kp_profile::text::decode;
use rusqlite::limits::Limit;
use rusqlite::types::ValueRef;
use rusqlite::{Connection, ErrorCode, OpenFlags, Params};

use super::row::Row;
use crate::Progress;

const MAX_TEXT_BYTES: i32 = 16 << 20;
/// A view is a program, which might never end. The profilers' own take less than a step for a byte.
const MAX_STEPS_PER_BYTE: u64 = 50;
const STEPS_PER_CHECK: u64 = 10_000;
const ROWS_PER_PROGRESS: u64 = 4096;

pub struct Database<'a> {
    connection: Connection,
    progress: Progress<'a>,
    /// How much progress is still to be reported, and about how many rows to be read.
    bytes_left: Cell<u64>,
    rows_left: Cell<u64>,
}

/// The columns to read. Those that are `optional` follow the others, and are null if absent.
pub struct Query<'a> {
    pub table: &'a str,
    pub required: &'a [&'a str],
    pub optional: &'a [&'a str],
}

impl<'a> Database<'a> {
    /// Reading it reports `bytes` of progress in all.
    pub fn open(path: &Path, bytes: u64, progress: Progress<'a>) -> Result<Database<'a>> {
        let (size, path) = (File::open(path)?.metadata()?.len(), path.canonicalize()?);
        ensure!(size > 0, "the file is empty");
        for end in ["-wal", "-journal"] {
            let mut log = path.clone().into_os_string();
            log.push(end);
            ensure!(
                Path::new(&log).metadata().map_or(true, |log| log.len() == 0),
                "it is still being written, or its writer was killed: there is a {end} file beside \
                 it. If nothing writes it now, the command `sqlite3 FILE vacuum` settles it"
            );
        }
        // Merely read-only, SQLite would take locks, and might create files beside the database.
        let escaped = path.as_os_str().as_encoded_bytes().iter().map(|byte| format!("%{byte:02x}"));
        let uri = format!("file:{}?immutable=1", escaped.collect::<String>());
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY
            | OpenFlags::SQLITE_OPEN_URI
            | OpenFlags::SQLITE_OPEN_NO_MUTEX;
        let connection = Connection::open_with_flags(uri, flags).map_err(explain)?;
        connection.set_limit(Limit::SQLITE_LIMIT_LENGTH, MAX_TEXT_BYTES)?;
        let mut checks_left = size.saturating_mul(MAX_STEPS_PER_BYTE) / STEPS_PER_CHECK;
        let is_spent = move || {
            checks_left = checks_left.saturating_sub(1);
            checks_left == 0
        };
        connection.progress_handler(STEPS_PER_CHECK as i32, Some(is_spent))?;

        let database =
            Database { connection, progress, bytes_left: bytes.into(), rows_left: 0.into() };
        database.execute("PRAGMA temp_store = MEMORY")?;
        // SQLite would fill the rest of a last page with zeros.
        let whole = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        let whole = database.number(whole, [])?.unwrap_or(0);
        ensure!(size as i64 >= whole, "the database is cut short: it has {size} of {whole} bytes");
        Ok(database)
    }

    fn first<T>(
        &self,
        sql: &str,
        values: impl Params,
        convert: impl Fn(ValueRef) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut statement = self.connection.prepare(sql).map_err(explain)?;
        let mut rows = statement.query(values).map_err(explain)?;
        let row = rows.next().map_err(explain)?;
        Ok(row.and_then(|row| convert(row.get_ref(0).ok()?)))
    }

    /// The first cell that a query gives, if that is a whole number.
    pub fn number(&self, sql: &str, values: impl Params) -> Result<Option<i64>> {
        self.first(sql, values, |value| value.as_i64().ok())
    }

    /// The first cell that a query gives, if that is text.
    pub fn text(&self, sql: &str, values: impl Params) -> Result<Option<Vec<u8>>> {
        self.first(sql, values, |value| value.as_bytes().ok().map(Vec::from))
    }

    /// Whether there is a table or view with this name.
    pub fn has(&self, table: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM pragma_table_info(?)";
        Ok(self.number(sql, [table])?.is_some())
    }

    fn has_column(&self, table: &str, column: &str) -> Result<bool> {
        let sql = "SELECT 1 FROM pragma_table_info(?) WHERE name = ? COLLATE NOCASE";
        Ok(self.number(sql, [table, column])?.is_some())
    }

    pub fn tables(&self) -> Result<Vec<String>> {
        let sql = "SELECT name FROM sqlite_schema WHERE type = 'table'";
        let mut statement = self.connection.prepare(sql).map_err(explain)?;
        let names = statement.query_map([], |row| row.get(0)).map_err(explain)?;
        names.collect::<Result<_, _>>().map_err(explain)
    }

    /// From now on `name` means a view in memory. The file's own views do not see it.
    pub fn shadow(&self, name: &str, select: &str) -> Result<()> {
        let name = identifier(name);
        self.execute(&format!("DROP VIEW IF EXISTS temp.{name}"))?;
        self.execute(&format!("CREATE TEMP VIEW {name} AS {select}"))
    }

    /// Shadows one of the file's views with a copy, which does see the other shadows.
    pub fn copy_view(&self, name: &str) -> Result<()> {
        let sql = self.text("SELECT sql FROM sqlite_schema WHERE name = ?", [name])?;
        let sql = decode(sql.as_deref().unwrap_or_default());
        let rest =
            sql.strip_prefix("CREATE VIEW ").with_context(|| format!("{name} is no view"))?;
        self.execute(&format!("CREATE TEMP VIEW {rest}"))
    }

    fn execute(&self, sql: &str) -> Result<()> {
        self.connection.execute(sql, []).map(drop).map_err(explain)
    }

    /// Sets the scale of the progress: the rows of the tables whose names begin like these.
    pub fn expect(&self, prefixes: &[&str]) -> Result<()> {
        for name in
            self.tables()?.iter().filter(|name| prefixes.iter().any(|p| name.starts_with(p)))
        {
            // Near enough to the count, which would read the whole table.
            let sql = format!("SELECT max(rowid) FROM {}", identifier(name));
            let rows = self.number(&sql, []).ok().flatten().unwrap_or(0);
            self.rows_left.update(|left| left.saturating_add_signed(rows));
        }
        Ok(())
    }

    /// A table that is absent has no rows, as `nsys` leaves out those that would be empty.
    pub fn rows(&self, query: Query, mut visit: impl FnMut(&Row) -> Result<()>) -> Result<()> {
        let Query { table, required, optional } = query;
        if !self.has(table)? {
            return Ok(());
        }
        let (columns, mut selected) = ([required, optional].concat(), Vec::new());
        for column in &columns {
            let is_there = self.has_column(table, column)?;
            ensure!(is_there || optional.contains(column), "{table} has no column {column}");
            selected.push(if is_there { identifier(column) } else { "NULL".into() });
        }
        let sql = format!("SELECT {} FROM {}", selected.join(", "), identifier(table));
        let mut statement = self.connection.prepare(&sql).map_err(explain)?;
        let (mut rows, mut count) = (statement.query([]).map_err(explain)?, 0);
        while let Some(cells) = rows.next().map_err(explain)? {
            count += 1;
            visit(&Row { cells, columns: &columns })
                .map_err(|error| anyhow!("{table}, row {count}: {error}"))?;
            if count % ROWS_PER_PROGRESS == 0 {
                self.advance(ROWS_PER_PROGRESS);
            }
        }
        Ok(())
    }

    fn advance(&self, rows: u64) {
        let rows_left = self.rows_left.get().max(rows);
        let bytes = self.bytes_left.get().saturating_mul(rows) / rows_left;
        self.rows_left.set(rows_left - rows);
        self.bytes_left.update(|left| left - bytes);
        (self.progress)(bytes);
    }
}

impl Drop for Database<'_> {
    fn drop(&mut self) {
        (self.progress)(self.bytes_left.get());
    }
}

pub fn identifier(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}

fn explain(error: rusqlite::Error) -> Error {
    match error.sqlite_error_code() {
        Some(ErrorCode::NotADatabase) => anyhow!("not an SQLite database"),
        Some(ErrorCode::DatabaseCorrupt) => anyhow!("the database is damaged or cut short"),
        Some(ErrorCode::TooBig) => anyhow!("a text in it is longer than the limit of 16 MiB"),
        Some(ErrorCode::OperationInterrupted) => anyhow!(
            "its views take more than the limit of {MAX_STEPS_PER_BYTE} steps for each of its bytes"
        ),
        _ => anyhow!("SQLite cannot read it: {error}"),
    }
}
