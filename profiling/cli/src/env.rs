//! `kp env`.

use std::io::Write;
use std::path::{self, PathBuf};
use std::process::ExitCode;

use anyhow::Result;

use crate::chain::{Age, Chain, OLD_LIST, OUTPUT_DIR, Timing};
use crate::output::to_stdout;

/// Print the shell commands that make later Kokkos programs load the tools
#[derive(clap::Args)]
#[command(after_help = "Examples:
  eval \"$(kp env timer)\" && ./app
  eval \"$(kp env stack,timer --output kept)\" && ./app && kp report kept")]
pub struct Args {
    /// Names or paths of tools, as for kp run --tool
    #[arg(value_name = "TOOLS", default_value = "stack")]
    tools: Vec<String>,

    /// The folder for the tools' files; with one, profiles are kept
    #[arg(long, short, value_name = "DIR")]
    output: Option<PathBuf>,

    #[command(flatten)]
    timing: Timing,

    #[command(flatten)]
    age: Age,
}

pub fn run(args: Args) -> Result<ExitCode> {
    let folder = args.output.map(path::absolute).transpose()?;
    let mut settings = args.timing.variables()?;
    settings.extend(folder.map(|folder| (OUTPUT_DIR.into(), folder.into())));
    let (is_old, mut script) = (args.age.is_old(None), Vec::new());
    if !is_old && std::env::var_os(OLD_LIST).is_some() {
        writeln!(script, "unset {OLD_LIST};")?;
    }
    for (name, value) in Chain::new(&args.tools)?.variables(is_old, settings) {
        let value = shlex::bytes::try_quote(value.as_encoded_bytes())?;
        script.extend([b"export ", name.as_bytes(), b"=", &value, b";\n"].concat());
    }
    to_stdout(|out| out.write_all(&script))?;
    Ok(ExitCode::SUCCESS)
}
