//! The allocations that are live, by address.
//!
//! Allocators hand out neighbouring addresses one after another. So a block of addresses shares
//! one small table, which stays in the cache where a single table of millions would not.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

const TABLES: usize = 1024;
const BLOCK_BITS: u32 = 22;

#[derive(Clone, Copy)]
pub struct Held {
    pub address: usize,
    pub space: u16,
    pub site: u32,
    pub bytes: u64,
}

#[derive(Default)]
pub struct Live {
    /// There are none until the first allocation.
    tables: Vec<HashTable<Held>>,
}

#[inline(always)]
fn hash(number: usize) -> u64 {
    FixedState::default().hash_one(number)
}

#[inline(always)]
fn table_of(address: usize) -> usize {
    (address >> BLOCK_BITS) % TABLES
}

impl Held {
    #[inline(always)]
    fn is_at(&self, space: u16, address: usize) -> bool {
        self.address == address && self.space == space
    }
}

impl Live {
    /// Returns what was at that address before.
    #[inline(always)]
    pub fn insert(&mut self, new: Held) -> Option<Held> {
        if self.tables.is_empty() {
            self.tables.resize_with(TABLES, HashTable::new);
        }
        let is_it = |held: &Held| held.is_at(new.space, new.address);
        let table = &mut self.tables[table_of(new.address)];
        match table.entry(hash(new.address), is_it, |held| hash(held.address)) {
            Entry::Occupied(old) => Some(std::mem::replace(old.into_mut(), new)),
            Entry::Vacant(place) => {
                place.insert(new);
                None
            }
        }
    }

    #[inline(always)]
    pub fn remove(&mut self, space: u16, address: usize) -> Option<Held> {
        let table = self.tables.get_mut(table_of(address))?;
        let entry = table.find_entry(hash(address), |held| held.is_at(space, address)).ok()?;
        Some(entry.remove().0)
    }
}
