# aiayn reproduce paper --profile profiles/generic
# This is written for PBS Professional and OpenPBS. For another scheduler, edit the three commands and status.sh.
# Memory, cores and GPUs come from workflow/rules/ and from `machine` in config.yaml. See docs/cluster.md.

# ---- Edit these for your cluster. ----

# It must print the job's id, and nothing before it. Add your account (-A), and `-q {resources.queue}` to choose queues.
cluster-generic-submit-cmd: >-
  qsub -V -N {rule} -j oe -o .snakemake/log/
  -l select=1:ncpus={resources.cpus_per_task}:mem={resources.mem_mb}mb:ngpus={resources.gpu}
  -l walltime=0:{resources.runtime}:00
cluster-generic-status-cmd: sh profiles/generic/status.sh
cluster-generic-cancel-cmd: qdel

# Each resource in the submit command needs a value here, for the rules that do not set it.
default-resources:
  # queue: cpu
  gpu: 0
  cpus_per_task: threads
  mem_mb: 2000
  runtime: 60
  disk_mb: 0 # Jobs write only to the shared folder.
set-resources:
  train:
    # queue: gpu
    runtime: 240 # Minutes, within the queue's limit. A training that needs longer saves, and is submitted again.
jobs: 32 # The most jobs in the queue at once.

# Run by `sh` ahead of every job.
# precommand: . /etc/profile && module load cuda

# ---- The workflow relies on these. ----

executor: cluster-generic
retries: 2 # For every rule but `train` and `download`, each time with twice the time limit.
latency-wait: 120 # Seconds for one node's files to show on another.
max-status-checks-per-second: 2
