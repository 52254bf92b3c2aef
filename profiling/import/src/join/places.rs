//! The names, the paths of ranges and the streams of one process, each as a number.

use hashbrown::HashMap;
use kp_profile::{NameId, Names, Tree, display_name};

#[derive(Default)]
pub struct Places {
    pub names: Names,
    /// One node for each path of ranges. The root is the place outside every range.
    pub paths: Tree,
    pub streams: Vec<Stream>,
    name_ids: HashMap<Box<[u8]>, NameId>,
    stream_ids: HashMap<(NameId, bool, u64), StreamId>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct StreamId(pub u32);

pub struct Stream {
    pub agent: NameId,
    pub name: String,
}

impl Places {
    #[inline]
    pub fn name(&mut self, label: &[u8]) -> NameId {
        let entry = self.name_ids.entry_ref(label);
        *entry.or_insert_with(|| self.names.intern(&display_name(label)))
    }

    /// Older kernel traces and all counter files tell only the hardware queue.
    pub fn stream(&mut self, agent: &[u8], is_queue: bool, number: u64) -> StreamId {
        let agent = self.name(agent);
        *self.stream_ids.entry((agent, is_queue, number)).or_insert_with(|| {
            let name = format!("{} {number}", if is_queue { "queue" } else { "stream" });
            self.streams.push(Stream { agent, name });
            StreamId(self.streams.len() as u32 - 1)
        })
    }
}
