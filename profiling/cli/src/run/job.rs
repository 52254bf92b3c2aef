//! The name of a run, and how the copies of `kp run` that a launcher starts agree on one report.
//!
//! They meet in a hidden folder and make no MPI call. Each leaves `RANK` there as it starts and
//! `RANK.done` as it ends. The last to end prints, so a sound job waits for nobody. A launcher
//! kills the job once one rank fails, so a rank that failed prints what there is before it exits.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use kp_launch::{Launch, ids, wait_until};

use crate::chain::variable;
use crate::output::{say, shown};

/// How long rank 0, or a rank that failed, waits for the others to end. Where the size of the job
/// is not known, also how long they are given to start.
const WAIT_FOR_RANKS: Duration = Duration::from_secs(2);
/// How long a rank that failed holds the launcher back while another prints.
const WAIT_FOR_REPORT: Duration = Duration::from_secs(10);
const ATTEMPTS_AT_A_FOLDER: usize = 100;

pub struct Job {
    /// No earlier run in the folder has it.
    pub id: String,
    /// For the tools' files.
    pub folder: PathBuf,
    meeting: Option<Meeting>,
    /// That of another job that looks the same as ours, and has not ended.
    twin: Option<Meeting>,
    /// Where a twin that starts after us would meet.
    next: Option<Meeting>,
}

struct Meeting {
    id: String,
    folder: PathBuf,
    rank: u32,
    ranks: Option<u32>,
    joined: Instant,
}

impl Job {
    /// The files go to `base`, or else to a folder in it. Fails if they cannot be written.
    pub fn join(launch: Launch, base: &Path, own_folder: bool) -> io::Result<Job> {
        let name_for = |name: String| {
            let given = variable("KP_RUN_ID").map(|given| format!("{}-", given.to_string_lossy()));
            ids::as_file_name(&(given.unwrap_or_default() + &name))
        };
        let folder_for = |id: &str| if own_folder { base.join(id) } else { base.into() };
        let Some(rank) = launch.rank.filter(|_| launch.has_several_ranks()) else {
            let id = name_for(fresh_name());
            let folder = folder_for(&id);
            in_new_folder(&folder, || tempfile::tempfile_in(&folder))?;
            return Ok(Job { id, folder, meeting: None, twin: None, next: None });
        };
        let name = name_for(launch.job_id.map_or("job".into(), |id| format!("job-{id}")));
        let meeting_for = |turn: u32| {
            let id = if turn == 1 { name.clone() } else { format!("{name}-{turn}") };
            let (folder, joined) = (base.join(format!(".{id}")), Instant::now());
            Meeting { id, folder, rank, ranks: launch.ranks, joined }
        };
        let (mut turn, mut twin) = (1, None);
        // A script may run several in one launch, so each rank takes the first turn it has not had.
        let meeting = loop {
            let meeting = meeting_for(turn);
            // A rank may be late for a job of unknown size, whose meeting is therefore kept.
            let is_open = !meeting.has("printer") || launch.ranks.is_none();
            if is_open && in_new_folder(&meeting.folder, || meeting.claim(&rank.to_string()))? {
                break meeting;
            } else if twin.is_none() && meeting.is_in_use() {
                twin = Some(meeting);
            }
            turn += 1;
        };
        // Twins take their turns by chance. Under one id, their profiles show that there were two.
        let id = twin.as_ref().unwrap_or(&meeting).id.clone();
        let next = Some(meeting_for(turn + 1));
        Ok(Job { folder: folder_for(&id), id, meeting: Some(meeting), twin, next })
    }

    pub fn is_first(&self) -> bool {
        self.rank().unwrap_or(0) == 0
    }

    /// If this is one of several copies of `kp run`.
    pub fn rank(&self) -> Option<u32> {
        self.meeting.as_ref().map(|meeting| meeting.rank)
    }

