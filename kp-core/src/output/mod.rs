//! What the user sets, and everything that leaves the process: messages, reports and files.

mod folder;
mod last_state_file;
mod messages;
mod profile_file;
mod run;
pub mod settings;
mod stream;

use std::io::{self, BufWriter, Write};

pub(crate) use last_state_file::LastStateFile;
pub(crate) use messages::{say, say_as_it_is};
pub(crate) use profile_file::ProfileFile;
pub use run::Run;
pub use stream::Stream;

use crate::os::streams::{Descriptor, flush_c_stdout};

/// A report up to this size goes out in one write, so that nothing lands in the middle of it.
const REPORT_BUFFER_BYTES: usize = 1 << 20;

pub type Stdout = BufWriter<Descriptor>;

pub(crate) fn print(write: impl FnOnce(&mut Stdout) -> io::Result<()>) -> io::Result<()> {
    flush_c_stdout();
    let mut out = BufWriter::with_capacity(REPORT_BUFFER_BYTES, Descriptor::STDOUT);
    write(&mut out)?;
    out.flush()
}

pub(crate) fn print_text(text: &str) {
    let _ = print(|out| out.write_all(text.as_bytes()));
}
