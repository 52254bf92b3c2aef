//! The columns that we put before rocprofv3's own.

use kp_formats::spreadsheet::cell;
use kp_profile::NodeId;

use crate::NOT_FROM_KOKKOS;
use crate::join::Places;

const ADDED_COLUMNS: &str = "Kokkos_Name,Kokkos_Regions";

/// By place.
#[derive(Default)]
pub struct AddedCells(Vec<Option<Box<str>>>);

impl AddedCells {
    /// The cells for what was launched at `place`, and a comma.
    pub fn at(&mut self, place: NodeId, places: &Places) -> &str {
        self.0.resize(places.paths.slots(), None);
        self.0[place.index()].get_or_insert_with(|| {
            let mut path = places.paths.path(place, &places.names);
            let name = path.pop().unwrap_or(NOT_FROM_KOKKOS);
            format!("{},{},", cell(name), cell(&path.join("/"))).into()
        })
    }
}

/// The first line of a file that we write, given the names that follow ours.
pub fn header_line<'a>(columns: impl IntoIterator<Item = &'a str>) -> String {
    let names = columns.into_iter().map(cell);
    names.fold(ADDED_COLUMNS.to_owned(), |line, name| line + "," + &name) + "\n"
}
