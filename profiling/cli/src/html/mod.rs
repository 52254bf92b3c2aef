//! The `--html` page of `kp report` and `kp diff`: its data, and the scripts that draw it, in one
//! file. Labels reach the page only as JSON, and the scripts set them only as text.

mod comparison;
mod data;
mod flame;
mod host;
mod memory;
mod ranks;
mod run;
mod split;
mod steps;
mod time;

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::Result;
use kp_analysis::diff::Diff;
use kp_profile::Summary;
use serde::Serialize;

use self::data::Page;
use crate::output::{say, shown, to_file, to_stdout};

const TEMPLATE: &str = include_str!("page/page.html");
const STYLE: &str = include_str!("page/page.css");
const SCRIPT: &str = concat!(
    include_str!("page/format.js"),
    include_str!("page/elements.js"),
    include_str!("page/address.js"),
    include_str!("page/search.js"),
    include_str!("page/summary.js"),
    include_str!("page/table.js"),
    include_str!("page/tables.js"),
    include_str!("page/tree.js"),
    include_str!("page/flame.js"),
    include_str!("page/plot.js"),
    include_str!("page/main.js"),
);

/// Parses the value of `--html`, so that a forgotten file name cannot overwrite a profile.
pub fn page_path(text: &str) -> Result<PathBuf, &'static str> {
    let lower = text.to_ascii_lowercase();
    match text == "-" || lower.ends_with(".html") || lower.ends_with(".htm") {
        true => Ok(text.into()),
        false => Err("expected the page to write, such as report.html, or - for standard output"),
    }
}

/// Needs the flat view.
pub fn save_report(path: &Path, summary: &Summary) -> Result<()> {
    save(path, &run::page(summary))
}

pub fn save_diff(path: &Path, diff: &Diff) -> Result<()> {
    save(path, &comparison::page(diff))
}

fn save(path: &Path, page: &Page) -> Result<()> {
    save_with(path, |mut out| write(&mut out, page))
}

pub fn save_with(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    if path == Path::new("-") {
        return to_stdout(|out| write(out));
    }
    to_file(path, |out| write(out))?;
    say(format_args!("wrote {}", shown(path)));
    Ok(())
}

/// JSON with numbers no longer than the page can show: they are most of a large page.
struct ShortNumbers;

impl serde_json::ser::Formatter for ShortNumbers {
    fn write_f64<W: ?Sized + Write>(&mut self, out: &mut W, value: f64) -> io::Result<()> {
        match value.fract() == 0.0 || value.abs() >= 1e6 {
            true => write!(out, "{}", value.round()),
            false => self.write_f32(out, value as f32),
        }
    }
}

fn write(out: &mut impl Write, page: &Page) -> io::Result<()> {
    let mut json = Vec::new();
    page.serialize(&mut serde_json::Serializer::with_formatter(&mut json, ShortNumbers))?;
    // Only a `<` can end a script element or start a comment in it.
    let data = String::from_utf8_lossy(&json).replace('<', "\\u003c");
    let html = TEMPLATE.replace("{style}", STYLE).replace("{script}", SCRIPT);
    out.write_all(html.replace("{data}", &data).as_bytes())
}
