//! Columns of figures with a name at the end of each row, fitted to the terminal.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use crate::shorten::shorten;
use kp_profile::text::printable;

const SPACING: usize = 2;
/// Optional columns give way until the names have this much room.
const ROOM_FOR_NAMES: usize = 36;
const MAX_INDENT_LEVELS: usize = 10;

pub struct Row {
    pub cells: Vec<String>,
    pub depth: usize,
    pub name: String,
}

impl Row {
    pub fn new(cells: impl IntoIterator<Item = String>, name: impl Into<String>) -> Row {
        Row { cells: cells.into_iter().collect(), depth: 0, name: name.into() }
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

    /// With no `width`, names are whole. A table with no rows writes nothing.
    pub fn write(&self, out: &mut impl Write, width: Option<usize>) -> io::Result<()> {
        if self.rows.is_empty() {
            return Ok(());
        }
        let titles: Vec<_> = self.columns.iter().map(|title| printable(title).into()).collect();
        let heading = Row::new(titles, "name");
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
        let mut names: Vec<_> = rows().map(|row| printable(&row.name).into_owned()).collect();
        if let Some(width) = width {
            let indent = rows().map(|row| row.indent().len()).max().unwrap_or(0);
            let longest = names.iter().map(|name| name.width()).max().unwrap_or(0);
            let room = |columns: &[(usize, usize)]| {
                let used: usize = columns.iter().map(|column| column.1 + SPACING).sum();
                width.saturating_sub(used + SPACING + indent)
            };
            for title in self.optional {
                if room(&columns) < longest.min(ROOM_FOR_NAMES) {
                    columns.retain(|column| self.columns[column.0] != *title);
                }
            }
            names = shorten(&names, room(&columns));
        }
        writeln!(out, "\n{}", printable(&self.title))?;
        for (row, name) in rows().zip(names) {
            for &(column, width) in &columns {
                write!(out, "{:>1$}", row.cells[column], width + SPACING)?;
            }
            writeln!(out, "{:SPACING$}{}{name}", "", row.indent())?;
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
