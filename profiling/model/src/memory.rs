//! Who allocated what, and who held the memory at each high-water mark.

use std::mem::take;

use hashbrown::HashMap;
use serde::{Deserialize, Serialize};

use crate::{NameId, Names, NodeId, Source, Spread, Tree};

/// Upstream's five sections, each with the prefix of the memory spaces that it folds together.
pub const FAMILIES: [(&str, &str); 5] = [
    ("HOST", "Host"),
    ("CUDA", "Cuda"),
    ("HIP", "HIP"),
    ("SYCL", "SYCL"),
    ("OpenMPTarget", "OpenMPTarget"),
];

/// The section of upstream's report that holds `space`, if any does.
pub fn family_of(space: &str) -> Option<&'static str> {
    FAMILIES.iter().find(|(_, prefix)| space.starts_with(prefix)).map(|(family, _)| *family)
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Memory {
    pub sites: Vec<Site>,
    /// One for each memory space.
    pub spaces: Vec<Peak>,
    /// One for each of [`FAMILIES`] in use: the peak of a sum is not the sum of the peaks.
    pub families: Vec<Peak>,
    #[serde(skip)]
    index: HashMap<(NameId, NodeId, NameId), u32>,
}

/// All the allocations with one label, in one space, at one place in the tree.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Site {
    pub space: NameId,
    pub node: NodeId,
    pub name: NameId,
    pub allocated: Amount,
    /// Not freed when the profile was taken.
    pub live: Amount,
    /// The most that the whole space held right after one of these allocations.
    pub space_peak_bytes: u64,
    /// That of the first of them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<Source>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amount {
    pub count: u64,
    pub bytes: u64,
}

impl Amount {
    #[inline]
    pub fn add(&mut self, other: Amount) {
        self.count = self.count.saturating_add(other.count);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

/// A high-water mark. Merged over ranks, it is that of the rank that held the most.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Peak {
    pub name: String,
    pub bytes: u64,
    /// What was live at the peak, by index into [`Memory::sites`], largest first.
    pub holders: Vec<(u32, Amount)>,
    /// The peaks of all ranks, in bytes. Only a summary has it.
    #[serde(default, skip_serializing_if = "Spread::is_empty")]
    pub spread: Spread,
}

impl Site {
    /// `region/inner region/label`.
    pub fn full_name(&self, tree: &Tree, names: &Names) -> String {
        let mut path = tree.path(self.node, names);
        path.push(&names[self.name]);
        path.join("/")
    }
}

impl Memory {
    /// Adds to the site with the same space, node and name, and returns its index.
    pub fn add_site(&mut self, site: Site) -> u32 {
        if self.index.is_empty() {
            let keys = self.sites.iter().map(|site| (site.space, site.node, site.name));
            self.index.extend(keys.zip(0..));
        }
        let next = self.sites.len() as u32;
        let index = *self.index.entry((site.space, site.node, site.name)).or_insert(next);
        match self.sites.get_mut(index as usize) {
            Some(known) => {
                known.allocated.add(site.allocated);
                known.live.add(site.live);
                known.source = known.source.or(site.source);
                known.space_peak_bytes = known.space_peak_bytes.max(site.space_peak_bytes);
            }
            None => self.sites.push(site),
        }
        index
    }

    /// What the program had not freed, largest first. Kokkos's own buffers are left out: they are
    /// freed after the tools are finalized.
    pub fn still_live(&self, names: &Names) -> Vec<&Site> {
        let is_kokkos_own = |name: &str| {
            let marks = ["scratch", "uniquetoken", "usmobjectmem"];
            name.starts_with("Kokkos::") && marks.iter().any(|it| name.to_lowercase().contains(it))
        };
        let is_held = |site: &&Site| site.live.bytes > 0 && !is_kokkos_own(&names[site.name]);
        let mut sites: Vec<_> = self.sites.iter().filter(is_held).collect();
        sites.sort_by_key(|site| std::cmp::Reverse(site.live.bytes));
        sites
    }

    /// For each node, the most that `space` held right after an allocation made in or below it.
    pub fn peak_bytes_by_node(&self, space: &str, tree: &Tree, names: &Names) -> Vec<u64> {
        let mut peaks = vec![0; tree.slots()];
        for site in self.sites.iter().filter(|site| &names[site.space] == space) {
            peaks[site.node.index()] = peaks[site.node.index()].max(site.space_peak_bytes);
        }
        for (id, node) in tree.iter().rev() {
            peaks[node.parent.index()] = peaks[node.parent.index()].max(peaks[id.index()]);
        }
        peaks
    }

    /// Adds the sites of `other`, and returns their indices here.
    fn add_sites(
        &mut self,
        other: &Memory,
        names: &[NameId],
        node: impl Fn(NodeId) -> NodeId,
    ) -> Vec<u32> {
        let translate = |site: &Site| Site {
            space: names[site.space.index()],
            node: node(site.node),
            name: names[site.name.index()],
            source: site.source.map(|source| source.renumbered(|name| names[name.index()])),
            ..*site
        };
        other.sites.iter().map(|site| self.add_site(translate(site))).collect()
    }

    /// The same with other ids for its names and nodes. Sites that become one are added up.
    pub fn renumbered(mut self, names: &[NameId], node: impl Fn(NodeId) -> NodeId) -> Memory {
        let (spaces, families) = (take(&mut self.spaces), take(&mut self.families));
        let mut new = Memory { spaces, families, ..Memory::default() };
        let sites = new.add_sites(&self, names, node);
        for Peak { holders, .. } in new.spaces.iter_mut().chain(&mut new.families) {
            holders.iter_mut().for_each(|(site, _)| *site = sites[*site as usize]);
            holders.sort_by_key(|&(site, _)| site);
            holders
                .dedup_by(|later, kept| (later.0 == kept.0).then(|| kept.1.add(later.1)).is_some());
            holders.sort_by_key(|&(_, held)| std::cmp::Reverse(held.bytes));
        }
        new
    }

    /// Adds another rank's. `names` and `nodes` translate the ids of `other` into ours.
    pub(crate) fn merge(&mut self, other: &Memory, names: &[NameId], nodes: &[NodeId]) {
        let sites = self.add_sites(other, names, |node| nodes[node.index()]);
        merge_peaks(&mut self.spaces, &other.spaces, &sites);
        merge_peaks(&mut self.families, &other.families, &sites);
    }

    pub fn check(&self, tree: &Tree, names: &Names) -> Result<(), String> {
        let sound = |site: &Site| {
            site.node.index() < tree.slots() && site.space.0.max(site.name.0) < names.len() as u32
        };
        let mut holders = self.spaces.iter().chain(&self.families).flat_map(|peak| &peak.holders);
        if self.sites.iter().all(sound) && holders.all(|h| (h.0 as usize) < self.sites.len()) {
            return Ok(());
        }
        Err("an allocation refers to a node, name or site that does not exist".into())
    }
}

fn merge_peaks(ours: &mut Vec<Peak>, theirs: &[Peak], sites: &[u32]) {
    for peak in theirs {
        let place = ours.iter().position(|known| known.name == peak.name).unwrap_or_else(|| {
            ours.push(Peak { name: peak.name.clone(), ..Peak::default() });
            ours.len() - 1
        });
        let known = &mut ours[place];
        if known.spread.merge(&peak.spread) {
            known.bytes = peak.bytes;
            known.holders =
                peak.holders.iter().map(|&(site, held)| (sites[site as usize], held)).collect();
        }
    }
}
