//! Joins the counter files of all passes into one row for each dispatch.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Write};
use std::ops::Range;

use anyhow::Result;
use hashbrown::HashMap;
use kp_profile::text::decode;
use kp_profile::{NameId, Names, NodeId};

use super::added::{AddedCells, header_line};
use super::calls::Calls;
use super::columns::DispatchColumns;
use super::table::Table;
use crate::join::{Builder, Dispatch, Places};

const MAX_COUNTERS: usize = 2000;
/// Larger values, and the NaN of a derived counter, would make a sum that JSON cannot hold.
const MAX_COUNTER_VALUE: f64 = 1e200;

#[derive(Default)]
pub struct Counters {
    pub rows: Vec<Row>,
    pub names: Names,
    /// The columns that describe a dispatch, as the first pass has them.
    header: Vec<String>,
    /// The cells of those columns, for all rows.
    text: Vec<u8>,
    pub passes: usize,
    pub has_times: bool,
    /// Whether a dispatch ran on one GPU in one pass and on another in the next.
    pub changed_gpu: bool,
}

pub struct Row {
    pub id: u64,
    pub dispatch: Dispatch,
    pub values: Vec<(NameId, f64)>,
    /// The pass that first had the dispatch, and how many have it.
    pub first_pass: usize,
    pub passes: usize,
    text: Range<usize>,
}

impl Row {
    fn value_mut(&mut self, counter: NameId) -> Option<&mut f64> {
        self.values.iter_mut().find(|(known, _)| *known == counter).map(|(_, value)| value)
    }
}

impl Counters {
    /// Adds a pass. Ids change from pass to pass when threads race, so the nth launch of a GPU
    /// kernel in it joins the nth before; with `by_place`, the nth from the same ranges.
    pub fn add_pass(
        &mut self,
        table: Table,
        calls: &mut Calls,
        places: &mut Places,
        by_place: bool,
    ) -> Result<()> {
        let mut rows = self.read(table, calls, places)?;
        rows.sort_by_key(|row| row.id);
        let key = |Row { dispatch, .. }: &Row| {
            (if by_place { dispatch.place } else { NodeId::ROOT }, dispatch.gpu_name)
        };
        let mut waiting: HashMap<_, VecDeque<usize>> = HashMap::new();
        for (index, row) in self.rows.iter().enumerate() {
            waiting.entry(key(row)).or_default().push_back(index);
        }
        for row in rows {
            let Some(index) = waiting.get_mut(&key(&row)).and_then(VecDeque::pop_front) else {
                self.rows.push(row);
                continue;
            };
            let known = &mut self.rows[index];
            let agent = |row: &Row| places.streams[row.dispatch.stream.0 as usize].agent;
            self.changed_gpu |= agent(known) != agent(&row);
            known.passes += 1;
            for (counter, value) in row.values {
                if known.value_mut(counter).is_none() {
                    known.values.push((counter, value));
                }
            }
        }
        self.passes += 1;
        Ok(())
    }

    fn read(
        &mut self,
        mut table: Table,
        calls: &mut Calls,
        places: &mut Places,
    ) -> Result<Vec<Row>> {
        let (columns, id) = (DispatchColumns::of(&table)?, table.required("Dispatch_Id")?);
        let (name, value) = (table.required("Counter_Name")?, table.required("Counter_Value")?);
        if self.passes == 0 {
            let kept =
                table.header.iter().enumerate().filter(|(at, _)| ![name, value].contains(at));
            self.header = kept.map(|(_, column)| column.clone()).collect();
            self.has_times = columns.interval.is_some();
        }
        let kept: Vec<_> = self.header.iter().map(|column| table.column(column)).collect();
        let (mut rows, mut index_of) = (Vec::<Row>::new(), HashMap::new());
        while table.advance()? {
            columns.check_origin(&table, &mut calls.origin)?;
            let id = table.integer(id)?;
            let index = *index_of.entry(id).or_insert(rows.len());
            if index == rows.len() {
                let dispatch = columns.read(&table, &mut calls.timeline, places)?;
                let (first_pass, text) = (self.passes, self.keep_cells(&table, &kept));
                rows.push(Row { id, dispatch, values: Vec::new(), first_pass, passes: 1, text });
            }
            let counter = self.names.intern(&decode(table.field(name).trim_ascii()));
            if self.names.len() > MAX_COUNTERS {
                return Err(table.error(format!("more than the limit of {MAX_COUNTERS} counters")));
            }
            // Some versions give one row for each instance of a hardware block.
            let amount = table.real(value)?;
            match rows[index].value_mut(counter) {
                Some(sum) => *sum += amount,
                None => rows[index].values.push((counter, amount)),
            }
        }
        Ok(rows)
    }

    fn keep_cells(&mut self, table: &Table, columns: &[Option<usize>]) -> Range<usize> {
        let start = self.text.len();
        for column in columns {
            if let Some(column) = *column {
                table.write_cell(column, &mut self.text);
            }
            self.text.push(b',');
        }
        start..self.text.len() - 1
    }

    /// A node's counters include those of its children, as its time does. Gives, for each counter
    /// that has any, the number of values that cannot be added.
    pub fn add_to(&self, builder: &mut Builder) -> BTreeMap<String, u64> {
        let mut sums: Vec<Vec<f64>> = vec![Vec::new(); self.names.len()];
        let mut left_out = vec![0; self.names.len()];
        for row in &self.rows {
            let node = builder.node_of(&row.dispatch).index();
            for &(counter, value) in &row.values {
                if value.abs() < MAX_COUNTER_VALUE {
                    sums[counter.index()].resize(builder.tree.slots(), 0.0);
                    sums[counter.index()][node] += value;
                } else {
                    left_out[counter.index()] += 1;
                }
            }
        }
        for (counter, mut sums) in self.names.iter().zip(sums) {
            for id in (1..sums.len()).rev().map(|id| NodeId(id as u32)) {
                sums[builder.tree[id].parent.index()] += sums[id.index()];
                builder.tree.add_to_counter(counter, id, sums[id.index()]);
            }
        }
        let left_out = self.names.iter().zip(left_out).filter(|(_, count)| *count > 0);
        left_out.map(|(counter, count)| (counter.to_owned(), count)).collect()
    }

    pub fn write(&self, places: &Places, out: &mut impl Write) -> io::Result<()> {
        let columns = self.header.iter().map(String::as_str).chain(self.names.iter());
        out.write_all(header_line(columns).as_bytes())?;
        let (mut values, mut added) = (vec![None; self.names.len()], AddedCells::default());
        for row in &self.rows {
            out.write_all(added.at(row.dispatch.place, places).as_bytes())?;
            out.write_all(&self.text[row.text.clone()])?;
            row.values.iter().for_each(|&(counter, value)| values[counter.index()] = Some(value));
            for value in &mut values {
                match value.take() {
                    Some(value) => write!(out, ",{value}")?,
                    None => out.write_all(b",")?,
                }
            }
            out.write_all(b"\n")?;
        }
        Ok(())
    }
}
