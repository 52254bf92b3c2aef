//! The page of a scaling study. It is static: each label goes through [`escaped`].

use std::path::Path;

use anyhow::Result;
use kp_analysis::scaling::{Curve, Gain, Scaling, Sheet};
use kp_analysis::shorten::shorten;
use kp_profile::Kind;
use kp_profile::text::{percent, printable};

use super::plot::{self, Line, Scale};

const TEMPLATE: &str = include_str!("page.html");
const STYLE: &str = include_str!("../html/page/page.css");
/// `page.html` has a colour for each.
const MAX_LINES: usize = 6;
const MIN_PLOTTED_PERCENT: f64 = 1.0;
const MAX_ROWS: usize = 200;
const LEGEND_WIDTH: usize = 48;

pub fn escaped(text: &str) -> String {
    let text = printable(text).replace('&', "&amp;").replace('"', "&quot;");
    text.replace('<', "&lt;").replace('>', "&gt;")
}

pub fn save(path: &Path, scaling: &Scaling) -> Result<()> {
    crate::html::save_with(path, |out| out.write_all(page(scaling).as_bytes()))
}

fn page(scaling: &Scaling) -> String {
    let [sizes, losses, kernels, regions] = scaling.sheets().map(table);
    let cards = [
        notes("Caveats", &scaling.caveats()),
        notes("Findings", &scaling.findings()),
        plots(scaling, "The run and its longest kernels", Kind::is_kernel),
        sizes,
        losses,
        kernels,
        match regions.is_empty() {
            true => String::new(),
            false => plots(scaling, "The run and its longest regions", |kind| kind == Kind::Region),
        },
        regions,
    ];
    let page = TEMPLATE.replace("{style}", STYLE).replace("{title}", &scaling.title());
    page.replace("{cards}", &cards.concat())
}

fn card(class: &str, title: &str, body: &str) -> String {
    let heading = format!("<div class=\"heading\"><h2>{}</h2></div>", escaped(title));
    format!("<section class=\"card {class}\">{heading}{body}</section>\n")
}

fn elements(tag: &str, texts: &[String]) -> String {
    texts.iter().map(|text| format!("<{tag}>{}</{tag}>", escaped(text))).collect()
}

fn notes(title: &str, lines: &[String]) -> String {
    match lines {
        [] => String::new(),
        _ => card(&title.to_lowercase(), title, &format!("<ul>{}</ul>", elements("li", lines))),
    }
}

fn table(Sheet { title, columns, rows }: Sheet) -> String {
    if rows.is_empty() {
        return String::new();
    }
    let row = |(cells, name): &(Vec<String>, String)| {
        format!("<tr><td>{}</td>{}</tr>\n", escaped(name), elements("td", cells))
    };
    let (head, body) =
        (elements("th", &columns), String::from_iter(rows.iter().take(MAX_ROWS).map(row)));
    let mut table =
        format!("<table><thead><tr><th>name</th>{head}</tr></thead><tbody>{body}</tbody></table>");
    if rows.len() > MAX_ROWS {
        table += &format!("<p>... and {} more</p>", rows.len() - MAX_ROWS);
    }
    card("sheet", &title, &table)
}

fn plots(scaling: &Scaling, title: &str, wanted: fn(Kind) -> bool) -> String {
    let sizes = || 0..scaling.points.len();
    let matters = |(_, curve): &(_, &Curve)| {
        sizes().any(|at| percent(curve.seconds[at], scaling.run_seconds[at]) >= MIN_PLOTTED_PERCENT)
    };
    let longest = Vec::from_iter(scaling.curves_of(wanted).filter(matters).take(MAX_LINES));
    let names = shorten(&Vec::from_iter(longest.iter().map(|it| printable(it.0))), LEGEND_WIDTH);
    let lines = |figure: fn(Gain) -> f64| {
        let line = |name, style, seconds: &[f64]| {
            let values = sizes().map(|at| scaling.gain(seconds, at).map(figure)).collect();
            Line { name, style, values }
        };
        let ideal = Vec::from_iter(sizes().map(|at| scaling.ideal_seconds(1.0, at)));
        let mut lines = vec![line("whole run", "run".into(), &scaling.run_seconds)];
        for (number, (name, (_, curve))) in names.iter().zip(&longest).enumerate() {
            lines.push(line(name, format!("line{number}"), &curve.seconds));
        }
        lines.push(line("ideal", "ideal".into(), &ideal));
        lines
    };
    let cores = Vec::from_iter(scaling.points.iter().map(|point| point.size.cores));
    let figure = |caption: &str, scale, lines: &[Line]| {
        let svg = plot::svg(caption, &cores, scale, lines);
        format!("<figure><figcaption>{caption}</figcaption>{svg}</figure>")
    };
    let (speed_ups, efficiencies) = (lines(|it| it.speed_up), lines(|it| it.efficiency_percent));
    let key = |line: &Line| format!("<span class=\"{}\">{}</span>", line.style, escaped(line.name));
    let body = [
        figure("Speed-up", Scale::Factor, &speed_ups),
        figure("Efficiency", Scale::Percent, &efficiencies),
    ];
    let keys = String::from_iter(speed_ups.iter().map(key));
    card(
        "plots",
        title,
        &format!("<div class=\"pair\">{}</div><div class=\"keys\">{keys}</div>", body.concat()),
    )
}
