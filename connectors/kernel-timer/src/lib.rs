//! The kernel timer: a flat view of the call tree.

use std::io::Write;

use kp_core::os::this_library_path;
use kp_core::settings::{Present, Setting};
use kp_core::{Connector, Fencing, Finish, Info, Kind, Kinds, Recording, Role, Start, Views};
use kp_formats::upstream::table::{self, Style};
use kp_formats::upstream::{dat, timer_json, write_notes};

const JSON: Setting<bool> = Setting::new(
    "KOKKOS_TOOLS_TIMER_JSON",
    "0",
    "Write HOST-PID.json in place of HOST-PID.dat and the table.",
);
const BINARY: Setting<Present> =
    Setting::new("KOKKOS_TOOLS_TIMER_BINARY", "0", "Write HOST-PID.dat and print no table.");
const DELIMITER: Setting<Delimiter> = Setting::new(
    "KOKKOSP_OUTPUT_DELIM",
    "",
    "What separates the table's columns; by default a blank.",
);

/// Taken as it is: a blank or a tab is a fair value here.
struct Delimiter(String);

impl kp_core::settings::Value for Delimiter {
    const ACCEPTED: &'static str = "UTF-8 text";

    fn parse(text: &str) -> Option<Delimiter> {
        String::parse(text.trim_end_matches('\r')).map(Delimiter)
    }

    fn from_variable(text: &std::ffi::OsStr) -> Option<Delimiter> {
        Delimiter::parse(text.to_str()?)
    }
}

struct Timer {
    json: bool,
    /// Whether it was loaded as `kp_kernel_timer_json.so`, whose file has the rank in its name.
    names_rank: bool,
    /// `None` for no table.
    delimiter: Option<String>,
}

kp_core::export!(Timer);

impl Connector for Timer {
    const INFO: Info = Info {
        name: "kernel_timer",
        about: "times each kernel and region.",
        role: Role::View,
        settings: &[JSON.about, BINARY.about, DELIMITER.about],
    };

    const DEVICE_TIMES: bool = true;
    const MPI_CALLS: bool = true;

    type Thread = ();

    fn start(&Start { run, .. }: &Start) -> Option<Timer> {
        let file = this_library_path().unwrap_or_default();
        let file = file.file_name().unwrap_or_default().to_string_lossy();
        let names_rank = file.contains(kp_launch::tools::JSON_TIMER);
        let json = names_rank || run.is_on(&JSON);
        let has_table = !json && run.setting(&BINARY) != Some(Present(true));
        let delimiter = has_table.then(|| run.setting(&DELIMITER).map_or(" ".into(), |d| d.0));
        Some(Timer { json, names_rank, delimiter })
    }

    fn new_thread(&self) {}

    fn fencing(&self) -> Fencing {
        Fencing { copies: false, ..Fencing::ALL }
    }

    fn recording(&self) -> Recording {
        Recording::timed(Kinds::KERNELS.with(&[Kind::Region, Kind::Section]))
    }

    fn views(&self) -> Option<Views> {
        Some(Views::FLAT_ALONE)
    }

    fn finish(&self, finish: Finish) {
        let Finish { run, own, .. } = finish;
        let path = match self.json {
            true => {
                let rank = self.names_rank.then(|| run.launch.rank.unwrap_or(0));
                let stem = run.file_stem() + &rank.map_or(String::new(), |rank| format!("-{rank}"));
                run.save(&stem, ".json", |out| timer_json::write_timer_layout(out, own, rank))
            }
            false => run.save(&run.file_stem(), ".dat", |out| dat::write(out, own)),
        };
        let Some(summary) = finish.for_report() else { return };
        finish.print(|out| {
            // With no file, the table is all that can be kept.
            if let Some(delimiter) = self.delimiter.as_deref().or(path.is_none().then_some(" ")) {
                table::write(out, summary, Style::Timer, delimiter)?;
            }
            write_notes(out, summary)?;
            path.iter().try_for_each(|path| {
                writeln!(out, "KokkosP: Kernel timing written to {}", path.display())
            })
        });
    }
}
