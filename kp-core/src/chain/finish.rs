//! The end of a run, as one tool sees it.

use std::io;

use kp_profile::{Ending, Summary};

use crate::output::settings::PRINT;
use crate::output::{self, Run, Stdout};

pub struct Finish<'a> {
    pub run: &'static Run,
    pub ending: Ending,
    /// This process's result, with the views that the tool asked for.
    pub own: &'a Summary,
    pub(super) job: Job<'a>,
}

#[derive(Clone, Copy)]
pub enum Job<'a> {
    NotMerged,
    /// Only the first rank has the sum.
    Merged(Option<&'a Summary>),
}

impl Finish<'_> {
    pub fn is_merged(&self) -> bool {
        matches!(self.job, Job::Merged(_))
    }

    /// The result to report, on the one rank that reports: that of the whole job where MPI is
    /// used, and otherwise the first rank's own.
    pub fn for_report(&self) -> Option<&Summary> {
        let run = self.run;
        if let Job::Merged(sum) = self.job {
            return sum;
        } else if run.launch.has_several_ranks() && run.is_on(&PRINT) {
            let folder = run.output_folder().display();
            run.advise(format!("this is rank 0 alone. For all ranks: kp report {folder}"));
        }
        run.launch.is_first().then_some(self.own)
    }

    /// Prints on stdout, unless `KP_PRINT=0`.
    pub fn print(&self, write: impl FnOnce(&mut Stdout) -> io::Result<()>) {
        if self.run.is_on(&PRINT)
            && let Err(error) = output::print(write)
            // A reader such as `head` has all that it wants.
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            self.run.say_once(format!("cannot print the report: {error}"));
            self.run.lose_output();
        }
    }
}
