//! What the passes of one process share: names, paths of ranges and streams, each as a number.

use hashbrown::HashMap;
use kp_formats::spreadsheet::cell;
use kp_profile::{NameId, Names, NodeId, Tree, display_name};

use crate::NOT_FROM_KOKKOS;

/// The columns that we put before rocprofv3's own.
pub const ADDED_COLUMNS: &str = "Kokkos_Name,Kokkos_Regions";

#[derive(Default)]
pub struct Places {
    pub names: Names,
    /// One node for each path of ranges. The root is the place outside every range.
    pub paths: Tree,
    pub streams: Vec<Stream>,
    name_ids: HashMap<Box<[u8]>, NameId>,
    stream_ids: HashMap<(NameId, bool, u64), StreamId>,
    cells: Vec<Option<Box<str>>>,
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

    /// The cells of [`ADDED_COLUMNS`] for what was launched at `place`, and a comma.
    pub fn cells(&mut self, place: NodeId) -> &str {
        self.cells.resize(self.paths.slots(), None);
        self.cells[place.index()].get_or_insert_with(|| {
            let mut path = self.paths.path(place, &self.names);
            let name = path.pop().unwrap_or(NOT_FROM_KOKKOS);
            format!("{},{},", cell(name), cell(&path.join("/"))).into()
        })
    }
}

/// The first line of a file that we write, given the names that follow [`ADDED_COLUMNS`].
pub fn header_line<'a>(columns: impl IntoIterator<Item = &'a str>) -> String {
    let names = columns.into_iter().map(cell);
    names.fold(ADDED_COLUMNS.to_owned(), |line, name| line + "," + &name) + "\n"
}
