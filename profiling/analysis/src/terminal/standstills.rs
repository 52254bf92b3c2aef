//! The table of the ranks that left no final profile.

use kp_formats::standstill::{end_text, event_name, have_one_end};
use kp_profile::Standstill;
use kp_profile::text::{duration, printable, quoted};

use super::{Report, Row, Table};

impl Report<'_> {
    pub(super) fn standstills(&self, limit: usize) -> Table {
        let have_one_end = have_one_end(&self.summary.standstills);
        let row = |Standstill { rank, host, pid, inside, last, .. }: &Standstill| {
            let cells = [
                rank.unwrap_or(0).to_string(),
                printable(host).into(),
                pid.to_string(),
                duration(last.seconds),
                last.event.as_ref().map_or("-".into(), |event| duration(event.age_seconds)),
            ];
            let mut name = last.event.as_ref().map_or("-".into(), event_name);
            if !inside.is_empty() && last.event.as_ref().is_none_or(|event| event.is_end) {
                name += &format!(" in {}", inside.join(" | "));
            }
            name.extend(last.kernel.as_ref().map(|kernel| format!(", after {}", quoted(kernel))));
            name.extend(
                last.end.iter().filter(|_| !have_one_end).map(|end| format!("; {}", end_text(end))),
            );
            Row::new(cells, name)
        };
        let title = "Each rank's last event, the most unusual first";
        let table = Table::new(title, &["rank", "host", "pid", "last seen", "silent for"]);
        table.with_rows(Standstill::rarest_first(&self.summary.standstills), limit, row)
    }
}
