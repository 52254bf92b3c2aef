//! A view has an address.

use super::*;

const THEME: &[&str] = &["style", "html", "color-scheme"];
const VIEW: [&[&str]; 4] = [THEME, &["search"], FRAMES, NAMES];

#[test]
fn a_view_survives_a_reload_and_opens_from_its_address_and_back_undoes_each_step() {
    let choices: [&[&str]; 6] = [
        &["click", "#theme"],
        SEARCH,
        &["type", " s"],
        &["click", ".flame button >> solve"],
        &["click", ".tabs button >> Regions"],
        &["click", "th button >> Name"],
    ];
    let (back, forward) = (&["back"][..], &["forward"][..]);
    let journeys: [&[&[&str]]; 6] =
        [&choices, &[&["reload"]], &[back], &[back, back], &[back, back], &[forward; 5]];
    let mut steps = journeys.map(|journey| [journey, &VIEW].concat()).concat();
    steps.extend([&["open"][..]].into_iter().chain(VIEW));
    let seen = use_report(&[solver(0, 3.0)], &steps);

    let all = ["whole run", "step", "solve", "axpy", "dot", "compact"];
    let chosen = json!(["dark", " s", all[..5], ["solve", "step"]]);
    let expected = [
        chosen.clone(),
        chosen.clone(),
        json!(["dark", " s", all[..5], ["step", "solve"]]),
        json!(["dark", " s", all, ["compact"]]),
        json!(["light", "", all, ["axpy", "compact", "dot"]]),
        chosen.clone(),
        chosen,
    ];
    let views = seen.as_array().unwrap().chunks(VIEW.len()).map(|view| json!(view));
    assert_eq!(Vec::from_iter(views), expected);
}

#[test]
fn an_address_of_another_run_shows_what_this_one_has() {
    let address = "zoom=region+step&zoom=region+solve&zoom=for+gone&siblings=5-1e9&side=old\
                   &time=Copies&time.sort=Rate&time.rows=x&time.open=77&at=%&theme=";
    let seen = use_report(&[solver(0, 3.0)], &[&["open", address], FRAMES, NAMES]);
    let expected =
        json!([["whole run", "step", "solve", "axpy", "dot"], ["axpy", "compact", "dot"]]);
    assert_eq!(seen, expected);
}

#[test]
fn a_shared_address_opens_at_the_part_last_used() {
    let (is_shown, sort) = (&["inView", "#memory"][..], &["click", "#memory th button"][..]);
    let seen = use_report(&troubled_job(), &[is_shown, sort, &["open"], is_shown]);
    assert_eq!(seen, json!([false, true]));
}

#[test]
fn the_theme_follows_the_system_and_then_the_button() {
    let page = page_of(Exec::kp(["report"]).arg(folder(&[solver(0, 3.0)]).path()));
    let steps = [THEME, &["darken"], THEME, &["click", "#theme"], THEME];
    assert_eq!(
        Browser::Chromium.browse(&page.file("page.html"), &steps),
        ["light", "dark", "light"]
    );
}
