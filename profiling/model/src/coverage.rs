//! What a profile could not have seen, so that its absence is not told as a fact of the program.

use crate::{FLAT_SOURCE, Kind, STACK_SOURCE, Summary};

/// The first version of Kokkos's tools interface that calls the fence hooks.
const INTERFACE_WITH_FENCES: u64 = 20210623;

impl Summary {
    /// Whether the source was one of upstream's flat files, which do not tell what ran inside what.
    pub fn is_flat_only(&self) -> bool {
        self.first.tool == FLAT_SOURCE
    }

    /// Whether kernels ran that the profile does not list, so that their time is in no kernel total.
    pub fn omits_kernels(&self) -> bool {
        self.first.filtered || self.first.tool == STACK_SOURCE
    }

    /// Whether this Kokkos never tells a tool of a fence, as 3.4 does not.
    pub fn kokkos_hides_fences(&self) -> bool {
        self.first.interface_version.is_some_and(|version| version < INTERFACE_WITH_FENCES)
    }

    /// Whether the tool would have timed a span of this kind.
    pub fn tool_times(&self, kind: Kind) -> bool {
        match (self.first.tool.as_str(), kind) {
            _ if self.first.untimed => false,
            (_, Kind::Mpi) => self.mpi.processes > 0,
            (FLAT_SOURCE, Kind::Copy | Kind::Fence | Kind::Section) => false,
            (STACK_SOURCE, Kind::Fence | Kind::Section) => false,
            // Upstream's stack left them out from 2023 to 2026.
            (STACK_SOURCE, Kind::Copy) => self.flat.tree.iter().any(|(_, node)| node.kind == kind),
            ("kernel_timer", Kind::Copy | Kind::Fence) => self.device.processes > 0,
            ("papi_connector" | "variorum_connector", Kind::Fence) => false,
            _ => true,
        }
    }

    pub fn tool_follows_memory(&self) -> bool {
        ["space_time_stack", "memory_events", "memory_usage"].contains(&self.first.tool.as_str())
    }
}
