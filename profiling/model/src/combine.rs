//! One profile from those of several tools in one process.

use crate::{NodeId, Profile};

impl Profile {
    /// Takes from another tool's profile of the same process what this one lacks: counters and
    /// memory. Times and counts stay this profile's own.
    pub fn complete_with(&mut self, other: &Profile) {
        self.process.high_water_kb = self.process.high_water_kb.max(other.process.high_water_kb);
        let is_new = |name: &&str| self.tree.counter_names().all(|known| known != *name);
        let counters: Vec<_> = other.tree.counter_names().filter(is_new).collect();
        let takes_memory = self.memory.sites.is_empty() && !other.memory.sites.is_empty();
        if counters.is_empty() && !takes_memory {
            return;
        }
        let names: Vec<_> = other.names.iter().map(|name| self.names.intern(name)).collect();
        let mut nodes = vec![NodeId::ROOT];
        for (theirs, node) in other.tree.iter() {
            let parent = nodes[node.parent.index()];
            let ours = self.tree.child(parent, node.kind, names[node.name.index()]);
            for counter in &counters {
                self.tree.add_to_counter(counter, ours, other.tree.counter(counter, theirs));
            }
            nodes.push(ours);
        }
        if takes_memory {
            self.memory = Default::default();
            self.memory.merge(&other.memory, &names, &nodes);
        }
    }
}
