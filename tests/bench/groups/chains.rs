//! The filter, the sampler, two tools at once, and vendor connectors with no consumer.

use crate::row::Row;
use crate::run::Workload::{App, Mangled};
use crate::run::{Run, Setting};

/// Every kernel matches one of them, so that the timer pays for all.
pub const THREE_PATTERNS: Setting = |tool, exec| {
    let patterns = ".*flux_0[0-3].*\n.*flux_0[4-6].*\n.*flux_0[7-9].*\n";
    (tool.file("patterns.txt", patterns).env("KOKKOSP_KERNEL_FILTER", "patterns.txt"), exec)
};

pub const ONE_IN_100: Setting = |tool, exec| (tool.env("KOKKOS_TOOLS_SAMPLER_SKIP", "99"), exec);

pub fn rows() -> Vec<Row> {
    let filtered = |workload| {
        let run = Run::new("kernel_filter;kernel_timer", workload).setting(THREE_PATTERNS);
        Row::cost("filter;timer", run.clone()).upstream(run.upstream().operations(50_000))
    };
    let on_app = |name, libraries| Row::cost(name, Run::new(libraries, App));
    let sampled = Run::new("kokkos_sampler;kernel_timer", App).setting(ONE_IN_100);
    vec![
        filtered(App).must(1.2).stretch(1.1),
        filtered(Mangled).must(2.2).stretch(1.4),
        Row::cost("sampler;timer", sampled).must(0.7).stretch(0.5),
        // Upstream's timer would not load the stack.
        on_app("timer;stack", "kernel_timer;space_time_stack")
            .must(1.3)
            .stretch(1.1)
            .without_upstream(),
    ]
}
