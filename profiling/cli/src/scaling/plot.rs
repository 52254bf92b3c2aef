//! Lines over the number of cores, as SVG.

use std::fmt::Write;

use kp_profile::text::general;

use super::page::escaped;

const WIDTH: f64 = 560.0;
const HEIGHT: f64 = 300.0;
const LEFT: f64 = 52.0;
const RIGHT: f64 = WIDTH - 24.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = HEIGHT - 42.0;
const MAX_TICKS: f64 = 8.0;
/// The least distance between two labels of the horizontal axis.
const LABEL_WIDTH: f64 = 40.0;

pub struct Line<'a> {
    pub name: &'a str,
    /// Its CSS class.
    pub style: String,
    /// One for each count of cores.
    pub values: Vec<Option<f64>>,
}

#[derive(Clone, Copy)]
pub enum Scale {
    /// Logarithmic, as the cores are, so that ideal scaling is a straight line.
    Factor,
    Percent,
}

impl Scale {
    fn stretch(self, value: f64) -> f64 {
        match self {
            Scale::Factor => value.log2(),
            Scale::Percent => value,
        }
    }

    fn label(self, value: f64) -> String {
        match self {
            Scale::Factor => format!("{}x", general((value * 1000.0).round() / 1000.0)),
            Scale::Percent => format!("{value:.0}%"),
        }
    }

    /// At least two round values, from about `least` to about `most`.
    fn ticks(self, least: f64, most: f64) -> Vec<f64> {
        let (low, high, unit) = match self {
            Scale::Factor => (least.log2(), most.log2(), 1.0),
            Scale::Percent => (0.0, most, 20.0),
        };
        let step = unit * ((high - low) / unit / MAX_TICKS).ceil().max(1.0);
        // A point just past a tick fits in the margin, and is not worth another.
        let slack = 0.03 * (high - low) / step;
        let (first, last) =
            ((low / step + slack).floor() as i32, (high / step - slack).ceil() as i32);
        let ticks = (first..=last.max(first + 1)).map(|tick| f64::from(tick) * step);
        ticks.map(|tick| if let Scale::Factor = self { tick.exp2() } else { tick }).collect()
    }
}

/// Where `value` lies between the ends of `range`, from 0 to 1.
fn fraction(value: f64, range: [f64; 2]) -> f64 {
    if range[1] > range[0] { (value - range[0]) / (range[1] - range[0]) } else { 0.5 }
}

/// `cores` rise, and there is at least one.
pub fn svg(title: &str, cores: &[u64], scale: Scale, lines: &[Line]) -> String {
    let values = || lines.iter().flat_map(|line| line.values.iter().flatten().copied());
    let ticks = scale.ticks(values().fold(1.0, f64::min), values().fold(1.0, f64::max));
    let heights = [ticks[0], ticks[ticks.len() - 1]].map(|tick| scale.stretch(tick));
    let widths = [cores[0], cores[cores.len() - 1]].map(|count| (count as f64).log2());
    let x = |count: u64| LEFT + (RIGHT - LEFT) * fraction((count as f64).log2(), widths);
    let y = |value: f64| BOTTOM - (BOTTOM - TOP) * fraction(scale.stretch(value), heights);

    let mut svg = format!(
        r#"<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{}">"#,
        escaped(title)
    );
    for &tick in &ticks {
        let (y, label, end) = (y(tick), scale.label(tick), LEFT - 8.0);
        let _ = write!(svg, r#"<path class="grid" d="M{LEFT} {y:.1}H{RIGHT}"/>"#);
        let _ = write!(svg, r#"<text class="tick" x="{end}" y="{y:.1}">{label}</text>"#);
    }
    let mut free_from = 0.0;
    for &count in cores {
        if x(count) >= free_from {
            let _ =
                write!(svg, r#"<text x="{:.1}" y="{}">{count}</text>"#, x(count), BOTTOM + 18.0);
            free_from = x(count) + LABEL_WIDTH;
        }
    }
    let _ = write!(svg, r#"<text x="{}" y="{}">cores</text>"#, LEFT.midpoint(RIGHT), HEIGHT - 6.0);
    // The first line comes last, to lie on top.
    for Line { name, style, values } in lines.iter().rev() {
        let known =
            || cores.iter().zip(values).filter_map(|(&count, value)| Some((count, (*value)?)));
        let points = Vec::from_iter(
            known().map(|(count, value)| format!("{:.1},{:.1}", x(count), y(value))),
        );
        let _ = write!(svg, r#"<g class="{style}"><polyline points="{}"/>"#, points.join(" "));
        for (count, value) in known() {
            let tip = format!("{}: {} at {count}", escaped(name), scale.label(value));
            let _ = write!(
                svg,
                r#"<circle cx="{:.1}" cy="{:.1}" r="3.5"><title>{tip}</title></circle>"#,
                x(count),
                y(value)
            );
        }
        svg += "</g>";
    }
    svg + "</svg>"
}
