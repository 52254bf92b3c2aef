//! A process's place in its job, from the variables that launchers set.

use crate::ancestors::{self, CommandLine};
use crate::ids::digest;

/// The rank and the size of the job. MPI's own variables come first: under `mpirun` in a batch
/// script, the scheduler's describe the script and not the rank.
const RANK_VARIABLES: [(&str, &str); 7] = [
    (OPEN_MPI_RANK, "OMPI_COMM_WORLD_SIZE"),
    ("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_SIZE"),
    ("PMI_RANK", "PMI_SIZE"),
    ("PALS_RANKID", "PMI_SIZE"),
    ("FLUX_TASK_RANK", "FLUX_JOB_SIZE"),
    ("PMIX_RANK", SLURM_SIZE),
    ("SLURM_PROCID", SLURM_SIZE),
];
const OPEN_MPI_RANK: &str = "OMPI_COMM_WORLD_RANK";
const SLURM_SIZE: &str = "SLURM_STEP_NUM_TASKS";
const BATCH_JOBS: [&str; 5] =
    ["PALS_APID", "FLUX_JOB_ID", "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Launch {
    pub rank: Option<u32>,
    pub ranks: Option<u32>,
    /// Names one call of a launcher, where that tells its calls apart. It holds only what the
    /// launcher gives to every rank: a scheduler's variables may be on the first node alone.
    pub id: Option<String>,
    /// That name, or else the scheduler's for the batch job, which may hold many launches.
    pub job_id: Option<String>,
}

impl Launch {
    pub fn from_environment() -> Launch {
        Launch::from_facts(&|name| std::env::var(name).ok(), &ancestors::command_lines)
    }

    fn from_facts(variable: Variable, ancestors: Ancestors) -> Launch {
        // With no launcher, Open MPI's MPI_Init sets PMIx's variables itself.
        let is_singleton = variable("OMPI_MCA_ess").is_some_and(|it| it == "singleton");
        let variable = |name: &str| {
            let value = variable(name).filter(|_| !is_singleton || !name.starts_with("PMIX_"))?;
            Some(value.trim().to_owned()).filter(|value| !value.is_empty())
        };
        let facts = Facts { variable: &variable, ancestors };
        let batch_job = || BATCH_JOBS.into_iter().find_map(variable);
        let Some((rank, ranks)) = facts.place() else {
            return Launch { job_id: batch_job(), ..Launch::default() };
        };
        let id = match facts.launcher(ranks) {
            Launcher::Slurm if rank == 0 && facts.is_typed_in_a_step() => {
                return Launch { job_id: facts.slurm_step(), ..Launch::default() };
            }
            Launcher::Slurm => facts.slurm_step(),
            Launcher::Other(id) => id,
        };
        Launch { rank: Some(rank), ranks, job_id: id.clone().or_else(batch_job), id }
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

type Variable<'a> = &'a dyn Fn(&str) -> Option<String>;
type Ancestors<'a> = &'a dyn Fn() -> Vec<CommandLine>;

struct Facts<'a> {
    variable: Variable<'a>,
    ancestors: Ancestors<'a>,
}

enum Launcher {
    Slurm,
    /// With its name for the launch.
    Other(Option<String>),
}

impl Facts<'_> {
    fn first_of(&self, names: &[&str]) -> Option<String> {
        names.iter().find_map(|name| (self.variable)(name))
    }

    fn has(&self, name: &str) -> bool {
        (self.variable)(name).is_some()
    }

    fn number(&self, name: &str) -> Option<u32> {
        (self.variable)(name)?.parse().ok()
    }

    fn place(&self) -> Option<(u32, Option<u32>)> {
        RANK_VARIABLES.iter().find_map(|&(rank_name, size_name)| {
            let (rank, ranks) = (self.number(rank_name)?, self.number(size_name));
            // Slurm gives a rank to the batch script too, which is in no step.
            (ranks.is_some() || rank_name != "SLURM_PROCID").then_some((rank, ranks))
        })
    }

    /// The innermost: any of them may run inside a step of Slurm, and inherit its variables.
    fn launcher(&self, ranks: Option<u32>) -> Launcher {
        let namespace = (self.variable)("PMIX_NAMESPACE").filter(|it| !it.starts_with("slurm."));
        Launcher::Other(if self.has(OPEN_MPI_RANK) {
            self.open_mpi_job(namespace)
        } else if self.has("MPI_LOCALRANKID") {
            let address = || ancestors::hydra_address(&(self.ancestors)());
            (self.variable)("I_MPI_HYDRA_UUID").or_else(address)
        } else if let Some(id) = self.first_of(&["PALS_APID", "FLUX_JOB_ID"]).or(namespace) {
            Some(id)
        } else if ranks.is_some() && ranks == self.number(SLURM_SIZE) {
            return Launcher::Slurm;
        } else {
            None
        })
    }