    /// Calls `print` in one process of the job.
    pub fn leave(&self, succeeded: bool, print: impl FnOnce()) {
        let Some(meeting) = &self.meeting else { return print() };
        let was_printed = meeting.has("printer");
        let _ = meeting.claim(&format!("{}.done", meeting.rank));
        let patience = if succeeded && meeting.rank > 0 { Duration::ZERO } else { WAIT_FOR_RANKS };
        wait_until(patience, || meeting.has("printer") || meeting.is_over());
        if meeting.ranks.is_none() && meeting.is_over() {
            let rest = WAIT_FOR_RANKS.saturating_sub(meeting.joined.elapsed());
            wait_until(rest, || meeting.has("printer") || !meeting.is_over());
        }
        let is_over = meeting.is_over();
        let advise = |what: &str| {
            let (rank, folder) = (meeting.rank, shown(&self.folder));
            say(format_args!("rank {rank} {what}: kp report {folder} --run {}", self.id));
        };
        if (is_over || !succeeded) && meeting.claim("printer").unwrap_or(false) {
            // The files of a twin that is just ending could be missed, and half of each pass for a job.
            for twin in self.twin.iter().chain(&self.next).filter(|it| it.has(&it.rank.to_string()))
            {
                wait_until(WAIT_FOR_RANKS, || twin.has("printer") || twin.is_over());
            }
            print();
            let _ = meeting.claim("printed");
            // It may have been killed, and must not be the twin of every later job.
            let _ = self.twin.as_ref().map(|twin| twin.claim("printed"));
            if is_over {
                meeting.tidy();
            }
        } else if !succeeded {
            wait_until(WAIT_FOR_REPORT, || meeting.has("printed"));
        } else if was_printed && meeting.ranks.is_none() {
            advise("has ended after the report. For all ranks");
        } else if meeting.rank == 0 && !is_over && !meeting.has("printer") {
            advise("has ended. If the last rank prints no report, run");
        }
    }
}

impl Meeting {
    fn has(&self, file: &str) -> bool {
        self.folder.join(file).exists()
    }

    fn has_ended(&self, rank: u32) -> bool {
        self.has(&format!("{rank}.done"))
    }

    /// Whether another process with our rank is there.
    fn is_in_use(&self) -> bool {
        !self.has_ended(self.rank) && !self.has("printer") && !self.has("printed")
    }

    /// Whether this process was the one to create the file.
    fn claim(&self, file: &str) -> io::Result<bool> {
        match File::create_new(self.folder.join(file)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    /// Each rank starts with its neighbour, so that most stop looking at once. A job of unknown
    /// size reaches as far as ranks have started.
    fn is_over(&self) -> bool {
        let exists =
            |rank: &u32| self.ranks.map_or_else(|| self.has(&rank.to_string()), |it| *rank < it);
        let later = (self.rank.saturating_add(1)..u32::MAX).take_while(exists);
        later.chain(0..self.rank).all(|rank| self.has_ended(rank))
    }

    /// `printer` stays, to show that this turn is taken.
    fn tidy(&self) {
        for rank in 0..self.ranks.unwrap_or(0) {
            for file in [rank.to_string(), format!("{rank}.done")] {
                let _ = fs::remove_file(self.folder.join(file));
            }
        }
    }
}

/// Another `kp run` removes the usual folder whenever it leaves that empty.
fn in_new_folder<T>(folder: &Path, write: impl Fn() -> io::Result<T>) -> io::Result<T> {
    let attempt = || fs::create_dir_all(folder).and_then(|()| write());
    (1..ATTEMPTS_AT_A_FOLDER).fold(attempt(), |outcome, _| outcome.or_else(|_| attempt()))
}

/// `20270102-175235-3fa94c07d1e2`: the time in UTC, and a random number.
fn fresh_name() -> String {
    let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    format!("{}-{}", time.replace(['-', ':', 'Z'], "").replace('T', "-"), ids::random())
}
