//! Splits one row into its fields.
//!
//! rocprofv3 puts a name in quotes without escaping the quotes inside it, so its files need not be
//! valid CSV. But each has only one column of free text, and a row can be split from both ends
//! towards that column. A CSV parser decides where a row might also have been saved with escapes.

use std::ops::Range;

use csv_core::{ReadRecordResult, ReaderBuilder, Terminator};
use kp_profile::text::decode;
use memchr::{memchr, memchr_iter};

#[derive(Default)]
pub struct Record {
    /// The row as it stands in the file, ending in one `\n`.
    pub raw: Vec<u8>,
    pub delimiter: u8,
    /// The column of free text.
    pub name_column: usize,
    /// How many quotes of `raw` stand right at the edge of a field.
    edge_quotes: usize,
    /// Where each field is: in `unescaped` if that holds anything, and otherwise in `raw`.
    fields: Vec<Range<usize>>,
    unescaped: Vec<u8>,
    parser: csv_core::Reader,
}

impl Record {
    #[inline]
    pub fn field(&self, column: usize) -> &[u8] {
        let text = if self.unescaped.is_empty() { &self.raw } else { &self.unescaped };
        &text[self.fields[column].clone()]
    }

    /// Learns the delimiter and the number of columns, and returns their names.
    pub fn split_header(&mut self) -> Vec<String> {
        let count = |delimiter: &u8| memchr_iter(*delimiter, &self.raw).count();
        self.delimiter = b"|\t;,".iter().copied().max_by_key(count).unwrap_or(b',');
        self.fields = vec![0..0; count(&self.delimiter) + 1];
        let mut dialect = ReaderBuilder::new();
        self.parser = dialect.delimiter(self.delimiter).terminator(Terminator::Any(b'\n')).build();
        let columns = self.parse().unwrap_or(0);
        self.fields.truncate(columns);
        let name = |column| decode(self.field(column)).trim().trim_matches('"').to_owned();
        (0..columns).map(name).collect()
    }

    /// Returns whether `raw` is a whole row.
    #[inline]
    pub fn split(&mut self) -> bool {
        self.split_around_name() && memchr(b'"', self.field(self.name_column)).is_none()
            || self.parse() == Some(self.fields.len()) && self.name_was_escaped()
            || self.split_around_name()
    }

    /// Whether any reader of comma-separated text would find the same fields in `raw`.
    #[inline]
    pub fn is_plain_csv(&self) -> bool {
        let name = &self.fields[self.name_column];
        self.unescaped.is_empty()
            && self.delimiter == b','
            && self.raw.is_ascii()
            && memchr(b'\r', &self.raw).is_none()
            && memchr_iter(b'"', &self.raw).count() == self.edge_quotes
            && (self.raw[name.end] == b'"' || memchr(b',', &self.raw[name.clone()]).is_none())
    }

    /// A name in quotes may hold a line break.
    pub fn name_may_go_on(&self) -> bool {
        let mut pieces = self.raw.splitn(self.name_column + 1, |&byte| byte == self.delimiter);
        pieces.nth(self.name_column).is_some_and(|rest| rest.starts_with(b"\""))
    }

    #[inline]
    fn split_around_name(&mut self) -> bool {
        self.unescaped.clear();
        let (raw, name, delimiter) = (&self.raw, self.name_column, self.delimiter);
        let (mut start, mut end) = (0, raw.len() - 1);
        for field in &mut self.fields[..name] {
            let Some(length) = raw[start..end].iter().position(|&byte| byte == delimiter) else {
                return false;
            };
            (*field, start) = (start..start + length, start + length + 1);
        }
        for field in self.fields[name + 1..].iter_mut().rev() {
            let Some(length) = raw[start..end].iter().rposition(|&byte| byte == delimiter) else {
                return false;
            };
            (*field, end) = (start + length + 1..end, start + length);
        }
        self.fields[name] = start..end;
        self.edge_quotes = 0;
        for field in &mut self.fields {
            match raw[field.clone()] {
                [b'"', .., b'"'] => {
                    *field = field.start + 1..field.end - 1;
                    self.edge_quotes += 2;
                }
                [b'"', ..] => return false,
                [b' ', b'"', .., b'"'] => *field = field.start + 2..field.end - 1,
                _ => {}
            }
        }
        true
    }

    /// The number of fields, if `raw` is one CSV record with no more than the header has.
    fn parse(&mut self) -> Option<usize> {
        self.unescaped.resize(self.raw.len(), 0);
        let mut ends = vec![0; self.fields.len()];
        self.parser.reset();
        let (result, read, _, count) =
            self.parser.read_record(&self.raw, &mut self.unescaped, &mut ends);
        let mut start = 0;
        for (field, &end) in self.fields.iter_mut().zip(&ends[..count]) {
            (*field, start) = (start..end, end);
        }
        (result == ReadRecordResult::Record && read == self.raw.len()).then_some(count)
    }

    /// The parser accepts stray quotes, and drops some of them.
    fn name_was_escaped(&self) -> bool {
        let name = decode(self.field(self.name_column));
        !name.contains('"')
            || decode(&self.raw).contains(&format!("\"{}\"", name.replace('"', "\"\"")))
    }
}
