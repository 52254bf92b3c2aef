//! Columns of figures with a name at the end of each row, fitted to the terminal.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::Options;
use super::paint::{self, painted};
use crate::shorten::{MIN_WIDTH, fit, shorten};
use crate::sources::Location;
use kp_profile::text::printable;

const SPACING: usize = 2;
/// Optional columns give way until the names have this much room.
const ROOM_FOR_NAMES: usize = 36;
/// Sources get more than this only where the names leave room.
const ROOM_FOR_SOURCES: usize = 28;
const BAR_WIDTH: usize = 10;
const MAX_INDENT_LEVELS: usize = 10;

pub struct Row {
    pub cells: Vec<String>,
    pub depth: usize,
    /// What its cell under "share" says.
    pub percent: Option<f64>,
    pub name: String,
    /// Its location in full, and in brief.
    pub source: [String; 2],
}

impl Row {
    pub fn new(cells: impl IntoIterator<Item = String>, name: impl Into<String>) -> Row {
        Row {
            cells: cells.into_iter().collect(),
            depth: 0,
            percent: None,
            name: name.into(),
            source: Default::default(),
        }
    }

    pub fn at(self, location: Location) -> Row {
        Row { source: [location.text(), location.brief()], ..self }
    }

    fn source_in(&self, width: usize) -> String {
        match &self.source {
            [full, _] if full.is_empty() => "-".into(),
            [full, _] if full.width() <= width => full.clone(),
            [_, brief] => fit(brief, width),
        }
    }

    fn indent(&self) -> String {
        match self.depth {
            depth @ ..=MAX_INDENT_LEVELS => "  ".repeat(depth),
            depth => format!("{:>1$} ", format!("[{depth}]"), 2 * MAX_INDENT_LEVELS + 1),
        }
    }
}

#[derive(Default)]
pub struct Table {
    pub title: String,
    pub columns: Vec<String>,
    /// The columns that a narrow terminal may lose, in the order in which they go.
    pub optional: &'static [&'static str],
    pub rows: Vec<Row>,
    /// How many rows were left out.
    pub more: usize,
    /// Whether the rows end in bars, which have no heading.
    pub is_plot: bool,
    /// Names in the tables beside it, which its own must not be shortened to look like.
    pub neighbours: Vec<String>,
}

impl Table {
    pub fn new(title: impl Into<String>, columns: &[&str]) -> Table {
        let columns = columns.iter().map(|&column| column.to_owned()).collect();
        Table { title: title.into(), columns, ..Table::default() }
    }

    /// Takes up to `limit` items as rows, and counts the rest.
    pub fn with_rows<T>(
        mut self,
        items: impl IntoIterator<Item = T>,
        limit: usize,
        row: impl FnMut(T) -> Row,
    ) -> Table {
        let mut items = items.into_iter().fuse();
        self.rows = items.by_ref().take(limit).map(row).collect();
        self.more = items.count();
        self
    }

    /// How many it writes.
    pub fn lines(&self) -> usize {
        if self.rows.is_empty() { 0 } else { 3 + self.rows.len() + usize::from(self.more > 0) }
    }

    /// With no `width`, names are whole. A table with no rows writes nothing.
    pub fn write(&self, out: &mut impl Write, width: Option<usize>) -> io::Result<()> {
        self.write_with(out, &Options { width, ..Options::default() })
    }

