//! A table that holds each name once.

use std::hash::BuildHasher;
use std::ops::Index;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
pub struct NameId(pub u32);

impl NameId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Debug, Default)]
pub struct Names {
    text: String,
    ends: Vec<usize>,
    /// Hash and id of the first `index.len()` names. A table that is only read never builds it.
    index: HashTable<(u32, NameId)>,
}

/// Lets a table store half a hash: it takes buckets from the low bits and tags from the high ones.
#[inline]
pub fn widen_hash(hash: u32) -> u64 {
    u64::from(hash) * 0x1_0000_0001
}

fn hash(name: &str) -> u32 {
    FixedState::default().hash_one(name) as u32
}

impl Names {
    pub fn len(&self) -> usize {
        self.ends.len()
    }

    pub fn is_empty(&self) -> bool {
        self.ends.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len() as u32).map(|id| &self[NameId(id)])
    }

    pub fn reserve(&mut self, names: usize) {
        self.ends.reserve(names);
        self.index.reserve(names, |entry| widen_hash(entry.0));
    }

    /// Adds names as a file lists them, each with the next id.
    pub fn append(&mut self, other: Names) {
        if self.is_empty() {
            *self = other;
        } else {
            other.iter().for_each(|name| _ = self.push(name));
        }
    }

    pub fn intern(&mut self, name: &str) -> NameId {
        while self.index.len() < self.len() {
            let id = NameId(self.index.len() as u32);
            self.remember(hash(&self[id]), id);
        }
        let hash = hash(name);
        let same = |&(other, id): &(u32, NameId)| other == hash && &self[id] == name;
        if let Some(&(_, id)) = self.index.find(widen_hash(hash), same) {
            return id;
        }
        let id = self.push(name);
        self.remember(hash, id);
        id
    }

    /// The id here of each of `other`'s names.
    pub fn intern_all(&mut self, other: &Names) -> Vec<NameId> {
        // The ranks of a job mostly have the same names in the same order.
        if self.text.starts_with(&other.text) && self.ends.starts_with(&other.ends) {
            return (0..other.len() as u32).map(NameId).collect();
        }
        other.iter().map(|name| self.intern(name)).collect()
    }

    fn remember(&mut self, hash: u32, id: NameId) {
        self.index.insert_unique(widen_hash(hash), (hash, id), |entry| widen_hash(entry.0));
    }

    fn push(&mut self, name: &str) -> NameId {
        self.text.push_str(name);
        self.ends.push(self.text.len());
        NameId(self.ends.len() as u32 - 1)
    }
}

impl Index<NameId> for Names {
    type Output = str;

    #[inline]
    fn index(&self, id: NameId) -> &str {
        let start = id.index().checked_sub(1).map_or(0, |previous| self.ends[previous]);
        &self.text[start..self.ends[id.index()]]
    }
}

/// Each gets the next id.
impl<'a> FromIterator<&'a str> for Names {
    fn from_iter<I: IntoIterator<Item = &'a str>>(list: I) -> Names {
        let mut names = Names::default();
        list.into_iter().for_each(|name| _ = names.push(name));
        names
    }
}

impl Serialize for Names {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter())
    }
}

impl<'de> Deserialize<'de> for Names {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Names::default())
    }
}

impl<'de> Visitor<'de> for Names {
    type Value = Names;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("a list of names")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut list: A) -> Result<Names, A::Error> {
        #[derive(Deserialize)]
        struct Name<'a>(#[serde(borrow)] std::borrow::Cow<'a, str>);
        while let Some(Name(name)) = list.next_element()? {
            self.push(&name);
        }
        Ok(self)
    }
}
