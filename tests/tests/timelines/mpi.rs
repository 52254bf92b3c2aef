//! MPI calls, on both real MPIs.

use kp_tests::{Kokkos, Mpi, Program, Tool};

use crate::reader::{BOTH, ENDINGS, Trace};

#[test]
fn calls_lie_inside_their_region_and_a_million_polls_are_a_few_slices() {
    for mpi in Mpi::ALL {
        let ranks = mpi.launch(2, Program::new("messages", Kokkos::V45Serial).mpi(mpi)).arg("poll");
        let output = Tool::new(format!("kernel_timer;{BOTH}")).env("KP_MPI_TIMES", "1").run(ranks);
        let first = output.all_recorded("kernel_timer").into_iter();
        let counted = first.filter_map(|it| it.calls().get("halo[region]/MPI_Test[mpi]").copied());
        assert!(output.stdout.contains(&format!("polls {}\n", counted.sum::<u64>())), "{output}");
        for ending in ENDINGS {
            let trace = Trace::load(&output.file(&format!("rank0{ending}")));
            let mut on_thread = trace.outline("Main thread");
            on_thread.retain(|line| !line.contains("fence "));
            assert_eq!(on_thread, ["mpi MPI_Barrier", "region halo", ".mpi MPI_Irecv"]);
            let polls: Vec<_> =
                trace.slices.iter().filter(|it| it.track == "MPI polls, Main thread").collect();
            assert!(
                polls.len() < 5000 && !trace.named("MPI_Test (polling)").is_empty(),
                "{polls:?}"
            );
            let from_first_to_last = (polls[polls.len() - 1].end() - polls[0].ns) as f64;
            let ratio = from_first_to_last / output.measured("poll_0").as_nanos() as f64;
            assert!((0.95..1.01).contains(&ratio), "{ratio}");
        }
    }
}
