//! Two nodes, n1 and n2, in namespaces of their own whose only network is the loopback.

use std::io::Write;
use std::os::unix::fs::MetadataExt;

use crate::exec::{Exec, Mpi};
use crate::paths::{component, tests_dir};

/// Runs `inner` on n1. Nothing that it starts outlives it.
pub fn isolated(inner: impl Into<Exec>) -> Exec {
    component("namespaces");
    Exec::new(tests_dir().join("cluster/isolated.sh")).then(inner)
}

/// Open MPI's `mpirun` for one rank on each node, to be run under [`isolated`].
pub fn mpirun_on_both_nodes() -> Exec {
    let flags = "--allow-run-as-root --bind-to none --host n1,n2 -np 2 --mca pml ob1 --mca btl self,tcp \
                 --mca oob_tcp_if_include lo --mca btl_tcp_if_include lo --mca plm_rsh_agent";
    let mpirun = Exec::new(Mpi::OpenMpi.program("mpirun")).args(flags.split_whitespace());
    mpirun.arg(tests_dir().join("cluster/remote-shell.sh"))
}

/// Runs `inner` on a new Slurm cluster. That needs root: anyone else gets `None` and a notice.
pub fn with_slurm(inner: impl Into<Exec>) -> Option<Exec> {
    if std::fs::metadata("/proc/self").unwrap().uid() != 0 {
        assert!(std::env::var_os("CI").is_none(), "CI must run as root, for Slurm");
        // Unlike `eprintln!`, this shows although the test passes.
        let test = std::thread::current().name().unwrap_or_default().to_owned();
        let _ = writeln!(std::io::stderr(), "SKIPPED, as Slurm needs root: {test}");
        return None;
    }
    component("slurm");
    Some(isolated(Exec::new(tests_dir().join("cluster/slurm.sh")).then(inner)))
}
