//! The flags that choose a part of the run.

use kp_analysis::steps::window::{Choice, Edge};

#[derive(clap::Args, Clone, Debug, Default)]
pub struct Window {
    /// Leave out the run before this time (2.5s, 10min), share of it (10%) or step (step:5)
    #[arg(long, value_name = "WHEN")]
    from: Option<Edge>,

    /// Leave out the run after this time, share or step
    #[arg(long, value_name = "WHEN")]
    to: Option<Edge>,

    /// The region or kernel that begins each step [default: the outermost that repeats]
    #[arg(long, value_name = "NAME", allow_hyphen_values = true)]
    step: Option<String>,
}

impl super::Run {
    pub fn within(self, window: &Window) -> Self {
        let Window { from, to, step } = window.clone();
        Self { choice: Choice { from, to, step_name: step }, ..self }
    }
}
