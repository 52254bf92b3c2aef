//! One CSV file of rocprofv3, row by row, with its columns found by name.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, anyhow, bail};
use kp_formats::spreadsheet::{cell, is_formula};
use kp_profile::text::{decode, quoted};

use super::record::Record;
use crate::Progress;

const MAX_ROW_BYTES: usize = 1 << 20;
const MAX_ROW_LINES: usize = 100;
const BUFFER_BYTES: usize = 128 << 10;

pub struct Table<'a> {
    path: PathBuf,
    input: BufReader<Counted<'a>>,
    pub header: Vec<String>,
    lines_read: u64,
    first_line_of_row: u64,
    row: Record,
}

struct Counted<'a>(File, Progress<'a>);

impl Read for Counted<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|&bytes| self.1(bytes as u64))
    }
}

impl<'a> Table<'a> {
    pub fn open(path: &Path, progress: Progress<'a>) -> Result<Table<'a>> {
        let file = File::open(path).with_context(|| path.display().to_string())?;
        let mut table = Table {
            path: path.to_owned(),
            input: BufReader::with_capacity(BUFFER_BYTES, Counted(file, progress)),
            header: Vec::new(),
            lines_read: 0,
            first_line_of_row: 0,
            row: Record::default(),
        };
        table.read_header()?;
        Ok(table)
    }

    fn read_header(&mut self) -> Result<()> {
        if !self.start_row()? {
            bail!("{}: the file is empty", self.path.display());
        } else if self.row.raw.contains(&0) {
            bail!("{}: not UTF-8 text; if it is UTF-16, save it as UTF-8", self.path.display());
        } else if self.row.raw.contains(&b'\r') {
            bail!("{}: its lines end in a bare CR; save it with LF or CRLF", self.path.display());
        }
        self.header = self.row.split_header();
        self.row.name_column = self.column("Kernel_Name").or(self.column("Function")).unwrap_or(0);
        Ok(())
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.header.iter().position(|known| known.replace(' ', "_").eq_ignore_ascii_case(name))
    }

    pub fn required(&self, name: &str) -> Result<usize> {
        self.column(name).with_context(|| format!("{}: no column {name}", self.path.display()))
    }

    /// Moves to the next row, if there is one.
    pub fn advance(&mut self) -> Result<bool> {
        if !self.start_row()? {
            return Ok(false);
        }
        for _ in 0..MAX_ROW_LINES {
            if self.row.split() {
                return Ok(true);
            } else if !self.row.name_may_go_on() || !self.append_line()? {
                break;
            }
        }
        let columns = self.header.len();
        Err(self.error(format!("the row is cut short or does not have {columns} columns")))
    }

    /// Reads the first line that is not blank.
    fn start_row(&mut self) -> Result<bool> {
        loop {
            self.row.raw.clear();
            self.first_line_of_row = self.lines_read + 1;
            if !self.append_line()? {
                return Ok(false);
            } else if !self.row.raw.iter().all(|byte| b",;\t \"\n".contains(byte)) {
                return Ok(true);
            }
        }
    }

    fn append_line(&mut self) -> Result<bool> {
        let before = self.row.raw.len();
        loop {
            let buffer = self.input.fill_buf().with_context(|| self.path.display().to_string())?;
            let end = memchr::memchr(b'\n', buffer);
            self.row.raw.extend(&buffer[..end.unwrap_or(buffer.len())]);
            let used = end.map_or(buffer.len(), |end| end + 1);
            self.input.consume(used);
            if self.row.raw.len() > MAX_ROW_BYTES {
                return Err(self.error("the row is longer than the limit of 1 MiB".into()));
            } else if used == 0 && self.row.raw.len() == before {
                return Ok(false);
            } else if used == 0 || end.is_some() {
                break;
            }
        }
        self.lines_read += 1;
        while self.row.raw.pop_if(|byte| *byte == b'\r').is_some() {}
        self.row.raw.push(b'\n');
        Ok(true)
    }

    #[inline]
    pub fn field(&self, column: usize) -> &[u8] {
        self.row.field(column)
    }

    #[inline]
    pub fn integer(&self, column: usize) -> Result<u64> {
        match atoi_simd::parse_pos::<u64, false>(self.field(column)) {
            Ok(number) => Ok(number),
            Err(_) => self.untidy_integer(column),
        }
    }

    #[cold]
    fn untidy_integer(&self, column: usize) -> Result<u64> {
        let text = decode(self.field(column).trim_ascii());
        let whole = text.split_once('.').filter(|(_, zeros)| zeros.bytes().all(|b| b == b'0'));
        whole.map_or(&*text, |(whole, _)| whole).parse().map_err(|_| {
            let rounded = text.to_ascii_lowercase().contains("e+");
            let cause = if rounded { "; a spreadsheet may have rounded it" } else { "" };
            self.bad_value(column, &format!("a whole number{cause}"))
        })
    }

    pub fn optional_integer(&self, column: Option<usize>) -> Result<Option<u64>> {
        column.map(|column| self.integer(column)).transpose()
    }

    pub fn real(&self, column: usize) -> Result<f64> {
        let mut text = decode(self.field(column).trim_ascii());
        if self.row.delimiter == b';' {
            text = text.replace(',', ".").into();
        }
        text.parse().map_err(|_| self.bad_value(column, "a number"))
    }

    /// The start and the end of the row's event.
    #[inline]
    pub fn interval(&self, [start, end]: [usize; 2]) -> Result<(u64, u64)> {
        match (self.integer(start)?, self.integer(end)?) {
            (start, end) if start <= end => Ok((start, end)),
            (start, end) => {
                Err(self.error(format!("it ends at {end}, before its start at {start}")))
            }
        }
    }

    pub fn interval_columns(&self) -> Result<[usize; 2]> {
        Ok([self.required("Start_Timestamp")?, self.required("End_Timestamp")?])
    }

    /// Appends the field as a cell of a comma-separated file.
    pub fn write_cell(&self, column: usize, out: &mut Vec<u8>) {
        match self.field(column) {
            digits if digits.iter().all(u8::is_ascii_digit) => out.extend(digits),
            text => out.extend(cell(&decode(text)).bytes()),
        }
    }

    /// Appends the row as one line of a comma-separated file.
    pub fn write_row(&self, out: &mut Vec<u8>) {
        let has_formula = (0..self.header.len()).any(|column| is_formula(self.field(column)));
        if self.row.is_plain_csv() && !has_formula {
            return out.extend(&self.row.raw);
        }
        for column in 0..self.header.len() {
            self.write_cell(column, out);
            out.push(if column + 1 < self.header.len() { b',' } else { b'\n' });
        }
    }

    fn bad_value(&self, column: usize, expected: &str) -> Error {
        let value = quoted(&decode(self.field(column)));
        self.error(format!("{} is {value}, not {expected}", self.header[column]))
    }

    pub fn error(&self, cause: String) -> Error {
        anyhow!("{}, line {}: {cause}", self.path.display(), self.first_line_of_row)
    }
}
