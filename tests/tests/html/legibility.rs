//! No text is cut or faint, at any width and in either theme.

use super::*;

/// The steps that look at `views` in every width and theme.
pub fn everywhere<'a>(views: &[&'a [&'a str]]) -> Vec<&'a [&'a str]> {
    let widths: [&[&str]; 3] = [&["resize", "390"], &["resize", "900"], &["resize", "1400"]];
    let mut steps = Vec::<&[&str]>::new();
    for view in views {
        steps.push(view);
        widths.into_iter().for_each(|width| steps.extend([width, &["cut"]]));
        steps.extend([&["faint"][..], &["click", "#theme"], &["faint"]]);
    }
    steps
}

#[track_caller]
pub fn assert_nothing_seen(seen: &Value) {
    let seen = seen.as_array().unwrap();
    assert!(!seen.is_empty() && seen.iter().all(|texts| texts == &json!([])), "{seen:?}");
}

#[test]
fn a_report_is_legible() {
    let views: [&[&str]; 3] = [
        &["click", "summary"],
        &["open", "time.open=1&ranks=Kernels&memory=Still+live&zoom=region+step"],
        &["open", "search=solve"],
    ];
    assert_nothing_seen(&use_report(&troubled_job(), &everywhere(&views)));
}

#[test]
fn a_comparison_is_legible() {
    let side = |axpy_seconds: f64| {
        [0.0, 0.01].map(|noise| {
            let mut run = solver(0, axpy_seconds + noise);
            run.add(NodeId::ROOT, Kind::For, &long_name("Left"), 1, 0.5 + noise);
            run.add(NodeId::ROOT, Kind::For, &long_name("Right"), 1, 0.6 - axpy_seconds / 10.0);
            run
        })
    };
    assert_nothing_seen(&use_diff(&side(2.0), &side(3.0), &everywhere(&[&["reload"]])));
}
