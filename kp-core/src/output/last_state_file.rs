//! This process's slot in its node's `.kplast` file.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;

use kp_formats::last_state::{self, SLOT_BYTES};
use kp_profile::Profile;

use super::Run;
use crate::os::slot::FileSlot;

pub struct LastStateFile {
    run: &'static Run,
    slot: Option<FileSlot>,
    records: u64,
}

impl LastStateFile {
    pub fn new(run: &'static Run) -> LastStateFile {
        LastStateFile { run, slot: None, records: 0 }
    }

    /// Returns false if the profile is too large. A write that fails is not told: the snapshots
    /// would fail alike, and they say why.
    pub fn write(&mut self, profile: &Profile) -> bool {
        let Some((offset, record)) = last_state::encode(self.records + 1, profile) else {
            return false;
        };
        self.records += 1;
        let write = |slot: &mut FileSlot| slot.write_at(offset, &record).map_err(|it| it.kind());
        // A process that has just ended may have removed the file.
        if self.records == 1 || self.slot.as_mut().map(write) == Some(Err(io::ErrorKind::NotFound))
        {
            self.slot = self.claim().ok();
            self.slot.as_mut().map(write);
        }
        true
    }

    fn claim(&self) -> io::Result<FileSlot> {
        let Run { process, launch, .. } = self.run;
        let alone = if launch.has_several_ranks() { "job" } else { &process.id };
        let name = last_state::file_name(&process.host, process.run_id.as_deref().unwrap_or(alone));
        FileSlot::claim(self.run.output_folder().join(name), SLOT_BYTES)
    }

    /// The last process of the node to do this removes the file.
    pub fn clear(&mut self) {
        let Some(mut slot) = self.slot.take() else { return };
        for at in last_state::places_to_clear(self.records) {
            let _ = slot.write_at(at, &[0]);
        }
        let path = slot.path().to_owned();
        drop(slot);
        let is_unused = |file: File| {
            let is_clear = |at| {
                let mut first = [0];
                file.read_at(&mut first, at).is_ok() && first == [0]
            };
            let slots = (0..file.metadata().map_or(0, |it| it.len())).step_by(SLOT_BYTES);
            slots
                .flat_map(|start| last_state::places_to_clear(0).map(|at| start + at))
                .all(is_clear)
        };
        if File::open(&path).is_ok_and(is_unused) {
            let _ = fs::remove_file(path);
        }
    }
}
