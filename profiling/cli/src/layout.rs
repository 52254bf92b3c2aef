//! The flags that decide how much of a table is shown, and how wide.

use std::io::IsTerminal;

use kp_analysis::terminal::{Options, USUAL_WIDTH};
use terminal_size::{Width, terminal_size_of};

#[derive(clap::Args, Clone, Default)]
pub struct Layout {
    /// Show at most this many rows in each table
    #[arg(long, short = 'n', value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,

    /// Show only names that contain this text, or a match of this regular expression
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    filter: Option<String>,

    /// Fit the tables to this many columns, not to the terminal; 0 keeps names whole
    #[arg(long, value_name = "COLUMNS")]
    width: Option<usize>,
}

impl Layout {
    pub fn with_options<T>(&self, show: impl FnOnce(Options) -> T) -> T {
        let pattern = self.filter.as_deref().unwrap_or_default();
        // Labels are full of brackets, so a pattern that is no regular expression is plain text.
        let regex = fancy_regex::Regex::new(pattern).ok();
        let matches = |name: &str| {
            name.contains(pattern)
                || regex.as_ref().is_some_and(|regex| regex.is_match(name).unwrap_or(false))
        };
        show(Options {
            width: Some(self.width.unwrap_or_else(usual_width)).filter(|&width| width > 0),
            top: self.top.map(|rows| rows as usize),
            filter: self.filter.is_some().then_some(&matches),
            has_colour: has_colour(),
            ..Options::default()
        })
    }
}

fn has_colour() -> bool {
    let is_refused = std::env::var_os("NO_COLOR").is_some_and(|it| !it.is_empty());
    std::io::stdout().is_terminal()
        && !is_refused
        && std::env::var_os("TERM").is_some_and(|it| it != "dumb")
}

fn usual_width() -> usize {
    let of_terminal = terminal_size_of(std::io::stdout()).map(|(Width(width), _)| width.into());
    let of_shell = || std::env::var("COLUMNS").ok()?.trim().parse().ok();
    of_terminal.or_else(of_shell).unwrap_or(USUAL_WIDTH)
}

/// `5` or `5%`.
pub fn parse_percent(text: &str) -> Result<f64, &'static str> {
    let number = text.trim().trim_end_matches('%').trim_end().parse::<f64>().ok();
    let number = number.filter(|number| number.is_finite() && *number >= 0.0);
    number.ok_or("expected a percentage such as 5 or 2.5%")
}
