//! Deep copies. One is named `"destination"="source" (FROM->DestinationSpace)`.
//!
//! Kokkos reports a size for every `deep_copy`, but that is not always what moved:
//!
//! | The call                    | Kokkos reports                    | FROM is          | Moved     |
//! |-----------------------------|-----------------------------------|------------------|-----------|
//! | Sets a View to a value      | A host source with a fixed label  | [`FILL`]         | Nothing   |
//! | Copies a View onto itself   | One address twice                 | [`ITSELF`]       | Nothing   |
//! | Copies element by element   | The span, gaps too; then a kernel | The source space | At most   |
//! | Copies one block            | Its size                          | The source space | That size |

use hashbrown::HashSet;

use crate::memory::family_of;
use crate::{Kind, NameId, Node, Process, Profile, Summary};

pub const FILL: &str = "fill";
pub const ITSELF: &str = "itself";

const HOST: &str = "Host";
/// What Kokkos calls a plain value: without an execution space, and with one.
const VALUE_LABELS: [&str; 2] = ["Scalar", "(none)"];
const FILL_KERNEL: &str = "Kokkos::ViewFill-";
const ELEMENT_KERNEL: &str = "Kokkos::ViewCopy-";

pub fn name(destination: &str, source: &str, from: &str, to_space: &str) -> String {
    format!("\"{destination}\"=\"{source}\" ({from}->{to_space})")
}

/// The FROM of a name, as far as the arguments of the hook tell.
pub fn origin<'a>(source: &str, from_space: &'a str, is_onto_itself: bool) -> &'a str {
    match from_space {
        _ if is_onto_itself => ITSELF,
        HOST if VALUE_LABELS.contains(&source) => FILL,
        _ => from_space,
    }
}

pub fn moves_data(from: &str) -> bool {
    from != FILL && from != ITSELF
}

/// Splits a copy's name into its Views, its FROM and its destination space.
pub fn parts(name: &str) -> Option<(&str, &str, &str)> {
    let (views, route) = name.strip_suffix(')')?.rsplit_once(" (")?;
    let (from, to_space) = route.split_once("->")?;
    Some((views, from, to_space))
}

/// The reverse of [`parts`].
pub fn joined(views: &str, from: &str, to_space: &str) -> String {
    format!("{views} ({from}->{to_space})")
}

/// The name with its spaces spelled as upstream's sections are.
pub fn with_families(name: &str) -> Option<String> {
    let (views, from, to) = parts(name)?;
    Some(joined(views, family_of(from).unwrap_or(from), family_of(to).unwrap_or(to)))
}

impl Profile {
    /// Corrects each FROM by what ran inside the copy, and drops the bytes that did not move.
    pub(crate) fn classify_copies(&mut self) {
        let Profile { names, tree, memory, .. } = self;
        let copies = tree.iter().filter(|(_, node)| node.kind == Kind::Copy);
        let copies: Vec<_> = copies.map(|(id, _)| id).collect();
        if copies.is_empty() {
            return;
        }
        let [filled, by_element] = [FILL_KERNEL, ELEMENT_KERNEL].map(|prefix| {
            let inside = tree.iter().filter(|(_, node)| tree[node.parent].kind == Kind::Copy);
            let kernels = inside.filter(|(_, node)| names[node.name].starts_with(prefix));
            kernels.map(|(_, node)| node.parent).collect::<HashSet<_>>()
        });
        // A program may label a View as Kokkos labels a value.
        let value_ends = VALUE_LABELS.map(|label| {
            let mut sites = memory.sites.iter();
            let is_view = sites.any(|it| &names[it.name] == label && &names[it.space] == HOST);
            (format!("=\"{label}\""), is_view)
        });
        for id in copies {
            let Some((views, given, to)) = parts(&names[tree[id].name]) else { continue };
            let value = value_ends.iter().find(|(end, _)| views.ends_with(end));
            let from = match (given, value) {
                // A row and a column of one matrix start at one address.
                (ITSELF, _) if by_element.contains(&id) => to,
                (FILL | HOST, Some((_, false))) if !by_element.contains(&id) => FILL,
                (FILL | HOST, Some(_)) if filled.contains(&id) => FILL,
                (FILL, _) => HOST,
                _ => given,
            };
            if !moves_data(from) {
                tree[id].stats.bytes = 0;
            }
            if from != given {
                let name = joined(views, from, to);
                tree.rename(id, names.intern(&name));
            }
        }
    }
}

