//! Prints the rows as they finish.

use crate::Options;
use crate::probe::{Failure, Sample};
use crate::row::{Measured, Row};

pub struct Table {
    name_width: usize,
    shows_released: bool,
    shows_upstream: bool,
}

fn figure(value: f64) -> String {
    let decimals = match value.abs() {
        ..10.0 => 2,
        10.0..100.0 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}

fn other_score(score: &Sample) -> String {
    match score {
        Ok(score) => figure(*score),
        Err(Failure::NotBuilt) => "-".into(),
        Err(Failure::Broke(_)) => "fails".into(),
    }
}

fn verdict(row: &Row, score: f64) -> &'static str {
    match (row.must, row.stretch) {
        (None, _) => "",
        (_, Some(stretch)) if score <= stretch => "stretch",
        (Some(must), _) if score <= must => "met",
        _ => "MISSED",
    }
}

impl Table {
    pub fn new(rows: &[Row], options: &Options) -> Self {
        Self {
            name_width: rows.iter().map(|row| row.name.len()).max().unwrap_or(0),
            shows_released: options.released.is_some(),
            shows_upstream: options.upstream.is_some(),
        }
    }

    pub fn heading(&self) -> String {
        self.cells([
            "row",
            "measured",
            "",
            "yardstick",
            "score",
            "",
            "must",
            "stretch",
            "verdict",
            "released",
            "upstream",
        ])
    }

    pub fn line(&self, row: &Row, outcome: &Result<Measured, Failure>) -> String {
        let [must, stretch] =
            [row.must, row.stretch].map(|it| it.map(|it| it.to_string()).unwrap_or_default());
        let measured = match outcome {
            Ok(measured) => measured,
            Err(failure) => {
                let verdict =
                    if matches!(failure, Failure::NotBuilt) { "not built" } else { "FAILED" };
                return self.cells([
                    &row.name,
                    "",
                    "",
                    "",
                    "",
                    row.score_unit,
                    &must,
                    &stretch,
                    verdict,
                    "",
                    "",
                ]);
            }
        };
        let [released, upstream] =
            [&measured.released_score, &measured.upstream_score].map(other_score);
        let [value, score] = [measured.value, measured.score].map(figure);
        let (per, verdict) =
            (measured.per.map(figure).unwrap_or_default(), verdict(row, measured.score));
        self.cells([
            &row.name,
            &value,
            row.unit,
            &per,
            &score,
            row.score_unit,
            &must,
            &stretch,
            verdict,
            &released,
            &upstream,
        ])
    }

    fn cells(
        &self,
        [name, value, unit, per, score, score_unit, must, stretch, verdict, released, upstream]: [&str; 11],
    ) -> String {
        let (width, upstream) = (self.name_width, if self.shows_upstream { upstream } else { "" });
        let released = if self.shows_released { format!(" {released:>8}") } else { String::new() };
        let measured = format!("{value:>9} {unit:5} {per:>9} {score:>7} {score_unit:5}");
        format!(
            "{name:width$} {measured} {must:>5} {stretch:>7}  {verdict:9}{released} {upstream:>8}"
        )
        .trim_end()
        .into()
    }
}
