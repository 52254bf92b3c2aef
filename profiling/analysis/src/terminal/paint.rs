//! Colour and bars, for a terminal.

use anstyle::{AnsiColor, Style};

pub const TITLE: Style = Style::new().bold();
pub const HEADING: Style = Style::new().dimmed();
pub const TOPIC: Style = AnsiColor::Yellow.on_default().bold();
pub const BAR: Style = AnsiColor::Cyan.on_default();

pub fn painted(text: &str, style: Style, has_colour: bool) -> String {
    if has_colour { format!("{style}{text}{style:#}") } else { text.into() }
}

/// 100% takes `width` columns.
pub fn bar(percent: f64, width: usize) -> String {
    const ENDS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];
    let eighths = (percent.clamp(0.0, 100.0) / 100.0 * 8.0 * width as f64).round() as usize;
    "█".repeat(eighths / 8) + ENDS[eighths % 8]
}
