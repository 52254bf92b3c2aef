//! What the host did beside the kernels, and what the machine gave it.

use std::io::{self, Write};

use super::Report;
use crate::machine;

impl Report<'_> {
    pub(super) fn write_host(&self, out: &mut impl Write, _limit: usize) -> io::Result<()> {
        let facts = machine::facts(self.summary);
        if facts.is_empty() {
            return writeln!(out, "\nThis profile has no figures of the machine.");
        }
        writeln!(out, "\n{}", self.of_means("Machine"))?;
        facts.iter().try_for_each(|(name, value)| writeln!(out, "  {name:<16}{value}"))
    }
}
