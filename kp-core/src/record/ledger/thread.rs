//! One thread's side of the ledger: it resolves names to numbers before it takes the lock.

use hashbrown::HashMap;

use super::{Balance, Ledger};
use crate::event::{Allocation, Place, Space};
use crate::record::{FOLDED, LabelCache};

pub struct ThreadLedger {
    ledger: &'static Ledger,
    /// The id of each space by its name, and for a short name also by [`Space::start`].
    spaces: HashMap<Vec<u8>, u16>,
    short_spaces: Vec<([u8; 16], u16)>,
    sites: LabelCache<u32>,
    /// By space: the site for labels past the limit.
    folded_sites: LabelCache<u32>,
}

impl ThreadLedger {
    pub fn new(ledger: &'static Ledger) -> ThreadLedger {
        let (spaces, short_spaces, sites, folded_sites) = Default::default();
        ThreadLedger { ledger, spaces, short_spaces, sites, folded_sites }
    }

    #[inline(always)]
    pub fn space_id(&mut self, space: &Space) -> u16 {
        match self.short_spaces.iter().find(|known| known.0 == *space.start()) {
            Some(&(_, id)) => id,
            None => self.other_space_id(space),
        }
    }

    #[inline(never)]
    fn other_space_id(&mut self, space: &Space) -> u16 {
        let name = space.bytes();
        if let Some(&id) = self.spaces.get(name) {
            return id;
        }
        let (id, is_own) = self.ledger.book.lock().space_id(&space.name());
        if is_own {
            self.spaces.insert(name.to_vec(), id);
            self.short_spaces.extend(space.start().contains(&0).then_some((*space.start(), id)));
        }
        id
    }

    /// `stack` is asked only for a new site.
    #[inline(always)]
    pub fn allocate(
        &mut self,
        place: Place,
        allocation: &Allocation,
        stack: impl FnOnce() -> Option<u32>,
    ) -> Balance {
        let ledger = self.ledger;
        let space = self.space_id(allocation.space);
        let add = move |node, label, stack| {
            ledger.book.lock().add_site(space, Place { node, ..place }, label, stack)
        };
        let scope = u64::from(place.node) | u64::from(space) << 32;
        let site = match self
            .sites
            .get(scope, [allocation.label], move |[label]| add(place.node, label, stack()))
        {
            Some(&mut site) => site,
            None => self
                .folded_sites
                .get(space.into(), [FOLDED.into()], |[label]| add(0, label, None))
                .map_or(0, |s| *s),
        };
        ledger.book.lock().allocate(space, site, allocation.address, allocation.bytes)
    }

    #[inline(always)]
    pub fn deallocate(&mut self, allocation: &Allocation) -> Option<Balance> {
        let space = self.space_id(allocation.space);
        self.ledger.book.lock().deallocate(space, allocation.address)
    }
}
