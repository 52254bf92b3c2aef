//! `kp run`.

mod ending;
mod job;
mod programs;
mod relay;
mod results;
mod sandbox;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::os::unix::process::ExitStatusExt;
use std::path::{self, Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};

use anyhow::{Context, Result};
use kp_launch::Launch;

use self::job::Job;
use self::programs::Programs;
pub use self::relay::{WITNESS, bear_witness};
use self::results::Results;
use crate::binary::Kokkos;
use crate::chain::{self, Age, Chain, Timing};
use crate::output::{say, shown};
use crate::{forwarding, system};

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

pub fn run(mut args: Args) -> Result<ExitCode> {
    let chain = Chain::new(&args.tool)?;
    let mut settings = args.timing.variables()?;
    let chosen = args.output.or(chain::variable(chain::OUTPUT_DIR).map(PathBuf::from));
    let base = chosen.as_deref().unwrap_or(Path::new(USUAL_FOLDER));
    let cannot_write = || format!("cannot write in {}; choose a folder with --output", shown(base));
    // An interactive allocation gives its shell a rank, which is not one of what it launches.
    let is_rank = !programs::is_launcher(&args.command[0]);
    let launch = is_rank.then(Launch::from_environment).unwrap_or_default();
    let job = Job::join(launch, base, chosen.is_none()).with_context(cannot_write)?;

    let samples = chain::variable("KP_HOST_SAMPLES").unwrap_or_else(|| {
        let is_fatal = sandbox::kills_for_perf_events();
        if is_fatal && job.is_first() {
            say(format_args!(
                "no host samples: a seccomp filter kills for perf_event_open. To allow them, add that call to the filter"
            ));
        }
        if is_fatal { "0" } else { "1" }.into()
    });
    let ours = [
        (chain::OUTPUT_DIR, path::absolute(&job.folder)?.into()),
        ("KP_RUN_ID", job.id.clone().into()),
        ("KP_MPI_TIMES", chain::variable("KP_MPI_TIMES").unwrap_or("1".into())),
        ("KP_LINES", chain::variable("KP_LINES").unwrap_or("1".into())),
        ("KP_HOST_SAMPLES", samples),
        ("KP_PRINT", chain::variable("KP_PRINT").unwrap_or("0".into())),
    ];
    settings.extend(ours.map(|(name, value)| (name.into(), value)));
    let programs = Programs::of(&args.command);
    let (old, has_current) = (programs.with(Kokkos::Old), programs.with(Kokkos::Current).is_some());
    let is_old = args.age.is_old((old.is_some() || has_current).then_some(!has_current));
    if let Some(old) = old.filter(|_| !is_old && job.is_first()) {
        say(format_args!(
            "{} has a Kokkos before 3.7, and is profiled only with kp run --old-kokkos",
            shown(old)
        ));
    }
    let mut variables = chain.variables(is_old, settings);
    let replaced = [chain::LIST, chain::OLD_LIST].into_iter().find(|name| {
        chain::variable(name).is_some_and(|list| list != variables[0].1 && job.is_first())
    });
    if let Some(name) = replaced {
        say(format_args!("{name} is replaced for this run; name its libraries with --tool"));
    }
    forwarding::merge_into_arguments(&mut args.command, &mut variables);
    let mut command = Command::new(&args.command[0]);
    command.args(&args.command[1..]).env_remove(chain::OLD_LIST).envs(variables);
    let watch = ending::Watch::start();
    let ending = relay::run_to_end(command);

    let program = Path::new(&args.command[0]);
    let ending = ending.inspect(|&it| watch.record(it, program, &job)).map(|it| it.status);
    let succeeded = ending.as_ref().is_ok_and(ExitStatus::success);
    let results = Results {
        folder: &job.folder,
        run_id: &job.id,
        program: programs.main.as_deref(),
        may_be_too_old: !is_old && !has_current,
        succeeded,
        is_whole_job: job.rank().is_none(),
    };
    match &ending {
        Ok(_) => job.leave(succeeded, || results.print()),
        Err(error) => {
            say(format_args!("cannot run {}: {error}", shown(program)));
            job.leave(false, || ());
        }
    }
    if chosen.is_none() && job.rank().is_none() {
        // These go only if they are empty.
        let _ = (std::fs::remove_dir(&job.folder), std::fs::remove_dir(base));
    }
    Ok(match ending {
        Ok(status) => pass_on(status),
        // As a shell does.
        Err(error) => ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 }),
    })
}

fn pass_on(status: ExitStatus) -> ExitCode {
    status.signal().into_iter().for_each(system::suffer);
    ExitCode::from(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}
