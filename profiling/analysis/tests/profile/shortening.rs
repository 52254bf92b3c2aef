//! Shortened names fit, and stay apart.

use std::collections::HashSet;

use kp_analysis::shorten::shorten;
use proptest::collection::vec;
use proptest::prelude::*;
use unicode_width::UnicodeWidthStr;

use super::seeded;

#[test]
fn what_tells_least_goes_first() {
    let name = "App::Hydro::Flux<Kokkos::View<double*, Kokkos::LayoutLeft>, App::Mesh>";
    let shortened = [70, 60, 40, 25].map(|width| shorten(&[name], width).remove(0));
    let expected = [
        name,
        "App::Hydro::Flux<View<double*, LayoutLeft>, Mesh>",
        "App::Hydro::Flux<View<...>, Mesh>",
        "App::Hydro::Flux<...>",
    ];
    assert_eq!(shortened, expected);
    assert_eq!(shorten(&["ArborX::CrsGraphWrapper::two_pass::first"], 24), ["...two_pass::first"]);
}

#[test]
fn twins_show_where_they_differ() {
    let name =
        |tag| format!("App::Flux<Grid<Cells<double, 3, Periodic>, {tag}>, Policy<Static, long>>");
    let expected = ["App::Flux...Upwind>, Polic...", "App::Flux...Central>, Poli..."];
    assert_eq!(shorten(&[name("Upwind"), name("Central")], 29), expected);
}

#[test]
fn the_programs_own_part_of_a_name_stays() {
    let reducer = "Kokkos::Impl::FunctorAnalysis<Kokkos::RangePolicy<>, double>::Reducer";
    let wrapped = |name| format!("Kokkos::Impl::CombinedFunctorReducer<{name}, {reducer}, void>");
    let lambda =
        "App::Solver<double, 3>::residual(App::Mesh const&, int)::{lambda(int, double&)#2}";
    let names =
        [wrapped("App::Dot") + "/App::Real", wrapped("App::Dot") + "/App::Dual", wrapped(lambda)];
    let expected = ["App::Dot/App::Real", "App::Dot/App::Dual", "...residual()::{lambda()#2}"];
    assert_eq!(shorten(&names, 30), expected);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn names_fit_and_differ_exactly_where_they_did(
        stem in "[a<>:, 界]{0,60}",
        ends in vec("[ab<>:.# 2é]{0,3}(::x<y>){0,9}", 1..30),
        width in 24..50usize,
    ) {
        let names: Vec<_> = ends.iter().map(|end| format!("{stem}{end}")).collect();
        let short = shorten(&names, width);
        let distinct = |names: &[String]| names.iter().collect::<HashSet<_>>().len();
        prop_assert_eq!(distinct(&short), distinct(&names));
        for (name, short) in names.iter().zip(&short) {
            prop_assert!(short.width() <= width, "{short}");
            prop_assert!(name.width() > width || name == short, "{name}");
        }
    }
}
