//! Each finding comes with its evidence, and only when the data calls for it.

use kp_analysis::findings;
use kp_profile::memory::{Amount, Peak, Site};
use kp_profile::{Ending, Summary, Views, copy};

use super::*;

fn found(profiles: impl IntoIterator<Item = Profile>) -> String {
    let mut summary = Summary::default();
    profiles.into_iter().for_each(|profile| summary.merge(Summary::new(profile, Views::FLAT)));
    findings::find(&summary).into_iter().map(|finding| finding.text).collect()
}

/// A run of 10 s with one entry.
fn run(kind: Kind, name: &str, calls: u64, seconds: f64) -> Profile {
    let mut profile = rank(0, 10.0);
    add(&mut profile, (NodeId::ROOT, kind, name), calls, seconds);
    profile
}

#[test]
fn what_counts_as_a_short_kernel_depends_on_the_back_end() {
    let on = |back_end: &str, calls, seconds| {
        let mut profile = run(Kind::For, "axpy", calls, seconds);
        profile.process.metadata.insert("Default Device".into(), back_end.into());
        found([profile])
    };
    let text = on("Cuda", 1_000_000, 4.0);
    assert!(text.contains("take 40% of the run; most is \"axpy\", at 4.00 us a call"), "{text}");
    assert_eq!([on("OpenMP", 1_000_000, 4.0), on("Serial", 4_000_000, 4.0)], ["", ""]);
    assert!(on("OpenMP", 4_000_000, 4.0).starts_with("Short kernels"));
    assert_eq!(on("Cuda", 1_000, 0.004), "");
}

#[test]
fn copies_count_when_they_repeat_and_cross_spaces() {
    let copies =
        |to, calls| found([run(Kind::Copy, &copy::name("x", "y", "Host", to), calls, 2.0)]);
    let text = copies("Cuda", 500);
    assert!(text.contains("20% of the run; most is \"x\"=\"y\" (Host->Cuda), 500 times"), "{text}");
    assert_eq!([copies("Host", 500), copies("Cuda", 2)], ["", ""]);
}

#[test]
fn a_view_allocated_in_a_loop_is_told_from_many_that_live_together() {
    let allocated = |count, at_peak| {
        let mut profile = run(Kind::Region, "step", 1, 1.0);
        let (space, name) = (profile.names.intern("Host"), profile.names.intern("tmp"));
        let allocated = Amount { count, bytes: count << 20 };
        profile.memory.add_site(Site {
            space,
            node: NodeId(1),
            name,
            allocated,
            ..Site::default()
        });
        let holders = vec![(0, Amount { count: at_peak, bytes: at_peak << 20 })];
        profile.memory.spaces.push(Peak { name: "Host".into(), holders, ..Peak::default() });
        found([profile])
    };
    let text = allocated(300, 1);
    assert!(text.contains("300 MiB in all; most is \"tmp\" in \"step\", 300 times"), "{text}");
    assert_eq!([allocated(300, 300), allocated(3, 1)], ["", ""]);
}

#[test]
fn type_names_are_told_from_labels() {
    let kernel = |name| found([run(Kind::For, name, 1, 5.0)]);
    for name in ["main::{lambda(int)#1}", "App::Flux<double>/App::Tag", "(unlabelled)"] {
        assert!(kernel(name).starts_with("Unlabelled kernels: 50% of the run"), "{name}");
    }
    for label in ["App::flux", "App::axpy<double>", "KokkosBlas::update<a,b,0>", "App::mix<a,b>/2"]
    {
        assert_eq!(kernel(label), "", "{label}");
    }
}

#[test]
fn no_finding_asks_for_a_change_inside_kokkos() {
    let functor = "KokkosBlas::Impl::Dot<Kokkos::View<double*>>";
    let wrapped = |name| format!("Kokkos::Impl::CombinedFunctorReducer<{name}, Reducer, void>");
    for name in ["Kokkos::ViewFill-1D", functor, &wrapped(functor)] {
        assert_eq!(found([run(Kind::For, name, 4_000_000, 4.0)]), "", "{name}");
    }
    assert!(found([run(Kind::Reduce, &wrapped("App::Dot"), 1, 4.0)]).starts_with("Unlabelled"));
}

#[test]
fn imbalance_counts_when_it_costs_time_in_a_whole_run() {
    let job = |seconds: [f64; 2], ending| {
        found([0, 1].map(|number| {
            let mut profile = run(Kind::For, "flux", 1, seconds[number]);
            (profile.process.rank, profile.process.ending) = (Some(number as u32), ending);
            profile
        }))
    };
    let text = job([2.0, 6.0], Ending::Finalized);
    assert!(
        text.contains("6.00 s on rank 1 and 4.00 s on average. The difference is 20%"),
        "{text}"
    );
    assert_eq!([job([8.0, 9.5], Ending::Finalized), job([0.1, 0.3], Ending::Finalized)], ["", ""]);
    assert_eq!(job([2.0, 6.0], Ending::Partial), "");
}
