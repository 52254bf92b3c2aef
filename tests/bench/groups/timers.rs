//! The kernel timer and the space-time stack.

use crate::row::Row;
use crate::run::Run;
use crate::run::Workload::{
    App, Churn, Copy, Grow, Hot, Mangled, Random, RandomCopy, RealKokkos, Unique,
};

pub const TIMERS: [(&str, &str); 2] = [("timer", "kernel_timer"), ("stack", "space_time_stack")];

fn kernel_rows((name, library): (&str, &str)) -> [Row; 7] {
    let run = |workload| Run::new(library, workload);
    let cost = |workload| Row::cost(name, run(workload));
    // Upstream is left out: it crashes on two threads.
    let two_threads = Row::new(format!("{name} two-threads"), "ns/op", run(App).threads(2))
        .per("x one", run(App));
    [
        cost(Hot).must(1.1).stretch(1.05),
        cost(App).must(1.15).stretch(1.05),
        cost(Mangled).must(1.35).stretch(1.2).upstream(run(Mangled).upstream().operations(500_000)),
        cost(Random).must(2.2).stretch(1.8),
        cost(Unique).must(14.0).stretch(10.0),
        two_threads.must(1.15).stretch(1.0),
        cost(RealKokkos).minus(run(RealKokkos).without_tool()).must(1.5).stretch(0.8),
    ]
}

pub fn rows() -> Vec<Row> {
    let run = |workload| Run::new("space_time_stack", workload);
    let cost = |workload| Row::cost("stack", run(workload));
    let memory_rows = [
        // Upstream does not record copies.
        cost(Copy).must(2.2).stretch(1.5).without_upstream(),
        cost(RandomCopy).without_upstream(),
        cost(Churn).must(2.7).stretch(1.5),
        // Upstream is quadratic here, so it gets a hundredth of the allocations.
        cost(Grow).must(10.0).stretch(5.0).upstream(run(Grow).upstream().operations(10_000)),
    ];
    TIMERS.into_iter().flat_map(kernel_rows).chain(memory_rows).collect()
}
