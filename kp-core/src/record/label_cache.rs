//! From a label to what a tool keeps for it, usually with one string comparison.
//!
//! A label's address means nothing, but programs loop: each entry remembers which one was asked
//! for after it last time. Only a wrong guess hashes the label.

use std::ffi::CStr;
use std::hash::{BuildHasher, Hasher};

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use kp_profile::widen_hash;

use crate::event::Label;
use crate::os::heap;
use crate::os::lasting::Arena;

/// About what an entry takes beside its labels, with the node or site that it leads to.
const ENTRY_BYTES: usize = 256;

/// A map for one thread, from `N` labels and a number of the caller's choice (the scope) to a `T`.
pub struct LabelCache<T, const N: usize = 1> {
    entries: Vec<Entry<T, N>>,
    last: u32,
    /// The entry that came after `last` the time before.
    guess: u32,
    /// The hash and the index of each entry.
    table: HashTable<(u32, u32)>,
    text: Arena,
    sealed: bool,
}

struct Entry<T, const N: usize> {
    scope: u64,
    labels: [&'static CStr; N],
    next: u32,
    value: T,
}

impl<T, const N: usize> Default for LabelCache<T, N> {
    fn default() -> Self {
        LabelCache {
            entries: Vec::new(),
            last: 0,
            guess: 0,
            table: HashTable::new(),
            text: Arena::default(),
            sealed: false,
        }
    }
}

impl<T, const N: usize> LabelCache<T, N> {
    /// Past this many entries, or when the process is short of memory, a new label is refused.
    pub const LIMIT: usize = 1 << 20;

    /// The value for these labels, made on first sight from lasting copies of them.
    #[inline(always)]
    pub fn get(
        &mut self,
        scope: u64,
        labels: [Label; N],
        make: impl FnOnce([&'static CStr; N]) -> T,
    ) -> Option<&mut T> {
        match self.try_guess(scope, labels) {
            Some(_) => self.entries.get_mut(self.last as usize).map(|entry| &mut entry.value),
            None => self.get_unguessed(scope, labels, make),
        }
    }

    #[inline(never)]
    fn get_unguessed(
        &mut self,
        scope: u64,
        labels: [Label; N],
        make: impl FnOnce([&'static CStr; N]) -> T,
    ) -> Option<&mut T> {
        match self.search(scope, labels) {
            Some(index) => self.entries.get_mut(index as usize).map(|entry| &mut entry.value),
            None => self.insert(scope, labels, make),
        }
    }

    /// The first half of [`LabelCache::get`].
    #[inline(always)]
    pub(crate) fn find(&mut self, scope: u64, labels: [Label; N]) -> Option<T>
    where
        T: Copy,
    {
        match self.try_guess(scope, labels) {
            Some(entry) => Some(entry.value),
            None => self.find_unguessed(scope, labels),
        }
    }

    #[inline(never)]
    fn find_unguessed(&mut self, scope: u64, labels: [Label; N]) -> Option<T>
    where
        T: Copy,
    {
        let index = self.search(scope, labels)?;
        Some(self.entries.get(index as usize)?.value)
    }

    /// From now on a new label is refused: for a tool whose memory must not grow with the run.
    pub fn seal(&mut self) {
        self.sealed = true;
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    #[inline(always)]
    fn try_guess(&mut self, scope: u64, labels: [Label; N]) -> Option<&Entry<T, N>> {
        let entry = self.entries.get(self.guess as usize).filter(|entry| {
            entry.scope == scope && (0..N).all(|place| labels[place].equals(entry.labels[place]))
        })?;
        (self.last, self.guess) = (self.guess, entry.next);
        Some(entry)
    }

    #[inline(always)]
    fn search(&mut self, scope: u64, labels: [Label; N]) -> Option<u32> {
        let labels = labels.map(Label::as_c_str);
        let hash = hash(scope, labels);
        let &(_, index) = self.table.find(widen_hash(hash), |&(other, index)| {
            let is_same = |entry: &Entry<T, N>| entry.scope == scope && entry.labels == labels;
            other == hash && self.entries.get(index as usize).is_some_and(is_same)
        })?;
        self.learn(index)
    }

    /// Guessing pauses after a surprise, until a guess would have been right: where labels come
    /// in no order, each one would cost a comparison for nothing.
    #[inline(always)]
    fn learn(&mut self, index: u32) -> Option<u32> {
        let expected =
            std::mem::replace(&mut self.entries.get_mut(self.last as usize)?.next, index);
        self.guess =
            if expected == index { self.entries.get(index as usize)?.next } else { u32::MAX };
        self.last = index;
        Some(index)
    }

    /// The second half of [`LabelCache::get`].
    #[cold]
    #[inline(never)]
    pub(crate) fn insert(
        &mut self,
        scope: u64,
        labels: [Label; N],
        make: impl FnOnce([&'static CStr; N]) -> T,
    ) -> Option<&mut T> {
        let bytes = || labels.iter().fold(ENTRY_BYTES, |sum, label| sum + label.bytes().len());
        if self.sealed || self.entries.len() >= Self::LIMIT || !heap::may_grow(bytes()) {
            return None;
        }
        let index = self.entries.len() as u32;
        let labels = labels
            .map(|label| label.as_lasting().unwrap_or_else(|| self.text.keep(label.as_c_str())));
        self.entries.push(Entry { scope, labels, next: index, value: make(labels) });
        let hash = hash(scope, labels);
        self.table.insert_unique(widen_hash(hash), (hash, index), |pair| widen_hash(pair.0));
        self.learn(index);
        self.entries.last_mut().map(|entry| &mut entry.value)
    }
}

#[inline(always)]
fn hash<const N: usize>(scope: u64, labels: [&CStr; N]) -> u32 {
    let mut hasher = FixedState::default().build_hasher();
    hasher.write_u64(scope);
    labels.iter().for_each(|label| hasher.write(label.to_bytes()));
    hasher.finish() as u32
}
