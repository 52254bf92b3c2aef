//! Reads a kernel trace, and copies it with the Kokkos names added.

use std::io::Write;

use anyhow::Result;
use hashbrown::HashMap;

use super::added::{AddedCells, header_line};
use super::calls::Calls;
use super::columns::DispatchColumns;
use super::table::Table;
use crate::join::{Dispatch, Places, StreamId};

/// How much of a copy is written at once.
pub const BATCH_BYTES: usize = 256 << 10;

/// `streams`, if given, receives the stream of each `Dispatch_Id`, which counter files lack.
pub fn read(
    mut table: Table,
    Calls { timeline, origin }: &mut Calls,
    places: &mut Places,
    mut streams: Option<&mut HashMap<u64, StreamId>>,
    out: &mut impl Write,
) -> Result<Vec<Dispatch>> {
    table.interval_columns()?;
    let (columns, id) = (DispatchColumns::of(&table)?, table.column("Dispatch_Id"));
    let (mut dispatches, mut added) = (Vec::new(), AddedCells::default());
    let mut batch = header_line(table.header.iter().map(String::as_str)).into_bytes();
    while table.advance()? {
        columns.check_origin(&table, origin)?;
        let dispatch = columns.read(&table, timeline, places)?;
        if let (Some(streams), Some(id)) = (&mut streams, id) {
            streams.insert(table.integer(id)?, dispatch.stream);
        }
        dispatches.push(dispatch);
        batch.extend(added.at(dispatch.place, places).as_bytes());
        table.write_row(&mut batch);
        if batch.len() >= BATCH_BYTES {
            out.write_all(&batch)?;
            batch.clear();
        }
    }
    out.write_all(&batch)?;
    Ok(dispatches)
}
