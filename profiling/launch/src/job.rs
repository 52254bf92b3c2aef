//! A process's place in its job, from the variables that launchers set.

/// The rank and the size of the job. MPI's own variables come first: under `mpirun` in a batch
/// script, the scheduler's describe the script and not the rank.
const RANK_VARIABLES: [(&str, &str); 7] = [
    ("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PALS_RANKID", "PMI_SIZE"),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("PMIX_RANK", "SLURM_STEP_NUM_TASKS"),
    ("SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
];

/// Each list names one launch; the first whose leading variable is set is used.
const JOB_VARIABLES: [&[&str]; 7] = [
    &["PMIX_NAMESPACE", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"],
    &["OMPI_MCA_ess_base_jobid", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"],
    &["PALS_APID"],
    &["FLUX_JOB_ID"],
    &["SLURM_JOB_ID", "SLURM_STEP_ID"],
    &["PBS_JOBID"],
    &["LSB_JOBID"],
];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    pub rank: Option<u32>,
    pub ranks: Option<u32>,
    pub job_id: Option<String>,
}

impl Launch {
    pub fn from_environment() -> Launch {
        Launch::from_variables(|name| std::env::var(name).ok())
    }

    pub fn from_variables(variable: impl Fn(&str) -> Option<String>) -> Launch {
        let number = |name| variable(name)?.trim().parse::<u32>().ok();
        let place = RANK_VARIABLES.iter().find_map(|&(rank_name, size_name)| {
            let (rank, ranks) = (number(rank_name)?, number(size_name));
            // Slurm gives a rank to the batch script too, which is in no step.
            (ranks.is_some() || rank_name != "SLURM_PROCID").then_some((Some(rank), ranks))
        });
        let (rank, ranks) = place.unwrap_or_default();
        let job = JOB_VARIABLES.iter().find(|names| variable(names[0]).is_some());
        let job_id = job.map(|names| {
            names.iter().filter_map(|name| variable(name)).collect::<Vec<_>>().join(".")
        });
        Launch { rank, ranks, job_id }
    }

    /// A launcher that gives a rank and no size is taken to have started several.
    pub fn has_several_ranks(&self) -> bool {
        self.rank.is_some() && self.ranks != Some(1)
    }

    /// Whether this process speaks for the job.
    pub fn is_first(&self) -> bool {
        self.rank.unwrap_or(0) == 0
    }
}

#[cfg(test)]
mod tests {
    use super::Launch;

    fn launch(variables: &str) -> (Option<u32>, Option<u32>, Option<String>) {
        let Launch { rank, ranks, job_id } = Launch::from_variables(|name| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.to_owned())
        });
        (rank, ranks, job_id)
    }

    #[test]
    fn a_batch_script_is_not_a_rank() {
        let script = "SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_JOB_ID=7";
        assert_eq!(launch(script), (None, None, Some("7".into())));
    }

    #[test]
    fn each_step_of_a_slurm_job_is_a_run() {
        let step = "SLURM_PROCID=2 SLURM_STEP_NUM_TASKS=4 SLURM_JOB_ID=7 SLURM_STEP_ID=1";
        assert_eq!(launch(step), (Some(2), Some(4), Some("7.1".into())));
    }

    #[test]
    fn mpi_variables_win_over_the_schedulers() {
        let nested = "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 PMI_RANK=3 PMI_SIZE=8";
        assert_eq!(launch(nested), (Some(3), Some(8), None));
        assert_eq!(launch("FLUX_TASK_RANK=1 FLUX_JOB_SIZE=2").1, Some(2));
        assert_eq!(launch("PALS_RANKID=5 PALS_APID=x"), (Some(5), None, Some("x".into())));
    }
}
