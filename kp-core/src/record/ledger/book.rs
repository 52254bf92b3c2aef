//! The ledger's figures. Each event takes constant time, also when it sets a new peak.
//!
//! A peak does not copy what is live. It starts a new epoch, and a site saves what it held the
//! first time that it changes in that epoch. A site that has not changed still holds that.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ffi::CStr;

use hashbrown::HashMap;
use kp_profile::memory::{Amount, family_of};

use super::live::{Held, Live};
use crate::event::Place;
use crate::record::FOLDED;

/// Further spaces are added up as one.
const MAX_SPACES: usize = 1024;

/// As [`kp_profile::SMALLER_ALLOCATIONS`].
const OTHERS: &CStr = c"(smaller allocations)";

/// A space after an event.
#[derive(Clone, Copy, Debug)]
pub struct Balance {
    /// Spaces are numbered from 0, in the order in which they are seen.
    pub space: u16,
    pub is_free: bool,
    /// The size of the allocation as the ledger knows it.
    pub bytes: u64,
    pub live_bytes: u64,
    pub peak_bytes: u64,
    pub(crate) is_new_peak: bool,
}

#[derive(Default)]
pub struct Book {
    pub statement: Statement,
    live: Live,
    /// The site and the size of the latest allocation.
    last: Option<(u32, u64)>,
    /// How many changes there have been.
    pub changes: u64,
    /// While the sites are being copied, those that have changed since, as they were.
    pub before_copy: Option<HashMap<u32, Site>>,
}

#[derive(Default)]
pub struct Statement {
    pub spaces: Vec<SpaceEntry>,
    pub families: Vec<(&'static str, Pool)>,
    pub sites: Vec<Site>,
}

#[derive(Clone)]
pub struct SpaceEntry {
    pub name: String,
    pub pool: Pool,
    /// `None` also while it is the only space of its family, whose figures are then its own.
    pub family: Option<usize>,
}

#[derive(Clone, Copy, Default)]
pub struct Pool {
    pub live_bytes: u64,
    pub peak_bytes: u64,
    epoch: u64,
}

#[derive(Clone, Copy)]
pub struct Site {
    pub space: u16,
    pub place: Place,
    pub label: &'static CStr,
    pub stack: Option<u32>,
    pub allocated: Amount,
    pub live: Amount,
    pub space_peak_bytes: u64,
    pub at_space_peak: Saved,
    pub at_family_peak: Saved,
}

#[derive(Clone, Copy, Default)]
pub struct Saved {
    epoch: u64,
    held: Amount,
}

impl Site {
    fn new(space: u16, place: Place, label: &'static CStr) -> Site {
        let (allocated, live, space_peak_bytes, at_space_peak, at_family_peak) = Default::default();
        Site {
            space,
            place,
            label,
            stack: None,
            allocated,
            live,
            space_peak_bytes,
            at_space_peak,
            at_family_peak,
        }
    }
}

impl Saved {
    #[inline(always)]
    pub fn at_peak_of(self, pool: &Pool, live: Amount) -> Amount {
        if self.epoch == pool.epoch { self.held } else { live }
    }
}

impl Pool {
    /// `change` is in two's complement; `live` is what the site holds before it.
    #[inline(always)]
    fn change(&mut self, change: u64, saved: &mut Saved, live: Amount) {
        if saved.epoch != self.epoch {
            *saved = Saved { epoch: self.epoch, held: live };
        }
        self.live_bytes = self.live_bytes.wrapping_add(change);
        if self.live_bytes > self.peak_bytes {
            self.peak_bytes = self.live_bytes;
            self.epoch += 1;
        }
    }
}

impl Book {
    /// The id, and whether the space has it to itself.
    pub fn space_id(&mut self, name: &str) -> (u16, bool) {
        let count = self.statement.spaces.len();
        if let Some(id) = self.statement.spaces.iter().position(|space| space.name == name) {
            return (id as u16, true);
        } else if count <= MAX_SPACES {
            let name = if count < MAX_SPACES { name.into() } else { FOLDED.to_string_lossy() };
            let family = family_of(&name).and_then(|family| self.statement.share(family));
            let entry = SpaceEntry { name: name.into_owned(), pool: Pool::default(), family };
            self.statement.spaces.push(entry);
        }
        (count.min(MAX_SPACES) as u16, count < MAX_SPACES)
    }

    pub fn add_site(
        &mut self,
        space: u16,
        place: Place,
        label: &'static CStr,
        stack: Option<u32>,
    ) -> u32 {
        let sites = &mut self.statement.sites;
        sites.push(Site { stack, ..Site::new(space, place, label) });
        sites.len() as u32 - 1
    }

    #[inline(always)]
    pub fn allocate(&mut self, space: u16, site: u32, address: usize, bytes: u64) -> Balance {
        // Null is no address: it cannot be told from other nulls when it is freed.
        let (count, held) = if address == 0 { (0, 0) } else { (1, bytes) };
        if address != 0
            && let Some(old) = self.live.insert(Held { address, space, site, bytes })
        {
            // The address is in use again, so its free was missed.
            self.release(old);
        }
        let old_peak = self.statement.spaces[usize::from(space)].pool.peak_bytes;
        let (live_bytes, peak_bytes) = self.change(site, count, held);
        self.last = Some((site, held));
        let site = &mut self.statement.sites[site as usize];
        site.allocated.add(Amount { count: 1, bytes: held });
        site.space_peak_bytes = site.space_peak_bytes.max(live_bytes);
        Balance {
            space,
            is_free: false,
            bytes: held,
            live_bytes,
            peak_bytes,
            is_new_peak: peak_bytes > old_peak,
        }
    }