    pub fn write_with(
        &self,
        out: &mut impl Write,
        &Options { width, has_colour, .. }: &Options,
    ) -> io::Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let titles: Vec<_> = self.columns.iter().map(|title| printable(title).into()).collect();
        let heading = Row {
            source: ["source".into(), String::new()],
            ..Row::new(titles, if self.is_plot { "" } else { "name" })
        };
        let rows = || [&heading].into_iter().chain(&self.rows);
        let widest = |column: usize| rows().map(|row| row.cells[column].width()).max().unwrap_or(0);
        let mut columns: Vec<_> = (0..self.columns.len()).map(|c| (c, widest(c))).collect();
        // The title has said it, as in "Regions".
        let says_nothing = |column: usize| {
            let kind =
                |row: &Row| self.title.to_lowercase().contains(&format!("{}s", row.cells[column]));
            self.columns[column] == "kind" && self.rows.iter().all(kind)
        };
        columns.retain(|column| !says_nothing(column.0));
        let has_bars = has_colour && self.rows.iter().any(|row| row.percent.is_some());
        let mut bar_width = if has_bars { BAR_WIDTH + 1 } else { 0 };
        let mut names: Vec<_> = rows().map(|row| printable(&row.name).into_owned()).collect();
        let has_sources = self.rows.iter().any(|row| !row.source[0].is_empty());
        let widest_source =
            |limit| rows().map(|row| row.source_in(limit).width()).max().unwrap_or(0);
        let mut source_width = has_sources.then(|| widest_source(usize::MAX));
        if let Some(width) = width {
            let briefest = self.rows.iter().map(|row| row.source[1].width()).max().unwrap_or(0);
            let least = briefest.clamp("source".len(), ROOM_FOR_SOURCES);
            let indent = rows().map(|row| row.indent().len()).max().unwrap_or(0);
            let longest = names.iter().map(|name| name.width()).max().unwrap_or(0);
            let room = |columns: &[(usize, usize)]| {
                let used: usize = columns.iter().map(|column| column.1 + SPACING).sum();
                width.saturating_sub(used + SPACING + indent)
            };
            let wanted = longest.min(ROOM_FOR_NAMES) + source_width.map_or(0, |_| least + SPACING);
            for title in self.optional {
                if room(&columns) < wanted {
                    columns.retain(|column| self.columns[column.0] != *title);
                }
            }
            bar_width *= usize::from(room(&columns) >= wanted + bar_width);
            let room = room(&columns) - bar_width;
            source_width =
                source_width.filter(|_| room >= longest.min(MIN_WIDTH) + least + SPACING).map(
                    |_| {
                        widest_source(least.max(
                            room.saturating_sub(longest.min(ROOM_FOR_NAMES * 3 / 2) + SPACING),
                        ))
                    },
                );
            names.extend(self.neighbours.iter().map(|name| printable(name).into_owned()));
            names = shorten(&names, room - source_width.map_or(0, |it| it + SPACING));
        }
        writeln!(out, "\n{}", painted(&printable(&self.title), paint::TITLE, has_colour))?;
        for (row, name) in rows().zip(names) {
            let is_heading = std::ptr::eq(row, &heading);
            let cell = |&(column, width): &(usize, usize)| {
                let bar = (bar_width > 0 && self.columns[column] == "share").then(|| {
                    let bar = format!(
                        " {:BAR_WIDTH$}",
                        paint::bar(row.percent.unwrap_or(0.0), BAR_WIDTH)
                    );
                    painted(&bar, paint::BAR, !is_heading)
                });
                format!("{:>1$}", row.cells[column], width + SPACING) + &bar.unwrap_or_default()
            };
            let mut cells: Vec<_> = columns.iter().map(cell).collect();
            if let Some(width) = source_width {
                // The kind stays with the name.
                let at = columns.iter().take_while(|it| self.columns[it.0] != "kind").count();
                cells.insert(at, format!("{:SPACING$}{:width$}", "", row.source_in(width)));
            }
            let spacing = if name.is_empty() && self.is_plot { 0 } else { SPACING };
            let line = format!("{}{:spacing$}{}{name}", cells.concat(), "", row.indent());
            writeln!(out, "{}", painted(&line, paint::HEADING, has_colour && is_heading))?;
        }
        match self.more {
            0 => Ok(()),
            more => writeln!(out, "  ... and {more} more"),
        }
    }
}

/// Breaks prose at spaces. Lines after the first start with `indent`.
pub fn write_wrapped(
    out: &mut impl Write,
    text: &str,
    indent: &str,
    width: Option<usize>,
) -> io::Result<()> {
    let wrapping = textwrap::Options::new(width.unwrap_or(usize::MAX))
        .subsequent_indent(indent)
        .word_splitter(textwrap::WordSplitter::NoHyphenation)
        .break_words(false);
    writeln!(out, "{}", textwrap::fill(text, wrapping))
}
