//! Where this process stands when mpirun or srun has started the test on many nodes.

use crate::output;
use ferroblas_host::counters::internal;
use std::{env, path::PathBuf};

/// The number of tasks, as Open MPI, MVAPICH, MPICH and srun give it. A batch script itself has
/// none of these.
const TASK_COUNTS: [&str; 4] =
    ["OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"];

pub struct Origin {
    pub host: String,
    /// `None` unless there are several tasks.
    pub rank: Option<u64>,
}

impl Origin {
    pub fn of_this_process() -> Self {
        let number = |name: &str| env::var(name).ok()?.parse::<u64>().ok();
        let tasks = TASK_COUNTS.into_iter().find_map(number);
        let rank = internal::rank().or_else(|| tasks.and(number("SLURM_PROCID")));
        Self {
            host: gethostname::gethostname().to_string_lossy().into(),
            rank: rank.filter(|_| tasks != Some(1)),
        }
    }

    /// This task's own name for an output: `run.json` becomes `run.rank3.json`.
    pub fn own_path(&self, path: &Option<PathBuf>) -> Option<PathBuf> {
        let path = path.as_ref()?;
        Some(match self.rank {
            Some(rank) if output::is_file(path) => internal::tagged(path, &format!("rank{rank}")),
            _ => path.clone(),
        })
    }

    /// A line that tells this task's report from the others'.
    pub fn heading(&self) -> Option<String> {
        self.rank.map(|rank| format!("Host {}, rank {rank}", self.host))
    }
}
