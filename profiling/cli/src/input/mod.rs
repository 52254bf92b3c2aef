//! From files and folders to a summary, with each process counted once.

mod files;
mod groups;
mod logs;
mod runs;
mod sources;
mod sum;
mod window;

use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use kp_formats::last_state;

pub use self::runs::{Member, Run, UNPLACED};
pub use self::sources::name_functions;
pub use self::window::Window;

/// The arguments of every command that reads one run.
#[derive(clap::Args, Clone, Debug, Default)]
pub struct Inputs {
    /// Profiles (.kprof), kokkos-tools' .dat and JSON files, folders of them, or a job's log
    #[arg(value_name = "FILE_OR_DIR", required = true)]
    pub paths: Vec<PathBuf>,

    /// Which of several runs to read: latest, all (added up), its number or its id
    #[arg(long, value_name = "WHICH")]
    pub run: Option<String>,

    /// Read only this tool's profiles, where a chain left several for each process
    #[arg(long, value_name = "NAME")]
    pub tool: Option<String>,
}

impl Inputs {
    pub fn select(&self) -> Result<Run> {
        choose(find_runs(&self.paths, self.tool.as_deref())?, self.run.as_deref())
    }
}

/// The runs in `paths`, oldest first. There is at least one.
pub fn find_runs(paths: &[PathBuf], tool: Option<&str>) -> Result<Vec<Run>> {
    let runs = groups::group(files::list(paths)?, tool)?;
    match tool {
        Some(tool) if runs.is_empty() => bail!("none of the profiles is from the tool {tool:?}"),
        _ => Ok(runs),
    }
}

/// The runs whose profiles (.kprof) are in `folders` or one below, oldest first; perhaps none. A
/// damaged file that does not say whose it is gets a message, and does not hide the others.
pub fn profiled_runs(folders: &[PathBuf]) -> Result<Vec<Run>> {
    Ok(groups::group_what_is_sound(files::still_there(files::profiles_in(folders)?)))
}

/// Those among them that have this id, and whether there are profiles of others, most of which
/// are not opened.
pub fn profiled_runs_of(folders: &[PathBuf], run_id: &str) -> Result<(Vec<Run>, bool)> {
    let (tag, last_states) = (kp_launch::ids::run_tag(run_id), last_state::file_name("", run_id));
    let (likely, others): (Vec<_>, Vec<_>) =
        files::profiles_in(folders)?.into_iter().partition(|path| {
            let process_id = Path::new(path.file_stem().unwrap_or_default()).extension();
            process_id.is_some_and(|id| id.as_encoded_bytes().starts_with(tag.as_bytes()))
                || path.as_os_str().as_encoded_bytes().ends_with(last_states.as_bytes())
        });
    let runs = groups::group_what_is_sound(files::still_there(likely)).into_iter();
    let (ours, namesakes): (Vec<_>, Vec<_>) = runs.partition(|run| run.has_id(run_id));
    Ok((ours, !others.is_empty() || !namesakes.is_empty()))
}

pub fn choose(mut runs: Vec<Run>, which: Option<&str>) -> Result<Run> {
    let place = match which {
        None if runs.len() == 1 => 0,
        None => bail!(
            "these files hold {} different runs:\n{}\n\
             Choose with --run latest or --run NUMBER, add them up with --run all, or use kp diff.",
            runs.len(),
            runs::listing(&runs, |_| true)
        ),
        Some("latest") => runs.len() - 1,
        Some("all") => return Ok(Run::joined(runs)),
        Some(which) if runs.iter().filter(|run| run.has_id(which)).count() > 1 => bail!(
            "several runs have the id {which:?}:\n{}\nChoose with --run NUMBER.",
            runs::listing(&runs, |run| run.has_id(which))
        ),
        Some(which) => {
            let by_id = runs.iter().position(|run| run.has_id(which));
            let by_number = which.parse().ok().and_then(|number: usize| number.checked_sub(1));
            match by_id.or(by_number.filter(|&place| place < runs.len())) {
                Some(place) => place,
                None => {
                    bail!("there is no run {which:?} among:\n{}", runs::listing(&runs, |_| true))
                }
            }
        }
    };
    Ok(runs.swap_remove(place))
}
