//! Reads the marker and API traces of one pass.

use std::path::PathBuf;

use anyhow::Result;

use super::origin::Origin;
use super::table::Table;
use crate::Progress;
use crate::join::{Places, Timeline};
use crate::rocprof::Event;

#[derive(Default)]
pub struct Calls {
    pub timeline: Timeline,
    pub origin: Origin,
}

impl Calls {
    pub fn read(paths: &[PathBuf], places: &mut Places, progress: Progress) -> Result<Calls> {
        let mut calls = Calls::default();
        for path in paths {
            calls.add(Table::open(path, progress)?, places)?;
        }
        calls.timeline.close(places)?;
        Ok(calls)
    }

    fn add(&mut self, mut table: Table, places: &mut Places) -> Result<()> {
        let (domain, function) = (table.required("Domain")?, table.required("Function")?);
        let (thread, correlation) =
            (table.required("Thread_Id")?, table.required("Correlation_Id")?);
        let (interval, identity) = (table.interval_columns()?, Origin::columns(&table));
        while table.advance()? {
            self.origin.check(&table, identity)?;
            let (thread, correlation) = (table.integer(thread)?, table.integer(correlation)?);
            let (start, end) = table.interval(interval)?;
            match Event::of(table.field(domain)) {
                Event::Call => self.timeline.add_call(correlation, thread, (start, end)),
                Event::Range => {
                    let name = places.name(table.field(function).trim_ascii());
                    self.timeline.add_range(name, Some(correlation), thread, (start, Some(end)));
                }
                Event::Other => self.timeline.cover((start, end)),
            }
        }
        Ok(())
    }
}
