//! Tells the processes that left no final profile how the command ended, and when.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use kp_formats::kprof;
use kp_formats::last_state::{self, SLOT_BYTES};
use kp_profile::{End, Process};
use nix::sys::signal::Signal;

use super::job::Job;
use super::relay::Outcome;

pub struct Watch {
    oom_kills: Option<u64>,
}

fn oom_kills() -> Option<u64> {
    let counts = std::fs::read_to_string("/proc/vmstat").ok()?;
    counts.lines().find_map(|line| line.strip_prefix("oom_kill ")?.parse().ok())
}

fn describe(Outcome { status, request }: Outcome) -> String {
    let name =
        |number| Signal::try_from(number).map_or(format!("signal {number}"), |it| it.to_string());
    let exit = format!("exited with status {}", status.code().unwrap_or_default());
    match (status.signal(), request) {
        (Some(number), _) => format!("was killed by {}", name(number)),
        (None, Some(number)) => format!("was sent {} and {exit}", name(number)),
        (None, None) => exit,
    }
}

impl Watch {
    /// Before the command starts.
    pub fn start() -> Watch {
        Watch { oom_kills: oom_kills() }
    }

    /// Writes the end into each last state of the run. As one rank of many, it knows only its own.
    pub fn record(&self, outcome: Outcome, program: &Path, job: &Job) {
        let (folder, run_id) = (&job.folder, job.id.as_str());
        let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs_f64();
        let has_oom = oom_kills() > self.oom_kills;
        let host = crate::system::host_name();
        let end_of = |process: &Process| {
            let is_ours = process.run_id.as_deref() == Some(run_id)
                && (job.rank().is_none() || process.rank == job.rank());
            is_ours.then(|| End {
                program: program.file_name().unwrap_or_default().to_string_lossy().into(),
                how: describe(outcome),
                seconds: (now - process.started_unix_seconds).max(process.seconds),
                ran_out_of_memory: has_oom && process.host == host,
            })
        };
        let own_file = last_state::file_name(&host, run_id);
        if job.rank().is_some() {
            stamp(&folder.join(own_file), &end_of);
        } else {
            let ending = last_state::file_name("", run_id);
            let files = folder.read_dir().into_iter().flatten().flatten().map(|it| it.path());
            files
                .filter(|it| it.to_string_lossy().ends_with(&ending))
                .for_each(|it| _ = stamp(&it, &end_of));
        }
    }
}

fn stamp(path: &Path, end_of: &dyn Fn(&Process) -> Option<End>) -> Option<()> {
    let (file, mut slot) =
        (File::options().read(true).write(true).open(path).ok()?, vec![0; SLOT_BYTES]);
    let stamp_slot = |start: u64, slot: &[u8]| {
        let (number, bytes) = last_state::decode(slot)?;
        let mut profile = kprof::read(bytes).ok()?;
        let end = end_of(&profile.process)?;
        profile.process.last.as_mut()?.end.get_or_insert(end);
        let bare = last_state::encode(number + 1, &profile);
        crate::input::name_functions(&mut profile);
        let (offset, record) = last_state::encode(number + 1, &profile).or(bare)?;
        file.write_all_at(&record, start + offset).ok()
    };
    for start in (0..).step_by(SLOT_BYTES) {
        file.read_exact_at(&mut slot, start).ok()?;
        stamp_slot(start, &slot);
    }
    None
}
