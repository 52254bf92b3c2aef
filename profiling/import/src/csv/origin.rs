//! Which process the rows of a pass are from.

use anyhow::{Error, Result};
use kp_profile::text::{decode, quoted};

use super::table::Table;

#[derive(Default)]
pub struct Origin {
    pub pid: Option<u64>,
    /// Names the process in files that were converted from a database.
    guid: Option<Vec<u8>>,
}

impl Origin {
    pub fn columns(table: &Table) -> [Option<usize>; 2] {
        ["Process_Id", "Guid"].map(|name| table.column(name))
    }

    /// Correlation ids repeat between processes, so the rows of two must never be joined.
    #[inline]
    pub fn check(&mut self, table: &Table, [pid, guid]: [Option<usize>; 2]) -> Result<()> {
        if let Some(column) = pid {
            let found = table.integer(column)?;
            let known = *self.pid.get_or_insert(found);
            if found != known {
                return Err(mixed(table, column, &known.to_string()));
            }
        }
        if let Some(column) = guid {
            let known = self.guid.get_or_insert_with(|| table.field(column).to_vec());
            if table.field(column) != known {
                return Err(mixed(table, column, &decode(known)));
            }
        }
        Ok(())
    }
}

fn mixed(table: &Table, column: usize, known: &str) -> Error {
    table.error(format!(
        "{} is {}, but {} in the rows and files before it; each process needs its own files, with \
         their own prefix or folder",
        table.header[column],
        quoted(&decode(table.field(column))),
        quoted(known)
    ))
}
