//! The host's time outside kernels and copies as CSV. Times are in seconds, summed over ranks.

use std::io::{self, Write};

use kp_analysis::host::{self, Row};
use kp_formats::spreadsheet::cell;
use kp_profile::Summary;
use kp_profile::text::percent;

pub fn write(out: &mut impl Write, summary: &Summary) -> io::Result<()> {
    writeln!(out, "path,category,function,library,caller,file,line,seconds,percent,estimated")?;
    for row @ Row { category, location, seconds, is_estimate, .. } in host::rows(summary) {
        let path = summary.top_down.tree.path(row.place, &summary.names).join("/");
        let (file, line) =
            (location.file, location.line.map_or(String::new(), |it| it.to_string()));
        for text in [&path, category.as_str(), row.function, row.library, row.caller, file, &line] {
            write!(out, "{},", cell(text))?;
        }
        writeln!(out, "{seconds},{},{is_estimate}", percent(seconds, summary.whole_seconds()))?;
    }
    Ok(())
}
