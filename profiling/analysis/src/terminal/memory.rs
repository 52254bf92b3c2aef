//! The tables of memory: peaks and their holders, each region's peak, and what was never freed.

use hashbrown::HashMap;

use super::{Report, Row, Table, share};
use crate::sources::Location;
use kp_profile::memory::{Peak, Site};
use kp_profile::text::{percent, size};
use kp_profile::{Kind, Spread, Summary};

impl Report<'_> {
    pub(super) fn memory(&self, limit: usize) -> Vec<Table> {
        let mut tables = self.peaks(limit);
        tables.extend(self.spaces().into_iter().map(|peak| self.region_peaks(peak, limit)));
        tables.push(self.still_live(limit));
        tables
    }

    /// One table for each memory space.
    pub(super) fn peaks(&self, limit: usize) -> Vec<Table> {
        let table = |peak: &Peak| {
            let (most, ranks) = (size(peak.bytes as f64), self.among_ranks(&peak.spread, 1.0));
            let title = format!("{} memory at its peak of {most}{ranks}", peak.name);
            let sites = &self.summary.memory.sites;
            let holders = peak.holders.iter().map(|&(site, held)| (&sites[site as usize], held));
            let holders = holders.filter(|(site, _)| self.wants_site(site));
            Table::new(title, &["size", "share", "count"]).with_rows(
                holders,
                limit,
                |(site, held)| {
                    let (bytes, all) = (held.bytes as f64, peak.bytes as f64);
                    let row =
                        self.row_of(site, [size(bytes), share(bytes, all), held.count.to_string()]);
                    Row { percent: Some(percent(bytes, all)), ..row }
                },
            )
        };
        self.spaces().into_iter().map(table).collect()
    }

    fn region_peaks(&self, space: &Peak, limit: usize) -> Table {
        let (tree, names) = (&self.summary.top_down.tree, &self.summary.names);
        let by_node = self.summary.memory.peak_bytes_by_node(&space.name, tree, names);
        let mut by_name = HashMap::<&str, u64>::new();
        for (id, node) in tree.iter().filter(|(_, node)| node.kind == Kind::Region) {
            let most = by_name.entry(&names[node.name]).or_default();
            *most = by_node[id.index()].max(*most);
        }
        let mut regions: Vec<_> = by_name.into_iter().collect();
        regions.retain(|&(name, bytes)| bytes > 0 && self.wants(name));
        regions.sort_unstable_by_key(|&(name, bytes)| (!bytes, name));
        let ranks = if self.has_ranks() { " (most on any rank)" } else { "" };
        let title = format!("Peak of {} memory in each region that allocates{ranks}", space.name);
        Table::new(title, &["peak", "share"]).with_rows(regions, limit, |(name, bytes)| {
            Row::new([size(bytes as f64), share(bytes as f64, space.bytes as f64)], name)
        })
    }

    pub(super) fn still_live(&self, limit: usize) -> Table {
        let Summary { memory, names, partial, .. } = self.summary;
        let leaks = memory.still_live(names).into_iter().filter(|site| self.wants_site(site));
        let title = match partial {
            _ if self.summary.is_finalized() => "Never freed",
            0 => "Live at the end",
            _ if !self.summary.standstills.is_empty() => "Live when last seen",
            _ => "Live at the last snapshot",
        };
        let title = format!("{title}{}", if self.has_ranks() { " (sum over ranks)" } else { "" });
        Table::new(title, &["size", "count", "space"]).with_rows(leaks, limit, |site| {
            let space = kp_profile::text::printable(&self.summary.names[site.space]).into_owned();
            let cells = [size(site.live.bytes as f64), site.live.count.to_string(), space];
            self.row_of(site, cells)
        })
    }

    /// Which rank had the most, and the mean. `unit` is that of the spread, in bytes.
    pub(super) fn among_ranks(&self, spread: &Spread, unit: f64) -> String {
        match self.has_ranks() {
            true => format!(
                " on rank {} (mean {})",
                spread.max_rank,
                size(self.mean(spread.sum) * unit)
            ),
            false => String::new(),
        }
    }

    /// The largest first.
    fn spaces(&self) -> Vec<&Peak> {
        let mut spaces: Vec<_> = self.summary.memory.spaces.iter().collect();
        spaces.sort_unstable_by_key(|peak| (!peak.bytes, &peak.name));
        spaces
    }

    fn wants_site(&self, site: &Site) -> bool {
        self.options.filter.is_none() || self.wants(&self.name_of(site))
    }

    fn row_of(&self, site: &Site, cells: [String; 3]) -> Row {
        Row::new(cells, self.name_of(site)).at(Location::of(site.source, &self.summary.names))
    }

    fn name_of(&self, site: &Site) -> String {
        site.full_name(&self.summary.top_down.tree, &self.summary.names)
    }
}
