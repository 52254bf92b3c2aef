//! What rocprofv3's CSV files and its databases have in common.

use crate::Profiler;

pub const PROFILER: Profiler = Profiler {
    tool: "rocprofv3",
    for_dispatches: "run rocprofv3 with --kernel-trace",
    for_ranges: "run rocprofv3 with --marker-trace and KOKKOS_TOOLS_LIBS=libkp_roctx_connector.so",
    for_launches: "run rocprofv3 with --hip-runtime-trace",
};

/// What a row of host activity is.
pub enum Event {
    Call,
    Range,
    /// A call of ROCTX that marks nothing.
    Other,
}

impl Event {
    /// `domain` is as in `HIP_RUNTIME_API_EXT` or `MARKER_CORE_RANGE_API`.
    #[inline]
    pub fn of(domain: &[u8]) -> Event {
        let domain = domain.trim_ascii_start();
        let is_in = |name: &[u8]| {
            domain.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
        };
        if !is_in(b"MARKER") {
            Event::Call
        } else if is_in(b"MARKER_CONTROL") || is_in(b"MARKER_NAME") {
            Event::Other
        } else {
            Event::Range
        }
    }
}
