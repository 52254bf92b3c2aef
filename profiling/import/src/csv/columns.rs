//! The columns that kernel traces and counter files share.

use anyhow::Result;

use super::origin::Origin;
use super::table::Table;
use crate::join::{Dispatch, Places, Timeline, Work};

pub struct DispatchColumns {
    name: usize,
    correlation: usize,
    thread: Option<usize>,
    agent: Option<usize>,
    stream: Option<usize>,
    queue: Option<usize>,
    /// The oldest counter files have no times.
    pub interval: Option<[usize; 2]>,
    identity: [Option<usize>; 2],
}

impl DispatchColumns {
    pub fn of(table: &Table) -> Result<DispatchColumns> {
        Ok(DispatchColumns {
            name: table.required("Kernel_Name")?,
            correlation: table.required("Correlation_Id")?,
            thread: table.column("Thread_Id"),
            agent: table.column("Agent_Id"),
            stream: table.column("Stream_Id"),
            queue: table.column("Queue_Id"),
            interval: table.interval_columns().ok(),
            identity: Origin::columns(table),
        })
    }

    pub fn check_origin(&self, table: &Table, origin: &mut Origin) -> Result<()> {
        origin.check(table, self.identity)
    }

    /// Attributes the table's current row.
    pub fn read(
        &self,
        table: &Table,
        timeline: &mut Timeline,
        places: &mut Places,
    ) -> Result<Dispatch> {
        let mut nanoseconds = 0;
        if let Some(columns) = self.interval {
            let (start, end) = table.interval(columns)?;
            timeline.cover((start, end));
            nanoseconds = end - start;
        }
        let thread = table.optional_integer(self.thread)?;
        let launch = timeline.launch(table.integer(self.correlation)?, thread);
        let place = launch.place(timeline);
        let agent = self.agent.map_or(&b"GPU"[..], |column| table.field(column).trim_ascii());
        let number = table.optional_integer(self.stream.or(self.queue))?.unwrap_or(0);
        let stream = places.stream(agent, self.stream.is_none(), number);
        let gpu_name = places.name(table.field(self.name).trim_ascii());
        Ok(Dispatch { launch, place, stream, gpu_name, nanoseconds, work: Work::Kernel, bytes: 0 })
    }
}
