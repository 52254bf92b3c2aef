//! What a node of the call tree stands for.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    For,
    Reduce,
    Scan,
    Single,
    Region,
    Copy,
    Fence,
    /// A call of MPI, named like `MPI_Allreduce`. Nothing is filed under it.
    Mpi,
    /// Sections may overlap anything, so they hang from the root and belong to no total.
    Section,
    /// A region past a limit on the tree, with nothing filed under it. Only the flat view shows it.
    Folded,
}

impl Kind {
    #[inline]
    pub fn is_kernel(self) -> bool {
        matches!(self, Kind::For | Kind::Reduce | Kind::Scan | Kind::Single)
    }

    /// Whether the kind appears in the time trees. A fence's time stays with its parent there.
    pub fn is_structural(self) -> bool {
        !matches!(self, Kind::Fence | Kind::Section | Kind::Folded)
    }

    pub fn can_mark_steps(self) -> bool {
        self.is_kernel() || self == Kind::Region
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Kind::For => "for",
            Kind::Reduce => "reduce",
            Kind::Scan => "scan",
            Kind::Single => "single",
            Kind::Region => "region",
            Kind::Copy => "copy",
            Kind::Fence => "fence",
            Kind::Mpi => "mpi",
            Kind::Section => "section",
            Kind::Folded => "folded",
        }
    }

    /// The kind that the program gave.
    pub fn unfolded(self) -> Kind {
        if self == Kind::Folded { Kind::Region } else { self }
    }
}
