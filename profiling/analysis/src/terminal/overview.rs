//! The first screen: what to do, and then the largest rows of several views.

use std::io::{self, Write};

use kp_profile::text::percent;
use kp_profile::{Kind, Node};

use super::{Report, Table, write_wrapped};
use crate::steps::{Past, Steps};
use crate::{machine, startup};

const KERNELS: usize = 10;
const LEAST_KERNELS: usize = 5;
const REGIONS: usize = 10;
const FUNCTIONS: usize = 5;
const OTHERS: usize = 3;
/// Below the heading. The tables give way to the rest, down to the second figure.
const LINES: usize = 42;
const LEAST_TABLE_LINES: usize = 24;

/// What a per cent in its rows counts for, beside one of a kernel's time.
type Weighted = (Table, f64);

impl Report<'_> {
    pub(super) fn write_overview(&self, out: &mut impl Write) -> io::Result<()> {
        let (mut above, mut below, width) = (Vec::new(), Vec::new(), self.options.width);
        if let Some(past) = Past::of(self.summary)
            && let Some(steps) = Steps::of(self.summary, &past)
        {
            write_wrapped(&mut above, &steps.sentence(self.summary), "  ", width)?;
        }
        self.write_findings(&mut above, "")?;
        self.write_high_water(&mut below)?;
        self.write_top_libraries(&mut below, self.limit(FUNCTIONS))?;
        for line in [startup::line(self.summary), machine::line(self.summary)].iter().flatten() {
            write_wrapped(&mut below, line, "  ", width)?;
        }
        let mut tables = self.overview_tables();
        if self.options.top.is_none() {
            let prose = above.iter().chain(&below).filter(|&&byte| byte == b'\n').count();
            fit(&mut tables, LINES.saturating_sub(prose).max(LEAST_TABLE_LINES));
        }
        out.write_all(&above)?;
        tables.iter().try_for_each(|(table, _)| table.write_with(out, &self.options))?;
        out.write_all(&below)
    }

    fn overview_tables(&self) -> Vec<Weighted> {
        let (summary, few) = (self.summary, self.limit(OTHERS));
        let is_large = |node: &Node| {
            node.kind.is_kernel() && percent(node.stats.seconds, self.whole_seconds) >= 1.0
        };
        let large = summary.flat.tree.iter().filter(|(_, node)| is_large(node)).count();
        let kernels = self.limit(large.clamp(LEAST_KERNELS, KERNELS));
        let matters = |wanted| {
            percent(summary.top_down.tree.seconds_in(|kind| kind == wanted), self.whole_seconds)
                >= 1.0
        };
        let mut tables = vec![
            (self.kernels(kernels), 1.0),
            (self.region_tree(self.limit(REGIONS)), 0.5),
            (self.host_code(self.limit(FUNCTIONS)), 1.0),
            (self.sections(few), 0.5),
        ];
        // These two tell again what another table does.
        tables.extend(self.lacks_regions().then(|| (self.callers(kernels, false), 0.1)));
        tables.extend(matters(Kind::Mpi).then(|| (self.mpi_calls(few), 1.0)));
        tables.extend(matters(Kind::Copy).then(|| (self.routes(few), 0.5)));
        tables.extend(
            (matters(Kind::Copy) && !self.locations.is_empty()).then(|| (self.copies(few), 1.0)),
        );
        tables.extend(matters(Kind::Fence).then(|| (self.fences(few), 1.0)));
        // Memory may be what a run has died of.
        let has_died = !summary.standstills.is_empty();
        let weight = if has_died || summary.first.untimed { 10.0 } else { 0.2 };
        let holders = if summary.first.untimed { self.limit(KERNELS) } else { few };
        tables.extend(self.peaks(holders).into_iter().map(|table| (table, weight)));
        tables.extend((summary.is_finalized() || has_died).then(|| (self.still_live(few), weight)));
        tables
    }
}

/// Drops the smallest rows. Those of a tree count for less with their depth, and go from its leaves.
fn fit(tables: &mut [Weighted], lines: usize) {
    /// For a row with no share.
    const USUAL_PERCENT: f64 = 10.0;
    while tables.iter().map(|(table, _)| table.lines()).sum::<usize>() > lines {
        let rows = tables.iter().enumerate().flat_map(|(number, (table, weight))| {
            let is_leaf = |&at: &usize| {
                table.rows.get(at + 1).is_none_or(|next| next.depth <= table.rows[at].depth)
            };
            (0..table.rows.len()).rev().filter(is_leaf).map(move |at| {
                let row = &table.rows[at];
                (weight * row.percent.unwrap_or(USUAL_PERCENT) / (row.depth + 1) as f64, number, at)
            })
        });
        // The first table is that of the kernels.
        let Some((_, number, at)) =
            rows.filter(|it| it.1 > 0 || it.2 >= LEAST_KERNELS).min_by(|a, b| a.0.total_cmp(&b.0))
        else {
            return;
        };
        tables[number].0.rows.remove(at);
        tables[number].0.more += 1;
    }
}
