//! A table with typed columns, and its two layouts.

use std::io::{self, Write};

use kp_formats::spreadsheet;
use kp_profile::text::json_string;

#[derive(Clone, Default)]
pub enum Cell {
    /// The source does not tell.
    #[default]
    Empty,
    Text(Box<str>),
    Integer(u64),
    Number(f64),
    Boolean(bool),
}

/// What a column can hold.
pub trait Value {
    /// As Table Schema names it.
    const TYPE: &'static str;
    fn cell(self) -> Cell;
}

macro_rules! values {
    ($($type:ty => $variant:ident $name:literal,)*) => { $(
        impl Value for $type {
            const TYPE: &'static str = $name;
            fn cell(self) -> Cell {
                Cell::$variant(self.into())
            }
        }
    )* };
}

values! {
    &str => Text "string",
    String => Text "string",
    u32 => Integer "integer",
    u64 => Integer "integer",
    f64 => Number "number",
    bool => Boolean "boolean",
}

impl<V: Value> Value for Option<V> {
    const TYPE: &'static str = V::TYPE;
    fn cell(self) -> Cell {
        self.map_or(Cell::Empty, V::cell)
    }
}

/// A text that is empty where it is not known.
pub fn known(text: &str) -> Option<&str> {
    Some(text).filter(|text| !text.is_empty())
}

struct Column {
    name: String,
    type_name: &'static str,
    cells: Vec<Cell>,
}

#[derive(Default)]
pub struct Table {
    rows: usize,
    columns: Vec<Column>,
}

/// Makes a table with one row for each item, column by column.
pub struct Columns<'a, T> {
    items: &'a [T],
    table: Table,
}

impl<'a, T> Columns<'a, T> {
    pub fn of(items: &'a [T]) -> Self {
        Columns { items, table: Table { rows: items.len(), columns: Vec::new() } }
    }

    pub fn with<V: Value>(mut self, name: &str, value: impl Fn(&'a T) -> V) -> Self {
        let cells = self.items.iter().map(|item| value(item).cell()).collect();
        self.table.columns.push(Column { name: name.into(), type_name: V::TYPE, cells });
        self
    }

    pub fn table(self) -> Table {
        self.table
    }
}

impl Table {
    /// Adds a first column, which has the same value in all rows.
    pub fn under<V: Value>(mut self, name: &str, value: V) -> Table {
        let cells = vec![value.cell(); self.rows];
        self.columns.insert(0, Column { name: name.into(), type_name: V::TYPE, cells });
        self
    }

    /// Adds the rows of `other`. A column that only one has, such as a counter, is empty in the rest.
    pub fn append(&mut self, other: Table) {
        let mut next = 0;
        for Column { name, type_name, cells } in other.columns {
            match self.columns[next..].iter().position(|ours| ours.name == name) {
                Some(skipped) => next += skipped,
                None => {
                    let cells = vec![Cell::Empty; self.rows];
                    self.columns.insert(next, Column { name, type_name, cells });
                }
            }
            self.columns[next].cells.extend(cells);
            next += 1;
        }
        self.rows += other.rows;
        self.columns.iter_mut().for_each(|column| column.cells.resize(self.rows, Cell::Empty));
    }

    pub fn write_csv(&self, out: &mut impl Write) -> io::Result<()> {
        self.write_line(out, |out, column| write!(out, "{}", spreadsheet::cell(&column.name)))?;
        (0..self.rows).try_for_each(|row| {
            writeln!(out)?;
            self.write_line(out, |out, column| match &column.cells[row] {
                Cell::Empty => Ok(()),
                Cell::Text(text) => write!(out, "{}", spreadsheet::cell(text)),
                Cell::Integer(value) => write!(out, "{value}"),
                Cell::Number(value) => write!(out, "{value}"),
                Cell::Boolean(value) => write!(out, "{value}"),
            })
        })?;
        writeln!(out)
    }

    /// Unlike CSV, it keeps every label exactly and tells each column's type.
    pub fn write_json(&self, out: &mut impl Write) -> io::Result<()> {
        write!(out, r#"{{"columns":["#)?;
        self.write_line(out, |out, Column { name, type_name, .. }| {
            write!(out, r#"{{"name":{},"type":"{type_name}"}}"#, json_string(name))
        })?;
        write!(out, r#"],"rows":["#)?;
        for row in 0..self.rows {
            write!(out, "{}\n[", if row == 0 { "" } else { "," })?;
            self.write_line(out, |out, column| match &column.cells[row] {
                Cell::Empty => write!(out, "null"),
                Cell::Text(text) => write!(out, "{}", json_string(text)),
                Cell::Integer(value) => write!(out, "{value}"),
                Cell::Number(value) => write!(out, "{}", serde_json::Value::from(*value)),
                Cell::Boolean(value) => write!(out, "{value}"),
            })?;
            write!(out, "]")?;
        }
        writeln!(out, "]}}")
    }

    fn write_line<W: Write>(
        &self,
        out: &mut W,
        write: impl Fn(&mut W, &Column) -> io::Result<()>,
    ) -> io::Result<()> {
        self.columns.iter().enumerate().try_for_each(|(place, column)| {
            out.write_all(if place == 0 { b"" } else { b"," })?;
            write(out, column)
        })
    }
}
