//! A scaling study as text.

use std::io::{self, Write};

use super::{Options, Row, Table, write_wrapped};
use crate::scaling::{Scaling, Sheet};

const USUAL_ROWS: usize = 10;

pub fn write_scaling(out: &mut impl Write, scaling: &Scaling, options: &Options) -> io::Result<()> {
    for line in [vec![scaling.title()], scaling.caveats(), scaling.findings()].concat() {
        write_wrapped(out, &line, "  ", options.width)?;
    }
    let [sizes, by_name @ ..] = scaling.sheets();
    table(sizes, usize::MAX).write_with(out, options)?;
    by_name.into_iter().try_for_each(|mut sheet| {
        sheet.rows.retain(|(_, name)| options.filter.is_none_or(|filter| filter(name)));
        table(sheet, options.top.unwrap_or(USUAL_ROWS)).write_with(out, options)
    })
}

fn table(Sheet { title, columns, rows }: Sheet, limit: usize) -> Table {
    let table = Table { title, columns, ..Table::default() };
    table.with_rows(rows, limit, |(cells, name)| Row::new(cells, name))
}