    #[inline(always)]
    pub fn deallocate(&mut self, space: u16, address: usize) -> Option<Balance> {
        let held = self.live.remove(space, address)?;
        let (live_bytes, peak_bytes) = self.release(held);
        Some(Balance {
            space,
            is_free: true,
            bytes: held.bytes,
            live_bytes,
            peak_bytes,
            is_new_peak: false,
        })
    }

    #[inline(always)]
    fn release(&mut self, held: Held) -> (u64, u64) {
        self.change(held.site, 1u64.wrapping_neg(), held.bytes.wrapping_neg())
    }

    /// Returns what the site's space holds now, and the most that it has held.
    #[inline(always)]
    fn change(&mut self, site: u32, count: u64, bytes: u64) -> (u64, u64) {
        let Statement { spaces, families, sites } = &mut self.statement;
        if let Some(before) = &mut self.before_copy {
            remember(before, site, sites);
        }
        self.changes += 1;
        let site = &mut sites[site as usize];
        let (space, before) = (&mut spaces[site.space as usize], site.live);
        space.pool.change(bytes, &mut site.at_space_peak, before);
        let totals = (space.pool.live_bytes, space.pool.peak_bytes);
        if let Some(family) = space.family {
            families[family].1.change(bytes, &mut site.at_family_peak, before);
        }
        site.live.count = before.count.wrapping_add(count);
        site.live.bytes = before.bytes.wrapping_add(bytes);
        totals
    }
}

impl Book {
    /// The `limit` sites that hold or held the most, and the latest; then one for all others in each
    /// space. They have no stacks. With it comes the index and the size of that latest allocation.
    pub fn largest(&self, limit: usize) -> (Statement, Option<(usize, u64)>) {
        let Statement { spaces, families, sites } = &self.statement;
        let pools = |site: &Site| {
            let space = &spaces[usize::from(site.space)];
            [&space.pool, space.family.map_or(&space.pool, |family| &families[family].1)]
        };
        let weight = |site: &Site| {
            site.live.bytes.max(site.at_space_peak.at_peak_of(pools(site)[0], site.live).bytes)
        };
        let mut heaviest = BinaryHeap::with_capacity(limit + 1);
        for (site, index) in sites.iter().zip(0..).filter(|(site, _)| weight(site) > 0) {
            let entry = Reverse((weight(site), index));
            if heaviest.len() < limit {
                heaviest.push(entry);
            } else if let Some(mut least) = heaviest.peek_mut().filter(|least| entry < **least) {
                *least = entry;
            }
        }
        let mut kept: Vec<u32> = heaviest.into_iter().map(|Reverse((_, index))| index).collect();
        kept.extend(self.last.map(|(site, _)| site));
        kept.sort_unstable();
        kept.dedup();
        let mut listed: Vec<_> =
            kept.iter().map(|&index| Site { stack: None, ..sites[index as usize] }).collect();
        let mut others = vec![None::<Site>; spaces.len()];
        let unlisted =
            sites.iter().zip(0..).filter(|(_, index)| kept.binary_search(index).is_err());
        for (site, _) in unlisted.filter(|(site, _)| weight(site) > 0) {
            let [of_space, of_family] = pools(site);
            let sum = others[usize::from(site.space)].get_or_insert_with(|| {
                let saved = |pool: &Pool| Saved { epoch: pool.epoch, held: Amount::default() };
                let (at_space_peak, at_family_peak) = (saved(of_space), saved(of_family));
                Site {
                    at_space_peak,
                    at_family_peak,
                    ..Site::new(site.space, Place::default(), OTHERS)
                }
            });
            sum.live.add(site.live);
            sum.at_space_peak.held.add(site.at_space_peak.at_peak_of(of_space, site.live));
            sum.at_family_peak.held.add(site.at_family_peak.at_peak_of(of_family, site.live));
        }
        listed.extend(others.into_iter().flatten());
        let last =
            self.last.and_then(|(site, bytes)| Some((kept.binary_search(&site).ok()?, bytes)));
        (Statement { spaces: spaces.clone(), families: families.clone(), sites: listed }, last)
    }
}

#[cold]
fn remember(before: &mut HashMap<u32, Site>, site: u32, sites: &[Site]) {
    before.entry(site).or_insert(sites[site as usize]);
}

impl Statement {
    /// The pool of a family that a further space joins. `None` for its first space.
    fn share(&mut self, family: &'static str) -> Option<usize> {
        let first = self.spaces.iter().position(|space| family_of(&space.name) == Some(family))?;
        let SpaceEntry { pool, family: shared, .. } = &mut self.spaces[first];
        Some(*shared.get_or_insert_with(|| {
            for site in self.sites.iter_mut().filter(|site| usize::from(site.space) == first) {
                site.at_family_peak = site.at_space_peak;
            }
            self.families.push((family, *pool));
            self.families.len() - 1
        }))
    }
}
