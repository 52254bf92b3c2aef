//! Real Kokkos.

use std::collections::BTreeMap;

use kp_tests::{Exec, Kokkos, Program, Tool};

use crate::reader::{BOTH, Trace};

#[test]
fn real_kokkos_gives_every_event_with_its_nesting() {
    for (kokkos, back_end) in [(Kokkos::V34, "Serial"), (Kokkos::V45OpenMp, "OpenMP")] {
        let output = Tool::new(BOTH).run(Program::new("basic", kokkos));
        assert!(!output.stderr.contains("warning"), "{output}");
        assert!(output.json(".trace.json").is_array());
        for trace in Trace::both(&output) {
            let mut on_thread = trace.outline("Main thread");
            assert!(!on_thread.iter().any(|line| line.contains("Tool")), "{on_thread:?}");
            on_thread.retain(|line| !line.contains("fence "));
            let steps = ["region step", ".region solve"].repeat(3);
            let rest = [r#"copy "b"="a" (Host->Host)"#, "mark checkpoint"];
            assert_eq!(on_thread, [&["region setup"], &*steps, &rest].concat());

            let instance = &trace.only("fill").track;
            assert!(instance.starts_with(&format!("{back_end} instance")), "{instance}");
            let mut kernels = trace.outline(instance);
            kernels.retain(|line| !line.contains("Kokkos::"));
            let steps = ["for axpy", "reduce dot", "scan prefix"].repeat(3);
            let rest = ["for App::Unlabelled", "for App::Tagged/App::Tag"];
            assert_eq!(kernels, [&["for fill"], &*steps, &rest].concat());

            let mut pairs = trace.named("solve").into_iter().zip(trace.named("dot"));
            assert!(pairs.all(|(solve, dot)| solve.holds(dot)));
            assert_eq!(trace.outline("Sections"), ["section io"]);
            assert_eq!(trace.only("case").args, "value=basic");
            let memory = &trace.counters["Host memory"];
            assert_eq!(memory.windows(2).filter(|pair| pair[1] - pair[0] == 80_000).count(), 3);
        }
    }
}

#[test]
fn openmp_partitions_have_a_track_each() {
    let tool = Tool::new(BOTH).env("OMP_NUM_THREADS", "2");
    for trace in Trace::both(&tool.run(Program::new("partitions", Kokkos::V45OpenMp))) {
        assert_eq!(trace.outline(&trace.named("left")[0].track), ["for left"; 50]);
        assert_eq!(trace.outline(&trace.named("right")[0].track), ["for right"; 70]);
    }
}

#[test]
fn an_applications_timeline_has_each_call_that_the_timer_counted() {
    let output = Tool::new(format!("kernel_timer;{BOTH}")).run(Exec::dem(500, 10));
    let profile = kp_formats::upstream::dat::read(&output.bytes(".dat")).unwrap();
    let mut counted = BTreeMap::new();
    for (_, node) in profile.tree.iter().filter(|(_, node)| node.stats.calls > 0) {
        *counted.entry(profile.names[node.name].to_owned()).or_default() +=
            node.stats.calls as usize;
    }
    assert!(counted.values().sum::<usize>() > 1000);
    for trace in Trace::both(&output) {
        let is_timed = |category: &str| ["for", "reduce", "scan", "region"].contains(&category);
        assert_eq!(trace.count_by(|s| is_timed(&s.category).then(|| s.name.clone())), counted);
    }
}
