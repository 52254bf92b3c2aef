//! What only the command lines of a process's ancestors tell of its launch.

use std::fs;

const MAX_GENERATIONS: usize = 64;

pub type CommandLine = Vec<String>;

/// This process's own first, then its parent's, as far as they can be read.
pub fn command_lines() -> Vec<CommandLine> {
    let read = |pid: &str, file| fs::read(format!("/proc/{pid}/{file}")).ok();
    let parent = |pid: &String| {
        let status = String::from_utf8_lossy(&read(pid, "status")?).into_owned();
        Some(status.lines().find_map(|line| line.strip_prefix("PPid:"))?.trim().into())
    };
    let line = |pid: String| {
        let line = read(&pid, "cmdline")?;
        Some(String::from_utf8_lossy(&line).split_terminator('\0').map(String::from).collect())
    };
    let pids = std::iter::successors(Some("self".into()), parent);
    pids.take(MAX_GENERATIONS).map_while(line).collect()
}

/// MPICH's launcher gives a job no name, but its helper on each node is told the same address.
pub fn hydra_address(lines: &[CommandLine]) -> Option<String> {
    let is_helper = |line: &&CommandLine| program(line) == "hydra_pmi_proxy";
    lines
        .iter()
        .find(is_helper)?
        .iter()
        .skip_while(|word| *word != "--control-port")
        .nth(1)
        .cloned()
}

/// Whether Slurm started this process with no interactive shell in between.
pub fn is_started_by_slurm(lines: &[CommandLine]) -> bool {
    const SHELLS: [&str; 8] = ["sh", "bash", "dash", "zsh", "ksh", "csh", "tcsh", "fish"];
    let is_interactive = |line: &CommandLine| {
        let has_only_flags = line.iter().skip(1).all(|word| word.starts_with('-'));
        SHELLS.contains(&program(line).trim_start_matches('-')) && has_only_flags
    };
    let is_slurm = |line: &CommandLine| line.first().is_some_and(|it| it.contains("slurmstepd"));
    lines.iter().take_while(|line| !is_interactive(line)).any(is_slurm)
}

fn program(line: &CommandLine) -> &str {
    line.first().and_then(|path| path.rsplit('/').next()).unwrap_or_default()
}
