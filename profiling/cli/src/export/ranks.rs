//! The totals of one process.

use kp_profile::{Ending, Kind, Process, Summary, Usage};

use super::table::{Columns, Table, known};

pub fn table(summary: &Summary) -> Table {
    let process = &summary.first;
    let timed = |kind| summary.tool_times(kind).then_some(summary);
    let seconds_in = |kind| Some(timed(kind)?.top_down.tree.seconds_in(|it| it == kind));
    let usage = |process: &Process| -> Option<Usage> { Some(process.machine.as_ref()?.usage) };
    Columns::of(std::slice::from_ref(process))
        .with("host", |it| known(&it.host))
        .with("pid", |it| Some(it.pid).filter(|&pid| pid > 0))
        .with("ending", |it| match it.ending {
            Ending::Finalized => "finalized",
            Ending::Exited => "exited",
            Ending::Partial => "partial",
        })
        .with("seconds", |it| it.seconds)
        .with("before_kokkos_seconds", |it| it.startup?.before_kokkos_seconds())
        .with("kernel_calls", |_| timed(Kind::For).map(Summary::kernel_calls))
        .with("kernel_seconds", |_| timed(Kind::For).map(Summary::kernel_seconds))
        .with("copy_seconds", |_| seconds_in(Kind::Copy))
        .with("mpi_seconds", |_| seconds_in(Kind::Mpi))
        .with("processor_seconds", |it| usage(it).map(|it| it.user_seconds + it.system_seconds))
        .with("core_wait_seconds", |it| usage(it).map(|it| it.core_wait_seconds))
        .with("high_water_bytes", |it| it.high_water_kb.checked_mul(1024).filter(|&it| it > 0))
        .with("command", |it| known(&it.command.join(" ")).map(String::from))
        .table()
}
