//! The host's time outside kernels and copies. Times are in seconds, summed over ranks.

use anyhow::{Result, ensure};
use kp_analysis::host;
use kp_profile::Summary;
use kp_profile::text::percent;

use super::table::{Columns, Table, known};

pub fn table(summary: &Summary) -> Result<Table> {
    ensure!(
        summary.host.processes > 0,
        "this profile has no host samples; kp run takes them where the system allows perf events"
    );
    Ok(Columns::of(&host::rows(summary))
        .with("path", |row| summary.top_down.tree.path(row.place, &summary.names).join("/"))
        .with("category", |row| row.category.as_str())
        .with("function", |row| known(row.function))
        .with("library", |row| known(row.library))
        .with("caller", |row| known(row.caller))
        .with("file", |row| known(row.location.file))
        .with("line", |row| row.location.line)
        .with("seconds", |row| row.seconds)
        .with("percent", |row| percent(row.seconds, summary.whole_seconds()))
        .with("estimated", |row| row.is_estimate)
        .table())
}
