"""Jobs on a Slurm cluster, and training in several processes."""
