//! Files what one profile holds under the places of another.

use std::borrow::Cow;

use crate::memory::Memory;
use crate::{LAST_STATE_SOURCE, NameId, Names, NodeId, Profile, Tree, display_name};

impl Tree {
    /// Finds or adds each of `other`'s places, with these counters. Returns their ids here.
    fn graft(&mut self, other: &Tree, names: &[NameId], counters: &[&str]) -> Vec<NodeId> {
        counters.iter().for_each(|counter| self.set_unit(counter, other.unit(counter)));
        let mut nodes = vec![NodeId::ROOT];
        for (theirs, node) in other.iter() {
            let ours = self.child(nodes[node.parent.index()], node.kind, names[node.name.index()]);
            for counter in counters {
                self.add_to_counter(counter, ours, other.counter(counter, theirs));
            }
            nodes.push(ours);
        }
        self.add_sources(other, &nodes, names);
        nodes
    }
}

impl Profile {
    /// Takes from another tool's profile of the same process what this one lacks: counters and
    /// memory. Times and counts stay this profile's own. Neither may have call stacks left.
    pub fn complete_with(&mut self, other: &Profile) {
        self.process.high_water_kb = self.process.high_water_kb.max(other.process.high_water_kb);
        if other.process.tool == LAST_STATE_SOURCE {
            return self.catch_up_with(other);
        }
        let is_new = |name: &&str| self.tree.counter_names().all(|known| known != *name);
        let counters: Vec<_> = other.tree.counter_names().filter(is_new).collect();
        let takes_memory = self.memory.sites.is_empty() && !other.memory.sites.is_empty();
        if counters.is_empty() && !takes_memory {
            return;
        }
        let memory = self.adopt(other, &counters);
        if takes_memory {
            self.memory = memory;
        }
    }

    /// Adds the places of `other`, with these counters. Returns its memory, with this profile's ids.
    pub(crate) fn adopt(&mut self, other: &Profile, counters: &[&str]) -> Memory {
        let names: Vec<_> = other.names.iter().map(|name| self.names.intern(name)).collect();
        let nodes = self.tree.graft(&other.tree, &names, counters);
        other.memory.clone().renumbered(&names, |node| nodes[node.index()])
    }

    /// From labels as the program passed them to names as reports show them.
    pub fn demangled(self) -> Profile {
        self.renamed(|_, label| display_name(label.as_bytes()))
    }

    /// Places that then have one path, as those of several threads do, become one.
    pub(crate) fn renamed(self, new_name: impl Fn(NameId, &str) -> Cow<str>) -> Profile {
        let (mut names, mut tree) = (Names::default(), Tree::default());
        let shown = |(name, id)| names.intern(&new_name(NameId(id), name));
        let ids: Vec<_> = self.names.iter().zip(0..).map(shown).collect();
        let nodes = tree.graft(&self.tree, &ids, &self.tree.counter_names().collect::<Vec<_>>());
        self.tree.iter().for_each(|(id, node)| tree[nodes[id.index()]].stats.add(&node.stats));
        let memory = self.memory.renumbered(&ids, |node| nodes[node.index()]);
        let host = self.host.map(|host| host.renumbered(|node| nodes[node.index()]));
        let history = self.history.map(|history| history.renumbered(|node| nodes[node.index()]));
        Profile { names, tree, memory, host, history, ..self }
    }
}
