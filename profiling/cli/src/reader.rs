//! `kp_reader` and `kp_json_writer`: kokkos-tools' two programs, with their flags and layouts.

use std::io;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use kp_formats::notes;
use kp_formats::upstream::table::{self, Style};
use kp_formats::upstream::timer_json;
use kp_profile::{Summary, Views};

use crate::input::{Run, find_runs};
use crate::output::{Stdout, exit_code, say_as, to_stdout};

/// Add up kernel timer files and print them as a table
#[derive(Parser)]
#[command(name = "kp_reader", version, max_term_width = 100)]
#[command(after_help = "Examples:
  kp_reader profiles/*.dat
  kp_reader --delimiter , --fixed-width 1 profiles")]
pub(crate) struct Reader {
    /// What stands between the columns
    #[arg(long, value_name = "TEXT", default_value = " ", allow_hyphen_values = true)]
    delimiter: String,

    /// 1 pads the columns to a fixed width
    #[arg(long, value_name = "0|1", default_value_t = 0)]
    fixed_width: u32,

    /// Start with the regions, as kokkos-tools did until 2024
    #[arg(long)]
    no_legend: bool,

    #[command(flatten)]
    files: Files,
}

/// Add up kernel timer files and print them as JSON
#[derive(Parser)]
#[command(name = "kp_json_writer", version, max_term_width = 100)]
#[command(after_help = "Examples:
  kp_json_writer profiles/*.dat")]
pub(crate) struct JsonWriter {
    #[command(flatten)]
    files: Files,
}

#[derive(clap::Args)]
struct Files {
    /// The timer's .dat or JSON files, profiles (.kprof), or folders of them
    #[arg(value_name = "FILE_OR_DIR", required = true)]
    paths: Vec<PathBuf>,
}

pub fn kp_reader() -> ExitCode {
    let Reader { delimiter, fixed_width, no_legend, files } = Reader::parse();
    let style = if fixed_width == 0 { Style::Reader } else { Style::FixedWidth };
    files.print("kp_reader", |out, summary| match no_legend {
        true => table::write_without_legend(out, summary, style, &delimiter),
        false => table::write(out, summary, style, &delimiter),
    })
}

pub fn kp_json_writer() -> ExitCode {
    JsonWriter::parse().files.print("kp_json_writer", timer_json::write_writer_layout)
}

impl Files {
    fn print(
        &self,
        program: &str,
        layout: impl FnOnce(&mut Stdout, &Summary) -> io::Result<()>,
    ) -> ExitCode {
        let attempt = || -> Result<ExitCode> {
            let run = Run::joined(find_runs(&self.paths, None)?);
            let mut summary = run.summarize(Views { classic: true, ..Views::FLAT_ALONE })?;
            // Adding up the files that it is given is all that such a program is for.
            if self.paths.len() >= run.members.len() {
                summary.notes.retain(|note| Some(note) != run.guess().as_ref());
            }
            to_stdout(|out| layout(out, &summary))?;
            notes::caveats(&summary).iter().for_each(|note| say_as(program, note));
            // The system takes back the memory of a large summary faster than its destructor.
            std::mem::forget(summary);
            Ok(ExitCode::SUCCESS)
        };
        exit_code(program, attempt())
    }
}
