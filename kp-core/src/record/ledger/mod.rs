//! Which allocations are live, and who held the memory at each high-water mark.

mod book;
mod live;
mod thread;

use std::borrow::Cow;

pub use book::{Balance, Statement};
use kp_profile::memory::{self, Memory, Peak, family_of};
use kp_profile::text::decode;
use kp_profile::{NameId, NodeId, Source};
pub use thread::ThreadLedger;

use self::book::{Book, Pool};
use crate::event::Place;
use crate::os::BriefLock;

/// The most sites that an allocation waits for while they are copied.
const SITES_AT_ONCE: usize = 256;

/// Shared between threads, since memory is often freed by another thread than allocated it.
#[derive(Default)]
pub struct Ledger {
    book: BriefLock<Book>,
}

impl Ledger {
    pub fn changes(&self) -> u64 {
        self.book.lock().changes
    }

    /// Of each space that has had an allocation.
    pub fn live_bytes(&self) -> Vec<(String, u64)> {
        let book = self.book.lock();
        let used = book.statement.spaces.iter().filter(|space| space.pool.peak_bytes > 0);
        used.map(|space| (space.name.clone(), space.pool.live_bytes)).collect()
    }

    /// As [`Book::largest`].
    pub fn largest(&self, limit: usize) -> (Statement, Option<(usize, u64)>) {
        self.book.lock().largest(limit)
    }

    /// The ledger at one instant. For one caller at a time.
    pub fn statement(&self) -> Statement {
        let (spaces, families, count) = {
            let mut book = self.book.lock();
            book.before_copy = Some(Default::default());
            let Statement { spaces, families, sites } = &book.statement;
            (spaces.clone(), families.clone(), sites.len())
        };
        let mut sites = Vec::with_capacity(count);
        while sites.len() < count {
            let next = sites.len()..count.min(sites.len() + SITES_AT_ONCE);
            sites.extend_from_slice(&self.book.lock().statement.sites[next]);
        }
        let changed = self.book.lock().before_copy.take();
        for (index, before) in changed.into_iter().flatten().filter(|it| (it.0 as usize) < count) {
            sites[index as usize] = before;
        }
        Statement { spaces, families, sites }
    }
}

impl Statement {
    /// The name of each space, and then the label of each site.
    pub fn labels(&self) -> impl Iterator<Item = Cow<'_, str>> {
        let spaces = self.spaces.iter().map(|space| Cow::from(&space.name));
        spaces.chain(self.sites.iter().map(|site| decode(site.label.to_bytes())))
    }

    /// The ids of the [`Statement::labels`] count from `first_name`.
    pub fn memory(&self, first_name: u32, node_at: impl Fn(Place) -> NodeId) -> Memory {
        let peak = |name: &str, pool: &Pool| Peak {
            name: name.into(),
            bytes: pool.peak_bytes,
            ..Peak::default()
        };
        let mut memory = Memory::default();
        let Memory { sites, spaces, families, .. } = &mut memory;
        spaces.extend(self.spaces.iter().map(|space| peak(&space.name, &space.pool)));
        families.extend(self.families.iter().map(|(name, pool)| peak(name, pool)));
        for (site, index) in self.sites.iter().zip(0..) {
            let space = &self.spaces[site.space as usize];
            sites.push(memory::Site {
                space: NameId(first_name + u32::from(site.space)),
                node: node_at(site.place),
                name: NameId(first_name + self.spaces.len() as u32 + index),
                allocated: site.allocated,
                live: site.live,
                space_peak_bytes: site.space_peak_bytes,
                source: site.stack.map(Source::Stack),
            });
            let held = site.at_space_peak.at_peak_of(&space.pool, site.live);
            spaces[site.space as usize].holders.push((index, held));
            if let Some(family) = space.family {
                let held = site.at_family_peak.at_peak_of(&self.families[family].1, site.live);
                families[family].holders.push((index, held));
            }
        }
        for (space, peak) in self.spaces.iter().zip(&*spaces) {
            if let (None, Some(family)) = (space.family, family_of(&space.name)) {
                families.push(Peak { name: family.into(), ..peak.clone() });
            }
        }
        for peaks in [spaces, families] {
            // A space that was only copied from or freed in has nothing to report.
            peaks.retain(|peak| !peak.holders.is_empty());
            peaks.iter_mut().for_each(|peak| peak.holders.retain(|(_, held)| held.bytes > 0));
        }
        memory
    }
}
