//! The name of a run, and how the copies of `kp run` that a launcher starts agree on one report.
//!
//! They meet in a hidden folder and make no MPI call. Each leaves `RANK` there as it starts and
//! `RANK.done` as it ends. The last to end prints, so a sound job waits for nobody. A launcher
//! kills the job once one rank fails, so a rank that failed prints what there is before it exits.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::hash::{BuildHasher, RandomState};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use kp_launch::Launch;

use crate::chain::variable;
use crate::output::{say, shown};

/// How long rank 0, or a rank that failed, waits for the others to end.
const WAIT_FOR_RANKS: Duration = Duration::from_secs(2);
/// How long a rank that failed holds the launcher back while another prints.
const WAIT_FOR_REPORT: Duration = Duration::from_secs(10);
const LAUNCHERS: [&str; 8] =
    ["mpirun", "mpiexec", "orterun", "prterun", "srun", "aprun", "jsrun", "flux"];

pub struct Job {
    /// No earlier run in the folder has it.
    pub id: String,
    meeting: Option<Meeting>,
}

struct Meeting {
    folder: PathBuf,
    rank: u32,
    ranks: Option<u32>,
}

impl Job {
    /// Creates `base`, and fails if it cannot be written.
    pub fn join(base: &Path, program: &OsStr) -> io::Result<Job> {
        fs::create_dir_all(base)?;
        let launch = Launch::from_environment();
        let name_for = |name: String| {
            let given = variable("KP_RUN_ID").map(|given| format!("{}-", given.to_string_lossy()));
            let name = given.unwrap_or_default() + &name;
            name.replace(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c), "_")
        };
        // An interactive allocation gives its shell a rank, which is not one of what it launches.
        let stem = Path::new(program).file_stem().unwrap_or_default();
        let is_launcher = LAUNCHERS.iter().any(|launcher| stem == *launcher);
        let Some(rank) = launch.rank.filter(|_| launch.has_several_ranks() && !is_launcher) else {
            tempfile::tempfile_in(base)?;
            return Ok(Job { id: name_for(fresh_name()), meeting: None });
        };
        let parts: Vec<_> = launch.job_id.into_iter().chain(hydra_port()).collect();
        let name = name_for(format!("job-{}", parts.join("-")).trim_end_matches('-').into());
        // Launchers reuse their names, so each rank takes the first turn that it has not yet had.
        let mut turn = 1;
        loop {
            let id = if turn == 1 { name.clone() } else { format!("{name}-{turn}") };
            let meeting =
                Meeting { folder: base.join(format!(".{id}")), rank, ranks: launch.ranks };
            fs::create_dir_all(&meeting.folder)?;
            if !meeting.has("printer") && meeting.claim(&rank.to_string())? {
                return Ok(Job { id, meeting: Some(meeting) });
            }
            turn += 1;
        }
    }

    pub fn is_first(&self) -> bool {
        self.meeting.as_ref().is_none_or(|meeting| meeting.rank == 0)
    }

    pub fn has_other_ranks(&self) -> bool {
        self.meeting.is_some()
    }

    /// Calls `print` in one process of the job.
    pub fn leave(&self, succeeded: bool, results: &Path, print: impl FnOnce()) {
        let Some(meeting) = &self.meeting else { return print() };
        let _ = meeting.claim(&format!("{}.done", meeting.rank));
        let patience = if succeeded && meeting.rank > 0 { Duration::ZERO } else { WAIT_FOR_RANKS };
        wait_until(patience, || meeting.has("printer") || meeting.is_over());
        let is_over = meeting.is_over();
        if (is_over || !succeeded) && meeting.claim("printer").unwrap_or(false) {
            print();
            let _ = meeting.claim("printed");
            if is_over {
                meeting.tidy();
            }
        } else if !succeeded {
            wait_until(WAIT_FOR_REPORT, || meeting.has("printed"));
        } else if meeting.rank == 0 && !is_over && !meeting.has("printer") {
            say(format_args!(
                "rank 0 has ended. If the last rank prints no report, run: kp report {} --run {}",
                shown(results),
                self.id
            ));
        }
    }
}

impl Meeting {
    fn has(&self, file: &str) -> bool {
        self.folder.join(file).exists()
    }

    /// Whether this process was the one to create the file.
    fn claim(&self, file: &str) -> io::Result<bool> {
        match File::create_new(self.folder.join(file)) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
            outcome => outcome.map(|_| true),
        }
    }

    /// Each rank starts with its neighbour, so that most stop looking at once.
    fn is_over(&self) -> bool {
        self.ranks.is_some_and(|ranks| {
            (self.rank + 1..ranks).chain(0..self.rank).all(|rank| self.has(&format!("{rank}.done")))
        })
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

fn wait_until(limit: Duration, ready: impl Fn() -> bool) {
    let start = Instant::now();
    while start.elapsed() < limit && !ready() {
        std::thread::sleep(Duration::from_millis(5) + start.elapsed() / 4);
    }
}

/// `20270102-175235-3fa9`: the time in UTC, and a random number.
fn fresh_name() -> String {
    let time = humantime::format_rfc3339_seconds(SystemTime::now()).to_string();
    let random = RandomState::new().hash_one(std::process::id()) as u16;
    format!("{}-{random:04x}", time.replace(['-', ':', 'Z'], "").replace('T', "-"))
}

/// MPICH's launcher gives a job no name, but its helper on each node is told the same port.
fn hydra_port() -> Option<String> {
    let mut pid = std::os::unix::process::parent_id().to_string();
    loop {
        let command = fs::read(format!("/proc/{pid}/cmdline")).ok()?;
        let command = String::from_utf8_lossy(&command);
        let mut words = command.split('\0');
        if words.next()?.ends_with("hydra_pmi_proxy") {
            let address = words.skip_while(|word| *word != "--control-port").nth(1)?;
            return Some(address.rsplit(':').next()?.into());
        }
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        pid = status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().into();
    }
}
