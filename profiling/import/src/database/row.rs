//! The cells of one row. SQLite lets any cell hold any type.

use anyhow::{Error, Result, anyhow, ensure};
use kp_profile::text::{decode, quoted};
use rusqlite::types::ValueRef;

/// Is added to every time, as those before the start of a recording are negative.
pub const TIME_ZERO: u64 = 1 << 63;

pub struct Row<'a> {
    pub cells: &'a rusqlite::Row<'a>,
    pub columns: &'a [&'a str],
}

impl Row<'_> {
    #[inline]
    fn signed(&self, column: usize) -> Result<Option<i64>> {
        match self.cells.get_ref(column)? {
            ValueRef::Integer(number) => Ok(Some(number)),
            ValueRef::Null => Ok(None),
            _ => Err(self.bad_value(column, "a whole number")),
        }
    }

    /// An id is taken bit for bit.
    #[inline]
    pub fn optional_id(&self, column: usize) -> Result<Option<u64>> {
        Ok(self.signed(column)?.map(i64::cast_unsigned))
    }

    #[inline]
    pub fn id(&self, column: usize) -> Result<u64> {
        self.optional_id(column)?.ok_or_else(|| self.bad_value(column, "a whole number"))
    }

    pub fn size(&self, column: usize) -> Result<u64> {
        let size = self.signed(column)?.and_then(|size| size.try_into().ok());
        size.ok_or_else(|| self.bad_value(column, "a size"))
    }

    /// The start in `column`, and the end in the next if there is one.
    #[inline]
    pub fn open_interval(&self, column: usize) -> Result<(u64, Option<u64>)> {
        let (start, end) = (self.id(column)?.cast_signed(), self.signed(column + 1)?);
        if let Some(end) = end {
            ensure!(start <= end, "it ends at {end}, before its start at {start}");
        }
        let shifted = |time| TIME_ZERO.wrapping_add_signed(time);
        Ok((shifted(start), end.map(shifted)))
    }

    #[inline]
    pub fn interval(&self, column: usize) -> Result<(u64, u64)> {
        let (start, end) = self.open_interval(column)?;
        Ok((start, end.ok_or_else(|| self.bad_value(column + 1, "a whole number"))?))
    }

    /// Null is empty.
    #[inline]
    pub fn text(&self, column: usize) -> Result<&[u8]> {
        match self.cells.get_ref(column)? {
            ValueRef::Text(text) | ValueRef::Blob(text) => Ok(text),
            ValueRef::Null => Ok(b""),
            _ => Err(self.bad_value(column, "text")),
        }
    }

    #[cold]
    fn bad_value(&self, column: usize, expected: &str) -> Error {
        let value = match self.cells.get_ref(column) {
            Ok(ValueRef::Text(text) | ValueRef::Blob(text)) => quoted(&decode(text)),
            Ok(ValueRef::Integer(number)) => number.to_string(),
            Ok(ValueRef::Real(number)) => format!("{number:?}"),
            _ => "empty".into(),
        };
        anyhow!("{} is {value}, not {expected}", self.columns[column])
    }
}
