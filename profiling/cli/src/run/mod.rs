//! `kp run`.

mod ending;
mod job;
mod results;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};

use self::job::Job;
use self::results::Results;
use crate::chain::{self, Age, Chain, Timing};
use crate::output::{say, shown};
use crate::system;

/// Without `--output`, each run gets a folder of its own in this one.
const USUAL_FOLDER: &str = "kp-out";

/// Run a command under the tools, and report on it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  kp run -- ./app
  kp run --tool timer,logger --output results -- ./app
  KP_INCLUDE='axpy' kp run -- ./app
  kp run -- mpirun -n 4 ./app
  mpirun -n 4 kp run -- ./app")]
pub struct Args {
    /// Tools by name (stack, timer, filter, sampler, logger, nvtx, perfetto, ...) or by path
    #[arg(long, short, value_name = "TOOLS", default_value = "stack")]
    tool: Vec<String>,

    /// The folder for the tools' files [default: KP_OUTPUT_DIR, or else kp-out/RUN]
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,

    #[command(flatten)]
    timing: Timing,

    #[command(flatten)]
    age: Age,

    /// The program or launcher, and its arguments
    #[arg(required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let chain = Chain::new(&args.tool)?;
    let mut settings = args.timing.variables()?;
    let chosen = args.output.or(chain::variable(chain::OUTPUT_DIR).map(PathBuf::from));
    let base = chosen.as_deref().unwrap_or(Path::new(USUAL_FOLDER));
    let cannot_write = || format!("cannot write in {}; choose a folder with --output", shown(base));
    let job = Job::join(base, &args.command[0]).with_context(cannot_write)?;
    let folder = chosen.clone().unwrap_or_else(|| base.join(&job.id));

    settings.extend([
        (chain::OUTPUT_DIR, path::absolute(&folder)?.into()),
        ("KP_RUN_ID", job.id.clone().into()),
        ("KP_PRINT", chain::variable("KP_PRINT").unwrap_or("0".into())),
    ]);
    let variables = chain.variables(args.age, settings);
    let replaced = [chain::LIST, chain::OLD_LIST].into_iter().find(|name| {
        chain::variable(name).is_some_and(|list| list != variables[0].1 && job.is_first())
    });
    if let Some(name) = replaced {
        say(format_args!("{name} is replaced for this run; name its libraries with --tool"));
    }
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]).envs(variables);
    let watch = ending::Watch::start();
    let ending = system::run_to_end(command);

    let program = Path::new(&args.command[0]);
    ending.iter().for_each(|&status| watch.record(status, program, &folder, &job.id));
    let succeeded = ending.as_ref().is_ok_and(ExitStatus::success);
    let results = Results { folder: &folder, run_id: &job.id, program, succeeded };
    match &ending {
        Ok(_) => job.leave(succeeded, &folder, || results.print()),
        Err(error) => {
            say(format_args!("cannot run {}: {error}", shown(program)));
            job.leave(false, &folder, || ());
        }
    }
    if chosen.is_none() && !job.has_other_ranks() {
        // These go only if they are empty.
        let _ = (std::fs::remove_dir(&folder), std::fs::remove_dir(base));
    }
    Ok(match ending {
        Ok(status) => pass_on(status),
        // As a shell does.
        Err(error) => ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }),
    })
}

fn pass_on(status: ExitStatus) -> ExitCode {
    status.signal().into_iter().for_each(system::die_by);
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