/// What a copy moved.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Volume {
    /// It is no transfer, or the profile's source does not tell.
    Unstated,
    Exactly(u64),
    AtMost(u64),
}

impl Volume {
    pub fn exact(self) -> Option<f64> {
        if let Volume::Exactly(bytes) = self { Some(bytes as f64) } else { None }
    }

    pub fn bound(self) -> Option<f64> {
        if let Volume::AtMost(bytes) = self { Some(bytes as f64) } else { None }
    }

    pub fn plus(self, other: Volume) -> Volume {
        use Volume::*;
        match (self, other) {
            (Unstated, only) | (only, Unstated) => only,
            (Exactly(a), Exactly(b)) => Exactly(a.saturating_add(b)),
            (Exactly(a) | AtMost(a), Exactly(b) | AtMost(b)) => AtMost(a.saturating_add(b)),
        }
    }
}

/// Tells the volume of any copy of a summary, in any view.
pub struct Volumes<'a> {
    summary: &'a Summary,
    by_element: HashSet<NameId>,
    /// Whether the time of a copy may be only that of its launch.
    lacks_fences: bool,
}

impl<'a> Volumes<'a> {
    /// Needs the top-down view.
    pub fn of(summary: &'a Summary) -> Volumes<'a> {
        let (tree, names) = (&summary.top_down.tree, &summary.names);
        let inside = tree.iter().filter(|(_, node)| tree[node.parent].kind == Kind::Copy);
        let kernels = inside.filter(|(_, node)| names[node.name].starts_with(ELEMENT_KERNEL));
        let by_element = kernels.map(|(_, node)| tree[node.parent].name).collect();
        let copies = tree.iter().filter(|(_, node)| node.kind == Kind::Copy);
        let spaces = copies.filter_map(|(_, node)| parts(&names[node.name]));
        let mut spaces = spaces.flat_map(|(_, from, to)| [from, to]);
        let Process { fences, device, interface_version, .. } = &summary.first;
        let is_unfenced = *fences == 0 && interface_version.is_some();
        let lacks_fences = device.is_none()
            && (is_unfenced || summary.missed_fences > 0)
            && spaces.any(|space| family_of(space).is_some_and(|family| family != "HOST"));
        Volumes { summary, by_element, lacks_fences }
    }

    pub fn bytes_per_second(&self, volume: Volume, seconds: f64) -> Option<f64> {
        let bytes = volume.exact().filter(|&bytes| bytes > 0.0 && seconds > 0.0)?;
        (!self.lacks_fences).then(|| bytes / seconds)
    }

    pub fn at(&self, node: &Node) -> Volume {
        let Summary { first, names, .. } = self.summary;
        if node.kind != Kind::Copy || first.tool == crate::STACK_SOURCE {
            return Volume::Unstated;
        }
        let knows_addresses = first.interface_version.is_some();
        let is_bound = match parts(&names[node.name]) {
            Some((_, from, _)) if !moves_data(from) => return Volume::Unstated,
            _ if self.by_element.contains(&node.name) => true,
            Some((_, from, to)) if needs_one_block(from, to) => false,
            // The kernel that would tell was not recorded.
            _ if first.untimed || first.filtered => true,
            Some((views, from, to)) => !knows_addresses && from == to && has_one_label(views),
            // Copies of all sorts, past the limit on names.
            None => knows_addresses,
        };
        if is_bound { Volume::AtMost(node.stats.bytes) } else { Volume::Exactly(node.stats.bytes) }
    }
}

/// Kokkos refuses gaps between spaces that no one kernel can reach.
fn needs_one_block(from: &str, to: &str) -> bool {
    let is_device = |space| ["Cuda", "HIP", "SYCLDeviceUSM", "OpenMPTargetSpace"].contains(&space);
    from == HOST && is_device(to) || to == HOST && is_device(from)
}

fn has_one_label(views: &str) -> bool {
    views.split_once("\"=\"").is_some_and(|(to, from)| to.get(1..) == from.strip_suffix('"'))
}
