//! The programs `kp`, `kp_reader` and `kp_json_writer`. Each subcommand is one module with its
//! `Args` and a `run`.

mod binary;
mod chain;
mod compared;
mod diff;
mod doctor;
mod env;
mod export;
mod forwarding;
mod html;
mod import;
pub mod input;
mod layout;
mod locate;
mod manual;
mod merge;
pub mod output;
pub mod progress;
pub mod reader;
mod report;
mod run;
mod scaling;
mod system;
mod top;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

/// Profile Kokkos programs, and read the results
#[derive(Parser)]
#[command(name = "kp", version, max_term_width = 100)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Run(run::Args),
    Report(report::Args),
    Diff(diff::Args),
    Scaling(scaling::Args),
    Top(top::Args),
    Export(export::Args),
    Import(import::Args),
    Merge(merge::Args),
    Doctor(doctor::Args),
    Env(env::Args),
    Completions(manual::CompletionArgs),
    /// Print the man page
    #[command(hide = true)]
    Man,
}

pub fn kp() -> ExitCode {
    if std::env::args_os().next().is_some_and(|name| name == run::WITNESS) {
        return run::bear_witness();
    }
    let outcome = match Cli::parse().command {
        Command::Run(args) => run::run(args),
        Command::Report(args) => report::run(args),
        Command::Diff(args) => diff::run(args),
        Command::Scaling(args) => scaling::run(args),
        Command::Export(args) => export::run(args),
        Command::Top(args) => top::run(args),
        Command::Import(args) => import::run(args),
        Command::Doctor(args) => doctor::run(args),
        Command::Env(args) => env::run(args),
        Command::Completions(args) => manual::completions(args),
        Command::Man => manual::man_page(),
        Command::Merge(args) => merge::run(args),
    };
    output::exit_code("kp", outcome)
}
