# aiayn reproduce paper --profile profiles/slurm
# Memory, cores and GPUs come from workflow/rules/ and from `machine` in config.yaml. See docs/cluster.md.

# ---- Edit these for your cluster. ----

default-resources:
  # slurm_account: my-account
  # slurm_partition: cpu
  disk_mb: 0 # Jobs write only to the shared folder.
set-resources:
  train:
    # slurm_partition: gpu
    runtime: 240 # Minutes, within the partition's limit. A training job that needs longer saves and requeues itself.
  decode:
    # slurm_partition: gpu
    nodes: 1
  search_grid:
    # slurm_partition: gpu
    nodes: 1
  translate_set:
    # slurm_partition: gpu
    nodes: 1
  decode_trees:
    # slurm_partition: gpu
    nodes: 1
  agree_on_trees:
    # slurm_partition: gpu
    nodes: 1
  time_layers:
    # slurm_partition: gpu
    nodes: 1
jobs: 32 # The most jobs in the queue at once.

# Run by `sh` ahead of every job: load modules, or name the Python of a container that has aiayn.
# precommand: . /etc/profile && module load cuda
# precommand: export AIAYN_PYTHON='apptainer exec --nv aiayn.sif python'

# A cluster without an accounting database needs this.
# slurm-no-account: true

# ---- The workflow relies on these. ----

executor: slurm
slurm-requeue: true
slurm-status-command: squeue # With sacct, Snakemake waits for ever for a cancelled job.
retries: 2 # For every rule but `train` and `download`, each time with twice the time limit.
latency-wait: 120 # Seconds for one node's files to show on another.