    fn open_mpi_job(&self, namespace: Option<String>) -> Option<String> {
        let job = namespace.or_else(|| (self.variable)("OMPI_MCA_ess_base_jobid"))?;
        // Open MPI 4 numbers its jobs with 16 bits of a hash, but also draws a key for each.
        let key = (self.variable)("OMPI_MCA_orte_precondition_transports");
        let key = key.map(|key| format!("{:08x}", digest(&key)));
        // IBM's jsrun counts from 1 in each batch job.
        let batch_job = || (self.variable)("LSB_JOBID").filter(|_| self.has("JSM_NAMESPACE_RANK"));
        Some(
            [Some(job), key.or_else(batch_job)].into_iter().flatten().collect::<Vec<_>>().join("."),
        )
    }

    fn slurm_step(&self) -> Option<String> {
        let [job, step] = ["SLURM_JOB_ID", "SLURM_STEP_ID"].map(self.variable);
        // A job that is queued again keeps its number.
        let restarts = self.number("SLURM_RESTART_COUNT").filter(|&count| count > 0);
        let restarts = restarts.map_or(String::new(), |count| format!("-restart{count}"));
        Some(format!("{}.{}{restarts}", job?, step?))
    }

    /// `srun --pty bash` makes the shell task 0, but what is typed there runs on no other task.
    /// The port alone does not tell: a step that is started from that shell inherits it.
    fn is_typed_in_a_step(&self) -> bool {
        self.has("SLURM_PTY_PORT") && !ancestors::is_started_by_slurm(&(self.ancestors)())
    }
}

#[cfg(test)]
mod tests {
    use super::Launch;

    const STEP: &str = "SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=4 SLURM_JOB_ID=7 SLURM_STEP_ID=1";

    fn under(ancestors: &[&str], variables: &str) -> Launch {
        let variable = |name: &str| {
            let mut pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
            pairs.find(|pair| pair.0 == name).map(|pair| pair.1.to_owned())
        };
        let words = |line: &&str| line.split(' ').map(String::from).collect();
        Launch::from_facts(&variable, &|| ancestors.iter().map(words).collect())
    }

    fn launch(variables: &str) -> (Option<u32>, Option<u32>, Option<String>) {
        let Launch { rank, ranks, id, .. } = under(&[], variables);
        (rank, ranks, id)
    }

    #[test]
    fn a_batch_script_is_not_a_rank() {
        let script = under(&[], "SLURM_PROCID=0 SLURM_NTASKS=4 SLURM_JOB_ID=7");
        assert_eq!(script, Launch { job_id: Some("7".into()), ..Launch::default() });
    }

    #[test]
    fn each_step_of_a_slurm_job_is_a_launch() {
        for more in ["", "PMI_RANK=0 PMI_SIZE=4", "PMIX_RANK=0 PMIX_NAMESPACE=slurm.pmix.7.1"] {
            assert_eq!(launch(&format!("{STEP} {more}")), (Some(0), Some(4), Some("7.1".into())));
        }
        assert_eq!(launch(&format!("{STEP} SLURM_RESTART_COUNT=2")).2.unwrap(), "7.1-restart2");
    }

    #[test]
    fn the_innermost_launcher_gives_the_place_and_the_name() {
        assert_eq!(launch(&format!("{STEP} PMI_RANK=3 PMI_SIZE=8")), (Some(3), Some(8), None));
        let flux = format!("{STEP} FLUX_TASK_RANK=1 FLUX_JOB_SIZE=4 FLUX_JOB_ID=f1");
        assert_eq!(launch(&flux), (Some(1), Some(4), Some("f1".into())));
        assert_eq!(launch("PALS_RANKID=5 PALS_APID=x"), (Some(5), None, Some("x".into())));
        let hydra = format!("{STEP} PMI_RANK=0 PMI_SIZE=4 MPI_LOCALRANKID=0");
        let helper = "/bin/hydra_pmi_proxy --control-port n1:4000 --pgid 0";
        assert_eq!(under(&["./app", helper], &hydra).id.unwrap(), "n1:4000");
        assert_eq!(launch(&format!("{hydra} I_MPI_HYDRA_UUID=9d26")).2.unwrap(), "9d26");
        assert_eq!(launch(&hydra).2, None);
    }

    #[test]
    fn jobs_of_open_mpi_with_one_number_have_two_names() {
        let job = |more| launch(&format!("OMPI_COMM_WORLD_RANK=0 PMIX_NAMESPACE=1 {more}")).2;
        let key = "OMPI_MCA_orte_precondition_transports";
        assert_ne!(job(format!("{key}=a")), job(format!("{key}=b")));
        assert_eq!(job("JSM_NAMESPACE_RANK=0 LSB_JOBID=9".into()).unwrap(), "1.9");
    }

    #[test]
    fn what_is_typed_in_a_steps_shell_is_not_a_rank() {
        let variables = format!("{STEP} SLURM_PTY_PORT=4000");
        let rank = |parent| under(&["./app", parent, "slurmstepd: [7.1]"], &variables).rank;
        assert_eq!(["/bin/bash", "-zsh", "bash -l"].map(rank), [None; 3]);
        assert_eq!(["bash job.sh", "sh -c ./app", "kp run -- ./app"].map(rank), [Some(0); 3]);
    }
}
